//! Multiples of points on -x² + y² = 1 + d·x²·y².
//!
//! The formulas are those of Hisil, Wong, Carter and Dawson, "Twisted Edwards Curves Revisited".
//! They are complete: no pair of points is a special case.

use super::Words;
use super::field::{Factor, Field, Lanes, Term};
use super::table::{self, Entry, ODD_MULTIPLES, ROW_LEN, ROWS, WINDOW};
use crate::words::{self, from_hex};

pub(super) const D: Words =
    from_hex("52036cee2b6ffe73 8cc740797779e898 00700a4d4141d8ab 75eb4dca135978a3");
pub(super) const TWICE_D: Words =
    from_hex("2406d9dc56dffce7 198e80f2eef3d130 00e0149a8283b156 ebd69b9426b2f159");

/// A way to hold and add points.
pub(super) trait Edwards: Copy {
    type Lanes: Lanes;
    /// E, F, G and H with x = E/G and y = H/F. The next operation multiplies out what it needs.
    type Point: Copy;
    /// A point prepared to be added.
    type Addend: Copy;

    fn public(self, word: u64) -> Self::Lanes;
    fn point(self, affine: &[Words; 2]) -> Self::Point;
    fn entry(self, entry: &[[Self::Lanes; 4]; 3]) -> Self::Addend;
    /// Reads every entry of the row.
    fn lookup(self, row: &[Entry], index: Self::Lanes) -> [[Self::Lanes; 4]; 3];
    fn addend(self, point: &Self::Point) -> Self::Addend;
    /// Subtracts instead in the lanes where `negate` is all ones.
    fn add(self, point: &Self::Point, addend: &Self::Addend, negate: Self::Lanes) -> Self::Point;
    fn double(self, point: &Self::Point) -> Self::Point;
    /// Writes X, Y and Z of each lane, as terms.
    fn projective(self, point: &Self::Point, out: &mut [[Words; 3]]);
}

/// `scalar · B` in each lane, for scalars under 2^255.
#[inline(always)]
pub(super) fn multiply_base<E: Edwards>(curve: E, scalar: &[E::Lanes; 4], out: &mut [[Words; 3]]) {
    let mut sum = curve.point(table::start());
    for row in 0..ROWS {
        let window = E::Lanes::bits(scalar, WINDOW * row, WINDOW);
        let negative = window.bit_mask(WINDOW - 1).xor(curve.public(u64::MAX));
        let index = E::Lanes::bits(&[window.xor(negative); 4], 0, ROW_LEN.ilog2() as usize);
        let entry = curve.entry(&curve.lookup(table::row(row), index));
        sum = curve.add(&sum, &entry, negative);
    }
    curve.projective(&sum, out);
}

/// `s · B - k · point`, for scalars under 2^255.
#[inline(always)]
pub(super) fn difference_vartime<E: Edwards<Lanes = u64>>(
    curve: E,
    s: &Words,
    k: &Words,
    point: &[Words; 2],
) -> [Words; 3] {
    const MULTIPLES: usize = 8;
    let mut multiple = curve.point(point);
    let twice = curve.addend(&curve.double(&multiple));
    let mut multiples = [twice; MULTIPLES];
    for (i, slot) in multiples.iter_mut().enumerate() {
        if i > 0 {
            multiple = curve.add(&multiple, &twice, 0);
        }
        *slot = curve.addend(&multiple);
    }

    let sign = |negative: bool| u64::from(negative).wrapping_neg();
    let index = |digit: i8| usize::from(digit.unsigned_abs() / 2);
    let (s, k) = (sparse_digits(s, ODD_MULTIPLES), sparse_digits(k, MULTIPLES));
    let digits = s.into_iter().zip(k).rev();
    let mut sum = curve.point(&[[0; 4], [1, 0, 0, 0]]);
    for (s, k) in digits.skip_while(|&digits| digits == (0, 0)) {
        sum = curve.double(&sum);
        if s != 0 {
            let entry = curve.entry(&table::odd_multiples()[index(s)]);
            sum = curve.add(&sum, &entry, sign(s < 0));
        }
        if k != 0 {
            sum = curve.add(&sum, &multiples[index(k)], sign(k > 0));
        }
    }
    let mut out = [[[0; 4]; 3]];
    curve.projective(&sum, &mut out);
    out[0]
}

/// The non-adjacent form of a public scalar: odd digits under `2 · multiples`, far apart.
fn sparse_digits(scalar: &Words, multiples: usize) -> [i8; 256] {
    let width = multiples.ilog2() as usize + 2;
    let mut digits = [0; 256];
    let (mut position, mut carry) = (0, 0);
    while position < 256 {
        // A run of zeros, or of ones under a carry, yields no digit.
        let ahead = words::bits_at(scalar, position, 32) ^ u64::wrapping_neg(carry);
        let run = (ahead as u32).trailing_zeros() as usize;
        position += run;
        if run < 32 && position < 256 {
            let window = words::bits_at(scalar, position, width) + carry;
            carry = window >> (width - 1);
            digits[position] = (window as i64 - (carry << width) as i64) as i8;
            position += width;
        }
    }
    digits
}

/// The formulas with one field operation at a time, in as many lanes as the field has.
#[derive(Clone, Copy)]
pub(super) struct Serial<F>(pub(super) F);

#[derive(Clone, Copy)]
pub(super) struct Point<F: Field> {
    e: Factor<F>,
    f: Factor<F>,
    g: Factor<F>,
    h: Factor<F>,
}

/// Y - X, Y + X, 2d·T and 2Z, or half of each. Then 2Z is one, and left out.
#[derive(Clone, Copy)]
pub(super) struct Addend<F: Field> {
    difference: Factor<F>,
    sum: Factor<F>,
    t: Factor<F>,
    z: Option<Factor<F>>,
}

impl<F: Field> Point<F> {
    #[inline(always)]
    fn xyz(&self) -> [Term<F>; 3] {
        [
            self.e.times(&self.f),
            self.g.times(&self.h),
            self.f.times(&self.g),
        ]
    }

    #[inline(always)]
    fn t(&self) -> Factor<F> {
        self.e.times(&self.h).factor()
    }
}

impl<F: Field> Edwards for Serial<F> {
    type Lanes = F::Lanes;
    type Point = Point<F>;
    type Addend = Addend<F>;

    #[inline(always)]
    fn public(self, word: u64) -> F::Lanes {
        self.0.splat(word)
    }

    #[inline(always)]
    fn point(self, [x, y]: &[Words; 2]) -> Point<F> {
        let one = self.0.constant([1, 0, 0, 0]).factor();
        Point {
            e: self.0.constant(*x).factor(),
            f: one,
            g: one,
            h: self.0.constant(*y).factor(),
        }
    }

    #[inline(always)]
    fn entry(self, [difference, sum, t]: &[[F::Lanes; 4]; 3]) -> Addend<F> {
        Addend {
            difference: Factor::new(self.0, difference),
            sum: Factor::new(self.0, sum),
            t: Factor::new(self.0, t),
            z: None,
        }
    }

    #[inline(always)]
    fn lookup(self, row: &[Entry], index: F::Lanes) -> [[F::Lanes; 4]; 3] {
        self.0.lookup(row, index)
    }

    #[inline(always)]
    fn addend(self, point: &Point<F>) -> Addend<F> {
        let [x, y, z] = point.xyz();
        Addend {
            difference: y - x,
            sum: y + x,
            t: (point.t() * self.0.constant(TWICE_D).factor()).factor(),
            z: Some(z + z),
        }
    }

    #[inline(always)]
    fn add(self, point: &Point<F>, addend: &Addend<F>, negate: F::Lanes) -> Point<F> {
        let [x, y, z] = point.xyz();
        let t = point.t();
        // Negating a point exchanges Y - X with Y + X and negates T, which exchanges F with G.
        let a = (y - x).times(&Factor::select(negate, addend.sum, addend.difference));
        let b = (y + x).times(&Factor::select(negate, addend.difference, addend.sum));
        let c = t.times(&addend.t);
        let d = match addend.z {
            Some(other) => z.factor() * other,
            None => z,
        };
        let (f, g) = (d - c, d + c);
        Point {
            e: b - a,
            f: Factor::select(negate, g, f),
            g: Factor::select(negate, f, g),
            h: b + a,
        }
    }

    #[inline(always)]
    fn double(self, point: &Point<F>) -> Point<F> {
        let [x, y, z] = point.xyz();
        let (xx, yy) = (x.factor().square(), y.factor().square());
        let (zz, square_of_sum) = (z.factor().square(), (x + y).square());
        let (g, h) = (yy - xx, yy + xx);
        let f = (zz + zz).term() - g.term();
        let e = square_of_sum - h.term();
        Point { e, f, g, h }
    }

    #[inline(always)]
    fn projective(self, point: &Point<F>, out: &mut [[Words; 3]]) {
        let [x, y, z] = point.xyz();
        for (lane, out) in out.iter_mut().enumerate() {
            *out = [x.lane(lane), y.lane(lane), z.lane(lane)];
        }
    }
}
