//! The members of a `.npz` file. The fuzzer could not get lengths and checksums right, so its input
//! is a line for each array: `NAME|HEADER|VALUE...`, where each value is one byte.
#![no_main]

use std::io::{Cursor, Write};

use cocut::formats::mrf::uai::Values;
use cocut::formats::numpy::read_npy;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Encodes a digit as its value and any other byte as an edge case, in the dtype of `header`.
fn encode_value(byte: u8, header: &[u8]) -> Vec<u8> {
    const EDGE_CASES: [f64; 12] = [
        -1.0,
        -7.0,
        0.1,
        1e-30,
        2e9,
        2147483647.0,
        4e18,
        9.2e18,
        3e38,
        1e308,
        f64::INFINITY,
        f64::NAN,
    ];
    let digit = char::from(byte).to_digit(10);
    let value = digit.map_or(EDGE_CASES[usize::from(byte) % EDGE_CASES.len()], f64::from);
    let has_dtype = |code: &[u8]| header.windows(2).any(|window| window == code);
    match () {
        () if has_dtype(b"i4") => (value as i32).to_le_bytes().into(),
        () if has_dtype(b"i8") => (value as i64).to_le_bytes().into(),
        () if has_dtype(b"f4") => (value as f32).to_le_bytes().into(),
        () if has_dtype(b"f8") => value.to_le_bytes().into(),
        () => vec![byte],
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = read_npy(bytes, |_| Ok(()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for line in bytes.split(|&byte| byte == b'\n') {
        let mut parts = line.splitn(3, |&byte| byte == b'|');
        let [name, header, values] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let name = format!("{}.npy", String::from_utf8_lossy(name));
        if archive.start_file(name, stored).is_ok() {
            let length = (header.len() as u16).wrapping_add(1).to_le_bytes();
            let values: Vec<u8> =
                values.iter().flat_map(|&byte| encode_value(byte, header)).collect();
            let npy = [&b"\x93NUMPY\x01\0"[..], &length, header, b"\n", &values].concat();
            archive.write_all(&npy).unwrap();
        }
    }
    let npz = archive.finish().unwrap().into_inner();
    cocut_fuzz::check_flow(&npz);
    _ = cocut_fuzz::check_energy(&npz, Values::Plain, b"");
});
