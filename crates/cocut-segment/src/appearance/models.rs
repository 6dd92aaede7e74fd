//! Appearance models of the object and the background.

use std::array;
use std::collections::{BTreeMap, HashMap};
use std::f64::consts::TAU;
use std::iter::zip;

use cocut_image::Mixture;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Error, Result, bail};

const MAX_COMPONENT_COUNT: usize = 5;
/// The probability of an empty histogram bin.
const EMPTY_BIN_PROBABILITY: f64 = 1e-6;
/// The maximum magnitude of a value's log-likelihood ratio, in nats.
const MAX_COST: f64 = 20.0;

/// A kind of [`Model`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumMessage, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Appearance {
    /// Up to five Gaussians, as in GrabCut. A volume's also has wide ones for tails and outliers.
    #[default]
    Mixture,
    /// A histogram, as in Boykov and Jolly.
    Histogram,
    /// One expected intensity or colour: the piecewise-constant Mumford-Shah model.
    Intensity,
}

/// The distribution of one region's values, in the image's own units. An intensity counts as a
/// colour whose other two channels are zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// Gaussians.
    Mixture(Mixture),
    /// Probabilities of cubic bins.
    Histogram {
        /// The side of a bin.
        step: f64,
        /// Each bin that is not empty, as its minimum corner in steps, with its probability.
        shares: Vec<([i64; 3], f64)>,
    },
    /// One isotropic Gaussian.
    Intensity {
        /// The expected value.
        mean: [f64; 3],
        /// The variance of each channel.
        variance: f64,
    },
}

/// The models of both regions. They can be serialized with serde, and used on other images.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Models {
    /// 3 for photos and 1 for volumes.
    pub channels: usize,
    /// The object's.
    pub object: Model,
    /// The background's.
    pub background: Model,
}

/// The kind of model to fit, and its resolution.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ModelSpec {
    pub appearance: Appearance,
    pub channels: usize,
    /// Added to every variance.
    pub variance: f64,
    /// The side of a histogram's bins.
    pub step: f64,
}

impl Models {
    /// Models that expect these grey levels, in a photo (3 channels) or a volume (1).
    pub fn of_intensities(channels: usize, object: f64, background: f64) -> Result<Self> {
        let variance = channels as f64 * (0.25 * (object - background)).powi(2);
        if !variance.is_normal() {
            bail!("the intensities {object} and {background} must be finite and differ");
        }
        let [object, background] = [object, background].map(|level| Model::Intensity {
            mean: array::from_fn(|channel| if channel < channels { level } else { 0.0 }),
            variance,
        });
        Ok(Self { channels, object, background })
    }

    /// `counts` weighs each colour for the background and for the object. Neither may be all zero.
    pub(crate) fn fit(
        colors: &[[f64; 3]],
        counts: &[Vec<f64>; 2],
        spec: ModelSpec,
    ) -> Result<Self> {
        let [background, object] = counts.each_ref().map(|counts| Model::fit(colors, counts, spec));
        let mut models = Self { channels: spec.channels, object: object?, background: background? };
        // With one variance for both, each value goes with the nearer mean.
        if let (Model::Intensity { variance: a, .. }, Model::Intensity { variance: b, .. }) =
            (&mut models.background, &mut models.object)
        {
            let [m, n] = counts.each_ref().map(|counts| counts.iter().sum::<f64>());
            let pooled = (m * *a + n * *b) / (m + n);
            (*a, *b) = (pooled, pooled);
        }
        Ok(models)
    }

    /// Each colour's cost as object minus its cost as background.
    pub(crate) fn costs(&self, colors: &[[f64; 3]]) -> Result<Vec<f32>> {
        let surprisals = |model: &Model| model.surprisals(colors, self.channels);
        let to_cost = |(a, b): (f64, f64)| (a - b).clamp(-MAX_COST, MAX_COST) as f32;
        Ok(zip(surprisals(&self.object)?, surprisals(&self.background)?).map(to_cost).collect())
    }

    /// The negative log-likelihood of colours with these counts.
    pub(crate) fn code_length(&self, colors: &[[f64; 3]], counts: &[Vec<f64>; 2]) -> Result<f64> {
        let mut total = 0.0;
        for (model, counts) in zip([&self.background, &self.object], counts) {
            let surprisals = model.surprisals(colors, self.channels)?;
            total += zip(surprisals, counts).map(|(nats, count)| nats * count).sum::<f64>();
        }
        Ok(total)
    }

    pub(crate) fn check(&self, channels: usize) -> Result<()> {
        if self.channels != channels {
            let get_name = |channels| if channels == 1 { "volume" } else { "photo" };
            let (actual, expected) = (get_name(self.channels), get_name(channels));
            bail!("the models are for a {actual}, not a {expected}");
        }
        self.costs(&[]).map(drop)
    }
}

impl Model {
    pub(crate) fn fit(colors: &[[f64; 3]], counts: &[f64], spec: ModelSpec) -> Result<Self> {
        let fit_mixture = |components| Mixture::fit(colors, counts, components, spec.variance);
        Ok(match spec.appearance {
            Appearance::Mixture => Self::Mixture(fit_mixture(MAX_COMPONENT_COUNT)?),
            Appearance::Intensity => {
                let gaussian = fit_mixture(1)?.components[0];
                let diagonal = (0..spec.channels).map(|axis| gaussian.covariance[axis][axis]);
                let variance = diagonal.sum::<f64>() / spec.channels as f64;
                Self::Intensity { mean: gaussian.mean, variance }
            }
            Appearance::Histogram => {
                let total: f64 = counts.iter().sum();
                let occurring = zip(colors, counts).filter(|(_, count)| **count > 0.0);
                let bins = occurring.map(|(&c, count)| (find_bin(c, spec.step), count / total));
                Self::Histogram { step: spec.step, shares: sum_by_bin(bins.collect()) }
            }
        })
    }

    /// The kind of model that this is.
    pub fn appearance(&self) -> Appearance {
        match self {
            Self::Mixture(_) => Appearance::Mixture,
            Self::Histogram { .. } => Appearance::Histogram,
            Self::Intensity { .. } => Appearance::Intensity,
        }
    }

    pub(crate) fn surprisals(&self, colors: &[[f64; 3]], channels: usize) -> Result<Vec<f64>> {
        self.check_fields()?;
        match *self {
            Self::Mixture(ref mixture) => Ok(mixture.surprisals(colors)?),
            Self::Histogram { step, ref shares } => {
                let shares: HashMap<_, _> = shares.iter().copied().collect();
                let get_probability = |&color| {
                    shares.get(&find_bin(color, step)).unwrap_or(&0.0) + EMPTY_BIN_PROBABILITY
                };
                Ok(colors.iter().map(|color| -get_probability(color).ln()).collect())
            }
            Self::Intensity { mean, variance } => {
                let square =
                    |color| zip(color, mean).map(|(a, b): (f64, _)| (a - b).powi(2)).sum::<f64>();
                let log_normalizer = 0.5 * channels as f64 * (TAU * variance).ln();
                let get_surprisal = |&color| 0.5 * square(color) / variance + log_normalizer;
                Ok(colors.iter().map(get_surprisal).collect())
            }
        }
    }

    fn check_fields(&self) -> Result<()> {
        let is_positive = |value: f64| value.is_normal() && value > 0.0;
        let message = match *self {
            Self::Histogram { step, .. } if !is_positive(step) => {
                Some(format!("`step` must be positive, got {step}"))
            }
            Self::Histogram { ref shares, .. } => (shares.iter())
                .find(|(_, probability)| !(0.0..=1.001).contains(probability))
                .map(|(bin, p)| format!("`shares` must be from 0 to 1, got {p} for bin {bin:?}")),
            Self::Intensity { variance, .. } if !is_positive(variance) => {
                Some(format!("`variance` must be positive, got {variance}"))
            }
            Self::Intensity { mean, .. } if !mean.iter().all(|level| level.is_finite()) => {
                Some(format!("`mean` must be finite, got {mean:?}"))
            }
            _ => None,
        };
        message.map_or(Ok(()), |message| Err(Error::Invalid(format!("a model's {message}"))))
    }
}

/// Sums the probabilities of equal bins, and sorts by bin.
pub(super) fn sum_by_bin(entries: Vec<([i64; 3], f64)>) -> Vec<([i64; 3], f64)> {
    let mut sums = BTreeMap::new();
    entries.into_iter().for_each(|(bin, probability)| *sums.entry(bin).or_default() += probability);
    sums.into_iter().collect()
}

fn find_bin(color: [f64; 3], step: f64) -> [i64; 3] {
    color.map(|channel| (channel / step).floor() as i64)
}

const VERSION: u64 = 1;

/// The serialized form of [`Models`].
#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(deserialize_with = "deserialize_version")]
    version: u64,
    channels: usize,
    object: Model,
    background: Model,
}

fn deserialize_version<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    match u64::deserialize(input)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format!(
            "the models are of version {other}, and this cocut reads {VERSION}"
        ))),
    }
}

impl From<Models> for Stored {
    fn from(Models { channels, object, background }: Models) -> Self {
        Self { version: VERSION, channels, object, background }
    }
}

impl From<Stored> for Models {
    fn from(Stored { channels, object, background, .. }: Stored) -> Self {
        Self { channels, object, background }
    }
}
