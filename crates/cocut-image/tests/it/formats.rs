//! Damaged JPEG files, and formats that are refused by name.

use std::fs;
use std::io::Cursor;

use cocut_image::Photo;
use tempfile::tempdir;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

fn open_bytes(name: &str, bytes: &[u8]) -> Result<Photo, String> {
    let directory = tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, bytes).unwrap();
    Photo::open(&path).map_err(|error| error.to_string())
}

fn encode_noisy_jpeg() -> Vec<u8> {
    let pixel = |x, y| image::Rgb([(x * y) as u8, (x * 37) as u8, (y * y) as u8]);
    let mut file = Cursor::new(Vec::new());
    image::RgbImage::from_fn(99, 99, pixel).write_to(&mut file, image::ImageFormat::Jpeg).unwrap();
    file.into_inner()
}

#[test]
fn a_complete_jpeg_is_read_without_its_end_marker_or_with_extra_bytes() {
    let jpeg = encode_noisy_jpeg();
    let expected = image::load_from_memory(&jpeg).unwrap();
    let variants = [
        jpeg[..jpeg.len() - 2].to_vec(),
        jpeg[..jpeg.len() - 1].to_vec(),
        [&jpeg[..], b"trailer \xff\xd8"].concat(),
        [&jpeg[..jpeg.len() - 2], &[0; 40], b"\xff\xd9"].concat(),
        [&jpeg[..20], &[1; 9], &jpeg[20..]].concat(),
    ];
    for bytes in variants {
        let photo = open_bytes("photo.jpg", &bytes).unwrap();
        assert_eq!(photo.pixels().as_flattened(), expected.as_bytes());
    }
}

#[test]
fn a_jpeg_that_lacks_scan_data_is_an_error_even_with_an_end_marker() {
    let jpeg = encode_noisy_jpeg();
    for length in (700..jpeg.len() - 4).step_by(97) {
        let message =
            open_bytes("photo.jpg", &[&jpeg[..length], b"\xff\xd9"].concat()).unwrap_err();
        assert!(message.contains("photo.jpg") && message.contains("truncated"), "{message}");
    }
}

#[test]
fn a_progressive_jpeg_may_lack_its_end_marker_but_not_its_data() {
    let jpeg = fs::read("tests/progressive-noise.jpg").unwrap();
    let expected = image::load_from_memory(&jpeg).unwrap();
    for bytes in [&jpeg[..], &jpeg[..jpeg.len() - 2], &[&jpeg[..], b"trailer"].concat()] {
        let photo = open_bytes("photo.jpg", bytes).unwrap();
        assert_eq!(photo.pixels().as_flattened(), expected.as_bytes());
    }
    for length in (1..20).map(|step| jpeg.len() * step / 20) {
        for marker in [&b""[..], b"\xff\xd9"] {
            let result = open_bytes("photo.jpg", &[&jpeg[..length], marker].concat());
            assert!(result.is_err(), "{length} bytes and {marker:?}");
        }
    }
}

#[test]
fn raw_files_are_refused_and_their_previews_are_not_read() {
    let encode_tiff = |tags: &[(Tag, u32)]| {
        let mut file = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file).unwrap();
        let mut image = encoder.new_image::<colortype::RGB8>(1, 1).unwrap();
        tags.iter().for_each(|&(tag, value)| image.encoder().write_tag(tag, value).unwrap());
        image.write_data(&[1, 2, 3]).unwrap();
        file.into_inner()
    };
    assert!(open_bytes("photo.tif", &encode_tiff(&[])).is_ok());
    for (name, bytes) in [
        ("dng.tif", encode_tiff(&[(Tag::Unknown(50706), 0x0401)])),
        ("nef.tif", encode_tiff(&[(Tag::NewSubfileType, 1), (Tag::SubIfd, 8)])),
        ("photo.ARW", encode_tiff(&[])),
        ("cr2", b"II*\0\x10\0\0\0CR\x02\0".to_vec()),
        ("cr3", b"\0\0\0\x18ftypcrx \0\0\0\x01".to_vec()),
        ("raf", b"FUJIFILMCCD-RAW 0201".to_vec()),
    ] {
        let message = open_bytes(name, &bytes).unwrap_err();
        assert!(message.contains("raw files are not read"), "{message}");
    }
}

#[test]
fn dicom_and_nrrd_errors_name_the_format_and_the_volume_formats() {
    let dicom = [&[0; 128][..], b"DICM"].concat();
    for (format, bytes) in [("DICOM", &dicom[..]), ("NRRD", b"NRRD0004\n")] {
        let message = open_bytes("scan", bytes).unwrap_err();
        assert!([format, "NIfTI", "TIFF"].iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn strict_decoding_reads_every_real_jpeg_as_lenient_decoding_does() {
    let root = std::env::var_os("COCUT_DATA").expect("COCUT_DATA is set");
    let (mut paths, mut jpeg_count) = (vec![std::path::PathBuf::from(root)], 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jpg")) {
            let reader = image::ImageReader::open(&path).unwrap().with_guessed_format().unwrap();
            let mut decoder = reader.into_decoder().unwrap();
            let orientation = image::ImageDecoder::orientation(&mut decoder).unwrap();
            let mut expected = image::DynamicImage::from_decoder(decoder).unwrap();
            expected.apply_orientation(orientation);
            let is_equal =
                Photo::open(&path).unwrap().pixels().as_flattened() == &*expected.into_rgb8();
            assert!(is_equal, "{}", path.display());
            jpeg_count += 1;
        }
    }
    assert!(jpeg_count > 100, "only {jpeg_count} JPEG files");
}

#[test]
fn a_photo_may_contain_the_magic_bytes_of_a_volume_format() {
    let mut bytes = b"P5 300 1 255\n".to_vec();
    bytes.extend([7; 300]);
    bytes[128..132].copy_from_slice(b"DICM");
    bytes[208..212].copy_from_slice(b"MAP ");
    assert_eq!(open_bytes("map.pgm", &bytes).unwrap().size(), [300, 1]);
}

#[test]
fn declared_pixels_reads_the_header_of_every_format() {
    let directory = tempdir().unwrap();
    let noise = |x: u32, y: u32| image::Rgb([(x * y) as u8, (x * 37) as u8, (y * y) as u8]);
    for extension in ["png", "jpg", "tif", "bmp", "webp", "ppm"] {
        let path = directory.path().join("photo").with_extension(extension);
        image::RgbImage::from_fn(300, 200, noise).save(&path).unwrap();
        assert_eq!(cocut_image::declared_pixels(&path), Some(60_000), "{extension}");
    }
    assert_eq!(cocut_image::declared_pixels(directory.path()), None);
}

#[test]
fn corrupt_tiff_headers_do_not_panic() {
    for name in ["forms/palette", "forms/cmyk-opacity", "grey/4-bit", "grey/float", "grey/opacity"]
    {
        let original = fs::read(format!("tests/{name}.tif")).unwrap();
        let mut error_count = 0;
        for index in 0..original.len().min(200) {
            for value in [0, 5] {
                let mut bytes = original.clone();
                bytes[index] = value;
                error_count += usize::from(open_bytes("photo.tif", &bytes).is_err());
            }
        }
        assert!(error_count > 0, "{name}");
    }
}
