//! Each engine's configuration, and the start of a connection on the right one.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, PoisonError, RwLock};

use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig, ServerConnection};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::Engine;
use tool_support::Failure;

use super::Material;
use super::certificates::Resolver;
use super::sessions::Stores;
use crate::connection::SharedTransport;
use crate::engine::Offer;
use crate::settings::ClientAuth;
use crate::transport::{Socket, TlsStream};

/// The configuration that new connections get. Those under way keep theirs.
#[derive(Clone)]
pub(crate) struct CurrentEngines(Arc<RwLock<Engines>>);

impl CurrentEngines {
    pub(crate) fn accept(&self, socket: Socket) -> Result<SharedTransport, rustls::Error> {
        let engines = self.0.read().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*engines {
            Engines::Rustls(config) => share(ServerConnection::new(config.clone())?, socket),
        })
    }

    pub(super) fn new(engines: Engines) -> Self {
        Self(Arc::new(RwLock::new(engines)))
    }

    pub(super) fn replace(&self, engines: Engines) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = engines;
    }
}

fn share(session: impl crate::transport::Session + 'static, socket: Socket) -> SharedTransport {
    Rc::new(RefCell::new(TlsStream::new(session, socket)))
}

pub(super) enum Engines {
    Rustls(Arc<ServerConfig>),
}

impl Engines {
    pub(super) fn build(material: &Material) -> Result<Self, Failure> {
        match &material.choice().offers()?[..] {
            [offer] if offer.engine == Engine::Rustls => Ok(Self::Rustls(material.rustls(offer)?)),
            _ => Err(Failure::usage("this build has no classic engine")),
        }
    }
}

impl Material {
    fn rustls(&self, offer: &Offer) -> Result<Arc<ServerConfig>, Failure> {
        let provider = self.provider(offer)?;
        let versions: Vec<_> = offer
            .versions
            .iter()
            .filter_map(|v| v.to_rustls())
            .collect();
        let usable = (self.identities.iter()).filter(|identity| {
            identity
                .key()
                .key_type()
                .engines()
                .contains(&Engine::Rustls)
        });
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)
            .map_err(Failure::usage)?
            .with_client_cert_verifier(self.client_verifier(provider)?)
            .with_cert_resolver(Arc::new(Resolver::new(usable, &offer.suites)?));
        let Stores { cache, ticketer } = self.stores_for(Engine::Rustls);
        // A client gets a new ticket with each connection, so one is all that it can use up.
        config.send_tls13_tickets = usize::from(cache.is_some() || ticketer.is_some());
        config.session_storage = cache.unwrap_or_else(|| Arc::new(NoServerSessionStorage {}));
        config.ticketer = ticketer.unwrap_or(config.ticketer);
        config.ignore_client_order = !self.flags.suite.is_empty();
        config.alpn_protocols = self.alpn_protocols(true);
        if let Some(log) = &self.key_log {
            config.key_log = log.clone();
        }
        Ok(Arc::new(config))
    }

    fn provider(&self, offer: &Offer) -> Result<Arc<rustls::crypto::CryptoProvider>, Failure> {
        let mut builder = ProviderBuilder::new()
            .suites(offer.suites.iter().copied())
            .groups(offer.groups.iter().copied())
            .key_types(self.key_types(Engine::Rustls))
            .allow_legacy(self.flags.legacy)
            .ephemeral_key_pool(self.flags.ephemeral_pool);
        if let Some(time) = self.flags.ephemeral_reuse.filter(|time| !time.is_zero()) {
            builder = builder.reuse_ephemeral_keys(time);
        }
        builder.build().map(Arc::new).map_err(Failure::usage)
    }

    /// The server's own keys and its client CAs', as far as they are allowed.
    fn key_types(&self, engine: Engine) -> impl Iterator<Item = tls_suites::catalogue::KeyType> {
        let of_clients = self.client_cas.iter().filter_map(|ca| ca.key_type());
        (self.choice().key_types.into_iter().chain(of_clients))
            .filter(move |key| key.engines().contains(&engine))
            .filter(|key| self.flags.legacy || key.legacy_reason().is_none())
    }

    fn client_verifier(
        &self,
        provider: Arc<rustls::crypto::CryptoProvider>,
    ) -> Result<Arc<dyn rustls::server::danger::ClientCertVerifier>, Failure> {
        if self.client_cas.is_empty() {
            return Ok(WebPkiClientVerifier::no_client_auth());
        }
        let mut roots = RootCertStore::empty();
        for ca in &self.client_cas {
            roots.add(ca.der().clone()).map_err(|error| {
                Failure::usage(format!("--client-ca: cannot use {}: {error}", ca.subject()))
            })?;
        }
        let mut builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
        if self.client_auth() == ClientAuth::Optional {
            builder = builder.allow_unauthenticated();
        }
        builder.build().map_err(Failure::usage)
    }

    fn client_auth(&self) -> ClientAuth {
        self.flags.client_auth.unwrap_or(ClientAuth::Required)
    }

    fn stores_for(&self, engine: Engine) -> Stores {
        (self.stores).scoped(engine, &self.client_cas, self.client_auth())
    }

    fn alpn_protocols(&self, suits_http2: bool) -> Vec<Vec<u8>> {
        let http2 = (suits_http2 && !self.flags.no_http2).then_some("h2");
        let names = http2.into_iter().chain(["http/1.1", "http/1.0"]);
        names.map(Vec::from).collect()
    }
}
