//! Multiplication and squaring, unrolled for each size of field.

use core::marker::PhantomData;
use core::ops::{Add, Mul};

use super::Field;
use super::ladder::{Ladder, Operand, Projective};
use super::pair::{Pair, pack};
use super::reduction::{Columns, Reduction};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::Words;

/// The operations whose speed matters. They use PCLMULQDQ if given the token.
pub(super) trait Kernels: Sync {
    fn mul(&self, field: &Field, adx: Option<Adx>, a: &Words, b: &Words) -> Words;
    fn square(&self, field: &Field, adx: Option<Adx>, a: &Words, times: usize) -> Words;
    fn ladder(&self, field: &Field, adx: Option<Adx>, x: &Words, ladder: &Ladder<'_>) -> Ends;
}

type Ends = [Projective<Words>; 2];

/// For elements of `N` words in `H` pairs.
pub(super) struct Unrolled<const N: usize, const H: usize, R: Reduction>(pub(super) R);

/// Evaluates `body` with the words `a` as an element for the right back end.
macro_rules! with_element {
    ($field:ident, $adx:ident, |$a:ident| $body:expr) => {
        match $adx {
            #[cfg(target_arch = "x86_64")]
            Some(adx) => {
                let $a = Packed::<super::pair::Xmm, N, H, R>::new($field, adx, $a);
                $body
            }
            _ => {
                let $a = Packed::<[u64; 2], N, H, R>::new($field, (), $a);
                $body
            }
        }
    };
}

impl<const N: usize, const H: usize, R: Reduction> Kernels for Unrolled<N, H, R> {
    fn mul(&self, field: &Field, adx: Option<Adx>, a: &Words, b: &Words) -> Words {
        with_element!(field, adx, |a| (a * a.sibling(b)).words())
    }

    fn square(&self, field: &Field, adx: Option<Adx>, a: &Words, times: usize) -> Words {
        with_element!(field, adx, |a| (0..times)
            .fold(a, |a, _| a.square())
            .words())
    }

    fn ladder(&self, field: &Field, adx: Option<Adx>, x: &Words, ladder: &Ladder<'_>) -> Ends {
        with_element!(field, adx, |x| ladder
            .run(x)
            .map(|end| end.map(Packed::words)))
    }
}

/// An element. If `N` is odd, the last word of the last pair means nothing.
#[derive(Clone, Copy)]
struct Packed<'a, P: Pair, const N: usize, const H: usize, R: Reduction> {
    pairs: [P; H],
    field: &'a Field,
    token: P::Token,
    reduction: PhantomData<R>,
}

impl<'a, P: Pair, const N: usize, const H: usize, R: Reduction> Packed<'a, P, N, H, R> {
    #[inline(always)]
    fn new(field: &'a Field, token: P::Token, words: &Words) -> Self {
        let pairs = pack(token, words);
        Self {
            pairs,
            field,
            token,
            reduction: PhantomData,
        }
    }

    #[inline(always)]
    fn words(self) -> Words {
        core::array::from_fn(|i| {
            if i < N {
                self.pairs[i / 2].words()[i % 2]
            } else {
                0
            }
        })
    }

    #[inline(never)]
    fn product(field: &Field, token: P::Token, a: &[P; H], b: &[P; H]) -> [P; H] {
        P::run(
            token,
            #[inline(always)]
            move || R::reduce::<P, N, H>(field, token, Self::karatsuba(token, a, b)),
        )
    }

    #[inline(never)]
    fn squared(field: &Field, token: P::Token, a: &[P; H]) -> [P; H] {
        P::run(
            token,
            #[inline(always)]
            move || {
                let mut sum = [P::new(token, [0; 2]); _];
                unroll!(const I < N, { sum[2 * I + 1] = a[I / 2].square(I) });
                R::reduce::<P, N, H>(field, token, sum)
            },
        )
    }

    /// The whole product in N(N + 1)/2 multiplications, since
    /// `a[i]·b[j] + a[j]·b[i] = (a[i] + a[j])(b[i] + b[j]) + a[i]·b[i] + a[j]·b[j]`.
    #[inline(always)]
    fn karatsuba(token: P::Token, a: &[P; H], b: &[P; H]) -> Columns<P> {
        let mut sum: Columns<P> = [P::new(token, [0; 2]); _];
        let mut diagonal = [sum[0]; N];
        unroll!(const I < N, {
            diagonal[I] = a[I / 2].mul(I, b[I / 2], I);
            sum[2 * I + 1] = diagonal[I];
            unroll!(const J < I, {
                let cross = word_sum(a, I, J).mul(I, word_sum(b, I, J), I);
                sum[I + J + 1] = sum[I + J + 1].xor(cross).xor(diagonal[I]).xor(diagonal[J]);
            });
        });
        sum
    }
}

/// A pair with the sum of words `i` and `j` in the place of word `i`.
#[inline(always)]
fn word_sum<P: Pair>(pairs: &[P], i: usize, j: usize) -> P {
    let other = pairs[j / 2];
    let aligned = if i % 2 == j % 2 {
        other
    } else {
        other.straddle(other)
    };
    pairs[i / 2].xor(aligned)
}

impl<P: Pair, const N: usize, const H: usize, R: Reduction> Operand for Packed<'_, P, N, H, R> {
    #[inline(always)]
    fn sibling(self, words: &Words) -> Self {
        Self::new(self.field, self.token, words)
    }

    #[inline(always)]
    fn square(self) -> Self {
        let pairs = Self::squared(self.field, self.token, &self.pairs);
        Self { pairs, ..self }
    }

    #[inline(always)]
    fn select(mask: Mask, if_true: Self, if_false: Self) -> Self {
        let mask = P::new(if_true.token, [mask.word(); 2]);
        let mut difference = if_true + if_false;
        difference.pairs = difference.pairs.map(|pair| pair.and(mask));
        if_false + difference
    }
}

impl<P: Pair, const N: usize, const H: usize, R: Reduction> Add for Packed<'_, P, N, H, R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let pairs = core::array::from_fn(|i| self.pairs[i].xor(other.pairs[i]));
        Self { pairs, ..self }
    }
}

impl<P: Pair, const N: usize, const H: usize, R: Reduction> Mul for Packed<'_, P, N, H, R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let pairs = Self::product(self.field, self.token, &self.pairs, &other.pairs);
        Self { pairs, ..self }
    }
}
