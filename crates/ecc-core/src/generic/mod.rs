//! Curves from parameters given at run time.
//!
//! A [`GenericCurve`] is not a [`Curve`](crate::Curve), and its keys have no DER form, so no
//! certificate or peer can choose one. It has no table and no kernel of its own, which makes it
//! slower than the same curve by name.
//!
//! ```
//! use ecc_core::generic::{GenericCurve, Parameters};
//! use ecc_core::{OsRandom, SHA256, SecretKey};
//!
//! let number = |digits| hex::decode(digits).unwrap();
//! // secp128r1
//! let p = number("fffffffdffffffffffffffffffffffff");
//! let parameters = Parameters {
//!     a: &number("fffffffdfffffffffffffffffffffffc"),
//!     b: &number("e87579c11079f43dd824993c2cee5ed3"),
//!     generator_x: &number("161ff7528b899b2d0c28607ca52c5b86"),
//!     generator_y: &number("cf5ac8395bafeb13c02da292dded7a83"),
//!     order: &number("fffffffe0000000075a30d1b9038a115"),
//!     cofactor: 1,
//! };
//! let curve = GenericCurve::prime(&p, &parameters, &mut OsRandom)?;
//! let key = SecretKey::generate(curve, &mut OsRandom)?;
//! let signature = key.sign(SHA256, b"message", &mut OsRandom)?;
//! key.public_key().verify(SHA256, b"message", &signature)?;
//! # Ok::<(), ecc_core::Error>(())
//! ```

mod checks;

use alloc::sync::Arc;
use core::fmt;

use limbs::modulus::Words;
use limbs::words;
use pk_common::Random;

use self::checks::require;
use crate::curve::HasGroup;
use crate::group::{Group, Point, Unvalidated};
use crate::prime::PrimeCurve;
use crate::{Domain, Error, binary};

/// The field sizes that are accepted, in bits.
const FIELD_BITS: core::ops::RangeInclusive<usize> = 112..=571;

/// A validated curve from run-time parameters. It equals its clones and no other.
#[derive(Clone)]
pub struct GenericCurve(Arc<dyn Group>);

/// The domain parameters of SEC 1, 3.1, but for the field. Numbers are big-endian.
#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    /// The coefficient a.
    pub a: &'a [u8],
    /// The coefficient b.
    pub b: &'a [u8],
    /// The generator's x-coordinate.
    pub generator_x: &'a [u8],
    /// The generator's y-coordinate.
    pub generator_y: &'a [u8],
    /// The generator's prime order n.
    pub order: &'a [u8],
    /// The number of points on the curve, divided by n. At most 65,536.
    pub cofactor: u64,
}

impl GenericCurve {
    /// The curve y² = x³ + ax + b modulo a prime `p` of 112 to 571 bits, validated as in SEC 1,
    /// 3.1.1.2.1, apart from the choice of a security level. `rng` drives the primality tests.
    pub fn prime(
        p: &[u8],
        parameters: &Parameters<'_>,
        rng: &mut dyn Random,
    ) -> Result<Self, Error> {
        let p = number(p)?;
        let bits = words::bit_length_vartime(&p);
        require(FIELD_BITS.contains(&bits), "p must have 112 to 571 bits")?;
        require(checks::is_prime(&p, rng)?, "p is not prime")?;
        let curve = PrimeCurve::generic(p, parameters.checked_for_field(&p, bits, rng)?)?;
        Ok(Self(Arc::new(curve)))
    }

    /// The curve y² + xy = x³ + ax² + b over GF(2^m), for a prime m from 113 to 571, validated as
    /// in SEC 1, 3.1.2.2.1, apart from the choice of a security level and of m from a list.
    /// `polynomial` lists the exponents of the field's polynomial: `[163, 7, 6, 3, 0]`.
    pub fn binary(
        polynomial: &[usize],
        parameters: &Parameters<'_>,
        rng: &mut dyn Random,
    ) -> Result<Self, Error> {
        let m = polynomial.first().copied().unwrap_or(0);
        require(
            FIELD_BITS.contains(&m),
            "the field must have 113 to 571 bits",
        )?;
        // A composite degree opens the curve to Weil descent.
        require(
            (2..m).all(|factor| m % factor != 0),
            "the field's degree is not prime",
        )?;
        let mut size = Words::default();
        size[m / 64] = 1 << (m % 64);
        binary::generic(polynomial, parameters.checked_for_field(&size, m, rng)?).map(Self)
    }

    /// The length of a coordinate in bits.
    pub fn field_bits(&self) -> usize {
        self.0.field_bits()
    }
}

impl Parameters<'_> {
    /// Makes the checks that are the same in both kinds of field, given its number of elements.
    fn checked_for_field(
        &self,
        size: &Words,
        bits: usize,
        rng: &mut dyn Random,
    ) -> Result<Unvalidated, Error> {
        let element = |bytes| {
            let value = number(bytes)?;
            let in_field = words::less(&value, size).declassify();
            require(
                in_field,
                "a coefficient or coordinate is too large for the field",
            )?;
            Ok::<_, Error>(value)
        };
        Ok(Unvalidated {
            a: element(self.a)?,
            b: element(self.b)?,
            generator: Point {
                x: element(self.generator_x)?,
                y: element(self.generator_y)?,
            },
            order: checks::order(&number(self.order)?, self.cofactor, size, bits, rng)?,
            cofactor: self.cofactor,
        })
    }
}

impl Domain for GenericCurve {}

impl HasGroup for GenericCurve {
    fn group(&self) -> &dyn Group {
        &*self.0
    }
}

impl PartialEq for GenericCurve {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for GenericCurve {}

impl fmt::Debug for GenericCurve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GenericCurve({} bits)", self.field_bits())
    }
}

fn number(bytes: &[u8]) -> Result<Words, Error> {
    let mut value = Words::default();
    let fits = words::read_be_bytes(&mut value, bytes).declassify();
    require(fits, "a number has more than 576 bits").map(|()| value)
}
