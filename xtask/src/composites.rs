//! The composite pairs of Vicente, Kolmogorov and Rother (ECCV 2010): one object over two
//! backgrounds, in five variants.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cocut::image::{Bins, Mask, Photo, Score, photos_in};
use rand::prelude::*;
use rayon::prelude::*;

/// The 20 least transparent objects of the alpha-matting training set.
const OBJECTS: [usize; 20] =
    [1, 2, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 22, 23, 27];
const BACKGROUNDS: usize = 2 * OBJECTS.len();
pub const LONG_SIDE: usize = 150;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The output directory for VARIANT/OBJECT/{images,masks}/{1,2}.png
    #[arg(short, long, default_value = "out/composites")]
    output: PathBuf,
}

/// The location of the objects and backgrounds, and their pairing.
#[derive(clap::Args)]
pub struct Source {
    /// A directory with matting/input, matting/alpha and backgrounds (see docs/cosegmentation.md)
    #[arg(long, env = "COCUT_DATA", default_value = crate::datasets::DEFAULT_DIRECTORY)]
    pub data: PathBuf,
    /// The seed that shuffles the backgrounds; 0 keeps the standard pairing
    #[arg(long, default_value_t = 0)]
    pub pairing: u64,
}

/// A perturbation of each pair's second photo: a resize and a brightness offset.
#[derive(Clone, Copy)]
pub struct Variant {
    pub name: &'static str,
    percent_size: usize,
    brightness: u8,
}

pub const VARIANTS: [Variant; 5] = [
    Variant { name: "original", percent_size: 100, brightness: 0 },
    Variant { name: "resized-90", percent_size: 90, brightness: 0 },
    Variant { name: "resized-80", percent_size: 80, brightness: 0 },
    Variant { name: "rgb-plus-3", percent_size: 100, brightness: 3 },
    Variant { name: "rgb-plus-6", percent_size: 100, brightness: 6 },
];

/// Two photos of one object.
pub struct Pair {
    pub name: String,
    pub photos: [Photo; 2],
    /// The alpha mattes, replicated in every channel.
    pub mattes: [Photo; 2],
}

impl Pair {
    /// The ground-truth masks.
    pub fn masks(&self) -> [Mask; 2] {
        self.mattes.each_ref().map(|matte| matte.map(|[alpha, ..]| alpha > 127))
    }

    /// The percentage of misclassified pixels, pooled over both photos as in the paper.
    pub fn percent_error(&self, masks: &[Mask]) -> Result<f64> {
        let (mut error_count, mut pixels) = (0.0, 0.0);
        for (mask, truth) in masks.iter().zip(self.masks()) {
            let size = mask.pixels().len() as f64;
            error_count += size * Score::of(mask, &truth.into())?.error;
            pixels += size;
        }
        Ok(100.0 * error_count / pixels)
    }

    /// The percentage of ground-truth foreground pixels in both photos.
    pub fn percent_foreground(&self) -> Result<f64> {
        self.percent_error(&self.masks().map(|mask| mask.map(|_| false)))
    }

    /// The similarity of the two colour histograms of the pixels with the ground-truth `label`.
    pub fn compare_histograms(&self, label: bool) -> Result<f64> {
        let masks = self.masks().map(|mask| mask.map(|inside| inside == label));
        let histogram = |k: usize| Bins::of_colors(&self.photos[k]).histogram_within(&masks[k]);
        Ok(100.0 * histogram(0)?.similarity(&histogram(1)?))
    }

    /// The similarity of the two foreground histograms.
    pub fn percent_similarity(&self) -> Result<f64> {
        self.compare_histograms(true)
    }

    /// A copy of this pair with `variant` applied to its second photo.
    pub fn apply_variant(&self, variant: Variant) -> Result<Self> {
        let (mut photos, mut mattes) = (self.photos.clone(), self.mattes.clone());
        let long_side = photos[1].width().max(photos[1].height());
        let [width, height] = photos[1].size_with_long_side(long_side * variant.percent_size / 100);
        let brighten = |color: [u8; 3]| color.map(|c| c.saturating_add(variant.brightness));
        photos[1] = photos[1].resized(width, height)?.map(brighten);
        mattes[1] = mattes[1].resized(width, height)?;
        Ok(Self { name: self.name.clone(), photos, mattes })
    }
}

impl Source {
    /// The 20 original pairs.
    pub fn load_pairs(&self) -> Result<Vec<Pair>> {
        let directory = self.data.join("backgrounds");
        let (data, command) = (self.data.display(), "cargo xtask datasets matting backgrounds");
        let is_present = directory.is_dir() && self.data.join("matting").is_dir();
        ensure!(is_present, "--data {data} must contain matting and backgrounds: run `{command}`");
        let mut backgrounds = photos_in(&directory)?;
        let count = backgrounds.len();
        ensure!(count >= BACKGROUNDS, "{directory:?} needs {BACKGROUNDS} photos, got {count}");
        backgrounds.truncate(BACKGROUNDS);
        if self.pairing != 0 {
            backgrounds.shuffle(&mut StdRng::seed_from_u64(self.pairing));
        }
        (OBJECTS.par_iter().zip(backgrounds.as_chunks().0))
            .map(|(id, backgrounds)| compose_pair(&self.data, format!("GT{id:02}"), backgrounds))
            .collect()
    }
}

fn compose_pair(data: &Path, name: String, backgrounds: &[PathBuf; 2]) -> Result<Pair> {
    let open = |kind| Photo::open(data.join(format!("matting/{kind}/{name}.png")));
    let (object, matte) = (open("input")?, open("alpha")?);
    let layer = object.zip_map(&matte, |color, [alpha, ..]| (color, u32::from(alpha)));
    let layer = layer.with_context(|| format!("{name} and its matte differ in size"))?;
    let [width, height] = object.size_with_long_side(LONG_SIDE);
    let paste = |background: &Path| -> Result<Photo> {
        let background = Photo::open(background)?.resized(object.width(), object.height())?;
        let pasted = layer.zip_map(&background, |(front, alpha), back| {
            let blend = |f, b| u32::from(f) * alpha + u32::from(b) * (255 - alpha);
            std::array::from_fn(|c| ((blend(front[c], back[c]) + 127) / 255) as u8)
        })?;
        Ok(pasted.resized(width, height)?)
    };
    let photos = [paste(&backgrounds[0])?, paste(&backgrounds[1])?];
    let matte = matte.resized(width, height)?;
    Ok(Pair { name, photos, mattes: [matte.clone(), matte] })
}

pub fn run(Arguments { source, output }: &Arguments) -> Result<()> {
    let originals = source.load_pairs()?;
    for variant in VARIANTS {
        for original in &originals {
            let pair = original.apply_variant(variant)?;
            let directory = output.join(variant.name).join(&pair.name);
            for ((photo, mask), number) in pair.photos.iter().zip(pair.masks()).zip(1..) {
                photo.save(directory.join(format!("images/{number}.png")))?;
                mask.save(directory.join(format!("masks/{number}.png")))?;
            }
        }
    }
    println!("Wrote {} pairs to {}", VARIANTS.len() * originals.len(), output.display());
    Ok(())
}
