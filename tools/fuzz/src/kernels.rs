//! Each kernel against its portable twin. An input is a family, a size, and the operands.

use std::fmt::Debug;
use std::sync::LazyLock;

use ecc_core::{Curve, PublicKey, SecretKey};
use limbs::bignum::{self, Power};
use limbs::cpu::Backend;
use limbs::modulus::Words;
use limbs::prime::{Field, Job, PrimeField};
use limbs::table::Plain;
use limbs::{curve25519, gf2m, words};
use pk_common::SeededRandom;

use crate::{Target, pick};

/// Every back end that this CPU has gives the portable one's result.
pub const KERNELS: Target = Target {
    check: |input| {
        let [family, size, operands @ ..] = input else {
            return false;
        };
        pick(&FAMILIES, *family)(*size, Operands(operands));
        true
    },
    seeds,
};

const FAMILIES: [fn(u8, Operands<'_>); 6] =
    [prime, any_prime, binary, curve_25519, powers, nist_curves];

/// The primes that have kernels of their own.
static NAMED: LazyLock<[PrimeField; 6]> = LazyLock::new(|| {
    let ones = |digits: usize| "f".repeat(digits);
    let primes = [
        format!("ffffffff00000001{:024}{}", 0, ones(24)),
        format!("{}e{}", ones(31), ones(16)),
        format!("{}{:024}", ones(32), 1),
        format!("{}efffffc2f", ones(55)),
        format!("{}e{}{:016}{}", ones(63), ones(8), 0, ones(8)),
        format!("1{}", ones(130)),
    ];
    primes.map(|p| PrimeField::named(words::from_hex(&p)))
});

const POLYNOMIALS: [&[usize]; 7] = [
    &[163, 7, 6, 3, 0],
    &[193, 15, 0],
    &[233, 74, 0],
    &[283, 12, 7, 5, 0],
    &[409, 87, 0],
    &[571, 10, 5, 2, 0],
    &[239, 158, 0],
];

/// Zeros follow the input's end.
struct Operands<'a>(&'a [u8]);

impl Operands<'_> {
    fn bytes<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.0.split_off_first().copied().unwrap_or(0))
    }

    fn number(&mut self, len: usize) -> Vec<u64> {
        (0..len).map(|_| u64::from_le_bytes(self.bytes())).collect()
    }

    fn below_power_of_two(&mut self, bits: usize) -> Words {
        let mut number = self.number(bits.div_ceil(64));
        number[(bits - 1) / 64] &= u64::MAX >> (63 - (bits - 1) % 64);
        words::resize(&number)
    }

    fn residue(&mut self, field: &PrimeField) -> Words {
        let modulus = field.modulus();
        modulus.reduce(&self.below_power_of_two(modulus.bits()))
    }
}

fn same_everywhere<T: PartialEq + Debug>(work: impl Fn() -> T) {
    let (expected, used) = Backend::Portable.limit(&work);
    assert_eq!(used, Backend::Portable);
    for backend in Backend::available().skip(1) {
        for tuning in limbs::tuning::Tuning::ALL {
            assert_eq!(
                tuning.force(|| backend.limit(&work).0),
                expected,
                "{backend}"
            );
        }
    }
}

fn prime(size: u8, mut operands: Operands<'_>) {
    let field = pick(&*NAMED, size);
    let pair = [(); 2].map(|()| operands.residue(field));
    same_everywhere(|| field.run(Operations(pair)));
    same_everywhere(|| field.modulus().divide(&pair[0], &pair[1]));
}

fn any_prime(size: u8, mut operands: Operands<'_>) {
    let bits = 66 + 2 * usize::from(size);
    let mut modulus = operands.below_power_of_two(bits);
    modulus[0] |= 1;
    modulus[(bits - 1) / 64] |= 1 << ((bits - 1) % 64);
    let field = PrimeField::generic(modulus);
    let pair = [(); 2].map(|()| operands.residue(&field));
    same_everywhere(|| field.run(Operations(pair)));
}

struct Operations([Words; 2]);

impl Job for Operations {
    type Output = [Vec<u64>; 5];

    fn run<F: Field>(self, field: F) -> Self::Output {
        // Taken as the Montgomery form, so that the kernels see the fuzzer's own words.
        let [x, y] = self.0.map(|value| field.wrap_words(&value));
        [x * &y, x.square(), x + &y, x - &y, x.half()].map(|result| result.repr().words().to_vec())
    }
}

/// The ladders and sums in vector lanes, whose portable twins are the windowed methods.
fn nist_curves(size: u8, mut operands: Operands<'_>) {
    let (curve, len) = *pick(&[(Curve::P256, 32), (Curve::P384, 48)], size);
    let [scalar, x, digest, nonce] = [(); 4].map(|()| operands.bytes::<48>());
    let compressed = [&[2 | size >> 7], &x[..len]].concat();
    same_everywhere(|| {
        let key = SecretKey::from_bytes(curve, &scalar[..len]).ok()?;
        let signature = key.sign_digest_with_nonce(&digest, &nonce[..len]).ok();
        if let Some(signature) = &signature {
            assert_eq!(key.public_key().verify_digest(&digest, signature), Ok(()));
        }
        let peer = PublicKey::from_sec1_bytes(curve, &compressed).ok();
        let shared = peer.map(|peer| key.diffie_hellman(&peer).expect("one curve"));
        Some((signature, shared.map(|it| it.as_bytes().to_vec())))
    });
}

fn binary(size: u8, mut operands: Operands<'_>) {
    let field = gf2m::Field::new(POLYNOMIALS[usize::from(size) % POLYNOMIALS.len()]);
    let [a, b, scalar] = [(); 3].map(|()| operands.below_power_of_two(field.degree()));
    same_everywhere(|| {
        let [x, y] = [&a, &b].map(|value| field.arithmetic().element(value));
        let [low, high] = x.ladder(&b, &scalar, 8);
        [x * y, x.square(), x.invert(), low.x, low.z, high.x, high.z].map(gf2m::Element::to_words)
    });
}

fn curve_25519(operation: u8, mut operands: Operands<'_>) {
    let [a, b, c] = [(); 3].map(|()| operands.bytes());
    match operation % 4 {
        0 => same_everywhere(|| curve25519::x25519(&a, &b)),
        1 => same_everywhere(|| [curve25519::x25519_base(&a), curve25519::edwards_base(&b)]),
        2 => same_everywhere(|| {
            let [s, k] = [b, c].map(|mut scalar: [u8; 32]| {
                scalar[31] &= 0x0f;
                scalar
            });
            let point = curve25519::EdwardsPoint::decode_vartime(&a).ok()?;
            Some(point.commitment_vartime(&s, &k))
        }),
        _ => same_everywhere(|| {
            let mixed = std::array::from_fn(|lane| [&a, &b, &c][lane % 3]);
            let public = curve25519::x25519_base_batch(mixed);
            [public, curve25519::x25519_batch([&c; _], mixed)]
        }),
    }
}

/// RSA's kernels: one power, a pair as in the CRT, or a batch.
fn powers(size: u8, mut operands: Operands<'_>) {
    let len = 1 + usize::from(size % 64);
    let exponent = operands.number(1);
    let mut value = operands.number(len);
    value[0] |= 1;
    let Some(modulus) = bignum::Modulus::new(&value) else {
        return;
    };
    let base = operands.number(len);
    let power = Power {
        modulus: &modulus,
        base: &base,
        exponent: &exponent,
    };
    let count = *pick(&[1, 2, 2, 8], size / 64);
    same_everywhere(|| {
        let mut results = bignum::pow_each(&vec![power; count], 12);
        results.push(modulus.pow_vartime(&base, 17));
        Vec::from_iter(results.iter().map(|result| result.to_vec()))
    });
}

fn seeds() -> Vec<Vec<u8>> {
    let mut random = SeededRandom(1);
    let mut seeds = Vec::new();
    for family in 0..FAMILIES.len() as u8 {
        for size in [0, 1, 2, 3, 4, 5, 6, 79, 95, 159, 207, 255] {
            let operands = (0..130).flat_map(|_| random.edge_word().to_le_bytes());
            seeds.push([family, size].into_iter().chain(operands).collect());
        }
    }
    seeds
}
