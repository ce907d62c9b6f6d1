//! The primes that have lane kernels, and the choice of vectors for each.

use alloc::boxed::Box;

use super::field::Field;
use super::{BATCH, BatchLanes, End, Lanes, SHARES, Start, Summands, Total, Work, ladder, sum};
use crate::cpu::{Adx, Avx512, Ifma};
use crate::modulus::Words;
use crate::table::Plain;
use crate::tuning::Tuning;
use crate::vector::{Multiplier, Quad, Ymm, Zmm};
use crate::words;

/// A prime p for which `SIGN` · p is one less than a short sum of powers of two.
pub(super) trait SparsePrime: Copy + 'static {
    type Element: Plain;
    const WORDS: usize = size_of::<Self::Element>() / 8;
    const BITS: usize;
    const SIGN: i64 = 1;
    /// The sign and exponent of each power, from the highest down.
    const POWERS: &'static [(i64, usize)];
    const VALUE: Words;
}

#[derive(Clone, Copy)]
pub(super) struct P224;

impl SparsePrime for P224 {
    type Element = [u64; 4];
    const BITS: usize = 224;
    const SIGN: i64 = -1;
    const POWERS: &'static [(i64, usize)] = &[(-1, 224), (1, 96)];
    const VALUE: Words =
        words::from_hex("ffffffff ffffffffffffffff ffffffff00000000 0000000000000001");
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
        (_, Tuning::Vector) => true,
        (Work::VariableBase, Tuning::Scalar) => Avx512::detect().is_some(),
        (Work::FixedBase, Tuning::Scalar) => false,
    };
    match *p {
        P224::VALUE if beat_mulx() => four_lanes::<P224, 5, 8>(),
        P256::VALUE if beat_mulx() => four_lanes::<P256, 5, 9>(),
        P384::VALUE => four_lanes::<P384, 8, 14>(),
        _ => None,
    }
}

/// The same for batches, which always win.
pub(in crate::prime) fn for_batches(p: &Words) -> Option<&'static dyn BatchLanes> {
    match *p {
        P256::VALUE => widest::<P256, 5, 9>(),
        P384::VALUE => widest::<P384, 8, 14>(),
        _ => None,
    }
}

fn four_lanes<P: SparsePrime, const FEW: usize, const MANY: usize>() -> Option<&'static dyn Lanes> {
    Some(if let Some(ifma) = Ifma::detect() {
        kernels::<Ymm<Ifma>, P, FEW>(ifma)
    } else if let Some(avx) = Avx512::detect() {
        kernels::<Ymm<Avx512>, P, MANY>(avx)
    } else {
        kernels::<Ymm<Adx>, P, MANY>(Adx::detect()?)
    })
}

fn widest<P: SparsePrime, const FEW: usize, const MANY: usize>() -> Option<&'static dyn BatchLanes>
{
    Some(if let Some(ifma) = Ifma::detect() {
        kernels::<Zmm<Ifma>, P, FEW>(ifma)
    } else if let Some(avx) = Avx512::detect() {
        kernels::<Zmm<Avx512>, P, MANY>(avx)
    } else {
        kernels::<Ymm<Adx>, P, MANY>(Adx::detect()?)
    })
}

fn kernels<V: Multiplier, P: SparsePrime, const L: usize>(
    token: V::Token,
) -> &'static Field<V, P, L> {
    // Tokens have no size, so this allocates nothing.
    const { assert!(size_of::<Field<V, P, L>>() == 0) };
    Box::leak(Box::new(Field::new(token)))
}

impl<V: Multiplier + Quad, P: SparsePrime, const L: usize> Lanes for Field<V, P, L> {
    fn ladder(&self, scalar: &Words, start: &Start) -> End {
        V::enable(
            self.0,
            #[inline(always)]
            || ladder::spread(*self, scalar, start),
        )
    }

    fn sums(&self, count: usize, summands: Summands<'_>) -> [Total; SHARES] {
        let mut totals = [Total::default(); SHARES];
        sums(*self, count, summands, &mut totals);
        totals
    }
}

impl<V: Multiplier, P: SparsePrime, const L: usize> BatchLanes for Field<V, P, L> {
    fn ladders(&self, scalars: [&Words; BATCH], starts: &[Start; BATCH]) -> [End; BATCH] {
        let mut ends = [End::default(); BATCH];
        for first in (0..BATCH).step_by(V::WIDTH) {
            let (scalars, starts, ends) = (&scalars[first..], &starts[first..], &mut ends[first..]);
            V::enable(
                self.0,
                #[inline(always)]
                || ladder::side_by_side(*self, scalars, starts, ends),
            );
        }
        ends
    }

    fn sums(&self, count: usize, summands: Summands<'_>) -> [Total; BATCH] {
        let mut totals = [Total::default(); BATCH];
        sums(*self, count, summands, &mut totals);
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
