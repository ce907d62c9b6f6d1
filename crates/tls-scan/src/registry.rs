//! Every suite and group that a server might accept, those that we cannot run among them.

use std::sync::LazyLock;

use tls_suites::catalogue::Group;

/// A suite in IANA's registry. What it is made of is read from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Suite {
    pub(crate) id: u16,
    pub(crate) parts: Parts<'static>,
}

pub(crate) static SUITES: LazyLock<Vec<Suite>> = LazyLock::new(|| {
    let suite = |line: &'static str| {
        let (id, name) = line.split_once(' ')?;
        let id = u16::from_str_radix(id, 16).ok()?;
        Some(Suite {
            id,
            parts: Parts(name),
        })
    };
    include_str!("suites.txt")
        .lines()
        .filter_map(suite)
        .collect()
});

pub(crate) const SSL2_SUITES: [([u8; 3], &str); 7] = [
    ([1, 0, 0x80], "SSL_CK_RC4_128_WITH_MD5"),
    ([2, 0, 0x80], "SSL_CK_RC4_128_EXPORT40_WITH_MD5"),
    ([3, 0, 0x80], "SSL_CK_RC2_128_CBC_WITH_MD5"),
    ([4, 0, 0x80], "SSL_CK_RC2_128_CBC_EXPORT40_WITH_MD5"),
    ([5, 0, 0x80], "SSL_CK_IDEA_128_CBC_WITH_MD5"),
    ([6, 0, 0x40], "SSL_CK_DES_64_CBC_WITH_MD5"),
    ([7, 0, 0xc0], "SSL_CK_DES_192_EDE3_CBC_WITH_MD5"),
];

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

pub(crate) fn group_ids() -> impl Iterator<Item = u16> {
    Group::all()
        .map(Group::id)
        .chain(OTHER_GROUPS.map(|(id, _)| id))
}

/// The groups that ECDHE can use before TLS 1.3.
pub(crate) fn curve_ids() -> Vec<u16> {
    group_ids().filter(|&id| id <= 30).collect()
}

pub(crate) fn group_name(id: u16) -> String {
    let other = || {
        OTHER_GROUPS
            .iter()
            .find(|group| group.0 == id)
            .map(|group| group.1)
    };
    (Group::from_id(id).map(Group::name).or_else(other))
        .map_or_else(|| format!("0x{id:04x}"), Into::into)
}

/// Binary curves, and prime curves under 255 bits.
pub(crate) fn is_weak_group(name: &str) -> bool {
    ["sect", "secp1", "secp224"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The name of a suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parts<'a>(pub(crate) &'a str);

impl Parts<'_> {
    pub(crate) fn is_tls13(self) -> bool {
        !self.0.contains("_WITH_")
    }

    pub(crate) fn key_exchange(self) -> &'static str {
        const METHODS: [(&str, &str); 11] = [
            ("ECDHE_PSK", "PSK"),
            ("DHE_PSK", "PSK"),
            ("TLS_ECDHE_", "ECDHE"),
            ("TLS_ECDH_anon", "ECDHE"),
            ("TLS_ECDH_", "Fixed ECDH"),
            ("TLS_DHE_", "DHE"),
            ("TLS_DH_anon", "DHE"),
            ("TLS_DH_", "Fixed DH"),
            ("PSK", "PSK"),
            ("TLS_RSA_", "RSA"),
            ("SSL_CK_", "RSA"),
        ];
        if self.is_tls13() {
            "TLS 1.3"
        } else {
            self.first(&METHODS)
        }
    }

    /// `None` in TLS 1.3, where the suite does not say.
    pub(crate) fn authentication(self) -> Option<&'static str> {
        (!self.is_tls13()).then(|| {
            self.first(&[
                ("_anon_", "Anonymous"),
                ("TLS_ECDH_", "ECDH"),
                ("TLS_DH_", "DH"),
                ("_ECDSA_", "ECDSA"),
                ("_DSS_", "DSA"),
                ("_RSA_", "RSA"),
                ("SSL_CK_", "RSA"),
            ])
        })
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
            ("MD5", "MD5"),
            ("SHA256", "SHA-256"),
            ("SHA384", "SHA-384"),
            ("SHA", "SHA-1"),
        ])
    }

    pub(crate) fn forward_secrecy(self) -> bool {
        matches!(self.key_exchange(), "TLS 1.3" | "ECDHE" | "DHE") && !self.0.contains("_anon_")
    }

    /// Whether it is broken outright, rather than dated as CBC is.
    pub(crate) fn is_broken(self) -> bool {
        let cipher = self.encryption();
        ["Null", "RC", "DES", "IDEA"]
            .iter()
            .any(|weak| cipher.contains(weak))
            || ["_anon_", "EXPORT"]
                .iter()
                .any(|weak| self.0.contains(weak))
    }

    fn first(self, rules: &[(&str, &'static str)]) -> &'static str {
        (rules.iter().find(|(part, _)| self.0.contains(part))).map_or("Other", |rule| rule.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_registry_agrees_with_the_catalogue() {
        assert_eq!(SUITES.len(), include_str!("suites.txt").lines().count());
        for known in tls_suites::catalogue::Suite::all() {
            let parts = SUITES
                .iter()
                .find(|suite| suite.id == known.id())
                .unwrap()
                .parts;
            assert_eq!(parts.0, known.name());
            assert_eq!(parts.forward_secrecy(), known.forward_secrecy());
            assert_eq!(parts.mac() == "AEAD", known.cipher().is_aead());
            assert_eq!(parts.is_broken(), known.name().contains("RC4"));
        }
        assert!(
            OTHER_GROUPS
                .iter()
                .all(|(id, _)| Group::from_id(*id).is_none())
        );
    }
}
