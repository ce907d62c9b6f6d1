//! The types of key that a certificate can hold.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{Curve, Engine, UnknownName, Version, curve, names};

/// An algorithm and size for a certificate's key: a curve, `ed25519`, `rsa<bits>` or `dsa<bits>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyType {
    /// ECDSA, or static ECDH, on a named curve.
    Ec(Curve),
    /// Ed25519 (RFC 8032).
    Ed25519,
    /// RSA with a modulus of this many bits.
    Rsa(usize),
    /// DSA with a modulus of this many bits.
    Dsa(usize),
}

impl KeyType {
    /// ECDSA on NIST P-256.
    pub const P256: Self = Self::Ec(Curve::P256);
    /// ECDSA on NIST P-384.
    pub const P384: Self = Self::Ec(Curve::P384);
    /// ECDSA on NIST P-521.
    pub const P521: Self = Self::Ec(Curve::P521);

    /// Every curve, Ed25519, and the usual sizes of RSA and DSA. Other sizes parse too.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        curve::all()
            .map(Self::Ec)
            .chain([Self::Ed25519])
            .chain([1024, 1536, 2048, 3072, 4096].map(Self::Rsa))
            .chain(DSA_BITS.map(Self::Dsa))
    }

    /// Every name that parses as this key type, the one that it prints first.
    pub fn names(self) -> impl Iterator<Item = String> {
        let others = match self {
            Self::Ec(curve) => &curve::facts(curve).names[1..],
            _ => &[],
        };
        std::iter::once(self.to_string()).chain(others.iter().map(|&name| name.to_owned()))
    }

    /// The base-2 logarithm of the work to break it.
    pub fn security_bits(self) -> u32 {
        match self {
            Self::Ec(curve) => curve::facts(curve).security_bits,
            Self::Ed25519 => 128,
            Self::Rsa(bits) | Self::Dsa(bits) => modulus_security_bits(bits),
        }
    }

    /// The versions in which it can authenticate a peer, oldest first.
    pub fn versions(self) -> &'static [Version] {
        let before_tls13 = Version::range(Version::Tls10, Version::Tls12);
        match self {
            Self::Ec(curve) if curve::in_tls13(curve) => Version::ALL,
            // RFC 8734 gives it a signature scheme of its own.
            Self::Ec(Curve::BrainpoolP256r1) => Version::ALL,
            Self::Ed25519 => Version::range(Version::Tls12, Version::Tls13),
            Self::Rsa(_) => Version::ALL,
            Self::Ec(_) | Self::Dsa(_) => before_tls13,
        }
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        match self {
            Self::Ec(curve) => curve::legacy_reason(curve),
            Self::Rsa(..2048) => Some("RSA under 2048 bits is too small"),
            Self::Dsa(_) => Some("DSA is withdrawn"),
            Self::Ed25519 | Self::Rsa(_) => None,
        }
    }

    /// The engines that can use it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        Engine::list(!matches!(self, Self::Dsa(_)), true)
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ec(curve) => f.pad(curve.name()),
            Self::Ed25519 => f.pad("ed25519"),
            Self::Rsa(bits) => f.pad(&format!("rsa{bits}")),
            Self::Dsa(bits) => f.pad(&format!("dsa{bits}")),
        }
    }
}

impl FromStr for KeyType {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        const KIND: &str = "key type";
        let refuse = |remedy: String| Err(UnknownName::new(KIND, text, remedy));
        let name = names::normalise(text);
        let bits_after = |prefix| {
            let size = name.strip_prefix(prefix)?.trim_start_matches(':');
            let is_number = size.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| size.parse().unwrap_or(0))
        };
        match (bits_after("rsa"), bits_after("dsa")) {
            (Some(bits), _) if RSA_BITS.contains(&bits) => Ok(Self::Rsa(bits)),
            (Some(_), _) => refuse(format!(
                "RSA keys have {} to {} bits, as in `rsa2048`",
                RSA_BITS.start(),
                RSA_BITS.end()
            )),
            (_, Some(bits)) if DSA_BITS.contains(&bits) => Ok(Self::Dsa(bits)),
            (_, Some(_)) => refuse("use `dsa1024`, `dsa2048` or `dsa3072`".into()),
            _ => names::find(KIND, text, Self::all(), Self::names),
        }
    }
}

const RSA_BITS: RangeInclusive<usize> = 1024..=8192;
const DSA_BITS: [usize; 3] = [1024, 2048, 3072];

/// The strengths of NIST SP 800-57 and SP 800-56B, with those of SEC 2 for the small sizes.
pub(super) fn modulus_security_bits(bits: usize) -> u32 {
    match bits {
        15360.. => 256,
        8192.. => 200,
        7680.. => 192,
        6144.. => 176,
        4096.. => 152,
        3072.. => 128,
        2048.. => 112,
        1536.. => 96,
        1024.. => 80,
        704.. => 64,
        _ => 56,
    }
}
