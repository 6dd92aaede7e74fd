use std::path::PathBuf;

use cocut_image::{Photo, photos_in};

use crate::mean_difference;

fn get_data_path(directory: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("COCUT_DATA").expect("COCUT_DATA is set")).join(directory)
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn every_png_form_reads_and_equivalent_forms_agree() {
    let paths = photos_in(get_data_path("pngsuite")).unwrap();
    assert!(paths.len() > 150);
    for path in paths {
        let photo = Photo::open(&path).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        // The fourth letter marks interlacing; `oi` files differ in chunking, `z` in compression.
        let equivalent = match name.as_bytes() {
            [b'b', b'a', b's', b'i', ..] | [b's', _, _, b'i', ..] => {
                format!("{}n{}", &name[..3], &name[4..])
            }
            [b'o', b'i', ..] => format!("bas{}", &name[3..]),
            [b'z', ..] => "z00n2c08.png".into(),
            _ => continue,
        };
        assert_eq!(photo, Photo::open(path.with_file_name(equivalent)).unwrap(), "{name}");
    }
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn every_exif_orientation_loads_upright() {
    for scene in ["Landscape", "Portrait"] {
        let open =
            |tag| Photo::open(get_data_path("exif").join(format!("{scene}_{tag}.jpg"))).unwrap();
        let upright = open(1);
        for tag in 0..=8 {
            // Each photo shows its own number, so they differ a little.
            assert!(mean_difference(&open(tag), &upright) < 5.0, "{scene} {tag}");
        }
    }
}
