//! What must hold on every curve, with no other implementation at hand.

use ecc_core::*;
use pk_common::SeededRandom;

use crate::key;

#[test]
fn every_encoding_gives_back_the_key() {
    for &curve in Curve::ALL {
        assert_eq!(Curve::from_oid(curve.oid()), Some(curve));
        for seed in 0..6 {
            let key = key(curve, seed);
            let public = key.public_key();
            for loaded in [
                SecretKey::from_bytes(curve, &key.to_bytes()),
                SecretKey::from_sec1_der(&key.to_sec1_der()),
                SecretKey::from_pkcs8_der(&key.to_pkcs8_der()),
            ] {
                assert_eq!(loaded.unwrap().public_key(), public);
            }
            for loaded in [
                PublicKey::from_sec1_bytes(curve, &public.to_compressed()),
                PublicKey::from_sec1_bytes(curve, &public.to_uncompressed()),
                PublicKey::from_spki_der(&public.to_spki_der()),
            ] {
                assert_eq!(&loaded.unwrap(), public);
            }
        }
    }
}

#[test]
fn both_sides_agree() {
    for &curve in Curve::ALL {
        let (alice, bob) = (key(curve, 1), key(curve, 2));
        let (shared, _) =
            Backend::Portable.limit(|| alice.diffie_hellman(bob.public_key()).unwrap());
        assert_eq!(shared.as_bytes().len(), curve.field_len());
        assert_eq!(
            bob.diffie_hellman(alice.public_key()).unwrap().as_bytes(),
            shared.as_bytes()
        );
        let with_cofactor = alice.cofactor_diffie_hellman(bob.public_key()).unwrap();
        assert_eq!(
            with_cofactor.as_bytes() != shared.as_bytes(),
            curve.is_binary()
        );
    }
}

#[test]
fn signatures_verify_with_every_hash_and_in_both_forms() {
    for &curve in Curve::ALL {
        let key = key(curve, 3);
        for hash in [SHA1, SHA224, SHA256, SHA384, SHA512] {
            let signature = key.sign(hash, b"message", &mut OsRandom).unwrap();
            assert_eq!(
                Signature::from_der(curve, &signature.to_der()).as_ref(),
                Ok(&signature)
            );
            assert_eq!(
                Signature::from_fixed(curve, &signature.to_fixed()).as_ref(),
                Ok(&signature)
            );
            assert_eq!(
                key.public_key().verify(hash, b"message", &signature),
                Ok(())
            );
            assert_eq!(
                key.public_key().verify(hash, b"other", &signature),
                Err(Error::BadSignature)
            );
        }
    }
}

#[test]
fn a_hedged_nonce_depends_on_both_the_randomness_and_the_message() {
    let key = key(Curve::P256, 4);
    let r = |message: &[u8], seed| {
        key.sign(SHA256, message, &mut SeededRandom(seed))
            .unwrap()
            .to_fixed()[..32]
            .to_vec()
    };
    assert_eq!(r(b"a", 1), r(b"a", 1));
    assert_ne!(r(b"a", 1), r(b"a", 2));
    assert_ne!(r(b"a", 1), r(b"b", 1));
}

#[test]
fn an_answer_gives_what_its_two_steps_give() {
    for (backend, seed) in
        Backend::available().flat_map(|backend| (0..4).map(move |seed| (backend, seed)))
    {
        for &curve in Curve::ALL {
            let (expected, peer) = (key(curve, seed), key(curve, 100 + seed));
            let answer = || EphemeralSecret::answer(peer.public_key(), &mut SeededRandom(seed));
            let (public, shared) = backend.limit(answer).0.unwrap();
            assert_eq!(&public, expected.public_key());
            assert_eq!(
                shared.as_bytes(),
                peer.diffie_hellman(&public).unwrap().as_bytes()
            );
        }
        let [expected, peer] = [seed, 100 + seed]
            .map(|seed| x25519::StaticSecret::generate(&mut SeededRandom(seed)).unwrap());
        let answer = |u| {
            backend
                .limit(|| x25519::EphemeralSecret::answer(&u, &mut SeededRandom(seed)))
                .0
        };
        let (public, shared) = answer(peer.public_key()).unwrap();
        assert_eq!(public, expected.public_key());
        assert_eq!(
            shared.as_bytes(),
            peer.diffie_hellman(&public).unwrap().as_bytes()
        );
        assert!(answer([0; 32]).is_err());
    }
}

#[test]
fn a_batch_gives_what_single_operations_give() {
    for curve in [Curve::P256, Curve::Secp224r1, Curve::Secp192r1] {
        for (backend, seed) in
            Backend::available().flat_map(|backend| (0..4).map(move |seed| (backend, seed)))
        {
            let mut singly = SeededRandom(seed);
            let expected = [(); BATCH].map(|()| SecretKey::generate(curve, &mut singly).unwrap());
            let peers: [_; BATCH] = std::array::from_fn(|i| key(curve, 100 + i as u64));
            let peers = peers.each_ref().map(SecretKey::public_key);
            let (shared, used) = backend.limit(|| {
                let secrets =
                    EphemeralSecret::generate_batch(curve, &mut SeededRandom(seed)).unwrap();
                assert!(
                    secrets
                        .iter()
                        .zip(&expected)
                        .all(|(a, b)| a.public_key() == b.public_key())
                );
                EphemeralSecret::diffie_hellman_batch(secrets, peers)
            });
            assert_eq!(
                used,
                if curve != Curve::Secp192r1 {
                    backend
                } else {
                    backend.min(Backend::Adx)
                }
            );
            for ((shared, key), peer) in shared.into_iter().zip(&expected).zip(peers) {
                assert_eq!(
                    shared.unwrap().as_bytes(),
                    key.diffie_hellman(peer).unwrap().as_bytes()
                );
            }
        }
    }
}

#[test]
fn one_bad_peer_spoils_no_other_lane() {
    let (good, bad) = (key(Curve::P256, 1), key(Curve::P384, 1));
    for bad_lane in [0, 5] {
        let secrets = EphemeralSecret::generate_batch(Curve::P256, &mut OsRandom).unwrap();
        let expected = secrets
            .each_ref()
            .map(|secret| good.diffie_hellman(secret.public_key()).unwrap());
        let mut peers = [good.public_key(); BATCH];
        peers[bad_lane] = bad.public_key();
        for (lane, shared) in EphemeralSecret::diffie_hellman_batch(secrets, peers)
            .into_iter()
            .enumerate()
        {
            match lane == bad_lane {
                true => assert_eq!(shared.unwrap_err(), Error::CurveMismatch),
                false => assert_eq!(shared.unwrap().as_bytes(), expected[lane].as_bytes()),
            }
        }
    }
}

#[test]
fn debug_output_holds_no_secret() {
    let key = key(Curve::P256, 5);
    let shared = key.diffie_hellman(key.public_key()).unwrap();
    let public = hex::encode(key.public_key().to_compressed());
    assert_eq!(
        format!("{key:?}"),
        format!("SecretKey {{ public: PublicKey(P256, {public}), .. }}")
    );
    assert_eq!(format!("{shared:?}"), "SharedSecret { .. }");
}

#[cfg(feature = "signature")]
#[test]
fn the_signature_traits_use_the_hash_that_fits_the_curve() {
    use signature::{Signer, Verifier};
    for (curve, hash) in [
        (Curve::P256, SHA256),
        (Curve::P384, SHA384),
        (Curve::P521, SHA512),
    ] {
        let key = key(curve, 6);
        let signature: Signature = Signer::sign(&key, b"message");
        assert_eq!(
            key.public_key().verify(hash, b"message", &signature),
            Ok(())
        );
        assert!(Verifier::verify(key.public_key(), b"message", &signature).is_ok());
        assert!(Verifier::verify(key.public_key(), b"other", &signature).is_err());
    }
}
