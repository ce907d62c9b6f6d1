//! The checks of the elliptic-curve files.

use ecc_core::{Curve, PublicKey, SecretKey, Signature};

use crate::case::{Case, Miss, Verdict, expect_equal};

pub(crate) fn cofactor_diffie_hellman(case: &Case) -> Verdict {
    let key = checked_key(case, "dIUT", "QIUT")?;
    let peer = PublicKey::from_sec1_bytes(key.curve(), &point(case, "QCAVS")?)?;
    let expected = case.padded("ZIUT", key.curve().field_len())?;
    expect_equal(
        "Z",
        key.cofactor_diffie_hellman(&peer)?.as_bytes(),
        &expected,
    )
}

pub(crate) fn key_pair(case: &Case) -> Verdict {
    checked_key(case, "d", "Q").map(drop)
}

pub(crate) fn validate(case: &Case) -> Verdict {
    case.expect_result(PublicKey::from_sec1_bytes(curve(case)?, &point(case, "Q")?).map(drop))
}

pub(crate) fn sign(case: &Case) -> Verdict {
    let key = checked_key(case, "d", "Q")?;
    let digest = case.hash()?.digest(&[&case.bytes("Msg")?]);
    let nonce = case.padded("k", key.curve().scalar_len())?;
    let made = key.sign_digest_with_nonce(&digest, &nonce)?;
    expect_equal("the signature", &made.to_fixed(), &signature(case)?)
}

pub(crate) fn verify(case: &Case) -> Verdict {
    let (curve, hash, message) = (curve(case)?, case.hash()?, case.bytes("Msg")?);
    let key = PublicKey::from_sec1_bytes(curve, &point(case, "Q")?);
    let signature = Signature::from_fixed(curve, &signature(case)?);
    case.expect_result(key.and_then(|key| key.verify(hash, &message, &signature?)))
}

/// The secret key in the field `secret`, whose public key must be the point `public`.
fn checked_key(case: &Case, secret: &str, public: &str) -> Result<SecretKey, Miss> {
    let curve = curve(case)?;
    let key = SecretKey::from_bytes(curve, &case.padded(secret, curve.scalar_len())?)?;
    expect_equal(
        public,
        &key.public_key().to_uncompressed(),
        &point(case, public)?,
    )?;
    Ok(key)
}

fn point(case: &Case, name: &str) -> Result<Vec<u8>, Miss> {
    let len = curve(case)?.field_len();
    let [x, y] = ["x", "y"].map(|axis| case.padded(&format!("{name}{axis}"), len));
    Ok([vec![4], x?, y?].concat())
}

fn signature(case: &Case) -> Result<Vec<u8>, Miss> {
    let len = curve(case)?.scalar_len();
    Ok([case.padded("R", len)?, case.padded("S", len)?].concat())
}

fn curve(case: &Case) -> Result<Curve, Miss> {
    let name = case.curve_name();
    let sec_name = match name.split_once('-') {
        Some(("P", bits)) => format!("secp{bits}r1"),
        Some(("K", bits)) => format!("sect{bits}k1"),
        Some(("B", "163")) => "sect163r2".into(),
        Some(("B", bits)) => format!("sect{bits}r1"),
        _ => name.into(),
    };
    let found = Curve::ALL.iter().find(|curve| curve.name() == sec_name);
    (found.copied()).ok_or_else(|| Miss::Skipped(format!("the cores have no curve {name}")))
}
