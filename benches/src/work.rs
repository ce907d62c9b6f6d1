//! What is measured.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use pki::{Authority, Identity, Profile};
use rustls::pki_types::PrivateKeyDer;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Curve, Group, KeyType, Version};

use crate::{Library, handshake, operations};

/// Does the work this many times, and returns the CPU time that counts.
pub type Runner = Box<dyn FnMut(u64) -> Duration>;

/// One row of the comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// A server's side of a key exchange: it makes a key and agrees on a secret.
    Exchange(Group),
    /// The same, with our keys from the pool, whose filling is counted.
    PooledExchange(Group),
    /// The same, with ours done eight at a time by `ecc-core`, which rustls cannot ask for.
    BatchExchange(Group),
    /// Checking the peer's point and agreeing on a secret, with a key that is already made.
    Agree(Curve),
    /// Signing a handshake.
    Sign(KeyType),
    /// The same with an RSA key of this size, with ours done eight at a time by `rsa-core`.
    BatchSign(usize),
    /// Reading a public key and verifying its signature of a handshake.
    Verify(KeyType),
    /// A server's side of a full handshake in memory, with AES-128-GCM and no resumption.
    Handshake(Version, KeyType, Group),
    /// Sending 16 KB in TLS 1.3 with AES-128-GCM, short of the socket.
    Record,
}

impl Work {
    /// Every row.
    pub fn all() -> Vec<Self> {
        let rsa = KeyType::Rsa;
        let groups = [
            Group::P256,
            Group::P384,
            Group::X25519,
            Group::X25519MlKem768,
        ];
        let mut all = Vec::from(groups.map(Self::Exchange));
        let curves = [
            KeyType::P256,
            KeyType::P384,
            KeyType::P521,
            KeyType::Ed25519,
        ];
        let ml_dsa = [KeyType::MLDSA44, KeyType::MLDSA65, KeyType::MLDSA87];
        for key in (curves.into_iter().chain([2048, 3072, 4096].map(rsa))).chain(ml_dsa) {
            all.extend([Self::Sign(key), Self::Verify(key)]);
        }
        for version in [Version::Tls12, Version::Tls13] {
            for key in [KeyType::P256, rsa(2048)] {
                all.push(Self::Handshake(version, key, Group::P256));
            }
        }
        let modern = [Group::X25519, Group::X25519MlKem768];
        all.extend(modern.map(|group| Self::Handshake(Version::Tls13, KeyType::P256, group)));
        for group in [Group::P256, Group::X25519] {
            all.extend([Self::PooledExchange(group), Self::BatchExchange(group)]);
        }
        all.extend([Self::BatchSign(2048), Self::Record]);
        let old = Curve::ALL.iter().copied().map(Self::Agree);
        all.extend(old.filter(|work| work.is_legacy()));
        for key in [1024, 1536].map(rsa) {
            all.extend([Self::Sign(key), Self::Verify(key)]);
        }
        all
    }

    /// Whether it is below today's safe minimum, so that no other provider does it.
    pub fn is_legacy(self) -> bool {
        match self {
            Self::Agree(curve) => Group::Ec(curve).legacy_reason().is_some(),
            Self::Sign(key) | Self::Verify(key) => key.legacy_reason().is_some(),
            _ => false,
        }
    }

    /// Sets the work up for `library`, if it can do it.
    pub fn prepare(self, library: Library, keys: &mut Keys) -> Option<Runner> {
        let ours = library == Library::Ours;
        let special = |builder: ProviderBuilder| builder.build().expect("a valid choice");
        let legacy = || ProviderBuilder::new().allow_legacy(true);
        let provider = || match self.is_legacy() {
            true => ours.then(|| special(legacy())),
            false => library.provider(),
        };
        match self {
            Self::PooledExchange(group) if ours => {
                let pooled = ProviderBuilder::new().ephemeral_key_pool(true);
                Some(operations::exchange(&special(pooled.groups([group]))))
            }
            Self::BatchExchange(group) if ours => Some(operations::batch_exchange(group)),
            Self::Exchange(group) | Self::PooledExchange(group) | Self::BatchExchange(group) => {
                Some(operations::exchange(&library.provider_for(group)?))
            }
            Self::Agree(curve) => {
                ours.then(|| operations::agree(&special(legacy().groups([Group::Ec(curve)]))))
            }
            Self::Sign(key) => operations::sign(&provider()?, keys.identity(key)),
            Self::BatchSign(bits) if ours => {
                operations::batch_sign(keys.identity(KeyType::Rsa(bits)).key())
            }
            Self::BatchSign(bits) => Self::Sign(KeyType::Rsa(bits)).prepare(library, keys),
            Self::Verify(key) => operations::verify(&provider()?, keys.identity(key).key()),
            Self::Handshake(version, key, group) => {
                let server = library.provider_for(group)?;
                Some(handshake::server_side(handshake::configs(
                    server, version, group, keys, key,
                )))
            }
            Self::Record => {
                let server = library.provider_for(Group::P256)?;
                Some(handshake::records(handshake::configs(
                    server,
                    Version::Tls13,
                    Group::P256,
                    keys,
                    KeyType::P256,
                )))
            }
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = |group: &Group| match group {
            Group::Ec(curve) => short_name(KeyType::Ec(*curve)),
            _ => group.openssl_name().to_owned(),
        };
        match self {
            Self::Exchange(it) => write!(f, "{} key exchange", group(it)),
            Self::PooledExchange(it) => write!(f, "{} key exchange, pooled keys", group(it)),
            Self::BatchExchange(it) => write!(f, "{} key exchange, batches of 8", group(it)),
            Self::Agree(curve) => write!(f, "{} ECDH", curve.name()),
            Self::Sign(key) => write!(f, "{} sign", short_name(*key)),
            Self::BatchSign(bits) => write!(f, "RSA-{bits} sign, batches of 8"),
            Self::Record => f.write_str("AES-128-GCM, a record of 16 KB"),
            Self::Verify(key) => write!(f, "{} verify", short_name(*key)),
            Self::Handshake(version, key, it) => {
                let (key, group) = (short_name(*key), group(it));
                write!(f, "TLS {version} handshake, {key} key, {group}")
            }
        }
    }
}

/// One key and certificate of each type, so that every library works on the same.
pub struct Keys {
    pub(crate) authority: Authority,
    identities: HashMap<KeyType, Identity>,
}

impl Keys {
    pub(crate) fn identity(&mut self, key: KeyType) -> &Identity {
        let issue = || {
            self.authority
                .issue(&Profile::server(["localhost"]), key)
                .expect("a key type of the catalogue")
        };
        self.identities.entry(key).or_insert_with(issue)
    }
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            authority: Authority::new("benchmark", KeyType::P256).expect("a P-256 CA"),
            identities: HashMap::new(),
        }
    }
}

pub(crate) fn key_der(identity: &Identity) -> PrivateKeyDer<'static> {
    PrivateKeyDer::Pkcs8(identity.key().to_pkcs8_der().to_vec().into())
}

fn short_name(key: KeyType) -> String {
    match key {
        KeyType::Ec(curve) => format!("P-{}", curve.field_bits()),
        KeyType::Rsa(bits) => format!("RSA-{bits}"),
        KeyType::MlDsa(_) => key.to_string().replace("mldsa", "ML-DSA-"),
        KeyType::Ed25519 | KeyType::RsaPss(_) | KeyType::Dsa(_) => key.algorithm_name().into(),
    }
}
