//! Choosing a certificate by the name that the client asks for and by what it supports.

use std::sync::Arc;

use pki::{Certificate, Identity};
use rustls::CipherSuite;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tls_classic::ResolvesIdentity;
use tls_suites::catalogue::{Engine, Group, KeyExchange, KeyType, SignatureScheme, Suite, Version};

use crate::{Error, notes};

/// One engine's form `T` of each certificate, in order of preference.
#[derive(Debug)]
pub(super) struct ByName<T> {
    entries: Vec<Entry<T>>,
}

#[derive(Debug)]
struct Entry<T> {
    certificate: Certificate,
    names: Vec<String>,
    /// It shares a name with the first certificate, and so serves clients that name no known host.
    is_default: bool,
    value: T,
}

impl<T> ByName<T> {
    /// Leaves out the certificates that `engine` cannot use.
    pub(super) fn new(
        identities: &[Identity],
        engine: Engine,
        convert: impl Fn(&Identity) -> Result<T, Error>,
    ) -> Result<Self, Error> {
        let mut entries: Vec<Entry<T>> = Vec::new();
        let runs = |one: &&Identity| one.key().key_type().engines().contains(&engine);
        for identity in identities.iter().filter(runs) {
            let names = identity.certificate().names();
            let shares_name = |first: &Entry<T>| {
                first.names == names || names.iter().any(|name| first.names.contains(name))
            };
            entries.push(Entry {
                certificate: identity.certificate().clone(),
                is_default: entries.first().is_none_or(shares_name),
                names,
                value: convert(identity)?,
            });
        }
        entries.sort_by_key(|entry| entry.certificate.key_type().map(rank));
        Ok(Self { entries })
    }

    /// Certificates with exactly this name, then wildcards; failing both, the default ones.
    pub(super) fn candidates(&self, host: Option<&str>) -> Vec<&T> {
        let mut found = Vec::new();
        if let Some(host) = host.filter(|_| self.entries.len() > 1) {
            found.extend((self.entries.iter()).filter(|e| e.certificate.matches_host(host)));
            found.sort_by_key(|e| !e.names.iter().any(|name| name.eq_ignore_ascii_case(host)));
        }
        if found.is_empty() {
            found.extend(self.entries.iter().filter(|entry| entry.is_default));
        }
        found.into_iter().map(|entry| &entry.value).collect()
    }
}

/// A client that offers ML-DSA wants it. Elliptic curves sign many times faster than the rest.
fn rank(key: KeyType) -> u8 {
    match key {
        KeyType::MlDsa(_) => 0,
        KeyType::Ec(_) | KeyType::Ed25519 => 1,
        KeyType::Rsa(_) | KeyType::RsaPss(_) | KeyType::Dsa(_) => 2,
    }
}

/// The classic engine takes the first candidate that fits.
impl ResolvesIdentity for ByName<Arc<Identity>> {
    fn resolve(&self, server_name: Option<&str>) -> Vec<Arc<Identity>> {
        // Only a full handshake asks, so a session that was looked up has been passed over.
        notes::with(|notes| notes.resumed_end = None);
        self.candidates(server_name).into_iter().cloned().collect()
    }
}

/// The rustls engine's choice.
#[derive(Debug)]
pub(super) struct Resolver {
    keys: ByName<(KeyType, Arc<CertifiedKey>)>,
    suites: Vec<Suite>,
    /// Groups that a later configuration has and this one lacks.
    left_out: Vec<Group>,
}

impl Resolver {
    pub(super) fn new(
        identities: &[Identity],
        suites: &[Suite],
        left_out: &[Group],
    ) -> Result<Self, Error> {
        let keys = ByName::new(identities, Engine::Rustls, |identity| {
            Ok((
                identity.key().key_type(),
                Arc::new(notes::certified_key(identity)?),
            ))
        })?;
        Ok(Self {
            keys,
            suites: suites.to_vec(),
            left_out: left_out.to_vec(),
        })
    }

    /// rustls checks neither the suites nor, before TLS 1.3, the curve when it asks for a key.
    fn suits(&self, key: KeyType, hello: &ClientHello<'_>) -> bool {
        if self.shares_tls13(hello) {
            return key.versions().contains(&Version::Tls13);
        }
        let knows_curve = match key {
            KeyType::Ec(curve) => (hello.named_groups())
                .is_none_or(|groups| groups.contains(&Group::Ec(curve).id().into())),
            KeyType::Rsa(_)
            | KeyType::RsaPss(_)
            | KeyType::Dsa(_)
            | KeyType::Ed25519
            | KeyType::MlDsa(_) => true,
        };
        knows_curve
            && self
                .shared_exchanges(hello)
                .any(|exchange| exchange.accepts_key(key))
    }

    /// A TLS 1.3 client has sent a key for its first group, and any other costs a round trip.
    fn leads_with_group_left_out(&self, hello: &ClientHello<'_>) -> bool {
        let first = hello.named_groups().and_then(<[_]>::first);
        let is_first = |group: &Group| first == Some(&group.id().into());
        self.left_out.iter().any(is_first) && self.shares_tls13(hello)
    }

    fn shares_tls13(&self, hello: &ClientHello<'_>) -> bool {
        self.shared_exchanges(hello)
            .any(|exchange| exchange == KeyExchange::Tls13)
    }

    fn shared_exchanges(&self, hello: &ClientHello<'_>) -> impl Iterator<Item = KeyExchange> {
        let is_offered = |s: &&Suite| hello.cipher_suites().contains(&CipherSuite::from(s.id()));
        (self.suites.iter().filter(is_offered)).map(|suite| suite.key_exchange())
    }
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if self.leads_with_group_left_out(&hello) {
            return None;
        }
        let candidates = self.keys.candidates(hello.server_name());
        if let [(_, only)] = candidates[..] {
            return Some(only.clone());
        }
        // A key tells the version by the list, as rustls will cut it down when it asks for real.
        let mut schemes = hello.signature_schemes().to_vec();
        if self.shares_tls13(&hello) {
            let in_tls13 = |known: SignatureScheme| known.versions().contains(&Version::Tls13);
            schemes.retain(|&id| SignatureScheme::from_id(id.into()).is_some_and(in_tls13));
        }
        // With no perfect fit the best is tried anyway: the client may take it, and if not, the
        // alert then names the real mismatch.
        let best = candidates.into_iter().min_by_key(|(key_type, certified)| {
            let can_sign = certified.key.choose_scheme(&schemes);
            (can_sign.is_none(), !self.suits(*key_type, &hello))
        });
        best.map(|(_, certified)| certified.clone())
    }
}
