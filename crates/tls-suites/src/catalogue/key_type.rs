//! The types of key that a certificate can hold.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{Curve, Engine, SignatureScheme, UnknownName, Version, curve, names, unsupported};

/// An algorithm and size for a certificate's key: a curve, `ed25519`, `mldsa<level>`, `rsa<bits>`,
/// `rsapss<bits>` or `dsa<bits>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeyType {
    /// ECDSA, or static ECDH, on a named curve.
    Ec(Curve),
    /// Ed25519 (RFC 8032).
    Ed25519,
    /// RSA with a modulus of this many bits.
    Rsa(usize),
    /// RSA with a modulus of this many bits, in a key that may only sign with PSS (RFC 4055).
    RsaPss(usize),
    /// ML-DSA (FIPS 204).
    MlDsa(MlDsaLevel),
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
    /// ML-DSA-44.
    pub const MLDSA44: Self = Self::MlDsa(MlDsaLevel::L44);
    /// ML-DSA-65.
    pub const MLDSA65: Self = Self::MlDsa(MlDsaLevel::L65);
    /// ML-DSA-87.
    pub const MLDSA87: Self = Self::MlDsa(MlDsaLevel::L87);

    /// Every curve, Ed25519, ML-DSA, and the usual sizes of RSA and DSA.
    /// Other sizes and RSA-PSS parse too.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        curve::all()
            .map(Self::Ec)
            .chain([Self::Ed25519])
            .chain(MlDsaLevel::ALL.map(Self::MlDsa))
            .chain([1024, 1536, 2048, 3072, 4096].map(Self::Rsa))
            .chain(DSA_BITS.map(Self::Dsa))
    }

    /// Every name that parses as this key type, the one that it prints first.
    pub fn names(self) -> impl Iterator<Item = String> {
        let others = match self {
            Self::Ec(curve) => &curve::facts(curve).names[1..],
            Self::Ed25519 | Self::Rsa(_) | Self::RsaPss(_) | Self::MlDsa(_) | Self::Dsa(_) => &[],
        };
        std::iter::once(self.to_string()).chain(others.iter().map(|&name| name.to_owned()))
    }

    /// The algorithm without the size, such as `ECDSA` or `ML-DSA`.
    pub fn algorithm_name(self) -> &'static str {
        match self {
            Self::Ec(_) => "ECDSA",
            Self::Ed25519 => "Ed25519",
            Self::Rsa(_) => "RSA",
            Self::RsaPss(_) => "RSA-PSS",
            Self::MlDsa(_) => "ML-DSA",
            Self::Dsa(_) => "DSA",
        }
    }

    /// Whether it is meant to withstand a quantum computer.
    pub fn is_post_quantum(self) -> bool {
        matches!(self, Self::MlDsa(_))
    }

    /// The base-2 logarithm of the work to break it.
    pub fn security_bits(self) -> u32 {
        match self {
            Self::Ec(curve) => curve::facts(curve).security_bits,
            Self::Ed25519 => 128,
            Self::MlDsa(MlDsaLevel::L44) => 128,
            Self::MlDsa(MlDsaLevel::L65) => 192,
            Self::MlDsa(MlDsaLevel::L87) => 256,
            Self::Rsa(bits) | Self::RsaPss(bits) | Self::Dsa(bits) => modulus_security_bits(bits),
        }
    }

    /// The versions in which it can authenticate a peer, oldest first.
    pub fn versions(self) -> &'static [Version] {
        let before_tls13 = Version::range(Version::Tls10, Version::Tls12);
        match self {
            Self::Ec(curve) if curve::in_tls13(curve) => Version::ALL,
            // RFC 8734 gives it a signature scheme of its own.
            Self::Ec(Curve::BrainpoolP256r1) => Version::ALL,
            Self::Ed25519 | Self::RsaPss(_) => Version::range(Version::Tls12, Version::Tls13),
            Self::MlDsa(_) => &[Version::Tls13],
            Self::Rsa(_) => Version::ALL,
            Self::Ec(_) | Self::Dsa(_) => before_tls13,
        }
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        match self {
            Self::Ec(curve) => curve::legacy_reason(curve),
            Self::Rsa(..2048) | Self::RsaPss(..2048) => Some("RSA under 2048 bits is too small"),
            Self::Dsa(_) => Some("DSA is withdrawn"),
            Self::Ed25519 | Self::Rsa(_) | Self::RsaPss(_) | Self::MlDsa(_) => None,
        }
    }

    /// The engines that can use it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        Engine::list(!matches!(self, Self::Dsa(_)), !self.is_post_quantum())
    }

    /// Reads `rsa<bits>` and its like, of any size. A number that is missing or huge is 0.
    fn with_modulus(text: &str) -> Option<Self> {
        let name = names::normalise(text);
        let bits_after = |prefix| {
            let size = name.strip_prefix(prefix)?.trim_start_matches(':');
            let is_number = size.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| size.parse().unwrap_or(0))
        };
        (bits_after("rsa").map(Self::Rsa))
            .or(bits_after("rsapss").map(Self::RsaPss))
            .or(bits_after("dsa").map(Self::Dsa))
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ec(curve) => f.pad(curve.name()),
            Self::Ed25519 => f.pad("ed25519"),
            Self::Rsa(bits) => f.pad(&format!("rsa{bits}")),
            Self::RsaPss(bits) => f.pad(&format!("rsapss{bits}")),
            Self::MlDsa(level) => f.pad(level.scheme().name()),
            Self::Dsa(bits) => f.pad(&format!("dsa{bits}")),
        }
    }
}

impl FromStr for KeyType {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        const KIND: &str = "key type";
        let refuse = |remedy: String| Err(UnknownName::new(KIND, text, remedy));
        match Self::with_modulus(text) {
            Some(Self::Rsa(bits) | Self::RsaPss(bits)) if !RSA_BITS.contains(&bits) => {
                let (least, most) = RSA_BITS.into_inner();
                refuse(format!(
                    "RSA keys have {least} to {most} bits, as in `rsa2048`"
                ))
            }
            Some(Self::Dsa(bits)) if !DSA_BITS.contains(&bits) => {
                refuse("use `dsa1024`, `dsa2048` or `dsa3072`".into())
            }
            Some(key_type) => Ok(key_type),
            None => names::find(KIND, text, Self::all(), Self::names, unsupported::key_type),
        }
    }
}

// A result may record a peer's key of a size that nobody can choose.
names::as_string!(KeyType, |text: &str| {
    let recorded = KeyType::with_modulus(text).filter(|key| key.to_string() == text);
    recorded.map_or_else(|| text.parse(), Ok)
});

/// A parameter set of ML-DSA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MlDsaLevel {
    /// ML-DSA-44, in NIST's security category 2.
    L44,
    /// ML-DSA-65, in category 3.
    L65,
    /// ML-DSA-87, in category 5.
    L87,
}

impl MlDsaLevel {
    /// Every parameter set, the smallest first.
    pub const ALL: [Self; 3] = [Self::L44, Self::L65, Self::L87];

    /// The one scheme that its keys sign with. Keys have the scheme's object identifier too.
    pub fn scheme(self) -> SignatureScheme {
        match self {
            Self::L44 => SignatureScheme::MlDsa44,
            Self::L65 => SignatureScheme::MlDsa65,
            Self::L87 => SignatureScheme::MlDsa87,
        }
    }

    /// The length of a public key in bytes.
    pub fn public_key_len(self) -> usize {
        [1312, 1952, 2592][self as usize]
    }

    /// The length of a signature in bytes.
    pub fn signature_len(self) -> usize {
        [2420, 3309, 4627][self as usize]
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
