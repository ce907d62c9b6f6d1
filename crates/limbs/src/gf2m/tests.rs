//! Both back ends against polynomial arithmetic done one bit at a time.

use alloc::vec::Vec;

use num_bigint::BigUint;
use pk_common::SeededRandom;

use super::*;
use crate::cpu::Backend;
use crate::modulus::ONE;
use crate::oracle::{big, fixed, operand};

const IRREDUCIBLE: &[&[usize]] = &[
    &[113, 9, 0],
    &[163, 7, 6, 3, 0],
    &[163, 160, 157, 156, 0],
    &[193, 15, 0],
    &[233, 74, 0],
    &[239, 158, 0],
    &[283, 12, 7, 5, 0],
    &[409, 87, 0],
    &[409, 322, 0],
    &[571, 10, 5, 2, 0],
    &[571, 569, 566, 561, 0],
];

fn product(a: &BigUint, b: &BigUint, exponents: &[usize]) -> BigUint {
    let f: BigUint = exponents.iter().map(|&e| BigUint::from(1u8) << e).sum();
    (0..b.bits()).rev().fold(BigUint::ZERO, |mut sum, bit| {
        sum <<= 1;
        if sum.bits() == f.bits() {
            sum ^= &f;
        }
        if b.bit(bit) { sum ^ a } else { sum }
    })
}

fn on_each_backend(field: &Field, mut work: impl FnMut(Arithmetic<'_>)) {
    for backend in Backend::available().filter(|&backend| backend <= Backend::Adx) {
        assert_eq!(backend.limit(|| work(field.arithmetic())).1, backend);
    }
}

fn check_products(field: &Field, exponents: &[usize], rounds: usize, random: &mut SeededRandom) {
    let size = BigUint::from(1u8) << exponents[0];
    for _ in 0..rounds {
        let (a, b) = (operand(random, &size), operand(random, &size));
        let ab = product(&a, &b, exponents);
        let squared_plus_a = product(&ab, &ab, exponents) ^ &a;
        on_each_backend(field, |field| {
            let (x, y) = (field.element(&fixed(&a)), field.element(&fixed(&b)));
            assert_eq!(big(&(x * y).to_words()), ab, "{exponents:?}");
            assert_eq!(big(&((x * y).square() + x).to_words()), squared_plus_a);
        });
    }
}

#[test]
fn products_agree_on_edge_operands() {
    let mut random = SeededRandom(1);
    for exponents in IRREDUCIBLE {
        check_products(&Field::new(exponents), exponents, 200, &mut random);
    }
}

#[test]
fn each_named_reduction_agrees_on_edge_operands() {
    let mut random = SeededRandom(4);
    for (exponents, _) in shape::NAMED {
        check_products(&Field::named(exponents), exponents, 500, &mut random);
    }
}

#[test]
fn products_agree_for_dense_polynomials_of_each_degree() {
    let mut random = SeededRandom(2);
    for degree in (113..576).step_by(2) {
        for second in [degree - 1, degree % 64 - 1, degree % 64, degree % 64 + 63] {
            let lower = (0..second).rev().filter(|_| random.word() & 1 == 1);
            let exponents: Vec<usize> = [degree, second].into_iter().chain(lower).collect();
            if second < degree {
                check_products(&Field::new(&exponents), &exponents, 2, &mut random);
            }
        }
    }
}

#[test]
fn inverses_traces_and_half_traces_meet_their_definitions() {
    let mut random = SeededRandom(3);
    for exponents in IRREDUCIBLE {
        let size = BigUint::from(1u8) << exponents[0];
        on_each_backend(&Field::new(exponents), |field| {
            assert!(field.element(&[0; 9]).invert().is_zero().declassify());
            for _ in 0..10 {
                let a = field.element(&fixed(&(operand(&mut random, &(&size - 1u8)) + 1u8)));
                assert_eq!((a * a.invert()).to_words(), ONE, "{exponents:?}");
                let trace = (1..exponents[0]).fold(a, |sum, _| sum.square() + a);
                assert_eq!(big(&trace.to_words()), a.trace().declassify().into());
                let z = a.half_trace();
                assert_eq!((z.square() + z).to_words(), (a + trace).to_words());
            }
        });
    }
}
