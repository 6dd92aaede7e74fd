//! The descriptor model: patch descriptors locate the object, and colours refine its boundary.
//!
//! A [`Scene`] is a photo at the working resolution, with a descriptor for each patch. A [`Ridge`]
//! regression on those gives each patch a *score*: about 1 on the object and 0 on the background.
//! [`Scene::cut`] adds a local colour likelihood and computes a minimum cut. [`Scene::mask`]
//! upsamples the resulting [`Outline`].

mod mean_field;

mod outline;
mod patch_grid;

mod ridge;
mod saliency;
mod scene;
mod scribbles;

pub use outline::{CutWeights, Outline, Region};
pub use ridge::Ridge;
pub use saliency::Affinity;
pub use scene::Scene;
