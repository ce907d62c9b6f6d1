//! Each kernel on each back end against naive arithmetic. `pq-core` tests Keccak, through SHA-3.

use alloc::vec;
use alloc::vec::Vec;
use core::array::from_fn;

use pk_common::SeededRandom;

use super::ntt::{Coefficient, centred, power};
use super::*;
use crate::cpu::Backend;

const KEM_Q: i64 = kem::Q as i64;
const DSA_Q: i64 = dsa::Q as i64;

type Wide = [i64; 256];

fn on_each_backend(test: impl Fn(Kernels, &mut SeededRandom)) {
    for backend in Backend::available() {
        let (kernels, used) = backend.limit(Kernels::detect);
        assert_eq!(used, backend.min(Backend::Avx512));
        test(kernels, &mut SeededRandom(1));
    }
}

/// Polynomials within `bound`: constant, with signs that follow each bit of the index so that one
/// layer's differences are the largest, and then of random edges.
fn edge_polys(bound: i64, rng: &mut SeededRandom) -> Vec<Wide> {
    let mut polys = vec![[bound; 256], [-bound; 256], [0; 256]];
    polys.extend((0..8).map(|bit| from_fn(|i| [bound, -bound][i >> bit & 1])));
    for choices in [2, 6].repeat(10) {
        polys.push(from_fn(|_| {
            let any = (rng.word() % (2 * bound as u64 + 1)) as i64 - bound;
            [bound, -bound, 0, 1, -1, any][rng.word() as usize % choices]
        }));
    }
    polys
}

fn kem_poly(wide: &Wide) -> kem::Poly {
    Buffer(wide.map(|x| x.try_into().unwrap()))
}

fn dsa_poly(wide: &Wide) -> dsa::Poly {
    Buffer(wide.map(|x| x.try_into().unwrap()))
}

fn widen<T: Copy + Default + Into<i64>>(poly: &Buffer<T, 256>) -> Wide {
    poly.map(Into::into)
}

#[track_caller]
fn assert_congruent(found: Wide, expected: Wide, q: i64, bound: i64) {
    let reduce = |poly: Wide| poly.map(|x| x.rem_euclid(q));
    assert_eq!(reduce(found), reduce(expected));
    assert!(found.iter().all(|x| x.abs() <= bound), "{found:?}");
}

fn evaluate<'a>(terms: impl DoubleEndedIterator<Item = &'a i64>, at: i64, q: i64) -> i64 {
    terms.rfold(0, |sum, term| (sum * at + term) % q)
}

fn gamma(pair: usize) -> i64 {
    power(17, u32::from((pair as u8).reverse_bits()) + 1, KEM_Q)
}

/// The remainders modulo each X² − γ, in split form.
fn naive_kem_transform(poly: &Wide) -> Wide {
    from_fn(|i| evaluate(poly[i / 128..].iter().step_by(2), gamma(i % 128), KEM_Q))
}

fn naive_dsa_transform(poly: &Wide) -> Wide {
    let root = |i: usize| power(1753, 2 * u32::from((i as u8).reverse_bits()) + 1, DSA_Q);
    from_fn(|i| evaluate(poly.iter(), root(i), DSA_Q))
}

#[test]
fn a_product_with_a_constant_keeps_the_bound_that_the_transforms_rely_on() {
    for value in [-kem::Q / 2, -1, 1, kem::Q / 2] {
        for x in i16::MIN..=i16::MAX {
            let product = i64::from(x.times([value, value.wrapping_mul(kem::Q_INVERSE)]));
            assert_eq!(
                ((product << 16) - i64::from(x) * i64::from(value)) % KEM_Q,
                0
            );
            assert!(4 * product.abs() <= 3 * KEM_Q);
        }
    }
    let rng = &mut SeededRandom(1);
    for _ in 0..100_000 {
        let value = (rng.edge_word() % DSA_Q as u64) as i64;
        for x in [i32::MIN, i32::MAX, rng.edge_word() as i32] {
            let product = i64::from(x.times(dsa::factor(value)));
            assert_eq!((product - i64::from(x) * value) % DSA_Q, 0);
            assert!((-DSA_Q..=5 * DSA_Q).contains(&(4 * product)));
        }
    }
}

#[test]
fn the_kem_transforms_evaluate_and_interpolate() {
    on_each_backend(|kernels, rng| {
        for input in edge_polys(KEM_Q, rng) {
            let [mut forward, mut back] = [kem_poly(&input), kem_poly(&input)];
            kem::transform(kernels, &mut forward);
            let expected = naive_kem_transform(&input);
            assert_congruent(widen(&forward), expected, KEM_Q, 25 * KEM_Q / 4);
            kem::transform_back(kernels, &mut back);
            let again = naive_kem_transform(&widen(&back));
            assert_congruent(again, input.map(|x| 128 * x), KEM_Q, KEM_Q);
            assert!(widen(&back).iter().all(|x| 2 * x.abs() <= 3 * KEM_Q));
        }
    });
}

#[test]
fn the_dsa_transforms_evaluate_and_interpolate() {
    on_each_backend(|kernels, rng| {
        for input in edge_polys(DSA_Q, rng) {
            let [mut forward, mut back] = [dsa_poly(&input), dsa_poly(&input)];
            dsa::transform(kernels, &mut forward);
            let expected = naive_dsa_transform(&input);
            assert_congruent(widen(&forward), expected, DSA_Q, 11 * DSA_Q);
            dsa::transform_back(kernels, &mut back);
            let again = naive_dsa_transform(&widen(&back));
            assert_congruent(again, input.map(|x| x << 32), DSA_Q, DSA_Q);
            assert!(back.iter().all(|x| x.abs() <= dsa::Q / 2));
        }
    });
}

#[test]
fn the_kem_dot_product_and_the_ordered_sum_are_those_of_the_standard() {
    on_each_backend(|kernels, rng| {
        for (a, b) in (edge_polys(KEM_Q - 1, rng).iter()).zip(edge_polys(25 * KEM_Q / 4, rng)) {
            let (a, mut multiplier) = (a.map(i64::abs), kem::Multiplier::default());
            multiplier.set(kernels, &kem_poly(&b));
            let (left, right) = (vec![kem_poly(&a); 4], vec![multiplier; 4]);
            let [mut product, mut sum]: [kem::Poly; 2] = Default::default();
            kem::dot(kernels, &left, &right, &mut product);
            assert!(product.iter().all(|x| x.abs() < kem::Q));
            kem::order_sum(kernels, &product, &kem_poly(&b), &mut sum);
            let expected = from_fn(|at| {
                let i = at / 2;
                let ([a0, a1], [b0, b1]) = ([a[2 * i], a[2 * i + 1]], [b[i], b[i + 128]]);
                let even = 4 * (a0 * b0 + a1 * b1 * gamma(i)) + b0;
                [even, 4 * (a0 * b1 + a1 * b0) + b1][at % 2].rem_euclid(KEM_Q)
            });
            assert_eq!(widen(&sum), expected);
        }
    });
}

#[test]
fn the_dsa_dot_product_takes_its_largest_terms() {
    on_each_backend(|kernels, rng| {
        for (a, b) in (edge_polys(DSA_Q, rng).iter()).zip(edge_polys(11 * DSA_Q, rng)) {
            let mut left = vec![dsa_poly(a); 7];
            left.push(dsa_poly(&a.map(|x| 11 * x)));
            let mut sum = dsa::Poly::default();
            dsa::dot(kernels, &left, &vec![dsa_poly(&b); 8], &mut sum);
            assert!(sum.iter().all(|x| x.abs() < dsa::Q));
            let found = widen(&sum).map(|x| (x << 32) % DSA_Q);
            assert_congruent(found, from_fn(|i| 18 * a[i] * b[i]), DSA_Q, DSA_Q);
        }
    });
}

fn naive_pack(values: &Wide, width: usize) -> Vec<u8> {
    let bit = |at: usize| (values[at / width] >> (at % width) & 1) as u8;
    let byte = |at| (0..8).map(|i| bit(8 * at + i) << i).sum();
    (0..32 * width).map(byte).collect()
}

#[test]
fn each_width_packs_its_lowest_bit_first() {
    for width in [1, 3, 4, 5, 6, 10, 11, 12, 13, 18, 20] {
        for values in edge_polys((1 << width) - 1, &mut SeededRandom(1)) {
            let values = values.map(|x| x & ((1 << width) - 1));
            let (mut bytes, mut read) = (vec![0xaa; 32 * width], Buffer([-1; 256]));
            bits::pack(&dsa_poly(&values), &mut bytes);
            assert_eq!(bytes, naive_pack(&values, width));
            bits::unpack(&bytes, &mut read);
            assert_eq!(widen(&read), values);
        }
    }
}

#[test]
fn compression_and_decompression_round_every_value() {
    on_each_backend(|kernels, _| {
        for width in [1, 4, 5, 10, 11] {
            for first in (-1 << 15..1 << 15).step_by(256) {
                let values: Wide = from_fn(|i| first + i as i64);
                let rounded = values.map(|x| ((x.rem_euclid(KEM_Q) << width) + KEM_Q / 2) / KEM_Q);
                let (mut bytes, mut sum) = (vec![0; 32 * width], Buffer([7; 256]));
                kem::compress(kernels, &kem_poly(&values), &mut bytes);
                assert_eq!(bytes, naive_pack(&rounded, width));
                kem::add_decompressed(kernels, &bytes, &mut sum);
                let restore = |y| (2 * KEM_Q * (y % (1 << width)) + (1 << width)) / (2 << width);
                assert_eq!(widen(&sum), rounded.map(|y| 7 + restore(y)));
            }
        }
    });
}

#[test]
fn noise_is_a_difference_of_two_counts_of_bits() {
    on_each_backend(|kernels, _| {
        for first in [0, 128] {
            let (bytes, mut sum) = (from_fn(|i| first + i as u8), Buffer([7; 256]));
            kem::add_noise(kernels, &bytes, &mut sum);
            let count = |pair: usize| (bytes[pair / 4] >> (pair % 4 * 2) & 3).count_ones() as i16;
            assert_eq!(sum.0, from_fn(|i| 7 + count(2 * i) - count(2 * i + 1)));
        }
    });
}

#[test]
fn the_samplers_keep_exactly_the_candidates_below_the_modulus() {
    on_each_backend(|kernels, rng| {
        for round in 0..2000 {
            // From no candidate out of range to all of them.
            let mut candidates = |q: i64, width: usize| {
                let values: Wide = from_fn(|_| {
                    let any = (rng.word() % q as u64) as i64;
                    let is_out = rng.word() % 100 < round % 101;
                    let choices = [[0, q - 1, any], [q, q + 1, -1]][usize::from(is_out)];
                    choices[rng.word() as usize % 3] & ((1 << q.ilog2() << 1) - 1)
                });
                // ML-DSA ignores the top bit of 24.
                let noisy = values.map(|x| x | (rng.word() as i64 & 1) << 23);
                let kept = values.into_iter().take(168 * 8 / width).filter(|&x| x < q);
                let block = *naive_pack(&noisy, width).first_chunk().unwrap();
                (block, Vec::from_iter(kept))
            };
            let ((block, kept), mut out) = (candidates(KEM_Q, 12), [0; 112]);
            let count = kem::accept_vartime(kernels, &block, &mut out);
            assert_eq!(out.map(i64::from)[..count], kept);
            let ((block, kept), mut out) = (candidates(DSA_Q, 24), [0; 56]);
            let count = dsa::accept_vartime(kernels, &block, &mut out);
            assert_eq!(out.map(i64::from)[..count], kept);
        }
    });
}

#[test]
fn one_coefficient_at_the_bound_reaches_it() {
    on_each_backend(|kernels, _| {
        for (at, sign) in (0..256).flat_map(|at| [(at, 1), (at, -1)]) {
            for (size, reaches) in [(999, false), (1000, true), (dsa::Q, true)] {
                let mut poly = Buffer([-999 * sign; 256]);
                poly[at] = sign * size;
                assert_eq!(dsa::reaches(kernels, &poly, 1000).declassify(), reaches);
            }
        }
    });
}

/// Algorithm 36: the high part, then the low.
fn naive_decompose(x: i64, gamma2: i64) -> (i64, i64) {
    let residue = x.rem_euclid(DSA_Q);
    let low = -centred(-residue, 2 * gamma2);
    match residue - low {
        rest if rest == DSA_Q - 1 => (0, low - 1),
        rest => (rest / (2 * gamma2), low),
    }
}

#[test]
fn every_residue_is_decomposed_as_the_standard_says() {
    on_each_backend(|kernels, _| {
        for rounding in [16, 44].map(dsa::Rounding::new) {
            for first in (-DSA_Q / 2..=DSA_Q / 2).step_by(256) {
                let values: Wide = from_fn(|i| first + i as i64);
                let (mut low, mut high) = (dsa_poly(&values), dsa::Poly::default());
                rounding.decompose(kernels, &mut low, &mut high);
                let expected = values.map(|x| naive_decompose(x, rounding.gamma2.into()));
                assert_eq!(from_fn(|i| (high[i].into(), low[i].into())), expected);
            }
        }
    });
}

#[test]
fn a_hint_says_that_the_high_part_has_changed() {
    on_each_backend(|kernels, _| {
        for rounding in [16, 44].map(dsa::Rounding::new) {
            let gamma2 = i64::from(rounding.gamma2);
            for middle in [-2 * gamma2 + 129, -gamma2, 0, gamma2, 2 * gamma2 - 128] {
                for high in 0..rounding.steps.into() {
                    let low: Wide = from_fn(|i| middle - 128 + i as i64);
                    let moved = low.map(|low| naive_decompose(2 * gamma2 * high + low, gamma2).0);
                    let expected = moved.map(|moved| i64::from(moved != high));
                    let mut hints = dsa_poly(&low);
                    let count = rounding.make_hints(kernels, &mut hints, &dsa_poly(&[high; 256]));
                    assert_eq!(widen(&hints), expected);
                    assert_eq!(count as i64, expected.iter().sum());
                }
            }
        }
    });
}
