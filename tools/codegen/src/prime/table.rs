//! Fixed-base tables: row i holds 1, 3, ..., 63 times 2^(6i) G, affine, in the kernels' form.

use num_bigint::BigUint;

use super::constants::Constants;
use super::number;

const WINDOW: u64 = 6;

type Point = [BigUint; 2];

pub(super) fn fixed_base(constants: &Constants, is_montgomery: bool) -> Vec<u8> {
    let (p, a) = (number(constants.p), number(constants.a));
    let len = p.bits().div_ceil(64) as usize;
    let radix_bits = if is_montgomery { 64 * len } else { 0 };
    let mut bytes = Vec::new();
    let mut base = [number(constants.x), number(constants.y)];
    for _ in 0..number(constants.n).bits().div_ceil(WINDOW) {
        let twice = add(&base, &base, &a, &p);
        let mut multiple = base.clone();
        for entry in 0..1 << (WINDOW - 1) {
            if entry > 0 {
                multiple = add(&multiple, &twice, &a, &p);
            }
            for coordinate in &multiple {
                let mut word_bytes = ((coordinate << radix_bits) % &p).to_bytes_le();
                word_bytes.resize(8 * len, 0);
                bytes.extend(word_bytes);
            }
        }
        base = add(&multiple, &base, &a, &p);
    }
    bytes
}

/// The chord-and-tangent rule, for a sum that is not infinity.
fn add([x1, y1]: &Point, [x2, y2]: &Point, a: &BigUint, p: &BigUint) -> Point {
    let (rise, run) = match x1 == x2 {
        true => (x1 * x1 * 3u8 + a, y1 * 2u8),
        false => (y2 + p - y1, x2 + p - x1),
    };
    let slope = rise * run.modinv(p).expect("p is prime") % p;
    let x3 = (&slope * &slope + p * 2u8 - x1 - x2) % p;
    let y3 = (slope * (x1 + p - &x3) + p - y1) % p;
    [x3, y3]
}
