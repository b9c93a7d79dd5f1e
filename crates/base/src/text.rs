//! From a path to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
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
    let mut bytes = Vec::new();
    source.by_ref().take(3).read_to_end(&mut bytes)?;
    let unit_from: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        [0xef, 0xbb, 0xbf] => return read_utf8(&mut source),
        _ => return read_utf8(&mut bytes.chain(source)),
    };
    source.read_to_end(&mut bytes)?;
    let (pairs, odd_byte) = bytes[2..].as_chunks();
    let mut text = String::from_utf16_lossy(&Vec::from_iter(pairs.iter().copied().map(unit_from)));
    text.extend(odd_byte.iter().map(|_| char::REPLACEMENT_CHARACTER));
    read_utf8(&mut text.as_bytes())
}

fn read_utf8(source: &mut dyn Read) -> Result<String> {
    let mut bytes = Vec::new();
    let mut line_start = 0;
    // In parts, so that an endless line is refused early.
    while let count @ 1.. = source.take(1 << 16).read_to_end(&mut bytes)? {
        let start = bytes.len() - count;
        let last_end = bytes[start..].iter().rposition(|byte| matches!(byte, b'\n' | b'\r'));
        line_start = last_end.map_or(line_start, |end| start + end + 1);
        let line = || 1 + bytes[..line_start].iter().filter(|&&byte| byte == b'\n').count();
        let length = bytes.len() - line_start;
        limit!(InputBytes, length, MAX_LINE, "line {} is past the limit of 32 MB", line());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
    fn utf16_that_stops_inside_a_character_does_not_look_whole() {
        assert_eq!(decoded(b"\xff\xfe1\x002"), "1\u{fffd}");
        assert_eq!(decoded(b"\xff\xfe1\x00\x35\xd8"), "1\u{fffd}");
    }
}
