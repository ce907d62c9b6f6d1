//! Curves y² + xy = x³ + ax² + b over GF(2^m), for an odd m.
//!
//! Every multiplication is a Montgomery ladder over as many bits as the order has. It needs no
//! table, and is the method of the accelerators that [`FieldOperations`] is there to model.

mod named;
mod operations;
#[cfg(all(test, feature = "std"))]
mod tests;

use alloc::sync::Arc;

use limbs::gf2m::{Arithmetic, Element, Field, Projective};
use limbs::modulus::{Modulus, Words};
use limbs::words;
pub use operations::FieldOperations;

use crate::group::{Group, Point, Unvalidated};
use crate::{Curve, Error};

/// The group of a curve for which `is_binary` holds.
pub(crate) fn named(curve: Curve) -> &'static dyn Group {
    named::curve(curve).expect("a curve is prime or binary")
}

/// Validates a curve over the field whose polynomial has these `exponents`, highest first. The
/// highest is known to be an odd prime.
pub(crate) fn generic(exponents: &[usize], curve: Unvalidated) -> Result<Arc<dyn Group>, Error> {
    let require = |holds: bool, cause| holds.then_some(()).ok_or(Error::InvalidParameters(cause));
    let descend = exponents.is_sorted_by(|high, low| high > low);
    require(descend, "the polynomial's exponents must descend")?;
    let curve = BinaryCurve {
        field: Field::new(exponents),
        a: curve.a,
        b: curve.b,
        generator: curve.generator,
        order: curve.order,
        cofactor: curve.cofactor,
    };
    let irreducible = is_irreducible(&curve.field, exponents);
    require(irreducible, "the polynomial is not irreducible")?;
    require(curve.b != Words::default(), "b is zero")?;
    // (0, √b) has order two.
    require(curve.cofactor.is_multiple_of(2), "the cofactor is odd")?;
    let x = curve.field.arithmetic().element(&curve.generator.x);
    let on_curve = curve.contains(&curve.generator);
    require(on_curve, "the generator is not on the curve")?;
    require(curve.has_order_n(x), "the generator's order is not n")?;
    Ok(Arc::new(curve))
}

struct BinaryCurve {
    field: Field,
    a: Words,
    b: Words,
    generator: Point,
    order: Modulus,
    cofactor: u64,
}

impl Group for BinaryCurve {
    fn order(&self) -> &Modulus {
        &self.order
    }

    fn cofactor(&self) -> u64 {
        self.cofactor
    }

    fn field_bits(&self) -> usize {
        self.field.degree()
    }

    fn validate(&self, point: &Point) -> Result<(), Error> {
        self.check_range(&point.x)?;
        self.check_range(&point.y)?;
        if !self.contains(point) {
            return Err(Error::PointNotOnCurve);
        }
        if !self.is_in_subgroup(point) {
            return Err(Error::PointNotInSubgroup);
        }
        Ok(())
    }

    fn decompress(&self, x: &Words, y_bit: bool) -> Result<Point, Error> {
        self.check_range(x)?;
        let field = self.field.arithmetic();
        let [x, a, b] = [x, &self.a, &self.b].map(|words| field.element(words));
        if is_zero_vartime(x) {
            return Err(Error::PointNotInSubgroup);
        }
        // With y = xz, the curve's equation becomes z² + z = x + a + b/x².
        let right = x + a + b * x.invert().square();
        if right.trace().declassify() {
            return Err(Error::PointNotOnCurve);
        }
        let mut z = right.half_trace().to_words();
        z[0] = z[0] & !1 | u64::from(y_bit);
        Ok(Point {
            x: x.to_words(),
            y: (x * field.element(&z)).to_words(),
        })
    }

    fn y_bit(&self, point: &Point) -> bool {
        let [x, y] = coordinates(self.field.arithmetic(), point);
        (y * x.invert()).to_words()[0] & 1 == 1
    }

    fn multiply_base(&self, k: &Words) -> Point {
        self.multiply(self.field.arithmetic(), k, &self.generator)
    }

    fn multiply_x(&self, k: &Words, point: &Point) -> Words {
        let [product, _] = self.ladder(k, self.field.arithmetic().element(&point.x));
        (product.x * product.z.invert()).to_words()
    }

    fn combination_has_x_vartime(&self, u1: &Words, u2: &Words, point: &Point, r: &Words) -> bool {
        let x = if *u1 == Words::default() {
            Some(self.multiply_x(u2, point))
        } else {
            let second = self.multiply(self.field.arithmetic(), u2, point);
            self.x_of_sum_vartime(&self.multiply_base(u1), &second)
        };
        x.is_some_and(|x| self.order.reduce(&x) == *r)
    }
}

impl BinaryCurve {
    /// k·`point`, with y recovered from the two ends of the ladder (López and Dahab, 1999).
    fn multiply(&self, field: Arithmetic<'_>, k: &Words, point: &Point) -> Point {
        let [x, y] = coordinates(field, point);
        let [product, next] = self.ladder(k, x);
        let (next_xz, zz) = (x * next.z, product.z * next.z);
        let inverse = (x * zz).invert();
        let product_x = product.x * next_xz * inverse;
        let slope = (product.x + x * product.z) * (next.x + next_xz) + (x.square() + y) * zz;
        let product_y = (x + product_x) * slope * inverse + y;
        // For k = n - 1 the next point is at infinity, and the product is the point's negative.
        let is_last = next.z.is_zero();
        Point {
            x: is_last.select_words(&point.x, &product_x.to_words()),
            y: is_last.select_words(&(x + y).to_words(), &product_y.to_words()),
        }
    }

    fn ladder<'a>(&self, k: &Words, x: Element<'a>) -> [Projective<Element<'a>>; 2] {
        x.ladder(&self.b, k, self.order.bits())
    }

    /// `None` at infinity (SEC 1, 2.2.2).
    fn x_of_sum_vartime(&self, first: &Point, second: &Point) -> Option<Words> {
        let field = self.field.arithmetic();
        let ([x1, y1], [x2, y2]) = (coordinates(field, first), coordinates(field, second));
        let slope = match (first.x == second.x, first.y == second.y) {
            (false, _) => (y1 + y2) * (x1 + x2).invert(),
            (true, true) => x1 + y1 * x1.invert(),
            (true, false) => return None,
        };
        Some((slope.square() + slope + x1 + x2 + field.element(&self.a)).to_words())
    }

    fn check_range(&self, coordinate: &Words) -> Result<(), Error> {
        let fits = words::bit_length_vartime(coordinate) <= self.field.degree();
        fits.then_some(()).ok_or(Error::CoordinateOutOfRange)
    }

    fn contains(&self, point: &Point) -> bool {
        let field = self.field.arithmetic();
        let [x, y] = coordinates(field, point);
        let right = x.square() * (x + field.element(&self.a)) + field.element(&self.b);
        is_zero_vartime(y * (y + x) + right)
    }

    /// The points whose order is a power of two form a cyclic group. So with a cofactor of 2 or 4,
    /// the subgroup holds the points that can be halved once or twice, which a trace tells.
    fn is_in_subgroup(&self, point: &Point) -> bool {
        let field = self.field.arithmetic();
        let [x, y] = coordinates(field, point);
        let x_plus_a = x + field.element(&self.a);
        let can_halve = !x_plus_a.trace().declassify();
        match self.cofactor {
            2 => can_halve,
            // A half has x² = y + λx or that plus x, where λ² + λ = x + a. Squaring keeps the
            // trace, and here the traces of a and x are zero.
            4 => can_halve && !(y + x * x_plus_a.half_trace()).trace().declassify(),
            _ => self.has_order_n(x),
        }
    }

    fn has_order_n(&self, x: Element<'_>) -> bool {
        !is_zero_vartime(x) && is_zero_vartime(self.ladder(self.order.value(), x)[0].z)
    }
}

/// Rabin's test for a prime degree m: the polynomial has no root and divides x^(2^m) - x.
fn is_irreducible(field: &Field, exponents: &[usize]) -> bool {
    let has_root = exponents.last() != Some(&0) || exponents.len().is_multiple_of(2);
    let x = field.arithmetic().element(&words::resize(&[0b10]));
    !has_root && is_zero_vartime(x.square_repeatedly(field.degree()) + x)
}

fn coordinates<'a>(field: Arithmetic<'a>, point: &Point) -> [Element<'a>; 2] {
    [field.element(&point.x), field.element(&point.y)]
}

/// For public values only.
fn is_zero_vartime(element: Element<'_>) -> bool {
    element.is_zero().declassify()
}
