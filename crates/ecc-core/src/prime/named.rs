//! The named prime curves, each made of its constants and its table.

use limbs::modulus::Modulus;
use limbs::prime::PrimeField;
use limbs::table::{self, Aligned};
use limbs::words::{bit_length_vartime, from_hex};

use super::PrimeCurve;
use super::constants::{self, Constants};
use crate::Curve;
use crate::group::{Point, Unvalidated};

macro_rules! curve {
    ($constants:ident, $table:literal) => {{
        const BYTES: usize = include_bytes!($table).len();
        static TABLE: Aligned<[u64; BYTES / 8]> =
            Aligned(table::from_le_bytes(include_bytes!($table)));
        static CURVE: PrimeCurve = build(&constants::$constants, &TABLE.0);
        &CURVE
    }};
}

/// `None` for a binary curve.
pub(crate) const fn named(curve: Curve) -> Option<&'static PrimeCurve> {
    Some(match curve {
        Curve::Secp160r1 => curve!(SECP160R1, "tables/secp160r1.bin"),
        Curve::Secp192r1 => curve!(SECP192R1, "tables/secp192r1.bin"),
        Curve::Secp224r1 => curve!(SECP224R1, "tables/secp224r1.bin"),
        Curve::P256 => curve!(P256, "tables/p256.bin"),
        Curve::P384 => curve!(P384, "tables/p384.bin"),
        Curve::P521 => curve!(P521, "tables/p521.bin"),
        Curve::Secp256k1 => curve!(SECP256K1, "tables/secp256k1.bin"),
        Curve::BrainpoolP256r1 => curve!(BRAINPOOL_P256R1, "tables/brainpool_p256r1.bin"),
        _ => return None,
    })
}

const fn build(constants: &Constants, table: &'static [u64]) -> PrimeCurve {
    let n = from_hex(constants.n);
    let numbers = Unvalidated {
        a: from_hex(constants.a),
        b: from_hex(constants.b),
        generator: Point {
            x: from_hex(constants.x),
            y: from_hex(constants.y),
        },
        order: Modulus::new(n, bit_length_vartime(&n).div_ceil(64)),
        cofactor: 1,
    };
    PrimeCurve::new(
        PrimeField::named(from_hex(constants.p)),
        numbers,
        Some(table),
    )
}
