//! The field in lanes against `num-bigint`. `ecc-core` tests the ladders and sums, on real points.

use alloc::vec::Vec;

use num_bigint::{BigInt, BigUint};
use pk_common::SeededRandom;

use super::SparsePrime;
use super::field::{Factors, Field, Terms};
use super::kernels::{P224, P256, P384};
use super::product::limb_width;
use crate::cpu::{Adx, Avx512, Backend, Ifma};
use crate::modulus::Words;
use crate::oracle::{big, fixed, operand};
use crate::vector::{Multiplier, Ymm, Zmm};

/// The number that signed limbs add up to.
fn value<V: Multiplier>(limbs: &[V], width: usize, lane: usize) -> BigInt {
    (limbs.iter().rev()).fold(BigInt::ZERO, |sum, limb| {
        (sum << width) + limb.lane(lane) as i64
    })
}

/// Limbs that are mostly empty or full, of a number anywhere within the bounds of a factor.
fn edge_factor(random: &mut SeededRandom, p: &BigUint, len: usize, width: usize) -> Vec<u64> {
    let mask = (1 << width) - 1;
    let fill = random.word() % 4;
    let mut limbs = Vec::from_iter((0..len).map(|_| match fill {
        0 => mask,
        _ => random.edge_word() & mask,
    }));
    let top = (p >> (width * (len - 1))).to_u64_digits()[0];
    let (least, most) = (top / 2 + 1, top * 9 / 4 - 1);
    let choices = [
        least,
        most,
        top,
        top + 1,
        2 * top + 1,
        least + random.word() % top,
    ];
    limbs[len - 1] = choices[random.word() as usize % choices.len()];
    limbs
}

fn compare<V: Multiplier, P: SparsePrime, const L: usize>(token: V::Token) {
    let (field, width) = (Field::<V, P, L>::new(token), limb_width::<V, P, L>());
    let p = big(&P::VALUE);
    let signed_p = BigInt::from(p.clone());
    let mut random = SeededRandom(7);

    // Each of these checks the bounds that the type promises, too.
    let carried = |terms: Terms<V, P, L>| {
        let factors = terms.carry();
        let limbs = factors.limbs();
        for lane in 0..V::WIDTH {
            assert!(limbs.iter().all(|limb| limb.lane(lane) >> width == 0));
            let (before, after) = (
                value(&terms.limbs(), width, lane),
                value(&limbs, width, lane),
            );
            assert!(&signed_p / 2 < after && after < &signed_p * 9 / 4);
            assert_eq!((before - after) % &signed_p, BigInt::ZERO);
        }
        factors
    };
    let product_of = |product: Terms<V, P, L>, a: &Factors<V, P, L>, b: &Factors<V, P, L>| {
        for lane in 0..V::WIDTH {
            let [a, b, result] =
                [a.limbs(), b.limbs(), product.limbs()].map(|it| value(&it, width, lane));
            assert!(
                product
                    .limbs()
                    .iter()
                    .all(|limb| (limb.lane(lane) as i64).abs() < 7 << 58)
            );
            let least = &signed_p * P::SIGN.min(0);
            assert!(least <= result && result < least + &signed_p * 2);
            assert_eq!(((result << (width * L)) - a * b) % &signed_p, BigInt::ZERO);
        }
        product
    };

    for _ in 0..500 {
        let [a, b] = [(); 2].map(|()| {
            let lanes =
                Vec::from_iter((0..V::WIDTH).map(|_| edge_factor(&mut random, &p, L, width)));
            Factors::<V, P, L>::from_limbs(core::array::from_fn(|i| {
                V::gather(token, |lane| lanes[lane][i])
            }))
        });
        let (ab, aa) = (product_of(&a * &b, &a, &b), product_of(a.square(), &a, &a));
        let everywhere = V::splat(token, u64::MAX);
        let largest = ab + ab + aa + aa + a.terms() + b.terms();
        for terms in [
            ab,
            ab - aa,
            ab - &b * &a,
            largest,
            largest.negated_if(everywhere),
        ] {
            carried(terms);
        }

        let numbers = Vec::from_iter((0..V::WIDTH).map(|_| fixed::<9>(&operand(&mut random, &p))));
        let (imported, exported) = (field.import(|lane| &numbers[lane]), a.export());
        let round_trip = field.factors(|lane| &numbers[lane]).export();
        assert_eq!(round_trip[..V::WIDTH], numbers);
        let scaled: [Words; _] = carried(imported * &carried(&a * &field.unit())).export();
        let one = field.without_unit(field.unit()).export();
        for lane in 0..V::WIDTH {
            assert!(big(&exported[lane]) < p);
            assert_eq!(
                big(&one[lane]),
                (BigUint::from(1u8) << (64 * P::WORDS)) % &p
            );
            let exact = value(&a.limbs(), width, lane).magnitude() << (64 * P::WORDS);
            assert_eq!((big(&exported[lane]) << (width * L)) % &p, exact % &p);
            let expected = big(&numbers[lane]) * big(&exported[lane]) % &p;
            assert_eq!((big(&scaled[lane]) << (64 * P::WORDS)) % &p, expected);
        }
    }
}

fn compare_on_every_back_end<P: SparsePrime, const FEW: usize, const MANY: usize>() {
    assert!(Backend::best() >= Backend::Adx);
    let ran = [
        Adx::detect().map(compare::<Ymm<Adx>, P, MANY>),
        Avx512::detect().map(compare::<Ymm<Avx512>, P, MANY>),
        Avx512::detect().map(compare::<Zmm<Avx512>, P, MANY>),
        Ifma::detect().map(compare::<Ymm<Ifma>, P, FEW>),
        Ifma::detect().map(compare::<Zmm<Ifma>, P, FEW>),
    ];
    assert_eq!(
        ran.iter().flatten().count(),
        [0, 1, 3, 5][Backend::best() as usize]
    );
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn p224_agrees_with_num_bigint_at_the_bounds() {
    compare_on_every_back_end::<P224, 5, 8>();
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn p256_agrees_with_num_bigint_at_the_bounds() {
    compare_on_every_back_end::<P256, 5, 9>();
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn p384_agrees_with_num_bigint_at_the_bounds() {
    compare_on_every_back_end::<P384, 8, 14>();
}
