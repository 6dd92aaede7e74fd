//! A photo at the working resolution, with its patch features.

use std::iter::zip;

use cocut_image::{Descriptors, Photo, Raster, Scribbles};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use super::patch_grid::PatchGrid;
use super::saliency::compute_border_contrast;
use crate::Result;
use crate::appearance::kmeans::{CLUSTER_COUNT, Palette};
use crate::appearance::learned::Affinity;
use crate::multiscale::{WORKING_PIXELS, limit_size_to_area};
use crate::statistics::normalize_by_otsu;

/// Finer grids of descriptors are averaged down to this many patches.
const MAX_PATCHES: usize = 1400;
/// The norm of a patch's colour features. That of its descriptor is 1.
const COLOR_WEIGHT: f32 = 0.5;

/// The first pixel, the length and the label of part of a scribble.
type Run = (usize, usize, bool);

/// A small copy of a photo, with its descriptors and any scribbles. Without scribbles it takes
/// about 3 MB, however large the photo is.
#[derive(Clone, Debug)]
pub struct Scene {
    pub(super) size: [usize; 2],
    pub(super) copy: Photo,
    pub(super) grid: PatchGrid,
    pub(super) palette: Palette,
    /// Each pixel's index in `palette`.
    pub(super) colors: Raster<u8>,
    /// How many pixels of each colour each patch has.
    pub(super) counts: Array2<f32>,
    /// The scribbles as runs at full size, and on the copy.
    pub(super) scribbles: Option<(Vec<Run>, Scribbles)>,
    features: Array2<f32>,
    descriptor_length: usize,
    saliency: Array1<f32>,
}

impl Scene {
    /// Shrinks the photo and its descriptors as far as is needed.
    pub fn new(photo: &Photo, descriptors: &Descriptors) -> Result<Self> {
        let [width, height] = limit_size_to_area(photo.size(), WORKING_PIXELS);
        let copy = photo.resized(width, height)?;
        let (rows, columns, descriptor_length) = descriptors.vectors().dim();
        let [columns, rows] =
            limit_size_to_area([columns.min(width), rows.min(height)], MAX_PATCHES);
        let grid = PatchGrid { rows, columns };

        let mut vectors = grid.pool(descriptors.vectors());
        for mut vector in vectors.rows_mut() {
            vector /= vector.dot(&vector).sqrt().max(1e-18);
        }
        let saliency = match descriptors.saliency() {
            Some(map) => grid.pool(map.insert_axis(Axis(2))).remove_axis(Axis(1)),
            None => compute_border_contrast(grid, vectors.view()),
        };
        let saliency = Affinity::new(vectors.view()).smooth(saliency.view());

        // Salient patches get about half of the k-means samples, however few they are.
        let salient = normalize_by_otsu(saliency.view(), &|_| true);
        let near: Vec<bool> = (0..grid.len())
            .map(|patch| grid.iter_neighborhood(patch).any(|p| salient[p] > 0.5))
            .collect();
        let boost = near.len() as f32 / near.iter().filter(|&&near| near).count().max(1) as f32;
        let weight = |patch: usize| if near[patch] { 1.0 + boost } else { 1.0 };
        let palette = Palette::fit(copy.pixels(), grid.iter_pixel_patches(copy.size()).map(weight));
        let colors = copy.map(|color| palette.find_nearest(color) as u8);
        let counts = count_colors(grid, &colors, std::iter::repeat(true));

        let chroma =
            hellinger_normalize(counts.dot(&palette.map_to_shared_colors())) * COLOR_WEIGHT;
        let features = concatenate![Axis(1), vectors, chroma, Array2::ones((grid.len(), 1))];
        Ok(Self {
            size: photo.size(),
            features: features.as_standard_layout().into_owned(),
            scribbles: None,
            copy,
            grid,
            palette,
            colors,
            counts,
            descriptor_length,
            saliency,
        })
    }

    /// The design matrix. Each patch has a row: its descriptor, its colour features, and a 1.
    pub fn features(&self) -> ArrayView2<'_, f32> {
        self.features.view()
    }

    /// Each patch's descriptor, as a row of length 1.
    pub fn descriptors(&self) -> ArrayView2<'_, f32> {
        self.features.slice(s![.., ..self.descriptor_length])
    }

    /// Each patch's colours, as a row of length 1 that compares across photos.
    pub fn color_features(&self) -> Array2<f32> {
        &self.features.slice(s![.., self.descriptor_length..self.features.ncols() - 1])
            / COLOR_WEIGHT
    }

    /// 1 for the patches along the photo's sides, and 0 for the others.
    pub fn border_mask(&self) -> Array1<f32> {
        let mut border = Array1::zeros(self.grid.len());
        self.grid.list_sides().concat().into_iter().for_each(|patch| border[patch] = 1.0);
        border
    }

    /// Each patch's saliency, on an arbitrary scale.
    pub fn saliency(&self) -> ArrayView1<'_, f32> {
        self.saliency.view()
    }
}

/// For each patch, how many of the pixels that are `included` have each colour.
pub(super) fn count_colors(
    grid: PatchGrid,
    colors: &Raster<u8>,
    included: impl Iterator<Item = bool>,
) -> Array2<f32> {
    let mut counts = Array2::zeros((grid.len(), CLUSTER_COUNT));
    let mut pixels = zip(colors.pixels(), included);
    grid.iter_pixel_patches(colors.size()).for_each(|patch| {
        if let Some((&color, true)) = pixels.next() {
            counts[[patch, usize::from(color)]] += 1.0;
        }
    });
    counts
}

/// Turns rows of counts into unit vectors, whose products are Bhattacharyya coefficients.
pub(super) fn hellinger_normalize(mut counts: Array2<f32>) -> Array2<f32> {
    for mut row in counts.rows_mut() {
        let total = row.sum() + 1e-9;
        row.mapv_inplace(|count| (count / total).sqrt());
    }
    counts
}
