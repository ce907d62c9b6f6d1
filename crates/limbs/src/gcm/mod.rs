//! AES-GCM (NIST SP 800-38D) in 512-bit vectors, with a 96-bit nonce and a 128-bit tag.
//!
//! It has no portable twin: other CPUs use ring, which has no code for these vectors.

mod aes;
mod ghash;

use alloc::boxed::Box;
use core::arch::x86_64::*;
use core::array::from_mut;
use core::mem::transmute;

use self::aes::{Counter, RoundKeys};
use self::ghash::{Powers, Products};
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
        let mut hash_key = _mm512_setzero_si512();
        self.rounds.encrypt(from_mut(&mut hash_key));
        self.powers.set(hash_key);
    }

    #[target_feature(enable = "avx512bw,avx512vl,vaes,vpclmulqdq")]
    fn crypt<const SEALING: bool>(&self, nonce: &Nonce, header: &[u8], text: &mut [u8]) -> Tag {
        assert!(u32::try_from(text.len()).is_ok(), "the counter would wrap");
        let bits = _mm_set_epi64x(8 * header.len() as i64, 8 * text.len() as i64);
        let (mut counter, mut tag_mask) = Counter::start(nonce);
        self.rounds.encrypt(from_mut(&mut tag_mask));

        let mut hash = _mm512_setzero_si512();
        for part in header.chunks(CHUNK) {
            hash = self.powers.absorb(hash, part.len(), load(part));
        }
        // Eight vectors keep the cipher's units busy, where four would wait for their own rounds.
        let (pairs, rest) = text.as_chunks_mut::<{ 2 * CHUNK }>();
        if let Some((first, later)) = pairs.split_first_mut() {
            let mut stream = counter.next();
            self.rounds.encrypt(&mut stream);
            let mut unhashed = apply_pair::<SEALING>(stream, first);
            for pair in later {
                // Each pair is hashed between the rounds of the next, which use other units.
                let (mut stream, mut sum) = (counter.next(), Products::zero());
                self.rounds.encrypt_between(&mut stream, |round| {
                    if let Some(vector) = 8usize.checked_sub(round) {
                        self.powers
                            .add_in_lanes(&mut sum, hash, unhashed.as_flattened(), vector);
                    }
                });
                hash = sum.reduce();
                unhashed = apply_pair::<SEALING>(stream, pair);
            }
            hash = self.powers.absorb_pair(hash, unhashed);
        }
        for part in rest.chunks_mut(CHUNK) {
            let mut stream = counter.next();
            self.rounds.encrypt(&mut stream);
            hash = self
                .powers
                .absorb(hash, part.len(), apply::<SEALING>(stream, part));
        }
        let tag = _mm512_xor_si512(self.powers.finish(hash, bits), tag_mask);
        // SAFETY: both are 16 plain bytes.
        unsafe { transmute(_mm512_castsi512_si128(tag)) }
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

#[inline]
#[target_feature(enable = "avx512bw")]
fn apply_pair<const SEALING: bool>(stream: [__m512i; 8], text: &mut [u8; 2 * CHUNK]) -> [Chunk; 2] {
    let (stream, (first, second)) = (stream.as_chunks().0, text.split_at_mut(CHUNK));
    [
        apply::<SEALING>(stream[0], first),
        apply::<SEALING>(stream[1], second),
    ]
}

/// Encrypts or decrypts up to a chunk. Returns its ciphertext, padded with zeros.
#[inline]
#[target_feature(enable = "avx512bw")]
fn apply<const SEALING: bool>(stream: Chunk, text: &mut [u8]) -> Chunk {
    let mut vectors = load(text);
    unroll!(i in [0 1 2 3] {
        if let Some(present) = present(text.len(), i) {
            let output = _mm512_maskz_mov_epi8(present, _mm512_xor_si512(stream[i], vectors[i]));
            // SAFETY: the mask keeps the store within `text`.
            unsafe { _mm512_mask_storeu_epi8(text[i * VECTOR..].as_mut_ptr().cast(), present, output) };
            if SEALING {
                vectors[i] = output;
            }
        }
    });
    vectors
}

/// Up to a chunk, padded with zeros.
#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8]) -> Chunk {
    let mut vectors = [_mm512_setzero_si512(); 4];
    unroll!(i in [0 1 2 3] {
        if let Some(present) = present(bytes.len(), i) {
            // SAFETY: the mask keeps the load within `bytes`.
            vectors[i] = unsafe { _mm512_maskz_loadu_epi8(present, bytes[i * VECTOR..].as_ptr().cast()) };
        }
    });
    vectors
}

/// The bytes of vector `index` that lie within `len`. One with none is skipped, as even a masked
/// access to a page that was never touched takes hundreds of cycles.
#[inline(always)]
fn present(len: usize, index: usize) -> Option<u64> {
    let count = len.saturating_sub(index * VECTOR).min(VECTOR);
    (count > 0).then(|| u64::MAX >> (VECTOR - count))
}

/// Keeps a value's place among other such calls. The compiler would put all the hashing after all the
/// rounds, too far apart for the CPU to overlap them.
#[inline]
#[target_feature(enable = "avx512bw")]
fn pin(vector: &mut __m512i) {
    // SAFETY: the template is a comment, so it executes nothing.
    unsafe {
        core::arch::asm!(
            "/* {} */",
            inout(zmm_reg) * vector,
            options(nomem, nostack, preserves_flags)
        )
    };
}

/// Reverses the bytes of each block.
#[inline]
#[target_feature(enable = "avx512bw")]
fn reverse(blocks: __m512i) -> __m512i {
    let order = _mm_set_epi64x(0x0001_0203_0405_0607, 0x0809_0a0b_0c0d_0e0f);
    _mm512_shuffle_epi8(blocks, _mm512_broadcast_i32x4(order))
}
