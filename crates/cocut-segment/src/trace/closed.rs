//! The shortest closed contour around a point, by branch and bound (Appleton and Sun, 2003).
//!
//! A closed path encloses the point if it crosses a ray from it an odd number of times. So each
//! corner has two nodes, one for each parity, and a contour leads from a corner on the ray to its
//! other node. One search from an interval of the ray to the same interval is a lower bound on all
//! contours through it. If its path does not close, the interval is split between the two ends. The
//! first search, from the whole ray, is the A* heuristic of the later ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{ControlFlow, Range};

use cocut_core::progress::Observer;
use cocut_image::{Photo, Scribbles};

use super::dijkstra::Dijkstra;
use super::dual_grid::DualGrid;
use super::{Contour, Options, check_point};
use crate::{Error, Progress, Result};

/// The radius of the narrow band, in pixels of the downsampled copy.
const BAND_RADIUS: f32 = 2.0;

/// The shortest closed contour around the pixel `[x, y]`.
pub fn encircle(photo: &Photo, point: [usize; 2], options: &Options) -> Result<Contour> {
    encircle_with(photo, point, options, |_| ControlFlow::Continue(()))
}

/// Like [`encircle`], with an observer that sees each search and may stop it at the best contour
/// so far. The energy is infinite until there is one.
pub fn encircle_with(
    photo: &Photo,
    point: [usize; 2],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Contour> {
    options.check()?;
    check_point(point, photo.size(), photo.size())?;
    let side = (2.0 * options.outer_radius + 1.0) as usize;
    let pixel_count = photo.width().min(side) * photo.height().min(side);
    let guide = (pixel_count > options.most_pixels)
        .then(|| find_band_constraints(photo, point, options, pixel_count, &mut observer))
        .transpose()?;
    Annulus::new(photo, point, options, guide.as_ref()).find_shortest(&mut observer)
}

/// The labels of the pixels that are not near the contour of a smaller copy.
fn find_band_constraints(
    photo: &Photo,
    point: [usize; 2],
    options: &Options,
    pixel_count: usize,
    observer: Observer<Progress>,
) -> Result<Scribbles> {
    let scale = (options.most_pixels as f64 / pixel_count as f64).sqrt();
    let size @ [width, height] = photo.size().map(|side| ((side as f64 * scale) as usize).max(1));
    let point = [0, 1].map(|axis| point[axis] * size[axis] / photo.size()[axis]);
    // The inner radius also keeps the contour from enclosing only noise.
    let min_radius = options.inner_radius.min(Options::default().inner_radius);
    let outer_radius = scale * options.outer_radius;
    let inner_radius = (scale * options.inner_radius).max(min_radius).min(outer_radius);
    let options = Options { inner_radius, outer_radius, ..*options };
    let contour = Annulus::new(&photo.resized(width, height)?, point, &options, None)
        .find_shortest(observer)?;
    let label = |distance: f32| (distance.abs() > BAND_RADIUS).then_some(distance < 0.0);
    Ok(contour.mask(size)?.signed_distances().map(label).sampled(photo.width(), photo.height())?)
}

/// The dual grid between the inner and the outer radius.
struct Annulus {
    grid: DualGrid,
    /// The corners just above the ray, which runs right from the point.
    ray: Range<usize>,
}

impl Annulus {
    fn new(
        photo: &Photo,
        [x, y]: [usize; 2],
        options: &Options,
        guide: Option<&Scribbles>,
    ) -> Self {
        let [width, height] = photo.size();
        let radius = (options.outer_radius as usize).min(width.max(height));
        let (right, bottom) = (width.min(x + radius + 1), height.min(y + radius + 1));
        let square = |i: f32, j: f32| (i - x as f32).powi(2) + (j - y as f32).powi(2);
        let [inner, outer] = [options.inner_radius, options.outer_radius].map(|r| (r * r) as f32);
        let fixed_label = |[i, j]: [isize; 2]| match square(i as f32, j as f32) {
            _ if i as usize >= width || j as usize >= height => Some(false),
            square if square <= inner => Some(true),
            square if square > outer => Some(false),
            _ => guide?[(i as usize, j as usize)],
        };
        let scale = |a: [isize; 2], b: [isize; 2]| match fixed_label(a) {
            Some(label) if fixed_label(b) == Some(label) => f32::INFINITY,
            _ if !options.scale_free => 1.0,
            _ => square((a[0] + b[0]) as f32 / 2.0, (a[1] + b[1]) as f32 / 2.0).sqrt().recip(),
        };
        let window = [x.saturating_sub(radius), y.saturating_sub(radius), right, bottom];
        let grid = DualGrid::new(photo, window, options, scale);
        Self { ray: grid.corner([x + 1, y])..grid.corner([right, y]) + 1, grid }
    }

    fn find_shortest(&self, observer: Observer<Progress>) -> Result<Contour> {
        let nodes = 2 * self.grid.corner_count();
        let mut search = Dijkstra::new(nodes);
        let mut best = Contour { points: Vec::new(), energy: f64::INFINITY };
        let mut intervals = BinaryHeap::from([Reverse((0, self.ray.start, self.ray.end))]);
        let (mut iteration, mut first) = (0, None);
        while let Some(Reverse((bound, start, end))) = intervals.pop()
            && f64::from_bits(bound) < best.energy
            && observer(&Progress { iteration, energy: best.energy }).is_continue()
        {
            iteration += 1;
            let Some(last) =
                self.search_interval(&mut search, start..end, first.as_ref(), best.energy)
            else {
                continue;
            };
            let (path, energy) = (search.trace_path(last), search.distance(last));
            let ends = [path[0] / 2, last / 2];
            if ends[0] == ends[1] {
                let points = path.into_iter().map(|node| self.grid.point(node / 2)).collect();
                best = Contour { points, energy };
            } else {
                first.get_or_insert_with(|| {
                    (std::mem::replace(&mut search, Dijkstra::new(nodes)), energy)
                });
                let middle = (ends[0] + ends[1]).div_ceil(2);
                let halves = [(start, middle), (middle, end)];
                intervals
                    .extend(halves.map(|(start, end)| Reverse((energy.to_bits(), start, end))));
            }
        }
        if best.points.is_empty() {
            return Err(Error::Stopped);
        }
        Ok(best)
    }

    /// The odd node of `interval` nearest to its even nodes, if nearer than `limit`. `first` is the
    /// search from the whole ray, with the distance up to which it is exact.
    fn search_interval(
        &self,
        search: &mut Dijkstra,
        interval: Range<usize>,
        first: Option<&(Dijkstra, f64)>,
        limit: f64,
    ) -> Option<usize> {
        let crosses =
            |a: usize, b: usize| usize::from(a.abs_diff(b) > 1 && self.ray.contains(&a.min(b)));
        // Edges are symmetric, so the distance to an odd node equals that from its even node.
        let heuristic =
            |node: usize| first.map_or(0.0, |(all, limit)| all.distance(node ^ 1).min(*limit));
        search.restart(interval.clone().map(|corner| (2 * corner, heuristic(2 * corner))));
        loop {
            let (node, distance) = search.pop_below(limit)?;
            let (corner, parity) = (node / 2, node % 2);
            if parity == 1 && interval.contains(&corner) {
                return Some(node);
            }
            self.grid.for_each_move(corner, |through, to, cost| {
                let crossed = parity ^ crosses(corner, through);
                let nodes =
                    [node, 2 * through + crossed, 2 * to + (crossed ^ crosses(through, to))];
                let reduced_cost = f64::from(cost) + heuristic(nodes[2]) - heuristic(node);
                search.relax(nodes, distance + reduced_cost.max(0.0));
            });
        }
    }
}
