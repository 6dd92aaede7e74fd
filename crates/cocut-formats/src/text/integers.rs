//! Fast parsing and formatting of integers, which dominate the time for large text files.

use std::io::{self, Write};

use super::BLOCK_SIZE;
use crate::Amount;

/// Parses a token of 1 to 18 decimal digits.
#[inline]
pub fn parse_digits(token: &[u8]) -> Option<u64> {
    let append =
        |value: u64, byte: &u8| byte.is_ascii_digit().then(|| 10 * value + u64::from(byte & 15));
    if (1..=18).contains(&token.len()) { token.iter().try_fold(0, append) } else { None }
}

/// Parses a line of two ids and a signed weight, each of up to 15 digits, from the start of `text`.
/// Also returns the length of the line with its LF or CRLF.
#[inline]
pub fn parse_integer_triple(text: &[u8]) -> Option<([u64; 2], i64, usize)> {
    let (first, rest) = parse_leading_integer(skip_blanks(text))?;
    let (second, rest) = parse_leading_integer(skip_blanks(rest))?;
    let rest = skip_blanks(rest.strip_prefix(b" ").or_else(|| rest.strip_prefix(b"\t"))?);
    let is_negative = rest.first() == Some(&b'-');
    let (magnitude, rest) = parse_leading_integer(&rest[usize::from(is_negative)..])?;
    let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) = skip_blanks(rest) else { return None };
    let weight = if is_negative { -(magnitude as i64) } else { magnitude as i64 };
    Some(([first, second], weight, text.len() - rest.len()))
}

#[inline(always)]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

#[inline(always)]
fn parse_leading_integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let (high, length) = parse_eight_digits(*text.first_chunk()?);
    if length < 8 {
        return (length > 0).then(|| (high, &text[length..]));
    }
    let (low, length) = parse_eight_digits(*text[8..].first_chunk()?);
    (length < 8).then(|| (high * 10u64.pow(length as u32) + low, &text[8 + length..]))
}

/// The value and count of the leading digits in `bytes`, by SWAR (SIMD within a register). A loop
/// would mispredict its exit branch.
#[inline(always)]
fn parse_eight_digits(bytes: [u8; 8]) -> (u64, usize) {
    const BYTE_ONES: u64 = 0x0101_0101_0101_0101;
    let values = u64::from_le_bytes(bytes) ^ (BYTE_ONES * u64::from(b'0'));
    // A carry can corrupt only the bytes after the first non-digit.
    let non_digits = (values.wrapping_add(BYTE_ONES * 0x76) | values) & (BYTE_ONES * 0x80);
    let length = non_digits.trailing_zeros() / 8;
    let ones = values.unbounded_shl(64 - 8 * length);
    let tens = (10 * (ones & 0x00ff_00ff_00ff_00ff)) + (ones >> 8 & 0x00ff_00ff_00ff_00ff);
    let hundreds = (100 * (tens & 0x0000_ffff_0000_ffff)) + (tens >> 16 & 0x0000_ffff_0000_ffff);
    (10_000 * (hundreds & 0xffff_ffff) + (hundreds >> 32), length as usize)
}

/// A buffered writer of numbers, which avoids the overhead of `write!` for integers.
pub struct TextWriter<'w> {
    writer: &'w mut dyn Write,
    buffer: Vec<u8>,
}

impl<'w> TextWriter<'w> {
    pub fn new(writer: &'w mut dyn Write) -> Self {
        Self { writer, buffer: Vec::with_capacity(2 * BLOCK_SIZE) }
    }

    /// Writes `prefix`, each number preceded by a space, and `suffix`.
    #[inline]
    pub fn write_numbers<const N: usize>(
        &mut self,
        prefix: &str,
        numbers: [Amount; N],
        suffix: &str,
    ) -> io::Result<()> {
        self.buffer.extend_from_slice(prefix.as_bytes());
        for number in numbers {
            self.buffer.push(b' ');
            match number {
                Amount::Integer(value) if value == (value as i64).into() => {
                    self.buffer.extend(itoa::Buffer::new().format(value as i64).as_bytes());
                }
                other => write!(self.buffer, "{other}")?,
            }
        }
        self.buffer.extend_from_slice(suffix.as_bytes());
        if self.buffer.len() >= BLOCK_SIZE { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.write_all(self.buffer.drain(..).as_slice())
    }
}

#[test]
fn integer_triple_matches_the_standard_parser() {
    for length in 1..=17 {
        let number = &"98765432101234567"[..length];
        let line = format!(" {number}\t007  -{number} \r\n");
        let actual = parse_integer_triple(format!("{line}and the next line").as_bytes());
        let value: u64 = number.parse().unwrap();
        assert_eq!(actual, (length < 16).then(|| ([value, 7], -(value as i64), line.len())));
    }
    for byte in (0..=u8::MAX).filter(|byte| !b"0123456789 \t\r\n".contains(byte)) {
        for (start, end) in [("1", " 2 3\n"), ("1 2", "3\n"), ("1 2 3", "\n")] {
            let text = [start.as_bytes(), &[byte], end.as_bytes(), &[b'c'; 16]].concat();
            assert_eq!(parse_integer_triple(&text), None, "{byte}");
        }
    }
}
