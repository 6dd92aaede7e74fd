//! Narrow-band refinement of upsampled labels (Lombaert, Sun, Grady and Xu, ICCV 2005).
//!
//! The full-resolution image is split into tiles. In each, one cycle of α-expansion chooses among
//! a few candidate labels near the upsampled ones, so the cost is independent of the label count.
//! A tile is solved within a window that adds a margin, and only the tile is written back.

use cocut_image::{Photo, Raster};
use cocut_mrf::{Energy, Options, Pairwise, Solver, Structure, Unary};

use crate::pixels::contrast_weights;
use crate::progress::Reporter;
use crate::windows::{Rect, expand};
use crate::{Result, parallel};

/// Returns new values for the window of a tile, or `None` if the tile stays unchanged.
type TileSolver<'a, T> = dyn Fn(&Raster<T>, &Rect, &Rect) -> Result<Option<Raster<T>>> + Sync + 'a;

/// Updates `map` by `solve(map, tile, window)`, until the observer cancels. The tiles of one batch
/// are solved in parallel.
pub fn refine<T: Copy + Send + Sync>(
    map: &mut Raster<T>,
    (batches, margin): (&[Vec<Rect>], usize),
    (reporter, stage): (&mut Reporter, &'static str),
    solve: &TileSolver<T>,
) -> Result<()> {
    let size @ [width, _] = map.size();
    for (index, tiles) in batches.iter().enumerate() {
        if reporter.report(stage, index).is_break() {
            break;
        }
        let results =
            parallel::try_map(tiles, |tile| solve(map, tile, &expand(tile, margin, size)))?;
        for (tile @ [columns, rows], values) in tiles.iter().zip(results) {
            let Some(values) = values else { continue };
            let [left, top] = expand(tile, margin, size).map(|range| range.start);
            for y in rows.clone() {
                let row = &values.row(y - top)[columns.start - left..columns.end - left];
                map.pixels_mut()[y * width..][columns.clone()].copy_from_slice(row);
            }
        }
    }
    Ok(())
}

/// Runs one cycle of α-expansion from the labels `start`.
pub fn run_cycle(energy: &Energy<i32>, mut start: Raster<u32>) -> Result<Raster<u32>> {
    let options = expansion_options(1, Some(start.pixels().to_vec()));
    start.pixels_mut().copy_from_slice(&cocut_mrf::minimize(energy, &options)?.labels);
    Ok(start)
}

pub fn expansion_options(cycle_count: usize, start: Option<Vec<u32>>) -> Options {
    Options {
        solver: Solver::Expansion,
        iterations: Some(cycle_count),
        start,
        ..Options::default()
    }
}

/// An energy on the 4-connected grid of `photo`, with contrast-sensitive edge weights.
pub fn make_energy<'a>(
    photo: &Photo,
    unary: Unary<'a, i32>,
    pairwise: Pairwise<'a, i32>,
    weight: f64,
) -> Result<Energy<'a, i32>> {
    let energy = Energy::new(Structure::grid(&[photo.height(), photo.width()])?, unary, pairwise)?;
    Ok(energy.with_weights(&contrast_weights(photo, weight))?)
}
