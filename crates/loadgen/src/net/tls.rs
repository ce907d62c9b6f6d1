//! From the plan's TLS options to a configuration of one engine or the other.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::Tls12Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tls_endpoint::{Choice, Offer};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Version};

use super::verifier::Verifier;
use crate::{Error, HttpVersion, Plan, TlsOptions, Url};

/// Longer than any run.
const LIGHT_KEY_LIFETIME: Duration = Duration::from_secs(100 * 24 * 3600);
const LEGACY_DH_BITS: usize = 1024;

/// How to shake hands with one server.
pub(super) struct Peer {
    pub(super) name: ServerName<'static>,
    pub(super) config: Config,
}

#[derive(Clone)]
pub(super) enum Config {
    Rustls(Arc<rustls::ClientConfig>, Tls12Resumption),
    Classic(Arc<tls_classic::ClientConfig>),
}

/// Makes each configuration once: one for loopback hosts, which trust more, and one for the rest.
pub(super) struct Configs<'a> {
    plan: &'a Plan,
    offer: Offer,
    made: [Option<Config>; 2],
}

/// The options as the rule that picks the engine takes them.
pub(crate) fn choice(options: &TlsOptions) -> Choice {
    let classic_scheme = options
        .signature_schemes
        .iter()
        .any(|scheme| !scheme.engines().contains(&Engine::Rustls));
    Choice {
        versions: options.versions.clone(),
        suites: options.suites.clone(),
        groups: options.groups.clone(),
        key_types: Vec::from_iter(options.key_type),
        engine: options.engine.or(classic_scheme.then_some(Engine::Classic)),
        legacy: options.legacy,
        ..Choice::default()
    }
}

impl<'a> Configs<'a> {
    pub(super) fn new(plan: &'a Plan) -> Result<Self, Error> {
        let options = &plan.tls;
        check_strength(options)?;
        let mut offer = choice(options).client_offer().map_err(Error::new)?;
        if options.light_client && options.groups.is_empty() {
            // An ML-KEM share cannot be kept for the run. Without it, a rustls server would pick
            // the costly P-384 over X25519.
            let is_light = |group: Group| !group.is_post_quantum() && group != Group::P384;
            offer
                .groups
                .retain(|&group| is_light(group) || Some(group) == key_curve(options));
        }
        if options.session_ids_only && offer.versions == [Version::Tls13] {
            return Err(Error::new(
                "TLS 1.3 resumes by ticket alone; use --no-tickets with --tls 1.2",
            ));
        }
        Ok(Self {
            plan,
            offer,
            made: [None, None],
        })
    }

    pub(super) fn engine(&self) -> Engine {
        self.offer.engine
    }

    pub(super) fn peer(&mut self, url: &Url, loopback: bool) -> Result<Peer, Error> {
        let name = self.plan.tls.server_name.as_deref().unwrap_or(url.host());
        let name = ServerName::try_from(name.to_owned()).map_err(|_| {
            Error::new(format!(
                "{name:?} is not a name that TLS can send; give a DNS name with --sni"
            ))
        })?;
        let config = match &self.made[usize::from(loopback)] {
            Some(config) => config.clone(),
            None if self.offer.engine == Engine::Classic => self.classic(loopback)?,
            None => self.rustls(loopback)?,
        };
        self.made[usize::from(loopback)] = Some(config.clone());
        Ok(Peer { name, config })
    }

    fn rustls(&self, loopback: bool) -> Result<Config, Error> {
        let (options, offer) = (&self.plan.tls, &self.offer);
        // Before TLS 1.3, the list of groups must also hold the curve of the server's certificate.
        let curve = key_curve(options).filter(|_| !offer.versions.contains(&Version::Tls13));
        let mut builder = ProviderBuilder::new()
            .suites(offer.suites.iter().copied())
            .groups(offer.groups.iter().copied().chain(curve))
            .key_types(options.key_type)
            .allow_legacy(options.legacy);
        if !options.signature_schemes.is_empty() {
            builder = builder.signature_schemes(options.signature_schemes.iter().copied());
        }
        if options.light_client {
            builder = builder.reuse_ephemeral_keys(LIGHT_KEY_LIFETIME);
        }
        let provider = builder.build().map_err(Error::new)?;
        let verifier = Verifier::new(options, loopback)?
            .for_rustls(provider.signature_verification_algorithms);
        let versions: Vec<_> = offer
            .versions
            .iter()
            .filter_map(|version| version.to_rustls())
            .collect();
        let builder = rustls::ClientConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(&versions)
            .map_err(Error::new)?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match &options.identity {
            Some(identity) => {
                let key = identity.certified_key().map_err(Error::new)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = self.alpn();
        let tls12 = if options.session_ids_only {
            Tls12Resumption::SessionIdOnly
        } else {
            Tls12Resumption::SessionIdOrTickets
        };
        Ok(Config::Rustls(Arc::new(config), tls12))
    }

    fn classic(&self, loopback: bool) -> Result<Config, Error> {
        let options = &self.plan.tls;
        let mut config =
            tls_classic::ClientConfig::new(Arc::new(Verifier::new(options, loopback)?));
        config.versions.clone_from(&self.offer.versions);
        config.suites.clone_from(&self.offer.suites);
        config.groups.clone_from(&self.offer.groups);
        if options.key_type.is_some() {
            config.certificate_curves = Vec::from_iter(key_curve(options));
        }
        if options.legacy {
            config.min_dh_bits = LEGACY_DH_BITS;
            let weak: Vec<_> = SignatureScheme::all()
                .filter(|scheme| !config.signature_schemes.contains(scheme))
                .collect();
            config.signature_schemes.extend(weak);
        }
        if !options.signature_schemes.is_empty() {
            config
                .signature_schemes
                .clone_from(&options.signature_schemes);
        }
        config.identity.clone_from(&options.identity);
        config.tickets = !options.session_ids_only;
        config.ephemeral_key_lifetime = options.light_client.then_some(LIGHT_KEY_LIFETIME);
        config.alpn_protocols = self.alpn();
        Ok(Config::Classic(Arc::new(config)))
    }

    /// HTTP/1 needs no ALPN, and a server that knows no name for HTTP/1.0 may refuse one.
    fn alpn(&self) -> Vec<Vec<u8>> {
        Vec::from_iter((self.plan.http.version == HttpVersion::Http2).then(|| b"h2".to_vec()))
    }
}

/// What [`Choice`] does not cover.
fn check_strength(options: &TlsOptions) -> Result<(), Error> {
    let weak_scheme =
        |scheme: &SignatureScheme| Some(format!("{scheme} is weak: {}", scheme.legacy_reason()?));
    let weak_identity = || {
        Some(format!(
            "the client's certificate is weak: {}",
            options.identity.as_ref()?.legacy_reason()?
        ))
    };
    match options
        .signature_schemes
        .iter()
        .find_map(weak_scheme)
        .or_else(weak_identity)
    {
        Some(weakness) if !options.legacy => Err(Error::new(format!(
            "{weakness}; add --legacy to use weak cryptography anyway"
        ))),
        _ => Ok(()),
    }
}

fn key_curve(options: &TlsOptions) -> Option<Group> {
    match options.key_type? {
        KeyType::Ec(curve) => Some(Group::Ec(curve)),
        _ => None,
    }
}
