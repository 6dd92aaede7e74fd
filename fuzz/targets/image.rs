//! NIfTI, TIFF stacks and photos. A volume's mask must be written and read back.
#![no_main]

use cocut::image::{Photo, Volume};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = cocut_fuzz::write_temp_file(bytes);
    if !Volume::is_in(&file) {
        _ = Photo::open(&file);
    } else if let Ok(volume) = Volume::open(&file) {
        let (directory, mask) = (tempfile::tempdir().unwrap(), volume.values().mapv(|v| v > 0.0));
        for path in ["mask.nii", "mask.tif"].map(|name| directory.path().join(name)) {
            if volume.save_mask(&path, mask.view()).is_ok() {
                assert!(
                    Volume::open(&path)
                        .unwrap()
                        .voxels()
                        .iter()
                        .map(|&v| v > 0.0)
                        .eq(mask.iter().copied())
                );
            }
        }
    }
});
