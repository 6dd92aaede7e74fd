//! The extension module of the Python package: conversions only.
//!
//! The Python layer casts arrays to a solver's dtype in row-major order, and passes everything else
//! as one dictionary of [`Arguments`](arguments::Arguments). Results are dictionaries of fields.

mod arguments;
mod arrays;
mod cosegment;
mod failure;
mod features;
mod flow;
mod images;
mod memory;
mod mrf;
mod pixels;
mod qpbo;
mod run;
mod segment;
mod snapshot;
mod vision;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        cosegment::cosegment,
        flow::{Solver, maxflow},
        images::{cutout, is_volume, photos_in, score, score_volumes},
        mrf::mrf,
        qpbo::qpbo,
        segment::{segment, segment_objects, segment_volume, trace},
        vision::{motion, read_cameras, reconstruct, restore, stereo, stitch, texture},
    };
}
