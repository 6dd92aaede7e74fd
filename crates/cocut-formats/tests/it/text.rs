//! Behaviour common to the text formats: encodings, line endings, and files larger than the buffer.

use std::fmt::Write;
use std::io::Cursor;

use cocut_formats::Error;
use cocut_formats::flow::FlowFile;
use cocut_formats::mrf::uai;
use cocut_formats::qubo::{Format, QuboFile};

type Reader = fn(&[u8]) -> Result<String, Error>;

const LINE_COUNT: u64 = 12_000;

/// A long file of each format, with a function that parses it and formats the result.
fn make_samples() -> [(String, Reader); 3] {
    let mut dimacs = format!("p max {LINE_COUNT} {LINE_COUNT}\nn 1 s\nn 2 t\n");
    let mut qubo = format!("{LINE_COUNT} {LINE_COUNT}\n");
    let mut model = format!("MARKOV\n1\n{LINE_COUNT}\n1\n1 0\n{LINE_COUNT}\n");
    for line in 1..=LINE_COUNT {
        let (other, weight) =
            (1 + line * 7919 % LINE_COUNT, line.pow(4) % 10u64.pow(line as u32 % 18));
        writeln!(dimacs, "a {line} {other} {weight}").unwrap();
        writeln!(qubo, "{line} {other} {}{weight}", ["", "-"][line as usize % 2]).unwrap();
        writeln!(model, "0.{weight}").unwrap();
    }
    [
        (dimacs, |bytes| Ok(format!("{:?}", FlowFile::read(Cursor::new(bytes))?))),
        (qubo, |bytes| {
            let file = QuboFile::read(bytes, Some(Format::BiqMac))?.remove(0);
            Ok(format!("{:?}", (file.pairs, file.weights.into_array::<i64>().as_slice())))
        }),
        (model, |bytes| Ok(format!("{:?}", uai::read(bytes, uai::Values::Plain)?))),
    ]
}

fn encode_variants(text: &str) -> [Vec<u8>; 7] {
    let utf16 = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', "\t ").replace('\n', " \n\t").trim_end().into(),
        text.trim_end().into(),
        format!("\u{feff}{text}").into(),
        utf16().flat_map(u16::to_le_bytes).collect(),
        utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

#[test]
fn long_file_parses_identically_in_every_encoding() {
    for (text, read) in make_samples() {
        let clean = read(text.as_bytes()).unwrap();
        for bytes in encode_variants(&text).into_iter().chain([text.replace('\n', "\n\n").into()]) {
            assert!(read(&bytes).unwrap() == clean, "{}", &text[..20]);
        }
    }
}

#[test]
fn truncation_error_names_the_last_line() {
    for (text, read) in make_samples() {
        let start: String = text.split_inclusive('\n').take(11_111).collect();
        for bytes in encode_variants(&start) {
            let message = read(&bytes).unwrap_err().to_string();
            assert!(message.starts_with("line 11111: the file ends"), "{message}");
        }
    }
}

#[test]
fn unbounded_line_is_rejected() {
    let error = QuboFile::read(std::io::repeat(b'7'), Some(Format::MaxCut)).unwrap_err();
    assert!(error.to_string().starts_with("line 1: line length exceeds the limit"), "{error}");
}
