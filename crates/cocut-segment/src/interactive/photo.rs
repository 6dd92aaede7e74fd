//! Segmenting a photo.
//!
//! Only the region of interest (ROI) is segmented: the box with a margin, or else the whole photo.
//! The colour model, and optionally descriptors, give each pixel a unary cost. The ROI is cut at
//! the working resolution, and its mask is upsampled by narrow-band cuts.

use std::ops::ControlFlow;

use cocut_core::progress::Observer;
use cocut_image::{Mask, Photo, Raster, Scribbles, Smoothness};

use super::colors::{ColorFit, ColorModel, scale_smoothness};
use super::descriptors::DescriptorModel;
use super::fitting::Start;
use super::hints::check_size;
use super::roi::Roi;
use super::{Hints, Options, Solution};
use crate::appearance::learned::Outline;
use crate::appearance::levels::LevelScale;
use crate::geometry::Functional;
use crate::grid::check_shape;
use crate::multiscale::{
    PixelCost, WORKING_PIXELS, compute_costs, limit_size_to_area, upsample_mask,
};
use crate::pixel_graph::PixelGraph;
use crate::progress::check_if_large;
use crate::{Models, Progress, Result, StopReason, bail};

/// A smaller ROI is segmented by colour alone.
const MIN_DESCRIBED_PIXELS: usize = 32 * 32;

/// Finds the object in a photo.
pub fn segment(photo: &Photo, hints: &Hints, options: &Options) -> Result<Solution<Mask>> {
    segment_with(photo, hints, options, |_| ControlFlow::Continue(()))
}

/// Like [`segment`], with an observer that may stop the fitting of colours early. With a large
/// photo, stopping gives [`Error::Stopped`](crate::Error::Stopped).
pub fn segment_with(
    photo: &Photo,
    hints: &Hints,
    options: &Options,
    observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<Mask>> {
    hints.check(photo.size())?;
    Session::new(photo, hints, options)?.solve_with(observer)
}

/// A photo's descriptors and graphs, kept with their flows while scribbles are added.
#[derive(Debug)]
pub struct Session<'p> {
    photo: &'p Photo,
    /// The ROI's `[left, top, right, bottom]` in the photo.
    window: [usize; 4],
    /// At the photo's size.
    scribbles: Option<Scribbles>,
    roi: Roi<'p>,
    working_copy: Photo,
    colors: ColorModel,
    descriptors: Option<DescriptorModel>,
    terms: Option<Functional>,
    graph: Option<PixelGraph>,
    start: Start,
    /// The caller's models, of which `start` has a copy in the photo's levels.
    given_models: Option<Models>,
    options: Options,
}

impl<'p> Session<'p> {
    /// The approximate peak memory, in bytes, for a photo of `pixel_count` pixels, without the
    /// network's. With geometric terms, the graph has the photo's full size.
    pub fn estimate_memory(pixel_count: usize, has_terms: bool) -> usize {
        let working_bytes = pixel_count.min(WORKING_PIXELS) * 200;
        pixel_count.saturating_mul(if has_terms { 160 } else { 20 }).saturating_add(working_bytes)
    }

    /// Describes the photo. Nothing is cut yet, so scribbles may still be missing.
    pub fn new(photo: &'p Photo, hints: &Hints, options: &Options) -> Result<Self> {
        options.check()?;
        let [width, height] = photo.size();
        let mut start = Start::new(hints.models.as_ref(), hints.bounds.is_some(), 3)?;
        if let (Start::Models(models), Some(scale)) = (&mut start, LevelScale::from_photo(photo)) {
            *models = scale.convert_to_levels(models);
        }
        if let Some(terms) = &hints.terms {
            check_shape("the geometric terms", terms.shape(), &[height, width])?;
        }
        let (roi, window @ [left, top, right, bottom]) = Roi::new(photo, hints)?;
        if roi.transparent.as_ref().is_some_and(|mask| !mask.pixels().contains(&false)) {
            let region = if roi.has_box() { "box" } else { "photo" };
            bail!("every pixel of the {region} is transparent");
        }
        let terms = hints.terms.as_ref().map(|terms| terms.crop_to(&[top..bottom, left..right]));
        let [columns, rows] = match terms {
            Some(_) => roi.photo.size(),
            None => limit_size_to_area(roi.photo.size(), WORKING_PIXELS),
        };
        let working_copy = roi.photo.resized(columns, rows)?;
        let is_described = options.features.is_learned()
            && hints.models.is_none()
            && columns * rows >= MIN_DESCRIBED_PIXELS;
        let describe =
            || DescriptorModel::new(&working_copy, &options.features.describe(&working_copy)?);
        let descriptors = is_described.then(describe).transpose()?;
        let mut session = Self {
            photo,
            window,
            scribbles: None,
            roi,
            colors: ColorModel::new(&working_copy, options)?,
            working_copy,
            descriptors,
            terms,
            graph: None,
            start,
            given_models: hints.models.clone(),
            options: options.clone(),
        };
        hints.scribbles.iter().try_for_each(|scribbles| session.add_scribbles(scribbles))?;
        Ok(session)
    }

    /// Adds scribbles of the photo's size, which overwrite earlier ones.
    ///
    /// The box grows to hold the hints' own scribbles on the object, but not these.
    pub fn add_scribbles(&mut self, scribbles: &Scribbles) -> Result<()> {
        check_size(scribbles, self.photo.size())?;
        let mut merged = match &self.scribbles {
            Some(earlier) => scribbles.zip_map(earlier, Option::or)?,
            None => scribbles.clone(),
        };
        if let Some(transparent) = self.photo.transparent_pixels() {
            merged = merged.zip_map(&transparent, |scribble, is_transparent| {
                scribble.filter(|&is_object| !(is_object && is_transparent))
            })?;
        }
        self.roi.scribbles = Some(merged.crop(self.window)?);
        self.scribbles = Some(merged);
        Ok(())
    }

    /// Gives what [`segment`] would for all scribbles so far, starting from the last flows.
    pub fn solve(&mut self) -> Result<Solution<Mask>> {
        self.fit_and_cut(&mut |_| ControlFlow::Continue(()))
    }

    /// Like [`solve`](Self::solve), with an observer that may stop the fitting of colours early.
    pub fn solve_with(
        &mut self,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Solution<Mask>> {
        self.fit_and_cut(&mut observer)
    }

    /// The copy that is cut: the box and its margin or else the whole photo, shrunk if it is large.
    pub fn working_copy(&self) -> &Photo {
        &self.working_copy
    }

    /// The unary costs and the smoothness of the [working copy](Self::working_copy), without the
    /// hard constraints.
    pub fn compute_costs(&mut self) -> Result<(Raster<f32>, Smoothness)> {
        let (fit, outline) = self.fit_appearance(&mut |_| ControlFlow::Continue(()))?;
        let cost = select_cost(&fit, self.descriptors.as_ref().zip(outline.as_ref()))?;
        Ok((compute_costs(&self.working_copy, &*cost)?, self.get_smoothness(outline.as_ref())))
    }

    fn fit_appearance(
        &mut self,
        observer: Observer<Progress>,
    ) -> Result<(ColorFit, Option<Outline>)> {
        let mut fit = self.colors.fit(&self.roi, &self.start, &self.options, observer)?;
        let is_refitted = self.start.get_iteration_limit(&self.options) > 0;
        if self.descriptors.is_none() && is_refitted && fit.stop != StopReason::Observer {
            self.colors.refit_to_interior(&mut fit, observer)?;
        }
        let Some(descriptors) = &mut self.descriptors else { return Ok((fit, None)) };
        let outline = descriptors.cut(&self.roi, &self.colors.cut(&fit, observer)?)?;
        Ok((fit, Some(outline)))
    }

    fn get_smoothness(&self, outline: Option<&Outline>) -> Smoothness {
        let Some(outline) = outline else {
            return scale_smoothness(self.working_copy.size(), &self.options);
        };
        let area_ratio =
            self.working_copy.pixels().len() as f32 / outline.small_mask().pixels().len() as f32;
        let (Smoothness { ising, contrast }, scale) =
            (outline.smoothness(), self.options.smoothness * area_ratio.sqrt());
        Smoothness { ising: scale * ising, contrast: scale * contrast }
    }

    fn fit_and_cut(&mut self, observer: Observer<Progress>) -> Result<Solution<Mask>> {
        let (fit, outline) = self.fit_appearance(observer)?;
        let (size, smoothness) = (self.working_copy.size(), self.get_smoothness(outline.as_ref()));
        let graph = match &mut self.graph {
            Some(graph) => graph,
            none => {
                let mut functional = Functional::of_photo(&self.working_copy, smoothness)?;
                check_if_large(size[0] * size[1], observer)?;
                self.terms.iter().try_for_each(|terms| functional.add(terms.clone()))?;
                check_if_large(size[0] * size[1], observer)?;
                none.insert(functional.into_graph()?)
            }
        };
        let cost = select_cost(&fit, self.descriptors.as_ref().zip(outline.as_ref()))?;
        check_if_large(size[0] * size[1], observer)?;
        let costs = compute_costs(&self.working_copy, &*cost)?.into_pixels();
        let labels = graph.cut(costs.clone(), self.roi.fixed_labels(size)?.pixels(), observer)?;
        let energy = graph.compute_energy(&labels, &costs)?;
        let mut mask = Mask::new(size[0], size[1], labels)?;
        let refitted = outline.as_ref().and_then(|_| self.colors.fit_to_mask(&mask, &self.options));
        check_if_large(self.roi.photo.pixels().len(), observer)?;
        if size != self.roi.photo.size() {
            let fixed = self.roi.fixed_labels(self.roi.photo.size())?;
            mask = upsample_mask(&self.roi.photo, &mask, smoothness, Some(&fixed), &*cost)?;
        }
        if let Some(transparent) = &self.roi.transparent {
            let is_silhouette = self.roi.is_silhouette();
            mask = mask.zip_map(transparent, |inside, is_transparent| {
                (inside || is_silhouette) && !is_transparent
            })?;
        }
        let mask = self.paste_into_photo(&mask)?.with_metadata(self.photo.metadata().clone());
        let models = self.convert_to_nominal(refitted.unwrap_or(fit.models));
        Ok(Solution { mask, energy, models, stop: fit.stop })
    }

    fn convert_to_nominal(&self, models: Models) -> Models {
        let Some(scale) = LevelScale::from_photo(self.photo) else { return models };
        match (&self.start, &self.given_models) {
            (Start::Models(first), Some(given)) if *first == models => given.clone(),
            _ => scale.convert_to_nominal(&models),
        }
    }

    /// The photo's mask, from that of the ROI.
    fn paste_into_photo(&self, roi_mask: &Mask) -> Result<Mask> {
        let ([width, height], [left, top, right, bottom]) = (self.photo.size(), self.window);
        let mut mask = match &self.scribbles {
            Some(scribbles) => scribbles.map(|scribble| scribble == Some(true)),
            None => Mask::new(width, height, vec![false; width * height])?,
        };
        for y in top..bottom {
            mask.pixels_mut()[y * width..][left..right].copy_from_slice(roi_mask.row(y - top));
        }
        Ok(mask)
    }
}

fn select_cost<'a>(
    fit: &ColorFit,
    learned: Option<(&'a DescriptorModel, &'a Outline)>,
) -> Result<Box<PixelCost<'a>>> {
    Ok(match learned {
        Some((model, outline)) => Box::new(|point, color| model.scene.cost(outline, point, color)),
        None => Box::new(fit.build_cost()?),
    })
}
