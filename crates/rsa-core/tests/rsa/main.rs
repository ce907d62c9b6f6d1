//! RSA, Diffie-Hellman and DSA through the public interface.

mod against_openssl;
mod against_ring;
mod diffie_hellman;
mod dsa_signatures;
mod keys;
mod padding;

use der::Decode;
use num_bigint::BigUint;
use pk_common::SeededRandom;
use pkcs1::RsaPrivateKeyRef;
use rsa_core::{Error, Hash, PrivateKey, SHA1, SHA224, SHA256, SHA384, SHA512};

fn hashes() -> [(&'static str, &'static dyn Hash); 5] {
    [
        ("sha1", SHA1),
        ("sha224", SHA224),
        ("sha256", SHA256),
        ("sha384", SHA384),
        ("sha512", SHA512),
    ]
}

fn generate(bits: usize) -> PrivateKey {
    PrivateKey::generate(bits, &mut SeededRandom(bits as u64)).unwrap()
}

#[track_caller]
fn assert_bad_key<T>(outcome: Result<T, Error>) {
    assert!(matches!(outcome, Err(Error::InvalidKey(_))));
}

#[track_caller]
fn assert_bad_parameters<T>(outcome: Result<T, Error>) {
    assert!(matches!(outcome, Err(Error::InvalidParameters(_))));
}

fn big(bytes: &[u8]) -> BigUint {
    BigUint::from_bytes_be(bytes)
}

fn padded(number: &BigUint, len: usize) -> Vec<u8> {
    let bytes = number.to_bytes_be();
    [vec![0; len - bytes.len()], bytes].concat()
}

fn mersenne(exponent: usize) -> BigUint {
    (BigUint::from(1u8) << exponent) - 1u8
}

/// n, d, p and q.
fn numbers(key: &PrivateKey) -> [BigUint; 4] {
    let der = key.to_pkcs1_der();
    let key = RsaPrivateKeyRef::from_der(&der).unwrap();
    [key.modulus, key.private_exponent, key.prime1, key.prime2].map(|number| big(number.as_bytes()))
}

/// The key with these primes, if `e` suits them.
fn from_primes(p: &BigUint, q: &BigUint, e: u64) -> Option<Result<PrivateKey, Error>> {
    let d = BigUint::from(e).modinv(&((p - 1u8) * (q - 1u8)))?;
    let [n, d, p, q] = [&(p * q), &d, p, q].map(BigUint::to_bytes_be);
    Some(PrivateKey::from_components(
        &n,
        &e.to_be_bytes(),
        &d,
        &p,
        &q,
    ))
}
