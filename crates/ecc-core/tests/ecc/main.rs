//! ECDH and ECDSA through the public interface.

mod against_openssl;
mod against_ring;
mod bad_input;
mod generic;
mod known_answers;
mod round_trips;

use ecc_core::{Curve, SecretKey};
use pk_common::SeededRandom;

fn key(curve: Curve, seed: u64) -> SecretKey {
    SecretKey::generate(curve, &mut SeededRandom(seed)).unwrap()
}

/// Hexadecimal of any length, with white space.
fn bytes(digits: &str) -> Vec<u8> {
    let digits: String = digits.split_whitespace().collect();
    hex::decode(format!("{}{digits}", "0".repeat(digits.len() % 2))).unwrap()
}
