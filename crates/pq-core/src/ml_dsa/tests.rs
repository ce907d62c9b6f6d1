// RustCrypto would rather that keys were kept as seeds, but the expanded form is in use.
#![allow(deprecated)]

use alloc::vec::Vec;
use alloc::{format, vec};

use ::ml_dsa::{ExpandedSigningKey, MlDsa44, MlDsa65, MlDsa87};
use pk_common::SeededRandom;

use super::encoding::pack_signed;
use super::*;
use crate::Error;
use crate::testing::{BrokenRandom, bytes, on_each_backend, set_number};

const LEVELS: [Level; 3] = [Level::L44, Level::L65, Level::L87];

fn signed(level: Level) -> (SigningKey, Vec<u8>) {
    let key = SigningKey::from_seed(level, &bytes(1));
    let signature = key.sign(b"this", &mut SeededRandom(2)).unwrap();
    (key, signature)
}

macro_rules! against_rustcrypto {
    ($test:ident, $level:expr, $theirs:ty) => {
        /// About one signature in a hundred meets an attempt with too many hints.
        #[test]
        fn $test() {
            for seed in 0..500 {
                let theirs = ExpandedSigningKey::<$theirs>::from_seed(&bytes(seed).into());
                let (public, expanded) = (theirs.verifying_key(), theirs.to_expanded());
                let message = &bytes::<500>(seed)[..seed as usize];
                let signature = theirs.sign_internal(&[&[0, 0], message], &bytes(!seed).into());
                assert!(public.verify_with_context(message, &[], &signature));
                let (public, signature) = (public.encode(), signature.encode());
                on_each_backend(|| {
                    let ours = match seed % 2 {
                        0 => SigningKey::from_seed($level, &bytes(seed)),
                        _ => SigningKey::from_expanded($level, &expanded).unwrap(),
                    };
                    assert_eq!(ours.public_key(), &public[..], "{seed}");
                    assert_eq!(ours.expanded(), &expanded[..], "{seed}");
                    let signed = ours.sign(message, &mut SeededRandom(!seed)).unwrap();
                    assert_eq!(signed, &signature[..], "{seed}");
                    assert_eq!(verify($level, &public, message, &signature), Ok(()));
                });
            }
        }
    };
}
against_rustcrypto!(ml_dsa_44_agrees_with_rustcrypto, Level::L44, MlDsa44);
against_rustcrypto!(ml_dsa_65_agrees_with_rustcrypto, Level::L65, MlDsa65);
against_rustcrypto!(ml_dsa_87_agrees_with_rustcrypto, Level::L87, MlDsa87);

/// A sound key meets this bound once in ten million attempts. With one polynomial of t₀ at its
/// extremes and the others zero, one attempt in twenty does, and none has too many hints.
#[test]
fn an_attempt_whose_product_with_t0_is_too_large_is_rejected() {
    let (mut key, _) = signed(Level::L44);
    let start = key.expanded.len() - key.t0.len() * T0_LEN;
    let noise = bytes::<256>(3);
    for (row, t0) in key.t0.iter_mut().enumerate() {
        t0.0 = noise.map(|byte| [4096, -4095][usize::from(byte & 1)] * i32::from(row == 0));
        pack_signed(
            4096,
            t0,
            &mut key.expanded[start + row * T0_LEN..][..T0_LEN],
        );
        dsa::transform(Kernels::detect(), t0);
    }
    let theirs = ExpandedSigningKey::<MlDsa44>::from_expanded(key.expanded().try_into().unwrap());
    for seed in 0..200 {
        let expected = theirs.sign_internal(&[&[0, 0]], &bytes(seed).into());
        let signature = key.sign(b"", &mut SeededRandom(seed)).unwrap();
        assert_eq!(signature, &expected.encode()[..], "{seed}");
    }
}

#[test]
fn signing_ends_even_if_every_attempt_fails() {
    let (mut key, _) = signed(Level::L44);
    key.s1[0].fill(dsa::Q / 2);
    let result = key.sign(b"this", &mut SeededRandom(1));
    assert_eq!(result, Err(Error::AttemptsExhausted));
    assert_eq!(key.sign(b"this", &mut BrokenRandom), Err(Error::Random));
}

#[test]
fn a_change_to_the_signature_the_key_or_the_message_is_refused() {
    for level in LEVELS {
        let (key, signature) = signed(level);
        let parts = [key.public_key(), b"this", &signature];
        for part in 0..3 {
            for at in 0..parts[part].len() {
                let mut parts = parts.map(<[u8]>::to_vec);
                parts[part][at] ^= 1 << (at % 8);
                let result = verify(level, &parts[0], &parts[1], &parts[2]);
                assert!(result.is_err(), "{level:?} {part} {at}");
            }
        }
    }
}

#[test]
fn hints_have_one_encoding() {
    for level in LEVELS {
        let ((key, signature), set) = (signed(level), level.parameters());
        // The last of `ends` stands for the rows after it too.
        let verdict = |positions: &[u8], ends: &[u8]| {
            let mut changed = signature[..signature.len() - set.omega - set.rows].to_vec();
            changed.extend((0..set.omega).map(|i| positions.get(i).unwrap_or(&0)));
            changed.extend((0..set.rows).map(|i| ends[i.min(ends.len() - 1)]));
            verify(level, key.public_key(), b"this", &changed).unwrap_err()
        };
        let (omega, all) = (set.omega as u8, Vec::from_iter(0..=255));
        let late_padding = [vec![0; set.omega - 1], vec![1]].concat();
        let late_excess = [vec![omega; set.rows - 1], vec![omega + 1]].concat();
        let well_formed: [(&[u8], &[u8]); 4] = [
            (&[], &[0]),
            (&[0, 255], &[2]),
            (&[5, 5, 4], &[1, 2, 2, 3]),
            (&all, &[omega]),
        ];
        for (positions, ends) in well_formed {
            assert_eq!(verdict(positions, ends), Error::BadSignature, "{ends:?}");
        }
        let malformed: [(&str, &[u8], &[u8]); 9] = [
            ("out of order", &[6, 5], &[2]),
            ("repeated", &[5, 5], &[2]),
            ("a repeated zero in a later row", &[5], &[1, 1, 3]),
            ("a count that falls", &[5, 6], &[2, 1, 2]),
            ("too many", &all, &[omega + 1]),
            ("too many in the last row", &all, &late_excess),
            ("far too many", &all, &[255]),
            ("the first byte of padding", &[5, 6], &[1]),
            ("the last byte of padding", &late_padding, &[0]),
        ];
        for (fault, positions, ends) in malformed {
            assert_eq!(
                verdict(positions, ends),
                Error::SignatureEncoding,
                "{fault}"
            );
        }
    }
}

#[test]
fn the_response_must_be_below_its_bound() {
    // γ₁ − β, from table 1.
    for (level, bound) in LEVELS.into_iter().zip([130_994, 524_092, 524_168]) {
        let ((key, signature), set) = (signed(level), level.parameters());
        let (inside, outside) = (Error::BadSignature, Error::SignatureEncoding);
        for index in (0..256 * set.columns).step_by(51) {
            for (z, error) in [
                (bound - 1, inside),
                (1 - bound, inside),
                (bound, outside),
                (-bound, outside),
                (set.gamma1, outside),
                (1 - set.gamma1, outside),
            ] {
                let mut changed = signature.clone();
                let z_bytes = &mut changed[set.commitment_len..];
                set_number(z_bytes, set.z_len / 32, index, set.gamma1 - z);
                on_each_backend(|| {
                    assert_eq!(
                        verify(level, key.public_key(), b"this", &changed),
                        Err(error)
                    );
                });
            }
        }
    }
}

#[test]
fn an_expanded_key_is_checked_in_every_part_but_k() {
    for level in LEVELS {
        let (key, _) = signed(level);
        for at in (0..key.expanded().len()).step_by(31) {
            let mut changed = key.expanded().to_vec();
            changed[at] ^= 1 << (at % 8);
            let refusal = (!(32..64).contains(&at)).then_some(Error::KeyMismatch);
            assert_eq!(SigningKey::from_expanded(level, &changed).err(), refusal);
        }
    }
}

#[test]
fn an_expanded_key_whose_parts_agree_must_still_have_small_secrets() {
    for level in LEVELS {
        let set = level.parameters();
        for poly in 0..set.columns + set.rows {
            for (value, refusal) in [(-set.eta, None), (-set.eta - 1, Some(Error::KeyMismatch))] {
                let mut s = vec![Poly::default(); set.columns + set.rows];
                s[poly][255] = value;
                let key = SigningKey::derive(Kernels::detect(), level, &[1; 32], &[2; 32], &s);
                assert_eq!(
                    SigningKey::from_expanded(level, key.expanded()).err(),
                    refusal
                );
            }
        }
    }
}

#[test]
fn a_wrong_length_is_refused() {
    for level in LEVELS {
        let (key, signature) = signed(level);
        let resized = |bytes: &[u8]| [0, bytes.len() - 1, bytes.len() + 1].map(|len| vec![0; len]);
        let is_length = |error| matches!(error, Some(Error::Length { .. }));
        for other in resized(key.public_key()) {
            assert!(is_length(verify(level, &other, b"this", &signature).err()));
        }
        for other in resized(&signature) {
            assert!(is_length(
                verify(level, key.public_key(), b"this", &other).err()
            ));
        }
        for other in resized(key.expanded()) {
            assert!(is_length(SigningKey::from_expanded(level, &other).err()));
        }
    }
}

#[test]
fn debug_shows_no_secret() {
    let (key, _) = signed(Level::L44);
    assert_eq!(format!("{key:?}"), "SigningKey { level: L44, .. }");
}
