//! Layered stereo and motion with affine models (Birchfield and Tomasi, ICCV 1999).
//!
//! The labels are [`Affine`] models. Two steps alternate: α-expansion assigns a model to each pixel
//! under a Potts prior, and each model is refitted to its support, the pixels that have it. Neither
//! step increases the energy.

mod affine;
mod upsample;

pub use affine::Affine;
use affine::Match;
use cocut_image::{Photo, Raster};
use cocut_mrf::{Energy, Options, Pairwise, Unary};

use crate::narrow_band::make_energy;
use crate::pixels::flood_fill;
use crate::progress::Reporter;
use crate::{Result, StopReason, parallel};

const ROUNDS: usize = 3;
/// The maximum number of pixels that a model is fitted to.
const MAX_SAMPLES: usize = 4096;
/// The minimum support of a proposed model, as a fraction of the image.
const MIN_SUPPORT: f64 = 0.001;

/// A segmentation of an image into affine layers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layers<const D: usize> {
    /// Each pixel's layer, as an index of `models`.
    pub labels: Raster<u32>,
    /// The model of each layer. No layer is empty.
    pub models: Vec<Affine<D>>,
}

impl<const D: usize> Layers<D> {
    /// Each pixel's displacement.
    pub(crate) fn displacements(&self) -> Result<Raster<[f32; D]>> {
        let displacement = |x, y| self.models[self.labels[(x, y)] as usize].at([x, y]);
        parallel::make_raster(self.labels.size(), displacement)
    }

    /// Each layer's pixels.
    fn group_pixels(&self) -> Vec<Vec<[usize; 2]>> {
        let mut groups = vec![Vec::new(); self.models.len()];
        for (y, row) in self.labels.pixels().chunks(self.labels.width()).enumerate() {
            row.iter().enumerate().for_each(|(x, &label)| groups[label as usize].push([x, y]));
        }
        groups
    }

    fn remove_unused(&mut self) {
        let mut is_used = vec![false; self.models.len()];
        self.labels.pixels().iter().for_each(|&label| is_used[label as usize] = true);
        let used_before =
            |label: usize| is_used[..label].iter().filter(|&&used| used).count() as u32;
        let new_labels: Vec<u32> = (0..is_used.len()).map(used_before).collect();
        self.labels.pixels_mut().iter_mut().for_each(|label| *label = new_labels[*label as usize]);
        let mut used = is_used.into_iter();
        self.models.retain(|_| used.next() == Some(true));
    }
}

pub(crate) struct Problem<'a, const D: usize, Cost> {
    /// Measured displacements, from which models are proposed. Many may be outliers or missing.
    pub matches: &'a Raster<Option<[f32; D]>>,
    /// The data cost of a pixel at a displacement.
    pub cost: Cost,
    /// The image whose contrast scales the Potts `weight`.
    pub photo: &'a Photo,
    pub weight: f64,
    /// The options of each α-expansion, except for its start.
    pub solver: Options,
    pub max_layers: usize,
}

impl<const D: usize, Cost: Fn([usize; 2], [f32; D]) -> i32 + Sync> Problem<'_, D, Cost> {
    /// The layers and their energy.
    pub fn solve(self, reporter: &mut Reporter) -> Result<(Layers<D>, i64, StopReason)> {
        let mut layers = Layers { labels: self.matches.map(|_| 0), models: self.propose_models() };
        for round in 1..=ROUNDS {
            let start = Some(layers.labels.pixels().to_vec());
            let options = Options { start, ..self.solver.clone() };
            let energy = self.build_energy(&layers.models)?;
            let result = reporter.minimize("assigning layers", &energy, &options)?;
            drop(energy);
            layers.labels.pixels_mut().copy_from_slice(&result.labels);
            layers.remove_unused();
            if !reporter.is_stopped() {
                let supports = layers.models.iter().zip(layers.group_pixels());
                layers.models = parallel::map(supports, |(&old, all)| self.refit_model(old, &all));
            }
            if round == ROUNDS || reporter.report("fitting layers", round).is_break() {
                break;
            }
            self.split_components(&mut layers);
            let _ = reporter.report("assigning layers", 0);
        }
        let energy = self.build_energy(&layers.models)?.evaluate(layers.labels.pixels())?;
        Ok((layers, energy.unwrap_or(i64::MAX), reporter.stop_or(StopReason::IterationLimit)))
    }

    fn build_energy<'e>(&'e self, models: &'e [Affine<D>]) -> Result<Energy<'e, i32>> {
        let width = self.matches.width();
        let unary = Unary::from_fn(models.len(), move |index, layer| {
            let pixel =
                [index as u32 % width as u32, index as u32 / width as u32].map(|i| i as usize);
            (self.cost)(pixel, models[layer as usize].at(pixel))
        });
        make_energy(self.photo, unary, Pairwise::Potts(1), self.weight)
    }

    fn sample_matches(&self, pixels: impl Iterator<Item = [usize; 2]>) -> Vec<Match<D>> {
        let get_match =
            |pixel @ [x, y]: [usize; 2]| Some(Match { pixel, displacement: self.matches[(x, y)]? });
        subsample(&pixels.filter_map(get_match).collect::<Vec<_>>(), 4 * MAX_SAMPLES)
    }

    /// Fits models to blocks of several sizes, and greedily selects those with the most inliers.
    fn propose_models(&self) -> Vec<Affine<D>> {
        let [width, height] = self.matches.size();
        let sample_block = |[left, top]: [usize; 2], side: usize| {
            let rows = top..height.min(top + side);
            self.sample_matches(
                rows.flat_map(|y| (left..width.min(left + side)).map(move |x| [x, y])),
            )
        };
        let mut unexplained = sample_block([0, 0], width.max(height));
        let min_count = (MIN_SUPPORT * unexplained.len() as f64) as usize;
        let blocks = [6, 12, 24].into_iter().flat_map(|count| {
            let side = width.max(height).div_ceil(count).max(8);
            let tops = (0..height).step_by(side);
            tops.flat_map(move |top| (0..width).step_by(side).map(move |left| ([left, top], side)))
        });
        let fit = |(corner, side)| {
            let model = Affine::fit(&sample_block(corner, side))?;
            let neighborhood =
                sample_block(corner.map(|i: usize| i.saturating_sub(side)), 3 * side);
            Some((usize::MAX, model.refit(&neighborhood, &[1.0; 2])))
        };
        let mut candidates: Vec<_> = parallel::map(blocks, fit).into_iter().flatten().collect();

        // Lazy greedy selection: inlier counts only decrease, so a stale count is an upper bound.
        let mut models = Vec::new();
        while let Some((_, model)) = candidates.pop().filter(|_| models.len() < self.max_layers) {
            let count = unexplained.iter().filter(|sample| model.is_inlier(sample)).count();
            let rank = candidates.partition_point(|&(bound, _)| bound <= count);
            if count > min_count && rank < candidates.len() {
                candidates.insert(rank, (count, model));
            } else if count > min_count {
                unexplained.retain(|sample| !model.is_inlier(sample));
                models.push(model);
            }
        }
        if models.is_empty() {
            models.push(Affine([[0.0; 3]; D]));
        }
        models
    }

    /// Proposes a new model for each large connected component whose data cost it lowers by 2%.
    fn split_components(&self, Layers { labels, models }: &mut Layers<D>) {
        let mut unvisited = labels.map(Some);
        let mut components = Vec::new();
        for (index, &label) in labels.pixels().iter().enumerate() {
            let mut component = Vec::new();
            flood_fill(labels.size(), [index % labels.width(), index / labels.width()], |x, y| {
                let visited = unvisited[(x, y)].take_if(|other| *other == label);
                visited.inspect(|_| component.push([x, y])).is_some()
            });
            if component.len() as f64 > MIN_SUPPORT * labels.pixels().len() as f64 {
                components.push((models[label as usize], component));
            }
        }
        let proposal = |(old, component): &(Affine<D>, Vec<_>)| {
            let new = self.refit_model(*old, component);
            let [before, after] = [old, &new].map(|model| model.sum_costs(component, &self.cost));
            (after < before - before / 50).then_some((after - before, new))
        };
        let mut proposals: Vec<_> =
            parallel::map(&components, proposal).into_iter().flatten().collect();
        proposals.sort_by_key(|&(change, _)| change);
        models.extend(proposals.into_iter().map(|(_, model)| model));
        models.truncate(self.max_layers);
    }

    /// A model whose data cost on `pixels` is at most that of `old`.
    fn refit_model(&self, old: Affine<D>, pixels: &[[usize; 2]]) -> Affine<D> {
        let samples = subsample(pixels, MAX_SAMPLES);
        let cost = |model: &Affine<D>| model.sum_costs(&samples, &self.cost);
        let fitted = old.refit(&self.sample_matches(pixels.iter().copied()), &[2.0, 1.0, 1.0]);
        let new = std::cmp::min_by_key(old, fitted, cost).pattern_search(&samples, &cost);
        std::cmp::min_by_key(old, new, |model| model.sum_costs(pixels, &self.cost))
    }
}

/// At most `max_count` evenly spaced items.
fn subsample<T: Copy>(items: &[T], max_count: usize) -> Vec<T> {
    let count = items.len().min(max_count);
    (0..count)
        .map(|index| items[(index as u64 * items.len() as u64 / count as u64) as usize])
        .collect()
}
