//! The one table of signature algorithms, as TLS and X.509 name them.

use der::asn1::ObjectIdentifier;
use pk_common::{Hash, HashAlgorithm, SHA1, SHA224, SHA256, SHA384, SHA512};

use super::names::named;
use super::{Curve, Engine, KeyType, MlDsaLevel, Version};

/// The mathematics of a signature, apart from its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignatureAlgorithm {
    /// ECDSA, with the signature in DER.
    Ecdsa,
    /// Ed25519.
    Ed25519,
    /// RSASSA-PSS with MGF1 and a salt as long as the digest.
    RsaPss,
    /// The same, by a key that may sign in no other way.
    RsaPssPss,
    /// RSASSA-PKCS1-v1_5.
    RsaPkcs1,
    /// DSA, with the signature in DER.
    Dsa,
    /// ML-DSA, of the whole message and with an empty context.
    MlDsa(MlDsaLevel),
}

impl SignatureAlgorithm {
    /// Whether a key of this type can make such signatures.
    pub fn is_for(self, key: KeyType) -> bool {
        match key {
            KeyType::Ec(_) => self == Self::Ecdsa,
            KeyType::Ed25519 => self == Self::Ed25519,
            KeyType::Rsa(_) => matches!(self, Self::RsaPss | Self::RsaPkcs1),
            KeyType::RsaPss(_) => self == Self::RsaPssPss,
            KeyType::MlDsa(level) => self == Self::MlDsa(level),
            KeyType::Dsa(_) => self == Self::Dsa,
        }
    }
}

macro_rules! schemes {
    ($($id:literal $variant:ident $algorithm:expr, $hash:ident $oid:literal $($name:literal)+;)*) => {
        /// A signature algorithm with its hash, as TLS 1.2 and 1.3 name them.
        ///
        /// An ECDSA scheme names a curve, which binds in TLS 1.3 only.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum SignatureScheme {
            $(#[doc = concat!("Known as", $(" `", $name, "`"),+)] $variant),*
        }

        impl SignatureScheme {
            /// Every scheme, the most preferred first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The number on the wire. Before TLS 1.3, its bytes are a hash and an algorithm.
            pub fn id(self) -> u16 {
                match self { $(Self::$variant => $id),* }
            }

            /// The mathematics of the signature.
            pub fn algorithm(self) -> SignatureAlgorithm {
                use {MlDsaLevel::*, SignatureAlgorithm::*};
                match self { $(Self::$variant => $algorithm),* }
            }

            /// What names it in a certificate. With PSS, parameters name the hash.
            pub const fn oid(self) -> ObjectIdentifier {
                match self { $(Self::$variant => const { ObjectIdentifier::new_unwrap($oid) }),* }
            }

            /// The hash. Ed25519 and ML-DSA hash for themselves, and CMS pairs them with SHA-512.
            pub fn hash(self) -> &'static dyn Hash {
                match self { $(Self::$variant => $hash),* }
            }

            fn spellings(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($name),+]),* }
            }
        }
    };
}

schemes! {
    0x0403 EcdsaSha256 Ecdsa, SHA256 "1.2.840.10045.4.3.2" "ecdsa_secp256r1_sha256" "ECDSA+SHA256";
    0x0503 EcdsaSha384 Ecdsa, SHA384 "1.2.840.10045.4.3.3" "ecdsa_secp384r1_sha384" "ECDSA+SHA384";
    0x0603 EcdsaSha512 Ecdsa, SHA512 "1.2.840.10045.4.3.4" "ecdsa_secp521r1_sha512" "ECDSA+SHA512";
    0x0807 Ed25519 Ed25519, SHA512 "1.3.101.112" "ed25519";
    0x081a EcdsaBrainpoolP256r1Sha256 Ecdsa, SHA256 "1.2.840.10045.4.3.2" "ecdsa_brainpoolP256r1tls13_sha256";
    0x0804 RsaPssSha256 RsaPss, SHA256 "1.2.840.113549.1.1.10" "rsa_pss_rsae_sha256" "RSA-PSS+SHA256";
    0x0805 RsaPssSha384 RsaPss, SHA384 "1.2.840.113549.1.1.10" "rsa_pss_rsae_sha384" "RSA-PSS+SHA384";
    0x0806 RsaPssSha512 RsaPss, SHA512 "1.2.840.113549.1.1.10" "rsa_pss_rsae_sha512" "RSA-PSS+SHA512";
    0x0401 RsaPkcs1Sha256 RsaPkcs1, SHA256 "1.2.840.113549.1.1.11" "rsa_pkcs1_sha256" "RSA+SHA256";
    0x0501 RsaPkcs1Sha384 RsaPkcs1, SHA384 "1.2.840.113549.1.1.12" "rsa_pkcs1_sha384" "RSA+SHA384";
    0x0601 RsaPkcs1Sha512 RsaPkcs1, SHA512 "1.2.840.113549.1.1.13" "rsa_pkcs1_sha512" "RSA+SHA512";
    0x0904 MlDsa44 MlDsa(L44), SHA512 "2.16.840.1.101.3.4.3.17" "mldsa44";
    0x0905 MlDsa65 MlDsa(L65), SHA512 "2.16.840.1.101.3.4.3.18" "mldsa65";
    0x0906 MlDsa87 MlDsa(L87), SHA512 "2.16.840.1.101.3.4.3.19" "mldsa87";
    0x0809 RsaPssPssSha256 RsaPssPss, SHA256 "1.2.840.113549.1.1.10" "rsa_pss_pss_sha256";
    0x080a RsaPssPssSha384 RsaPssPss, SHA384 "1.2.840.113549.1.1.10" "rsa_pss_pss_sha384";
    0x080b RsaPssPssSha512 RsaPssPss, SHA512 "1.2.840.113549.1.1.10" "rsa_pss_pss_sha512";
    0x0402 DsaSha256 Dsa, SHA256 "2.16.840.1.101.3.4.3.2" "dsa_sha256" "DSA+SHA256";
    0x0502 DsaSha384 Dsa, SHA384 "2.16.840.1.101.3.4.3.3" "dsa_sha384" "DSA+SHA384";
    0x0602 DsaSha512 Dsa, SHA512 "2.16.840.1.101.3.4.3.4" "dsa_sha512" "DSA+SHA512";
    0x0303 EcdsaSha224 Ecdsa, SHA224 "1.2.840.10045.4.3.1" "ecdsa_sha224" "ECDSA+SHA224";
    0x0301 RsaPkcs1Sha224 RsaPkcs1, SHA224 "1.2.840.113549.1.1.14" "rsa_pkcs1_sha224" "RSA+SHA224";
    0x0302 DsaSha224 Dsa, SHA224 "2.16.840.1.101.3.4.3.1" "dsa_sha224" "DSA+SHA224";
    0x0203 EcdsaSha1 Ecdsa, SHA1 "1.2.840.10045.4.1" "ecdsa_sha1" "ECDSA+SHA1";
    0x0201 RsaPkcs1Sha1 RsaPkcs1, SHA1 "1.2.840.113549.1.1.5" "rsa_pkcs1_sha1" "RSA+SHA1";
    0x0202 DsaSha1 Dsa, SHA1 "1.2.840.10040.4.3" "dsa_sha1" "DSA+SHA1";
}

impl SignatureScheme {
    /// Every scheme, the most preferred first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    /// The IANA name.
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// Every name that parses as this scheme, the IANA one first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.spellings().iter().copied()
    }

    /// The scheme with this number on the wire.
    pub fn from_id(id: u16) -> Option<Self> {
        Self::all().find(|scheme| scheme.id() == id)
    }

    /// The hash's resistance to collisions. A signature is no stronger than its key as well.
    pub fn security_bits(self) -> u32 {
        match (self.algorithm(), self.hash().algorithm()) {
            (SignatureAlgorithm::MlDsa(level), _) => KeyType::MlDsa(level).security_bits(),
            (_, HashAlgorithm::Sha1) => 63,
            (_, hash) => 4 * hash.output_len() as u32,
        }
    }

    /// The versions in which it can sign a handshake, oldest first.
    pub fn versions(self) -> &'static [Version] {
        match self.algorithm() {
            _ if self == Self::EcdsaBrainpoolP256r1Sha256 => &[Version::Tls13],
            _ if self.legacy_reason().is_some() => &[Version::Tls12],
            SignatureAlgorithm::RsaPkcs1 => &[Version::Tls12],
            SignatureAlgorithm::MlDsa(_) => &[Version::Tls13],
            _ => Version::range(Version::Tls12, Version::Tls13),
        }
    }

    /// Whether a key of this type can sign a handshake of `version` with it.
    pub fn accepts_key(self, key: KeyType, version: Version) -> bool {
        let digest_len = self.hash().algorithm().output_len();
        let fits = match key {
            KeyType::Ec(curve) => version < Version::Tls13 || self.curve() == Some(curve),
            // RFC 8017, 9.1.1 and 9.2: the encoded message must fit in the modulus.
            KeyType::Rsa(bits) if self.algorithm() == SignatureAlgorithm::RsaPkcs1 => {
                bits.div_ceil(8) >= digest_len + 30
            }
            KeyType::Rsa(bits) | KeyType::RsaPss(bits) => bits >= 16 * digest_len + 10,
            KeyType::Ed25519 | KeyType::MlDsa(_) | KeyType::Dsa(_) => true,
        };
        fits && self.algorithm().is_for(key) && self.versions().contains(&version)
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        match (self.algorithm(), self.hash().algorithm()) {
            (_, HashAlgorithm::Sha1) => Some("SHA-1 has practical collisions"),
            (SignatureAlgorithm::Dsa, _) => KeyType::Dsa(2048).legacy_reason(),
            (_, HashAlgorithm::Sha224) => Some("SHA-224 is too short"),
            _ => None,
        }
    }

    /// The engines that can use it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        let rustls = self.algorithm() != SignatureAlgorithm::Dsa
            && self.hash().algorithm() != HashAlgorithm::Sha224;
        Engine::list(rustls, self.versions().contains(&Version::Tls12))
    }

    /// The curve that it stands for in TLS 1.3.
    pub(crate) fn curve(self) -> Option<Curve> {
        match self {
            Self::EcdsaSha256 => Some(Curve::P256),
            Self::EcdsaSha384 => Some(Curve::P384),
            Self::EcdsaSha512 => Some(Curve::P521),
            Self::EcdsaBrainpoolP256r1Sha256 => Some(Curve::BrainpoolP256r1),
            _ => None,
        }
    }
}
named!(SignatureScheme, "signature scheme", scheme);
