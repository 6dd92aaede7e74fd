//! Evaluation protocols and their scores.

use std::iter::zip;

use anyhow::{Context, Result, ensure};
use cocut::coseg::Options;
use cocut::coseg::learned::{Scene, solve};
use cocut::image::{Descriptors, Mask, Photo, Score, Scribbles, Truth};
use cocut::parallel::try_map;

use super::data::{Extractor, Group, Sample, open_pair, subsample};
use super::scribbles::simulate;
use crate::support::{iter_points, map_all};

/// The number of photos per group in the distractor and outlier trials.
const SUBSET_SIZE: usize = 4;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Trial {
    /// All photos together
    Groups,
    /// Pairs in name order; an unpaired last photo is paired with the first
    Pairs,
    /// With up to six simulated strokes on the first photo
    StrokesFirst,
    /// With up to six simulated strokes on the photo with the lowest Jaccard index
    StrokesWorst,
    /// Four photos, each with the object of a different group pasted in
    Distractors,
    /// Four photos and an outlier from another group, whose mask should be empty
    #[value(name = "stranger")]
    Outlier,
    /// All photos together, without the saliency map
    NoSaliency,
}

/// The predicted mask of one photo, with its inputs and ground truth.
pub struct Prediction {
    pub photo: Photo,
    pub truth: Truth,
    pub mask: Mask,
    pub scribbles: Option<Scribbles>,
}

impl Trial {
    /// `samples` are those of `groups[index]`.
    pub fn run(
        self,
        samples: &[Sample],
        groups: &[Group],
        index: usize,
        extractor: &Extractor,
    ) -> Result<Vec<Prediction>> {
        // Groups with adjacent names are often similar, so the offset starts at half the list.
        let open_other_group = |number: usize| {
            ensure!(groups.len() > 1, "this trial requires at least 2 groups, got 1");
            let step = 1 + (groups.len() / 2 + number) % (groups.len() - 1);
            open_pair(&groups[(index + step) % groups.len()].files[0])
        };
        match self {
            Self::Groups => cosegment_scenes(samples, &build_scenes(samples)?),
            Self::Pairs => {
                let mut predictions = Vec::new();
                for first in (0..samples.len()).step_by(2) {
                    let pair = [first, (first + 1) % samples.len()].map(|i| samples[i].clone());
                    predictions.extend(cosegment_scenes(&pair, &build_scenes(&pair)?)?);
                }
                predictions.truncate(samples.len());
                Ok(predictions)
            }
            Self::StrokesFirst | Self::StrokesWorst => {
                let mut scenes = build_scenes(samples)?;
                let automatic = cosegment_scenes(samples, &scenes)?;
                let jaccards = map_all(&automatic, |prediction| Ok(prediction.score()?.jaccard))?;
                let worst = (0..samples.len()).min_by(|&a, &b| jaccards[a].total_cmp(&jaccards[b]));
                let chosen = worst.filter(|_| matches!(self, Self::StrokesWorst)).unwrap_or(0);
                let scribbles = simulate(&samples[chosen].truth, &automatic[chosen].mask)?;
                scenes[chosen].add_scribbles(&scribbles)?;
                let mut predictions = cosegment_scenes(samples, &scenes)?;
                predictions[chosen].scribbles = Some(scribbles);
                Ok(predictions)
            }
            Self::Distractors => {
                let pasted = try_map(&subsample(samples, SUBSET_SIZE), |number, sample| {
                    let (other, other_truth) = open_other_group(number)?;
                    extractor.make_sample(paste_distractor(sample, other, other_truth)?)
                })?;
                cosegment_scenes(&pasted, &build_scenes(&pasted)?)
            }
            Self::Outlier => {
                let (photo, truth) = open_other_group(0)?;
                let mut samples = subsample(samples, SUBSET_SIZE);
                samples.push(extractor.make_sample((photo, truth.map(|_| Some(false))))?);
                cosegment_scenes(&samples, &build_scenes(&samples)?)
            }
            Self::NoSaliency => {
                let mut samples = samples.to_vec();
                for sample in &mut samples {
                    sample.descriptors = Descriptors::new(sample.descriptors.vectors().to_owned())?;
                }
                cosegment_scenes(&samples, &build_scenes(&samples)?)
            }
        }
    }
}

fn build_scenes(samples: &[Sample]) -> Result<Vec<Scene>> {
    Ok(try_map(samples, |_, sample| Scene::new(&sample.photo, &sample.descriptors))?)
}

fn cosegment_scenes(samples: &[Sample], scenes: &[Scene]) -> Result<Vec<Prediction>> {
    let outlines = solve(scenes, &Options::default())?.outlines;
    try_map(samples, |index, Sample { photo, truth, .. }| {
        let mask = scenes[index].mask(&outlines[index], photo)?;
        Ok(Prediction { photo: photo.clone(), truth: truth.clone(), mask, scribbles: None })
    })
}

/// Pastes the object of `other`, scaled to half of the photo's short side, at the position of a 5 x
/// 5 lattice that occludes the fewest foreground pixels.
fn paste_distractor(sample: &Sample, other: Photo, other_truth: Truth) -> Result<(Photo, Truth)> {
    let object = other_truth.map(|label| label == Some(true));
    let inside = iter_points(0..object.width(), 0..object.height());
    let extend =
        |[l, t, r, b]: [usize; 4], (x, y)| [l.min(x), t.min(y), r.max(x + 1), b.max(y + 1)];
    let bounds = inside.filter(|&point| object[point]).fold([usize::MAX, usize::MAX, 0, 0], extend);
    let (other, object) = (other.crop(bounds)?, object.crop(bounds)?);
    let (mut photo, mut truth) = (sample.photo.clone(), sample.truth.clone());
    let [width, height] = other.size_with_long_side(photo.width().min(photo.height()) / 2);
    let (other, object) = (other.resized(width, height)?, object.sampled(width, height)?);

    let margin = [photo.width() - width, photo.height() - height];
    let offset = |axis: usize, step: usize| margin[axis] * (1 + 2 * step) / 10;
    let positions = iter_points(0..5, 0..5).map(|(i, j)| (offset(0, i), offset(1, j)));
    let covered = || iter_points(0..width, 0..height).filter(|&point| object[point]);
    let count_occluded = |&(left, top): &(usize, usize)| {
        covered().filter(|(x, y)| truth[(left + x, top + y)] == Some(true)).count()
    };
    let (left, top) = positions.min_by_key(count_occluded).context("no candidate position")?;
    for (x, y) in covered() {
        photo[(left + x, top + y)] = other[(x, y)];
        truth[(left + x, top + y)] = Some(false);
    }
    Ok((photo, truth))
}

impl Prediction {
    pub fn score(&self) -> Result<Score> {
        Ok(Score::of(&self.mask, &self.truth)?)
    }
}

/// The metrics of one group.
#[derive(Clone)]
pub struct GroupScore {
    /// The mean over the photos that contain the object.
    pub score: Score,
    /// `[empty mask count, photo count]` for the photos without the object, then for those with it.
    pub empty: [[usize; 2]; 2],
}

impl GroupScore {
    pub fn from_predictions(predictions: &[Prediction]) -> Result<Self> {
        let (mut scores, mut empty) = (Vec::new(), [[0; 2]; 2]);
        for prediction in predictions {
            let present = prediction.truth.pixels().contains(&Some(true));
            let counts = &mut empty[usize::from(present)];
            *counts = [counts[0] + usize::from(prediction.mask.area() == 0), counts[1] + 1];
            scores.extend(present.then_some(prediction.score()?));
        }
        Ok(Self { score: Score::mean(&scores).context("no photo contains the object")?, empty })
    }

    pub fn format_summary(outcomes: &[Self]) -> Result<String> {
        let scores: Vec<_> = outcomes.iter().map(|outcome| outcome.score).collect();
        let Score { error, jaccard } = Score::mean(&scores).context("no group matches --only")?;
        let mut text = format!("Jaccard {:.1}%, error {:.1}%", 100.0 * jaccard, 100.0 * error);
        for (kind, which) in zip(0..2, ["without", "with"]) {
            let total = |k: usize| outcomes.iter().map(|o| o.empty[kind][k]).sum::<usize>();
            let (empty, count) = (total(0), total(1));
            if count > 0 {
                text += &format!("; empty masks for {empty} of {count} photos {which} the object");
            }
        }
        Ok(text)
    }
}
