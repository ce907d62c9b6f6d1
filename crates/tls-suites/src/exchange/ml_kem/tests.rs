use super::*;
use crate::exchange::INVALID_SHARE;

const Q: u16 = 3329;

/// The fallback, and this CPU's choice.
fn libraries() -> [&'static dyn Library; 2] {
    [&Libcrux(MlKem::Level3), MlKem::Level3.library()]
}

fn set_coefficient(key: &mut [u8], index: usize, value: u16) {
    let (at, shift) = (index * 12 / 8, index * 12 % 8);
    let others = u16::from_le_bytes([key[at], key[at + 1]]) & !(0xfff << shift);
    key[at..at + 2].copy_from_slice(&(others | value << shift).to_le_bytes());
}

#[test]
fn each_library_agrees_with_each() {
    for (client, server) in libraries()
        .iter()
        .flat_map(|&a| libraries().map(|b| (a, b)))
    {
        // Enough keys that some need a fourth block of SHAKE128 to sample their matrix.
        for _ in 0..500 {
            let (key, public) = client.generate().unwrap();
            let (secret, ciphertext) = server.encapsulate(&public).unwrap();
            assert_eq!(key.decapsulate(&ciphertext).unwrap(), secret);
        }
    }
}

#[test]
fn every_coefficient_of_a_key_must_be_below_the_modulus() {
    for library in libraries() {
        let (_, public) = library.generate().unwrap();
        for index in 0..768 {
            for (value, refusal) in [(Q - 1, None), (Q, Some(INVALID_SHARE))] {
                let mut public = public.clone();
                set_coefficient(&mut public, index, value);
                assert_eq!(library.encapsulate(&public).err(), refusal, "{index}");
            }
        }
    }
}

#[test]
fn a_change_to_any_byte_of_a_ciphertext_gives_another_secret_and_no_error() {
    for library in libraries() {
        for index in 0..1088 {
            let (key, public) = library.generate().unwrap();
            let (secret, mut ciphertext) = library.encapsulate(&public).unwrap();
            ciphertext[index] ^= 1 << (index % 8);
            assert_ne!(key.decapsulate(&ciphertext).unwrap(), secret, "{index}");
        }
    }
}

#[test]
fn a_wrong_length_is_refused() {
    for library in libraries() {
        for length in [0, 1087, 1089, 1183, 1185] {
            let (key, _) = library.generate().unwrap();
            let share = vec![0; length];
            assert_eq!(key.decapsulate(&share).err(), Some(INVALID_SHARE));
            assert_eq!(library.encapsulate(&share).err(), Some(INVALID_SHARE));
        }
    }
}
