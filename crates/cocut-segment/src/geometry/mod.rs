//! Continuous functionals of a region's boundary, as cuts of a grid of two or three axes.
//!
//! A [`Functional`] sums length (area, in three axes) under a [`Metric`], the flux of a vector
//! field and a regional bias (Kolmogorov and Boykov, ICCV 2005). It can be minimised alone, divided
//! by another one, or added to a segmentation.
//!
//! Shapes, spacings, indices and vectors are all in the order of the array's axes: `[y, x]` or
//! `[z, y, x]`.
//!
//! ```
//! use cocut_segment::geometry::{Functional, Metric};
//! use ndarray::Array2;
//!
//! let mut length = Functional::new(&[100, 100], &[0.5, 0.5])?;
//! length.add_length(1.0, &Metric::Euclidean, 16)?;
//! let disc = Array2::from_shape_fn((100, 100), |(y, x)| (y as f64 - 50.0).hypot(x as f64 - 50.0) < 40.0);
//! let perimeter = length.evaluate(disc.view().into_dyn())?;
//! assert!((perimeter / (std::f64::consts::TAU * 20.0) - 1.0).abs() < 0.01);
//! # Ok::<(), cocut_segment::Error>(())
//! ```

mod contrast;
mod crofton;
mod resample;

mod differences;
mod flux;
mod functional;
mod metric;
mod ratio;
mod terms;

pub(crate) use differences::DifferenceSample;
pub use flux::gradient;
pub use functional::{Functional, Solution};

pub use metric::Metric;
pub use terms::{Measure, Ratio, Terms};
