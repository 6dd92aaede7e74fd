//! One object from a box or from scribbles, in a photo or a volume: Boykov and Jolly (ICCV 2001)
//! and GrabCut (Rother, Kolmogorov and Blake, SIGGRAPH 2004).

mod colors;
mod descriptors;
mod fitting;
mod hints;
mod options;

mod photo;
mod points;

mod roi;
mod volume;

pub use hints::{Hints, VolumeHints};

pub use options::{Options, Solution};
pub use photo::{Session, segment, segment_with};
pub use volume::{VolumeSession, segment_volume, segment_volume_with};
