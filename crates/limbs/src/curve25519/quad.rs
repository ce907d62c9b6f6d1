//! One computation spread over four IFMA lanes, which do the four multiplications of a layer of
//! the ladder or of the Edwards formulas at once.

use super::edwards::{Edwards, TWICE_D};
use super::field::{A24, Field, Lanes};
use super::radix51::Radix51;
use super::table::Entry;
use super::vector::{blend, permute};
use super::{ONE, Words};
use crate::cpu::Ifma;
use crate::vector::{Vector, Ymm};

#[derive(Clone, Copy)]
pub(super) struct Parallel(pub(super) Ifma);

/// Four terms, or a short sum of them.
#[derive(Clone, Copy)]
pub(super) struct Terms(Limbs);

/// Four factors.
#[derive(Clone, Copy)]
pub(super) struct Factors(Limbs);

type Limbs = [Ymm<Ifma>; 5];

impl Parallel {
    /// The twin of [`super::ladder::multiply`] for one scalar.
    #[inline(always)]
    pub(super) fn ladder(self, scalar: &Words, u: &Words) -> [Words; 2] {
        let a24 = self.factors([[A24, 0, 0, 0]; 4]);
        let last_factors = self.factors([ONE, ONE, ONE, *u]);
        // x2, z2, x3, z3
        let mut state = Terms(self.factors([ONE, [0; 4], *u, ONE]).0);
        let mut previous = 0;
        for position in (0..255).rev() {
            let bit = scalar[position / 64].bit_mask(position % 64);
            let swap = Ymm::splat(self.0, bit ^ previous) & self.lanes([2, 2, 0, 0]);
            previous = bit;

            // A, B, C, D
            let sums = state.take([0, 0, 2, 2]);
            let sums = sums.plus(state.take([1, 1, 3, 3]), [1, -1, 1, -1]).carry();
            // AA, BB, DA, CB
            let left = sums.permute(self.lanes([0, 1, 3, 2]) ^ swap);
            let first = left.mul(sums.permute(self.lanes([0, 1, 0, 1]) ^ swap));
            // AA, E, DA + CB, DA - CB
            let aa = first.take([0, 0, 2, 2]);
            let left = aa.plus(first.take([1, 1, 3, 3]), [0, -1, 1, -1]).carry();
            let bb = first.take([1, 1, 3, 3]).carry();
            // x2, a24·E, x3, (DA - CB)²
            let second = left.mul(left.blend(0b0001, bb).blend(0b0010, a24));
            let third = second.plus(aa, [0, 1, 0, 0]).carry();
            state = third.mul(last_factors.blend(0b0010, left));
        }
        [state.lane(0), state.lane(1)]
    }

    #[inline(always)]
    fn lanes(self, words: [u64; 4]) -> Ymm<Ifma> {
        Ymm::new(self.0, words)
    }

    #[inline(always)]
    fn factors(self, numbers: [Words; 4]) -> Factors {
        let field = Radix51::<Ymm<Ifma>>(self.0);
        Factors(field.unpack(&field.transpose(&numbers)))
    }

    /// X, Y, Z, T from E, H, G, F.
    #[inline(always)]
    fn extended(self, point: &Factors) -> Terms {
        let left = point.permute(self.lanes([0, 1, 2, 0]));
        left.mul(point.permute(self.lanes([3, 2, 3, 1])))
    }

    /// Y - X, Y + X, Z, T from E, H, G, F.
    #[inline(always)]
    fn summand(self, point: &Factors) -> Factors {
        let extended = self.extended(point);
        let x = extended.take([0, 0, 0, 0]);
        extended.take([1, 1, 2, 3]).plus(x, [-1, 1, 0, 0]).carry()
    }
}

impl Edwards for Parallel {
    type Lanes = u64;
    /// E, H, G, F.
    type Point = Factors;
    /// Y - X, Y + X, 2Z, 2d·T, or half of each.
    type Addend = Factors;

    #[inline(always)]
    fn public(self, word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn point(self, [x, y]: &[Words; 2]) -> Factors {
        self.factors([*x, *y, ONE, ONE])
    }

    #[inline(always)]
    fn entry(self, [difference, sum, t]: &Entry) -> Factors {
        self.factors([*difference, *sum, ONE, *t])
    }

    #[inline(always)]
    fn lookup(self, row: &[Entry], index: u64) -> Entry {
        crate::table::select(Some(self.0.into()), row, index)
    }

    #[inline(always)]
    fn addend(self, point: &Factors) -> Factors {
        let scale = self.factors([ONE, ONE, [2, 0, 0, 0], TWICE_D]);
        self.summand(point).mul(scale).carry()
    }

    #[inline(always)]
    fn add(self, point: &Factors, addend: &Factors, negate: u64) -> Factors {
        let negate = Ymm::splat(self.0, negate);
        let order = self.lanes([0, 1, 2, 3]) ^ (negate & self.lanes([1, 1, 0, 0]));
        // A, B, D, C
        let products = self.summand(point).mul(addend.permute(order));
        let minus = self.lanes([!0, 0, 0, !0]) ^ (negate & self.lanes([0, 0, !0, !0]));
        let (left, right) = (products.take([1, 1, 2, 2]), products.take([0, 0, 3, 3]));
        left.plus_or_minus(right, minus).carry()
    }

    #[inline(always)]
    fn double(self, point: &Factors) -> Factors {
        let extended = self.extended(point);
        let y = extended.take([1, 1, 1, 1]);
        let roots = extended.take([0, 1, 2, 0]).plus(y, [0, 0, 0, 1]).carry();
        // X², Y², Z², (X + Y)²
        let squares = Terms(field(&roots.0).square(&roots.0));
        let rest = squares.take([3, 0, 1, 2]);
        let sum = rest.plus(rest, [0, 0, 0, 1]);
        let sum = sum.plus(squares.take([1, 1, 0, 1]), [-1, 1, -1, -1]);
        sum.plus(squares.take([0, 0, 0, 0]), [-1, 0, 0, 1]).carry()
    }

    #[inline(always)]
    fn projective(self, point: &Factors, out: &mut [[Words; 3]]) {
        let extended = self.extended(point);
        out[0] = [extended.lane(0), extended.lane(1), extended.lane(2)];
    }
}

impl Terms {
    /// In each lane, the lane that `sources` names.
    #[inline(always)]
    fn take(self, sources: [u64; 4]) -> Self {
        Self(permute(self.0, Ymm::new(self.0[0].token(), sources)))
    }

    /// `self + signs · other`, where `other` holds single terms and each sign is -1, 0 or 1.
    #[inline(always)]
    fn plus(self, mut other: Self, signs: [i64; 4]) -> Self {
        let token = self.0[0].token();
        let used = Ymm::new(token, signs.map(|sign| -sign.abs() as u64));
        unroll!(i in [0 1 2 3 4] { other.0[i] = other.0[i] & used });
        self.plus_or_minus(other, Ymm::new(token, signs.map(|sign| (sign >> 1) as u64)))
    }

    /// Subtracts in the lanes where `minus` is all ones, and adds in the rest.
    #[inline(always)]
    fn plus_or_minus(mut self, other: Self, minus: Ymm<Ifma>) -> Self {
        unroll!(i in [0 1 2 3 4] {
            let offset = (field(&self.0).bias(i) & minus) - minus;
            self.0[i] = self.0[i] + offset + (other.0[i] ^ minus);
        });
        self
    }

    #[inline(always)]
    fn carry(self) -> Factors {
        Factors(field(&self.0).to_factor(&self.0))
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> Words {
        field(&self.0).pack(&self.0, lane)
    }
}

impl Factors {
    #[inline(always)]
    fn mul(self, other: Self) -> Terms {
        Terms(field(&self.0).mul(&self.0, &other.0))
    }

    #[inline(always)]
    fn permute(self, sources: Ymm<Ifma>) -> Self {
        Self(permute(self.0, sources))
    }

    #[inline(always)]
    fn blend(self, lanes: u8, other: Self) -> Self {
        Self(blend(self.0, lanes, other.0))
    }
}

#[inline(always)]
fn field(limbs: &Limbs) -> Radix51<Ymm<Ifma>> {
    Radix51(limbs[0].token())
}
