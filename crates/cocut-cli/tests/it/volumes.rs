//! `cocut segment` and `cocut score` on volume files.

use std::fs;
use std::path::Path;

use cocut::image::Volume;
use ndarray::{ArrayD, Axis};

use crate::{assert_fails, run_json};

/// Saves a 12x4x4 mask of the voxels with `x < 4`, stored mirrored in x if `is_mirrored`.
fn save_mask(path: &Path, is_mirrored: bool, x_origin: f64) {
    let mut mask = ArrayD::from_shape_fn(vec![4, 4, 12], |index| index[2] < 4);
    let mut affine = [[1.0, 0.0, 0.0, x_origin], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    if is_mirrored {
        mask.invert_axis(Axis(2));
        affine[0] = [-1.0, 0.0, 0.0, x_origin + 11.0];
    }
    let volume = Volume::new(mask.mapv(f32::from)).unwrap().with_affine(affine).unwrap();
    volume.save_mask(path, mask.view()).unwrap();
}

#[test]
fn scribbles_and_scored_masks_are_reoriented() {
    let directory = tempfile::tempdir().unwrap();
    save_mask(&directory.path().join("truth/a.nii.gz"), false, 0.0);
    save_mask(&directory.path().join("masks/a.nii"), true, 0.0);
    save_mask(&directory.path().join("shifted.nii"), false, 0.5);
    assert_eq!(run_json(&directory, "score masks/a.nii truth/a.nii.gz")["jaccard"], 1.0);
    assert_eq!(run_json(&directory, "score masks truth")["masks"][0]["name"], "a");
    assert_fails(&directory, "score shifted.nii truth/a.nii.gz", &["do not coincide"]);

    let command = "segment truth/a.nii.gz --background 11,0,0 --spacing 2,1,1 -o m.npy --scribbles";
    run_json(&directory, &format!("{command} masks/a.nii"));
    assert_eq!(run_json(&directory, "score m.npy truth/a.nii.gz")["jaccard"], 1.0);
    assert_fails(
        &directory,
        &format!("{command} shifted.nii"),
        &["shifted.nii", "do not coincide"],
    );
}

#[test]
fn dicom_is_named_whatever_the_output() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("scan"), [&[0; 128][..], b"DICM"].concat()).unwrap();
    for output in ["mask.png", "mask.nii"] {
        let command = format!("segment scan --box 0,0,9,9 -o {output}");
        assert_fails(&directory, &command, &["DICOM", "NIfTI", "TIFF"]);
    }
}
