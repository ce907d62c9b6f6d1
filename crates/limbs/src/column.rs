//! Products of a fixed size in plain Rust.
//!
//! Plain Rust has one carry flag, which x86-64's MUL destroys. So a row forms all its products
//! before it adds any, and a column keeps its sum in three words.

use crate::ct::opaque;
use crate::words;

/// The lower and the upper half of a product.
pub(crate) type Wide<const N: usize> = [[u64; N]; 2];

#[inline(always)]
pub(crate) fn product<const N: usize>(a: &[u64; N], b: &[u64; N]) -> Wide<N> {
    let mut wide = [[0; N]; 2];
    let sum = wide.as_flattened_mut();
    unroll!(const I < N, {
        sum[I + N] = add_multiple(&mut sum[I..], a, b[I]);
    });
    wide
}

/// `sum += a * word`, returning the word to carry.
#[inline(always)]
pub(crate) fn add_multiple<const N: usize>(sum: &mut [u64], a: &[u64; N], word: u64) -> u64 {
    let products = a.map(|a| a.carrying_mul(word, 0));
    let (mut row, mut top, mut carry) = ([0; N], 0, false);
    for (word, (low, high)) in row.iter_mut().zip(products) {
        (*word, carry) = low.carrying_add(top, carry);
        top = high;
    }
    // Left to itself, the compiler merges the ends of the two chains, and breaks both.
    let top = opaque(top.wrapping_add(carry.into()));
    opaque(top.wrapping_add(words::add_assign(&mut sum[..N], &row)))
}

#[inline(always)]
pub(crate) fn square<const N: usize>(a: &[u64; N]) -> Wide<N> {
    let mut wide = cross_terms(a);
    double_and_add_squares(wide.as_flattened_mut(), a);
    wide
}

/// The sum of `a[i] * a[j]` for `i < j`, each in its place.
#[inline(always)]
pub(crate) fn cross_terms<const N: usize>(a: &[u64; N]) -> Wide<N> {
    let (mut wide, mut column) = ([[0; N]; 2], Column::default());
    unroll!(const HALF < 2, {
        unroll!(const K < N, {
            let k = HALF * N + K;
            let (first, half) = ((k + 1).saturating_sub(N), k.div_ceil(2));
            column.add_products(&a[first..half], &a[k + 1 - half..k + 1 - first]);
            wide.as_flattened_mut()[k] = column.shift();
        });
    });
    wide
}

/// Turns the cross terms of `a` into its square.
#[inline(always)]
pub(crate) fn double_and_add_squares(wide: &mut [u64], a: &[u64]) {
    let (mut spill, mut carry) = (0, false);
    for (pair, &word) in wide.as_chunks_mut().0.iter_mut().zip(a) {
        let [low, high] = *pair;
        let diagonal = word.carrying_mul(word, 0);
        (pair[0], carry) = (low << 1 | spill).carrying_add(diagonal.0, carry);
        (pair[1], carry) = (high << 1 | low >> 63).carrying_add(diagonal.1, carry);
        spill = high >> 63;
    }
}

/// A sum of three words.
#[derive(Clone, Copy, Default)]
pub(crate) struct Column {
    low: u128,
    high: u64,
}

impl Column {
    /// Only before the column's products, when the sum is far from overflowing.
    #[inline(always)]
    pub(crate) fn add_word(&mut self, word: u64) {
        self.low = self.low.wrapping_add(word.into());
    }

    #[inline(always)]
    pub(crate) fn add_product(&mut self, a: u64, b: u64) {
        let low = u128::from(a).wrapping_mul(b.into());
        self.add(Self { low, high: 0 });
    }

    /// Adds the products of `a` with `b` reversed.
    #[inline(always)]
    pub(crate) fn add_products(&mut self, a: &[u64], b: &[u64]) {
        for (&a, &b) in a.iter().zip(b.iter().rev()) {
            self.add_product(a, b);
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, other: Self) {
        let carry;
        (self.low, carry) = self.low.overflowing_add(other.low);
        // Otherwise the compiler gathers the carries in bytes, to add them up later.
        self.high = opaque(
            self.high
                .wrapping_add(other.high)
                .wrapping_add(carry.into()),
        );
    }

    #[inline(always)]
    pub(crate) fn lowest(&self) -> u64 {
        self.low as u64
    }

    /// Takes out the lowest word.
    #[inline(always)]
    pub(crate) fn shift(&mut self) -> u64 {
        let word = self.lowest();
        (self.low, self.high) = (self.low >> 64 | u128::from(self.high) << 64, 0);
        word
    }
}
