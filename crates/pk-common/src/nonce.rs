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
        let mut key = Digest::new(&[0; Digest::MAX_LEN][..len]);
        let mut value = Digest::new(&[1; Digest::MAX_LEN][..len]);
        for round in [0, 1] {
            key = hash.hmac(&key, &[&value, &[round], secret, message, hedge]);
            value = hash.hmac(&key, &[&value]);
        }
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
            self.value = self.hash.hmac(&self.key, &[&self.value]);
        }
        self.drawn = true;
        for chunk in out.chunks_mut(self.value.len()) {
            self.value = self.hash.hmac(&self.key, &[&self.value]);
            chunk.copy_from_slice(&self.value[..chunk.len()]);
        }
    }
}
