//! Every back end against `num-bigint`.

use alloc::vec::Vec;

use num_bigint::BigUint;
use pk_common::SeededRandom;

use super::field::{A24, Factor, Term};
use super::*;
use crate::cpu::Backend;
use crate::oracle::{big, fixed, operand};

/// An affine Edwards point.
type Reference = [BigUint; 2];

fn p() -> BigUint {
    big(&P)
}

fn add([x1, y1]: &Reference, [x2, y2]: &Reference) -> Reference {
    let p = p();
    let t = big(&edwards::D) * x1 * x2 % &p * y1 * y2 % &p;
    let (plus, minus) = (&t + 1u8, &p + 1u8 - t);
    let inverse = (&plus * &minus).modinv(&p).unwrap();
    [
        (x1 * y2 + x2 * y1) * minus * &inverse % &p,
        (y1 * y2 + x1 * x2) * plus * inverse % &p,
    ]
}

fn multiply(scalar: &BigUint, point: &Reference) -> Reference {
    let identity = [0u8.into(), 1u8.into()];
    (0..scalar.bits()).rev().fold(identity, |sum, bit| {
        let twice = add(&sum, &sum);
        if scalar.bit(bit) {
            add(&twice, point)
        } else {
            twice
        }
    })
}

fn encode([x, y]: &Reference) -> Bytes {
    to_bytes(fixed(&(y | (x % 2u8) << 255)))
}

/// The point with y = 4/5 and an even x.
fn base() -> Reference {
    let y = BigUint::from(5u8).modinv(&p()).unwrap() * 4u8 % p();
    let x = "15112221349535400772501151409588531511454012693041857206046113283949847762202";
    [x.parse().unwrap(), y]
}

fn edge_bytes(random: &mut SeededRandom) -> Bytes {
    to_bytes(fixed(&operand(random, &(BigUint::from(1u8) << 255))))
}

/// Runs `work` on each back end, and checks that it got as far as `expected` says.
fn on_each_backend(expected: fn(Backend) -> Backend, work: impl Fn()) {
    for backend in Backend::available() {
        assert_eq!(backend.limit(&work).1, expected(backend));
        if backend == Backend::Adx {
            for tuning in Tuning::ALL {
                tuning.force(|| backend.limit(&work));
            }
        }
    }
}

fn single(backend: Backend) -> Backend {
    if backend == Backend::Avx512 {
        Backend::Adx
    } else {
        backend
    }
}

#[inline(always)]
fn field_agrees<F: Field>(field: F) {
    let (mut random, p) = (SeededRandom(1), p());
    for _ in 0..5000 {
        let [a, b]: [[Words; BATCH]; 2] =
            [(); 2].map(|()| [(); BATCH].map(|()| low_255_bits(&edge_bytes(&mut random))));
        let x = Term(field.unpack(&field.transpose(&a)), field);
        let y = Term(field.unpack(&field.transpose(&b)), field);
        let (sum, difference) = (x + y, x - y);
        let (product, square) = (sum * difference, difference.square());
        let scaled = Factor::select(field.splat(!0), sum, difference).mul_a24();
        let (last_sum, last_difference) = ((product + square).term(), (scaled - square).term());
        for lane in 0..F::Lanes::COUNT {
            let (x, y) = (big(&a[lane]), big(&b[lane]));
            let (s, d) = (&x + &y, x + &p + &p - y);
            for (found, expected) in [
                (product.lane(lane), &s * &d),
                (square.lane(lane), &d * &d),
                (scaled.lane(lane), &s * A24),
                (last_sum.lane(lane), (&s + &d) * &d),
                (last_difference.lane(lane), &s * A24 + (&p - 1u8) * &d * &d),
            ] {
                assert!(big(&found) < (BigUint::from(1u8) << 255) + (1u64 << 32));
                assert_eq!(big(&Term(found, Portable).canonical()), expected % &p);
            }
        }
    }
}

#[test]
fn word_fields_agree_with_num_bigint() {
    on_each_backend(
        |backend| backend.min(Backend::Adx),
        || {
            return_with!(adx: Adx => field_agrees(adx));
            field_agrees(Portable);
        },
    );
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn vector_fields_agree_with_num_bigint() {
    assert!(Backend::best() >= Backend::Adx);
    on_each_backend(
        |backend| backend,
        || {
            return_with_lanes!(field => field_agrees(field));
        },
    );
}

#[test]
fn words_at_the_top_of_their_bounds_do_not_overflow() {
    fn check<K: portable::WordKernels>(field: K) {
        let (mut random, p) = (SeededRandom(2), p());
        let term_bound = (BigUint::from(1u8) << 255) + (1u64 << 32);
        let factor_bound = BigUint::from(1u8) << 256;
        for _ in 0..50_000 {
            let [a, b] = [(); 2].map(|()| operand(&mut random, &term_bound));
            let (x, y) = (Term(fixed(&a), field), Term(fixed(&b), field));
            assert_eq!(big(&(x + y).0) % &p, (&a + &b) % &p);
            assert_eq!((big(&(x - y).0) + b) % &p, a % &p);
            let [a, b] = [(); 2].map(|()| operand(&mut random, &factor_bound));
            let (x, y) = (Factor(fixed(&a), field), Factor(fixed(&b), field));
            assert_eq!(big(&(x * y).canonical()), &a * b % &p);
            assert_eq!(big(&x.square().canonical()), &a * &a % &p);
        }
    }
    check(Portable);
    return_with!(adx: Adx => check(adx));
}

#[test]
fn the_constants_are_the_curves() {
    let d = big(&edwards::D);
    assert_eq!((&d * 121_666u32 + 121_665u32) % p(), BigUint::ZERO);
    assert_eq!(big(&edwards::TWICE_D), d * 2u8 % p());
}

#[test]
fn every_table_entry_is_the_multiple_it_should_be() {
    let p = p();
    let check_progression = |entries: &[table::Entry], first: &Reference, step: &Reference| {
        let mut point = first.clone();
        for [difference, sum, t] in entries {
            let [x, y] = &point;
            assert!([difference, sum, t].iter().all(|words| big(*words) < p));
            assert_eq!((big(difference) * 2u8 + x) % &p, *y);
            assert_eq!(big(sum) * 2u8 % &p, (x + y) % &p);
            assert_eq!(big(t), big(&edwards::D) * x * y % &p);
            point = add(&point, step);
        }
    };
    assert_eq!(table::odd_multiples().len(), table::ODD_MULTIPLES);
    check_progression(table::odd_multiples(), &base(), &add(&base(), &base()));

    let excess: BigUint = "27742317777372353535851937790883648493".parse().unwrap();
    let order = (BigUint::from(1u8) << 252) + excess;
    let mut half = multiply(&((order + 1u8) / 2u8), &base());
    let start = multiply(&(&p + 18u8), &half);
    assert_eq!(table::start().map(|words| big(&words)), start);
    for row in 0..table::ROWS {
        check_progression(table::row(row), &half, &add(&half, &half));
        half = multiply(&32u8.into(), &half);
    }
}

#[test]
fn edwards_multiples_agree_with_affine_arithmetic() {
    let mut random = SeededRandom(3);
    let point = multiply(&77u8.into(), &base());
    let decoded = EdwardsPoint::decode_vartime(&encode(&point)).unwrap();
    let mut top = [0xff; 32];
    top[31] = 0x7f;
    let mut scalars: Vec<Bytes> = (0..10).map(|_| edge_bytes(&mut random)).collect();
    scalars.extend([[0; 32], [0; 32], top, top]);
    for pair in scalars.chunks(2) {
        let (s, k) = (&pair[0], &pair[1]);
        let multiple = multiply(&BigUint::from_bytes_le(s), &base());
        let [x, y] = multiply(&BigUint::from_bytes_le(k), &point);
        let difference = add(&multiple, &[(p() - x) % p(), y]);
        on_each_backend(single, || {
            assert_eq!(edwards_base(s), encode(&multiple));
            assert_eq!(decoded.commitment_vartime(s, k), encode(&difference));
        });
    }
}

#[test]
fn ladders_tables_and_batches_agree_on_edge_inputs() {
    let mut random = SeededRandom(4);
    let nine = to_bytes([9, 0, 0, 0]);
    for round in 0..24 {
        let scalars = [(); BATCH].map(|()| edge_bytes(&mut random));
        let mut u = [(); BATCH].map(|()| edge_bytes(&mut random));
        u[round % BATCH] = to_bytes([P, [0; 4], [1, 0, 0, 0]][round % 3]);
        let each = |u: &[Bytes; BATCH]| core::array::from_fn(|i| x25519(&scalars[i], &u[i]));
        let ((shared, public), _) = Backend::Portable.limit(|| (each(&u), each(&[nine; BATCH])));
        assert_eq!(shared[round % BATCH], [0; 32]);
        on_each_backend(single, || {
            assert_eq!(each(&u), shared);
            assert_eq!(scalars.each_ref().map(x25519_base), public);
        });
        on_each_backend(
            |backend| backend,
            || {
                assert_eq!(x25519_batch(scalars.each_ref(), u.each_ref()), shared);
                assert_eq!(x25519_base_batch(scalars.each_ref()), public);
            },
        );
    }
}

#[test]
fn single_ladders_agree_on_full_and_empty_limbs() {
    let mut random = SeededRandom(6);
    for pattern in 0..1 << 10 {
        let limb_is_full = |bit: usize| pattern >> (bit * 10 / 255) & 1 == 1;
        let mut u = [0; 32];
        (0..255).for_each(|bit| u[bit / 8] |= u8::from(limb_is_full(bit)) << (bit % 8));
        let scalar = edge_bytes(&mut random);
        let (expected, _) = Backend::Portable.limit(|| x25519(&scalar, &u));
        on_each_backend(single, || assert_eq!(x25519(&scalar, &u), expected));
    }
}

#[test]
fn decoding_finds_a_root_exactly_when_there_is_one() {
    let (mut random, p) = (SeededRandom(5), p());
    for round in 0..200u32 {
        let y = operand(&mut random, &p);
        let (u, v) = (&y * &y + &p - 1u8, big(&edwards::D) * &y * &y + 1u8);
        let xx = u * v.modinv(&p).unwrap() % &p;
        let is_square = xx.modpow(&(&p / 2u8), &p) < &p - 1u8;
        let exists = is_square && (xx != BigUint::ZERO || round % 2 == 0);
        let bytes = encode(&[round.into(), y]);
        on_each_backend(
            |backend| backend.min(Backend::Adx),
            || match EdwardsPoint::decode_vartime(&bytes) {
                Ok(EdwardsPoint(point)) => {
                    assert_eq!(big(&point[0]).pow(2) % &p, xx);
                    assert_eq!(encode(&point.map(|words| big(&words))), bytes);
                }
                Err(error) => assert!(!exists && error == DecodeError::NotOnCurve),
            },
        );
    }
}
