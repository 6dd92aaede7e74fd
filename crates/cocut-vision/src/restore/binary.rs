//! Exact MAP restoration of a binary image under the Ising model, by one minimum cut (Greig,
//! Porteous and Seheult, JRSS B 1989).

use std::iter::zip;

use cocut_image::{NEIGHBORS, Photo, Raster};
use cocut_qpbo::GridEnergy;

use super::{COST_SCALE, Options, Solution, iter_known_blocks, make_weights};
use crate::Result;
use crate::error::require;
use crate::progress::Reporter;

/// The MAP estimate under independent pixel flips, with missing pixels. The input is thresholded at
/// half its maximum level.
pub fn restore(
    observed: &Raster<Option<[u8; 3]>>,
    options: &Options,
    reporter: &mut Reporter,
) -> Result<Solution> {
    let flip_rate = options.noise.unwrap_or(0.0);
    require!(flip_rate < 0.5, "binary `noise` is the chance of a flip, below 0.5; got {flip_rate}");
    let levels = observed.map(|color| color.map(|[red, green, blue]| red.max(green).max(blue)));
    let half = levels.pixels().iter().flatten().copied().fold(0, u8::max) / 2;
    let observed = &levels.map(|level| level.map(|level| level > half));
    let noise = options.noise.unwrap_or_else(|| estimate_flip_rate(observed));
    let log_odds = ((1.0 - noise) / noise).ln();
    // The Ising weight must remove isolated flips, but keep thin lines at low noise.
    let boundary = (0.5 + 0.6 * log_odds).min(2.0);
    // Without noise this saturates, to a hard constraint.
    let flip = (f64::from(COST_SCALE) * log_odds).round() as i32;
    let [if_false, if_true] = [true, false].map(|other| {
        observed.map(|observed| if observed == Some(other) { flip } else { 0 }).into_pixels()
    });
    let mut energy = GridEnergy::new(&[observed.height(), observed.width()], if_false, if_true)?;
    for (offset, weight) in zip(NEIGHBORS, make_weights(boundary * options.smoothness)) {
        energy.add_potts(&offset, vec![weight; observed.pixels().len()])?;
    }
    let solution = reporter.cut(&energy)?;
    let energy = solution.energy as f64 / f64::from(COST_SCALE);
    let colors = solution.labels.iter().map(|&white| [u8::MAX * u8::from(white); 3]);
    let picture = Photo::new(observed.width(), observed.height(), colors.collect())?;
    Ok(Solution { picture, noise, energy, lower_bound: Some(energy), stop: solution.stop })
}

/// A 2x2 block within a region, or across a straight edge, has even parity. Flips with probability
/// `p` make it odd with probability `(1 - (1 - 2p)⁴) / 2`.
fn estimate_flip_rate(observed: &Raster<Option<bool>>) -> f64 {
    let (mut odd, mut blocks) = (0_u32, 0_u32);
    for [a, b, c, d] in iter_known_blocks(observed) {
        (odd, blocks) = (odd + u32::from(a ^ b ^ c ^ d), blocks + 1);
    }
    let parity_bias = 1.0 - 2.0 * f64::from(odd) / f64::from(blocks.max(1));
    (0.5 * (1.0 - parity_bias.max(0.0).powf(0.25))).min(0.35)
}
