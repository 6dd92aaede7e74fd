//! Depth maps by plane sweeping (Collins, CVPR 1996).
//!
//! Fronto-parallel planes of a reference view sweep through the visual hull. On each, the
//! neighbouring views are warped to the reference and compared by normalised cross-correlation
//! (NCC). Only positive correlations add to the photo-consistency score, which makes it robust to
//! occlusion (Vogiatzis, Hernández, Torr and Cipolla, PAMI 2007).

use std::ops::RangeInclusive;

use cocut_core::dispatch;
use cocut_core::simd::Level;
use cocut_image::{Photo, Raster};
use glam::DVec3;

use super::Camera;
use super::voxels::VoxelGrid;
use crate::pixels::{get_clamped, luma};
use crate::{Result, parallel};

/// Larger photos are downsampled until a voxel is this many pixels wide.
const PIXELS_PER_VOXEL: f64 = 2.5;
const RADIUS: usize = 3;
const WINDOW_AREA: f32 = ((2 * RADIUS + 1) * (2 * RADIUS + 1)) as f32;
/// The side of the tiles that are swept together, and that side with the windows' margin.
const TILE: usize = 32;
const PADDED: usize = TILE + 2 * RADIUS;
/// Added to a window's variance, in squared levels, so that flat windows do not correlate.
const NOISE_VARIANCE: f32 = 2.0;
/// The angles between compared views, in degrees. Smaller ones give poor depth resolution, and
/// larger ones spurious matches.
const BASELINE_ANGLES: RangeInclusive<f64> = 4.0..=55.0;
const MAX_NEIGHBORS: usize = 4;

/// The row length, padded to a multiple of the SIMD width.
const ROW: usize = PADDED.next_multiple_of(8);

type Padded = [[f32; ROW]; PADDED];
type Tile<T> = [[T; TILE]; TILE];

/// A view's luma, at a resolution that matches the voxel size.
pub struct SweepView {
    pub camera: Camera,
    /// Each pixel's 2x2 block, packed into bytes so that bilinear interpolation needs one load.
    texels: Raster<u32>,
}

/// The most photo-consistent depth along a ray.
#[derive(Clone, Copy, Default)]
pub struct DepthEstimate {
    pub depth: f32,
    /// The sum over the neighbouring views of NCC⁴, for positive NCC.
    pub score: f32,
}

/// The depth estimates of a camera's pixels.
pub type DepthMap = (Camera, Raster<DepthEstimate>);

impl SweepView {
    pub fn new(photo: &Photo, camera: &Camera, voxels: &VoxelGrid) -> Result<Self> {
        let pixel_width =
            camera.inverse.x_axis.length() * camera.center.distance(voxels.midpoint());
        let scale = (PIXELS_PER_VOXEL * pixel_width / voxels.side).min(1.0);
        let [width, height] =
            photo.size().map(|side| (side as f64 * scale).ceil().max(1.0) as usize);
        let levels = photo.resized(width, height)?.map(|color| (luma(color) + 0.5) as u8);
        let pack_texel =
            |x, y| [[0, 0], [1, 0], [0, 1], [1, 1]].map(|to| get_clamped(&levels, [x, y], to));
        let texels = Raster::from_fn(width, height, |x, y| u32::from_le_bytes(pack_texel(x, y)))?;
        Ok(Self { camera: camera.resized(photo.size(), texels.size()), texels })
    }

    /// Each pixel's best depth within `hull`. `surface` has the centres of its boundary voxels.
    pub fn compute_depth_map(
        &self,
        views: &[Self],
        voxels: &VoxelGrid,
        hull: &[bool],
        surface: &[DVec3],
    ) -> Result<DepthMap> {
        let neighbors = self.select_neighbors(views, voxels.midpoint());
        let [columns, rows] = self.texels.size().map(|side| side.div_ceil(TILE));
        let mut ranges = Raster::from_fn(columns, rows, |_, _| [f64::INFINITY, 0.0])?;
        for projected in surface.iter().map(|&point| self.camera.project(point)) {
            let [x, y] = [projected.x, projected.y].map(|coordinate| coordinate as usize / TILE);
            let [near, far] = &mut ranges[(x.min(columns - 1), y.min(rows - 1))];
            (*near, *far) = (near.min(projected.z), far.max(projected.z));
        }
        let sweep = |(index, &[near, far]): (usize, &[f64; 2])| {
            let corner = [index % columns * TILE, index / columns * TILE];
            let steps = ((far - near) / voxels.side + 3.0) as usize;
            let depths = (0..steps).map(|step| near + (step as f64 - 1.0) * voxels.side);
            let in_hull = |point| hull[voxels.nearest(point)];
            dispatch!(Level::new(), _ => self.sweep(corner, depths, &neighbors, in_hull))
        };
        let tiles = parallel::map(ranges.pixels().iter().enumerate(), sweep);
        let estimate =
            |x: usize, y: usize| tiles[y / TILE * columns + x / TILE][y % TILE][x % TILE];
        Ok((self.camera, Raster::from_fn(self.texels.width(), self.texels.height(), estimate)?))
    }

    fn select_neighbors<'a>(&self, views: &'a [Self], target: DVec3) -> Vec<&'a Self> {
        let direction_to = |view: &SweepView| view.camera.center - target;
        let angle =
            |view: &SweepView| direction_to(view).angle_between(direction_to(self)).to_degrees();
        let mut neighbors = Vec::new();
        for view in views.iter().filter(|view| BASELINE_ANGLES.contains(&angle(view))) {
            neighbors.insert(neighbors.partition_point(|&other| angle(other) <= angle(view)), view);
            neighbors.truncate(MAX_NEIGHBORS);
        }
        neighbors
    }

    #[inline(always)]
    fn sweep(
        &self,
        corner: [usize; 2],
        depths: impl Iterator<Item = f64>,
        neighbors: &[&SweepView],
        in_hull: impl Fn(DVec3) -> bool,
    ) -> Tile<DepthEstimate> {
        let [left, top] = corner.map(|i| i as f64);
        let first = [left - RADIUS as f64, top - RADIUS as f64];
        let reference = self.warp(self, first, 1.0);
        let (own_mean, own_variance) = window_moments(&reference);
        let mut best = [[DepthEstimate::default(); TILE]; TILE];
        for depth in depths {
            let mut scores = [[0.0; TILE]; TILE];
            for neighbor in neighbors {
                let warped = self.warp(neighbor, first, depth);
                let (mean, variance) = window_moments(&warped);
                let product = window_means(&reference, Some(&warped));
                for y in 0..TILE {
                    for x in 0..TILE {
                        let covariance = (product[y][x] - own_mean[y][x] * mean[y][x]).max(0.0);
                        let squared =
                            covariance * covariance / (own_variance[y][x] * variance[y][x]);
                        scores[y][x] += squared * squared;
                    }
                }
            }
            for (x, y) in (0..TILE * TILE).map(|i| (i % TILE, i / TILE)) {
                let ray = || self.camera.ray(left + x as f64, top + y as f64);
                if scores[y][x] > best[y][x].score && in_hull(self.camera.center + depth * ray()) {
                    best[y][x] = DepthEstimate { depth: depth as f32, score: scores[y][x] };
                }
            }
        }
        best
    }

    /// Warps `neighbor` to this view's tile at `[left, top]`, by the homography of the plane at
    /// `depth`.
    #[inline(always)]
    fn warp(&self, neighbor: &SweepView, [left, top]: [f64; 2], depth: f64) -> Padded {
        let steps = neighbor.camera.projection * self.camera.inverse * depth;
        let corner = self.camera.center + depth * self.camera.ray(left, top);
        let start = neighbor.camera.projection * (corner - neighbor.camera.center);
        let [x_step, y_step, start] =
            [steps.x_axis, steps.y_axis, start].map(|v| (v / start.z).as_vec3());
        let ([width, height], source) = (neighbor.texels.size(), neighbor.texels.pixels());
        let mut warped = [[0.0; ROW]; PADDED];
        for (y, row) in warped.iter_mut().enumerate() {
            let start = start + y as f32 * y_step;
            let (mut texels, mut tx, mut ty) = ([0; ROW], [0.0; ROW], [0.0; ROW]);
            for x in 0..ROW {
                let step = x as i32 as f32;
                let scale = 1.0 / (start.z + step * x_step.z);
                let (column, right) = split_coordinate((start.x + step * x_step.x) * scale, width);
                let (line, down) = split_coordinate((start.y + step * x_step.y) * scale, height);
                (texels[x], tx[x], ty[x]) =
                    (line.wrapping_mul(width as u32).wrapping_add(column), right, down);
            }
            for texel in &mut texels[..PADDED] {
                *texel = source[(*texel as usize).min(source.len() - 1)];
            }
            for x in 0..ROW {
                let level = |byte: u32| (texels[x] >> (8 * byte) & 0xff) as i32 as f32;
                let above = level(0) + tx[x] * (level(1) - level(0));
                let below = level(2) + tx[x] * (level(3) - level(2));
                // Sums of squares lose less to rounding when the levels are centred.
                row[x] = above + ty[x] * (below - above) - 128.0;
            }
        }
        warped
    }
}

/// The integer and fractional parts of a coordinate, clamped to `0..length`.
#[inline(always)]
fn split_coordinate(coordinate: f32, length: usize) -> (u32, f32) {
    // Adding this leaves the rounded value in the low mantissa bits. Unlike a cast, it vectorises.
    const ROUNDING_BIAS: f32 = (3 << 22) as f32;
    let coordinate = coordinate.max(0.0).min((length - 1) as f32);
    let rounded = (coordinate - 0.5) + ROUNDING_BIAS;
    (
        rounded.to_bits().wrapping_sub(ROUNDING_BIAS.to_bits()),
        coordinate - (rounded - ROUNDING_BIAS),
    )
}

/// Each window's mean and variance.
#[inline(always)]
fn window_moments(levels: &Padded) -> (Tile<f32>, Tile<f32>) {
    let (means, mut variances) = (window_means(levels, None), window_means(levels, Some(levels)));
    for (variance, mean) in variances.as_flattened_mut().iter_mut().zip(means.as_flattened()) {
        *variance += NOISE_VARIANCE - mean * mean;
    }
    (means, variances)
}

/// The box-filtered `levels`, or their box-filtered products with `factors`.
#[inline(always)]
fn window_means(levels: &Padded, factors: Option<&Padded>) -> Tile<f32> {
    let (mut columns, mut means) = ([0.0; ROW], [[0.0; TILE]; TILE]);
    let value = |x: usize, y: usize| levels[y][x] * factors.map_or(1.0, |factors| factors[y][x]);
    // All column sums are stored before any unaligned load, to avoid store-forwarding stalls.
    let mut sums = [[0.0; ROW]; TILE];
    for y in 0..PADDED {
        for (x, column) in columns.iter_mut().enumerate() {
            *column += value(x, y);
        }
        if let Some(top) = y.checked_sub(2 * RADIUS) {
            sums[top] = columns;
            for (x, column) in columns.iter_mut().enumerate() {
                *column -= value(x, top);
            }
        }
    }
    for (row, sums) in means.iter_mut().zip(&sums) {
        for (x, mean) in row.iter_mut().enumerate() {
            let mut sum = 0.0;
            for column in &sums[x..x + 2 * RADIUS + 1] {
                sum += column;
            }
            *mean = sum * (1.0 / WINDOW_AREA);
        }
    }
    means
}
