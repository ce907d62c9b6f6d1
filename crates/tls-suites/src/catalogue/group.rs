//! Groups for key exchange.

use super::key_type::modulus_security_bits;
use super::names::named;
use super::{Curve, Engine, Version, curve};

/// A group in which two sides agree on a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Group {
    /// ML-KEM-768 together with X25519.
    X25519MlKem768,
    /// P-256 together with ML-KEM-768.
    SecP256r1MlKem768,
    /// P-384 together with ML-KEM-1024.
    SecP384r1MlKem1024,
    /// ML-KEM-768 alone.
    MlKem768,
    /// ML-KEM-1024 alone.
    MlKem1024,
    /// X25519 (RFC 7748).
    X25519,
    /// ECDH on a named curve.
    Ec(Curve),
    /// brainpoolP256r1 under the number that it has in TLS 1.3 (RFC 8734).
    BrainpoolP256r1Tls13,
    /// The 2048-bit group of RFC 7919.
    Ffdhe2048,
    /// The 3072-bit group of RFC 7919.
    Ffdhe3072,
    /// The 4096-bit group of RFC 7919.
    Ffdhe4096,
    /// The 6144-bit group of RFC 7919.
    Ffdhe6144,
    /// The 8192-bit group of RFC 7919.
    Ffdhe8192,
}

impl Group {
    /// ECDH on NIST P-256.
    pub const P256: Self = Self::Ec(Curve::P256);
    /// ECDH on NIST P-384.
    pub const P384: Self = Self::Ec(Curve::P384);
    /// ECDH on NIST P-521.
    pub const P521: Self = Self::Ec(Curve::P521);

    /// Every group: post-quantum, then elliptic curves, then finite fields.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let before = [
            Self::X25519MlKem768,
            Self::SecP256r1MlKem768,
            Self::SecP384r1MlKem1024,
            Self::MlKem768,
            Self::MlKem1024,
            Self::X25519,
        ];
        let after = [
            Self::BrainpoolP256r1Tls13,
            Self::Ffdhe2048,
            Self::Ffdhe3072,
            Self::Ffdhe4096,
            Self::Ffdhe6144,
            Self::Ffdhe8192,
        ];
        let curves = curve::all().map(Self::Ec);
        before.into_iter().chain(curves).chain(after)
    }

    /// The IANA name.
    pub fn name(self) -> &'static str {
        self.facts().1[0]
    }

    /// The name that OpenSSL's tools use.
    pub fn openssl_name(self) -> &'static str {
        match self {
            Self::Ec(curve) => curve::openssl_name(curve),
            Self::X25519 => "X25519",
            _ => self.name(),
        }
    }

    /// Every name that parses as this group, the IANA one first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.facts().1.iter().copied()
    }

    /// The number on the wire.
    pub fn id(self) -> u16 {
        self.facts().0
    }

    /// The group with this number on the wire.
    pub fn from_id(id: u16) -> Option<Self> {
        Self::all().find(|group| group.id() == id)
    }

    /// The named curve, if the group is ECDH on one and nothing more.
    pub fn curve(self) -> Option<Curve> {
        match self {
            Self::Ec(curve) => Some(curve),
            Self::BrainpoolP256r1Tls13 => Some(Curve::BrainpoolP256r1),
            _ => None,
        }
    }

    /// Whether it is one of the finite-field groups of RFC 7919.
    pub fn is_finite_field(self) -> bool {
        self.modulus_bits().is_some()
    }

    /// Whether it is meant to withstand a quantum computer.
    pub fn is_post_quantum(self) -> bool {
        self != Self::X25519 && self.curve().is_none() && !self.is_finite_field()
    }

    /// The base-2 logarithm of the work to break it. A hybrid is as strong as its stronger half.
    pub fn security_bits(self) -> u32 {
        match (self.curve(), self.modulus_bits(), self) {
            (Some(curve), ..) => curve::facts(curve).security_bits,
            (_, Some(bits), _) => modulus_security_bits(bits),
            (.., Self::X25519) => 128,
            (.., Self::SecP384r1MlKem1024 | Self::MlKem1024) => 256,
            _ => 192,
        }
    }

    /// The versions that define it, oldest first.
    pub fn versions(self) -> &'static [Version] {
        match self {
            Self::Ec(curve) if !curve::in_tls13(curve) => {
                Version::range(Version::Tls10, Version::Tls12)
            }
            _ if self.is_post_quantum() || self == Self::BrainpoolP256r1Tls13 => &[Version::Tls13],
            _ => Version::ALL,
        }
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        self.curve().and_then(curve::legacy_reason)
    }

    /// The engines that run it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        Engine::list(true, self.versions().contains(&Version::Tls12))
    }

    fn modulus_bits(self) -> Option<usize> {
        match self {
            Self::Ffdhe2048 => Some(2048),
            Self::Ffdhe3072 => Some(3072),
            Self::Ffdhe4096 => Some(4096),
            Self::Ffdhe6144 => Some(6144),
            Self::Ffdhe8192 => Some(8192),
            _ => None,
        }
    }

    fn facts(self) -> (u16, &'static [&'static str]) {
        match self {
            Self::X25519MlKem768 => (0x11ec, &["X25519MLKEM768"]),
            Self::SecP256r1MlKem768 => (0x11eb, &["SecP256r1MLKEM768"]),
            Self::SecP384r1MlKem1024 => (0x11ed, &["SecP384r1MLKEM1024"]),
            Self::MlKem768 => (0x0201, &["MLKEM768"]),
            Self::MlKem1024 => (0x0202, &["MLKEM1024"]),
            Self::X25519 => (29, &["x25519", "curve25519"]),
            Self::Ec(curve) => {
                let facts = curve::facts(curve);
                (facts.id, facts.names)
            }
            Self::BrainpoolP256r1Tls13 => (31, &["brainpoolP256r1tls13"]),
            Self::Ffdhe2048 => (256, &["ffdhe2048"]),
            Self::Ffdhe3072 => (257, &["ffdhe3072"]),
            Self::Ffdhe4096 => (258, &["ffdhe4096"]),
            Self::Ffdhe6144 => (259, &["ffdhe6144"]),
            Self::Ffdhe8192 => (260, &["ffdhe8192"]),
        }
    }
}
named!(Group, "group", group);
