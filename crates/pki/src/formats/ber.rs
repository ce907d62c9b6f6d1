//! Rewrites BER, which mail programs and NSS stream out, so that a DER parser can read it.
//!
//! Lengths become definite and minimal, and an OCTET STRING in pieces is joined. Sets keep their
//! order, so whatever was DER already, as all signed parts are, comes out unchanged.

use zeroize::Zeroizing;

use super::Secret;

const MAX_DEPTH: usize = 32;
const MAX_PARTS: usize = 1 << 18;
const CONSTRUCTED: u8 = 0x20;
const OCTET_STRING: u8 = 0x04;
const END_OF_CONTENTS: [u8; 2] = [0, 0];

/// Converts the first value of `ber`, and ignores what follows it.
pub(crate) fn to_der(mut ber: &[u8]) -> Option<Secret> {
    let (tag, contents) = read_value(&mut ber, 0)?;
    Some(join(&[header(tag, contents.len()), contents]))
}

fn read_value(input: &mut &[u8], depth: usize) -> Option<(u8, Secret)> {
    let tag = *input.split_off_first()?;
    let has_long_tag = tag & 0x1f == 0x1f;
    if has_long_tag || depth > MAX_DEPTH {
        return None;
    }
    let contents = match (read_length(input)?, tag & CONSTRUCTED != 0) {
        (Some(len), false) => Zeroizing::new(input.split_off(..len)?.to_vec()),
        (Some(len), true) => read_children(tag, &mut input.split_off(..len)?, &[], depth)?,
        (None, true) => read_children(tag, input, &END_OF_CONTENTS, depth)?,
        (None, false) => return None,
    };
    Some((if is_in_pieces(tag) { OCTET_STRING } else { tag }, contents))
}

/// Reads up to and including `end`, or all of `input` if `end` is empty.
fn read_children(tag: u8, input: &mut &[u8], end: &[u8], depth: usize) -> Option<Secret> {
    let mut parts = Vec::new();
    while !input.is_empty() && (end.is_empty() || !input.starts_with(end)) {
        let (child, contents) = read_value(input, depth + 1)?;
        if !is_in_pieces(tag) {
            parts.push(header(child, contents.len()));
        } else if child != OCTET_STRING {
            return None;
        }
        parts.push(contents);
        if parts.len() > MAX_PARTS {
            return None;
        }
    }
    *input = input.strip_prefix(end)?;
    Some(join(&parts))
}

fn is_in_pieces(tag: u8) -> bool {
    tag == OCTET_STRING | CONSTRUCTED
}

/// The inner `None` is the indefinite length.
fn read_length(input: &mut &[u8]) -> Option<Option<usize>> {
    match usize::from(*input.split_off_first()?) {
        short @ 0..0x80 => Some(Some(short)),
        0x80 => Some(None),
        long @ 0x81..=0x84 => {
            let digits = input.split_off(..long - 0x80)?.iter();
            Some(Some(digits.fold(0, |len, &b| len << 8 | usize::from(b))))
        }
        _ => None,
    }
}

fn header(tag: u8, len: usize) -> Secret {
    let digits = &len.to_be_bytes()[len.leading_zeros() as usize / 8..];
    Zeroizing::new(match len {
        0..0x80 => vec![tag, len as u8],
        _ => [&[tag, 0x80 | digits.len() as u8], digits].concat(),
    })
}

fn join(parts: &[Secret]) -> Secret {
    let parts: Vec<&[u8]> = parts.iter().map(|part| part.as_slice()).collect();
    Zeroizing::new(parts.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(ber: &str) -> Option<String> {
        to_der(&hex::decode(ber).unwrap()).map(hex::encode)
    }

    #[test]
    fn lengths_become_definite_and_strings_whole() {
        let streamed = "3080a08024800401aa0402bbcc000000000282000105 0000".replace(' ', "");
        assert_eq!(convert(&streamed).unwrap(), "300aa0050403aabbcc020105");
    }

    #[test]
    fn damage_and_deep_nesting_are_refused() {
        let deep = "3080".repeat(40) + &"0000".repeat(40);
        for bad in ["3080020105", "3005020105", "0480", "2403020105", &deep] {
            assert_eq!(convert(bad), None, "{bad}");
        }
    }
}
