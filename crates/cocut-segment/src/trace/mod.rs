//! Boundaries as shortest paths: live wire (Mortensen and Barrett, SIGGRAPH 1995), and the shortest
//! closed contour around a point.
//!
//! Paths run between pixels, from corner to corner. Corner `[x, y]` is the top left of that pixel.
//! Each step separates two pixels and pays the weight of their edge, so a closed path costs what
//! its cut of the 4-connected grid does.
//!
//! ```
//! use cocut_image::{Mask, Photo};
//! use cocut_segment::trace::{Options, encircle};
//!
//! let disc = Mask::from_fn(60, 40, |x, y| x.abs_diff(30).pow(2) + y.abs_diff(20).pow(2) < 200)?;
//! let photo = disc.map(|inside| if inside { [220, 120, 20] } else { [30, 60, 120] });
//! assert_eq!(encircle(&photo, [27, 22], &Options::default())?.mask(photo.size())?, disc);
//! # Ok::<(), cocut_segment::Error>(())
//! ```

mod closed;
mod contour;
mod dijkstra;
mod dual_grid;
mod live_wire;

use cocut_image::Smoothness;

use crate::{Result, bail};

pub use closed::{encircle, encircle_with};
pub use contour::Contour;
pub use live_wire::{LiveWire, trace, trace_with};

/// How to trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// What a step between two pixels costs. Along the photo's border it costs both parts in full.
    pub smoothness: Smoothness,
    /// Whether two steps around a pixel count as one diagonal, so that slanted lines cost no more
    /// than axis-aligned ones. On by default. Without it, a closed contour is exactly a minimum cut.
    pub diagonals: bool,
    /// A closed contour holds all pixels this near to its point. The default is 4.
    pub inner_radius: f64,
    /// It holds none that is farther than this. By default there is no limit.
    pub outer_radius: f64,
    /// Whether each step of a closed contour is divided by its distance from the point. Then all
    /// circles cost the same, and small ones have no advantage. On by default.
    pub scale_free: bool,
    /// Where more pixels than this are to be searched for a closed contour, it is found on a
    /// smaller copy first, and is only the shortest one near that. The default is 400,000.
    pub most_pixels: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            smoothness: Smoothness::default(),
            diagonals: true,
            inner_radius: 4.0,
            outer_radius: f64::INFINITY,
            scale_free: true,
            most_pixels: 400_000,
        }
    }
}

impl Options {
    /// Fails if an option is invalid.
    pub fn check(&self) -> Result<()> {
        let Self { inner_radius: inner, outer_radius: outer, .. } = *self;
        if !(0.0..=outer).contains(&inner) {
            bail!("the inner radius is {inner}; it must be from 0 to the outer, {outer}");
        }
        Ok(self.smoothness.check()?)
    }
}

/// The approximate peak memory, in bytes, of tracing in a photo of `pixel_count` pixels.
pub fn estimate_memory(pixel_count: usize) -> usize {
    pixel_count.saturating_mul(40)
}

/// Fails unless `[x, y]` is below `limits`.
fn check_point([x, y]: [usize; 2], limits: [usize; 2], size: [usize; 2]) -> Result<()> {
    if x >= limits[0] || y >= limits[1] {
        let [width, height] = size;
        bail!("the point {x},{y} is outside the {width}x{height} photo");
    }
    Ok(())
}
