//! Multi-view stereo by volumetric graph cuts (Vogiatzis, Torr and Cipolla, CVPR 2005).
//!
//! The visual hull bounds the object. Within it, each pixel votes for the most photo-consistent
//! point on its ray, and the surface cost decreases with the votes. A ballooning term favours
//! interior voxels, and a visibility term penalises those in front of a vote, which preserves thin
//! parts and concavities (Hernández, Vogiatzis and Cipolla, CVPR 2007).

mod camera;
mod energy;
mod mesh;
mod plane_sweep;
mod visual_hull;
mod voxels;

use std::ops::ControlFlow;

pub use camera::{Camera, read_cameras};
use cocut_image::{Cutout, Mask, Photo};
use energy::{COST_SCALE, make_energy};
use glam::DVec3;
pub use mesh::Mesh;
use plane_sweep::SweepView;
pub use visual_hull::silhouette;
use visual_hull::{carve, estimate_bounds};
use voxels::VoxelGrid;

use crate::error::{check_range, require};
use crate::progress::Reporter;
use crate::{Error, Progress, Result, StopReason, parallel};

/// A calibrated photo with its silhouette.
#[derive(Clone, Debug)]
pub struct View {
    /// The photo.
    pub photo: Photo,
    /// Its camera.
    pub camera: Camera,
    /// A superset of the object's pixels. See [`silhouette`].
    pub silhouette: Mask,
}

impl View {
    /// The default `threshold`.
    pub const THRESHOLD: u8 = 40;

    /// A view whose silhouette is the alpha channel or, for an opaque picture, the pixels that
    /// differ from a uniform background by more than `threshold` levels.
    pub fn new(picture: &Cutout, camera: Camera, threshold: u8) -> Self {
        let photo = match picture.sample_range() {
            Some(_) => picture.to_photo(),
            None => picture.map(|[red, green, blue, _]| [red, green, blue]),
        };
        let opaque = picture.map(|[.., opacity]| opacity > 0);
        let has_opacity = opaque.pixels().contains(&false);
        let silhouette = if has_opacity { opaque } else { silhouette(&photo, threshold) };
        Self { photo, camera, silhouette }
    }
}

/// Options of [`reconstruct`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The number of voxels along the longest side of the bounds, from 8 to 512. The default is 200.
    pub resolution: usize,
    /// The minimum and maximum corners of the object's bounding box. The default is that of the
    /// visual hull.
    pub bounds: Option<[[f64; 3]; 2]>,
    /// A factor on the cost of surface area. The default is 1.
    pub smoothness: f64,
    /// A factor on the ballooning term. The default is 1.
    pub inflation: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { resolution: 200, bounds: None, smoothness: 1.0, inflation: 1.0 }
    }
}

impl Options {
    /// Fails unless every option is in its range.
    pub fn check(&self) -> Result<()> {
        if let Some([low, high]) = self.bounds {
            require!(
                (0..3).all(|axis| low[axis] < high[axis] && (high[axis] - low[axis]).is_normal()),
                "`bounds` must be finite and increase along every axis, got {low:?} to {high:?}"
            );
        }
        check_range("resolution", self.resolution, [8, 512])?;
        check_range("smoothness", self.smoothness, [0.0, 100.0])?;
        check_range("inflation", self.inflation, [0.0, 100.0])
    }

    /// The approximate peak memory in bytes, for views of `pixel_count` pixels in total.
    pub fn estimate_memory(&self, pixel_count: usize) -> usize {
        let voxel_bytes = self.resolution.saturating_pow(3).saturating_mul(100);
        pixel_count.saturating_mul(7).saturating_add(voxel_bytes)
    }
}

/// A reconstructed object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// Its surface.
    pub mesh: Mesh,
    /// The side of a voxel, in the cameras' units.
    pub voxel_size: f64,
    /// The number of voxels along x, y and z.
    pub voxels: [usize; 3],
    /// The minimum energy, in units of a voxel face without votes.
    pub energy: f64,
    /// The termination reason.
    pub stop: StopReason,
}

/// Reconstructs a surface from three or more views. Error messages number the views from 1.
pub fn reconstruct(views: &[View], options: &Options) -> Result<Solution> {
    reconstruct_with(views, options, |_| ControlFlow::Continue(()))
}

/// Like [`reconstruct`], with an observer. Stopping gives [`Error::Stopped`].
pub fn reconstruct_with(
    views: &[View],
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution> {
    run(views, options, &mut Reporter::new(&mut observer))
}

fn run(views: &[View], options: &Options, reporter: &mut Reporter) -> Result<Solution> {
    options.check()?;
    require!(views.len() >= 3, "a reconstruction needs three or more views, got {}", views.len());
    for (number, View { photo, silhouette, .. }) in (1..).zip(views) {
        let locate = |error| Error::Invalid(format!("photo {number} and its silhouette: {error}"));
        photo.check_same_size(silhouette).map_err(locate)?;
        require!(silhouette.area() > 0, "the silhouette in photo {number} is empty");
    }
    reporter.check("carving the visual hull", 0)?;
    let bounds = options.bounds.map(|corners| corners.map(DVec3::from));
    let bounds = bounds.map_or_else(|| estimate_bounds(views), Ok)?;
    let voxels = VoxelGrid::covering(bounds, options.resolution);
    reporter.check("carving the visual hull", 1)?;
    let hull = carve(views, &voxels)?;
    let is_boundary = |index: usize| {
        voxels.strides().iter().any(|step| !(hull[index - step] && hull[index + step]))
    };
    let surface = (0..hull.len()).filter(|&index| hull[index] && is_boundary(index));
    let surface: Vec<_> = surface.map(|index| voxels.center(index)).collect();

    let mut sweep_views = Vec::new();
    let photos = Photo::unify_levels(&views.iter().map(|view| &view.photo).collect::<Vec<_>>())?;
    let views: Vec<_> = views.iter().zip(&photos).collect();
    for views in views.chunks(2 * rayon::current_num_threads()) {
        reporter.check("shrinking the views", sweep_views.len())?;
        let batch =
            parallel::try_map(views, |(view, photo)| SweepView::new(photo, &view.camera, &voxels));
        sweep_views.extend(batch?);
    }
    let mut depth_maps = Vec::new();
    for reference in &sweep_views {
        reporter.check("matching the views", depth_maps.len())?;
        depth_maps.push(reference.compute_depth_map(&sweep_views, &voxels, &hull, &surface)?);
    }

    reporter.check("counting votes", 0)?;
    let cut = reporter.cut(&make_energy(&voxels, &hull, &depth_maps, options)?)?;
    require!(
        cut.labels.contains(&true),
        "the minimum cut is empty; increase `inflation` or decrease `smoothness`"
    );
    Ok(Solution {
        mesh: Mesh::from_voxels(cut.labels, &voxels),
        voxel_size: voxels.side,
        voxels: voxels.counts,
        energy: cut.energy as f64 / f64::from(COST_SCALE),
        stop: cut.stop,
    })
}
