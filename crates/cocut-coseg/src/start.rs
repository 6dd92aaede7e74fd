//! Initial histograms.

use std::iter::zip;

use cocut_image::{Histogram, Mask};
use cocut_segment::appearance::HistogramModel;

use crate::transparency::TRANSPARENT_BIN;
use crate::{Result, bail};

/// The border's depth, as a fraction of the photo's side.
const BORDER_DEPTH: f64 = 0.05;
/// The weight of a border pixel, which makes the border about as heavy as a background.
const BORDER_WEIGHT: usize = 3;

/// Where a search starts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// The paper's start. The object has the colours that the photos share, in the amounts that
    /// they share them, and each background has the rest.
    Intersection,
    /// The same, but each background also gets the colours along its photo's border.
    ///
    /// Where backgrounds resemble each other, the intersection gives all of their colours to the
    /// object. No background model then has them, so no cut can reassign them.
    Border,
    /// The histograms of these masks, one for each photo.
    Masks(Vec<Mask>),
}

/// One histogram for the object, and one for each background.
pub(crate) struct Appearance {
    pub object: Histogram,
    pub backgrounds: Vec<Histogram>,
}

impl Appearance {
    /// Removes from each histogram the colours that only the other region's scribbles have, and
    /// adds its own region's scribbles with as much weight as the rest.
    pub fn apply_scribbles(&mut self, models: &[HistogramModel]) -> Result<()> {
        let mut scribbled = [(); 2].map(|()| Histogram::empty(self.object.counts.len()));
        for model in models {
            for (label, histogram) in zip([false, true], &mut scribbled) {
                *histogram += &model.count_scribbled(label)?;
            }
        }
        // Transparent pixels are constrained like scribbles, but are no sample of any colour.
        scribbled.iter_mut().for_each(clear_transparent_bin);
        let apply = |histogram: &mut Histogram, marked: &Histogram, other: &Histogram| {
            let weight = 1 + histogram.total() / marked.total().max(1);
            for (count, (&marked, &other)) in
                zip(&mut histogram.counts, zip(&marked.counts, &other.counts))
            {
                *count = if marked == 0 && other > 0 { 0 } else { *count + weight * marked };
            }
        };
        let [background, object] = &scribbled;
        apply(&mut self.object, object, background);
        self.backgrounds.iter_mut().for_each(|histogram| apply(histogram, background, object));
        Ok(())
    }

    /// Pools the objects, and leaves the rest of each photo to its background.
    pub fn pool<'h>(
        models: &[HistogramModel],
        objects: impl Iterator<Item = &'h Histogram>,
    ) -> Self {
        let mut object = Histogram::empty(models[0].bins().count());
        let backgrounds = zip(models, objects).map(|(model, part)| {
            object += part;
            model.histogram() - part
        });
        Self { backgrounds: backgrounds.collect(), object }
    }
}

impl Start {
    /// Fails unless there is one mask of each size.
    pub(crate) fn check_masks(masks: &[Mask], sizes: &[[usize; 2]]) -> Result<()> {
        if masks.len() != sizes.len() {
            bail!("{} photos have {} masks", sizes.len(), masks.len());
        }
        match zip(sizes.iter().copied(), masks.iter().map(Mask::size))
            .find(|(photo, mask)| photo != mask)
        {
            Some((first, second)) => Err(cocut_image::Error::SizesDiffer { first, second }.into()),
            None => Ok(()),
        }
    }

    /// Masks are resampled to the size of the models.
    pub(crate) fn fit_appearance(&self, models: &[HistogramModel]) -> Result<Appearance> {
        let mut objects: Vec<_> = match self {
            Self::Intersection | Self::Border => intersect_histograms(models),
            Self::Masks(masks) => zip(models, masks)
                .map(|(model, mask)| {
                    let [width, height] = model.bins().of_pixel().size();
                    model.bins().histogram_within(&mask.sampled(width, height)?)
                })
                .collect::<Result<_, _>>()?,
        };
        objects.iter_mut().for_each(clear_transparent_bin);
        let mut appearance = Appearance::pool(models, objects.iter());
        if *self == Self::Border {
            for (background, model) in zip(&mut appearance.backgrounds, models) {
                let border = model
                    .bins()
                    .histogram_within(&build_border_mask(model.bins().of_pixel().size())?)?;
                (0..BORDER_WEIGHT).for_each(|_| *background += &border);
            }
        }
        Ok(appearance)
    }
}

fn clear_transparent_bin(histogram: &mut Histogram) {
    if let Some(count) = histogram.counts.get_mut(TRANSPARENT_BIN) {
        *count = 0;
    }
}

/// Each photo's part of the histograms' intersection. Frequencies are compared, because sizes
/// differ. The lower quartile replaces the minimum, or a large group would share no colour.
fn intersect_histograms(models: &[HistogramModel]) -> Vec<Histogram> {
    let sizes: Vec<f64> = models.iter().map(|model| model.histogram().total() as f64).collect();
    let mut fractions = Vec::new();
    let common: Vec<f64> = (0..models[0].bins().count())
        .map(|bin| {
            fractions.clear();
            fractions.extend(
                zip(models, &sizes).map(|(m, size)| m.histogram().counts[bin] as f64 / size),
            );
            *fractions.select_nth_unstable_by((models.len() - 1) / 4, f64::total_cmp).1
        })
        .collect();
    let part = |(model, size): (&HistogramModel, f64)| {
        let counts = common.iter().map(|fraction| (fraction * size + 0.5) as u64).collect();
        Histogram { counts }.intersection(model.histogram())
    };
    zip(models, sizes).map(part).collect()
}

fn build_border_mask([width, height]: [usize; 2]) -> Result<Mask, cocut_image::Error> {
    let [columns, rows] = [width, height].map(|side| {
        let depth = ((side as f64 * BORDER_DEPTH) as usize).max(1);
        depth..side - depth
    });
    Mask::from_fn(width, height, |x, y| !(columns.contains(&x) && rows.contains(&y)))
}
