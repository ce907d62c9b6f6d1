//! AES-GCM (NIST SP 800-38D) in 512-bit vectors, with a 96-bit nonce and a 128-bit tag.
//!
//! It has no portable twin: other CPUs use ring, which has no code for these vectors.

mod aes;
mod ghash;

use alloc::boxed::Box;
use core::arch::x86_64::*;
use core::mem::transmute;

use self::aes::{Counter, RoundKeys};
use self::ghash::Powers;
use crate::cpu::Ifma;
use crate::ct::Mask;
use crate::registers::Scrub;

pub type Tag = [u8; 16];
pub type Nonce = [u8; 12];

/// Four blocks.
const VECTOR: usize = 64;
/// The bytes that share one reduction of the hash.
const CHUNK: usize = 4 * VECTOR;

/// An expanded key, which is wiped on drop.
pub struct Key {
    rounds: RoundKeys,
    powers: Powers,
    _proof: Ifma,
}

impl Key {
    /// Made in the box, since a move would leave a copy that nothing wipes.
    ///
    /// # Panics
    /// Unless `key` has 16 or 32 bytes.
    pub fn new(proof: Ifma, key: &[u8]) -> Box<Self> {
        let _scrub = Scrub;
        let mut this = Box::new(Self {
            rounds: RoundKeys::BLANK,
            powers: Powers::BLANK,
            _proof: proof,
        });
        // SAFETY: the token proves that the CPU has the instructions.
        unsafe { this.expand(key) };
        this
    }

    /// Encrypts `text`, which must be shorter than 4 GiB.
    pub fn seal(&self, nonce: &Nonce, header: &[u8], text: &mut [u8]) -> Tag {
        let _scrub = Scrub;
        // SAFETY: the key holds the token.
        unsafe { self.crypt::<true>(nonce, header, text) }
    }

    /// Decrypts `text` if `tag` is right. Otherwise it is left as zeros.
    #[must_use]
    pub fn open(&self, nonce: &Nonce, header: &[u8], text: &mut [u8], tag: &Tag) -> bool {
        let _scrub = Scrub;
        // SAFETY: the key holds the token.
        let expected = unsafe { self.crypt::<false>(nonce, header, text) };
        let difference = u128::from_ne_bytes(expected) ^ u128::from_ne_bytes(*tag);
        // The peer learns this from the alert.
        let is_right = Mask::is_zero(difference as u64 | (difference >> 64) as u64).declassify();
        if !is_right {
            text.fill(0);
        }
        is_right
    }

    #[target_feature(enable = "avx512bw,avx512vl,vaes,vpclmulqdq")]
    fn expand(&mut self, key: &[u8]) {
        self.rounds.expand(key);
        let [hash_key] = self.rounds.encrypt([_mm512_setzero_si512()]);
        self.powers.set(hash_key);
    }

    #[target_feature(enable = "avx512bw,avx512vl,vaes,vpclmulqdq")]
    fn crypt<const SEALING: bool>(&self, nonce: &Nonce, header: &[u8], text: &mut [u8]) -> Tag {
        assert!(u32::try_from(text.len()).is_ok(), "the counter would wrap");
        let bits = _mm_set_epi64x(8 * header.len() as i64, 8 * text.len() as i64);
        let (mut counter, first) = Counter::start(nonce);
        let [tag_mask] = self.rounds.encrypt([first]);

        let mut hash = _mm512_setzero_si512();
        for part in header.chunks(CHUNK) {
            hash = self.powers.absorb(hash, part.len(), load(part));
        }
        let (chunks, rest) = text.as_chunks_mut::<CHUNK>();
        // A chunk is hashed a turn late, so that the multiplier does not wait for the cipher.
        let mut unhashed = None;
        for chunk in chunks {
            let (input, output) = self.apply_stream(&mut counter, chunk);
            if let Some(blocks) = unhashed.replace(if SEALING { output } else { input }) {
                hash = self.powers.absorb_in_lanes(hash, blocks);
            }
        }
        if let Some(blocks) = unhashed {
            hash = self.powers.absorb(hash, CHUNK, blocks);
        }
        if !rest.is_empty() {
            let (input, output) = self.apply_stream(&mut counter, rest);
            let blocks = if SEALING { output } else { input };
            hash = self.powers.absorb(hash, rest.len(), blocks);
        }
        let tag = _mm512_xor_si512(self.powers.finish(hash, bits), tag_mask);
        // SAFETY: both are 16 plain bytes.
        unsafe { transmute(_mm512_castsi512_si128(tag)) }
    }

    /// Encrypts or decrypts up to a chunk. Returns it before and after, padded with zeros.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,vaes,vpclmulqdq")]
    fn apply_stream(&self, counter: &mut Counter, text: &mut [u8]) -> (Chunk, Chunk) {
        let input = load(text);
        let mut output = self.rounds.encrypt(counter.next_chunk());
        for (i, vector) in output.iter_mut().enumerate() {
            let present = present(text.len(), i);
            *vector = _mm512_maskz_mov_epi8(present, _mm512_xor_si512(*vector, input[i]));
            let start = text.as_mut_ptr().wrapping_add(i * VECTOR);
            // SAFETY: the mask keeps the store within `text`.
            unsafe { _mm512_mask_storeu_epi8(start.cast(), present, *vector) };
        }
        (input, output)
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        (self.rounds, self.powers) = (RoundKeys::BLANK, Powers::BLANK);
        zeroize::optimization_barrier(self);
    }
}

type Chunk = [__m512i; 4];

// SAFETY: any bytes are a vector.
const ZERO: __m128i = unsafe { transmute(0u128) };

/// The bytes of vector `index` that lie within `len`.
#[inline(always)]
fn present(len: usize, index: usize) -> u64 {
    let count = len.saturating_sub(index * VECTOR).min(VECTOR);
    ((1u128 << count) - 1) as u64
}

/// Up to a chunk, padded with zeros.
#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8]) -> Chunk {
    let mut vectors = [_mm512_setzero_si512(); 4];
    for (i, vector) in vectors.iter_mut().enumerate() {
        let start = bytes.as_ptr().wrapping_add(i * VECTOR);
        // SAFETY: the mask keeps the load within `bytes`.
        *vector = unsafe { _mm512_maskz_loadu_epi8(present(bytes.len(), i), start.cast()) };
    }
    vectors
}

/// Reverses the bytes of each block.
#[inline]
#[target_feature(enable = "avx512bw")]
fn reverse(blocks: __m512i) -> __m512i {
    let order = _mm_set_epi64x(0x0001_0203_0405_0607, 0x0809_0a0b_0c0d_0e0f);
    _mm512_shuffle_epi8(blocks, _mm512_broadcast_i32x4(order))
}
