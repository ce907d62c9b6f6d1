//! Every set of kernels against `num-bigint`.

use core::any::type_name;

use num_bigint::BigUint;
use pk_common::SeededRandom;

use super::*;
use crate::cpu::Backend;
use crate::oracle::{big, fixed, odd_modulus, operand};
use crate::table::Plain;

/// Checks this many pairs of operands, and gives the name of the kernels that it checked.
struct Compare(usize);

impl Job for Compare {
    type Output = &'static str;

    fn run<F: Field>(self, field: F) -> &'static str {
        let p = big(field.modulus().value());
        let r_inverse = big(field.radix_powers()[0]).modinv(&p).unwrap();
        let bound = &p << u8::from(F::IS_LAZY);
        let raw = |element: Residue<F>| {
            let (stored, reduced) = (big(element.repr().words()), element.montgomery_words());
            assert!(stored < bound && stored % &p == big(&reduced));
            assert_eq!(element.is_zero().declassify(), reduced == Words::default());
            assert!(element.equals(&field.wrap_words(&reduced)).declassify());
            big(&reduced)
        };
        let mut random = SeededRandom(3);
        for _ in 0..self.0 {
            // The edges are in the Montgomery form, where the kernels see them.
            let (a, b) = (operand(&mut random, &p), operand(&mut random, &p));
            let [x, y] = [&a, &b].map(|value| {
                let excess = &p * (random.word() & u64::from(F::IS_LAZY));
                field.wrap_words(&fixed(&(value + excess)))
            });
            let case = (type_name::<F>(), &a, &b, &p);
            assert_eq!(raw(x), a, "{case:x?}");
            assert_eq!(big(&x.to_words()), &a * &r_inverse % &p, "{case:x?}");
            assert_eq!(raw(x * &y), &a * &b * &r_inverse % &p, "{case:x?}");
            assert_eq!(raw(x.square()), &a * &a * &r_inverse % &p, "{case:x?}");
            assert_eq!(raw(x + &y), (&a + &b) % &p, "{case:x?}");
            assert_eq!(raw(x - &y), (&a + &p - &b) % &p, "{case:x?}");
            assert_eq!(
                raw(x.half()),
                (&a + &p * u8::from(a.bit(0))) >> 1,
                "{case:x?}"
            );
            assert_eq!(big(&field.residue(&fixed(&a)).to_words()), a);
        }
        type_name::<F>()
    }
}

fn compare(field: &PrimeField, pairs: usize, adx_kernels: &str) {
    let portable = match adx_kernels {
        "P160" => "portable::P160",
        "P224" => "portable::P224",
        "P256" => "portable::P256",
        _ => "Portable<&",
    };
    for (backend, kernels) in Backend::available().zip([portable, adx_kernels]) {
        let (name, used) = backend.limit(|| field.run(Compare(pairs)));
        assert!(name.contains(kernels), "{name} ran instead of {kernels}");
        assert_eq!(used, backend);
    }
}

#[test]
fn special_primes_agree_with_num_bigint() {
    let two = |power: usize| BigUint::from(1u8) << power;
    for (p, kernels) in [
        (two(160) - two(31) - 1u8, "P160"),
        (two(192) - two(64) - 1u8, "P192"),
        (two(224) - two(96) + 1u8, "P224"),
        (two(256) - two(224) + two(192) + two(96) - 1u8, "P256"),
        (two(256) - two(32) - 977u16, "K256"),
        (two(384) - two(128) - two(96) + two(32) - 1u8, "P384"),
        (two(521) - 1u8, "P521"),
    ] {
        compare(&PrimeField::named(fixed(&p)), 20_000, kernels);
        compare(&PrimeField::generic(fixed(&p)), 2_000, "Any");
    }
}

#[test]
fn moduli_of_every_size_agree_with_num_bigint() {
    let mut random = SeededRandom(4);
    for bits in (64..=576).chain([192, 256, 384, 576].repeat(30)) {
        compare(
            &PrimeField::generic(fixed(&odd_modulus(&mut random, bits))),
            60,
            "Any",
        );
    }
}
