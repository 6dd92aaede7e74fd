//! One module for each command.

mod completions;
mod cosegment;
mod maxflow;
mod motion;
mod mrf;
mod qpbo;
mod reconstruct;
mod restore;
mod score;
mod segment;
mod stereo;
mod stitch;
mod texture;
mod trace;

use anyhow::Result;

use crate::console::{Console, Report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Cut the common object out of a set of photos
    Cosegment(cosegment::Arguments),
    /// Cut an object out of one photo or volume, from a box, scribbles or points
    Segment(Box<segment::Arguments>),
    /// Trace a contour along a photo's edges, through points or around one
    Trace(trace::Arguments),
    /// Compare masks with ground truth
    Score(score::Arguments),
    /// Compute disparities from a rectified pair of photos
    Stereo(stereo::Arguments),
    /// Estimate the motion between two frames as affine layers
    Motion(motion::Arguments),
    /// Denoise and inpaint an image
    Restore(restore::Arguments),
    /// Synthesise a texture of any size from a sample
    Texture(texture::Arguments),
    /// Stitch aligned photos along minimum-cost seams
    Stitch(stitch::Arguments),
    /// Reconstruct an object's mesh from calibrated photos
    Reconstruct(reconstruct::Arguments),
    /// Find the maximum flow and the minimum cut of a DIMACS or .npz problem
    Maxflow(maxflow::Arguments),
    /// Solve a QUBO or max-cut problem, and report which labels are proved optimal
    Qpbo(qpbo::Arguments),
    /// Minimise a multi-label energy from a .npz or UAI file
    Mrf(mrf::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Report> {
        match self {
            Self::Cosegment(arguments) => cosegment::run(&arguments, console),
            Self::Stereo(arguments) => stereo::run(&arguments, console),
            Self::Motion(arguments) => motion::run(&arguments, console),
            Self::Restore(arguments) => restore::run(&arguments, console),
            Self::Texture(arguments) => texture::run(&arguments, console),
            Self::Stitch(arguments) => stitch::run(&arguments, console),
            Self::Reconstruct(arguments) => reconstruct::run(&arguments, console),
            Self::Maxflow(arguments) => maxflow::run(&arguments, console),
            Self::Mrf(arguments) => mrf::run(&arguments, console),
            Self::Qpbo(arguments) => qpbo::run(&arguments, console),
            Self::Score(arguments) => score::run(&arguments, console),
            Self::Segment(arguments) => segment::run(&arguments, console),
            Self::Trace(arguments) => trace::run(&arguments, console),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}
