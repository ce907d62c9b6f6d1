//! The talk's three binary curves, built from their parameters as if they had no name.

use ecc_core::generic::{GenericCurve, Parameters};
use ecc_core::{Curve, OsRandom, SecretKey};

use super::operation::Fallible;

/// From SEC 2: the curve, its field's polynomial, and a, b and the order. Each has cofactor 2.
const CURVES: [(Curve, &[usize], [&str; 3]); 3] = [
    (
        Curve::Sect163r2,
        &[163, 7, 6, 3, 0],
        [
            "01",
            "020a601907b8c953ca1481eb10512f78744a3205fd",
            "040000000000000000000292fe77e70c12a4234c33",
        ],
    ),
    (
        Curve::Sect193r1,
        &[193, 15, 0],
        [
            "17858feb7a98975169e171f77b4087de098ac8a911df7b01",
            "fdfb49bfe6c3a89facadaa7a1e5bbc7cc1c2e5d831478814",
            "01000000000000000000000000c7f34a778f443acc920eba49",
        ],
    ),
    (
        Curve::Sect233r1,
        &[233, 74, 0],
        [
            "01",
            "66647ede6c332c7f8c0923bb58213b333b20e9ce4281fe115f7d8f90ad",
            "01000000000000000000000000000013e974e72f8a6922031d2603cfe0d7",
        ],
    ),
];

/// The same group as `curve`. Any point of it generates it, since its order is prime.
pub(super) fn twin(curve: Curve) -> Fallible<GenericCurve> {
    let known = CURVES.iter().find(|(known, ..)| *known == curve);
    let (_, polynomial, [a, b, order]) = known.ok_or("the curve's parameters are not listed")?;
    let point = SecretKey::generate(curve, &mut OsRandom)?
        .public_key()
        .to_uncompressed();
    let (generator_x, generator_y) = point[1..].split_at(curve.field_len());
    let parameters = Parameters {
        a: &hex::decode(a)?,
        b: &hex::decode(b)?,
        generator_x,
        generator_y,
        order: &hex::decode(order)?,
        cofactor: 2,
    };
    Ok(GenericCurve::binary(
        polynomial,
        &parameters,
        &mut OsRandom,
    )?)
}
