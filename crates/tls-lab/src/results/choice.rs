//! One of the things that a comparison compares, and what people call it.

use loadgen::HttpVersion;
use serde::{Deserialize, Serialize};
use tls_suites::catalogue::{Group, KeyType, Suite, Version};

/// What is `None` was left to the server, or to our default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub(crate) server: Option<String>,
    pub(crate) key_type: Option<KeyType>,
    /// By URL a client picks an algorithm, but not the size of an RSA key, nor a curve in TLS 1.2.
    pub(crate) any_key_size: bool,
    pub(crate) chain: Option<String>,
    pub(crate) group: Option<Group>,
    pub(crate) version: Version,
    pub(crate) suite: Option<Suite>,
    pub(crate) client_certificate: bool,
    pub(crate) http: HttpVersion,
    pub(crate) early_data: bool,
    pub(crate) cert_compression: bool,
}

/// A way in which two choices can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aspect {
    Server,
    Key,
    Chain,
    Group,
    Version,
    Suite,
    Http,
    ClientCertificate,
    EarlyData,
    Compression,
}

impl Aspect {
    pub(crate) const ALL: [Self; 10] = [
        Self::Server,
        Self::Key,
        Self::Chain,
        Self::Group,
        Self::Version,
        Self::Suite,
        Self::Http,
        Self::ClientCertificate,
        Self::EarlyData,
        Self::Compression,
    ];
}

impl Choice {
    pub(crate) fn new(version: Version) -> Self {
        Self {
            server: None,
            key_type: None,
            any_key_size: false,
            chain: None,
            group: None,
            version,
            suite: None,
            client_certificate: false,
            http: HttpVersion::Http11,
            early_data: false,
            cert_compression: false,
        }
    }

    /// The start of its cells' ids.
    pub(crate) fn id(&self) -> String {
        let key = self.key_type.map(|key| match self.any_key_size {
            true => format!("{} key", key.algorithm_name().to_lowercase()),
            false => format!("{key} key"),
        });
        let words = [
            self.server.clone(),
            key,
            self.chain.as_ref().map(|chain| format!("{chain} chain")),
            self.group.map(|group| group.to_string()),
            self.word(Aspect::Version),
            self.word(Aspect::Suite),
            self.client_certificate.then(|| "mutual".into()),
            self.word(Aspect::Http)
                .filter(|_| self.http != HttpVersion::Http11),
            self.word(Aspect::EarlyData),
            self.cert_compression.then(|| "compression".into()),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" + ")
    }

    /// Its value in this aspect, as people say it.
    pub(crate) fn word(&self, aspect: Aspect) -> Option<String> {
        match aspect {
            Aspect::Server => self.server.as_deref().map(server_name),
            Aspect::Key if self.any_key_size => {
                self.key_type.map(|key| key.algorithm_name().into())
            }
            Aspect::Key => self.key_type.map(key_name),
            Aspect::Chain => self
                .chain
                .as_ref()
                .map(|chain| format!("the {chain} chain")),
            Aspect::Group => self.group.map(|group| match group.curve() {
                Some(curve) => format!("ECDHE {}", curve_name(curve)),
                None => group.openssl_name().into(),
            }),
            Aspect::Version => Some(format!("TLS {}", self.version)),
            Aspect::Suite => self.suite.map(|suite| suite.openssl_name().into()),
            Aspect::Http => Some(format!("HTTP/{}", self.http)),
            Aspect::ClientCertificate => self
                .client_certificate
                .then(|| "client certificates".into()),
            Aspect::EarlyData => self.early_data.then(|| "early data".into()),
            Aspect::Compression => self
                .cert_compression
                .then(|| "certificate compression".into()),
        }
    }

    pub(crate) fn differences(&self, other: &Self) -> Vec<Aspect> {
        let differs = |aspect: &Aspect| self.word(*aspect) != other.word(*aspect);
        Aspect::ALL.into_iter().filter(differs).collect()
    }
}

/// Such as `ECDSA P-256`.
pub(crate) fn key_name(key: KeyType) -> String {
    let algorithm = key.algorithm_name();
    match key {
        KeyType::Rsa(bits) | KeyType::RsaPss(bits) | KeyType::Dsa(bits) => {
            format!("{algorithm}-{bits}")
        }
        KeyType::Ec(curve) => format!("{algorithm} {}", curve_name(curve)),
        KeyType::Ed25519 => algorithm.into(),
        KeyType::MlDsa(_) => key.to_string().replace("mldsa", "ML-DSA-"),
    }
}

pub(crate) fn server_name(name: &str) -> String {
    match name {
        "builtin" => "https-server",
        "haproxy" => "HAProxy",
        "caddy" => "Caddy",
        other => other,
    }
    .into()
}

pub(crate) fn curve_name(curve: ecc_core::Curve) -> String {
    use ecc_core::Curve;
    match [Curve::P256, Curve::P384, Curve::P521].contains(&curve) {
        true => format!("P-{}", curve.field_bits()),
        false => curve.name().into(),
    }
}
