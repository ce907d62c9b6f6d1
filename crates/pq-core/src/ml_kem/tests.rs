use alloc::format;

use ::ml_kem::{Decapsulate as _, KeyExport as _, MlKem768, MlKem1024};
use pk_common::SeededRandom;
use shake::{ExtendableOutput as _, Shake128};

use super::*;
use crate::testing::{BrokenRandom, bytes, on_each_backend, set_number};

const LEVELS: [Level; 2] = [Level::L768, Level::L1024];

fn key(level: Level, seed: u64) -> DecapsulationKey {
    DecapsulationKey::generate(level, &mut SeededRandom(seed)).unwrap()
}

/// Whether the first entry of the key's matrix takes more than three blocks, as one in 120 does.
fn needs_a_fourth_block(public_key: &[u8]) -> bool {
    let (seed, mut stream) = (&public_key[public_key.len() - 32..], [0; 3 * 168]);
    Shake128::digest_xof([seed, &[0, 0]].concat(), &mut stream);
    let triples = (stream.as_chunks().0.iter()).map(|&[a, b, c]| i32::from_le_bytes([a, b, c, 0]));
    let candidates = triples.flat_map(|triple| [triple & 0xfff, triple >> 12]);
    candidates.filter(|&x| x < Q.into()).count() < 256
}

macro_rules! against_rustcrypto {
    ($test:ident, $level:expr, $theirs:ty) => {
        #[test]
        fn $test() {
            let mut long_samples = 0;
            for seed in 0..1000 {
                let theirs = ::ml_kem::DecapsulationKey::<$theirs>::from_seed(bytes(seed).into());
                let (public, message) = (theirs.encapsulation_key(), bytes(!seed).into());
                let (ciphertext, secret) = public.encapsulate_deterministic(&message);
                let public = public.to_bytes();
                long_samples += usize::from(needs_a_fourth_block(&public));
                let mut forged = ciphertext.clone();
                match seed % 10 {
                    0 => forged.fill([0, 0xff, seed as u8][seed as usize % 3]),
                    _ => forged[seed as usize * 31 % ciphertext.len()] ^= 1 << (seed % 8),
                }
                let rejection = theirs.decapsulate(&forged);
                on_each_backend(|| {
                    let ours = key($level, seed);
                    assert_eq!(ours.public_key(), &public[..], "{seed}");
                    let sent = encapsulate($level, &public, &mut SeededRandom(!seed)).unwrap();
                    assert_eq!(
                        (sent.0.as_bytes(), &sent.1[..]),
                        (&secret.0, &ciphertext[..])
                    );
                    assert_eq!(ours.decapsulate(&ciphertext).unwrap().as_bytes(), &secret.0);
                    assert_eq!(ours.decapsulate(&forged).unwrap().as_bytes(), &rejection.0);
                });
            }
            assert!(long_samples > 0);
        }
    };
}
against_rustcrypto!(ml_kem_768_agrees_with_rustcrypto, Level::L768, MlKem768);
against_rustcrypto!(ml_kem_1024_agrees_with_rustcrypto, Level::L1024, MlKem1024);

#[test]
fn every_coefficient_of_a_key_must_be_below_the_modulus() {
    let too_large = Some(Error::CoefficientOutOfRange);
    on_each_backend(|| {
        for level in LEVELS {
            let key = key(level, 1);
            for index in 0..256 * level.rank() {
                for (value, refusal) in [(Q - 1, None), (Q, too_large), (0xfff, too_large)] {
                    let mut public = key.public_key().to_vec();
                    set_number(&mut public, 12, index, value.into());
                    let result = encapsulate(level, &public, &mut SeededRandom(2));
                    assert_eq!(result.err(), refusal, "{index}");
                }
            }
        }
    });
}

#[test]
fn a_change_to_any_byte_of_a_ciphertext_gives_another_secret_and_no_error() {
    on_each_backend(|| {
        for level in LEVELS {
            let key = key(level, 1);
            let (secret, sent) =
                encapsulate(level, key.public_key(), &mut SeededRandom(2)).unwrap();
            for index in 0..sent.len() {
                let mut changed = sent.clone();
                changed[index] ^= 1 << (index % 8);
                let other = key.decapsulate(&changed).unwrap();
                assert_ne!(other.as_bytes(), secret.as_bytes(), "{index}");
            }
        }
    });
}

#[test]
fn a_wrong_length_is_refused() {
    for level in LEVELS {
        let is_length = |error| matches!(error, Some(Error::Length { .. }));
        for len in [0, level.public_key_len() - 1, level.public_key_len() + 1] {
            let result = encapsulate(level, &vec![0; len], &mut SeededRandom(1));
            assert!(is_length(result.err()));
        }
        for len in [0, level.ciphertext_len() - 1, level.ciphertext_len() + 1] {
            assert!(is_length(key(level, 1).decapsulate(&vec![0; len]).err()));
        }
    }
}

#[test]
fn broken_randomness_is_an_error() {
    let generated = DecapsulationKey::generate(Level::L768, &mut BrokenRandom);
    assert_eq!(generated.err(), Some(Error::Random));
    let sent = encapsulate(Level::L768, &[0; 1184], &mut BrokenRandom);
    assert_eq!(sent.err(), Some(Error::Random));
}

#[test]
fn debug_shows_no_secret() {
    let key = key(Level::L768, 1);
    let secret = key.decapsulate(&[0; 1088]).unwrap();
    let expected = "DecapsulationKey { level: L768, .. } SharedSecret { .. }";
    assert_eq!(format!("{key:?} {secret:?}"), expected);
}
