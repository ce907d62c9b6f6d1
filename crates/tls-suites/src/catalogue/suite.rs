//! Cipher suites, and the key exchange and cipher that each stands for.

use std::fmt;

use super::names::named;
use super::{Engine, Group, KeyType, Version};

/// A cipher suite that at least one engine runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Suite(Row);

impl Suite {
    /// Every suite, the most preferred first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    /// The IANA name.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// The name that OpenSSL's tools use.
    pub fn openssl_name(self) -> &'static str {
        self.facts().openssl_name
    }

    /// Every name that parses as this suite, the IANA one first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let other = match self.0 {
            // The names of rustls's constants.
            Row::TLS_AES_128_GCM_SHA256 => "TLS13_AES_128_GCM_SHA256",
            Row::TLS_AES_256_GCM_SHA384 => "TLS13_AES_256_GCM_SHA384",
            Row::TLS_CHACHA20_POLY1305_SHA256 => "TLS13_CHACHA20_POLY1305_SHA256",
            _ => self.openssl_name(),
        };
        [self.name(), other].into_iter()
    }

    /// The number on the wire.
    pub fn id(self) -> u16 {
        self.facts().id
    }

    /// The suite with this number on the wire.
    pub fn from_id(id: u16) -> Option<Self> {
        Self::all().find(|suite| suite.id() == id)
    }

    /// How the two sides agree on a secret, and how the server proves who it is.
    pub fn key_exchange(self) -> KeyExchange {
        self.facts().key_exchange
    }

    /// How records are protected.
    pub fn cipher(self) -> Cipher {
        self.facts().cipher
    }

    /// The cipher's key size. A connection is no stronger than its group and key type as well.
    pub fn security_bits(self) -> u32 {
        8 * self.cipher().key_len() as u32
    }

    /// Whether recorded traffic stays secret if the certificate's key is stolen later.
    pub fn forward_secrecy(self) -> bool {
        self.key_exchange().forward_secrecy()
    }

    /// The versions that define it, oldest first.
    pub fn versions(self) -> &'static [Version] {
        match (self.key_exchange(), self.cipher().is_aead()) {
            (KeyExchange::Tls13, _) => &[Version::Tls13],
            (_, true) => &[Version::Tls12],
            (_, false) => Version::range(Version::Tls10, Version::Tls12),
        }
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        match (self.cipher(), self.key_exchange()) {
            (Cipher::Rc4_128Sha, _) => Some("RC4 leaks plaintext through its biases"),
            (_, exchange) if !exchange.forward_secrecy() => Some("it has no forward secrecy"),
            (_, KeyExchange::DheDss) => KeyType::Dsa(2048).legacy_reason(),
            (cipher, _) if !cipher.is_aead() => Some("CBC records are open to padding oracles"),
            _ => None,
        }
    }

    /// The engines that run it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        let cipher = self.cipher();
        let classic = self.key_exchange() != KeyExchange::Tls13
            && (cipher == Cipher::Aes128GcmSha256 || !cipher.is_aead());
        Engine::list(self.legacy_reason().is_none(), classic)
    }

    fn facts(self) -> &'static Facts {
        &FACTS[self.0 as usize]
    }
}
named!(Suite, "cipher suite", suite);

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How a suite agrees on a secret and authenticates the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum KeyExchange {
    /// TLS 1.3, where the suite leaves both to the group and the signature scheme.
    Tls13,
    /// Ephemeral ECDH, signed with an EC or Ed25519 key.
    EcdheEcdsa,
    /// Ephemeral ECDH, signed with an RSA key.
    EcdheRsa,
    /// Ephemeral finite-field Diffie-Hellman, signed with an RSA key.
    DheRsa,
    /// Ephemeral finite-field Diffie-Hellman, signed with a DSA key.
    DheDss,
    /// ECDH with the key in the certificate, which its issuer signed with ECDSA.
    EcdhEcdsa,
    /// ECDH with the key in the certificate, which its issuer signed with RSA.
    EcdhRsa,
    /// The client encrypts the secret to the RSA key in the certificate.
    Rsa,
}

impl KeyExchange {
    /// Every key exchange.
    pub const ALL: &[Self] = &[
        Self::Tls13,
        Self::EcdheEcdsa,
        Self::EcdheRsa,
        Self::DheRsa,
        Self::DheDss,
        Self::EcdhEcdsa,
        Self::EcdhRsa,
        Self::Rsa,
    ];

    /// Every key exchange.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    /// The name as it stands in suite names, or `TLS13`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tls13 => "TLS13",
            Self::EcdheEcdsa => "ECDHE_ECDSA",
            Self::EcdheRsa => "ECDHE_RSA",
            Self::DheRsa => "DHE_RSA",
            Self::DheDss => "DHE_DSS",
            Self::EcdhEcdsa => "ECDH_ECDSA",
            Self::EcdhRsa => "ECDH_RSA",
            Self::Rsa => "RSA",
        }
    }

    /// Whether recorded traffic stays secret if the certificate's key is stolen later.
    pub fn forward_secrecy(self) -> bool {
        !matches!(self, Self::EcdhEcdsa | Self::EcdhRsa | Self::Rsa)
    }

    /// Whether the server's certificate can hold a key of this type.
    pub fn accepts_key(self, key: KeyType) -> bool {
        match self {
            Self::Tls13 => key.versions().contains(&Version::Tls13),
            Self::EcdheEcdsa => matches!(key, KeyType::Ec(_) | KeyType::Ed25519),
            Self::EcdhEcdsa | Self::EcdhRsa => matches!(key, KeyType::Ec(_)),
            Self::EcdheRsa | Self::DheRsa => matches!(key, KeyType::Rsa(_) | KeyType::RsaPss(_)),
            Self::Rsa => matches!(key, KeyType::Rsa(_)),
            Self::DheDss => matches!(key, KeyType::Dsa(_)),
        }
    }

    /// Whether the secret can be agreed in this group.
    pub fn accepts_group(self, group: Group) -> bool {
        let before_tls13 = group.versions().contains(&Version::Tls12);
        match self {
            Self::Tls13 => group.versions().contains(&Version::Tls13),
            Self::EcdheEcdsa | Self::EcdheRsa => before_tls13 && !group.is_finite_field(),
            Self::EcdhEcdsa | Self::EcdhRsa => matches!(group, Group::Ec(_)),
            Self::DheRsa | Self::DheDss => group.is_finite_field(),
            Self::Rsa => false,
        }
    }

    fn names(self) -> [&'static str; 1] {
        [self.name()]
    }
}
named!(KeyExchange, "key exchange", never);

/// How a suite protects records, with the hash that goes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cipher {
    /// AES-128-GCM, with SHA-256 for key derivation.
    Aes128GcmSha256,
    /// AES-256-GCM, with SHA-384 for key derivation.
    Aes256GcmSha384,
    /// ChaCha20-Poly1305, with SHA-256 for key derivation.
    ChaCha20Poly1305Sha256,
    /// AES-128-CBC with HMAC-SHA-1.
    Aes128CbcSha,
    /// AES-256-CBC with HMAC-SHA-1.
    Aes256CbcSha,
    /// RC4 with HMAC-SHA-1.
    Rc4_128Sha,
}

impl Cipher {
    /// The name as it stands in suite names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aes128GcmSha256 => "AES_128_GCM_SHA256",
            Self::Aes256GcmSha384 => "AES_256_GCM_SHA384",
            Self::ChaCha20Poly1305Sha256 => "CHACHA20_POLY1305_SHA256",
            Self::Aes128CbcSha => "AES_128_CBC_SHA",
            Self::Aes256CbcSha => "AES_256_CBC_SHA",
            Self::Rc4_128Sha => "RC4_128_SHA",
        }
    }

    /// The length of the encryption key in bytes.
    pub fn key_len(self) -> usize {
        match self {
            Self::Aes128GcmSha256 | Self::Aes128CbcSha | Self::Rc4_128Sha => 16,
            Self::Aes256GcmSha384 | Self::Aes256CbcSha | Self::ChaCha20Poly1305Sha256 => 32,
        }
    }

    /// Whether it encrypts and authenticates in one step, as TLS 1.3 requires.
    pub fn is_aead(self) -> bool {
        !matches!(
            self,
            Self::Aes128CbcSha | Self::Aes256CbcSha | Self::Rc4_128Sha
        )
    }
}

impl fmt::Display for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

struct Facts {
    id: u16,
    name: &'static str,
    openssl_name: &'static str,
    key_exchange: KeyExchange,
    cipher: Cipher,
}

macro_rules! suites {
    ($($id:literal $name:ident $openssl_name:literal $key_exchange:ident $cipher:ident)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        enum Row { $($name),* }

        static FACTS: &[Facts] = &[$(Facts {
            id: $id,
            name: stringify!($name),
            openssl_name: $openssl_name,
            key_exchange: KeyExchange::$key_exchange,
            cipher: Cipher::$cipher,
        }),*];

        impl Suite {
            /// Every suite, the most preferred first.
            pub const ALL: &[Self] = &[$(Self::$name),*];
            $(
                #[doc = concat!("`", $openssl_name, "` in OpenSSL.")]
                pub const $name: Self = Self(Row::$name);
            )*
        }
    };
}

suites! {
    0x1301 TLS_AES_128_GCM_SHA256 "TLS_AES_128_GCM_SHA256" Tls13 Aes128GcmSha256
    0x1302 TLS_AES_256_GCM_SHA384 "TLS_AES_256_GCM_SHA384" Tls13 Aes256GcmSha384
    0x1303 TLS_CHACHA20_POLY1305_SHA256 "TLS_CHACHA20_POLY1305_SHA256" Tls13 ChaCha20Poly1305Sha256
    0xc02b TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 "ECDHE-ECDSA-AES128-GCM-SHA256" EcdheEcdsa Aes128GcmSha256
    0xc02c TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 "ECDHE-ECDSA-AES256-GCM-SHA384" EcdheEcdsa Aes256GcmSha384
    0xcca9 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 "ECDHE-ECDSA-CHACHA20-POLY1305" EcdheEcdsa ChaCha20Poly1305Sha256
    0xc02f TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 "ECDHE-RSA-AES128-GCM-SHA256" EcdheRsa Aes128GcmSha256
    0xc030 TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 "ECDHE-RSA-AES256-GCM-SHA384" EcdheRsa Aes256GcmSha384
    0xcca8 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256 "ECDHE-RSA-CHACHA20-POLY1305" EcdheRsa ChaCha20Poly1305Sha256
    0x009e TLS_DHE_RSA_WITH_AES_128_GCM_SHA256 "DHE-RSA-AES128-GCM-SHA256" DheRsa Aes128GcmSha256
    0x009f TLS_DHE_RSA_WITH_AES_256_GCM_SHA384 "DHE-RSA-AES256-GCM-SHA384" DheRsa Aes256GcmSha384
    0xccaa TLS_DHE_RSA_WITH_CHACHA20_POLY1305_SHA256 "DHE-RSA-CHACHA20-POLY1305" DheRsa ChaCha20Poly1305Sha256
    0xc009 TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA "ECDHE-ECDSA-AES128-SHA" EcdheEcdsa Aes128CbcSha
    0xc00a TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA "ECDHE-ECDSA-AES256-SHA" EcdheEcdsa Aes256CbcSha
    0xc013 TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA "ECDHE-RSA-AES128-SHA" EcdheRsa Aes128CbcSha
    0xc014 TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA "ECDHE-RSA-AES256-SHA" EcdheRsa Aes256CbcSha
    0x0033 TLS_DHE_RSA_WITH_AES_128_CBC_SHA "DHE-RSA-AES128-SHA" DheRsa Aes128CbcSha
    0x0039 TLS_DHE_RSA_WITH_AES_256_CBC_SHA "DHE-RSA-AES256-SHA" DheRsa Aes256CbcSha
    0x00a2 TLS_DHE_DSS_WITH_AES_128_GCM_SHA256 "DHE-DSS-AES128-GCM-SHA256" DheDss Aes128GcmSha256
    0x0032 TLS_DHE_DSS_WITH_AES_128_CBC_SHA "DHE-DSS-AES128-SHA" DheDss Aes128CbcSha
    0x0038 TLS_DHE_DSS_WITH_AES_256_CBC_SHA "DHE-DSS-AES256-SHA" DheDss Aes256CbcSha
    0xc02d TLS_ECDH_ECDSA_WITH_AES_128_GCM_SHA256 "ECDH-ECDSA-AES128-GCM-SHA256" EcdhEcdsa Aes128GcmSha256
    0xc004 TLS_ECDH_ECDSA_WITH_AES_128_CBC_SHA "ECDH-ECDSA-AES128-SHA" EcdhEcdsa Aes128CbcSha
    0xc005 TLS_ECDH_ECDSA_WITH_AES_256_CBC_SHA "ECDH-ECDSA-AES256-SHA" EcdhEcdsa Aes256CbcSha
    0xc031 TLS_ECDH_RSA_WITH_AES_128_GCM_SHA256 "ECDH-RSA-AES128-GCM-SHA256" EcdhRsa Aes128GcmSha256
    0xc00e TLS_ECDH_RSA_WITH_AES_128_CBC_SHA "ECDH-RSA-AES128-SHA" EcdhRsa Aes128CbcSha
    0xc00f TLS_ECDH_RSA_WITH_AES_256_CBC_SHA "ECDH-RSA-AES256-SHA" EcdhRsa Aes256CbcSha
    0x009c TLS_RSA_WITH_AES_128_GCM_SHA256 "AES128-GCM-SHA256" Rsa Aes128GcmSha256
    0x002f TLS_RSA_WITH_AES_128_CBC_SHA "AES128-SHA" Rsa Aes128CbcSha
    0x0035 TLS_RSA_WITH_AES_256_CBC_SHA "AES256-SHA" Rsa Aes256CbcSha
    0xc007 TLS_ECDHE_ECDSA_WITH_RC4_128_SHA "ECDHE-ECDSA-RC4-SHA" EcdheEcdsa Rc4_128Sha
    0xc011 TLS_ECDHE_RSA_WITH_RC4_128_SHA "ECDHE-RSA-RC4-SHA" EcdheRsa Rc4_128Sha
    0xc002 TLS_ECDH_ECDSA_WITH_RC4_128_SHA "ECDH-ECDSA-RC4-SHA" EcdhEcdsa Rc4_128Sha
    0xc00c TLS_ECDH_RSA_WITH_RC4_128_SHA "ECDH-RSA-RC4-SHA" EcdhRsa Rc4_128Sha
    0x0005 TLS_RSA_WITH_RC4_128_SHA "RC4-SHA" Rsa Rc4_128Sha
}
