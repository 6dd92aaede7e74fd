//! Silhouettes, and the visual hull: the intersection of their viewing cones (Laurentini, PAMI
//! 1994).

use cocut_image::{Mask, Photo};
use glam::{DMat3, DVec3};

use super::View;
use super::voxels::VoxelGrid;
use crate::Result;
use crate::error::require;
use crate::pixels::{get_clamped, max_difference};

/// The voxel resolution for estimating the hull's bounding box.
const SEARCH_RESOLUTION: usize = 96;

/// The pixels that differ by more than `threshold` levels from a uniform background, whose colour
/// is the median of the photo's border. A typical threshold is 40.
///
/// Morphological closing removes narrow gaps such as shadows, since a hole in one silhouette carves
/// a tunnel through the object.
pub fn silhouette(photo: &Photo, threshold: u8) -> Mask {
    let [width, height] = photo.size();
    let sides = (0..height).flat_map(|y| [photo[(0, y)], photo[(width - 1, y)]]);
    let mut border: Vec<_> = sides.chain([photo.row(0), photo.row(height - 1)].concat()).collect();
    let middle = border.len() / 2;
    let background = [0, 1, 2].map(|c| border.select_nth_unstable_by_key(middle, |p| p[c]).1[c]);
    let mut mask = photo.map(|color| max_difference(color, background) > threshold);
    let radius = width.max(height) / 128;
    dilate(&mut mask, true, radius + 1);
    dilate(&mut mask, false, radius);
    mask
}

/// Dilates the pixels that equal `value` by a square of `radius`.
fn dilate(mask: &mut Mask, value: bool, radius: usize) {
    let (width, radius) = (mask.width(), radius as u32);
    let propagate = |pixel: &mut bool, remaining: &mut u32| {
        *remaining = if *pixel == value { radius + 1 } else { remaining.saturating_sub(1) };
        *pixel = (*remaining > 0) == value;
    };
    for row in mask.pixels_mut().chunks_mut(width) {
        let mut remaining = [0; 2];
        row.iter_mut().for_each(|pixel| propagate(pixel, &mut remaining[0]));
        row.iter_mut().rev().for_each(|pixel| propagate(pixel, &mut remaining[1]));
    }
    let propagate_row = |remaining: &mut [u32], row: &mut [bool]| {
        row.iter_mut().zip(remaining).for_each(|(pixel, remaining)| propagate(pixel, remaining));
    };
    let [mut down, mut up] = [vec![0; width], vec![0; width]];
    mask.pixels_mut().chunks_mut(width).for_each(|row| propagate_row(&mut down, row));
    mask.pixels_mut().rchunks_mut(width).for_each(|row| propagate_row(&mut up, row));
}

/// The voxels that project into every silhouette. Silhouettes are extended past the image border.
pub fn carve(views: &[View], voxels: &VoxelGrid) -> Result<Vec<bool>> {
    let hull = voxels.map(|index| {
        let center = voxels.center(index);
        let is_in_silhouette = |view: &View| {
            let projected = view.camera.project(center) + DVec3::new(0.5, 0.5, 0.0);
            let pixel = [projected.x as usize, projected.y as usize];
            projected.z > 0.0 && get_clamped(&view.silhouette, pixel, [0, 0])
        };
        views.iter().all(is_in_silhouette) && !voxels.is_margin(index)
    });
    require!(
        hull.contains(&true),
        "no point lies within every silhouette; check the cameras, the silhouettes and the bounds"
    );
    Ok(hull)
}

/// The bounding box of the visual hull.
pub fn estimate_bounds(views: &[View]) -> Result<[DVec3; 2]> {
    let target = triangulate_centroids(views)?;
    let distances = views.iter().map(|view| view.camera.center.distance(target));
    let radius = 0.7 * distances.fold(f64::INFINITY, f64::min);
    let mut bounds = [target - radius, target + radius];
    // Coarse voxels can miss thin parts, so the box shrinks in steps, with a margin.
    for margin in [8.0, 8.0, 1.0] {
        let voxels = VoxelGrid::covering(bounds, SEARCH_RESOLUTION);
        let hull = carve(views, &voxels)?;
        let centers = (0..hull.len()).filter(|&i| hull[i]).map(|i| voxels.center(i));
        let empty = [DVec3::INFINITY, DVec3::NEG_INFINITY];
        let [low, high] = centers.fold(empty, |[low, high], p| [low.min(p), high.max(p)]);
        bounds = [low - margin * voxels.side, high + margin * voxels.side];
    }
    Ok(bounds)
}

/// The point nearest to the rays through the silhouettes' centroids.
fn triangulate_centroids(views: &[View]) -> Result<DVec3> {
    let (mut matrix, mut rhs) = (DMat3::ZERO, DVec3::ZERO);
    for View { camera, silhouette, .. } in views {
        let (mut sum, mut count) = (DVec3::ZERO, 0.0);
        for y in 0..silhouette.height() {
            let inside = silhouette.row(y).iter().zip(0_u64..).map(|(&on, x)| (u64::from(on), x));
            let (pixels, xs) =
                inside.fold((0, 0), |(pixels, xs), (on, x)| (pixels + on, xs + on * x));
            sum += DVec3::new(xs as f64, (pixels * y as u64) as f64, 0.0);
            count += pixels as f64;
        }
        let ray = camera.ray(sum.x / count, sum.y / count).normalize();
        let projector = DMat3::IDENTITY - DMat3::from_cols(ray * ray.x, ray * ray.y, ray * ray.z);
        (matrix, rhs) = (matrix + projector, rhs + projector * camera.center);
    }
    require!(matrix.determinant() > 1e-6, "the cameras all see the object from one direction");
    Ok(matrix.inverse() * rhs)
}
