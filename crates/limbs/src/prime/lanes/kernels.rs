//! The primes that have lane kernels, and the choice of vectors for each.

use alloc::boxed::Box;

use super::field::Field;
use super::{BATCH, End, Lanes, SHARES, Start, Summands, Total, Work, ladder, sum};
use crate::cpu::{Adx, Avx512, Ifma};
use crate::modulus::Words;
use crate::table::Plain;
use crate::tuning::Tuning;
use crate::vector::{Multiplier, Quad, Ymm, Zmm};
use crate::words;

/// A prime of whole words that is one less than a short sum of powers of two.
pub(super) trait SparsePrime: Copy + 'static {
    type Element: Plain;
    const BITS: usize;
    /// The sign and exponent of each power.
    const POWERS: &'static [(i64, usize)];
    const VALUE: Words;
}

#[derive(Clone, Copy)]
pub(super) struct P256;

impl SparsePrime for P256 {
    type Element = [u64; 4];
    const BITS: usize = 256;
    const POWERS: &'static [(i64, usize)] = &[(1, 256), (-1, 224), (1, 192), (1, 96)];
    const VALUE: Words =
        words::from_hex("ffffffff00000001 0000000000000000 00000000ffffffff ffffffffffffffff");
}

#[derive(Clone, Copy)]
pub(super) struct P384;

impl SparsePrime for P384 {
    type Element = [u64; 6];
    const BITS: usize = 384;
    const POWERS: &'static [(i64, usize)] = &[(1, 384), (-1, 128), (-1, 96), (1, 32)];
    const VALUE: Words = words::from_hex(
        "ffffffffffffffff ffffffffffffffff ffffffffffffffff
         fffffffffffffffe ffffffff00000000 00000000ffffffff",
    );
}

/// The best kernels for this prime and CPU, if there are any.
pub(in crate::prime) fn for_prime(p: &Words, work: Work) -> Option<&'static dyn Lanes> {
    let beat_mulx = || match (work, Tuning::current()) {
        (Work::Batch, _) | (_, Tuning::Vector) => true,
        (Work::VariableBase, Tuning::Scalar) => Avx512::detect().is_some(),
        (Work::FixedBase, Tuning::Scalar) => false,
    };
    match *p {
        P256::VALUE if beat_mulx() => for_cpu::<P256, 5, 9>(),
        P384::VALUE => for_cpu::<P384, 8, 14>(),
        _ => None,
    }
}

fn for_cpu<P: SparsePrime, const FEW: usize, const MANY: usize>() -> Option<&'static dyn Lanes> {
    Some(if let Some(ifma) = Ifma::detect() {
        kernels::<Ymm<Ifma>, Zmm<Ifma>, P, FEW>(ifma)
    } else if let Some(avx) = Avx512::detect() {
        kernels::<Ymm<Avx512>, Zmm<Avx512>, P, MANY>(avx)
    } else {
        kernels::<Ymm<Adx>, Ymm<Adx>, P, MANY>(Adx::detect()?)
    })
}

fn kernels<Four, Widest, P, const L: usize>(token: Four::Token) -> &'static dyn Lanes
where
    Four: Multiplier + Quad + 'static,
    Widest: Multiplier<Token = Four::Token> + 'static,
    P: SparsePrime,
{
    // Tokens have no size, so this allocates nothing.
    const { assert!(size_of::<Kernels<Four, Widest, P, L>>() == 0) };
    Box::leak(Box::new(Kernels::<Four, Widest, P, L> {
        four: Field::new(token),
        widest: Field::new(token),
    }))
}

/// `Four` is the vector for one operation, and `Widest` that for batches.
struct Kernels<Four: Multiplier, Widest: Multiplier, P, const L: usize> {
    four: Field<Four, P, L>,
    widest: Field<Widest, P, L>,
}

impl<Four, Widest, P, const L: usize> Lanes for Kernels<Four, Widest, P, L>
where
    Four: Multiplier + Quad,
    Widest: Multiplier,
    P: SparsePrime,
{
    fn ladder(&self, scalar: &Words, start: &Start) -> End {
        Four::enable(
            self.four.0,
            #[inline(always)]
            || ladder::spread(self.four, scalar, start),
        )
    }

    fn ladder_batch(&self, scalars: [&Words; BATCH], starts: &[Start; BATCH]) -> [End; BATCH] {
        let mut ends = [End::default(); BATCH];
        for first in (0..BATCH).step_by(Widest::WIDTH) {
            let (scalars, starts, ends) = (&scalars[first..], &starts[first..], &mut ends[first..]);
            Widest::enable(
                self.widest.0,
                #[inline(always)]
                || ladder::side_by_side(self.widest, scalars, starts, ends),
            );
        }
        ends
    }

    fn sums(&self, count: usize, summands: Summands<'_>) -> [Total; SHARES] {
        let mut totals = [Total::default(); SHARES];
        sums(self.four, count, summands, &mut totals);
        totals
    }

    fn sums_batch(&self, count: usize, summands: Summands<'_>) -> [Total; BATCH] {
        let mut totals = [Total::default(); BATCH];
        sums(self.widest, count, summands, &mut totals);
        totals
    }
}

#[inline(never)]
fn sums<V: Multiplier, P: SparsePrime, const L: usize>(
    field: Field<V, P, L>,
    count: usize,
    summands: Summands<'_>,
    totals: &mut [Total],
) {
    for (first, totals) in (0..).step_by(V::WIDTH).zip(totals.chunks_mut(V::WIDTH)) {
        V::enable(
            field.0,
            #[inline(always)]
            || sum::side_by_side(field, (first, count), summands, totals),
        );
    }
}
