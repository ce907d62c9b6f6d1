//! What TLS and the standards call each curve of `ecc-core`, and how strong it is.

use ecc_core::Curve;

pub(super) struct Facts {
    /// The number of RFC 4492 and RFC 7027.
    pub(super) id: u16,
    /// The strength that SEC 2 gives.
    pub(super) security_bits: u32,
    /// The SEC name, then those of NIST and ANSI X9.62.
    pub(super) names: &'static [&'static str],
}

pub(super) fn facts(curve: Curve) -> &'static Facts {
    let mut rows = FACTS.iter();
    rows.find(|facts| facts.names[0] == curve.name())
        .expect("the catalogue has every curve of ecc-core")
}

pub(super) fn all() -> impl Iterator<Item = Curve> + Clone {
    Curve::ALL.iter().copied()
}

pub(super) fn openssl_name(curve: Curve) -> &'static str {
    let mut names = facts(curve).names.iter().copied();
    let ansi = names.find(|name| name.starts_with("prime"));
    ansi.unwrap_or(curve.name())
}

pub(super) fn legacy_reason(curve: Curve) -> Option<&'static str> {
    if curve.is_binary() {
        Some("binary curves are deprecated")
    } else {
        (facts(curve).security_bits < 128).then_some("curves under 255 bits are too small")
    }
}

/// Whether TLS 1.3 kept the curve's number.
pub(super) fn in_tls13(curve: Curve) -> bool {
    matches!(curve, Curve::P256 | Curve::P384 | Curve::P521)
}

const fn row(id: u16, security_bits: u32, names: &'static [&'static str]) -> Facts {
    Facts {
        id,
        security_bits,
        names,
    }
}

static FACTS: &[Facts] = &[
    row(16, 80, &["secp160r1"]),
    row(19, 96, &["secp192r1", "P-192", "prime192v1", "nistp192"]),
    row(21, 112, &["secp224r1", "P-224", "nistp224"]),
    row(23, 128, &["secp256r1", "P-256", "prime256v1", "nistp256"]),
    row(24, 192, &["secp384r1", "P-384", "nistp384"]),
    row(25, 256, &["secp521r1", "P-521", "nistp521"]),
    row(22, 128, &["secp256k1"]),
    row(26, 128, &["brainpoolP256r1"]),
    row(1, 80, &["sect163k1", "K-163", "nistk163"]),
    row(3, 80, &["sect163r2", "B-163", "nistb163"]),
    row(4, 96, &["sect193r1"]),
    row(6, 112, &["sect233k1", "K-233", "nistk233"]),
    row(7, 112, &["sect233r1", "B-233", "nistb233"]),
    row(9, 128, &["sect283k1", "K-283", "nistk283"]),
    row(10, 128, &["sect283r1", "B-283", "nistb283"]),
    row(11, 192, &["sect409k1", "K-409", "nistk409"]),
    row(12, 192, &["sect409r1", "B-409", "nistb409"]),
    row(13, 256, &["sect571k1", "K-571", "nistk571"]),
    row(14, 256, &["sect571r1", "B-571", "nistb571"]),
];
