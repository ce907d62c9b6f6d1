//! The private key, from its seed or from its expanded encoding.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use limbs::ct::{Mask, declassify};
use limbs::lattice::dsa::{self, Poly, Q};
use limbs::lattice::{Buffer, Kernels, bits};
use limbs::registers::Scrub;
use zeroize::Zeroizing;

use super::encoding::{pack_signed, unpack_signed};
use super::{Level, T0_BITS, T0_LEN, T1_LEN, add, multiply, sample, subtract_from};
use crate::error::{Error, check_length};
use crate::matrix;
use crate::sponge::{SHAKE256, byte};

/// A private key, with everything worked out that does not depend on the message. That takes 32 to
/// 87 KiB. Wiped on drop.
pub struct SigningKey {
    pub(super) level: Level,
    /// ρ, K and tr in 32, 32 and 64 bytes, then s₁, s₂ and t₀.
    pub(super) expanded: Zeroizing<Vec<u8>>,
    public_key: Vec<u8>,
    // These four are transformed.
    pub(super) matrix: Vec<Poly>,
    pub(super) s1: Vec<Poly>,
    pub(super) minus_s2: Vec<Poly>,
    pub(super) t0: Vec<Poly>,
}

impl SigningKey {
    /// The key that 32 secret random bytes stand for (algorithm 6).
    pub fn from_seed(level: Level, seed: &[u8; 32]) -> Self {
        let _scrub = Scrub;
        let (kernels, set) = (Kernels::detect(), level.parameters());
        let mut seeds = Buffer::<u8, 128>::default();
        (SHAKE256.of([seed, byte(set.rows), byte(set.columns)])).write(kernels, &mut seeds.0);
        let mut s = vec![Poly::default(); set.columns + set.rows];
        sample::secrets(kernels, set, &seeds[32..96], &mut s);
        Self::derive(kernels, level, &seeds[..32], &seeds[96..], &s)
    }

    /// Reads the encoding of algorithm 24. It makes the key again from its secrets, and so finds
    /// the public key and checks the rest.
    pub fn from_expanded(level: Level, bytes: &[u8]) -> Result<Self, Error> {
        let _scrub = Scrub;
        check_length("expanded key", bytes, level.expanded_key_len())?;
        let (kernels, set) = (Kernels::detect(), level.parameters());
        let mut s = vec![Poly::default(); set.columns + set.rows];
        let mut too_large = Mask::FALSE;
        for (s, bytes) in s.iter_mut().zip(bytes[128..].chunks(set.s_len)) {
            unpack_signed(set.eta, bytes, s);
            too_large = too_large | dsa::reaches(kernels, s, set.eta + 1);
        }
        let key = Self::derive(kernels, level, &bytes[..32], &bytes[32..64], &s);
        // The caller learns the verdict.
        let is_sound = (!too_large & Mask::bytes_equal(&key.expanded, bytes)).declassify();
        is_sound.then_some(key).ok_or(Error::KeyMismatch)
    }

    /// The secret encoding of algorithm 24.
    pub fn expanded(&self) -> &[u8] {
        &self.expanded
    }

    /// The public key, in the standard's encoding.
    pub fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    pub(super) fn derive(kernels: Kernels, level: Level, rho: &[u8], k: &[u8], s: &[Poly]) -> Self {
        let set = level.parameters();
        let mut expanded = Zeroizing::new(vec![0; level.expanded_key_len()]);
        let (seeds, rest) = expanded.split_at_mut(128);
        let (s_bytes, t0_bytes) = rest.split_at_mut(s.len() * set.s_len);
        for (s, bytes) in s.iter().zip(s_bytes.chunks_mut(set.s_len)) {
            pack_signed(set.eta, s, bytes);
        }
        let mut public_key = vec![0; level.public_key_len()];
        let (seed, t1_bytes) = public_key.split_at_mut(32);
        seed.copy_from_slice(rho);
        declassify(seed);
        let mut matrix = vec![Poly::default(); set.rows * set.columns];
        let shape = (set.columns, set.columns);
        matrix::sample_vartime(kernels, seed, dsa::accept_vartime, &mut matrix, shape, None);

        let (mut s1, mut s2) = (s[..set.columns].to_vec(), s[set.columns..].to_vec());
        s1.iter_mut().for_each(|s1| dsa::transform(kernels, s1));
        let (mut t0, mut t1) = (vec![Poly::default(); set.rows], Poly::default());
        let half = 1 << (T0_BITS - 1);
        for (row, (t, s2)) in t0.iter_mut().zip(&mut s2).enumerate() {
            multiply(kernels, &matrix[row * set.columns..], &s1, t);
            add(t, s2);
            // Algorithm 35.
            for (t, t1) in t.iter_mut().zip(t1.iter_mut()) {
                let residue = t.wrapping_add(*t >> 31 & Q);
                *t1 = residue.wrapping_add(half - 1) >> T0_BITS;
                *t = residue.wrapping_sub(*t1 << T0_BITS);
            }
            bits::pack(&t1, &mut t1_bytes[row * T1_LEN..][..T1_LEN]);
            pack_signed(half, t, &mut t0_bytes[row * T0_LEN..][..T0_LEN]);
            dsa::transform(kernels, t);
            subtract_from(0, s2);
            dsa::transform(kernels, s2);
        }
        declassify(&mut public_key[..]);
        seeds[..32].copy_from_slice(rho);
        seeds[32..64].copy_from_slice(k);
        SHAKE256.of([&public_key]).write(kernels, &mut seeds[64..]);
        Self {
            level,
            expanded,
            public_key,
            matrix,
            s1,
            minus_s2: s2,
            t0,
        }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("SigningKey"))
            .field("level", &self.level)
            .finish_non_exhaustive()
    }
}
