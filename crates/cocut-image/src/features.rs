//! The choice of pixel features.

use std::fmt;
use std::sync::Arc;

use crate::error::Failure;
use crate::{Descriptors, Error, Photo, Result};

type Describe = dyn Fn(&Photo) -> Result<Descriptors, Failure> + Send + Sync;

/// The features of a photo's pixels: colour, and optionally learned descriptors.
///
/// The default is colour alone. A model of `cocut-features` converts into learned features.
#[derive(Clone, Default)]
pub struct Features(Option<Arc<Describe>>);

impl Features {
    /// Colour alone.
    pub const COLOR: Self = Self(None);

    /// Colour, and descriptors from any function of a photo.
    pub fn learned<E: Into<Failure>>(
        describe: impl Fn(&Photo) -> Result<Descriptors, E> + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Arc::new(move |photo| describe(photo).map_err(Into::into))))
    }

    /// Whether there are descriptors.
    pub fn is_learned(&self) -> bool {
        self.0.is_some()
    }

    /// The descriptors of a photo. Colour alone has none, which is an error.
    pub fn describe(&self, photo: &Photo) -> Result<Descriptors> {
        let describe = self.0.as_ref().ok_or("colour alone has no descriptors".into());
        describe.and_then(|describe| describe(photo)).map_err(Error::Describe)
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_learned() { "Learned" } else { "Color" })
    }
}
