//! The volumetric energy: photo-consistency on voxel faces, and ballooning and visibility on
//! voxels.

use std::iter::zip;

use cocut_qpbo::GridEnergy;
use glam::DVec3;

use super::Options;
use super::plane_sweep::{DepthEstimate, DepthMap};
use super::voxels::VoxelGrid;
use crate::Result;

/// The integer cost of a voxel's face that has no votes.
pub const COST_SCALE: f32 = 1000.0;
/// The ratio of the hull's ballooning term to its surface cost. It exceeds 1, so that a textureless
/// object stays close to its visual hull.
const BALLOONING: f32 = 1.1;
/// The weight of an interior vote, in units of a face without votes.
const VISIBILITY_WEIGHT: f32 = 0.3;
/// The exponential decay rate of a face's cost with its surface votes.
const SURFACE_DECAY: f32 = 0.4;
/// Votes are normalised to this view count, so that more views do not weaken the regularisation.
const REFERENCE_VIEW_COUNT: f32 = 16.0;
/// Scores up to this are at chance level, and cast no vote.
const CHANCE_SCORE: f32 = 0.3;
/// The number of voxels behind a depth estimate that get interior votes.
const THICKNESS: f32 = 4.0;

/// The score-weighted votes of all depth maps for one voxel.
#[derive(Clone, Copy, Default)]
struct Votes {
    /// Votes that the surface passes through it.
    surface: f32,
    /// Votes that it is just behind the surface, minus votes that it is in front.
    interior: f32,
}

fn count_votes(point: DVec3, side: f64, depth_maps: &[DepthMap]) -> Votes {
    let mut votes = Votes::default();
    for (camera, depths) in depth_maps {
        let projected = camera.project(point);
        let [x, y] = [projected.x, projected.y].map(|v| (v + 0.5).floor() as isize as usize);
        if x < depths.width() && y < depths.height() {
            let DepthEstimate { depth, score } = depths[(x, y)];
            let weight = (score - CHANCE_SCORE).clamp(0.0, 1.0);
            let offset = ((projected.z - f64::from(depth)) / side) as f32;
            votes.surface += weight * (1.0 - offset.abs() / 1.5).max(0.0);
            votes.interior +=
                if offset < THICKNESS { weight * offset.clamp(-1.0, 1.0) } else { 0.0 };
        }
    }
    votes
}

pub fn make_energy(
    voxels: &VoxelGrid,
    hull: &[bool],
    depth_maps: &[DepthMap],
    options: &Options,
) -> Result<GridEnergy<i32>> {
    let votes = voxels.map(|index| match hull[index] {
        true => count_votes(voxels.center(index), voxels.side, depth_maps),
        false => Votes::default(),
    });
    let vote_scale = REFERENCE_VIEW_COUNT / depth_maps.len() as f32;
    let count_faces = |stride: usize| zip(hull, &hull[stride..]).filter(|(a, b)| a != b).count();
    let area = voxels.strides().map(count_faces).iter().sum::<usize>() as f32;
    let volume = hull.iter().filter(|&&inside| inside).count() as f32;
    let inflation = BALLOONING * options.inflation as f32 * area / volume;
    let inside_costs = voxels.map(|index| match hull[index] {
        true => {
            (-COST_SCALE * (inflation + VISIBILITY_WEIGHT * vote_scale * votes[index].interior))
                as i32
        }
        false => i32::MAX,
    });
    let face_costs = voxels.map(|index| {
        COST_SCALE
            * options.smoothness as f32
            * (-SURFACE_DECAY * vote_scale * votes[index].surface).exp()
    });
    let [columns, rows, layers] = voxels.counts;
    let mut energy = GridEnergy::new(&[layers, rows, columns], vec![0; hull.len()], inside_costs)?;
    for (offset, stride) in [[0, 0, 1], [0, 1, 0], [1, 0, 0]].iter().zip(voxels.strides()) {
        let capacity = |index: usize| match hull.get(index + stride) {
            Some(true) if hull[index] => {
                (0.5 * (face_costs[index] + face_costs[index + stride])) as i32
            }
            // Votes are counted only within the hull.
            Some(_) => face_costs[index].min(face_costs[index + stride]) as i32,
            None => 0,
        };
        energy.add_potts(offset, voxels.map(capacity))?;
    }
    Ok(energy)
}
