//! From a client's settings to a configuration of one engine or the other.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pki::Identity;
use rustls::client::Tls12Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Suite, Version};

use crate::choice::{WEAK_DH_BITS, version_of_key};
use crate::connection::{Connection, Running};
use crate::fault::Demands;
use crate::verifier::{Verifier, schemes_of};
use crate::{
    Choice, Compression, Error, Fault, Instruments, Offer, Protocol, Sessions, Trust, notes,
};

/// Longer than any run.
const LIGHT_KEY_LIFETIME: Duration = Duration::from_secs(100 * 24 * 3600);

/// What a client offers and accepts. An empty list leaves the choice to the defaults.
#[derive(Clone, Debug, Default)]
pub struct ClientSettings {
    /// Versions to offer.
    pub versions: Vec<Version>,
    /// Suites to offer.
    pub suites: Vec<Suite>,
    /// Groups to offer.
    pub groups: Vec<Group>,
    /// Signature schemes to offer.
    pub signature_schemes: Vec<SignatureScheme>,
    /// The type of key to ask the server for. A handshake with another fails.
    pub key_type: Option<KeyType>,
    /// By default the suites and versions pick the engine.
    pub engine: Option<Engine>,
    /// Allows cryptography below today's safe minimum.
    pub legacy: bool,
    /// Which server certificates to accept.
    pub trust: Trust,
    /// The client's certificate and key.
    pub identity: Option<Arc<Identity>>,
    /// The name to send in SNI and to verify, in place of the host's.
    pub server_name: Option<String>,
    /// Up to TLS 1.2, resumes by session ID alone, and asks for no ticket.
    pub session_ids_only: bool,
    /// Verifies nothing and keeps one key share for the run, to cost less than the server.
    pub light_client: bool,
    /// How the server may compress its certificates. By default it may not.
    pub cert_compression: Vec<Compression>,
    /// Whether a resumed TLS 1.3 connection may send data with its hello.
    pub early_data: bool,
    /// Ways to look into the handshakes.
    pub instruments: Instruments,
}

/// Starts connections. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) config: Config,
    pub(crate) demands: Arc<Demands>,
}

#[derive(Clone, Debug)]
pub(crate) enum Config {
    Rustls(Arc<rustls::ClientConfig>, Tls12Resumption),
    Classic(Arc<tls_classic::ClientConfig>),
}

impl Client {
    /// A client that offers `protocols` by ALPN. One that is only for `loopback` hosts adds the
    /// development CA to [`Trust::System`].
    pub fn new(
        settings: &ClientSettings,
        protocols: &[Protocol],
        loopback: bool,
    ) -> Result<Self, Error> {
        let offer = settings.offer()?;
        if protocols.contains(&Protocol::Http3) && !offer.versions.contains(&Version::Tls13) {
            return Err(Error::new(
                "HTTP/3 needs TLS 1.3; offer that, or change --http",
            ));
        }
        let trust = (!settings.light_client).then_some(&settings.trust);
        let verifier = Verifier::of_servers(trust, loopback, settings.legacy)?;
        let alpn = protocols.iter().map(|one| one.alpn().to_vec()).collect();
        let config = match offer.engine {
            Engine::Classic => settings.classic(&offer, verifier, alpn),
            _ => settings.rustls(&offer, verifier, alpn)?,
        };
        let demands = Arc::new(Demands {
            offer,
            key_type: settings.key_type,
            names_groups: !settings.groups.is_empty(),
            names_suites: !settings.suites.is_empty(),
            names_schemes: !settings.signature_schemes.is_empty(),
            own_key: settings.own_key(),
        });
        Ok(Self { config, demands })
    }

    /// Starts a handshake that offers the last session, or forgets it and starts a full one.
    pub fn connect(
        &self,
        name: ServerName<'static>,
        sessions: &mut Sessions,
        resume: bool,
    ) -> io::Result<Connection> {
        sessions.prepare(resume);
        let failed = |error: &dyn ToString| Fault::Protocol(error.to_string());
        let running = match &self.config {
            Config::Rustls(shared, tls12) => {
                let started = rustls::ClientConnection::new(sessions.config(shared, *tls12), name);
                Running::Rustls(started.map_err(|error| failed(&error))?.into())
            }
            Config::Classic(config) => {
                let session = sessions.store.lock().classic.take();
                let started = tls_classic::Connection::client(config.clone(), name, session);
                Running::Classic(started.map_err(|error| failed(&error))?)
            }
        };
        Ok(Connection::client(
            running,
            sessions.store.clone(),
            self.demands.clone(),
        ))
    }
}

impl ClientSettings {
    /// The settings as the rule that picks the engine takes them.
    pub fn choice(&self) -> Choice {
        let is_classic = |scheme: &SignatureScheme| !scheme.engines().contains(&Engine::Rustls);
        let needs_classic = self.signature_schemes.iter().any(is_classic);
        Choice {
            versions: self.versions.clone(),
            suites: self.suites.clone(),
            groups: self.groups.clone(),
            key_types: Vec::from_iter(self.key_type),
            engine: self.engine.or(needs_classic.then_some(Engine::Classic)),
            legacy: self.legacy,
            dh_bits: None,
        }
    }

    /// What the client will offer, if the settings go together.
    pub fn offer(&self) -> Result<Offer, Error> {
        self.check_strength()?;
        let mut offer = self.choice().client_offer()?;
        if self.light_client && self.groups.is_empty() {
            // An ML-KEM share cannot be kept for the run. Without it, a rustls server would pick
            // the costly P-384 over X25519.
            let is_light = |group: Group| !group.is_post_quantum() && group != Group::P384;
            (offer.groups).retain(|&group| is_light(group) || Some(group) == self.key_curve());
        }
        if self.session_ids_only && offer.versions == [Version::Tls13] {
            return Err(Error::new(
                "TLS 1.3 resumes by ticket alone; use --no-tickets with --tls 1.2",
            ));
        }
        if self.early_data && !offer.versions.contains(&Version::Tls13) {
            return Err(Error::new(
                "early data needs TLS 1.3; offer that, or leave out --early-data",
            ));
        }
        let is_mute = |key: &KeyType| !offer.versions.iter().any(|v| key.versions().contains(v));
        match self.own_key().filter(is_mute) {
            Some(key) => Err(Error::new(format!(
                "the client's certificate cannot be used: {}; change --tls or --cert",
                version_of_key(key)
            ))),
            None => Ok(offer),
        }
    }

    /// The name to send and verify when connecting to `host`.
    pub fn name_for(&self, host: &str) -> Result<ServerName<'static>, Error> {
        let name = self.server_name.as_deref().unwrap_or(host);
        ServerName::try_from(name.to_owned()).map_err(|_| {
            Error::new(format!(
                "{name:?} is not a name that TLS can send; give a DNS name with --sni"
            ))
        })
    }

    fn rustls(
        &self,
        offer: &Offer,
        mut verifier: Verifier,
        alpn: Vec<Vec<u8>>,
    ) -> Result<Config, Error> {
        // Before TLS 1.3, the list of groups must also hold the curve of the server's certificate.
        let curve = (self.key_curve()).filter(|_| !offer.versions.contains(&Version::Tls13));
        let mut builder = ProviderBuilder::new()
            .suites(offer.suites.iter().copied())
            .groups(offer.groups.iter().copied().chain(curve))
            .key_types(self.key_type)
            .allow_legacy(self.legacy);
        if !self.signature_schemes.is_empty() {
            builder = builder.signature_schemes(self.signature_schemes.iter().copied());
        }
        if self.light_client {
            builder = builder.reuse_ephemeral_keys(LIGHT_KEY_LIFETIME);
        }
        let provider = self.instruments.build(&builder)?;
        verifier.schemes = schemes_of(&provider);
        if let Some(key) = self.key_type.filter(|_| self.signature_schemes.is_empty()) {
            ask_for(key, &mut verifier.schemes);
        }
        let builder = rustls::ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&offer.rustls_versions())
            .map_err(Error::new)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some(identity) => {
                let key = SingleCertAndKey::from(notes::certified_key(identity)?);
                builder.with_client_cert_resolver(Arc::new(key))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = alpn;
        config.enable_early_data = self.early_data;
        let compression = self.cert_compression.iter();
        config.cert_decompressors = compression.clone().map(|one| one.decompressor()).collect();
        config.cert_compressors = compression.map(|one| one.compressor()).collect();
        config.key_log = self.instruments.key_log.clone().unwrap_or(config.key_log);
        let tls12 = match self.session_ids_only {
            true => Tls12Resumption::SessionIdOnly,
            false => Tls12Resumption::SessionIdOrTickets,
        };
        Ok(Config::Rustls(Arc::new(config), tls12))
    }

    fn classic(&self, offer: &Offer, verifier: Verifier, alpn: Vec<Vec<u8>>) -> Config {
        let mut config = tls_classic::ClientConfig::new(Arc::new(verifier));
        config.versions.clone_from(&offer.versions);
        config.suites.clone_from(&offer.suites);
        config.groups.clone_from(&offer.groups);
        if self.key_type.is_some() {
            config.certificate_curves = Vec::from_iter(self.key_curve());
        }
        let schemes = &mut config.signature_schemes;
        if self.legacy {
            config.min_dh_bits = WEAK_DH_BITS;
            let is_new = |scheme: &SignatureScheme| {
                scheme.engines().contains(&Engine::Classic) && !schemes.contains(scheme)
            };
            schemes.extend(Vec::from_iter(SignatureScheme::all().filter(is_new)));
        }
        if !self.signature_schemes.is_empty() {
            schemes.clone_from(&self.signature_schemes);
        }
        config.identity.clone_from(&self.identity);
        config.tickets = !self.session_ids_only;
        config.ephemeral_key_lifetime = self.light_client.then_some(LIGHT_KEY_LIFETIME);
        config.alpn_protocols = alpn;
        config.key_log.clone_from(&self.instruments.key_log);
        config.trace = self.instruments.trace;
        Config::Classic(Arc::new(config))
    }

    /// What [`Choice`] does not cover.
    fn check_strength(&self) -> Result<(), Error> {
        let weak_scheme = |scheme: &SignatureScheme| {
            Some(format!("{scheme} is weak: {}", scheme.legacy_reason()?))
        };
        let weak_identity = || {
            let reason = self.identity.as_ref()?.legacy_reason()?;
            Some(format!("the client's certificate is weak: {reason}"))
        };
        match (self.signature_schemes.iter().find_map(weak_scheme)).or_else(weak_identity) {
            Some(weakness) if !self.legacy => Err(Error::new(format!(
                "{weakness}; add --legacy to use weak cryptography anyway"
            ))),
            _ => Ok(()),
        }
    }

    fn own_key(&self) -> Option<KeyType> {
        Some(self.identity.as_ref()?.key().key_type())
    }

    fn key_curve(&self) -> Option<Group> {
        let KeyType::Ec(curve) = self.key_type? else {
            return None;
        };
        Some(Group::Ec(curve))
    }
}

/// Keeps the schemes of `key`, which is how a server with several certificates learns which to use.
///
/// RSA keeps PKCS#1 even for TLS 1.3, since HAProxy looks for that to choose an RSA certificate.
fn ask_for(key: KeyType, schemes: &mut Vec<SignatureScheme>) {
    let fits = |scheme: &SignatureScheme| {
        [Version::Tls12, Version::Tls13].map(|version| scheme.accepts_key(key, version))
    };
    // In TLS 1.3 each ECDSA scheme stands for one curve.
    let is_tied = matches!(key, KeyType::Ec(_)) && schemes.iter().any(|one| fits(one) == [true; 2]);
    schemes.retain(|one| match is_tied {
        true => fits(one) == [true; 2],
        false => fits(one) != [false; 2],
    });
}
