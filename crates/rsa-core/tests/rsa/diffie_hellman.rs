//! Diffie-Hellman against plain modular arithmetic, and its validation.

use num_bigint::BigUint;
use pk_common::SeededRandom;
use rsa_core::Backend;
use rsa_core::dh::{EphemeralSecret, Group, StaticSecret};

use crate::dsa_signatures::rfc_6979_numbers;
use crate::{assert_bad_key, assert_bad_parameters, big, padded};

pub(crate) fn named_groups() -> [Group; 5] {
    [
        Group::ffdhe2048(),
        Group::ffdhe3072(),
        Group::ffdhe4096(),
        Group::ffdhe6144(),
        Group::ffdhe8192(),
    ]
}

fn small_subgroup() -> Group {
    let [p, q, g] = rfc_6979_numbers();
    Group::from_parameters(&p, &g, Some(&q)).unwrap()
}

#[test]
fn the_primes_follow_from_the_digits_of_e() {
    let power = |exponent: usize| BigUint::from(1u8) << exponent;
    let offsets = [560_316u32, 2_625_351, 5_736_041, 15_705_020, 10_965_728];
    for (group, offset) in named_groups().iter().zip(offsets) {
        let bits = group.bits();
        let (mut e, mut term) = (BigUint::ZERO, power(bits - 130 + 64));
        for divisor in 1..1200u32 {
            e += &term;
            term /= divisor;
        }
        let p = power(bits) - power(bits - 64) + (((e >> 64u8) + offset) << 64u8) - 1u8;
        assert_eq!((big(group.p()), group.g()), (p, &[2][..]));
    }
}

#[test]
fn values_match_plain_arithmetic_before_and_after_the_table_is_built() {
    let rng = &mut SeededRandom(1);
    for group in [Group::ffdhe2048(), Group::ffdhe3072(), small_subgroup()] {
        let (p, len) = (big(group.p()), group.p().len());
        for backend in Backend::available().flat_map(|backend| [backend; 3]) {
            backend.limit(|| {
                let server = StaticSecret::generate(&group, rng).unwrap();
                let client = EphemeralSecret::generate(&group, rng).unwrap();
                let power =
                    |base: &[u8]| padded(&big(base).modpow(&big(&server.to_bytes()), &p), len);
                assert_eq!(server.public_key(), power(group.g()));
                let shared = power(client.public_key());
                let ours = server.diffie_hellman(client.public_key()).unwrap();
                let theirs = client.diffie_hellman(server.public_key()).unwrap();
                assert_eq!([ours.as_bytes(), theirs.as_bytes()], [&shared; 2]);
            });
        }
    }
}

#[test]
fn exponents_are_short_only_where_the_group_allows() {
    let rng = &mut SeededRandom(2);
    let named = Group::ffdhe2048();
    let (p, q) = (named.p(), (big(named.p()) >> 1u8).to_bytes_be());
    for (g, q) in [(2, None), (2, Some(&q[..])), (4, Some(&q[..]))] {
        let group = Group::from_parameters(p, &[g], q).unwrap();
        assert_eq!(
            StaticSecret::generate(&group, rng)
                .unwrap()
                .to_bytes()
                .len(),
            29
        );
    }
    let full = StaticSecret::from_bytes(&named, &[1; 256]).unwrap();
    assert_eq!(
        big(full.public_key()),
        big(&[2]).modpow(&big(&[1; 256]), &big(p))
    );
    assert!(
        StaticSecret::from_bytes(&named, &q).is_err()
            && StaticSecret::from_bytes(&named, &[0]).is_err()
    );

    let unknown = Group::from_parameters(p, &[5], None).unwrap();
    assert_bad_parameters(StaticSecret::generate(&unknown, rng));
    let [a, b] = [(); 2].map(|()| EphemeralSecret::generate(&unknown, rng).unwrap());
    let a_public = a.public_key().to_vec();
    assert_eq!(
        a.diffie_hellman(b.public_key()).unwrap().as_bytes(),
        b.diffie_hellman(&a_public).unwrap().as_bytes()
    );
}

#[test]
fn bad_peers_are_refused() {
    for (group, takes_any_order) in [(Group::ffdhe2048(), true), (small_subgroup(), false)] {
        let secret = StaticSecret::generate(&group, &mut SeededRandom(3)).unwrap();
        let p = big(group.p());
        for peer in [
            BigUint::ZERO,
            big(&[1]),
            &p - 1u8,
            p.clone(),
            &p + big(group.g()),
            &p << 64u8,
        ] {
            assert_bad_key(secret.diffie_hellman(&peer.to_bytes_be()));
        }
        assert!(secret.diffie_hellman(&[]).is_err());
        let of_twice_the_order = (&p - big(group.g())).to_bytes_be();
        assert_eq!(
            secret.diffie_hellman(&of_twice_the_order).is_ok(),
            takes_any_order
        );
    }
}

#[test]
fn bad_parameters_are_refused() {
    let [p, q, g] = rfc_6979_numbers();
    let minus = |number: &[u8], amount: u8| (big(number) - amount).to_bytes_be();
    for (p, g, q) in [
        (&minus(&p, 1), &g, None),
        (&p, &vec![1], None),
        (&p, &minus(&p, 1), None),
        (&p, &minus(&g, 1), Some(&q[..])),
        (&p, &g, Some(&minus(&q, 2))),
        (&p, &g, Some(&[])),
        (&Group::ffdhe2048().p().to_vec(), &vec![2], Some(&q)),
    ] {
        assert_bad_parameters(Group::from_parameters(p, g, q));
    }
}
