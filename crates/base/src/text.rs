//! From a path to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Locate, Resource, Result, limit};

const MAX_BYTES: u64 = 1_000_000_000;
/// Less, because a file's size is known at once and its unpacked size only by unpacking it.
const MAX_UNPACKED: u64 = 200_000_000;
/// The most bytes in one line of any input.
pub const MAX_LINE: usize = 32_000_000;
const TOO_LARGE: &str = "the file is past the limit of 1 GB";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Reads a file, or standard input for `-`. It may be gzipped, and may have a byte-order mark.
pub fn read(path: &Path) -> Result<String> {
    open(path).and_then(decode).at(|| path.display())
}

/// A file's bytes, unpacked.
pub fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    let mut source: Box<dyn BufRead> = if path == "-" {
        Box::new(io::stdin().lock())
    } else {
        limit!(InputBytes, path.metadata()?.len(), MAX_BYTES, "{TOO_LARGE}");
        Box::new(BufReader::new(File::open(path)?))
    };
    let capped = if source.fill_buf()?.starts_with(&GZIP_MAGIC) {
        let source = Box::new(MultiGzDecoder::new(source));
        let complaint = "the file unpacks to more than the limit of 200 MB: unpack it first";
        Capped { source, taken: 0, allowed: MAX_UNPACKED, complaint }
    } else {
        Capped { source, taken: 0, allowed: MAX_BYTES, complaint: TOO_LARGE }
    };
    Ok(Box::new(BufReader::new(capped)))
}

/// A source that fails past a size, where `take` would pretend that it had ended.
struct Capped {
    source: Box<dyn Read>,
    taken: u64,
    allowed: u64,
    complaint: &'static str,
}

impl Read for Capped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                io::Error::other(format!("the file is truncated: {error}"))
            }
            _ => error,
        })?;
        self.taken += count as u64;
        if self.taken > self.allowed {
            let (taken, allowed) = (self.taken as f64, self.allowed as f64);
            let error = Resource::InputBytes.exceeded(taken, allowed, self.complaint.into());
            return Err(io::Error::other(error));
        }
        Ok(count)
    }
}

/// The text of a source, in UTF-8 or in the encoding that its byte-order mark names. Excel and
/// PowerShell write UTF-16. Whatever is not valid becomes U+FFFD.
pub fn decode(mut source: impl Read) -> Result<String> {
    let mut part = Vec::new();
    source.by_ref().take(3).read_to_end(&mut part)?;
    let (mark_length, utf16): (_, Option<ByteOrder>) = match part[..] {
        [0xff, 0xfe, ..] => (2, Some(u16::from_le_bytes)),
        [0xfe, 0xff, ..] => (2, Some(u16::from_be_bytes)),
        [0xef, 0xbb, 0xbf] => (3, None),
        _ => (0, None),
    };
    part.drain(..mark_length);
    let mut bytes = Vec::new();
    let mut line_start = 0;
    // In parts, so that an endless line is refused early.
    loop {
        let is_last = source.by_ref().take(1 << 16).read_to_end(&mut part)? == 0;
        let start = bytes.len();
        match utf16 {
            Some(order) => bytes.extend(take_utf16(&mut part, order, is_last).as_bytes()),
            None => bytes.append(&mut part),
        }
        let last_end = bytes[start..].iter().rposition(|byte| matches!(byte, b'\n' | b'\r'));
        line_start = last_end.map_or(line_start, |end| start + end + 1);
        let line = || 1 + bytes[..line_start].iter().filter(|&&byte| byte == b'\n').count();
        let length = bytes.len() - line_start;
        limit!(InputBytes, length, MAX_LINE, "line {} is past the limit of 32 MB", line());
        if is_last {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
}

type ByteOrder = fn([u8; 2]) -> u16;

/// Takes the text out of a part. A character that its end cuts stays, unless the part is the last.
fn take_utf16(part: &mut Vec<u8>, order: ByteOrder, is_last: bool) -> String {
    const HIGH_SURROGATES: Range<u16> = 0xd800..0xdc00;
    let mut units = Vec::from_iter(part.as_chunks().0.iter().copied().map(order));
    units.pop_if(|unit| !is_last && HIGH_SURROGATES.contains(unit));
    part.drain(..2 * units.len());
    let mut text = String::from_utf16_lossy(&units);
    text.extend((is_last && !part.is_empty()).then_some(char::REPLACEMENT_CHARACTER));
    text
}

/// The lines of a text, numbered from 1, whichever of LF, CRLF and CR ends them.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// The number and the text of the line that holds a byte.
pub fn line_around(text: &str, offset: usize) -> (usize, &str) {
    let number = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    (number + 1, text.lines().nth(number).unwrap_or_default().trim())
}

/// A user's text, made short and printable for a message.
pub fn excerpt(text: &str) -> String {
    let mut shown: String =
        text.chars().take(40).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(40).is_some() {
        shown.push('…');
    }
    shown
}

/// The first few of some names, and how many more there are, for a message.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let quoted = names.iter().take(SHOWN).map(|name| format!("`{}`", excerpt(name.as_ref())));
    let shown = quoted.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        decode(bytes).unwrap()
    }

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        for text in [String::new(), "a".into(), format!("é{}\n", "𝛌".repeat(1 << 16))] {
            let marked = format!("\u{feff}{text}");
            assert_eq!(decoded(text.as_bytes()), text);
            assert_eq!(decoded(marked.as_bytes()), text);
            for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
                assert_eq!(
                    decoded(&Vec::from_iter(marked.encode_utf16().flat_map(bytes_of))),
                    text
                );
            }
        }
    }

    #[test]
    fn an_overlong_line_of_utf16_is_refused_before_the_rest_is_read() {
        // Each pair of these bytes is a character that takes three in UTF-8.
        let mut line = io::repeat(b'a').take(2 * MAX_LINE as u64);
        let refusal = decode(b"\xff\xfe".chain(&mut line)).unwrap_err();
        assert_eq!(refusal.to_string(), "line 1 is past the limit of 32 MB");
        assert!(line.limit() > MAX_LINE as u64);
    }

    #[test]
    fn utf16_that_stops_inside_a_character_does_not_look_whole() {
        assert_eq!(decoded(b"\xff\xfe1\x002"), "1\u{fffd}");
        assert_eq!(decoded(b"\xff\xfe1\x00\x35\xd8"), "1\u{fffd}");
    }
}
