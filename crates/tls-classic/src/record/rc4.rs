//! RC4 with HMAC-SHA1 (RFC 5246, section 6.2.3.1). RC4 indexes its state by secret bytes.

use std::ops::Range;

use limbs::ct::Mask;
use rc4::{KeyInit, Rc4, StreamCipher};

use super::mac::{RecordMac, TAG_LEN};
use super::{Context, KEY_LENGTHS, Keys};

pub(super) struct Rc4Sha {
    stream: Rc4,
    pub(super) mac: RecordMac,
}

impl Rc4Sha {
    pub(super) fn new(keys: &Keys<'_>) -> Self {
        Self {
            stream: Rc4::new_from_slice(keys.key).expect(KEY_LENGTHS),
            mac: RecordMac::new(keys.mac),
        }
    }

    /// Seals the content at `out[start..]`.
    pub(super) fn seal(&mut self, context: Context, out: &mut Vec<u8>, start: usize) {
        out.extend(self.mac.tag(context, &out[start..]));
        self.apply(&mut out[start..]);
    }

    /// Decrypts in place, and tells where the content is.
    pub(super) fn open(&mut self, context: Context, payload: &mut [u8]) -> Option<Range<usize>> {
        self.apply(payload);
        let (content, tag) = payload.split_last_chunk::<TAG_LEN>()?;
        // The peer learns the verdict anyway.
        let is_authentic = Mask::bytes_equal(tag, &self.mac.tag(context, content)).declassify();
        is_authentic.then_some(0..content.len())
    }

    pub(super) fn apply(&mut self, bytes: &mut [u8]) {
        self.stream.apply_keystream(bytes);
    }
}
