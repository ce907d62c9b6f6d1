//! Every back end against `num-bigint`, on operands built from edge words.

use alloc::vec::Vec;

use num_bigint::BigUint;
use pk_common::SeededRandom;

use super::engine::{self, Aligned, Layout};
use super::*;
use crate::cpu::Backend;
use crate::tuning::Tuning;

/// Each side of each block width and vector shape, and the sizes of real keys.
const SIZES: [usize; 46] = [
    2, 64, 65, 160, 256, 320, 383, 384, 448, 512, 518, 519, 520, 521, 622, 768, 778, 810, 830, 831,
    959, 960, 1024, 1038, 1039, 1042, 1043, 1246, 1536, 1564, 1622, 2048, 2070, 2078, 2079, 2086,
    3072, 3130, 3360, 4096, 4102, 4142, 4143, 6144, 8192, 16384,
];

/// The shortest modulus that is too long for the AVX-512F kernels.
const PAST_AVX512: usize = 4103;

fn big(words: &[u64]) -> BigUint {
    BigUint::from_bytes_le(&Vec::from_iter(
        words.iter().flat_map(|word| word.to_le_bytes()),
    ))
}

/// A number of at most `bits` bits, from edge words of 64 bits or, as vectors see them, of 52, 29 or 28.
fn edge_number(bits: usize, rng: &mut SeededRandom) -> BigUint {
    let limit = BigUint::from(1u8) << bits;
    let width = match rng.word() % 8 {
        0 => return limit - 1u8,
        1..3 => 52,
        3 => 28,
        4..6 => 29,
        _ => 64,
    };
    let words = (0..bits.div_ceil(width)).map(|_| rng.edge_word() & u64::MAX >> (64 - width));
    words.fold(BigUint::ZERO, |number, word| (number << width) + word) % limit
}

fn edge_modulus(bits: usize, rng: &mut SeededRandom) -> Modulus {
    let mut value = edge_number(bits, rng);
    value.set_bit(0, true);
    value.set_bit(bits as u64 - 1, true);
    Modulus::new(&value.to_u64_digits()).unwrap()
}

fn edge_residue(modulus: &Modulus, rng: &mut SeededRandom) -> Vec<u64> {
    let m = big(modulus.value());
    let residue = match rng.word() % 8 {
        0 => m - 1u8,
        1 => BigUint::from(rng.word() % 3),
        _ => edge_number(modulus.bits(), rng) % m,
    };
    residue.to_u64_digits()
}

/// Runs `test` for each size on each back end, and checks that the back end really ran.
fn on_each_backend(test: impl Fn(usize, &mut SeededRandom)) {
    let scalar = Backend::available().filter(|&backend| backend == Backend::Adx);
    let vector = Backend::available().map(|backend| (backend, Tuning::Vector));
    for (backend, tuning) in vector.chain(scalar.map(|adx| (adx, Tuning::Scalar))) {
        for bits in SIZES {
            let work = || tuning.force(|| test(bits, &mut SeededRandom(bits as u64)));
            let ((), used) = backend.limit(work);
            let best_for_size = match bits {
                ..384 => Backend::Adx,
                PAST_AVX512.. if backend == Backend::Avx512 => Backend::Adx,
                _ => Backend::Ifma,
            };
            assert_eq!(used, backend.min(best_for_size), "{bits} bits");
        }
    }
}

/// The scalar and the AVX2 engine share a back end, so `on_each_backend` cannot tell them apart.
#[test]
fn avx2_takes_the_sizes_that_it_is_faster_for() {
    let has_avx2 = Backend::best() >= Backend::Adx;
    for (lanes, sizes) in [(1, 960..=4142), (2, 384..=4142)] {
        for bits in SIZES {
            let modulus = edge_modulus(bits, &mut SeededRandom(3));
            let moduli = alloc::vec![&modulus; lanes];
            let layout = || Backend::Adx.limit(|| engine::select(&moduli).layout()).0;
            assert!(Tuning::Scalar.force(layout) == Layout::Words);
            let layout = Tuning::Vector.force(layout);
            let expected = has_avx2 && sizes.contains(&bits);
            assert_eq!(layout == Layout::Avx2, expected, "{lanes} of {bits} bits");
        }
    }
}

/// Full limbs make the tallest columns, at the largest and smallest size for each count of blocks.
#[test]
fn blocks_take_batches_on_avx512f_and_do_not_overflow() {
    for bits in (2..=6).flat_map(|blocks| [261 * blocks - 2, 261 * blocks - 1]) {
        // 233 divides 2^29 - 1, which makes the quotient's limbs almost full too.
        let m: BigUint = (BigUint::from(1u8) << bits) - 233u8;
        let modulus = Modulus::new(&m.to_u64_digits()).unwrap();
        Backend::Avx512.limit(|| {
            let engine = &mut *engine::select(&[&modulus; 8]);
            let expected = Backend::best() >= Backend::Avx512 && bits < 1565;
            assert_eq!(engine.layout() == Layout::Blocks, expected, "{bits} bits");
            let operand = |lane: usize| &m - 1u8 - lane * lane;
            let [mut a, mut b] = [(); 2].map(|()| Aligned::zero(engine.stride()));
            (0..engine.lanes())
                .for_each(|lane| engine.pack(&mut a, lane, &operand(lane).to_u64_digits()));
            b.copy_from_slice(&a);
            engine.multiply(&mut a, &b);
            engine.square(&mut b, 1);
            for (lane, element) in (0..engine.lanes()).flat_map(|lane| [(lane, &a), (lane, &b)]) {
                let found = big(&engine.unpack(element, lane)) << engine.radix_bits();
                assert_eq!(found % &m, operand(lane).pow(2) % &m, "{bits} bits");
            }
        });
    }
}

#[test]
fn division_matches() {
    for backend in Backend::available().filter(|&backend| backend <= Backend::Adx) {
        assert_eq!(backend.limit(divide_edge_numbers).1, backend);
    }
}

fn divide_edge_numbers() {
    let rng = &mut SeededRandom(1);
    for _ in 0..20_000 {
        let divisor = edge_number(1 + rng.word() as usize % 330, rng);
        let Some(prepared) = Divisor::new(&divisor.to_u64_digits()) else {
            assert_eq!(divisor, BigUint::ZERO);
            continue;
        };
        let mut value = edge_number(rng.word() as usize % 600, rng);
        // Digits are hardest to estimate next to an exact multiple.
        if rng.word().is_multiple_of(2) {
            value = (value + 1u8) * &divisor - rng.word() % 2;
        }
        let words = value.to_u64_digits();
        assert_eq!(big(&prepared.remainder(&words)), &value % &divisor);
        assert_eq!(big(&prepared.quotient(&words)), &value / &divisor);
    }
}

#[test]
fn coprimality_matches_euclid() {
    let rng = &mut SeededRandom(2);
    for _ in 0..500 {
        let (a, odd) = (edge_number(192, rng), edge_modulus(130, rng));
        let coprime = Natural::resized(&a.to_u64_digits(), 3).is_coprime_to(odd.value());
        assert_eq!(coprime.declassify(), a.modinv(&big(odd.value())).is_some());
    }
}

#[test]
fn zero_one_and_even_numbers_are_no_moduli() {
    for value in [&[][..], &[0], &[1], &[1, 0], &[2], &[0, 1]] {
        assert!(Modulus::new(value).is_none());
    }
}

#[test]
fn modular_products_and_differences_match() {
    let rng = &mut SeededRandom(3);
    for bits in SIZES.into_iter().cycle().take(300) {
        let modulus = edge_modulus(bits, rng);
        let (a, b, m) = (
            edge_number(bits + 70, rng),
            edge_number(bits, rng),
            big(modulus.value()),
        );
        let (x, y) = (a.to_u64_digits(), b.to_u64_digits());
        assert_eq!(big(&modulus.mul(&modulus.reduce(&x), &y)), &a * &b % &m);
        assert_eq!(big(&modulus.sub(&x, &y)), (&a + &m - &b % &m) % &m);
        let squared = modulus.square_factor(&modulus.factor(&x));
        assert_eq!(big(&modulus.mul_by(&y, &squared)), &a * &a * &b % &m);
    }
}

/// Edge operands reach the kernels unchanged here, where Montgomery form would scramble them.
#[test]
fn montgomery_products_match_in_every_lane() {
    on_each_backend(|bits, rng| {
        for lanes in [1, 2, 8]
            .into_iter()
            .cycle()
            .take(3 + 60_000 / (bits + 200))
        {
            let moduli = Vec::from_iter((0..lanes).map(|_| edge_modulus(bits, rng)));
            let engine = &mut *engine::select(&Vec::from_iter(&moduli));
            let [mut a, mut b] = [(); 2].map(|()| Aligned::zero(engine.stride()));
            let mut operands = Vec::new();
            for (lane, modulus) in moduli.iter().enumerate().take(engine.lanes()) {
                let [x, y] = [(); 2].map(|()| edge_residue(modulus, rng));
                engine.pack(&mut a, lane, &x);
                engine.pack(&mut b, lane, &y);
                operands.push((big(&x), big(&y), big(modulus.value())));
            }
            engine.multiply(&mut a, &b);
            engine.square(&mut b, 1);
            for (lane, (x, y, m)) in operands.iter().enumerate() {
                for (element, expected) in [(&a, x * y), (&b, y * y)] {
                    let found = big(&engine.unpack(element, lane));
                    assert!(found < m * 2u8);
                    assert_eq!(
                        (found << engine.radix_bits()) % m,
                        expected % m,
                        "{bits} bits"
                    );
                }
            }
        }
    });
}

#[test]
fn powers_match_side_by_side_with_moduli_of_unequal_length() {
    on_each_backend(|bits, rng| {
        let (count, exponent_bits) = if bits < 1100 { (11, bits) } else { (3, 23) };
        // The shorter modulus must not bring in a better back end than the others run on.
        let shorter = match bits {
            PAST_AVX512.. => PAST_AVX512.max(bits - bits / 4),
            _ => bits - bits / 4,
        };
        let operands = Vec::from_iter((0..count).map(|i| {
            let modulus = edge_modulus(if i == 1 { shorter } else { bits }, rng);
            let [base, exponent] =
                [bits + 9, exponent_bits].map(|n| edge_number(n, rng).to_u64_digits());
            (modulus, base, exponent)
        }));
        let powers = Vec::from_iter(operands.iter().map(|(modulus, base, exponent)| Power {
            modulus,
            base,
            exponent,
        }));
        let results = pow_each(&powers, exponent_bits);
        assert_eq!(results.len(), count);
        for (power, result) in powers.iter().zip(results) {
            let expected =
                big(power.base).modpow(&big(power.exponent), &big(power.modulus.value()));
            assert_eq!(big(&result), expected, "{bits} bits");
        }
    });
}

#[test]
fn public_and_fixed_base_powers_match() {
    on_each_backend(|bits, rng| {
        let modulus = edge_modulus(bits, rng);
        let base = edge_residue(&modulus, rng);
        let comb = Comb::new(&modulus, &base, 64);
        for exponent in [0, 1, 2, 3, 65537, rng.word()] {
            let expected = big(&base).modpow(&exponent.into(), &big(modulus.value()));
            assert_eq!(big(&modulus.pow_vartime(&base, exponent)), expected);
            assert_eq!(big(&comb.pow(&modulus, &[exponent]).unwrap()), expected);
        }
    });
}
