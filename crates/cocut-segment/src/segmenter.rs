//! The pixel cut of a photo, with checked arguments.

use std::ops::ControlFlow;

use cocut_image::{Mask, Photo, Raster, Smoothness};

use crate::pixel_graph::PixelGraph;
use crate::{Progress, Result, bail};

/// A photo's 8-connected graph, to be cut any number of times. Each cut is warm-started.
#[derive(Debug)]
pub struct Segmenter {
    size: [usize; 2],
    graph: PixelGraph,
}

impl Segmenter {
    /// Builds the graph with contrast-sensitive edges.
    pub fn new(photo: &Photo, smoothness: Smoothness) -> Result<Self> {
        Ok(Self { size: photo.size(), graph: PixelGraph::from_photo(photo, smoothness)? })
    }

    /// The mask that minimises its boundary's cost plus the `costs` of its pixels.
    ///
    /// A negative cost draws a pixel into the mask. An infinite cost, of either sign, fixes its
    /// label. Ties go to the background.
    pub fn cut(&mut self, costs: Raster<f32>) -> Result<Mask> {
        self.cut_with(costs, |_| ControlFlow::Continue(()))
    }

    /// Like [`cut`](Self::cut), with an observer that may stop a long cut.
    pub fn cut_with(
        &mut self,
        costs: Raster<f32>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Mask> {
        self.check_size(costs.size())?;
        if let Some(index) = costs.pixels().iter().position(|cost| cost.is_nan()) {
            bail!("the cost at [{}, {}] is NaN", index / costs.width(), index % costs.width());
        }
        self.graph.cut_raster(costs, None, &mut observer)
    }

    /// The sum of the weights of the edges between object and background.
    pub fn boundary_cost(&self, mask: &Mask) -> Result<f64> {
        self.check_size(mask.size())?;
        self.graph.compute_boundary_cost(mask.pixels())
    }

    fn check_size(&self, size: [usize; 2]) -> Result<(), cocut_image::Error> {
        if size != self.size {
            return Err(cocut_image::Error::SizesDiffer { first: self.size, second: size });
        }
        Ok(())
    }
}
