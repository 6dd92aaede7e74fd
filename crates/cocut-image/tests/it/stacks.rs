//! The axes, units and calibration of TIFF stacks.

use std::fs;
use std::io::Cursor;

use cocut_image::{Photo, Volume};
use tempfile::NamedTempFile;
use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::Gray16;
use tiff::tags::Tag;

/// A file of 3x2 pages in which every sample of page `z` is `32768 + z`.
fn encode_stack(description: &str, page_count: u16) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    for z in 0..page_count {
        let mut page = encoder.new_image::<Gray16>(3, 2).unwrap();
        page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        page.write_data(&[32768 + z; 6]).unwrap();
    }
    bytes.into_inner()
}

/// A big-endian file with one directory, followed by the data of `page_count` 3x2 pages.
fn encode_contiguous(description: &[u8], page_count: u16) -> Vec<u8> {
    const TEXT_OFFSET: u32 = 8 + 2 + 8 * 12 + 4;
    let text_size = description.len() as u32 + 1;
    let mut bytes = b"MM\0\x2a\0\0\0\x08\0\x08".to_vec();
    let entries: [(u16, u16, u32, u32); 8] = [
        (256, 4, 1, 3),
        (257, 4, 1, 2),
        (258, 3, 1, 16 << 16),
        (262, 3, 1, 1 << 16),
        (270, 2, text_size, TEXT_OFFSET),
        (273, 4, 1, TEXT_OFFSET + text_size),
        (278, 4, 1, 2),
        (279, 4, 1, 12),
    ];
    for (tag, field_type, count, value) in entries {
        bytes.extend([tag, field_type].map(u16::to_be_bytes).as_flattened());
        bytes.extend([count, value].map(u32::to_be_bytes).as_flattened());
    }
    bytes.extend([&[0; 4], description, &[0]].concat());
    bytes.extend((0..6 * page_count).flat_map(u16::to_be_bytes));
    bytes
}

fn write_file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn open_stack(bytes: &[u8]) -> Result<Volume, String> {
    let file = write_file(bytes);
    assert!(Volume::is_in(&file));
    Volume::open(&file).map_err(|error| error.to_string())
}

fn format_ome(attributes: &str) -> String {
    format!("<?xml version=\"1.0\"?><OME><Image><Pixels\n{attributes}/></Image></OME>")
}

#[test]
fn channels_and_time_points_are_not_read_as_slices() {
    for (description, expected) in [
        ("ImageJ=1.54\nimages=6\nchannels=6\n".into(), "CYX (6 channels)"),
        ("ImageJ=1.54\nimages=6\nframes=6\n".into(), "TYX (6 time points)"),
        ("ImageJ=1.54\nimages=6\nchannels=2\nframes=3\n".into(), "TCYX"),
        ("ImageJ=1.54\nimages=6\nchannels=2\nslices=3\n".into(), "ZCYX"),
        ("ImageJ=1.54\nimages=9\nslices=9\n".into(), "6 pages, but its description declares 9"),
        (format_ome("SizeZ='1' SizeC='6' SizeT='1'"), "CYX"),
        (format_ome("SizeZ='1' SizeC='1' SizeT='6'"), "TYX"),
        (format_ome("SizeZ='1' SizeC='1' SizeT='1'"), "declares 1 along Z"),
        (r#"{"shape": [3, 2, 2, 3], "axes": "ZCYX"}"#.into(), "ZCYX"),
        (r#"{"shape": [3, 2, 2, 3]}"#.into(), "QQYX"),
    ] {
        let message = open_stack(&encode_stack(&description, 6)).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    for description in [
        "scanned on Monday",
        "ImageJ=1.54\nimages=6\n",
        &format_ome("SizeZ='6' SizeC='1' SizeT='1'"),
        r#"{"shape": [1, 6, 1, 2, 3], "axes": "TZCYX"}"#,
        r#"{"shape": [6, 2, 3]}"#,
        r#"{"shape": [2, 3]}"#,
    ] {
        assert_eq!(open_stack(&encode_stack(description, 6)).unwrap().shape(), [6, 2, 3]);
    }
}

#[test]
fn a_stack_with_one_directory_is_read_whole() {
    let imagej = b"ImageJ=1.54\nimages=4\nslices=4\n";
    for description in [&imagej[..], br#"{"shape": [4, 2, 3], "truncated": true}"#] {
        let volume = open_stack(&encode_contiguous(description, 4)).unwrap();
        assert_eq!(volume.shape(), [4, 2, 3]);
        assert!(volume.voxels().iter().copied().eq((0..24u8).map(f32::from)));
    }
    let message = open_stack(&encode_contiguous(imagej, 3)).unwrap_err();
    assert!(message.contains("page 4 of 4: the file is truncated"), "{message}");
    // A slice that was extracted with its stack's description is a photo.
    assert!(!Volume::is_in(write_file(&encode_contiguous(imagej, 1))));
}

#[test]
fn units_are_converted_to_that_of_x_and_written_to_the_mask() {
    let ome = format_ome(
        "SizeZ='2' PhysicalSizeX='1' PhysicalSizeY='0.001' PhysicalSizeYUnit='mm' \
         PhysicalSizeZ='2500' PhysicalSizeZUnit='nm'",
    );
    let directory = tempfile::tempdir().unwrap();
    for bytes in [
        encode_stack(&ome, 2),
        encode_stack("ImageJ=1.54\nimages=2\nunit=\\u00B5m\nzunit=nm\nspacing=2500\n", 2),
        encode_contiguous(b"ImageJ=1.54\nimages=2\nunit=\xb5m\nzunit=mm\nspacing=0.0025\n", 2),
    ] {
        let mut volume = open_stack(&bytes).unwrap();
        for name in ["mask.nii", "mask.tif"] {
            let path = directory.path().join(name);
            volume.save_mask(&path, volume.values().mapv(|_| true).view()).unwrap();
            volume = Volume::open(&path).unwrap();
            let spacing: Vec<_> = volume.spacing().iter().map(|&length| length as f32).collect();
            assert_eq!(spacing, [2.5, 1.0, 1.0]);
        }
        let tiff = fs::read(directory.path().join("mask.tif")).unwrap();
        assert!(String::from_utf8_lossy(&tiff).contains("\nunit=um\n"));
    }
    let unknown = encode_stack("ImageJ=1.54\nimages=2\nunit=mm\nzunit=ms\n", 2);
    assert!(open_stack(&unknown).unwrap_err().contains("from unit \"ms\" to \"mm\""));
}

#[test]
fn imagej_calibration_is_applied() {
    let open_calibrated = |fields: &str| {
        let volume = open_stack(&encode_stack(&format!("ImageJ=1.54\nimages=2\n{fields}"), 2));
        volume.map(|volume| volume.range())
    };
    assert_eq!(open_calibrated("cf=0\nc0=-32768.0\nc1=1.0\n"), Ok([0.0, 1.0]));
    assert_eq!(open_calibrated("cf=1\nc0=1073741824\nc1=-65536\nc2=1\n"), Ok([0.0, 1.0]));
    assert_eq!(open_calibrated("cf=5\nc0=2\nc1=1\n"), Ok([65536.0, 65538.0]));
    assert!(open_calibrated("cf=22\n").unwrap_err().contains("cf=22"));
}

#[test]
fn photo_open_rejects_pages_that_are_declared_as_axes() {
    let channels = "ImageJ=1.54\nimages=3\nchannels=3\n";
    for (bytes, expected) in [
        (encode_stack(channels, 3), "CYX (3 channels)"),
        (encode_contiguous(channels.as_bytes(), 3), "CYX (3 channels)"),
        (encode_stack(&format_ome("SizeZ='2' SizeC='2' SizeT='1'"), 4), "ZCYX"),
        (encode_stack("ImageJ=1.54\nimages=2\nslices=2\n", 2), "ZYX (2 slices)"),
    ] {
        let message = Photo::open(write_file(&bytes)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    for bytes in [encode_stack(channels, 1), encode_stack("a scan", 2), encode_stack("<OME", 2)] {
        assert_eq!(Photo::open(write_file(&bytes)).unwrap().size(), [3, 2]);
    }
}
