//! Live wire (Mortensen and Barrett, SIGGRAPH 1995): shortest paths between points.

use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Stopped};
use cocut_image::Photo;

use super::dijkstra::Dijkstra;
use super::dual_grid::DualGrid;
use super::{Contour, Options, check_point};
use crate::{Error, Progress, Result, bail};

/// The number of settled corners between progress reports.
const CORNERS_PER_REPORT: usize = 1 << 18;

/// Shortest paths in one photo. Queries with the same start resume one Dijkstra search, so that a
/// path can follow a pointer interactively.
#[derive(Clone, Debug)]
pub struct LiveWire {
    size: [usize; 2],
    grid: DualGrid,
    search: Dijkstra,
    anchor: Option<[usize; 2]>,
}

impl LiveWire {
    /// Computes the edge costs of the photo's dual grid.
    pub fn new(photo: &Photo, options: &Options) -> Result<Self> {
        options.check()?;
        let grid = DualGrid::new(photo, [0, 0, photo.width(), photo.height()], options, |_, _| 1.0);
        let search = Dijkstra::new(grid.corner_count());
        Ok(Self { size: photo.size(), grid, search, anchor: None })
    }

    /// The shortest path between two corners.
    pub fn path(&mut self, from: [usize; 2], to: [usize; 2]) -> Result<Contour> {
        self.search([from, to], &mut |()| ControlFlow::Continue(()))
    }

    fn search(&mut self, [from, to]: [[usize; 2]; 2], observer: Observer<()>) -> Result<Contour> {
        let Self { size, grid, search, anchor } = self;
        for point in [from, to] {
            check_point(point, size.map(|side| side + 1), *size)?;
        }
        if anchor.replace(from) != Some(from) {
            search.restart([(grid.corner(from), 0.0)]);
        }
        let (end, mut corners) = (grid.corner(to), 0);
        while let Some((corner, distance)) = search.pop_below(search.distance(end)) {
            grid.for_each_move(corner, |through, to, cost| {
                search.relax([corner, through, to], distance + f64::from(cost));
            });
            corners += 1;
            if corners % CORNERS_PER_REPORT == 0 && observer(&()).is_break() {
                return Err(Error::Stopped);
            }
        }
        let points = search.trace_path(end).into_iter().map(|corner| grid.point(corner)).collect();
        Ok(Contour { points, energy: search.distance(end) })
    }
}

/// The shortest path through two or more corners in turn. Repeat the first one last to close it.
pub fn trace(photo: &Photo, points: &[[usize; 2]], options: &Options) -> Result<Contour> {
    trace_with(photo, points, options, |_| ControlFlow::Continue(()))
}

/// Like [`trace`], with an observer that counts the points reached. Stopping gives
/// [`Error::Stopped`].
pub fn trace_with(
    photo: &Photo,
    points: &[[usize; 2]],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Contour> {
    if points.len() < 2 {
        bail!("a path needs two or more points, got {}", points.len());
    }
    let mut wire = LiveWire::new(photo, options)?;
    let mut contour = Contour { points: vec![points[0]], energy: 0.0 };
    for (iteration, ends) in points.windows(2).enumerate() {
        let mut report = |_: &()| observer(&Progress { iteration, ..Progress::WORKING });
        report(&()).continue_value().ok_or(Stopped)?;
        let part = wire.search([ends[0], ends[1]], &mut report)?;
        contour.points.extend(&part.points[1..]);
        contour.energy += part.energy;
    }
    Ok(contour)
}
