//! Generating and loading RSA keys, usual and otherwise.

use pk_common::SeededRandom;
use rsa_core::{
    Backend, Error, OsRandom, Padding, PrivateKey, PublicKey, Random, RandomError, SHA256, dh, dsa,
};

use crate::{assert_bad_key, big, from_primes, generate, mersenne, numbers};

/// Checks one signature against plain modular arithmetic.
fn assert_works(key: &PrivateKey) {
    let public = key.public_key();
    let signature = key.sign_pkcs1_raw(b"raw", &mut OsRandom).unwrap();
    let block = big(&signature).modpow(&public.exponent().into(), &big(&public.modulus()));
    let expected = [&[1][..], &vec![0xff; public.modulus_len() - 6], b"\0raw"].concat();
    assert_eq!(block.to_bytes_be(), expected);
    let signature = key
        .sign(Padding::Pss, SHA256, b"pss", &mut OsRandom)
        .unwrap();
    public
        .verify(Padding::Pss, SHA256, b"pss", &signature)
        .unwrap();
}

#[test]
fn generated_keys_have_the_size_asked_for_and_meet_fips_186() {
    for bits in (1024..1034).chain([1151, 1152, 1153, 1536, 2047, 2049]) {
        let key = generate(bits);
        let [n, d, p, q] = numbers(&key);
        assert_eq!((n.bits() as usize, key.public_key().bits()), (bits, bits));
        assert!(d.bits() > n.bits() / 2 && d < (&p - 1u8) * (&q - 1u8) / 2u8);
        assert!(((&p >> 1u8).modinv(&(&q >> 1u8))).is_some());
        assert!(((&p).max(&q) - (&p).min(&q)).bits() > p.bits() - 100);
        assert_works(&PrivateKey::from_pkcs8_der(&key.to_pkcs8_der()).unwrap());
    }
}

#[test]
fn unusual_keys_work_on_every_back_end() {
    let primes = [1024, 1026, 1100, 1300, 1536, 2048].map(|bits| numbers(&generate(bits)));
    let primes = Vec::from_iter(primes.into_iter().flat_map(|[_, _, p, q]| [p, q]));
    let mut exponents_seen = Vec::new();
    for (p, q) in primes.iter().zip(primes.iter().rev()) {
        for e in [3, u64::MAX - 58] {
            let Some(key) = from_primes(p, q, e) else {
                continue;
            };
            let key = PrivateKey::from_pkcs1_der(&key.unwrap().to_pkcs1_der()).unwrap();
            Backend::available().for_each(|backend| backend.limit(|| assert_works(&key)).0);
            exponents_seen.push((e, p < q));
        }
    }
    assert!(exponents_seen.contains(&(3, true)) && exponents_seen.contains(&(3, false)));
}

#[test]
fn a_key_of_over_15360_bits_works() {
    assert_works(
        &from_primes(&mersenne(11213), &mersenne(4253), 65537)
            .unwrap()
            .unwrap(),
    );
}

#[test]
fn sizes_and_exponents_out_of_range_are_refused() {
    let too = |result: Result<(), Error>| matches!(result, Err(Error::UnsupportedSize { .. }));
    for bits in [0, 1023, 16385, 8 << 20] {
        assert!(too(PrivateKey::generate(bits, &mut OsRandom).map(drop)));
        let modulus = mersenne(bits).to_bytes_be();
        assert!(too(PublicKey::from_components(&modulus, &[3]).map(drop)));
        assert!(too(
            dh::Group::from_parameters(&modulus, &[2], None).map(drop)
        ));
        assert!(too(dsa::Parameters::generate(bits, &mut OsRandom).map(drop)));
    }
    let n = mersenne(16384).to_bytes_be();
    assert!(PublicKey::from_components(&n, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 3]).is_ok());
    for e in [&[][..], &[1], &[4], &[1, 0, 0, 0, 0, 0, 0, 0, 3]] {
        assert_bad_key(PublicKey::from_components(&n, e));
    }
    assert_bad_key(PublicKey::from_components(&[0xfe; 256], &[3]));
}

#[test]
fn composite_equal_and_tiny_factors_are_refused() {
    let [n, _, p, q] = numbers(&generate(1024));
    for (p, q) in [
        (&n, &q),
        (&p, &mersenne(523)),
        (&p, &p),
        (&mersenne(1279), &mersenne(127)),
    ] {
        assert_bad_key(from_primes(p, q, 65537).unwrap());
    }
    let n = n.to_bytes_be();
    for (p, q) in [(&[1][..], &n[..]), (&[], &[]), (&[2], &[2])] {
        assert!(PrivateKey::from_components(&n, &[3], &[3], p, q).is_err());
    }
}

#[test]
fn no_damage_to_an_encoded_key_goes_unnoticed() {
    let key = generate(1024);
    let (private, public) = (key.to_pkcs8_der(), key.public_key().to_spki_der());
    let flip =
        |der: &[u8], at: usize| [&der[..at], &[der[at] ^ 1 << (at % 8)], &der[at + 1..]].concat();
    for at in 0..private.len() {
        assert!(
            PrivateKey::from_pkcs8_der(&flip(&private, at)).is_err(),
            "byte {at}"
        );
        assert!(PrivateKey::from_pkcs8_der(&private[..at]).is_err());
    }
    for at in 0..public.len() {
        assert_ne!(
            PublicKey::from_spki_der(&flip(&public, at)).as_ref(),
            Ok(key.public_key())
        );
    }
    assert!(PrivateKey::from_pkcs8_der(&[&private[..], &[0]].concat()).is_err());
    assert!(PublicKey::from_spki_der(&[&public[..], &[0]].concat()).is_err());
    assert_eq!(
        dsa::PublicKey::from_spki_der(&public),
        Err(Error::WrongAlgorithm("DSA"))
    );

    // The exponent 65537 with a needless leading zero.
    let mut pkcs1 = key.public_key().to_pkcs1_der();
    pkcs1[2] += 1;
    pkcs1.splice(pkcs1.len() - 4.., [4, 0, 1, 0, 1]);
    assert!(matches!(
        PublicKey::from_pkcs1_der(&pkcs1),
        Err(Error::Encoding(_))
    ));
}

#[test]
fn a_stuck_generator_gives_an_error_and_not_a_hang() {
    struct Stuck;
    impl Random for Stuck {
        fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
            out.fill(0);
            Ok(())
        }
    }
    assert_eq!(
        PrivateKey::generate(1024, &mut Stuck).unwrap_err(),
        Error::Random
    );
    assert_eq!(
        dh::EphemeralSecret::generate(&dh::Group::ffdhe2048(), &mut Stuck).unwrap_err(),
        Error::Random
    );
    let key = generate(1024);
    assert_eq!(
        key.public_key().encrypt_pkcs1(b"", &mut Stuck),
        Err(Error::Random)
    );
    assert_eq!(key.sign_pkcs1_raw(b"", &mut Stuck), Err(Error::Random));
    assert_works(&key);
}

#[test]
fn threads_share_a_key_across_changes_of_blinding() {
    let key = generate(1024);
    let expected = key.sign_pkcs1_raw(b"same", &mut OsRandom);
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                (0..100)
                    .for_each(|_| assert_eq!(key.sign_pkcs1_raw(b"same", &mut OsRandom), expected))
            });
        }
    });
}

#[test]
fn a_batch_matches_single_signatures_around_a_bad_digest() {
    let rng = &mut SeededRandom(1);
    for key in [1024, 1536, 2048, 2200].map(generate) {
        for count in [0, 1, 5, 8, 13] {
            let digests = Vec::from_iter((0..count).map(|i| vec![i; if i == 2 { 31 } else { 32 }]));
            let singly = digests
                .iter()
                .map(|digest| key.sign_digest(Padding::Pkcs1, SHA256, digest, rng));
            let singly = Vec::from_iter(singly);
            assert_eq!(
                singly.iter().flatten().count(),
                digests.len() - usize::from(count > 2)
            );
            for backend in [Backend::Portable, Backend::best()] {
                let batch =
                    backend.limit(|| key.sign_digest_batch(Padding::Pkcs1, SHA256, &digests, rng));
                assert_eq!(batch.0, singly);
            }
        }
    }
}

#[test]
fn debug_shows_no_secret() {
    let expected = "PrivateKey { public: PublicKey { bits: 1024, exponent: 65537, .. }, .. }";
    assert_eq!(format!("{:?}", generate(1024)), expected);
}
