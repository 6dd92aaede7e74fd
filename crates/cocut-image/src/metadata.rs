//! The colour space and resolution of an image.

use moxcms::{ColorProfile, Layout};

use crate::{Error, Result};

pub(crate) const INCHES_PER_METER: f64 = 1.0 / 0.0254;

/// What is copied from an input file to the pictures made from it. Location is never copied.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// The ICC profile. It is written only if it describes RGB, or grey and every pixel is grey.
    pub icc_profile: Option<Vec<u8>>,
    /// Pixels per inch along x and y.
    pub dpi: Option<[f64; 2]>,
    /// PNG's `gAMA` and `cHRM` chunks, which define the colour space of a file without a profile.
    pub(crate) gamma: Option<png::ScaledFloat>,
    pub(crate) chromaticities: Option<png::SourceChromaticities>,
}

impl Metadata {
    pub(crate) const EMPTY: Self = Self::new(None, None);

    /// Metadata with the given ICC profile and pixels per inch.
    pub const fn new(icc_profile: Option<Vec<u8>>, dpi: Option<[f64; 2]>) -> Self {
        Self { icc_profile, dpi, gamma: None, chromaticities: None }
    }

    pub(crate) fn get_rgb_profile(&self) -> Option<&[u8]> {
        self.get_profile_for(b"RGB ")
    }

    pub(crate) fn get_gray_profile(&self) -> Option<&[u8]> {
        self.get_profile_for(b"GRAY")
    }

    fn get_profile_for(&self, color_space: &[u8]) -> Option<&[u8]> {
        self.icc_profile.as_deref().filter(|profile| profile.get(16..20) == Some(color_space))
    }

    /// The metadata of a resampled image, which keeps its physical size.
    pub(crate) fn scale_dpi(&self, old_size: [usize; 2], new_size: [usize; 2]) -> Self {
        let scale = |axis: usize| new_size[axis] as f64 / old_size[axis] as f64;
        Self { dpi: self.dpi.map(|[x, y]| [x * scale(0), y * scale(1)]), ..self.clone() }
    }

    /// Converts RGBA `samples` from this RGB profile to that of `target`. A missing or malformed
    /// profile stands for sRGB, as in image viewers.
    pub(crate) fn convert_colors(&self, target: &Self, samples: &mut [u16]) -> Result<()> {
        let [source, target] = [self, target].map(|metadata| {
            let profile = metadata.get_rgb_profile().map(ColorProfile::new_from_slice);
            profile.and_then(Result::ok).unwrap_or_else(ColorProfile::new_srgb)
        });
        let input = samples.to_vec();
        source
            .create_transform_16bit(Layout::Rgba, &target, Layout::Rgba, Default::default())
            .and_then(|transform| transform.transform(&input, samples))
            .map_err(|error| Error::Invalid(format!("cannot convert the ICC profile: {error}")))
    }
}
