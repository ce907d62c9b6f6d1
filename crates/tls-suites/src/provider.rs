//! Putting a provider together.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use rustls::crypto::CryptoProvider;

use crate::catalogue::{
    Curve, Engine, Group, KeyExchange, KeyType, SignatureScheme, Suite, UnknownName,
};
use crate::exchange::{self, KeySource};
use crate::policy::{Policy, default_schemes};
use crate::random::BlockRandom;
use crate::{sign, suites, verify};

/// A provider for TLS 1.2, TLS 1.3 and QUIC with safe defaults.
///
/// | | in order of preference |
/// | --- | --- |
/// | ciphers | AES-128-GCM, AES-256-GCM, ChaCha20-Poly1305 |
/// | groups | X25519MLKEM768, X25519, P-256, P-384, SecP256r1MLKEM768 |
/// | signatures | ECDSA on P-256, P-384 and P-521; Ed25519; RSA of 2048 to 8192 bits; ML-DSA |
///
/// Every handshake gets a fresh ephemeral key.
pub fn default_provider() -> CryptoProvider {
    ProviderBuilder::new()
        .build()
        .expect("the defaults go together")
}

/// Makes a provider that differs from [`default_provider`].
///
/// Lists are in order of preference, and each replaces the default one.
///
/// ```
/// let provider = tls_suites::ProviderBuilder::new()
///     .suite_names("ECDHE-ECDSA-AES128-GCM-SHA256")?
///     .group_names("secp160r1, B-163")?
///     .allow_legacy(true)
///     .build()?;
/// assert_eq!(provider.kx_groups.len(), 2);
/// # Ok::<(), tls_suites::BuildError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProviderBuilder {
    suites: Option<Vec<Suite>>,
    groups: Option<Vec<Group>>,
    schemes: Option<Vec<SignatureScheme>>,
    key_types: Vec<KeyType>,
    allow_legacy: bool,
    reuse: Duration,
    pool: bool,
}

impl ProviderBuilder {
    /// Starts from the choices of [`default_provider`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers these suites. The default is every safe suite that one of the groups can serve.
    pub fn suites(mut self, suites: impl IntoIterator<Item = Suite>) -> Self {
        self.suites = Some(distinct(suites));
        self
    }

    /// Offers these groups. Certificates on their curves are accepted too, as TLS 1.2 expects.
    ///
    /// If no groups are chosen, DHE suites bring ffdhe2048, ffdhe3072 and ffdhe4096 with them.
    pub fn groups(mut self, groups: impl IntoIterator<Item = Group>) -> Self {
        self.groups = Some(distinct(groups));
        self
    }

    /// Signs and accepts handshakes with these schemes only.
    ///
    /// Certificates may still be signed with any safe scheme, and with SHA-1 if it is listed.
    pub fn signature_schemes(mut self, schemes: impl IntoIterator<Item = SignatureScheme>) -> Self {
        self.schemes = Some(distinct(schemes));
        self
    }

    /// [`suites`](Self::suites), from names separated by commas or colons.
    pub fn suite_names(self, names: &str) -> Result<Self, BuildError> {
        Ok(self.suites(parse_list(names)?))
    }

    /// [`groups`](Self::groups), from names separated by commas or colons.
    pub fn group_names(self, names: &str) -> Result<Self, BuildError> {
        Ok(self.groups(parse_list(names)?))
    }

    /// [`signature_schemes`](Self::signature_schemes), from names separated by commas or colons.
    pub fn signature_scheme_names(self, names: &str) -> Result<Self, BuildError> {
        Ok(self.signature_schemes(parse_list(names)?))
    }

    /// Accepts these keys beside the default ones, both our own and in peers' certificates.
    ///
    /// An RSA size brings every size between it and the default range.
    pub fn key_types(mut self, key_types: impl IntoIterator<Item = KeyType>) -> Self {
        self.key_types.extend(key_types);
        self
    }

    /// Permits choices that are below today's safe minimum, and accepts keys on every curve and
    /// RSA keys from 1024 bits. It adds no suite, group or hash by itself.
    pub fn allow_legacy(mut self, allow: bool) -> Self {
        self.allow_legacy = allow;
        self
    }

    /// Uses one elliptic-curve key for all handshakes, and replaces it when it is this old.
    ///
    /// This saves a server the cost of making keys, and costs it forward secrecy: whoever reads
    /// its memory can decrypt every session of that key. A client would also become trackable.
    /// ML-KEM and finite-field keys are never reused. Providers in one process that ask for the
    /// same lifetime share the key. Zero, the default, turns reuse off.
    pub fn reuse_ephemeral_keys(mut self, lifetime: Duration) -> Self {
        self.reuse = lifetime;
        self
    }

    /// Makes X25519 and P-256 ephemeral keys in batches, which is cheaper on CPUs with AVX-512.
    ///
    /// Each key is still used once, but waits in its thread's memory until then, and the
    /// handshake that finds the pool empty pays for the batch. A forked child starts with an
    /// empty pool. Off by default, and without effect when keys are reused.
    pub fn ephemeral_key_pool(mut self, enabled: bool) -> Self {
        self.pool = enabled;
        self
    }

    /// Checks that the choices go together, and makes the provider.
    pub fn build(&self) -> Result<CryptoProvider, BuildError> {
        let groups = self.chosen_groups()?;
        let suites = self.chosen_suites(&groups)?;
        let policy = self.policy(&groups)?;
        let source = match (self.reuse, self.pool) {
            (Duration::ZERO, false) => KeySource::Fresh,
            (Duration::ZERO, true) => KeySource::Pooled,
            (lifetime, _) => KeySource::Reused(lifetime),
        };
        let kx_group = |group| exchange::group(group, source);
        Ok(CryptoProvider {
            cipher_suites: suites.into_iter().map(suites::suite).collect(),
            kx_groups: groups.into_iter().map(kx_group).collect(),
            signature_verification_algorithms: verify::algorithms(&policy),
            secure_random: &BlockRandom,
            key_provider: sign::key_provider(&policy),
        })
    }

    fn chosen_groups(&self) -> Result<Vec<Group>, BuildError> {
        let Some(groups) = &self.groups else {
            let is_dhe = |suite: &Suite| suite.key_exchange() == KeyExchange::DheRsa;
            let wants_dhe = self.suites.iter().flatten().any(is_dhe);
            let finite_fields = DEFAULT_DHE_GROUPS.into_iter().filter(|_| wants_dhe);
            return Ok(DEFAULT_GROUPS.into_iter().chain(finite_fields).collect());
        };
        for &group in non_empty(groups, "groups")? {
            self.admit(group, group.engines(), group.legacy_reason())?;
        }
        Ok(groups.clone())
    }

    fn chosen_suites(&self, groups: &[Group]) -> Result<Vec<Suite>, BuildError> {
        let has_group = |suite: &Suite| {
            let mut groups = groups.iter();
            groups.any(|&group| suite.key_exchange().accepts_group(group))
        };
        let Some(suites) = &self.suites else {
            let runs = |suite: &Suite| suite.engines().contains(&Engine::Rustls);
            return Ok(Suite::all().filter(runs).filter(has_group).collect());
        };
        for suite in non_empty(suites, "suites")? {
            self.admit(suite, suite.engines(), suite.legacy_reason())?;
            if !has_group(suite) {
                return Err(BuildError::NoGroupForSuite(*suite));
            }
        }
        Ok(suites.clone())
    }

    fn policy(&self, groups: &[Group]) -> Result<Policy, BuildError> {
        let schemes = self.schemes.clone().unwrap_or_else(default_schemes);
        for &scheme in non_empty(&schemes, "signature schemes")? {
            self.admit(scheme, scheme.engines(), scheme.legacy_reason())?;
        }
        let of_schemes = self.schemes.iter().flatten().filter_map(|s| s.curve());
        let curves = groups.iter().filter_map(|g| g.curve()).chain(of_schemes);
        let mut policy = Policy::new(schemes);
        for key_type in curves.map(KeyType::Ec).chain(self.key_types.clone()) {
            self.admit(key_type, key_type.engines(), key_type.legacy_reason())?;
            policy.accept(key_type);
        }
        if self.allow_legacy {
            KeyType::all().for_each(|key_type| policy.accept(key_type));
        }
        if self.schemes.is_none() && policy.curves.contains(&Curve::BrainpoolP256r1) {
            let scheme = SignatureScheme::EcdsaBrainpoolP256r1Sha256;
            policy.schemes.push(scheme);
        }
        Ok(policy)
    }

    fn admit(
        &self,
        choice: impl Display,
        engines: &[Engine],
        legacy_reason: Option<&'static str>,
    ) -> Result<(), BuildError> {
        match legacy_reason {
            _ if !engines.contains(&Engine::Rustls) => {
                Err(BuildError::NotForRustls(choice.to_string()))
            }
            Some(reason) if !self.allow_legacy => Err(BuildError::Legacy {
                name: choice.to_string(),
                reason,
            }),
            _ => Ok(()),
        }
    }
}

/// Why a [`ProviderBuilder`] refused its choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A name is not in the catalogue.
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    /// This list is empty.
    #[error("the list of {0} is empty; name at least one, or leave it at its default")]
    Empty(&'static str),
    /// Only the classic engine has the choice with this name.
    #[error("rustls cannot run {0}; only the classic engine (tls-classic) can")]
    NotForRustls(String),
    /// A choice needs [`ProviderBuilder::allow_legacy`].
    #[error("{name} is refused because {reason}; allow legacy cryptography to use it anyway")]
    Legacy {
        /// The choice.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// None of the groups can serve this suite.
    #[error("none of the groups works with {0}; add one such as {example}", example = example_group(*.0))]
    NoGroupForSuite(Suite),
}

const DEFAULT_GROUPS: [Group; 5] = [
    Group::X25519MlKem768,
    Group::X25519,
    Group::P256,
    Group::P384,
    Group::SecP256r1MlKem768,
];
const DEFAULT_DHE_GROUPS: [Group; 3] = [Group::Ffdhe2048, Group::Ffdhe3072, Group::Ffdhe4096];

fn example_group(suite: Suite) -> Group {
    match suite.key_exchange() {
        KeyExchange::DheRsa => Group::Ffdhe2048,
        _ => Group::X25519,
    }
}

fn parse_list<T: FromStr>(names: &str) -> Result<Vec<T>, T::Err> {
    let names = names
        .split([',', ':'])
        .filter(|name| !name.trim().is_empty());
    names.map(str::parse).collect()
}

fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

fn non_empty<'a, T>(list: &'a [T], name: &'static str) -> Result<&'a [T], BuildError> {
    match list {
        [] => Err(BuildError::Empty(name)),
        _ => Ok(list),
    }
}
