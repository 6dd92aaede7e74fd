//! Recognising formats that are not read, so that the error can name them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tiff::tags::Tag;

use super::Failure;
use super::pages::Pages;

/// The offset and bytes of the signatures of CR2, CR3, CRW, MRW, ORF, RAF, RW2 and X3F.
const RAW_SIGNATURES: &[(usize, &[u8])] = &[
    (0, b"II*\0\x10\0\0\0CR"),
    (4, b"ftypcrx "),
    (6, b"HEAPCCDR"),
    (0, b"\0MRM"),
    (0, b"IIRO"),
    (0, b"IIRS"),
    (0, b"MMOR"),
    (0, b"FUJIFILMCCD-RAW"),
    (0, b"IIU\0"),
    (0, b"FOVb"),
];
/// Raw formats in a TIFF container, some of which have no standard tag that identifies them.
const RAW_EXTENSIONS: &[&str] = &[
    "3fr", "arw", "cr2", "dcr", "dng", "erf", "fff", "iiq", "kdc", "mef", "mos", "nef", "nrw",
    "pef", "sr2", "srf", "srw",
];
const DNG_VERSION: Tag = Tag::Unknown(50706);
const RAW_MESSAGE: &str = "camera raw files are not read; export the photo as TIFF, PNG or JPEG";
const VOLUME_SIGNATURES: &[(usize, &[u8], &str)] = &[
    (128, b"DICM", "DICOM"),
    (0, b"NRRD000", "NRRD"),
    (0, b"ObjectType", "MetaImage"),
    (0, b"NDims", "MetaImage"),
    (208, b"MAP ", "MRC"),
];
const VOLUME_FORMATS: &str =
    "volumes are read from NIfTI-1 (.nii, .nii.gz), TIFF stacks and NumPy arrays (.npy)";
/// The number of directory entries that are inspected for a DICOM series.
const MAX_INSPECTED_ENTRIES: usize = 16;

fn has_magic(prefix: &[u8], offset: usize, magic: &[u8]) -> bool {
    prefix.get(offset..).is_some_and(|bytes| bytes.starts_with(magic))
}

/// Fails if `prefix`, the first bytes of a file, identifies a camera raw format.
pub fn check_raw_signature(prefix: &[u8]) -> Result<(), Failure> {
    let is_raw = RAW_SIGNATURES.iter().any(|&(offset, magic)| has_magic(prefix, offset, magic));
    if is_raw { Err(RAW_MESSAGE.into()) } else { Ok(()) }
}

/// Fails if a TIFF file is a camera raw file, whose first image is only a preview.
pub fn check_raw_tiff(path: &Path, file: &mut [u8]) -> Result<(), Failure> {
    let extension = path.extension().unwrap_or_default();
    let has_raw_tags = |Pages(mut decoder)| {
        let is_preview = matches!(decoder.find_tag_unsigned(Tag::NewSubfileType), Ok(Some(1_u32)));
        let directory = decoder.image_ifd();
        directory.find_entry(DNG_VERSION).is_some()
            || is_preview && directory.find_entry(Tag::SubIfd).is_some()
    };
    let is_raw = RAW_EXTENSIONS.iter().any(|raw| extension.eq_ignore_ascii_case(raw))
        || Pages::new(file).is_ok_and(has_raw_tags);
    if is_raw { Err(RAW_MESSAGE.into()) } else { Ok(()) }
}

/// Fails if `prefix` identifies a volume format that is not read. A photo signature takes
/// precedence, since a photo can hold any bytes at a later offset.
pub fn check_volume_signature(prefix: &[u8]) -> Result<(), Failure> {
    let format = match prefix {
        // Without a preamble, DICOM starts with a little-endian element of group 2 or 8.
        [2 | 8, 0, 0..=0x16, 0, b'A'..=b'Z', b'A'..=b'Z', ..]
        | [8, 0, 0..=0x16, 0, _, 0, 0, 0, ..] => Some("DICOM"),
        _ if super::detect_format(prefix).is_some() => None,
        _ => VOLUME_SIGNATURES.iter().find(|row| has_magic(prefix, row.0, row.1)).map(|row| row.2),
    };
    format.map_or(Ok(()), |name| Err(format!("{name} files are not read; {VOLUME_FORMATS}").into()))
}

/// Fails if `path` is a directory of files in such a format, as a DICOM series is.
pub fn check_volume_directory(path: &Path) -> Result<(), Failure> {
    let entries = path.read_dir().into_iter().flatten().flatten().take(MAX_INSPECTED_ENTRIES);
    for path in entries.map(|entry| entry.path()).filter(|path| path.is_file()) {
        let mut prefix = Vec::new();
        if File::open(path).and_then(|file| file.take(256).read_to_end(&mut prefix)).is_ok() {
            check_volume_signature(&prefix)?;
        }
    }
    Ok(())
}
