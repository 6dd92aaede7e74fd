//! Upsampling of layers from a coarse level to full resolution.

use cocut_image::{Photo, Raster};
use cocut_mrf::{Pairwise, Unary};
use ndarray::Array3;

use super::{Layers, MAX_SAMPLES, subsample};
use crate::progress::Reporter;
use crate::windows::{Rect, collect_labels, contains, crop, make_tiles};
use crate::{Result, narrow_band, parallel};

/// The side of the tiles in which boundaries are refined.
const TILE_SIZE: usize = 40;

impl<const D: usize> Layers<D> {
    /// Refits the models at the resolution of `photo`, and refines the boundaries in a narrow band.
    /// `cost` is the full-resolution data cost, and `weight` the Potts weight of the coarse level.
    pub(crate) fn upsample(
        &self,
        photo: &Photo,
        cost: impl Fn([usize; 2], [f32; D]) -> i32 + Sync,
        weight: f64,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let (size @ [width, height], coarse_size) = (photo.size(), self.labels.size());
        let scales = [0, 1].map(|axis| size[axis] as f64 / coarse_size[axis] as f64);
        let mut models: Vec<_> = self.models.iter().map(|model| model.rescale(scales)).collect();
        if reporter.report("fitting layers", 0).is_continue() {
            let scale = |p: &[usize; 2]| [0, 1].map(|a| ((p[a] as f64 + 0.5) * scales[a]) as usize);
            models =
                parallel::map(models.into_iter().zip(self.group_pixels()), |(model, pixels)| {
                    let samples: Vec<_> =
                        subsample(&pixels, MAX_SAMPLES).iter().map(scale).collect();
                    model.pattern_search(&samples, &|model| model.sum_costs(&samples, &cost))
                });
        }
        // The data term grows with the area, and the smoothness term only with the perimeter.
        let weight = weight * scales[0];
        // More than all the edges of a pixel, so that the margin keeps its labels.
        let margin_cost = (1.0 + 5.0 * weight) as i32;
        let solve_tile = |labels: &Raster<u32>, tile: &Rect, window: &Rect| {
            let candidates = collect_labels(labels, tile);
            if candidates.len() < 2 {
                return Ok(None);
            }
            let start = crop(labels, window)?;
            let shape = (start.height(), start.width(), candidates.len());
            let costs = Array3::from_shape_fn(shape, |(y, x, index)| {
                let (layer, x, y) = (candidates[index], window[0].start + x, window[1].start + y);
                match contains(tile, x, y) {
                    true => cost([x, y], models[layer as usize].at([x, y])),
                    false => i32::from(layer != labels[(x, y)]) * margin_cost,
                }
            });
            let (photo, unary) = (crop(photo, window)?, Unary::dense(costs));
            let energy = narrow_band::make_energy(&photo, unary, Pairwise::Potts(1), weight)?;
            let start = start.map(|layer| candidates.partition_point(|&c| c < layer) as u32);
            Ok(Some(narrow_band::run_cycle(&energy, start)?.map(|i| candidates[i as usize])))
        };
        let (mut labels, tiles) =
            (self.labels.sampled(width, height)?, make_tiles(size, TILE_SIZE));
        narrow_band::refine(
            &mut labels,
            (&tiles, 1),
            (reporter, "moving boundaries"),
            &solve_tile,
        )?;
        let mut layers = Self { labels, models };
        layers.remove_unused();
        Ok(layers)
    }
}
