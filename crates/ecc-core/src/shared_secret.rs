//! The result of a key agreement.

use core::fmt;

use limbs::modulus::Words;
use limbs::words;
use zeroize::Zeroizing;

use crate::group::MAX_BYTES;

/// The result of a key agreement, to be passed through a key-derivation function. Wiped on drop.
pub struct SharedSecret {
    bytes: Zeroizing<[u8; MAX_BYTES]>,
    len: usize,
}

impl SharedSecret {
    /// The x-coordinate of the shared point at the field's full width, leading zeros included.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub(crate) fn from_coordinate(x: &Words, len: usize) -> Self {
        Self::new(len, |out| words::write_be_bytes(x, out))
    }

    /// A secret of `len` bytes, which `fill` writes in place.
    pub(crate) fn new(len: usize, fill: impl FnOnce(&mut [u8])) -> Self {
        let mut bytes = Zeroizing::new([0; MAX_BYTES]);
        fill(&mut bytes[..len]);
        Self { bytes, len }
    }
}

impl fmt::Debug for SharedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSecret").finish_non_exhaustive()
    }
}
