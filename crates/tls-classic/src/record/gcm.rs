//! AES-GCM records (RFC 5288).

use std::ops::Range;

use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, Tag, UnboundKey};

use super::{Context, KEY_LENGTHS, Keys};

pub(super) const SALT_LEN: usize = 4;
pub(super) const PREFIX_LEN: usize = 8;
const TAG_LEN: usize = 16;

pub(super) struct Gcm {
    key: LessSafeKey,
    salt: [u8; SALT_LEN],
}

impl Gcm {
    pub(super) fn new(keys: &Keys<'_>) -> Self {
        Self {
            key: LessSafeKey::new(UnboundKey::new(&AES_128_GCM, keys.key).expect(KEY_LENGTHS)),
            salt: keys.iv.try_into().expect(KEY_LENGTHS),
        }
    }

    /// Seals `out[start..]`, which holds room for the prefix and then the content.
    pub(super) fn seal(&self, context: Context, out: &mut Vec<u8>, start: usize) {
        let (prefix, content) = out[start..].split_at_mut(PREFIX_LEN);
        prefix.copy_from_slice(&context.sequence.to_be_bytes());
        let tag = self.encrypt(context, content);
        out.extend_from_slice(tag.as_ref());
    }

    pub(super) fn encrypt(&self, context: Context, content: &mut [u8]) -> Tag {
        let nonce = self.nonce(&context.sequence.to_be_bytes());
        let header = Aad::from(context.header(content.len() as u64));
        (self.key.seal_in_place_separate_tag(nonce, header, content))
            .expect("a record is far below GCM's length limit")
    }

    /// Decrypts in place, and tells where the content is.
    pub(super) fn open(&self, context: Context, payload: &mut [u8]) -> Option<Range<usize>> {
        let (prefix, sealed) = payload.split_first_chunk_mut()?;
        let len = sealed.len().checked_sub(TAG_LEN)?;
        let header = Aad::from(context.header(len as u64));
        (self.key.open_in_place(self.nonce(prefix), header, sealed)).ok()?;
        Some(PREFIX_LEN..PREFIX_LEN + len)
    }

    fn nonce(&self, prefix: &[u8; PREFIX_LEN]) -> Nonce {
        let mut nonce = [0; SALT_LEN + PREFIX_LEN];
        nonce[..SALT_LEN].copy_from_slice(&self.salt);
        nonce[SALT_LEN..].copy_from_slice(prefix);
        Nonce::assume_unique_for_key(nonce)
    }
}
