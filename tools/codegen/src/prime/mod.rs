//! The prime curves' field kernels and fixed-base tables.

mod assembler;
// A link to ecc-core's file.
#[expect(dead_code, reason = "a table does not depend on b")]
mod constants;
mod kernels;
mod linear;
mod product;
mod reduction;
mod table;

use num_bigint::BigUint;

use self::constants::*;
use self::reduction::Shape;
use crate::Generated;

/// Each curve, with the shape of its prime if that has a reduction of its own.
const CURVES: [(&str, Constants, Option<Shape>); 8] = [
    ("secp160r1", SECP160R1, Some(Shape::P160)),
    ("secp192r1", SECP192R1, Some(Shape::Complement)),
    ("secp224r1", SECP224R1, Some(Shape::P224)),
    ("p256", P256, Some(Shape::P256)),
    ("p384", P384, Some(Shape::Complement)),
    ("p521", P521, Some(Shape::Mersenne)),
    ("secp256k1", SECP256K1, Some(Shape::Complement)),
    ("brainpool_p256r1", BRAINPOOL_P256R1, None),
];

pub(crate) fn files() -> Vec<Generated> {
    let kernel = |name: &str, source: String| Generated {
        path: format!("crates/limbs/src/prime/generated/{name}.rs"),
        content: source.into_bytes(),
    };
    let mut files = Vec::new();
    for (name, constants, shape) in &CURVES {
        files.push(Generated {
            path: format!("crates/ecc-core/src/prime/tables/{name}.bin"),
            content: table::fixed_base(constants, *shape != Some(Shape::P160)),
        });
        let prime = number(constants.p).to_u64_digits();
        files.extend(shape.map(|shape| kernel(name, kernels::for_prime(&prime, shape))));
    }
    files.extend([3, 4, 6, 9].map(|len| kernel(&format!("any{len}"), kernels::for_length(len))));
    files
}

fn number(hex: &str) -> BigUint {
    let digits: String = hex.split_whitespace().collect();
    BigUint::parse_bytes(digits.as_bytes(), 16).expect("a hexadecimal constant")
}
