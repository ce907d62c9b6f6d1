//! Multiplication and squaring, unrolled for each size of field.

use core::ops::{Add, Mul};

use super::Field;
use super::ladder::{Ladder, Operand, Projective};
use super::pair::Pair;
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::{MAX_WORDS, Words};

macro_rules! shapes {
    ($(($len:literal, $tail:literal)),*) => {
        const SIZES: &[(usize, usize)] = &[$(($len, $tail)),*];
        static KERNELS: &[&dyn Kernels] =
            &[$(&Unrolled::<$len, { usize::div_ceil($len, 2) }, $tail>),*];
    };
}
// Words in an element, and in the modulus's tail, cheapest first. Those with a short tail are cut
// to the standard fields, and the rest take any polynomial.
shapes!(
    (3, 1),
    (3, 3),
    (4, 2),
    (5, 1),
    (5, 5),
    (7, 2),
    (9, 1),
    (9, 9)
);

/// One of the sizes that have kernels.
#[derive(Clone, Copy)]
pub(super) struct Shape(usize);

impl Shape {
    /// For a polynomial with these two highest exponents.
    pub(super) const fn fitting(degree: usize, second: usize) -> Self {
        let mut index = 0;
        loop {
            let (len, tail) = SIZES[index];
            if degree < 64 * len && second + 64 * len - degree < 64 * tail {
                return Self(index);
            }
            index += 1;
        }
    }

    /// The words in an element.
    pub(super) const fn len(self) -> usize {
        SIZES[self.0].0
    }

    pub(super) fn kernels(self) -> &'static dyn Kernels {
        KERNELS[self.0]
    }
}

/// The operations whose speed matters. They use PCLMULQDQ if given the token.
pub(super) trait Kernels: Sync {
    fn mul(&self, field: &Field, adx: Option<Adx>, a: &Words, b: &Words) -> Words;
    fn square(&self, field: &Field, adx: Option<Adx>, a: &Words, times: usize) -> Words;
    fn ladder(&self, field: &Field, adx: Option<Adx>, x: &Words, ladder: &Ladder<'_>) -> Ends;
}

type Ends = [Projective<Words>; 2];

/// For elements of `N` words in `H` pairs, and a tail of `T` words.
struct Unrolled<const N: usize, const H: usize, const T: usize>;

/// Evaluates `body` with the words `a` as an element for the right back end.
macro_rules! with_element {
    ($field:ident, $adx:ident, |$a:ident| $body:expr) => {
        match $adx {
            #[cfg(target_arch = "x86_64")]
            Some(adx) => {
                let $a = Packed::<super::pair::Xmm, N, H, T>::new($field, adx, $a);
                $body
            }
            _ => {
                let $a = Packed::<[u64; 2], N, H, T>::new($field, (), $a);
                $body
            }
        }
    };
}

impl<const N: usize, const H: usize, const T: usize> Kernels for Unrolled<N, H, T> {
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
struct Packed<'a, P: Pair, const N: usize, const H: usize, const T: usize> {
    pairs: [P; H],
    field: &'a Field,
    token: P::Token,
}

/// A product whose pair `k + 1` starts at word `k`, so that neighbours overlap.
type Columns<P> = [P; 2 * MAX_WORDS + 3];

/// Repeats a block for each constant index below a bound.
macro_rules! unroll {
    ($index:ident < $bound:expr, $body:block) => {
        unroll!($index < $bound, $body, 0 1 2 3 4 5 6 7 8)
    };
    ($index:ident < $bound:expr, $body:block, $($value:literal)*) => {$({
        const $index: usize = $value;
        if const { $index < $bound } $body
    })*};
}

impl<'a, P: Pair, const N: usize, const H: usize, const T: usize> Packed<'a, P, N, H, T> {
    #[inline(always)]
    fn new(field: &'a Field, token: P::Token, words: &Words) -> Self {
        let pairs = Self::pack(token, words);
        Self {
            pairs,
            field,
            token,
        }
    }

    #[inline(always)]
    fn pack(token: P::Token, words: &Words) -> [P; H] {
        let word = |i: usize| words.get(i).copied().unwrap_or(0);
        core::array::from_fn(|i| P::new(token, [word(2 * i), word(2 * i + 1)]))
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
            move || Self::reduce(field, token, Self::karatsuba(token, a, b)),
        )
    }

    #[inline(never)]
    fn squared(field: &Field, token: P::Token, a: &[P; H]) -> [P; H] {
        P::run(
            token,
            #[inline(always)]
            move || {
                let mut sum = [P::new(token, [0; 2]); _];
                unroll!(I < N, { sum[2 * I + 1] = a[I / 2].square(I) });
                Self::reduce(field, token, sum)
            },
        )
    }

    /// The whole product in N(N + 1)/2 multiplications, since
    /// `a[i]·b[j] + a[j]·b[i] = (a[i] + a[j])(b[i] + b[j]) + a[i]·b[i] + a[j]·b[j]`.
    #[inline(always)]
    fn karatsuba(token: P::Token, a: &[P; H], b: &[P; H]) -> Columns<P> {
        let mut sum: Columns<P> = [P::new(token, [0; 2]); _];
        let mut diagonal = [sum[0]; N];
        unroll!(I < N, {
            diagonal[I] = a[I / 2].mul(I, b[I / 2], I);
            sum[2 * I + 1] = diagonal[I];
            unroll!(J < I, {
                let cross = word_sum(a, I, J).mul(I, word_sum(b, I, J), I);
                sum[I + J + 1] = sum[I + J + 1].xor(cross).xor(diagonal[I]).xor(diagonal[J]);
            });
        });
        sum
    }

    /// Barrett reduction, whose estimate of the quotient is exact for polynomials.
    #[inline(always)]
    fn reduce(field: &Field, token: P::Token, mut sum: Columns<P>) -> [P; H] {
        let mut estimate = sum;
        let high = gather::<P, H>(&sum, N);
        let reciprocal = Self::pack(token, &field.reciprocal);
        accumulate::<P, N, T, N, { 2 * MAX_WORDS }>(&mut estimate, &high, &reciprocal);
        let quotient = gather::<P, H>(&estimate, N);
        accumulate::<P, N, T, 0, N>(&mut sum, &quotient, &Self::pack(token, &field.tail));
        gather(&sum, 0)
    }
}

/// Adds those products of `A` words by `B` words that reach the words from `FROM` up to `TO`.
#[inline(always)]
fn accumulate<P: Pair, const A: usize, const B: usize, const FROM: usize, const TO: usize>(
    sum: &mut Columns<P>,
    a: &[P],
    b: &[P],
) {
    unroll!(I < A, {
        unroll!(J < B, {
            if const { FROM <= I + J + 1 && I + J < TO } {
                sum[I + J + 1] = sum[I + J + 1].xor(a[I / 2].mul(I, b[J / 2], J));
            }
        });
    });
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

impl<P: Pair, const N: usize, const H: usize, const T: usize> Operand for Packed<'_, P, N, H, T> {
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

impl<P: Pair, const N: usize, const H: usize, const T: usize> Add for Packed<'_, P, N, H, T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let pairs = core::array::from_fn(|i| self.pairs[i].xor(other.pairs[i]));
        Self { pairs, ..self }
    }
}

impl<P: Pair, const N: usize, const H: usize, const T: usize> Mul for Packed<'_, P, N, H, T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let pairs = Self::product(self.field, self.token, &self.pairs, &other.pairs);
        Self { pairs, ..self }
    }
}
