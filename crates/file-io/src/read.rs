//! Any file may hold a key or a password, so no buffer here grows in place or is freed unwiped.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, UTF_8};
use zeroize::Zeroizing;

use crate::Error;

/// The first buffer for a pipe, which has no length.
const LEAST_BUFFER: u64 = 4096;

/// Reads a file of at most `limit` bytes.
pub fn read(path: impl AsRef<Path>, limit: u64) -> Result<Zeroizing<Vec<u8>>, Error> {
    let path = path.as_ref();
    match read_within(path, limit) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Error::TooLarge(path.to_owned(), limit)),
        Err(error) => Err(Error::Read(path.to_owned(), error)),
    }
}

/// Reads a text file of at most `limit` bytes, as [`decode`] does.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<Zeroizing<String>, Error> {
    let path = path.as_ref();
    decode(&read(path, limit)?).ok_or_else(|| Error::NotText(path.to_owned()))
}

/// The text in `bytes`: UTF-8, or what a byte-order mark says. Its lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Option<Zeroizing<String>> {
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len())?;
    let mut text = Zeroizing::new(String::with_capacity(capacity));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    (result == DecoderResult::InputEmpty && !text.contains('\0')).then(|| plain_lines(&text))
}

fn plain_lines(text: &str) -> Zeroizing<String> {
    let mut plain = Zeroizing::new(String::with_capacity(text.len()));
    let mut previous = '\n';
    for character in text.chars() {
        match (previous, character) {
            // Files joined by `cat` have a byte-order mark inside too.
            ('\r', '\n') | (_, '\u{feff}') => {}
            (_, '\r') => plain.push('\n'),
            _ => plain.push(character),
        }
        previous = character;
    }
    plain
}

fn read_within(path: &Path, limit: u64) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
    let mut file = File::open(path)?;
    let mut room = file.metadata()?.len();
    let mut bytes = Zeroizing::new(Vec::new());
    while room <= limit {
        // One byte more than expected shows whether the file ends there.
        let capacity = room.max(LEAST_BUFFER).min(limit) + 1;
        let mut larger = Zeroizing::new(Vec::new());
        larger.try_reserve_exact(capacity as usize)?;
        larger.extend_from_slice(&bytes);
        bytes = larger;
        let wanted = capacity - bytes.len() as u64;
        if ((&mut file).take(wanted).read_to_end(&mut bytes)? as u64) < wanted {
            return Ok(Some(bytes));
        }
        room = (capacity * 2).min(limit).max(capacity);
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    use super::*;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn encodings_and_line_ends_read_alike() {
        for bytes in [
            "\u{feff}aé\r\nb\r\n".into(),
            "aé\rb\r".into(),
            "\u{feff}aé\n\u{feff}b\n".into(),
            utf16("\u{feff}aé\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{feff}aé\nb\n", u16::to_be_bytes),
        ] {
            assert_eq!(*decode(&bytes).unwrap(), "aé\nb\n", "{bytes:?}");
        }
    }

    #[test]
    fn no_encoding_is_guessed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let unmarked = utf16("ab\n", u16::to_le_bytes);
        for bytes in [b"\x7fELF\0\0\0", &b"a\xe9\n"[..], &unmarked] {
            std::fs::write(&file, bytes).unwrap();
            let error = read_text(&file, 100).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{} is not a text", file.path().display())));
        }
    }

    #[test]
    fn an_endless_file_is_refused_at_the_limit() {
        let error = read_text("/dev/zero", 1024).unwrap_err();
        assert!(error.to_string().contains("limit of 1 KiB"), "{error}");
    }

    #[test]
    fn a_pipe_is_read_up_to_the_limit_and_no_further() {
        for (len, limit) in [(0, 0), (1, 0), (4097, 4097), (4098, 4097), (20_000, 30_000)] {
            let sent: Vec<u8> = (0..len).map(|index: u64| index as u8).collect();
            let (reader, mut writer) = io::pipe().unwrap();
            writer.write_all(&sent).unwrap();
            drop(writer);
            match read(format!("/dev/fd/{}", reader.as_raw_fd()), limit) {
                Ok(bytes) => assert!(*bytes == sent && len <= limit),
                Err(error) => assert!(matches!(error, Error::TooLarge(..)) && len > limit),
            }
        }
    }
}
