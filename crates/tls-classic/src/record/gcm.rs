//! AES-GCM records (RFC 5288).

use std::ops::Range;

use tls_suites::cipher::{Algorithm, Key, TAG_LEN};

use super::{Context, KEY_LENGTHS, Keys};

pub(super) const SALT_LEN: usize = 4;
pub(super) const PREFIX_LEN: usize = 8;

pub(super) struct Gcm {
    key: Key,
    salt: [u8; SALT_LEN],
}

impl Gcm {
    pub(super) fn new(keys: &Keys<'_>) -> Self {
        Self {
            key: Key::new(Algorithm::Aes128Gcm, keys.key).expect(KEY_LENGTHS),
            salt: keys.iv.try_into().expect(KEY_LENGTHS),
        }
    }

    /// Seals `out[start..]`, which holds room for the prefix and then the content.
    pub(super) fn seal(&self, context: Context, out: &mut Vec<u8>, start: usize) {
        let (prefix, content) = out[start..].split_at_mut(PREFIX_LEN);
        prefix.copy_from_slice(&context.sequence.to_be_bytes());
        let tag = self.encrypt(context, content);
        out.extend_from_slice(&tag);
    }

    pub(super) fn encrypt(&self, context: Context, content: &mut [u8]) -> [u8; TAG_LEN] {
        let nonce = self.nonce(&context.sequence.to_be_bytes());
        self.key
            .seal(nonce, &context.header(content.len() as u64), content)
    }

    /// Decrypts in place, and tells where the content is.
    pub(super) fn open(&self, context: Context, payload: &mut [u8]) -> Option<Range<usize>> {
        let (prefix, sealed) = payload.split_first_chunk_mut()?;
        let len = sealed.len().checked_sub(TAG_LEN)?;
        self.key
            .open(self.nonce(prefix), &context.header(len as u64), sealed)?;
        Some(PREFIX_LEN..PREFIX_LEN + len)
    }

    fn nonce(&self, prefix: &[u8; PREFIX_LEN]) -> [u8; SALT_LEN + PREFIX_LEN] {
        let mut nonce = [0; SALT_LEN + PREFIX_LEN];
        nonce[..SALT_LEN].copy_from_slice(&self.salt);
        nonce[SALT_LEN..].copy_from_slice(prefix);
        nonce
    }
}
