//! The mapping between an image's original samples and its 8-bit pixels.

/// The 16-bit value of the 8-bit level 1.
pub const LEVEL_STEP: u16 = 257;

/// The type of the samples that an image was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    U8,
    U16,
    F32,
}

/// How original samples become pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    pub depth: Depth,
    /// The input values that map to levels 0 and 255.
    pub range: [f32; 2],
    /// The grey level that a photo shows where it is transparent.
    pub matte: u8,
}

/// The pixel of a [`Photo`](crate::Photo) or a [`Cutout`](crate::Cutout). It is sealed.
pub trait ColorPixel: Sealed {}

impl ColorPixel for [u8; 3] {}
impl ColorPixel for [u8; 4] {}

pub trait Sealed: bytemuck::Pod + Eq + Send + Sync {
    const HAS_ALPHA: bool;

    fn from_rgba(rgba: [u8; 4], matte: u8) -> Self;

    fn to_rgba(self) -> [u8; 4];
}

impl Sealed for [u8; 3] {
    const HAS_ALPHA: bool = false;

    #[inline]
    fn from_rgba([color @ .., alpha]: [u8; 4], matte: u8) -> Self {
        let backdrop = u32::from(matte) * u32::from(u8::MAX - alpha);
        color.map(|level| ((u32::from(level) * u32::from(alpha) + backdrop + 127) / 255) as u8)
    }

    #[inline]
    fn to_rgba(self) -> [u8; 4] {
        [self[0], self[1], self[2], u8::MAX]
    }
}

impl Sealed for [u8; 4] {
    const HAS_ALPHA: bool = true;

    #[inline]
    fn from_rgba(rgba: [u8; 4], _: u8) -> Self {
        if rgba[3] == 0 { [0; 4] } else { rgba }
    }

    #[inline]
    fn to_rgba(self) -> [u8; 4] {
        self
    }
}

impl Encoding {
    pub const U8: Self = Self { depth: Depth::U8, range: [0.0, 255.0], matte: u8::MAX };

    /// The stored sample of level 0, and the increment for each level.
    #[inline]
    fn get_offset_and_step(&self) -> (f32, f32) {
        match self.depth {
            Depth::U16 => (self.range[0], (self.range[1] - self.range[0]) / 255.0),
            Depth::U8 | Depth::F32 => (0.0, f32::from(LEVEL_STEP)),
        }
    }

    #[inline]
    pub fn quantize(&self, [red, green, blue, alpha]: [u16; 4]) -> [u8; 4] {
        let (offset, step) = self.get_offset_and_step();
        let [red, green, blue] =
            [red, green, blue].map(|sample| ((f32::from(sample) - offset) / step + 0.5) as u8);
        [red, green, blue, ((u32::from(alpha) + 128) / u32::from(LEVEL_STEP)) as u8]
    }

    #[inline]
    pub fn dequantize(&self, [red, green, blue, alpha]: [u8; 4]) -> [u16; 4] {
        let (offset, step) = self.get_offset_and_step();
        let [red, green, blue] =
            [red, green, blue].map(|level| (offset + f32::from(level) * step + 0.5) as u16);
        if alpha == 0 { [0; 4] } else { [red, green, blue, u16::from(alpha) * LEVEL_STEP] }
    }

    #[inline]
    pub fn render<P: ColorPixel>(&self, sample: [u16; 4]) -> P {
        P::from_rgba(self.quantize(sample), self.matte)
    }
}

/// White, black or mid-grey: the first that few visible pixels resemble, or else the one that the
/// fewest do. Colour models can then tell the matte from the visible pixels.
pub fn select_matte(pixels: impl Iterator<Item = [u8; 4]>) -> u8 {
    const CANDIDATES: [u8; 3] = [255, 0, 128];
    const MAX_DIFFERENCE: u8 = 48;
    let (mut weights, mut total_weight) = ([0_u64; 3], 0);
    for [color @ .., alpha] in pixels {
        total_weight += u64::from(alpha);
        for (weight, matte) in weights.iter_mut().zip(CANDIDATES) {
            let is_similar = color.iter().all(|level| level.abs_diff(matte) <= MAX_DIFFERENCE);
            *weight += u64::from(alpha) * u64::from(is_similar);
        }
    }
    let best =
        weights.iter().zip(CANDIDATES).min_by_key(|&(&weight, _)| weight.max(total_weight / 100));
    best.map_or(u8::MAX, |(_, matte)| matte)
}
