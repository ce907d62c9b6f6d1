//! Each engine's configuration for a site.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::compress::CompressionCache;
use rustls::crypto::CryptoProvider;
use rustls::server::NoServerSessionStorage;
use tls_classic::can_serve;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, KeyType, Version};

use super::certificates::{ByName, Resolver};
use super::sessions::{Maker, View};
use super::{Built, ServerSettings, Site};
use crate::choice::WEAK_DH_BITS;
use crate::lists::list;
use crate::verifier::{Verifier, schemes_of};
use crate::{Error, Offer, Protocol};

/// Enough for any request that is worth sending early, and little to hold for each connection.
const MAX_EARLY_DATA: u32 = 16 * 1024;

/// One engine with its settings.
#[derive(Debug)]
pub(super) enum Config {
    Rustls(Arc<ServerConfig>),
    Classic(Arc<tls_classic::ServerConfig>),
}

/// What all sites have in common.
pub(super) struct Builder<'a> {
    settings: &'a ServerSettings,
    rustls: Vec<Variant>,
    classic: Option<Offer>,
}

struct Variant {
    offer: Offer,
    provider: Arc<CryptoProvider>,
    /// Groups that the next variant has and this one lacks.
    left_out: Vec<Group>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(settings: &'a ServerSettings) -> Result<Self, Error> {
        let choice = settings.full_choice();
        let mut builder = Self {
            settings,
            rustls: Vec::new(),
            classic: None,
        };
        for offer in choice.offers()? {
            if offer.engine == Engine::Classic {
                builder.classic = Some(offer);
                continue;
            }
            // rustls prefers P-384 and P-521 to X25519 and P-256, whatever either side's order.
            // For most clients that means a second round trip and several times the work, so a
            // configuration without the large curves goes first.
            let is_large = |group: &Group| [Group::P384, Group::P521].contains(group);
            let (large, groups): (Vec<_>, _) = offer.groups.iter().copied().partition(is_large);
            if choice.groups.is_empty() && !large.is_empty() {
                builder.add_variant(
                    Offer {
                        groups,
                        ..offer.clone()
                    },
                    large,
                    &choice.key_types,
                )?;
            }
            builder.add_variant(offer, Vec::new(), &choice.key_types)?;
        }
        builder.check()?;
        Ok(builder)
    }

    pub(super) fn site(&self, site: &Site) -> Result<Built, Error> {
        let rules = site.client_rules();
        let stores = |maker| {
            self.settings
                .sessions
                .scoped(maker, rules, self.settings.choice.legacy)
        };
        let (mut tcp, mut quic) = (Vec::new(), Vec::new());
        for variant in &self.rustls {
            let mut config = self.rustls(site, variant)?;
            if self.settings.protocols.contains(&Protocol::Http3) {
                let mut config = config.clone();
                config.alpn_protocols = vec![Protocol::Http3.alpn().to_vec()];
                // QUIC bounds early data by its flow control (RFC 9001, 4.6.1).
                self.resume(&mut config, stores(Maker::Quic), u32::MAX);
                quic.push(Arc::new(config));
            }
            self.resume(&mut config, stores(Maker::Rustls), MAX_EARLY_DATA);
            config.send_half_rtt_data = self.settings.early_data;
            tcp.push(Config::Rustls(config.into()));
        }
        if let Some(offer) = &self.classic {
            tcp.push(Config::Classic(
                self.classic(site, offer, stores(Maker::Classic))?.into(),
            ));
        }
        Ok(Built { rules, tcp, quic })
    }

    pub(super) fn fresh_groups(&self) -> Vec<Group> {
        let is_reused = self
            .settings
            .ephemeral_reuse
            .is_some_and(|time| !time.is_zero());
        let first = self
            .rustls
            .first()
            .filter(|_| self.has_tls13() && !is_reused);
        first.map_or_else(Vec::new, |variant| variant.offer.groups.clone())
    }

    fn add_variant(
        &mut self,
        offer: Offer,
        left_out: Vec<Group>,
        keys: &[KeyType],
    ) -> Result<(), Error> {
        let settings = self.settings;
        let auths = settings.sites.iter().flat_map(|site| &site.client_auth);
        let of_clients = auths
            .flat_map(|auth| &auth.roots)
            .filter_map(|ca| ca.key_type());
        // A key type may bring a signature scheme of its own.
        let key_types = (keys.iter().copied().chain(of_clients))
            .filter(|key| key.engines().contains(&Engine::Rustls))
            .filter(|key| settings.choice.legacy || key.legacy_reason().is_none());
        let builder = ProviderBuilder::new()
            .suites(offer.suites.iter().copied())
            .groups(offer.groups.iter().copied())
            .key_types(key_types)
            .allow_legacy(settings.choice.legacy)
            .ephemeral_key_pool(settings.ephemeral_pool)
            .reuse_ephemeral_keys(settings.ephemeral_reuse.unwrap_or_default());
        let provider = settings.instruments.build(&builder)?;
        self.rustls.push(Variant {
            offer,
            provider,
            left_out,
        });
        Ok(())
    }

    fn has_tls13(&self) -> bool {
        (self.rustls.iter()).any(|variant| variant.offer.versions.contains(&Version::Tls13))
    }

    fn check(&self) -> Result<(), Error> {
        let settings = self.settings;
        // Besides its key type, a suite may need a certain issuer or key usage of the certificate.
        if let Some(offer) = self.classic.as_ref().filter(|_| self.rustls.is_empty()) {
            let is_served = |&suite: &_| settings.identities().any(|one| can_serve(one, suite));
            if !offer.suites.iter().any(is_served) {
                return Err(Error::new(format!(
                    "no certificate has the key usage and issuer that {} needs; \
                     `tls-lab cert new` issues one",
                    list(&offer.suites)
                )));
            }
        }
        let problem = if settings.protocols.contains(&Protocol::Http3) && !self.has_tls13() {
            "HTTP/3 needs TLS 1.3; offer that, or leave out --http3"
        } else if settings.early_data && !self.has_tls13() {
            "early data needs TLS 1.3; offer that, or leave out --early-data"
        } else if settings.early_data && settings.sessions.cache.is_none() {
            "early data needs stored sessions to stop replays; use --resumption both or id"
        } else {
            return Ok(());
        };
        Err(Error::new(problem))
    }

    fn resume(&self, config: &mut ServerConfig, stores: View, max_early_data: u32) {
        let View {
            cache,
            mut ticketer,
        } = stores;
        if self.settings.early_data {
            (config.max_early_data_size, ticketer) = (max_early_data, None);
        }
        // A client gets a new ticket with each connection, so one is all that it can use up.
        config.send_tls13_tickets = usize::from(cache.is_some() || ticketer.is_some());
        config.session_storage = cache.unwrap_or_else(|| Arc::new(NoServerSessionStorage {}));
        if let Some(ticketer) = ticketer {
            config.ticketer = ticketer;
        }
    }

    fn rustls(&self, site: &Site, variant: &Variant) -> Result<ServerConfig, Error> {
        let (settings, offer) = (self.settings, &variant.offer);
        let builder = ServerConfig::builder_with_provider(variant.provider.clone())
            .with_protocol_versions(&offer.rustls_versions())
            .map_err(Error::new)?;
        let builder = match self.verifier(site) {
            Some(mut verifier) => {
                verifier.schemes = schemes_of(&variant.provider);
                builder.with_client_cert_verifier(Arc::new(verifier))
            }
            None => builder.with_no_client_auth(),
        };
        let resolver = Resolver::new(&site.identities, &offer.suites, &variant.left_out)?;
        let mut config = builder.with_cert_resolver(Arc::new(resolver));
        config.ignore_client_order = !settings.choice.suites.is_empty();
        config.alpn_protocols = self.alpn(true);
        let compression = &settings.cert_compression;
        config.cert_compressors = compression.iter().map(|one| one.compressor()).collect();
        let chains = site.identities.len() * compression.len();
        config.cert_compression_cache = Arc::new(CompressionCache::new(chains));
        // A stranger could make the server inflate 64 KiB for a few bytes.
        config.cert_decompressors = Vec::new();
        config.key_log = settings
            .instruments
            .key_log
            .clone()
            .unwrap_or(config.key_log);
        Ok(config)
    }

    fn classic(
        &self,
        site: &Site,
        offer: &Offer,
        stores: View,
    ) -> Result<tls_classic::ServerConfig, Error> {
        let settings = self.settings;
        let identities = ByName::new(&site.identities, Engine::Classic, |one| {
            Ok(Arc::new(one.clone()))
        })?;
        let mut config = tls_classic::ServerConfig::new(Arc::new(identities));
        config.versions.clone_from(&offer.versions);
        config.suites.clone_from(&offer.suites);
        config.groups.clone_from(&offer.groups);
        config.dh_parameters =
            (settings.choice.dh_bits == Some(WEAK_DH_BITS)).then(tls_classic::dh_1024);
        config.tls13_available = self.has_tls13();
        config.client_verifier = self.verifier(site).map(|verifier| Arc::new(verifier) as _);
        config.client_certificate_optional =
            site.client_auth.as_ref().is_some_and(|auth| !auth.required);
        (config.session_store, config.ticketer) = (stores.cache, stores.ticketer);
        config.session_lifetime = settings.sessions.lifetime;
        config.ephemeral_key_lifetime = settings.ephemeral_reuse.filter(|time| !time.is_zero());
        // RFC 9113 9.2 forbids HTTP/2 over the weak suites, which are all that older versions have.
        config.alpn_protocols = self.alpn(
            offer
                .suites
                .iter()
                .all(|suite| suite.legacy_reason().is_none()),
        );
        config.key_log.clone_from(&settings.instruments.key_log);
        config.trace = settings.instruments.trace;
        Ok(config)
    }

    fn verifier(&self, site: &Site) -> Option<Verifier> {
        let auth = site.client_auth.as_ref()?;
        Some(Verifier::of_clients(
            &auth.roots,
            auth.required,
            self.settings.choice.legacy,
        ))
    }

    fn alpn(&self, suits_http2: bool) -> Vec<Vec<u8>> {
        let runs =
            |one: &&Protocol| **one != Protocol::Http3 && (suits_http2 || **one != Protocol::Http2);
        let protocols = self.settings.protocols.iter().filter(runs);
        protocols.map(|one| one.alpn().to_vec()).collect()
    }
}
