//! Voxel-wise comparison of two volumes that may be stored in different orientations.

use std::array;
use std::borrow::Cow;
use std::iter::zip;

use ndarray::Axis;

use super::Volume;
use crate::error::require;
use crate::{Error, Mask, Result, Score};

/// The top three rows of the matrix that maps the index `(x, y, z, 1)` to world coordinates.
pub type Affine = [[f64; 4]; 3];

/// The maximum distance between coinciding voxels, as a fraction of the smallest spacing. It
/// covers the rounding of a single-precision quaternion, and is well below a half-voxel shift.
const TOLERANCE: f64 = 0.2;
const PERMUTATIONS: [[usize; 3]; 6] =
    [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 1, 0], [1, 2, 0], [2, 0, 1]];

/// For x, y and z of the reference: the corresponding source axis, and whether it is reversed.
type AxisMap = [(usize, bool); 3];
const IDENTITY: AxisMap = [(0, false), (1, false), (2, false)];

impl Volume {
    /// Sets the top three rows of the affine that maps the index `(x, y, z, 1)` to world
    /// coordinates, in NIfTI's convention (RAS). It does not change the spacing.
    pub fn with_affine(self, affine: [[f64; 4]; 3]) -> Result<Self> {
        let constraint = "must be finite with nonzero x and y columns";
        require!(is_valid(&affine), "the affine {constraint}, got {affine:?}");
        Ok(Self { affines: vec![affine], nifti_header: None, ..self })
    }

    /// Permutes and reverses the axes so that each voxel has the index of the voxel of `reference`
    /// at the same world position. Fails if the voxels do not coincide.
    ///
    /// If either volume has no affine, voxels correspond by index and the shapes must be equal.
    pub fn align_to(&self, reference: &Self) -> Result<Cow<'_, Self>> {
        let [size, reference_size] = [self, reference].map(Self::format_size);
        let (lengths, target_lengths) = (self.get_axis_lengths(), reference.get_axis_lengths());
        let ([affine, ..], [reference_affine, ..]) = (&self.affines[..], &reference.affines[..])
        else {
            require!(lengths == target_lengths, "the sizes differ: {size} and {reference_size}");
            return Ok(self.reorient(IDENTITY, reference));
        };
        let units = self.unit.as_ref().zip(reference.unit.as_ref());
        let factor = units.and_then(|(unit, target)| unit.get_factor_to(target)).unwrap_or(1.0);
        let affine = affine.map(|row| row.map(|entry| entry * factor));
        // An editor may have placed the reference by its qform, and not by its sform.
        let match_axes = |target| find_axis_map((&affine, lengths), (target, target_lengths));
        let axis_map = reference.affines.iter().find_map(match_axes).ok_or_else(|| {
            let [affine, reference_affine] =
                [&affine, reference_affine].map(|rows| rows.map(|row| row.map(|v| v as f32)));
            Error::Invalid(format!(
                "the voxels do not coincide: {size} with affine {affine:?}, and {reference_size} \
                 with affine {reference_affine:?}; resample the first onto the grid of the second"
            ))
        })?;
        Ok(self.reorient(axis_map, reference))
    }

    fn reorient(&self, axis_map: AxisMap, reference: &Self) -> Cow<'_, Self> {
        if axis_map == IDENTITY && self.shape() == reference.shape() {
            return Cow::Borrowed(self);
        }
        let [width, height, depth] = self.get_axis_lengths();
        let view = self.values().into_shape_with_order((depth, height, width));
        let mut view = view.expect("the values are row-major").reversed_axes();
        view.permute_axes(axis_map.map(|(source_axis, _)| source_axis));
        (0..3).filter(|&axis| axis_map[axis].1).for_each(|axis| view.invert_axis(Axis(axis)));
        let values = view.reversed_axes().as_standard_layout().into_owned();
        Cow::Owned(Self {
            values: values.into_shape_with_order(reference.shape()).expect("the lengths match"),
            spacing: reference.spacing.clone(),
            unit: reference.unit.clone(),
            affines: reference.affines.clone(),
            nifti_header: reference.nifti_header.clone(),
        })
    }

    /// The size with x first, such as `256x256x60`.
    fn format_size(&self) -> String {
        self.shape().iter().rev().map(usize::to_string).collect::<Vec<_>>().join("x")
    }
}

impl Score {
    /// Scores a volume's mask after [`Volume::align_to`]. Values above 0.5 are the object.
    pub fn of_volumes(mask: &Volume, truth: &Volume) -> Result<Self> {
        let threshold = |volume: &Volume| {
            let labels: Vec<_> = volume.voxels().iter().map(|&value| value > 0.5).collect();
            Mask::new(labels.len(), 1, labels)
        };
        Self::of(&threshold(&*mask.align_to(truth)?)?, &threshold(truth)?.into())
    }
}

/// The z column may be zero, as in some files with two axes.
pub fn is_valid(affine: &Affine) -> bool {
    affine.as_flattened().iter().all(|entry| entry.is_finite())
        && (0..2).all(|axis| compute_column_norm(affine, axis) > 0.0)
}

pub fn compute_column_norm(affine: &Affine, axis: usize) -> f64 {
    affine.iter().map(|row| row[axis].powi(2)).sum::<f64>().sqrt()
}

/// Tries all 48 orientations. The maps are affine, so the distance is largest at a corner.
fn find_axis_map(
    (source, source_lengths): (&Affine, [usize; 3]),
    (target, lengths): (&Affine, [usize; 3]),
) -> Option<AxisMap> {
    let spacings = (0..3).map(|axis| compute_column_norm(target, axis));
    let tolerance = TOLERANCE * spacings.filter(|&norm| norm > 0.0).fold(f64::MAX, f64::min);
    let is_bit_set = |bits: usize, axis: usize| bits >> axis & 1 == 1;
    let corner_coincides = |axis_map: &AxisMap, corner: usize| {
        let (mut index, mut source_index) = ([0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]);
        for (axis, &(source_axis, is_reversed)) in axis_map.iter().enumerate() {
            let last = (lengths[axis] - 1) as f64;
            index[axis] = if is_bit_set(corner, axis) { last } else { 0.0 };
            source_index[source_axis] = if is_reversed { last - index[axis] } else { index[axis] };
        }
        let dot =
            |row: &[f64; 4], index: [f64; 4]| zip(row, index).map(|(a, b)| a * b).sum::<f64>();
        let errors = zip(source, target).map(|(a, b)| dot(a, source_index) - dot(b, index));
        errors.map(|error| error * error).sum::<f64>().sqrt() <= tolerance
    };
    (PERMUTATIONS.into_iter())
        .filter(|axes| axes.map(|axis| source_lengths[axis]) == lengths)
        .flat_map(|axes| {
            (0..8).map(move |flips| array::from_fn(|axis| (axes[axis], is_bit_set(flips, axis))))
        })
        .find(|axis_map| (0..8).all(|corner| corner_coincides(axis_map, corner)))
}
