//! Converting models between a 16-bit or float photo's levels and the nominal scale of [`Models`].

use std::collections::HashMap;

use cocut_image::Photo;

use crate::appearance::bins::list_bin_centers;
use crate::{Model, Models};

/// The side of a palette cell, in levels. Models are evaluated only at the cells' centres.
const CELL_SIDE: f64 = 8.0;

/// The map `nominal = offset + gain * level`.
#[derive(Clone, Copy, Debug)]
pub struct LevelScale {
    offset: f64,
    gain: f64,
}

impl LevelScale {
    /// `None` if the photo's levels are nominal.
    pub fn from_photo(photo: &Photo) -> Option<Self> {
        let [black, white] = photo.nominal_levels().map(f64::from);
        let scale = Self { offset: black, gain: (white - black) / 255.0 };
        ([black, white] != [0.0, 255.0]).then_some(scale)
    }

    /// Converts `models`, which must be valid, from the nominal scale to levels.
    pub fn convert_to_levels(self, models: &Models) -> Models {
        let inverse = Self { offset: -self.offset / self.gain, gain: self.gain.recip() };
        map_models(models, |model| match model {
            Model::Histogram { step, shares } => {
                let shares: HashMap<_, _> = shares.iter().copied().collect();
                let look_up = |center: [f64; 3]| {
                    let bin = center.map(|level| (self.apply(level) / step).floor() as i64);
                    Some((center.map(|level| (level / CELL_SIDE) as i64), *shares.get(&bin)?))
                };
                let shares = list_bin_centers().into_iter().filter_map(look_up).collect();
                Model::Histogram { step: CELL_SIDE, shares }
            }
            gaussian => inverse.transform_gaussians(gaussian),
        })
    }

    /// Converts fitted `models` from levels to the nominal scale.
    pub fn convert_to_nominal(self, models: &Models) -> Models {
        map_models(models, |model| match model {
            // Bins start at multiples of the step. Splitting them into cells bounds the error of
            // rounding the offset by half a cell, which moves no cell's centre into another bin.
            Model::Histogram { step, shares } => {
                let shares: HashMap<_, _> = shares.iter().copied().collect();
                let (cell_count, new_step) = ((step / CELL_SIDE).powi(3), self.gain * CELL_SIDE);
                let look_up = |center: [f64; 3]| {
                    let fraction = shares.get(&center.map(|level| (level / step) as i64))?;
                    let bin = center.map(|level| (self.apply(level) / new_step).floor() as i64);
                    Some((bin, fraction / cell_count))
                };
                let shares = list_bin_centers().into_iter().filter_map(look_up).collect();
                Model::Histogram { step: new_step, shares }
            }
            gaussian => self.transform_gaussians(gaussian),
        })
    }

    fn apply(self, level: f64) -> f64 {
        self.offset + self.gain * level
    }

    fn transform_gaussians(self, model: &Model) -> Model {
        let mut model = model.clone();
        let transform = |mean: &mut [f64; 3], variances: &mut [f64]| {
            *mean = mean.map(|level| self.apply(level));
            variances.iter_mut().for_each(|variance| *variance *= self.gain * self.gain);
        };
        if let Model::Mixture(mixture) = &mut model {
            for component in &mut mixture.components {
                transform(&mut component.mean, component.covariance.as_flattened_mut());
            }
        } else if let Model::Intensity { mean, variance } = &mut model {
            transform(mean, std::slice::from_mut(variance));
        }
        model
    }
}

fn map_models(models: &Models, convert: impl Fn(&Model) -> Model) -> Models {
    let [object, background] = [&models.object, &models.background].map(convert);
    Models { channels: models.channels, object, background }
}
