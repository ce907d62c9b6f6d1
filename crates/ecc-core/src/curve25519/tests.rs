//! Known answers, comparisons with ring, and bad input.

use std::format;
use std::vec::Vec;

use limbs::curve25519::BATCH;
use num_bigint::BigUint;
use pk_common::SeededRandom;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use ring::{agreement, rand::SystemRandom};

use super::ed25519::{SigningKey, VerifyingKey};
use super::scalar;
use super::x25519::{EphemeralSecret, StaticSecret};
use crate::{Backend, Curve, Error, Random, SecretKey};

fn bytes(hex: &str) -> [u8; 32] {
    hex::decode(hex).unwrap().try_into().unwrap()
}

fn little_endian(number: &BigUint) -> [u8; 32] {
    let mut bytes = number.to_bytes_le();
    bytes.resize(32, 0);
    bytes.try_into().unwrap()
}

fn prime() -> BigUint {
    (BigUint::from(1u8) << 255) - 19u8
}

fn order() -> BigUint {
    (BigUint::from(1u8) << 252) + 27742317777372353535851937790883648493u128
}

fn on_each_backend(mut work: impl FnMut()) {
    // Single operations have no kernel for AVX-512 without IFMA.
    for backend in Backend::available().filter(|&backend| backend != Backend::Avx512) {
        assert_eq!(backend.limit(&mut work).1, backend);
    }
}

fn agree(scalar: &[u8; 32], u: &[u8; 32]) -> [u8; 32] {
    let shared = StaticSecret::from_bytes(scalar).diffie_hellman(u).unwrap();
    shared.as_bytes().try_into().unwrap()
}

#[test]
fn x25519_gives_the_answers_of_rfc_7748() {
    on_each_backend(|| {
        for [scalar, u, expected] in [
            [
                "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
                "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
                "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
            ],
            [
                "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
                "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
                "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
            ],
            [
                "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
                "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
                "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
            ],
        ] {
            assert_eq!(agree(&bytes(scalar), &bytes(u)), bytes(expected));
        }
        let bob = bytes("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb");
        assert_eq!(
            hex::encode(StaticSecret::from_bytes(&bob).public_key()),
            "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f"
        );
        let nine = little_endian(&9u8.into());
        let (iterated, _) = (0..1000).fold((nine, nine), |(k, u), _| (agree(&k, &u), k));
        assert_eq!(
            hex::encode(iterated),
            "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"
        );
    });
}

#[test]
fn x25519_agrees_with_ring() {
    let mut random = SeededRandom(1);
    on_each_backend(|| {
        for _ in 0..100 {
            let ours = EphemeralSecret::generate(&mut random).unwrap();
            let peer = agreement::UnparsedPublicKey::new(&agreement::X25519, ours.public_key());
            let theirs =
                agreement::EphemeralPrivateKey::generate(&agreement::X25519, &SystemRandom::new());
            let theirs = theirs.unwrap();
            let public = theirs.compute_public_key().unwrap();
            let shared = ours.diffie_hellman(public.as_ref().try_into().unwrap());
            let expected = agreement::agree_ephemeral(theirs, &peer, <[u8]>::to_vec).unwrap();
            assert_eq!(shared.unwrap().as_bytes(), expected);
        }
    });
}

#[test]
fn a_peer_of_small_order_fails_its_own_lane_only() {
    let mut random = SeededRandom(2);
    let small = [
        0u8.into(),
        1u8.into(),
        prime() - 1u8,
        prime(),
        prime() + 1u8,
    ];
    let mut bad: Vec<_> = small.iter().map(little_endian).collect();
    bad.push(bytes(
        "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
    ));
    let server = StaticSecret::generate(&mut random).unwrap();
    let contents = |shared: Result<crate::SharedSecret, _>| shared.map(|s| s.as_bytes().to_vec());
    for (lane, bad) in bad.into_iter().enumerate() {
        let clients = EphemeralSecret::generate_batch(&mut random).unwrap();
        let mut publics = clients.each_ref().map(EphemeralSecret::public_key);
        let mut peers = [server.public_key(); BATCH];
        (publics[lane], peers[lane]) = (bad, bad);
        let expected = publics.map(|peer| contents(server.diffie_hellman(&peer)));
        assert_eq!(expected[lane], Err(Error::PointNotInSubgroup));
        assert_eq!(expected.iter().flatten().count(), BATCH - 1);
        assert_eq!(
            server
                .diffie_hellman_batch(publics.each_ref())
                .map(contents),
            expected
        );
        let found = EphemeralSecret::diffie_hellman_batch(clients, peers.each_ref());
        assert_eq!(found.map(contents), expected);
    }
}

#[test]
fn ed25519_gives_the_answers_of_rfc_8032() {
    on_each_backend(|| {
        for [seed, public, message, r, s] in [
            [
                "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
                "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
                "",
                "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155",
                "5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b",
            ],
            [
                "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
                "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
                "72",
                "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da",
                "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
            ],
            [
                "c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7",
                "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025",
                "af82",
                "6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac",
                "18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a",
            ],
        ] {
            let (key, message) = (SigningKey::from_seed(&bytes(seed)), hex::decode(message));
            let message = message.unwrap();
            let public = VerifyingKey::from_bytes(&bytes(public)).unwrap();
            assert_eq!(key.verifying_key(), public);
            assert_eq!(hex::encode(key.sign(&message)), format!("{r}{s}"));
            assert_eq!(public.verify(&message, &key.sign(&message)), Ok(()));
        }
    });
}

#[test]
fn ed25519_agrees_with_ring_in_both_directions() {
    let mut random = SeededRandom(3);
    on_each_backend(|| {
        for len in 0..200 {
            let ours = SigningKey::generate(&mut random).unwrap();
            let theirs = Ed25519KeyPair::from_pkcs8(&ours.to_pkcs8_v2_der()).unwrap();
            let mut message = std::vec![0; len];
            random.fill(&mut message).unwrap();
            let mut signature = ours.sign(&message);
            let their_view = UnparsedPublicKey::new(&ED25519, ours.verifying_key().to_bytes());
            their_view.verify(&message, &signature).unwrap();
            let public = VerifyingKey::from_bytes(theirs.public_key().as_ref()).unwrap();
            public
                .verify(&message, theirs.sign(&message).as_ref())
                .unwrap();
            signature[len % 64] ^= 1 << (random.word() % 8);
            assert!(public.verify(&message, &signature).is_err());
        }
    });
}

#[test]
fn scalars_agree_with_num_bigint() {
    let mut random = SeededRandom(4);
    for _ in 0..5000 {
        let words = [(); 8].map(|()| random.edge_word().to_le_bytes());
        let wide: [u8; 64] = words.as_flattened().try_into().unwrap();
        let reduced = BigUint::from_bytes_le(&wide) % order();
        let k = scalar::reduce_wide(&wide);
        assert_eq!(*k, little_endian(&reduced));
        let (a, r) = (BigUint::from_bytes_le(&wide[..32]), order() - 1u8);
        let found = scalar::multiply_add(&k, &little_endian(&a), &little_endian(&r));
        assert_eq!(found, little_endian(&((reduced * a + r) % order())));
    }
}

#[test]
fn malformed_signatures_are_refused() {
    let key = SigningKey::from_seed(&[7; 32]);
    let (public, signature) = (key.verifying_key(), key.sign(b"m"));
    let unreduced = little_endian(&(BigUint::from_bytes_le(&signature[32..]) + order()));
    for bad in [
        &[][..],
        &signature[..63],
        &[&signature[..], &[0]].concat(),
        &[&signature[..32], &unreduced].concat(),
        &[&signature[..32], &little_endian(&order())].concat(),
    ] {
        assert_eq!(public.verify(b"m", bad), Err(Error::SignatureEncoding));
    }
    assert_eq!(public.verify(b"m", &[0; 64]), Err(Error::BadSignature));
}

#[test]
fn bad_public_keys_are_refused() {
    let order_8 = "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05";
    let order_8 = BigUint::from_bytes_le(&bytes(order_8));
    for (y, error) in [
        (0u8.into(), Error::PointNotInSubgroup),
        (1u8.into(), Error::PointNotInSubgroup),
        (prime() - 1u8, Error::PointNotInSubgroup),
        (prime() - &order_8, Error::PointNotInSubgroup),
        (order_8, Error::PointNotInSubgroup),
        (2u8.into(), Error::PointNotOnCurve),
        // y = 1 with the sign bit set asks for an odd zero.
        (prime() + 20u8, Error::PointNotOnCurve),
        (prime() + 3u8, Error::CoordinateOutOfRange),
    ] {
        assert_eq!(VerifyingKey::from_bytes(&little_endian(&y)), Err(error));
    }
    assert_eq!(
        VerifyingKey::from_bytes(&[9; 31]),
        Err(Error::PointEncoding)
    );
}

#[test]
fn key_files_follow_rfc_8410() {
    let seed = "d4ee72dbf913584ad5b6d8f1f769f8ad3afe7c28cbf1d4fbe097a88f44755842";
    let public = "19bf44096984cdfe8541bac167dc3b96c85086aa30b6b6cb0c5c38ad703166e1";
    let v1 = hex::decode(format!("302e020100300506032b657004220420{seed}")).unwrap();
    let spki = hex::decode(format!("302a300506032b6570032100{public}")).unwrap();
    let key = SigningKey::from_pkcs8_der(&v1).unwrap();
    assert_eq!(*key.to_pkcs8_der(), v1);
    assert_eq!(key.verifying_key().to_spki_der(), spki);
    assert_eq!(VerifyingKey::from_spki_der(&spki), Ok(key.verifying_key()));

    let read = |der: &[u8]| SigningKey::from_pkcs8_der(der).map(|key| key.verifying_key());
    let from_ring = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).unwrap();
    assert!(read(from_ring.as_ref()).is_ok());
    let mut v2 = key.to_pkcs8_v2_der();
    assert_eq!(read(&v2), Ok(key.verifying_key()));
    for len in 0..v2.len() {
        assert_eq!(read(&v2[..len]), Err(Error::KeyEncoding("PKCS#8")));
    }
    *v2.last_mut().unwrap() ^= 1;
    assert_eq!(read(&v2), Err(Error::KeyMismatch));
    let other = SecretKey::generate(Curve::P256, &mut SeededRandom(5)).unwrap();
    assert_eq!(read(&other.to_pkcs8_der()), Err(Error::WrongAlgorithm));
}

#[cfg(feature = "signature")]
#[test]
fn the_signature_traits_sign_and_verify() {
    use signature::{Keypair, Signer, Verifier};
    let key = SigningKey::from_seed(&[7; 32]);
    let (public, signature) = (Keypair::verifying_key(&key), Signer::sign(&key, b"m"));
    assert!(Verifier::verify(&public, b"m", &signature).is_ok());
    assert!(Verifier::verify(&public, b"n", &signature).is_err());
}
