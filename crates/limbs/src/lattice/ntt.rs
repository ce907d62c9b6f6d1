//! The number-theoretic transform of both schemes, in Pease's constant geometry.
//!
//! Every layer pairs coefficient i with i + 128 and writes the two results side by side, so that one
//! short loop vectorises them all. A layer thus rotates the bits of the index by one place. ML-DSA's
//! eight restore the order; ML-KEM's seven leave the even coefficients first and the odd ones last.

use core::mem::swap;

use super::Buffer;

/// A residue that may stray some multiples of q from zero. Callers keep it from wrapping.
pub(super) trait Coefficient: Copy + Default {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    /// The product with a constant, given with the companion that speeds up its reduction.
    fn times(self, factor: [Self; 2]) -> Self;
}

/// A constant for each of 128 pairs: the values, then their companions.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Factors<T>(pub(super) [[T; 128]; 2]);

impl<T: Copy> Factors<T> {
    #[inline(always)]
    pub(super) fn get(&self, pair: usize) -> [T; 2] {
        [self.0[0][pair], self.0[1][pair]]
    }
}

/// An array of [`Factors`], from an expression in the layer and the pair.
macro_rules! factors {
    ($layers:expr, |$layer:ident, $pair:ident| $factor:expr) => {{
        let mut table = [ntt::Factors([[0; 128]; 2]); $layers];
        let mut at = 0;
        while at < 128 * $layers {
            let ($layer, $pair) = (at / 128, at % 128);
            [table[$layer].0[0][$pair], table[$layer].0[1][$pair]] = $factor;
            at += 1;
        }
        table
    }};
}
pub(super) use factors;

/// The power of the root of unity that a pair meets in one of so many `layers`.
pub(super) const fn exponent(layers: u32, layer: usize, pair: usize) -> u32 {
    let index = (1 << layer) + pair as u32 % (1 << layer);
    index.reverse_bits() >> (32 - layers)
}

pub(super) const fn power(mut base: i64, mut exponent: u32, q: i64) -> i64 {
    let mut result = 1;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result = result * base % q;
        }
        (base, exponent) = (base * base % q, exponent >> 1);
    }
    result
}

/// The residue of a constant that is nearest to zero.
pub(super) const fn centred(value: i64, q: i64) -> i64 {
    (value + q / 2).rem_euclid(q) - q / 2
}

/// Each layer adds one product to the size of a coefficient.
#[inline(always)]
pub(super) fn forward<T: Coefficient>(poly: &mut [T; 256], layers: &[Factors<T>]) {
    let mut spare = Buffer::default();
    let (mut from, mut to) = (poly, &mut spare.0);
    for roots in layers {
        for i in 0..128 {
            let (low, product) = (from[i], from[i + 128].times(roots.get(i)));
            (to[2 * i], to[2 * i + 1]) = (low.plus(product), low.minus(product));
        }
        swap(&mut from, &mut to);
    }
    if layers.len() % 2 == 1 {
        *to = *from;
    }
}

/// Undoes [`forward`], given the inverse roots, but for a factor of two a layer. Each layer doubles
/// the size of the first 128 coefficients, so `after_layer` may have to reduce them.
#[inline(always)]
pub(super) fn backward<T: Coefficient>(
    poly: &mut [T; 256],
    layers: &[Factors<T>],
    after_layer: impl Fn(usize, &mut [T; 256]),
) {
    let mut spare = Buffer::default();
    let (mut from, mut to) = (poly, &mut spare.0);
    for (layer, roots) in layers.iter().enumerate().rev() {
        for i in 0..128 {
            let (a, b) = (from[2 * i], from[2 * i + 1]);
            (to[i], to[i + 128]) = (a.plus(b), a.minus(b).times(roots.get(i)));
        }
        after_layer(layer, to);
        swap(&mut from, &mut to);
    }
    if layers.len() % 2 == 1 {
        *to = *from;
    }
}
