//! Point formulas in Jacobian coordinates, where (X, Y, Z) stands for (X/Z², Y/Z³).
//!
//! Statements are ordered so that neighbours do not depend on each other, and the CPU can overlap
//! them.

use limbs::ct::Mask;
use limbs::prime::lanes::Total;
use limbs::prime::{Arithmetic, Field, Residue};

/// A point other than infinity.
#[derive(Clone, Copy)]
pub(super) struct Affine<F: Arithmetic> {
    pub(super) x: Residue<F>,
    pub(super) y: Residue<F>,
}

/// Any point. Z is zero at infinity.
#[derive(Clone, Copy)]
pub(super) struct Jacobian<F: Arithmetic> {
    pub(super) x: Residue<F>,
    pub(super) y: Residue<F>,
    pub(super) z: Residue<F>,
}

/// A finite point with Z² and Z³ in place of Z, which suits a sum that is never doubled.
pub(super) struct Accumulator<F: Arithmetic> {
    x: Residue<F>,
    y: Residue<F>,
    zz: Residue<F>,
    zzz: Residue<F>,
}

/// The curve's coefficient a.
#[derive(Clone, Copy)]
pub(super) enum Coefficient<F: Arithmetic> {
    MinusThree,
    Zero,
    Other(Residue<F>),
}

/// An affine point as it is stored in a table.
pub(super) type Entry<F> = [<F as Arithmetic>::Repr; 2];

impl<F: Arithmetic> Jacobian<F> {
    /// Doubles any point, in 4M + 4S if a = -3. The usual formula's result is scaled by 1/2, which
    /// removes its small multiples.
    #[inline(never)]
    pub(super) fn double(&mut self, a: &Coefficient<F>) {
        let Self {
            ref x,
            ref y,
            ref z,
        } = *self;
        let (yy, slope) = match a {
            Coefficient::MinusThree => {
                let zz = z.square();
                let yy = y.square();
                let (difference, sum) = (x - &zz, x + &zz);
                (yy, three_halves(&(difference * &sum)))
            }
            Coefficient::Zero => (y.square(), three_halves(&x.square())),
            Coefficient::Other(a) => {
                let zz = z.square();
                let xx = x.square();
                (y.square(), (zz.square() * a + &xx).half() + &xx)
            }
        };
        let s = x * &yy;
        let slope_squared = slope.square();
        self.z = y * z;
        self.x = slope_squared - &s - &s;
        let run = s - &self.x;
        let yyyy = yy.square();
        self.y = slope * &run - &yyyy;
    }

    /// Adds `other` to a finite point, in 8M + 3S. If the two are equal, the result is all zeros
    /// instead of their sum.
    #[inline(never)]
    pub(super) fn add_distinct(&mut self, other: &Affine<F>) {
        let zz = self.z.square();
        let yz = &other.y * &self.z;
        let (u, s) = (&other.x * &zz, yz * &zz);
        add_at_same_z(
            &mut self.x,
            &mut self.y,
            u,
            s,
            #[inline(always)]
            |[h, _, _]| self.z = &self.z * h,
        );
    }
}

impl<F: Field> Accumulator<F> {
    pub(super) fn new(Affine { x, y }: Affine<F>) -> Self {
        let one = x.field().one();
        Self {
            x,
            y,
            zz: one,
            zzz: one,
        }
    }

    pub(super) fn from_total(field: F, total: &Total) -> Self {
        let [x, y, zz, zzz] = total.each_ref().map(|words| field.wrap_words(words));
        Self { x, y, zz, zzz }
    }

    pub(super) fn from_jacobian(&Jacobian { x, y, z }: &Jacobian<F>) -> Self {
        let zz = z.square();
        Self {
            x,
            y,
            zz,
            zzz: zz * &z,
        }
    }

    /// Adds a point that is neither equal nor opposite, in 8M + 2S.
    #[inline(never)]
    pub(super) fn add_distinct(&mut self, other: &Affine<F>) {
        let (u, s) = (&other.x * &self.zz, &other.y * &self.zzz);
        add_at_same_z(
            &mut self.x,
            &mut self.y,
            u,
            s,
            #[inline(always)]
            |[_, hh, hhh]| {
                self.zz = &self.zz * hh;
                self.zzz = &self.zzz * hhh;
            },
        );
    }

    /// Adds another sum, in 12M + 2S. Opposite points give a Z of zero, and equal ones all zeros.
    #[inline(never)]
    pub(super) fn merge(&mut self, other: &Self) {
        // Times the other's Z, this point is the same, and the other looks affine beside it.
        (self.x, self.y) = (&self.x * &other.zz, &self.y * &other.zzz);
        self.add_distinct(&Affine {
            x: other.x,
            y: other.y,
        });
        (self.zz, self.zzz) = (&self.zz * &other.zz, &self.zzz * &other.zzz);
    }

    /// The same point, with Z³ as its Z.
    pub(super) fn to_jacobian(&self) -> Jacobian<F> {
        let Affine { x, y } = Affine {
            x: self.x,
            y: self.y,
        }
        .scaled(&self.zz);
        Jacobian { x, y, z: self.zzz }
    }
}

impl<F: Field> Jacobian<F> {
    /// Adds any `other` to a finite point in constant time, at the price of a doubling.
    pub(super) fn add(&mut self, other: &Affine<F>, a: &Coefficient<F>) {
        let mut doubled = *self;
        doubled.double(a);
        self.add_distinct(other);
        let were_equal = self.z.is_zero() & self.x.is_zero();
        self.x.assign_if(were_equal, &doubled.x);
        self.y.assign_if(were_equal, &doubled.y);
        self.z.assign_if(were_equal, &doubled.z);
    }

    /// The same finite point.
    pub(super) fn to_affine(self) -> Affine<F> {
        Affine {
            x: self.x,
            y: self.y,
        }
        .scaled(&self.z.invert())
    }

    /// Adds any `other` to any public point.
    pub(super) fn add_vartime(&mut self, other: &Affine<F>, a: &Coefficient<F>) {
        if self.is_infinity_vartime() {
            *self = other.to_jacobian();
            return;
        }
        self.add_distinct(other);
        if self.is_infinity_vartime() && self.x.is_zero().declassify() {
            *self = other.to_jacobian();
            self.double(a);
        }
    }

    /// The same for an `other` that is finite, but not affine.
    pub(super) fn add_jacobian_vartime(&mut self, other: &Self, a: &Coefficient<F>) {
        if self.is_infinity_vartime() {
            *self = *other;
            return;
        }
        let mut sum = Accumulator::from_jacobian(self);
        sum.merge(&Accumulator::from_jacobian(other));
        match (sum.zz.is_zero() & sum.x.is_zero()).declassify() {
            true => self.double(a),
            false => *self = sum.to_jacobian(),
        }
    }

    pub(super) fn infinity(field: F) -> Self {
        let one = field.one();
        Self {
            x: one,
            y: one,
            z: one - &one,
        }
    }

    pub(super) fn is_infinity_vartime(&self) -> bool {
        self.z.is_zero().declassify()
    }
}

impl<F: Field> Affine<F> {
    pub(super) fn from_entry(field: F, [x, y]: Entry<F>) -> Self {
        Self {
            x: field.wrap(x),
            y: field.wrap(y),
        }
    }

    /// (x λ², y λ³): the coordinates of the same point once its Z is multiplied by λ.
    #[inline(never)]
    pub(super) fn scaled(&self, factor: &Residue<F>) -> Self {
        let squared = factor.square();
        let y_factor = &self.y * factor;
        Self {
            x: &self.x * &squared,
            y: y_factor * &squared,
        }
    }

    /// Meloni's addition of two distinct points that share a Z, which `Affine` leaves unstated, in
    /// 4M + 2S. Returns the sum and the factor by which Z grew, and moves `self` to the new Z.
    #[inline(never)]
    pub(super) fn add_sharing_z(&mut self, other: &Self) -> (Self, Residue<F>) {
        let h = &other.x - &self.x;
        let r = &other.y - &self.y;
        let hh = h.square();
        let rr = r.square();
        let other_x = &other.x * &hh;
        self.x = &self.x * &hh;
        let x = rr - &other_x - &self.x;
        self.y = (other_x - &self.x) * &self.y;
        let y = (&self.x - &x) * &r - &self.y;
        (Self { x, y }, h)
    }

    pub(super) fn to_jacobian(self) -> Jacobian<F> {
        Jacobian {
            x: self.x,
            y: self.y,
            z: self.x.field().one(),
        }
    }

    #[inline(always)]
    pub(super) fn negated_if(mut self, condition: Mask) -> Self {
        let negated = -&self.y;
        self.y.assign_if(condition, &negated);
        self
    }
}

#[inline(always)]
fn three_halves<F: Arithmetic>(value: &Residue<F>) -> Residue<F> {
    value.half() + value
}

/// Adds (u, s) to (x, y), two points with the same Z. `grow_z` is given the factor by which Z
/// grows, with its square and cube.
#[inline(always)]
fn add_at_same_z<F: Arithmetic>(
    x: &mut Residue<F>,
    y: &mut Residue<F>,
    u: Residue<F>,
    s: Residue<F>,
    grow_z: impl FnOnce([&Residue<F>; 3]),
) {
    let h = u - x;
    let r = s - y;
    let hh = h.square();
    let rr = r.square();
    let v = &*x * &hh;
    let hhh = &h * &hh;
    grow_z([&h, &hh, &hhh]);
    *x = rr - &v - &v - &hhh;
    let t = &*y * &hhh;
    *y = (v - x) * &r - &t;
}
