//! The `ImageDescription` tag of a TIFF stack, as ImageJ, OME or tifffile writes it.

use std::collections::HashMap;
use std::iter::zip;

use serde::Deserialize;

use super::Failure;
use crate::unit::Unit;

/// The metadata of a stack. Arrays are in the order x, y, z.
#[derive(Default)]
pub struct Description {
    /// The axes that enumerate the pages, outermost first: each one's letter and length.
    page_axes: Vec<(char, usize)>,
    spacing: [Option<f64>; 3],
    units: [Option<Unit>; 3],
    /// Whether all pages may follow the first one's data, without directories of their own.
    pub may_be_contiguous: bool,
    pub calibration: Option<Calibration>,
}

impl Description {
    /// `page_size` is the number of samples in a page. Text in another format has no metadata.
    pub fn parse(text: &str, page_size: usize) -> Result<Self, Failure> {
        if text.starts_with("ImageJ=") || text.starts_with("SCIFIO=") {
            Ok(Self::parse_imagej(text))
        } else if text.contains("<OME") || text.contains(":OME ") {
            Self::parse_ome(text).map_err(|error| format!("invalid OME-XML: {error}").into())
        } else {
            Ok(Self::parse_shaped(text, page_size).unwrap_or_default())
        }
    }

    fn parse_imagej(text: &str) -> Self {
        let fields: HashMap<_, _> = text.lines().filter_map(|line| line.split_once('=')).collect();
        let get_field = |key: &str| fields.get(key).map(|value| value.trim());
        let get_count = |key| get_field(key).and_then(|value| value.parse().ok());
        let [frames, slices, channels] = ["frames", "slices", "channels"].map(get_count);
        let slices = slices.or(get_count("images").filter(|_| frames.max(channels) <= Some(1)));
        let unit = get_field("unit");
        // ImageJ omits a spacing of 1.
        let z_spacing = get_field("spacing").and_then(parse_length).or(unit.map(|_| 1.0));
        let get_coefficient = |index| get_field(&format!("c{index}"))?.parse().ok();
        Self {
            page_axes: list_axes([frames, slices, channels]),
            spacing: [None, None, z_spacing],
            units: ["xunit", "yunit", "zunit"].map(|key| Unit::parse(get_field(key).or(unit)?)),
            may_be_contiguous: true,
            calibration: get_count("cf").map(|function| Calibration {
                function,
                coefficients: (0..5).map_while(get_coefficient).collect(),
            }),
        }
    }

    fn parse_ome(text: &str) -> Result<Self, roxmltree::Error> {
        let document = roxmltree::Document::parse(text.trim())?;
        let is_named = |node: &roxmltree::Node, name: &str| node.tag_name().name() == name;
        let Some(pixels) = document.descendants().find(|node| is_named(node, "Pixels")) else {
            return Ok(Self::default());
        };
        let get_count = |key: &str| pixels.attribute(key)?.parse::<usize>().ok();
        // `SizeC` includes the samples of an RGB pixel, which share a page.
        let channel = pixels.children().find(|node| is_named(node, "Channel"));
        let samples_per_pixel =
            channel.and_then(|node| node.attribute("SamplesPerPixel")?.parse::<usize>().ok());
        let channels =
            get_count("SizeC").map(|count| count / samples_per_pixel.unwrap_or(1).max(1));
        let keys = ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"];
        let get_unit = |key: &str| {
            pixels.attribute(key)?;
            Unit::parse(pixels.attribute(format!("{key}Unit").as_str()).unwrap_or("um"))
        };
        Ok(Self {
            page_axes: list_axes([get_count("SizeT"), get_count("SizeZ"), channels]),
            spacing: keys.map(|key| parse_length(pixels.attribute(key)?)),
            units: keys.map(get_unit),
            ..Self::default()
        })
    }

    /// tifffile's JSON, whose shape also includes the axes within a page.
    fn parse_shaped(text: &str, page_size: usize) -> Option<Self> {
        #[derive(Deserialize)]
        struct Shaped {
            shape: Vec<usize>,
            #[serde(default)]
            axes: String,
            #[serde(default)]
            truncated: bool,
        }
        let Shaped { mut shape, axes, truncated } = serde_json::from_str(text).ok()?;
        let mut sample_count = 1usize;
        while sample_count != page_size {
            sample_count = sample_count.checked_mul(shape.pop()?)?;
        }
        // `Q` is tifffile's letter for an unnamed axis.
        let letters = axes.chars().map(|c| c.to_ascii_uppercase()).chain(std::iter::repeat('Q'));
        let page_axes = zip(letters, shape).filter(|&(_, length)| length > 1).collect();
        Some(Self { page_axes, may_be_contiguous: truncated, ..Self::default() })
    }

    /// The declared number of pages, or 1.
    pub fn get_page_count(&self) -> usize {
        self.page_axes.iter().fold(1, |count, &(_, length)| count.saturating_mul(length.max(1)))
    }

    fn iter_long_axes(&self) -> impl Iterator<Item = (char, usize)> + Clone {
        self.page_axes.iter().copied().filter(|&(_, length)| length > 1)
    }

    /// For example, `its axes are ZCYX (3 slices, 2 channels)`.
    fn format_axes(&self) -> String {
        let letters: String = self.iter_long_axes().map(|(letter, _)| letter).collect();
        let lengths = self.iter_long_axes().map(|(letter, length)| match letter {
            'C' | 'S' => format!("{length} channels"),
            'T' => format!("{length} time points"),
            'Z' => format!("{length} slices"),
            _ => format!("{length} along {letter}"),
        });
        format!("its axes are {letters}YX ({})", lengths.collect::<Vec<_>>().join(", "))
    }

    /// Fails if the first page is only a part of the image.
    pub fn check_single_page(&self) -> Result<(), Failure> {
        if self.get_page_count() == 1 {
            return Ok(());
        }
        Err(format!("{}, expected YX; save one page, or one RGB image", self.format_axes()).into())
    }

    /// Fails unless the file's `page_count` pages are the slices of one volume.
    pub fn check_axes(&self, page_count: usize) -> Result<(), Failure> {
        let mut axes = self.iter_long_axes();
        if axes.clone().count() > 1 || axes.any(|(letter, _)| !"ZQIXY".contains(letter)) {
            let advice = "save one channel at one time point, or label the slice axis Z";
            return Err(format!("{}, expected ZYX; {advice}", self.format_axes()).into());
        }
        let count = self.get_page_count();
        if self.page_axes.is_empty() || count == page_count {
            return Ok(());
        }
        Err(format!("it has {page_count} pages, but its description declares {count} along Z")
            .into())
    }

    /// Returns the spacing as `[z, y, x]` in the unit of x, and that unit. `pixel_size` and
    /// `tag_unit` come from the resolution tags.
    pub fn resolve_spacing(
        &self,
        pixel_size: [f64; 2],
        tag_unit: Option<Unit>,
    ) -> Result<([f64; 3], Option<Unit>), Failure> {
        let convert = |axis: usize, length: f64| match (&self.units[axis], &self.units[0]) {
            (Some(unit), Some(target)) => {
                let (from, to) = (&unit.name, &target.name);
                let message = || format!("cannot convert the spacing from unit {from:?} to {to:?}");
                unit.get_factor_to(target).map(|factor| factor * length).ok_or_else(message)
            }
            _ => Ok(length),
        };
        let x = self.spacing[0].unwrap_or(pixel_size[0]);
        // An axis without a spacing gets that of x.
        let tag_y = self.spacing[0].is_none().then_some(pixel_size[1]);
        let y = self.spacing[1].or(tag_y).map_or(Ok(x), |length| convert(1, length))?;
        let z = self.spacing[2].map_or(Ok(x), |length| convert(2, length))?;
        Ok(([z, y, x], self.units[0].clone().or(tag_unit)))
    }
}

fn list_axes(lengths: [Option<usize>; 3]) -> Vec<(char, usize)> {
    zip(['T', 'Z', 'C'], lengths).filter_map(|(letter, length)| Some((letter, length?))).collect()
}

fn parse_length(text: &str) -> Option<f64> {
    text.trim().parse().ok().map(f64::abs).filter(|&length| length > 0.0)
}

/// ImageJ's function from stored integers to measured values.
pub struct Calibration {
    /// The `cf` field.
    function: usize,
    coefficients: Vec<f64>,
}

impl Calibration {
    pub fn apply(&self, voxels: &mut [f32]) -> Result<(), Failure> {
        let evaluate: &dyn Fn(f64) -> f64 = match (self.function, &self.coefficients[..]) {
            (0..=3, all @ [_, _, ..]) => &move |x| all.iter().rfold(0.0, |sum, c| sum * x + c),
            (4, &[a, b, ..]) => &move |x| a * (b * x).exp(),
            (5, &[a, b, ..]) => &move |x| if x == 0.0 { 0.0 } else { a * x.powf(b) },
            // Rodbard's four-parameter logistic function.
            (7, &[a, b, c, d, ..]) => &move |x| d + (a - d) / (1.0 + (x / c).powf(b)),
            // No calibration.
            (20, _) => return Ok(()),
            // Uncalibrated optical density.
            (21, _) => &|x| (255.0 / x.max(0.5)).log10(),
            (function, coefficients) => {
                return Err(format!(
                    "the ImageJ calibration cf={function} with coefficients {coefficients:?} is \
                     not supported; convert the stack to 32-bit in ImageJ, which applies it"
                )
                .into());
            }
        };
        voxels.iter_mut().for_each(|value| *value = evaluate(f64::from(*value)) as f32);
        Ok(())
    }
}
