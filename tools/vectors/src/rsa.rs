//! The checks of the RSA and DSA files.

use std::cell::RefCell;

use num_bigint::BigUint;
use pk_common::{OsRandom, signature_der};
use rsa_core::{Padding, PrivateKey, PublicKey, dsa};

use crate::case::{Case, Miss, Verdict, expect_equal};

pub(crate) fn pkcs1_verify(case: &Case) -> Verdict {
    verify(case, Padding::Pkcs1)
}

pub(crate) fn pss_verify(case: &Case) -> Verdict {
    // The files write an empty salt as 00.
    let salt = case.bytes("SaltVal")?;
    verify(
        case,
        Padding::PssWithSaltLen(if salt == [0] { 0 } else { salt.len() }),
    )
}

pub(crate) fn pkcs1_sign(case: &Case) -> Verdict {
    thread_local! {
        /// Many cases share a key, and finding its primes is slow.
        static LAST: RefCell<Option<([Vec<u8>; 3], PrivateKey)>> = const { RefCell::new(None) };
    }
    let numbers = [case.bytes("n")?, case.bytes("e")?, case.bytes("d")?];
    let key = match LAST.take() {
        Some((last, key)) if last == numbers => key,
        _ => private_key(&numbers)?,
    };
    let made = key.sign(
        Padding::Pkcs1,
        case.hash()?,
        &case.bytes("Msg")?,
        &mut OsRandom,
    )?;
    LAST.set(Some((numbers, key)));
    expect_equal("the signature", &made, &case.padded("S", made.len())?)
}

pub(crate) fn dsa_verify(case: &Case) -> Verdict {
    let [p, q, g, y, r, s, message] =
        ["P", "Q", "G", "Y", "R", "S", "Msg"].map(|name| case.bytes(name));
    let parameters = dsa::Parameters::from_components(&p?, &q?, &g?)?;
    let (hash, message, signature) = (case.hash()?, message?, signature_der::encode(&r?, &s?));
    let key = dsa::PublicKey::from_components(&parameters, &y?);
    case.expect_result(key.and_then(|key| key.verify(hash, &message, &signature)))
}

fn verify(case: &Case, padding: Padding) -> Verdict {
    let (hash, message, signature) = (case.hash()?, case.bytes("Msg")?, case.bytes("S")?);
    let key = PublicKey::from_components(&case.bytes("n")?, &case.bytes("e")?);
    case.expect_result(key.and_then(|key| key.verify(padding, hash, &message, &signature)))
}

fn private_key([n, e, d]: &[Vec<u8>; 3]) -> Result<PrivateKey, Miss> {
    PublicKey::from_components(n, e)?;
    let [modulus, public, private] = [n, e, d].map(|bytes| BigUint::from_bytes_be(bytes));
    let p = find_factor(&modulus, &(public * private));
    let p = p.ok_or_else(|| Miss::Failed("d does not belong to n and e".into()))?;
    let q = modulus / &p;
    Ok(PrivateKey::from_components(
        n,
        e,
        d,
        &p.to_bytes_be(),
        &q.to_bytes_be(),
    )?)
}

/// `ed - 1` is a multiple of every element's order, so halving it leads to a square root of 1.
/// At least half the time that root is not ±1, and shares a factor with `n` (SP 800-56B, C.1).
fn find_factor(n: &BigUint, ed: &BigUint) -> Option<BigUint> {
    let one = BigUint::from(1u8);
    let multiple = ed.max(&one) - 1u8;
    let twos = multiple.trailing_zeros()?;
    (2..100u8).find_map(|base| {
        let start = BigUint::from(base).modpow(&(&multiple >> twos), n);
        let root = std::iter::successors(Some(start), |x| Some(x * x % n))
            .take(twos as usize)
            .find(|x| x * x % n == one)?;
        Some(gcd(n.clone(), root - 1u8)).filter(|factor| *factor != one && factor != n)
    })
}

fn gcd(mut a: BigUint, mut b: BigUint) -> BigUint {
    while b != BigUint::ZERO {
        let rest = a % &b;
        (a, b) = (b, rest);
    }
    a
}
