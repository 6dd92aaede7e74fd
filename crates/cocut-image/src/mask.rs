//! Binary masks.

use std::path::Path;

use crate::encoding::LEVEL_STEP;
use crate::samples::{expand_channels, scale_floats, split_decoded};
use crate::{Metadata, Raster, Result, Samples, codec};

/// `true` on the object and `false` on the background.
pub type Mask = Raster<bool>;

impl Mask {
    /// Reads a mask from any image that [`Photo::open`](crate::Photo::open) reads.
    ///
    /// The object is what is more than half as bright as the brightest pixel, so masks of 0 and 1
    /// read like masks of 0 and 255. Black on transparency is the object too.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::from_levels(&read_levels(path.as_ref())?))
    }

    /// Builds a mask from 1 to 4 channels, by the same rules as [`open`](Self::open).
    pub fn from_samples(
        width: usize,
        height: usize,
        channel_count: usize,
        samples: Samples,
    ) -> Result<Self> {
        Ok(Self::from_levels(&compute_levels([width, height], channel_count, samples)?))
    }

    pub(crate) fn from_levels(levels: &Raster<u16>) -> Self {
        let half = levels.pixels().iter().copied().fold(0, u16::max) / 2;
        levels.map(|level| level > half)
    }

    /// Writes a `.png` file of 0 and 255 with the DPI, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let grey = self.map(|inside| u8::from(inside) * u8::MAX);
        let metadata = &Metadata::new(None, self.metadata().dpi);
        let (size, bytes) = (self.size(), grey.pixels().into());
        let frame = codec::Frame { size, channel_count: 1, bytes, metadata };
        codec::write(path.as_ref(), frame, false)
    }

    /// The number of pixels on the object.
    pub fn area(&self) -> usize {
        self.pixels().iter().filter(|&&inside| inside).count()
    }
}

pub(crate) fn read_levels(path: &Path) -> Result<Raster<u16>> {
    let (size, channel_count, samples) = split_decoded(codec::read(path)?.0);
    compute_levels(size, channel_count, samples)
}

/// Each pixel's brightest channel, in 16 bits. Transparent pixels count as black, unless every
/// visible pixel is black too: then the levels are the alpha channel.
pub(crate) fn compute_levels(
    size @ [width, height]: [usize; 2],
    channel_count: usize,
    samples: Samples,
) -> Result<Raster<u16>> {
    let widen = |level: u8| u16::from(level) * LEVEL_STEP;
    let rgba = match samples {
        Samples::U8(bytes) if channel_count == 1 => {
            return Raster::new(width, height, bytes.into_iter().map(widen).collect());
        }
        Samples::U8(bytes) => {
            expand_channels(size, channel_count, &bytes, u8::MAX)?.map(|pixel| pixel.map(widen))
        }
        Samples::U16(values) => expand_channels(size, channel_count, &values, u16::MAX)?,
        Samples::F32(values) => {
            let rgba = expand_channels(size, channel_count, &values, 1.0)?;
            let colors =
                rgba.pixels().iter().flat_map(|pixel| &pixel[..3]).filter(|v| v.is_finite());
            let range = colors.fold([0.0, 1.0], |[low, high], v| [v.min(low), v.max(high)]);
            scale_floats(&rgba, range)
        }
    };
    let get_level = |[r, g, b, alpha]: [u16; 4]| r.max(g).max(b).min(alpha);
    let is_silhouette = rgba.pixels().iter().all(|&pixel| get_level(pixel) == 0)
        && rgba.pixels().iter().any(|pixel| pixel[3] == 0);
    Ok(rgba.map(|pixel| if is_silhouette { pixel[3] } else { get_level(pixel) }))
}
