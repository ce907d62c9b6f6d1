//! `SEQUENCE { r INTEGER, s INTEGER }`, the DER form of a DSA or ECDSA signature (RFC 3279).

use alloc::vec::Vec;

use der::asn1::UintRef;
use der::{Decode, Encode, Reader, SliceReader};

/// Encodes two big-endian integers, which may have leading zeros.
pub fn encode(r: &[u8], s: &[u8]) -> Vec<u8> {
    UintRef::new(r)
        .and_then(|r| [r, UintRef::new(s)?].to_der())
        .expect("a signature is far below DER's length limit")
}

/// Returns big-endian `r` and `s`. Only strict DER passes: no padding, sign or trailing bytes.
pub fn decode(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut reader = SliceReader::new(der).ok()?;
    let (r, s) = reader
        .sequence(|fields| der::Result::Ok((UintRef::decode(fields)?, UintRef::decode(fields)?)))
        .ok()?;
    reader.finish().ok()?;
    Some((r.as_bytes(), s.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoding_is_minimal_and_positive() {
        let der = encode(&[0, 0, 1], &[0x80]);
        assert_eq!(hex::encode(&der), "300702010102020080");
        assert_eq!(decode(&der), Some((&[1][..], &[0x80][..])));
    }

    #[test]
    fn anything_but_strict_der_is_refused() {
        for (why, bad) in [
            ("padded integer", "300702020001020101"),
            ("negative integer", "3006020181020101"),
            ("empty integer", "30050200020101"),
            ("long-form length", "308106020101020101"),
            ("indefinite length", "30800201010201010000"),
            ("trailing byte", "300602010102010100"),
            ("third integer", "3009020101020101020101"),
            ("one integer", "3003020101"),
            ("nothing", ""),
        ] {
            assert_eq!(decode(&hex::decode(bad).unwrap()), None, "{why}");
        }
    }
}
