//! A bounding box of edits, to which the next searches can be confined.

use std::array;
use std::ops::Range;

use super::layout::{Layout, Point};

#[derive(Clone, Copy, Debug)]
pub struct Window {
    low: Point,
    high: Point,
}

impl Window {
    /// The smallest window that holds `point` and, if given, `window`.
    pub fn extend_to(window: Option<Self>, point: Point) -> Self {
        let Self { low, high } = window.unwrap_or(Self { low: point, high: point });
        Self {
            low: array::from_fn(|axis| low[axis].min(point[axis])),
            high: array::from_fn(|axis| high[axis].max(point[axis])),
        }
    }

    /// The window with a margin added, unless that covers half of the grid.
    pub fn expand(self, layout: &Layout, margin: usize) -> Option<Self> {
        let low = self.low.map(|coordinate| coordinate.saturating_sub(margin));
        let high: Point = array::from_fn(|axis| {
            self.high[axis].saturating_add(margin).min(layout.extent[axis] - 1)
        });
        let node_count: usize = (0..3).map(|axis| high[axis] - low[axis] + 1).product();
        (node_count < layout.node_count() / 2).then_some(Self { low, high })
    }

    /// The window's tiles, as runs along the lanes.
    pub fn iter_runs(self, layout: &Layout) -> impl Iterator<Item = Range<usize>> {
        let stencil = layout.stencil();
        let size = [stencil.layers, stencil.rows(), 16];
        let [zs, ys, xs] = array::from_fn(|a| self.low[a] / size[a]..self.high[a] / size[a] + 1);
        zs.flat_map(move |z| ys.clone().map(move |y| (z * layout.tiles[1] + y) * layout.tiles[2]))
            .map(move |line| line + xs.start..line + xs.end)
    }
}
