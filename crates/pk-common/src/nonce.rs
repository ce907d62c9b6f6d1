//! Signature nonces for DSA and ECDSA, from the HMAC_DRBG of RFC 6979.

use crate::{Digest, Hash};

/// Yields the candidates of RFC 6979, section 3.2. The caller takes the first in `[1, q)`.
pub struct NonceGenerator<'a> {
    hash: &'a dyn Hash,
    key: Digest,
    value: Digest,
    drawn: bool,
}

impl<'a> NonceGenerator<'a> {
    /// `secret` is `int2octets(x)` and `message` is `bits2octets(h1)`. `hedge` is the additional
    /// data of section 3.6: fresh randomness, or empty for a deterministic signature.
    pub fn new(hash: &'a dyn Hash, secret: &[u8], message: &[u8], hedge: &[u8]) -> Self {
        let len = hash.algorithm().output_len();
        let (zeros, ones) = (&[0; Digest::MAX_LEN][..len], &[1; Digest::MAX_LEN][..len]);
        let key = hash.hmac(zeros, &[ones, &[0], secret, message, hedge]);
        let (value, key) = hash.hmac_twice(&key, ones, [&[1], secret, message, hedge]);
        Self {
            hash,
            key,
            value,
            drawn: false,
        }
    }

    /// Fills `out` with the start of the next string T. The caller applies `bits2int`.
    pub fn next_candidate(&mut self, out: &mut [u8]) {
        if self.drawn {
            self.key = self.hash.hmac(&self.key, &[&self.value, &[0]]);
        }
        self.drawn = true;
        for (i, chunk) in out.chunks_mut(self.value.len()).enumerate() {
            self.value = match i {
                // A new key is followed by one value that is not output (steps g and h.3).
                0 => self.hash.hmac_twice(&self.key, &self.value, [&[]; 4]).1,
                _ => self.hash.hmac(&self.key, &[&self.value]),
            };
            chunk.copy_from_slice(&self.value[..chunk.len()]);
        }
    }
}
