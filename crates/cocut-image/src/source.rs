//! Photos that are in memory, or are read when they are needed.

use std::borrow::Cow;
use std::path::Path;

use cocut_core::parallel::try_map;

use crate::{Photo, Result};

/// A [`Photo`], or the path of one. Work on many large photos then need not hold them all.
pub trait PhotoSource: Sync + Sized {
    /// The photo, which must be the same each time.
    fn photo(&self) -> Result<Cow<'_, Photo>>;

    /// All the photos at once.
    fn all(sources: &[Self]) -> Result<Cow<'_, [Photo]>> {
        try_map(sources, |_, source| source.photo().map(Cow::into_owned)).map(Cow::Owned)
    }
}

impl PhotoSource for Photo {
    fn photo(&self) -> Result<Cow<'_, Photo>> {
        Ok(Cow::Borrowed(self))
    }

    fn all(sources: &[Self]) -> Result<Cow<'_, [Photo]>> {
        Ok(Cow::Borrowed(sources))
    }
}

impl<P: AsRef<Path> + Sync> PhotoSource for P {
    fn photo(&self) -> Result<Cow<'_, Photo>> {
        Photo::open(self).map(Cow::Owned)
    }
}
