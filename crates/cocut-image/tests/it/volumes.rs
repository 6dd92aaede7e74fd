//! Volume files.

use std::fs;

use cocut_image::{Photo, Score, Volume};
use ndarray::{ArrayD, Axis};

fn make_ramp() -> Volume {
    let values = ArrayD::from_shape_fn(vec![3, 4, 5], |i| (20 * i[0] + 5 * i[1] + i[2]) as f32);
    Volume::new(values).unwrap().with_spacing(&[2.5, 0.5, 0.125]).unwrap()
}

/// A big-endian NIfTI file of 3x2x1 `i16` voxels that are scaled, with an extension and a rotation.
fn encode_nifti() -> Vec<u8> {
    let mut bytes = vec![0; 368];
    let mut set_field =
        |offset: usize, field: &[u8]| bytes[offset..offset + field.len()].copy_from_slice(field);
    set_field(0, &348i32.to_be_bytes());
    set_field(40, [4i16, 3, 2, 1, 1].map(i16::to_be_bytes).as_flattened());
    set_field(70, [4i16, 16].map(i16::to_be_bytes).as_flattened());
    set_field(
        76,
        [-1f32, 0.5, 0.75, 3.0, 0.0, 0.0, 0.0, 0.0, 368.0, 2.0, 10.0]
            .map(f32::to_be_bytes)
            .as_flattened(),
    );
    set_field(252, &std::array::from_fn::<u8, 76, _>(|byte| byte as u8));
    set_field(344, b"n+1\0\x01");
    [&bytes, [-300i16, 0, 1, 2, 3, 4].map(i16::to_be_bytes).as_flattened()].concat()
}

#[test]
fn masks_round_trip_with_their_spacing() {
    let (directory, volume) = (tempfile::tempdir().unwrap(), make_ramp());
    let mask = volume.values().mapv(|value| value % 7.0 < 3.0);
    for name in ["a.nii", "b.NII.GZ", "c.tif"] {
        let path = directory.path().join(name);
        volume.save_mask(&path, mask.view()).unwrap();
        assert!(Volume::is_in(&path));
        let mask_volume = Volume::open(&path).unwrap();
        assert_eq!(
            (mask_volume.values(), mask_volume.spacing()),
            (mask.mapv(f32::from).view(), volume.spacing())
        );
    }
    let photo = directory.path().join("photo.png");
    Photo::from_fn(2, 2, |_, _| [0; 3]).unwrap().save(&photo).unwrap();
    assert!(!Volume::is_in(&photo) && volume.save_mask(&photo, mask.view()).is_err());
}

#[test]
fn nifti_is_scaled_and_its_geometry_is_kept() {
    let (directory, bytes) = (tempfile::tempdir().unwrap(), encode_nifti());
    let [input, output] = ["in.nii", "out.nii"].map(|name| directory.path().join(name));
    fs::write(&input, &bytes).unwrap();
    let volume = Volume::open(&input).unwrap();
    assert_eq!((volume.shape(), volume.spacing()), (&[1, 2, 3][..], &[3.0, 0.75, 0.5][..]));
    assert_eq!(volume.voxels(), [-590.0, 10.0, 12.0, 14.0, 16.0, 18.0]);

    volume.save_mask(&output, volume.values().mapv(|value| value > 11.0).view()).unwrap();
    let written = fs::read(&output).unwrap();
    assert!(
        [40..56, 76..108, 252..348].into_iter().all(|field| written[field.clone()] == bytes[field])
    );
    assert_eq!(Volume::open(&output).unwrap().voxels(), [0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
}

#[test]
fn invalid_volumes_report_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let (path, valid) = (directory.path().join("bad.nii"), encode_nifti());
    let with_dims = |dims: [i16; 5]| {
        [&valid[..40], dims.map(i16::to_be_bytes).as_flattened(), &valid[50..]].concat()
    };
    for (bytes, expected) in [
        (valid[..375].to_vec(), "ends after 3 of 6 voxels"),
        (valid[..100].to_vec(), "not a whole NIfTI-1 header"),
        (with_dims([3, 30000, 30000, 30000, 1]), "250000000"),
        (with_dims([4, 3, 1, 1, 2]), "several volumes"),
        (b"words".to_vec(), "not NIfTI or a TIFF stack"),
    ] {
        fs::write(&path, bytes).unwrap();
        let message = Volume::open(&path).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("bad.nii"), "{message}");
    }
    let mut values = make_ramp().values().to_owned();
    values[[2, 1, 4]] = f32::NAN;
    assert_eq!(Volume::new(values).unwrap_err().to_string(), "the voxel at 4,1,2 is NaN");
}

#[test]
fn a_stack_with_a_palette_gives_its_stored_values() {
    let volume = Volume::open("tests/grey/palette-stack.tif").unwrap();
    assert_eq!(volume.shape(), [2, 1, 3]);
    assert_eq!(volume.voxels(), [0.0, 85.0, 255.0, 17.0, 170.0, 34.0]);
}

fn read_f32(bytes: &[u8], offset: usize) -> f32 {
    f32::from_be_bytes(bytes[offset..offset + 4].try_into().unwrap())
}

fn open_bytes(bytes: &[u8]) -> Volume {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Volume::open(&file).unwrap()
}

/// The sform of [`encode_oriented_nifti`]: a quarter turn about z, with z reversed by `qfac`.
const SFORM: [[f64; 4]; 3] = [[0.0, -0.75, 0.0, 7.0], [0.5, 0.0, 0.0, 8.0], [0.0, 0.0, -3.0, 9.0]];

/// The voxels of [`encode_nifti`], with a qform and an sform that agree.
fn encode_oriented_nifti(qform_code: i16, sform_code: i16) -> Vec<u8> {
    let mut bytes = encode_nifti();
    let qform = [0.0, 0.0, 0.5f64.sqrt(), 7.0, 8.0, 9.0];
    let floats = qform.iter().chain(SFORM.as_flattened()).flat_map(|&v| (v as f32).to_be_bytes());
    let codes = [qform_code, sform_code].into_iter().flat_map(i16::to_be_bytes);
    bytes.splice(252..328, codes.chain(floats));
    bytes
}

#[test]
fn a_nifti_mask_has_the_new_spacing_and_no_identifying_text() {
    let mut bytes = encode_oriented_nifti(1, 1);
    // `data_type`, `db_name`, `descrip`, `aux_file`, `intent_name` and the extension.
    for offset in [4, 14, 148, 228, 328, 360] {
        bytes[offset..offset + 7].copy_from_slice(b"Patient");
    }
    let volume = open_bytes(&bytes).with_spacing(&[6.0, 0.75, 2.0]).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mask.nii");
    volume.save_mask(&path, volume.values().mapv(|_| true).view()).unwrap();
    let written = fs::read(&path).unwrap();
    assert!(!String::from_utf8_lossy(&written).contains("Patient"));
    assert_eq!(open_bytes(&written).spacing(), [6.0, 0.75, 2.0]);
    let sform: Vec<_> = (0..12).map(|index| read_f32(&written, 280 + 4 * index)).collect();
    assert_eq!(sform, [0.0, -0.75, 0.0, 7.0, 2.0, 0.0, 0.0, 8.0, 0.0, 0.0, -6.0, 9.0]);
}

#[test]
fn all_48_orientations_are_aligned() {
    let affine = [[0.1, -0.4, 0.0, 7.0], [0.075, 0.3, 0.2, -8.0], [0.0, 0.1, 2.5, 9.0]];
    let reference = make_ramp().with_affine(affine).unwrap();
    for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for flips in 0..8 {
            // With the axes reversed, the index is (x, y, z).
            let mut values = reference.values().reversed_axes().permuted_axes(&axes[..]);
            let mut affine = affine.map(|row| [row[axes[0]], row[axes[1]], row[axes[2]], row[3]]);
            for axis in (0..3).filter(|axis| flips >> axis & 1 == 1) {
                values.invert_axis(Axis(axis));
                for row in &mut affine {
                    row[3] += row[axis] * (values.shape()[axis] - 1) as f64;
                    row[axis] = -row[axis];
                }
            }
            let volume = Volume::new(values.reversed_axes().to_owned()).unwrap();
            let volume = volume.with_affine(affine).unwrap();
            assert_eq!(volume.align_to(&reference).unwrap().values(), reference.values());
        }
    }
}

#[test]
fn alignment_uses_the_qform_and_rejects_other_grids() {
    let reference = open_bytes(&encode_oriented_nifti(1, 0));
    let mirrored = SFORM.map(|[x, y, z, origin]| [-x, y, z, origin + 2.0 * x]);
    let volume = open_bytes(&encode_oriented_nifti(0, 1)).with_affine(mirrored).unwrap();
    let aligned = volume.align_to(&reference).unwrap();
    assert_eq!(aligned.voxels(), [12.0, 10.0, -590.0, 18.0, 16.0, 14.0]);
    assert_eq!(Score::of_volumes(&volume, &reference).unwrap().jaccard, 4.0 / 6.0);

    let shifted = SFORM.map(|[x, y, z, origin]| [x, y, z, origin + 0.5 * x]);
    let scaled = SFORM.map(|[x, y, z, origin]| [2.0 * x, y, z, origin]);
    for affine in [shifted, scaled] {
        let error = volume.clone().with_affine(affine).unwrap().align_to(&reference).unwrap_err();
        assert!(error.to_string().contains("do not coincide"), "{error}");
    }
    let unoriented = open_bytes(&encode_oriented_nifti(0, 0));
    assert_eq!(unoriented.align_to(&volume).unwrap().voxels(), volume.voxels());
    let message = make_ramp().align_to(&volume).unwrap_err().to_string();
    assert_eq!(message, "the sizes differ: 5x4x3 and 3x2x1");
}

#[test]
fn unsupported_formats_are_named() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("scan");
    for (bytes, format) in [
        (&[&[0; 128][..], b"DICM"].concat()[..], "DICOM"),
        (b"\x08\0\x05\0\x0a\0\0\0ISO_IR 100", "DICOM"),
        (b"NRRD0004\ntype: short\n", "NRRD"),
        (b"ObjectType = Image\nNDims = 3\n", "MetaImage"),
    ] {
        fs::write(&path, bytes).unwrap();
        for path in [&path, directory.path()] {
            let message = Volume::open(path).unwrap_err().to_string();
            assert!(Volume::is_in(path) && message.contains(format), "{message}");
            assert!(message.contains("NIfTI-1") && message.contains("TIFF stacks"), "{message}");
        }
    }
}
