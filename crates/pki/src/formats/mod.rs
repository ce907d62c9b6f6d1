//! The containers in which keys and certificates are stored.

pub(crate) mod ber;
pub(crate) mod jks;
pub(crate) mod password;
pub(crate) mod pfx;
pub(crate) mod signed_data;

use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader};

pub(crate) use crate::pem::Secret;

/// The values that follow one another in `der`.
pub(crate) fn elements(der: &[u8]) -> der::Result<Vec<AnyRef<'_>>> {
    let mut reader = SliceReader::new(der)?;
    let mut found = Vec::new();
    while !reader.is_finished() {
        found.push(AnyRef::decode(&mut reader)?);
    }
    Ok(found)
}

/// The whole encoding of the first value in `der`.
pub(crate) fn first_value(der: &[u8]) -> der::Result<&[u8]> {
    SliceReader::new(der)?.tlv_bytes()
}
