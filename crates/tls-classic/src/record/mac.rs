//! HMAC-SHA1 of a record (RFC 5246, section 6.2.3.1).

use hmac::{Hmac, KeyInit, Mac};
use limbs::ct::Mask;
use sha1::Sha1;
use zeroize::Zeroizing;

use super::Context;

pub(super) const TAG_LEN: usize = 20;
const BLOCK_LEN: usize = 64;

/// The MAC of content whose length is public.
pub(super) struct RecordMac(Hmac<Sha1>);

impl RecordMac {
    pub(super) fn new(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes any key"))
    }

    pub(super) fn tag(&self, context: Context, content: &[u8]) -> [u8; TAG_LEN] {
        let mac = (self.0.clone()).chain_update(context.header(content.len() as u64));
        mac.chain_update(content).finalize().into_bytes().into()
    }
}

/// The same MAC, for content whose length is secret. It needs SHA-1's bare compression function.
pub(super) struct SecretLengthMac {
    inner: Zeroizing<State>,
    outer: Zeroizing<State>,
}

type State = [u32; 5];

impl SecretLengthMac {
    pub(super) fn new(key: &[u8]) -> Self {
        let absorb_key = |pad: u8| {
            let mut block = Zeroizing::new([pad; BLOCK_LEN]);
            block.iter_mut().zip(key).for_each(|(pad, key)| *pad ^= key);
            // FIPS 180-4, section 5.3.1.
            let mut state = [0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0];
            compress(&mut state, std::slice::from_ref(&block));
            Zeroizing::new(state)
        };
        Self {
            inner: absorb_key(0x36),
            outer: absorb_key(0x5c),
        }
    }

    /// The MAC of `content[..len]`. Only `len` is secret; it is at least `shortest`.
    pub(super) fn tag(
        &self,
        context: Context,
        content: &[u8],
        shortest: usize,
        len: u64,
    ) -> [u8; TAG_LEN] {
        let header = context.header(len);
        let block_at = |index: usize| {
            let mut block = [0; BLOCK_LEN];
            let rest = header.iter().chain(content).skip(index * BLOCK_LEN);
            block
                .iter_mut()
                .zip(rest)
                .for_each(|(to, from)| *to = *from);
            block
        };

        // These blocks are message whatever the length is.
        let mut state = *self.inner;
        let certain = (header.len() + shortest) / BLOCK_LEN;
        if certain > 0 {
            compress(&mut state, &[block_at(0)]);
            let rest = &content[BLOCK_LEN - header.len()..];
            compress(&mut state, &rest.as_chunks().0[..certain - 1]);
        }

        // Any of the others may be the last. Hash them all, and keep the state after the right one.
        let end = len.wrapping_add(header.len() as u64);
        let last = end.wrapping_add(8) >> BLOCK_LEN.ilog2();
        let mut kept = State::default();
        for index in certain..=(header.len() + content.len() + 8) / BLOCK_LEN {
            let is_last = Mask::equal(index as u64, last);
            compress(&mut state, &[pad(block_at(index), index, end, is_last)]);
            for (kept, word) in kept.iter_mut().zip(state) {
                *kept |= word & is_last.word() as u32;
            }
        }

        let mut block = [0; BLOCK_LEN];
        block[..TAG_LEN].copy_from_slice(&digest(kept));
        let mut state = *self.outer;
        compress(&mut state, &[pad(block, 0, TAG_LEN as u64, Mask::TRUE)]);
        digest(state)
    }
}

/// Applies SHA-1's padding to block `index` of a message of `end` bytes that follows the key block.
fn pad(mut block: [u8; BLOCK_LEN], index: usize, end: u64, is_last: Mask) -> [u8; BLOCK_LEN] {
    for (position, byte) in ((index * BLOCK_LEN) as u64..).zip(&mut block) {
        let filler = Mask::equal(position, end).select(0x80, 0);
        *byte = Mask::less(position, end).select((*byte).into(), filler) as u8;
    }
    let bits = is_last.select(end.wrapping_add(BLOCK_LEN as u64) << 3, 0);
    for (byte, length) in block[BLOCK_LEN - 8..].iter_mut().zip(bits.to_be_bytes()) {
        *byte |= length;
    }
    block
}

fn digest(state: State) -> [u8; TAG_LEN] {
    std::array::from_fn(|index| state[index / 4].to_be_bytes()[index % 4])
}

fn compress(state: &mut State, blocks: &[[u8; BLOCK_LEN]]) {
    #[cfg(test)]
    COMPRESSIONS.set(COMPRESSIONS.get() + blocks.len());
    sha1::block_api::compress(state, blocks);
}

#[cfg(test)]
thread_local! {
    pub(super) static COMPRESSIONS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
