//! Signing (algorithm 7).

use alloc::vec;
use alloc::vec::Vec;
use core::slice;

use limbs::ct::{Mask, declassify};
use limbs::lattice::dsa::{self, Poly};
use limbs::lattice::{Buffer, Kernels, bits};
use limbs::registers::Scrub;
use pk_common::Random;

use super::encoding::{pack_hints_vartime, pack_signed};
use super::{SigningKey, add, multiply, representative, sample};
use crate::Error;
use crate::sponge::SHAKE256;

/// More than appendix C asks for, and few enough that no mask's number passes 16 bits.
const MAX_ATTEMPTS: usize = 1000;

impl SigningKey {
    /// Signs `message` (algorithm 2).
    pub fn sign(&self, message: &[u8], rng: &mut dyn Random) -> Result<Vec<u8>, Error> {
        let _scrub = Scrub;
        let (kernels, set) = (Kernels::detect(), self.level.parameters());
        let (k, key_hash) = (&self.expanded[32..64], &self.expanded[64..128]);
        let (mut hedge, mut seed) = (Buffer::<u8, 32>::default(), Buffer::<u8, 64>::default());
        rng.fill(&mut hedge.0)?;
        let mu = representative(kernels, key_hash, message);
        SHAKE256.of([k, &hedge.0, &mu]).write(kernels, &mut seed.0);

        let polys = |count| vec![Poly::default(); count];
        let mut attempt = Attempt {
            key: self,
            kernels,
            commitment: Buffer::default(),
            z: polys(set.columns),
            low: polys(set.rows),
            high: polys(set.rows),
        };
        // Masks are drawn four at a time, and those left over go to the next attempt.
        let (mut masks, mut drawn) = (polys(set.columns + 3), 0);
        for first in (0..MAX_ATTEMPTS).map(|attempt| attempt * set.columns) {
            while drawn < first + set.columns {
                sample::masks(kernels, set, &seed.0, drawn, &mut masks[drawn - first..]);
                drawn += 4;
            }
            let (y, spare) = masks[..drawn - first].split_at_mut(set.columns);
            attempt.commit(&mu, y);
            if attempt.respond(y).is_some() {
                return Ok(attempt.encode());
            }
            (y.iter_mut().zip(spare)).for_each(|(y, spare)| y.0 = spare.0);
        }
        Err(Error::AttemptsExhausted)
    }
}

struct Attempt<'a> {
    key: &'a SigningKey,
    kernels: Kernels,
    commitment: Buffer<u8, 64>,
    /// The transformed masks, and then the response.
    z: Vec<Poly>,
    /// The low parts of w, and then the hints.
    low: Vec<Poly>,
    high: Vec<Poly>,
}

impl Attempt<'_> {
    fn commit(&mut self, mu: &[u8], y: &[Poly]) {
        let (kernels, set) = (self.kernels, self.key.level.parameters());
        for (z, y) in self.z.iter_mut().zip(y) {
            z.0 = y.0;
            dsa::transform(kernels, z);
        }
        let mut w1 = Buffer::<u8, 1024>::default();
        let w1 = &mut w1[..set.rows * set.w1_len];
        for (row, bytes) in w1.chunks_mut(set.w1_len).enumerate() {
            let (low, high) = (&mut self.low[row], &mut self.high[row]);
            multiply(kernels, &self.key.matrix[row * set.columns..], &self.z, low);
            set.rounding.decompose(kernels, low, high);
            bits::pack(high, bytes);
        }
        (SHAKE256.of([mu, w1])).write(kernels, &mut self.commitment[..set.commitment_len]);
    }

    /// Gives up at the first polynomial that is out of bounds. The chance of that for z and for the
    /// low parts does not depend on the key, and t₀ and the hints need not be secret.
    fn respond(&mut self, y: &[Poly]) -> Option<()> {
        let (key, kernels, set) = (self.key, self.kernels, self.key.level.parameters());
        let (mut c, mut product) = (Poly::default(), Poly::default());
        sample::challenge(kernels, set, &self.commitment[..set.commitment_len], &mut c);
        let times_c = |poly: &Poly, out: &mut Poly| {
            multiply(kernels, slice::from_ref(&c), slice::from_ref(poly), out);
        };
        let check_below =
            |poly: &Poly, bound| (!dsa::reaches(kernels, poly, bound).declassify()).then_some(());

        // This is the likeliest to fail. Within the bound, taking cs₂ from the low parts of w gives
        // those of w − cs₂.
        for (low, minus_s2) in self.low.iter_mut().zip(&key.minus_s2) {
            times_c(minus_s2, &mut product);
            add(low, &product);
            check_below(low, set.rounding.gamma2 - set.beta)?;
        }
        for ((z, s1), y) in self.z.iter_mut().zip(&key.s1).zip(y) {
            times_c(s1, z);
            add(z, y);
            check_below(z, set.gamma1 - set.beta)?;
        }
        let mut hints = 0u64;
        for ((low, high), t0) in self.low.iter_mut().zip(&self.high).zip(&key.t0) {
            times_c(t0, &mut product);
            check_below(&product, set.rounding.gamma2)?;
            add(low, &product);
            hints = hints.wrapping_add(set.rounding.make_hints(kernels, low, high));
        }
        (!Mask::less(set.omega as u64, hints).declassify()).then_some(())
    }

    /// Algorithm 26. What it writes is public from here on.
    fn encode(&mut self) -> Vec<u8> {
        let (level, set) = (self.key.level, self.key.level.parameters());
        let mut signature = vec![0; level.signature_len()];
        let (commitment, rest) = signature.split_at_mut(set.commitment_len);
        let (z_bytes, hint_bytes) = rest.split_at_mut(set.columns * set.z_len);
        commitment.copy_from_slice(&self.commitment[..set.commitment_len]);
        for (z, bytes) in self.z.iter().zip(z_bytes.chunks_mut(set.z_len)) {
            pack_signed(set.gamma1, z, bytes);
        }
        declassify(&mut self.low[..]);
        pack_hints_vartime(&self.low, hint_bytes);
        declassify(&mut signature[..]);
        signature
    }
}
