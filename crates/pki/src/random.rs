//! Random bytes that are no secret: salts, serial numbers and names.

use ecc_core::{OsRandom, Random};

use crate::Error;

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    Ok(random_bytes(N)?.try_into().expect("it has that length"))
}

pub(crate) fn random_bytes(len: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; len];
    OsRandom.fill(&mut bytes).map_err(Error::crypto)?;
    Ok(bytes)
}
