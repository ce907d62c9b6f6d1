//! Malformed blocks, made by running bare RSA on them.

use pk_common::SeededRandom;
use rsa_core::{Error, OsRandom, Padding, PrivateKey, SHA1, SHA256, SHA512};

use crate::{big, from_primes, generate, mersenne, numbers, padded};

fn bare_public(key: &PrivateKey, block: &[u8]) -> Vec<u8> {
    padded(
        &big(block).modpow(&65537u32.into(), &numbers(key)[0]),
        block.len(),
    )
}

fn bare_private(key: &PrivateKey, block: &[u8]) -> Vec<u8> {
    let [n, d, ..] = numbers(key);
    padded(&big(block).modpow(&d, &n), block.len())
}

/// Each copy of `block` with one bit changed in one byte.
fn damaged(block: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..block.len()).map(|at| [&block[..at], &[block[at] ^ 1], &block[at + 1..]].concat())
}

#[test]
fn every_byte_of_a_signature_block_is_checked() {
    // One bit past a whole byte, PSS leaves the first byte of the block unused.
    for key in [1024, 1025].map(generate) {
        for padding in [Padding::Pkcs1, Padding::Pss, Padding::PssWithSaltLen(0)] {
            let verify =
                |signature: &[u8]| key.public_key().verify(padding, SHA256, b"", signature);
            let signature = key
                .sign(padding, SHA256, b"", &mut SeededRandom(1))
                .unwrap();
            let block = bare_public(&key, &signature);
            assert_eq!(verify(&bare_private(&key, &block)), Ok(()));
            for block in damaged(&block) {
                assert_eq!(
                    verify(&bare_private(&key, &block)),
                    Err(Error::InvalidSignature)
                );
            }
        }
    }
}

#[test]
fn blocks_of_the_wrong_length_or_not_below_the_modulus_are_refused() {
    let key = generate(1025);
    let (public, rng) = (key.public_key(), &mut OsRandom);
    let signature = key.sign_pkcs1_raw(b"", rng).unwrap();
    let unreduced = (big(&signature) + big(&public.modulus())).to_bytes_be();
    let longer = [&[0], &signature[..]].concat();
    for block in [
        &[][..],
        &signature[1..],
        &longer,
        &unreduced,
        &public.modulus(),
    ] {
        assert_eq!(
            public.verify_pkcs1_raw(b"", block),
            Err(Error::InvalidSignature)
        );
        assert_eq!(
            key.decrypt_pkcs1(block, SHA256, rng),
            Err(Error::Decryption)
        );
        assert_eq!(
            key.decrypt_oaep(SHA1, b"", block, rng),
            Err(Error::Decryption)
        );
    }
    for trivial in [0u8.into(), 1u8.into(), big(&public.modulus()) - 1u8] {
        assert_eq!(
            key.decrypt_oaep(SHA1, b"", &padded(&trivial, 129), rng),
            Err(Error::Decryption)
        );
    }
}

#[test]
fn messages_fit_up_to_the_limit_and_no_further() {
    let key = generate(1024);
    let (public, rng) = (key.public_key(), &mut OsRandom);
    for message in (0..=118).map(|len| Vec::from_iter((0..len).map(|i| i % 3))) {
        let fits = |limit| {
            (message.len() <= limit)
                .then(|| message.clone().into())
                .ok_or(Error::MessageTooLong)
        };
        let pkcs1 = public.encrypt_pkcs1(&message, rng);
        assert_eq!(
            pkcs1.and_then(|block| key.decrypt_pkcs1(&block, SHA256, rng)),
            fits(117)
        );
        let oaep = public.encrypt_oaep(SHA256, b"", &message, rng);
        assert_eq!(
            oaep.and_then(|block| key.decrypt_oaep(SHA256, b"", &block, rng)),
            fits(62)
        );
        assert_eq!(key.sign_pkcs1_raw(&message, rng).err(), fits(117).err());
    }
    for padding in [
        Padding::Pss,
        Padding::PssWithSaltLen(63),
        Padding::PssWithSaltLen(usize::MAX),
    ] {
        assert_eq!(
            key.sign(padding, SHA512, b"", rng),
            Err(Error::MessageTooLong)
        );
        assert_eq!(
            public.verify(padding, SHA512, b"", &[1; 128]),
            Err(Error::InvalidSignature)
        );
    }
    assert_eq!(
        public.encrypt_oaep(SHA512, b"", b"", rng),
        Err(Error::MessageTooLong)
    );
    assert_eq!(
        key.decrypt_oaep(SHA512, b"", &[1; 128], rng),
        Err(Error::Decryption)
    );
    assert_eq!(
        key.decrypt_pkcs1_exact(&[1; 128], &mut [0; 118], rng),
        Err(Error::MessageTooLong)
    );
}

#[test]
fn each_rule_of_oaep_is_checked() {
    let key = generate(1024);
    let mask = |seed: &[u8], data: &[u8]| {
        let stream =
            (0..4u32).flat_map(|counter| SHA256.digest(&[seed, &counter.to_be_bytes()]).to_vec());
        Vec::from_iter(data.iter().zip(stream).map(|(byte, mask)| byte ^ mask))
    };
    let decrypt = |first: u8, label: &[u8], end: &[u8]| {
        let data = [&SHA256.digest(&[label]), &vec![0; 63 - end.len()][..], end].concat();
        let data = mask(&[9; 32], &data);
        let block = [vec![first], mask(&data, &[9; 32]), data].concat();
        key.decrypt_oaep(SHA256, b"label", &bare_public(&key, &block), &mut OsRandom)
    };
    assert_eq!(*decrypt(0, b"label", b"\x01hi").unwrap(), b"hi");
    assert_eq!(decrypt(1, b"label", b"\x01hi"), Err(Error::Decryption));
    assert_eq!(decrypt(0, b"other", b"\x01hi"), Err(Error::Decryption));
    assert_eq!(decrypt(0, b"label", b"\x02\x01hi"), Err(Error::Decryption));
    assert_eq!(decrypt(0, b"label", b""), Err(Error::Decryption));
}

#[test]
fn bad_pkcs1_padding_is_rejected_without_a_sign() {
    let key = generate(1024);
    let rng = &mut OsRandom;
    let good = [&[0, 2][..], &[5; 77], &[0], &[7; 48]].concat();
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    // Each block, and where its message starts if it has one.
    for (block, start) in [
        (good.clone(), Some(80)),
        (with(10, 0), Some(11)),
        (with(9, 0), None),
        (with(0, 1), None),
        (with(1, 1), None),
        (with(79, 5), None),
    ] {
        let ciphertext = bare_public(&key, &block);
        let message = key.decrypt_pkcs1(&ciphertext, SHA256, rng).unwrap();
        assert_eq!(
            key.decrypt_pkcs1(&ciphertext, SHA256, rng).unwrap(),
            message
        );
        assert_eq!(
            block.ends_with(&message).then(|| 128 - message.len()),
            start
        );
        let mut premaster = [9; 48];
        key.decrypt_pkcs1_exact(&ciphertext, &mut premaster, rng)
            .unwrap();
        assert_eq!(premaster, if block == good { [7; 48] } else { [9; 48] });
    }
    assert_eq!(
        key.decrypt_pkcs1(&good, SHA1, rng),
        Err(Error::WrongHash("SHA-256"))
    );
}

/// Two libraries that share a key must reject alike, or comparing them would expose bad padding.
#[test]
fn synthetic_messages_are_those_of_openssl_4() {
    let key = from_primes(&mersenne(607), &mersenne(521), 65537)
        .unwrap()
        .unwrap();
    for (filler, len, start) in [
        (1, 64, "1591fd0e7aa30b24"),
        (2, 79, "c174724e191ce971"),
        (3, 80, "9c2ac39d4bcd1d7e"),
        (4, 31, "d0a52c7409dd68ea"),
    ] {
        let message = key
            .decrypt_pkcs1(&[filler; 141], SHA256, &mut OsRandom)
            .unwrap();
        assert_eq!(message.len(), len);
        assert!(hex::encode(&*message).starts_with(start));
    }
}
