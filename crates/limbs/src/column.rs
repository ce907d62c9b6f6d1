//! Products of a fixed size in plain Rust, a column at a time.
//!
//! A column's sum stays in three registers, so a product costs three additions and no store. By
//! rows it costs four and a store, since plain Rust has one carry flag and MUL destroys it.

use crate::ct::opaque;

/// The lower and the upper half of a product.
pub(crate) type Wide<const N: usize> = [[u64; N]; 2];

#[inline(always)]
pub(crate) fn product<const N: usize>(a: &[u64; N], b: &[u64; N]) -> Wide<N> {
    by_columns(
        #[inline(always)]
        |column, k| {
            let places = (k + 1).saturating_sub(N)..N.min(k + 1);
            column.add_products(&a[places.clone()], &b[places]);
        },
    )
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
    by_columns(
        #[inline(always)]
        |column, k| {
            let (first, half) = ((k + 1).saturating_sub(N), k.div_ceil(2));
            column.add_products(&a[first..half], &a[k + 1 - half..k + 1 - first]);
        },
    )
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

#[inline(always)]
fn by_columns<const N: usize>(add_products: impl Fn(&mut Column, usize)) -> Wide<N> {
    let (mut wide, mut column) = ([[0; N]; 2], Column::default());
    for_const!(HALF < 2, {
        for_const!(K < N, {
            add_products(&mut column, HALF * N + K);
            wide.as_flattened_mut()[HALF * N + K] = column.shift();
        });
    });
    wide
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

    /// Adds the products of `a` with `b` reversed.
    #[inline(always)]
    pub(crate) fn add_products(&mut self, a: &[u64], b: &[u64]) {
        for (&a, &b) in a.iter().zip(b.iter().rev()) {
            let carry;
            (self.low, carry) = self
                .low
                .overflowing_add(u128::from(a).wrapping_mul(b.into()));
            // Otherwise the compiler gathers the carries in bytes, to add them up later.
            self.high = opaque(self.high.wrapping_add(carry.into()));
        }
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
