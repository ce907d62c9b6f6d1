//! Every version, suite and group that a server might accept, those that we cannot run among them.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use tls_suites::catalogue::{self, Version};

labels! {
    /// A version of SSL or TLS.
    pub enum Protocol {
        Ssl2 = "SSLv2",
        Ssl3 = "SSLv3",
        Tls10 = "1.0",
        Tls11 = "1.1",
        Tls12 = "1.2",
        Tls13 = "1.3",
    }
}

impl Protocol {
    /// The catalogue's version, unless this is SSL.
    pub(crate) fn known(self) -> Option<Version> {
        Version::from_id(self.id())
    }

    pub(crate) fn id(self) -> u16 {
        match self {
            Self::Ssl2 => 2,
            later => 0x02ff + later as u16,
        }
    }
}

/// A group in IANA's registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    pub(crate) id: u16,
    name: &'static str,
}

/// The registered groups that the catalogue lacks.
const OTHER_GROUPS: [(u16, &str); 16] = [
    (2, "sect163r1"),
    (5, "sect193r2"),
    (8, "sect239k1"),
    (15, "secp160k1"),
    (17, "secp160r2"),
    (18, "secp192k1"),
    (20, "secp224k1"),
    (27, "brainpoolP384r1"),
    (28, "brainpoolP512r1"),
    (30, "x448"),
    (32, "brainpoolP384r1tls13"),
    (33, "brainpoolP512r1tls13"),
    (41, "curveSM2"),
    (0x0200, "MLKEM512"),
    (0x6399, "X25519Kyber768Draft00"),
    (0x639a, "SecP256r1Kyber768Draft00"),
];

impl Group {
    /// The catalogue's group, if this project can run it.
    pub(crate) fn known(self) -> Option<catalogue::Group> {
        catalogue::Group::from_id(self.id)
    }

    /// Whether it has ML-KEM. The Kyber drafts do not count: clients have dropped them.
    pub(crate) fn is_post_quantum(self) -> bool {
        self.name.contains("MLKEM")
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let others = OTHER_GROUPS.map(|(id, name)| Self { id, name });
        catalogue::Group::all().map(Self::from).chain(others)
    }

    /// The groups that ECDHE can use before TLS 1.3.
    pub(crate) fn curves() -> Vec<Self> {
        Self::all().filter(|group| group.id <= 30).collect()
    }

    /// Binary curves, and prime curves under 255 bits.
    pub(crate) fn is_weak(self) -> bool {
        (["sect", "secp1", "secp224"].iter()).any(|start| self.name.starts_with(start))
    }
}

impl From<catalogue::Group> for Group {
    fn from(group: catalogue::Group) -> Self {
        let (id, name) = (group.id(), group.name());
        Self { id, name }
    }
}

/// A suite of SSLv2 or of IANA's registry. What it is made of is read from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suite {
    /// Three bytes in SSLv2, and otherwise two.
    pub(crate) id: u32,
    name: &'static str,
}

static SUITES: LazyLock<Vec<Suite>> = LazyLock::new(|| {
    let suite = |line: &'static str| {
        let (id, name) = line.split_once(' ')?;
        let id = u32::from_str_radix(id, 16).ok()?;
        Some(Suite { id, name })
    };
    let lines = include_str!("suites.txt").lines();
    lines.filter_map(suite).collect()
});

labels! {
    pub(crate) enum Exchange {
        Tls13 = "TLS 1.3",
        Ecdhe = "ECDHE",
        Dhe = "DHE",
        FixedEcdh = "Fixed ECDH",
        FixedDh = "Fixed DH",
        Rsa = "RSA",
        Psk = "PSK",
        Other = "Other",
    }
}

labels! {
    pub(crate) enum Authentication {
        Anonymous = "Anonymous",
        Ecdh = "ECDH",
        Dh = "DH",
        Ecdsa = "ECDSA",
        Dsa = "DSA",
        Rsa = "RSA",
        Other = "Other",
    }
}

impl Suite {
    /// Its number on the wire.
    pub fn id(self) -> u32 {
        self.id
    }

    /// The catalogue's suite, if this project can run it.
    pub(crate) fn known(self) -> Option<catalogue::Suite> {
        catalogue::Suite::from_id(self.id.try_into().ok()?)
    }

    fn all() -> impl Iterator<Item = Self> {
        SUITES.iter().copied()
    }

    /// Those that a hello of this version can offer.
    pub(crate) fn of(protocol: Protocol) -> Vec<Self> {
        let fits = |suite: &Self| {
            (suite.id > 0xffff) == (protocol == Protocol::Ssl2)
                && suite.is_tls13() == (protocol == Protocol::Tls13)
        };
        Self::all().filter(fits).collect()
    }

    pub(crate) fn is_tls13(self) -> bool {
        !self.name.contains("_WITH_")
    }

    pub(crate) fn exchange(self) -> Exchange {
        let method = self.find(&[
            ("DHE_PSK", Exchange::Psk),
            ("TLS_ECDHE_", Exchange::Ecdhe),
            ("TLS_ECDH_anon", Exchange::Ecdhe),
            ("TLS_ECDH_", Exchange::FixedEcdh),
            ("TLS_DHE_", Exchange::Dhe),
            ("TLS_DH_anon", Exchange::Dhe),
            ("TLS_DH_", Exchange::FixedDh),
            ("PSK", Exchange::Psk),
            ("TLS_RSA_", Exchange::Rsa),
            ("SSL_CK_", Exchange::Rsa),
        ]);
        (self.is_tls13().then_some(Exchange::Tls13).or(method)).unwrap_or(Exchange::Other)
    }

    /// `None` in TLS 1.3, where the suite does not say.
    pub(crate) fn authentication(self) -> Option<Authentication> {
        let method = self.find(&[
            ("_anon_", Authentication::Anonymous),
            ("TLS_ECDH_", Authentication::Ecdh),
            ("TLS_DH_", Authentication::Dh),
            ("_ECDSA_", Authentication::Ecdsa),
            ("_DSS_", Authentication::Dsa),
            ("_RSA_", Authentication::Rsa),
            ("SSL_CK_", Authentication::Rsa),
        ]);
        (!self.is_tls13()).then(|| method.unwrap_or(Authentication::Other))
    }

    pub(crate) fn encryption(self) -> &'static str {
        self.first(&[
            ("WITH_NULL", "Null"),
            ("TLS_SHA", "Null"),
            ("RC4_40", "RC4-40"),
            ("RC4_128_EXPORT40", "RC4-40"),
            ("RC4_56", "RC4-56"),
            ("RC4", "RC4-128"),
            ("RC2_CBC_40", "RC2-40"),
            ("RC2_128_CBC_EXPORT40", "RC2-40"),
            ("RC2_CBC_56", "RC2-56"),
            ("RC2", "RC2-128"),
            ("EDE", "3DES-168"),
            ("DES40", "DES-40"),
            ("DES_CBC_40", "DES-40"),
            ("DES", "DES-56"),
            ("IDEA", "IDEA-128"),
            ("SEED", "SEED-128"),
            ("AES_128_GCM", "AES-GCM-128"),
            ("AES_256_GCM", "AES-GCM-256"),
            ("AES_128_CCM", "AES-CCM-128"),
            ("AES_256_CCM", "AES-CCM-256"),
            ("AES_128", "AES-128"),
            ("AES_256", "AES-256"),
            ("AEGIS", "AEGIS"),
            ("CHACHA20", "ChaCha20"),
            ("CAMELLIA_128", "Camellia-128"),
            ("CAMELLIA_256", "Camellia-256"),
            ("ARIA_128", "ARIA-128"),
            ("ARIA_256", "ARIA-256"),
        ])
    }

    pub(crate) fn mac(self) -> &'static str {
        self.first(&[
            ("GCM", "AEAD"),
            ("CCM", "AEAD"),
            ("POLY1305", "AEAD"),
            ("AEGIS", "AEAD"),
            ("MGM", "AEAD"),
            ("MD5", "MD5"),
            ("SHA256", "SHA-256"),
            ("SHA384", "SHA-384"),
            ("SHA", "SHA-1"),
        ])
    }

    pub(crate) fn forward_secrecy(self) -> bool {
        matches!(
            self.exchange(),
            Exchange::Tls13 | Exchange::Ecdhe | Exchange::Dhe
        ) && !self.has(&["_anon_"])
    }

    /// Whether the server's long-term secret opens recorded traffic.
    pub(crate) fn is_static(self) -> bool {
        !self.forward_secrecy() && !self.has(&["_anon_", "DHE", "SRP", "ECCPWD"])
    }

    /// Whether it is broken outright, rather than dated as CBC is.
    pub(crate) fn is_broken(self) -> bool {
        self.has(&[
            "WITH_NULL",
            "TLS_SHA",
            "RC2",
            "RC4",
            "DES",
            "IDEA",
            "_anon_",
            "EXPORT",
        ])
    }

    pub(crate) fn is_dated(self) -> bool {
        self.has(&["CBC"]) && !self.is_broken()
    }

    /// Whether we know enough of it to call it sound or weak.
    pub(crate) fn is_understood(self) -> bool {
        self.encryption() != "Other" && self.exchange() != Exchange::Other
    }

    fn has(self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.name.contains(part))
    }

    fn find<T: Copy>(self, rules: &[(&str, T)]) -> Option<T> {
        let rule = rules.iter().find(|(part, _)| self.name.contains(part));
        rule.map(|rule| rule.1)
    }

    fn first(self, rules: &[(&str, &'static str)]) -> &'static str {
        self.find(rules).unwrap_or("Other")
    }
}

macro_rules! written_by_name {
    ($($kind:ident),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name)
            }
        }

        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name)
            }
        }

        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = String::deserialize(deserializer)?;
                let found = Self::all().find(|known| known.name == name);
                found.ok_or_else(|| de::Error::custom(format!("`{name}` is not in the registry")))
            }
        }
    )*};
}
written_by_name!(Group, Suite);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_registry_agrees_with_the_catalogue() {
        assert_eq!(SUITES.len(), include_str!("suites.txt").lines().count());
        for known in catalogue::Suite::all() {
            let suite = Suite::all()
                .find(|suite| suite.known() == Some(known))
                .unwrap();
            assert_eq!(suite.name, known.name());
            assert_eq!(suite.forward_secrecy(), known.forward_secrecy());
            assert_eq!(suite.is_static(), !known.forward_secrecy());
            assert_eq!(suite.mac() == "AEAD", known.cipher().is_aead());
            assert_eq!(suite.is_broken(), known.name().contains("RC4"));
        }
        for group in catalogue::Group::all() {
            assert_eq!(
                Group::from(group).is_post_quantum(),
                group.is_post_quantum()
            );
            assert!(OTHER_GROUPS.iter().all(|&(id, _)| id != group.id()));
        }
    }

    #[test]
    fn only_an_aead_suite_with_ephemeral_keys_escapes_every_finding() {
        for suite in Suite::all().filter(|suite| suite.is_understood()) {
            let is_flagged = suite.is_static() || suite.is_broken() || suite.is_dated();
            let is_ephemeral = suite.is_tls13() || suite.has(&["DHE"]);
            assert!(
                is_flagged || (suite.mac() == "AEAD" && is_ephemeral),
                "{suite}"
            );
        }
    }
}
