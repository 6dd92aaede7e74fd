//! Buffered reading of text files, by lines or by whitespace-separated tokens.

mod integers;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
pub(crate) use integers::{TextWriter, parse_digits, parse_integer_triple};

use crate::Error;

const BLOCK_SIZE: usize = 1 << 16;
const MAX_LINE_LENGTH: usize = 64 << 20;

/// Transcodes UTF-16 that has a byte-order mark to UTF-8, and strips any byte-order mark.
///
/// Other bytes pass through unchanged.
pub fn decode_text(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// A parser of a format that has one statement on each line.
pub(crate) trait LineParser {
    /// Parses any line. `line` excludes the terminator.
    fn parse_line(&mut self, line: &[u8]) -> Result<(), String>;

    /// The fast path: parses the first line of `text` if it is of the most common kind, and returns
    /// its length with the terminator. The effect must equal that of `parse_line`.
    fn try_parse_fast(&mut self, text: &[u8]) -> Option<usize>;
}

/// Reads text in blocks and tracks line numbers. Lines end with LF, CRLF or CR.
pub(crate) struct TextReader<'r> {
    reader: Box<dyn Read + 'r>,
    buffer: Vec<u8>,
    /// The offset of the first unconsumed byte in `buffer`.
    start: usize,
    /// The line number at `start`.
    line: u64,
    /// The line number of the last line or token consumed.
    last_line: u64,
}

impl<'r> TextReader<'r> {
    pub fn new(reader: &'r mut dyn Read) -> Self {
        let reader = Box::new(decode_text(reader));
        Self { reader, buffer: Vec::new(), start: 0, line: 1, last_line: 1 }
    }

    /// An error located at the last line or token consumed.
    pub fn make_parse_error(&self, message: impl ToString) -> Error {
        Error::Line { line: self.last_line, message: message.to_string() }
    }

    /// The error for a file that lacks the line with this `syntax`.
    pub fn make_missing_line_error(&self, syntax: &str) -> Error {
        self.make_parse_error(format!("the file ends with no `{syntax}` line"))
    }

    /// Fails if the file ended with fewer `items`, a plural noun, than it declares.
    pub fn check_count(&self, actual: usize, declared: u64, items: &str) -> Result<(), Error> {
        let message =
            format!("the file ends after {actual} of the {declared} {items} that it declares");
        if actual as u64 >= declared { Ok(()) } else { Err(self.make_parse_error(message)) }
    }

    pub fn last_line(&self) -> u64 {
        self.last_line
    }

    /// Passes every remaining line to `parser`.
    pub fn parse_lines(&mut self, parser: &mut impl LineParser) -> Result<(), Error> {
        loop {
            let (mut rest, mut line) = (&self.buffer[self.start..], self.line);
            while let Some(length) = parser.try_parse_fast(rest) {
                (rest, line) = (&rest[length..], line + 1);
            }
            if line > self.line {
                (self.line, self.last_line) = (line, line - 1);
                self.start = self.buffer.len() - rest.len();
            }
            if self.peek()?.is_none() {
                return Ok(());
            }
            let result = parser.parse_line(self.take_line()?);
            result.map_err(|message| self.make_parse_error(message))?;
            self.skip_whitespace()?;
        }
    }

    /// The next token, on any line. `#` starts a comment.
    #[inline]
    pub fn next_token(&mut self) -> Result<Option<&[u8]>, Error> {
        loop {
            match self.peek()? {
                None => return Ok(None),
                Some(b'#') => _ = self.take_line()?,
                Some(byte) if byte.is_ascii_whitespace() => self.skip_whitespace()?,
                _ => break,
            }
        }
        self.take_until(|text| text.iter().position(u8::is_ascii_whitespace)).map(Some)
    }

    fn take_line(&mut self) -> Result<&[u8], Error> {
        self.take_until(|text| memchr::memchr2(b'\n', b'\r', text))
    }

    /// Consumes the text up to the offset that `find` returns, or else to the end of the input.
    #[inline]
    fn take_until(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<&[u8], Error> {
        self.last_line = self.line;
        let length = loop {
            if let Some(length) = find(&self.buffer[self.start..]) {
                break length;
            } else if !self.refill()? {
                break self.buffer.len();
            }
        };
        self.start += length;
        Ok(&self.buffer[self.start - length..self.start])
    }

    /// Consumes one whitespace byte, or one CRLF.
    #[inline]
    fn skip_whitespace(&mut self) -> Result<(), Error> {
        let Some(byte) = self.peek()? else { return Ok(()) };
        self.start += 1;
        self.line += u64::from(matches!(byte, b'\n' | b'\r'));
        if byte == b'\r' && self.peek()? == Some(b'\n') {
            self.start += 1;
        }
        Ok(())
    }

    #[inline]
    fn peek(&mut self) -> Result<Option<u8>, Error> {
        if self.start == self.buffer.len() {
            self.refill()?;
        }
        Ok(self.buffer.get(self.start).copied())
    }

    /// Discards the consumed bytes and reads more. Returns `false` at the end of the input.
    #[cold]
    fn refill(&mut self) -> Result<bool, Error> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.buffer.len() >= MAX_LINE_LENGTH {
            let message = format!("line length exceeds the limit of {MAX_LINE_LENGTH} bytes");
            return Err(self.make_parse_error(message));
        }
        let requested = self.buffer.len().max(BLOCK_SIZE) as u64;
        Ok(self.reader.by_ref().take(requested).read_to_end(&mut self.buffer)? > 0)
    }
}

#[inline]
pub(crate) fn split_tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

/// The first 40 bytes of `text`, escaped and quoted for an error message.
pub(crate) fn quote_excerpt(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(40)]);
    format!("`{}{}`", start.escape_debug(), if text.len() > 40 { "..." } else { "" })
}
