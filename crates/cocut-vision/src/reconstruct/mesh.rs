//! Triangle meshes: extraction from voxels, smoothing, rendering and PLY output.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use cocut_image::{Photo, Raster, write_atomically};
use glam::DVec3;

use super::Camera;
use super::voxels::VoxelGrid;
use crate::Result;

/// λ and μ of Taubin smoothing, which does not shrink the mesh (Taubin, SIGGRAPH 1995).
const SMOOTHING_STEPS: [f64; 2] = [0.6, -0.63];
const SMOOTHING_ROUNDS: usize = 12;

/// A closed surface. Every edge belongs to two triangles.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// Points in the cameras' coordinates.
    pub vertices: Vec<[f64; 3]>,
    /// Indices of vertices, anticlockwise when seen from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// The margin of the voxels must be empty.
    pub(super) fn from_voxels(mut inside: Vec<bool>, voxels: &VoxelGrid) -> Self {
        make_well_composed(&mut inside, voxels);
        let strides = voxels.strides();
        let (mut vertices, mut triangles, mut ids) = (Vec::new(), Vec::new(), HashMap::new());
        // A vertex is keyed by the voxel whose minimum corner it is.
        let mut vertex = |voxel: usize| {
            *ids.entry(voxel).or_insert_with(|| {
                vertices.push(voxels.center(voxel) - 0.5 * voxels.side);
                vertices.len() as u32 - 1
            })
        };
        for (voxel, axis) in
            (strides[2]..inside.len()).flat_map(|index| [(index, 0), (index, 1), (index, 2)])
        {
            if inside[voxel] != inside[voxel - strides[axis]] {
                let [u, v] = [1, 2].map(|rotation| strides[(axis + rotation) % 3]);
                let [u, v] = if inside[voxel] { [v, u] } else { [u, v] };
                let [a, b, c, d] = [0, u, u + v, v].map(|step| vertex(voxel + step));
                triangles.extend([[a, b, c], [a, c, d]]);
            }
        }
        smooth_taubin(&mut vertices, &triangles);
        Self { vertices: vertices.into_iter().map(Into::into).collect(), triangles }
    }

    /// Writes a binary PLY file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write_atomically(path, |file| self.write_ply(file))?)
    }

    fn write_ply(&self, file: &mut impl Write) -> io::Result<()> {
        writeln!(file, "ply\nformat binary_little_endian 1.0")?;
        writeln!(file, "element vertex {}", self.vertices.len())?;
        writeln!(file, "property double x\nproperty double y\nproperty double z")?;
        writeln!(file, "element face {}", self.triangles.len())?;
        writeln!(file, "property list uchar int vertex_indices\nend_header")?;
        for coordinate in self.vertices.as_flattened() {
            file.write_all(&coordinate.to_le_bytes())?;
        }
        for triangle in &self.triangles {
            file.write_all(&[3])?;
            file.write_all(triangle.map(u32::to_le_bytes).as_flattened())?;
        }
        Ok(())
    }

    /// Renders the untextured mesh with flat shading, lit from the top left of the image.
    pub fn render(&self, camera: &Camera, [width, height]: [usize; 2]) -> Result<Photo> {
        let light = -camera.ray(0.5 * width as f64, 0.5 * height as f64).normalize()
            - 0.5 * (camera.inverse.x_axis.normalize() + camera.inverse.y_axis.normalize());
        let light = light.normalize();
        let mut z_buffer = Raster::from_fn(width, height, |_, _| (f64::INFINITY, 0))?;
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|vertex| DVec3::from(self.vertices[vertex as usize]));
            let shade = 40.0 + 215.0 * (b - a).cross(c - a).normalize().dot(light).max(0.0);
            let [a, b, c] = [a, b, c].map(|point| camera.project(point));
            let (low, high) = (a.min(b).min(c), a.max(b).max(c) + 1.0);
            for y in low.y.ceil() as usize..height.min(high.y as usize) {
                for x in low.x.ceil() as usize..width.min(high.x as usize) {
                    let pixel = DVec3::new(x as f64, y as f64, 0.0);
                    let sides = [[a, b], [b, c], [c, a]].map(|[p, q]| (q - p).cross(pixel - p).z);
                    let covered = sides.iter().all(|&side| side <= 0.0);
                    if covered && low.z > 0.0 && low.z < z_buffer[(x, y)].0 {
                        z_buffer[(x, y)] = (low.z, shade as u8);
                    }
                }
            }
        }
        Ok(z_buffer.map(|(_, shade)| [shade; 3]))
    }
}

/// Fills voxels until no critical configuration remains, in which two voxels of one value share
/// only an edge or a corner. The boundary of such a well-composed set is a manifold (Latecki, GMIP
/// 1997).
fn make_well_composed(inside: &mut [bool], voxels: &VoxelGrid) {
    // Bit masks of a 2x2x2 block: a face or the whole block, and a diagonal of it.
    #[rustfmt::skip]
    const CRITICAL: [(u8, u8); 10] = [
        (0x0f, 0x09), (0xf0, 0x90), (0x33, 0x21), (0xcc, 0x84), (0x55, 0x41), (0xaa, 0x82),
        (0xff, 0x81), (0xff, 0x42), (0xff, 0x24), (0xff, 0x18),
    ];
    let to_fill: [u8; 256] = std::array::from_fn(|block| {
        let is_critical = |&(part, diagonal): &(u8, u8)| {
            [diagonal, part ^ diagonal].contains(&(block as u8 & part))
        };
        let empty =
            CRITICAL.into_iter().find(is_critical).map_or(0, |(part, _)| part & !(block as u8));
        empty & empty.wrapping_neg()
    });
    let strides = voxels.strides();
    let steps: [usize; 8] =
        std::array::from_fn(|bit| (0..3).map(|a| (bit >> a & 1) * strides[a]).sum());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for first in 0..inside.len() - steps[7] {
            let block =
                (0..8).fold(0, |block, bit| block | usize::from(inside[first + steps[bit]]) << bit);
            if to_fill[block] != 0 {
                inside[first + steps[to_fill[block].trailing_zeros() as usize]] = true;
                changed = true;
            }
        }
    }
}

fn smooth_taubin(vertices: &mut [DVec3], triangles: &[[u32; 3]]) {
    // Each pair of triangles is a quad, whose diagonal would bias the Laplacian.
    let quads = triangles.as_chunks().0.iter();
    let sides = quads.flat_map(|&[[a, b, c], [.., d]]| [[a, b], [b, c], [c, d], [d, a]]);
    for step in SMOOTHING_STEPS.repeat(SMOOTHING_ROUNDS) {
        let mut sums = vec![(DVec3::ZERO, 0.0); vertices.len()];
        for [from, to] in sides.clone() {
            let (sum, count) = &mut sums[from as usize];
            (*sum, *count) = (*sum + vertices[to as usize], *count + 1.0);
        }
        for (vertex, (sum, count)) in vertices.iter_mut().zip(sums) {
            *vertex += step * (sum / count - *vertex);
        }
    }
}
