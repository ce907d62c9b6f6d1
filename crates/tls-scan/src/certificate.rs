//! What a server's certificate shows, and how it is judged. Whether it is trusted is not asked.

use std::fmt;
use std::time::SystemTime;

use pki::Certificate;
use rustls::pki_types::ServerName;
use serde::{Deserialize, Serialize};
use tls_suites::catalogue::KeyType;

use crate::tame;

const UNREADABLE: &str = "unreadable";

/// One of a server's certificates, with the chain that it sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CertificateFacts {
    /// In the form of RFC 4514.
    pub subject: String,
    /// In the form of RFC 4514.
    pub issuer: String,
    /// The subject's key.
    pub key_type: Key,
    /// The size of its modulus or curve.
    pub key_bits: Option<usize>,
    /// How the issuer signed it.
    pub signature: String,
    /// When it expires, in the form of RFC 3339.
    pub not_after: Option<String>,
    /// The chain's length, this one included.
    pub chain_certificates: usize,
    /// The chain's size.
    pub chain_bytes: usize,
    #[serde(skip)]
    pub(crate) judgement: Judgement,
}

/// The type of a certificate's key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Key {
    /// One that this project can use.
    Known(KeyType),
    /// Any other, such as `rsa512`, `ec160` or the name of its algorithm.
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Judgement {
    pub(crate) key: Strength,
    /// A weak signature in the chain, or an issuer's weak key.
    pub(crate) chain_weakness: Option<String>,
    pub(crate) has_expired: bool,
    /// It is self-signed, expired or for another name, so no client could verify it.
    pub(crate) is_unverifiable: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Strength {
    Sound,
    Weak(&'static str),
    #[default]
    Unknown,
}

impl CertificateFacts {
    /// `None` for an empty chain.
    pub(crate) fn of(chain: &[Vec<u8>], name: &ServerName<'_>) -> Option<Self> {
        let leaf = Certificate::from_der(chain.first()?).ok();
        let leaf = leaf.as_ref();
        let text = |read: fn(&Certificate) -> String| {
            leaf.map_or(UNREADABLE.into(), |leaf| tame(&read(leaf)))
        };
        let judge = |leaf: &Certificate| {
            let has_expired = leaf.not_after() < SystemTime::now();
            Judgement {
                key: strength(leaf),
                chain_weakness: chain_weakness(chain),
                has_expired,
                is_unverifiable: has_expired
                    || leaf.names_as_issuer(leaf)
                    || !leaf.matches_host(&name.to_str()),
            }
        };
        Some(Self {
            subject: text(Certificate::subject),
            issuer: text(Certificate::issuer),
            key_type: leaf.map_or(Key::Other(UNREADABLE.into()), Key::of),
            key_bits: leaf.and_then(Certificate::key_size).map(|(_, bits)| bits),
            signature: text(Certificate::signature_algorithm),
            not_after: leaf.map(|leaf| leaf.validity()[1].clone()),
            chain_certificates: chain.len(),
            chain_bytes: chain.iter().map(Vec::len).sum(),
            judgement: leaf.map(judge).unwrap_or_default(),
        })
    }

    pub(crate) fn is_rsa(&self) -> bool {
        self.key_type.to_string().starts_with("rsa")
    }

    /// The size of an RSA or DSA key, which can be set against that of a DH prime.
    pub(crate) fn modulus_bits(&self) -> Option<usize> {
        let is_dsa = self.key_type.to_string().starts_with("dsa");
        self.key_bits.filter(|_| self.is_rsa() || is_dsa)
    }
}

impl Key {
    /// The catalogue's type, if it has one.
    pub(crate) fn known(&self) -> Option<KeyType> {
        match self {
            Self::Known(key) => Some(*key),
            Self::Other(_) => None,
        }
    }

    fn of(certificate: &Certificate) -> Self {
        match (certificate.key_type(), certificate.key_size()) {
            (Some(key), _) => Self::Known(key),
            (None, Some(("ECDSA", bits))) => Self::Other(format!("ec{bits}")),
            (None, Some((name, bits))) => {
                Self::Other(format!("{}{bits}", name.to_lowercase().replace('-', "")))
            }
            (None, None) => Self::Other(tame(&certificate.key_description())),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(key) => key.fmt(f),
            Self::Other(description) => f.pad(description),
        }
    }
}

fn strength(certificate: &Certificate) -> Strength {
    let key = match (certificate.key_type(), certificate.key_size()) {
        (Some(key), _) => key,
        (None, Some(("RSA" | "RSA-PSS", bits @ (..2048 | 8193..)))) => KeyType::Rsa(bits),
        (None, Some(("DSA", bits))) => KeyType::Dsa(bits),
        (None, Some(("ECDSA", ..255))) => {
            return Strength::Weak("a curve under 255 bits is too small");
        }
        (None, _)
            if certificate
                .key_description()
                .eq_ignore_ascii_case("id-Ed448") =>
        {
            return Strength::Sound;
        }
        (None, _) => return Strength::Unknown,
    };
    key.legacy_reason().map_or(Strength::Sound, Strength::Weak)
}

fn chain_weakness(chain: &[Vec<u8>]) -> Option<String> {
    chain.iter().enumerate().find_map(|(depth, der)| {
        let certificate = Certificate::from_der(der).ok()?;
        let (subject, signature) = (
            tame(&certificate.subject()),
            certificate.signature_algorithm(),
        );
        let spelling = signature.to_lowercase().replace('-', "");
        let has_collisions = ["sha1", "md5", "md4", "md2"]
            .iter()
            .any(|hash| spelling.contains(hash));
        match strength(&certificate) {
            Strength::Weak(reason) if depth > 0 => {
                Some(format!("{subject} has a weak key: {reason}"))
            }
            // Nothing rests on a certificate's signature of itself.
            _ if certificate.names_as_issuer(&certificate) => None,
            _ => has_collisions.then(|| format!("{subject} is signed by {signature}")),
        }
    })
}
