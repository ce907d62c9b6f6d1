//! The small polynomials that are drawn from seeds.

use limbs::ct::Mask;
use limbs::lattice::dsa::{self, Poly};
use limbs::lattice::{Buffer, Kernels};

use super::Parameters;
use super::encoding::unpack_signed;
use crate::sponge::{self, Job, SHAKE256, byte};

fn stream(seed: &[u8], number: usize) -> Job<'_> {
    SHAKE256.of([seed, byte(number), byte(number >> 8)])
}

/// s₁ and then s₂ (algorithms 33 and 31).
pub(super) fn secrets(kernels: Kernels, set: &Parameters, seed: &[u8], polys: &mut [Poly]) {
    // With η = 2 the candidates below 15 count modulo 5, and n · 13 / 64 is their quotient.
    let (limit, reciprocal) = if set.eta == 2 { (15, 13) } else { (9, 0) };
    let mut jobs = (0..polys.len()).map(|number| stream(seed, number));
    sponge::run(kernels, &mut jobs, &mut |number, filled, block| {
        for candidate in block.iter().flat_map(|byte| [byte & 15, byte >> 4]) {
            let value = i32::from(candidate);
            polys[number][*filled] = set.eta - (value - 5 * ((value * reciprocal) >> 6));
            // A candidate that is thrown away says nothing of the others.
            *filled += usize::from(Mask::less(candidate.into(), limit).declassify());
            if *filled == 256 {
                return true;
            }
        }
        false
    });
}

/// Four masks, numbered from `first` (algorithm 34).
pub(super) fn masks(kernels: Kernels, set: &Parameters, seed: &[u8], first: usize, y: &mut [Poly]) {
    let mut bytes = Buffer::<u8, { 4 * 32 * 20 }>::default();
    let mut jobs = (first..first + 4).map(|number| stream(seed, number));
    sponge::write_each(kernels, &mut jobs, set.z_len, &mut bytes.0);
    for (y, bytes) in y[..4].iter_mut().zip(bytes.chunks(set.z_len)) {
        unpack_signed(set.gamma1, bytes, y);
    }
}

/// The challenge (algorithm 29), transformed. That of a rejected attempt stays secret, so it is
/// shuffled as two sets of bits, with no secret address.
pub(super) fn challenge(kernels: Kernels, set: &Parameters, commitment: &[u8], c: &mut Poly) {
    let [mut nonzero, mut negative]: [Buffer<u64, 4>; 2] = Default::default();
    let mut signs = None;
    let mut job = [SHAKE256.of([commitment])].into_iter();
    sponge::run(kernels, &mut job, &mut |_, placed, mut block| {
        let signs = *signs.get_or_insert_with(|| {
            let first;
            (first, block) = block.split_first_chunk().expect("a block is longer");
            u64::from_le_bytes(*first)
        });
        for j in block.iter().map(|&j| u64::from(j)) {
            let i = 256 - set.tau + *placed;
            // A candidate that is thrown away says nothing of the others.
            if Mask::less(i as u64, j).declassify() {
                continue;
            }
            let at_j = [0, 1, 2, 3].map(|word| Mask::equal(j >> 6, word).word() & 1 << (j & 63));
            let sign = Mask::from_bit(signs >> *placed);
            for (bits, new) in [(&mut nonzero, Mask::TRUE), (&mut negative, sign)] {
                let mut old = 0;
                for (word, at_j) in bits.iter_mut().zip(at_j) {
                    old |= *word & at_j;
                    *word ^= (*word ^ new.word()) & at_j;
                }
                bits[i / 64] |= (old >> (j & 63)) << (i % 64);
            }
            *placed += 1;
            if *placed == set.tau {
                return true;
            }
        }
        false
    });
    for (i, group) in c.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let [nonzero, negative] = [&nonzero, &negative].map(|bits| bits[i / 4] >> (i % 4 * 16));
        for (bit, x) in group.iter_mut().enumerate() {
            *x = (nonzero as i32 >> bit & 1) - 2 * (negative as i32 >> bit & 1);
        }
    }
    dsa::transform(kernels, c);
}
