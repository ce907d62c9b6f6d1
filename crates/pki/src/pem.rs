//! PEM as it is found in the wild, which is looser than RFC 7468's strict grammar.

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

use crate::Error;

/// Bytes that may hold a private key.
pub(crate) type Secret = Zeroizing<Vec<u8>>;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
const LINE_LEN: usize = 64;

/// One `BEGIN` to `END` block, not decoded yet.
pub(crate) struct Block<'a> {
    pub(crate) label: &'a str,
    body: &'a str,
}

impl Block<'_> {
    /// The `DEK-Info` header, which marks OpenSSL's traditional encryption.
    pub(crate) fn encryption(&self) -> Option<&str> {
        let mut lines = self.body.lines();
        lines.find_map(|line| Some(line.trim().strip_prefix("DEK-Info:")?.trim()))
    }

    pub(crate) fn decode(&self) -> Result<Secret, Error> {
        let after_headers = match self.body.rsplit_once(':') {
            Some((_, rest)) => rest.split_once('\n').map_or("", |(_, data)| data),
            None => self.body,
        };
        decode_base64(after_headers.as_bytes())
            .ok_or_else(|| Error::damaged(&format!("{} block", self.label), "invalid base64"))
    }
}

/// The text of a file, with the line breaks that a JSON string spells as `\n`, and with plain
/// spaces for those that a web page leaves.
pub(crate) fn text(bytes: &[u8]) -> Option<Zeroizing<String>> {
    let decoded = file_io::decode(bytes)?;
    let mut text = Zeroizing::new(String::with_capacity(decoded.len()));
    for character in decoded.chars() {
        match character {
            'n' | 'r' if text.ends_with('\\') => {
                text.pop();
                text.push('\n');
            }
            '\n' | ' '..='~' => text.push(character),
            _ => text.push(' '),
        }
    }
    Some(text)
}

/// Finds every block, whatever text surrounds them.
pub(crate) fn blocks(text: &str) -> Result<Vec<Block<'_>>, Error> {
    text.split(BEGIN).skip(1).filter_map(block).collect()
}

/// `None` if what follows `BEGIN` is prose and not a label.
fn block(text: &str) -> Option<Result<Block<'_>, Error>> {
    let (label, rest) = text.split_once(DASHES)?;
    if label.len() > LINE_LEN || label.contains('\n') {
        return None;
    }
    Some(match rest.split_once(END) {
        Some((body, _)) => Ok(Block { label, body }),
        None => Err(Error::damaged(&format!("{label} block"), "no END line")),
    })
}

/// Decodes base64 with any white space in it.
pub(crate) fn decode_base64(text: &[u8]) -> Option<Secret> {
    let mut buffer = Zeroizing::new(text.to_vec());
    buffer.retain(|byte| !byte.is_ascii_whitespace());
    let len = Base64::decode_in_place(&mut buffer).ok()?.len();
    buffer.truncate(len);
    Some(buffer)
}

/// Base64 in lines of 64 characters, each followed by `newline`.
pub(crate) fn encode_base64(bytes: &[u8], newline: &str) -> Zeroizing<String> {
    let lines = bytes.chunks(LINE_LEN / 4 * 3);
    let mut text = Zeroizing::new(String::with_capacity(lines.len() * (LINE_LEN + 2)));
    for line in lines {
        text.push_str(&Zeroizing::new(Base64::encode_string(line)));
        text.push_str(newline);
    }
    text
}

pub(crate) fn encode(label: &str, der: &[u8]) -> Zeroizing<String> {
    let body = encode_base64(der, "\n");
    let parts = [BEGIN, label, DASHES, "\n", &body, END, label, DASHES, "\n"];
    Zeroizing::new(parts.concat())
}
