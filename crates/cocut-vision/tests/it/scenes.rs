//! Synthetic scenes with ground truth. `cargo xtask gallery` draws them too.

use std::array::from_fn;
use std::f64::consts::TAU;

use glam::{DMat2, DVec2, DVec3};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::image::{Mask, Photo, Raster};
use super::vision::reconstruct::{Camera, Mesh, View, silhouette};

/// Smooth noise from 0 to 1, with features about 1 apart.
fn noise(point: DVec3) -> f64 {
    let corner = |corner: usize| {
        let step = DVec3::from(from_fn(|axis| (corner >> axis & 1) as f64));
        let mix = |hash: u64, coordinate: f64| {
            (hash ^ hash >> 29 ^ coordinate as i64 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let cell = point.floor() + step;
        let hash = [cell.x, cell.y, cell.z, 0.0].into_iter().fold(1, mix);
        (hash >> 56) as f64 / 255.0 * (1.0 - (point - cell).abs()).element_product()
    };
    (0..8).map(corner).sum()
}

/// A mottled colour for each layer.
pub fn mottled(layer: usize, point: DVec2) -> [u8; 3] {
    let level = 130.0 * noise((point / 2.5).extend(10.0 * layer as f64));
    from_fn(|channel| (level + if channel == layer % 3 { 110.0 } else { 40.0 }) as u8)
}

/// Adds Gaussian noise, the same to each channel.
pub fn noisy(photo: &Photo, deviation: f64) -> Photo {
    let mut rng = StdRng::seed_from_u64(1);
    photo.map(|color| {
        let step = deviation * ((0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0);
        color.map(|level| (f64::from(level) + step).round() as u8)
    })
}

/// The root of the mean squared difference in levels.
pub fn rms_error(a: &Photo, b: &Photo) -> f64 {
    let levels = a.pixels().as_flattened().iter().zip(b.pixels().as_flattened());
    let sum: f64 = levels.map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    (sum / (3 * a.pixels().len()) as f64).sqrt()
}

/// Two frames of three layers: from front to back, a disc, a box and a wall.
pub struct Frames {
    pub photos: [Photo; 2],
    /// The ground-truth flow of the first frame.
    pub flow: Raster<DVec2>,
    /// Whether each pixel is visible in the second frame.
    pub visible: Mask,
}

/// The rows `[a, b, c]` of the shifts `a x + b y + c` of the disc, the box and the wall, all in
/// units of the photo's width.
pub type Shifts = [[[f64; 3]; 2]; 3];

/// A rectified stereo pair. Disparities stay below an eighth of the width.
pub const SLANTED: Shifts = [
    [[0.03, 0.0, -0.115], [0.0; 3]],
    [[-0.04, 0.02, -0.05], [0.0; 3]],
    [[0.0, -0.04, -0.012], [0.0; 3]],
];

/// The disc rotates, the box translates and the wall scales.
pub const MOVING: Shifts = [
    [[0.0, -0.06, 0.05], [0.06, 0.0, -0.01]],
    [[0.0, 0.0, -0.03], [0.0, 0.0, 0.02]],
    [[0.015, 0.0, -0.008], [0.0, 0.015, -0.006]],
];

pub fn frames(width: usize, shifts: Shifts, paint: impl Fn(usize, DVec2) -> [u8; 3]) -> Frames {
    let (height, scale) = (3 * width / 4, width as f64);
    let covers = |layer: usize, point: DVec2| match layer {
        0 => (point / scale).distance(DVec2::new(0.38, 0.44)) < 0.19,
        1 => (point / scale - DVec2::new(0.66, 0.3)).abs().max_element() < 0.19,
        _ => true,
    };
    let maps = shifts.map(|[[a, b, c], [d, e, f]]| {
        (DMat2::from_cols_array(&[1.0 + a, d, b, 1.0 + e]), scale * DVec2::new(c, f))
    });
    let first = |point: DVec2| {
        (0..3).map(|layer| (layer, point)).find(|&(layer, point)| covers(layer, point)).unwrap()
    };
    let second = |to: DVec2| {
        let mut origins =
            (0..3).map(|layer| (layer, maps[layer].0.inverse() * (to - maps[layer].1)));
        origins.find(|&(layer, point)| covers(layer, point)).unwrap()
    };
    let moved = |point: DVec2| maps[first(point).0].0 * point + maps[first(point).0].1;
    let positions = Raster::from_fn(width, height, |x, y| DVec2::new(x as f64, y as f64)).unwrap();
    let in_frame =
        |to: DVec2| to.min_element() >= 0.0 && to.x <= scale - 1.0 && to.y <= height as f64 - 1.0;
    Frames {
        photos: [positions.map(first), positions.map(second)]
            .map(|sources| sources.map(|(layer, point)| paint(layer, point))),
        flow: positions.map(|point| moved(point) - point),
        visible: positions
            .map(|point| in_frame(moved(point)) && second(moved(point)).0 == first(point).0),
    }
}

/// The signed distance to a ball with a thin handle, and with a concavity that no silhouette shows.
pub fn to_ornament(point: DVec3) -> f64 {
    let hollow = point.distance(DVec3::new(1.15, 0.0, 0.0)) - 0.6;
    let handle = DVec2::new((point.y.hypot(point.z - 0.95)) - 0.5, point.x).length() - 0.12;
    (point.length() - 1.0).max(-hollow).min(handle)
}

type Matrix = [[f64; 3]; 3];

/// `K`, `R` and `t` for one of `count` square photos on a ring, at alternating elevations.
pub fn ornament_pose(index: usize, count: usize, side: usize) -> (Matrix, Matrix, [f64; 3]) {
    let turn = TAU * index as f64 / count as f64 + 0.5;
    let rise = if index.is_multiple_of(2) { 0.2 } else { -0.1 };
    let ahead = -DVec3::new(turn.cos(), turn.sin(), rise).normalize();
    let right = ahead.cross(DVec3::Z).normalize();
    let (axes, center) = ([right, ahead.cross(right), ahead], 0.28 * DVec3::Z - 6.0 * ahead);
    let (focal, middle) = (2.0 * side as f64, 0.5 * side as f64);
    let calibration = [[focal, 0.0, middle], [0.0, focal, middle], [0.0, 0.0, 1.0]];
    (calibration, axes.map(Into::into), axes.map(|axis| -axis.dot(center)))
}

/// Photos of the ornament from those poses.
pub fn ornament_views(count: usize, side: usize) -> Vec<View> {
    let view = |index: usize| {
        let (k @ [[focal, _, middle], ..], r, t) = ornament_pose(index, count, side);
        let axes @ [.., ahead] = r.map(DVec3::from);
        let center = -(0..3).map(|axis| t[axis] * axes[axis]).sum::<DVec3>();
        let color = |x: usize, y: usize| {
            let ray =
                ((x as f64 - middle) * axes[0] + (y as f64 - middle) * axes[1] + focal * ahead)
                    .normalize();
            let mut point = center + 4.0 * ray;
            while point.distance(center) < 8.0 {
                match to_ornament(point) {
                    distance if distance > 1e-3 => point += distance * ray,
                    _ => {
                        let level = 70.0 + 180.0 * noise(point * side as f64 / 8.0);
                        return [1.0, 0.8, 0.5].map(|tint| (tint * level) as u8);
                    }
                }
            }
            [0; 3]
        };
        let photo = noisy(&Photo::from_fn(side, side, color).unwrap(), 2.0);
        View { silhouette: silhouette(&photo, 40), photo, camera: Camera::new(k, r, t).unwrap() }
    };
    (0..count).map(view).collect()
}

/// The mean distance from a mesh's vertices to the ornament.
pub fn ornament_error(mesh: &Mesh) -> f64 {
    let distances = mesh.vertices.iter().map(|&vertex| to_ornament(vertex.into()).abs());
    distances.sum::<f64>() / mesh.vertices.len() as f64
}
