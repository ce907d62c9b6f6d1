//! Bringing a product back to N words, modulo F = x^(64N) + tail.

use super::Field;
use super::pair::{Pair, pack};
use crate::modulus::MAX_WORDS;

/// A product whose pair `k + 1` starts at word `k`, so that neighbours overlap.
pub(super) type Columns<P> = [P; 2 * MAX_WORDS + 3];

pub(super) trait Reduction: Copy + Sync {
    fn reduce<P: Pair, const N: usize, const H: usize>(
        field: &Field,
        token: P::Token,
        sum: Columns<P>,
    ) -> [P; H];
}

/// For any polynomial, by Barrett's method, whose estimate of the quotient is exact here.
#[derive(Clone, Copy)]
pub(super) struct Barrett;

impl Reduction for Barrett {
    #[inline(always)]
    fn reduce<P: Pair, const N: usize, const H: usize>(
        field: &Field,
        token: P::Token,
        mut sum: Columns<P>,
    ) -> [P; H] {
        let mut estimate = sum;
        let reciprocal = pack::<P, H>(token, &field.reciprocal);
        let high = gather::<P, H>(&sum, N);
        accumulate::<P, N, N, N, { 2 * MAX_WORDS }>(&mut estimate, &high, &reciprocal);
        let quotient = gather::<P, H>(&estimate, N);
        accumulate::<P, N, N, 0, N>(&mut sum, &quotient, &pack::<P, H>(token, &field.tail));
        gather(&sum, 0)
    }
}

/// For x^M + x^A + x^B + x^C + 1 alone. A trinomial leaves out B and C, whose terms then cancel.
#[derive(Clone, Copy)]
pub(super) struct Sparse<const M: usize, const A: usize, const B: usize = 0, const C: usize = 0>;

impl<const M: usize, const A: usize, const B: usize, const C: usize> Reduction
    for Sparse<M, A, B, C>
{
    /// A tail of under half the length is its own reciprocal, and a product by it is a few shifts.
    #[inline(always)]
    fn reduce<P: Pair, const N: usize, const H: usize>(
        field: &Field,
        token: P::Token,
        mut sum: Columns<P>,
    ) -> [P; H] {
        const { assert!(2 * (A + 64 * N - M) < 64 * N) };
        let mut estimate = sum;
        Self::add_times_tail::<P, N, H>(field, token, &mut estimate, &gather(&sum, N));
        Self::add_times_tail::<P, N, H>(field, token, &mut sum, &gather(&estimate, N));
        gather(&sum, 0)
    }
}

impl<const M: usize, const A: usize, const B: usize, const C: usize> Sparse<M, A, B, C> {
    #[inline(always)]
    fn add_times_tail<P: Pair, const N: usize, const H: usize>(
        field: &Field,
        token: P::Token,
        sum: &mut Columns<P>,
        factor: &[P; H],
    ) {
        // One instruction beats the eight shifts of a pentanomial, whose tail is a single word.
        if const { P::MULTIPLIES_FAST && A + 64 * N - M < 64 } {
            let tail = pack::<P, 1>(token, &field.tail);
            return accumulate::<P, N, 1, 0, { 2 * MAX_WORDS }>(sum, factor, &tail);
        }
        for exponent in [A, B, C, 0] {
            let shift = exponent + 64 * N - M;
            unroll!(const I < H, {
                let (low, high) = factor[I].shifted(shift as u32 % 64);
                let column = 2 * I + shift / 64 + 1;
                sum[column] = sum[column].xor(low);
                sum[column + 1] = sum[column + 1].xor(high);
            });
        }
    }
}

/// Adds those products of `A` words by `B` words that reach the words from `FROM` up to `TO`.
#[inline(always)]
fn accumulate<P: Pair, const A: usize, const B: usize, const FROM: usize, const TO: usize>(
    sum: &mut Columns<P>,
    a: &[P],
    b: &[P],
) {
    unroll!(const I < A, {
        unroll!(const J < B, {
            if const { FROM <= I + J + 1 && I + J < TO } {
                sum[I + J + 1] = sum[I + J + 1].xor(a[I / 2].mul(I, b[J / 2], J));
            }
        });
    });
}

/// The words from `start`, with the overlaps added up.
#[inline(always)]
fn gather<P: Pair, const H: usize>(sum: &Columns<P>, start: usize) -> [P; H] {
    let mut pairs = [sum[0]; H];
    for (i, pair) in pairs.iter_mut().enumerate() {
        let k = start + 2 * i;
        *pair = sum[k + 1].xor(sum[k].straddle(sum[k + 2]));
    }
    pairs
}
