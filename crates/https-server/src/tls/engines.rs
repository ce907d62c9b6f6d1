//! Each engine's configuration.

use std::sync::Arc;

use pki::Strength;
use rustls::crypto::CryptoProvider;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use tls_classic::{TrustedRoots, can_serve};
use tls_endpoint::{Offer, WEAK_DH_BITS};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, KeyType, Version};
use tool_support::Failure;

use super::Material;
use super::accept::Config;
use super::certificates::{ByName, Resolver};
use super::sessions::Stores;
use crate::settings::ClientAuth;

impl Material {
    /// In the order in which they are offered a client's hello.
    pub(super) fn configs(&self) -> Result<Vec<Config>, Failure> {
        let mut configs = Vec::new();
        let offers = self.choice().offers()?;
        let has_tls13 = offers
            .iter()
            .any(|offer| offer.versions.contains(&Version::Tls13));
        for offer in offers {
            if offer.engine == Engine::Classic {
                configs.push(Config::Classic(self.classic(&offer, has_tls13)?));
                continue;
            }
            // rustls prefers P-384 and P-521 to X25519 and P-256, whatever either side's order.
            // For most clients that means a second round trip and several times the work, so a
            // configuration without the large curves goes first.
            let is_large = |group: &Group| [Group::P384, Group::P521].contains(group);
            let (large, groups): (Vec<_>, _) = offer.groups.iter().copied().partition(is_large);
            if self.flags.group.is_empty() && !large.is_empty() {
                let cheaper = Offer {
                    groups,
                    ..offer.clone()
                };
                configs.push(Config::Rustls(self.rustls(&cheaper, large)?));
            }
            configs.push(Config::Rustls(self.rustls(&offer, Vec::new())?));
        }
        Ok(configs)
    }

    fn rustls(&self, offer: &Offer, left_out: Vec<Group>) -> Result<Arc<ServerConfig>, Failure> {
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
            .with_cert_resolver(Arc::new(Resolver::new(usable, &offer.suites, left_out)?));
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

    fn classic(
        &self,
        offer: &Offer,
        has_tls13: bool,
    ) -> Result<Arc<tls_classic::ServerConfig>, Failure> {
        self.check_certificates(offer)?;
        let identities = ByName::new(&self.identities, |one| Ok(Arc::new(one.clone())))?;
        let mut config = tls_classic::ServerConfig::new(Arc::new(identities));
        config.versions = offer.versions.clone();
        config.suites = offer.suites.clone();
        config.groups = offer.groups.clone();
        config.dh_parameters =
            (self.flags.dh_bits == Some(WEAK_DH_BITS)).then(tls_classic::dh_1024);
        config.tls13_available = has_tls13;
        config.prefer_client_order = false;
        if !self.client_cas.is_empty() {
            let strength = if self.flags.legacy {
                Strength::Legacy
            } else {
                Strength::Modern
            };
            let roots = TrustedRoots::new(self.client_cas.clone(), strength);
            config.client_verifier = Some(Arc::new(roots));
            config.client_certificate_optional = self.client_auth() == ClientAuth::Optional;
        }
        let Stores { cache, ticketer } = self.stores_for(Engine::Classic);
        (config.session_store, config.ticketer) = (cache, ticketer);
        config.ephemeral_key_lifetime = self.flags.ephemeral_reuse.filter(|time| !time.is_zero());
        // RFC 9113 9.2 forbids HTTP/2 over the weak suites, which are all that older versions have.
        let is_modern = offer
            .suites
            .iter()
            .all(|suite| suite.legacy_reason().is_none());
        config.alpn_protocols = self.alpn_protocols(is_modern);
        config.key_log = self.key_log.clone().map(|log| log as _);
        Ok(Arc::new(config))
    }

    /// Besides its key type, a suite may need a certain issuer or key usage of the certificate.
    fn check_certificates(&self, offer: &Offer) -> Result<(), Failure> {
        let mut named = self
            .flags
            .suite
            .iter()
            .filter(|suite| offer.suites.contains(suite));
        match named.find(|suite| !self.identities.iter().any(|one| can_serve(one, **suite))) {
            None => Ok(()),
            Some(suite) => Err(Failure::usage(format!(
                "no certificate has the key usage and issuer that {suite} needs; \
                 `tls-lab cert new` issues one"
            ))),
        }
    }

    fn provider(&self, offer: &Offer) -> Result<Arc<CryptoProvider>, Failure> {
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
    fn key_types(&self, engine: Engine) -> impl Iterator<Item = KeyType> {
        let of_clients = self.client_cas.iter().filter_map(|ca| ca.key_type());
        (self.choice().key_types.into_iter().chain(of_clients))
            .filter(move |key| key.engines().contains(&engine))
            .filter(|key| self.flags.legacy || key.legacy_reason().is_none())
    }

    fn client_verifier(
        &self,
        provider: Arc<CryptoProvider>,
    ) -> Result<Arc<dyn ClientCertVerifier>, Failure> {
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
