//! Text in the encoding that its byte-order mark names. Excel and PowerShell write UTF-16.

use std::io::{self, Cursor, Read};
use std::ops::Range;

/// The bytes of UTF-16 that are converted at a time. It is even, so no code unit is split.
const BATCH: u64 = 1 << 16;
/// The code units that start a pair.
const HIGH_SURROGATES: Range<u16> = 0xd800..0xdc00;

/// The source as UTF-8, less any byte-order mark. Without a mark its bytes are left as they are.
pub(crate) fn as_utf8<'a>(mut source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    source.by_ref().take(3).read_to_end(&mut start)?;
    let unit_from: fn([u8; 2]) -> u16 = match start[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        [0xef, 0xbb, 0xbf] => return Ok(Box::new(source)),
        _ => return Ok(Box::new(Cursor::new(start).chain(source))),
    };
    let source = Cursor::new(start.split_off(2)).chain(source);
    Ok(Box::new(Utf16 { source, unit_from, held: None, converted: Cursor::default() }))
}

/// Whatever is not valid becomes U+FFFD.
struct Utf16<R> {
    source: R,
    unit_from: fn([u8; 2]) -> u16,
    /// The first half of a pair, with which the last batch ended.
    held: Option<u16>,
    converted: Cursor<String>,
}

impl<R: Read> Utf16<R> {
    fn convert_batch(&mut self) -> io::Result<()> {
        let mut bytes = Vec::new();
        let is_last = (self.source.by_ref().take(BATCH).read_to_end(&mut bytes)? as u64) < BATCH;
        let (pairs, odd_byte) = bytes.as_chunks();
        let mut units = Vec::from_iter(self.held.take());
        units.extend(pairs.iter().copied().map(self.unit_from));
        self.held = units.pop_if(|last| !is_last && HIGH_SURROGATES.contains(last));
        let mut text = String::from_utf16_lossy(&units);
        text.extend(odd_byte.iter().map(|_| char::REPLACEMENT_CHARACTER));
        self.converted = Cursor::new(text);
        Ok(())
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.converted.position() == self.converted.get_ref().len() as u64 {
            self.convert_batch()?;
        }
        self.converted.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        io::read_to_string(as_utf8(bytes).unwrap()).unwrap()
    }

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        // After one letter, the pairs lie across the ends of the batches.
        for text in [String::new(), "a".into(), format!("é{}\n", "𝛌".repeat(BATCH as usize))] {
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
