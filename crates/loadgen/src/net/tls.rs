//! From the plan's TLS options to a client for each server.

use rustls::pki_types::ServerName;
use tls_endpoint::{Client, ClientSettings, Protocol};
use tls_suites::catalogue::Engine;

use crate::{Error, HttpVersion, Plan, TlsOptions, Trust, Url};

/// How to shake hands with one server.
pub(super) struct Peer {
    pub(super) name: ServerName<'static>,
    pub(super) client: Client,
}

/// Makes each client once: one for loopback hosts, which trust more, and one for the rest.
pub(super) struct Configs<'a> {
    settings: ClientSettings,
    protocols: &'a [Protocol],
    engine: Engine,
    made: [Option<Client>; 2],
}

pub(crate) fn settings(options: &TlsOptions) -> ClientSettings {
    let options = options.clone();
    ClientSettings {
        versions: options.versions,
        suites: options.suites,
        groups: options.groups,
        signature_schemes: options.signature_schemes,
        key_type: options.key_type,
        engine: options.engine,
        legacy: options.legacy,
        trust: match options.trust {
            Trust::System => tls_endpoint::Trust::System,
            Trust::Roots(roots) => tls_endpoint::Trust::Roots(roots),
            Trust::Pinned(pin) => tls_endpoint::Trust::Pinned(pin),
            Trust::Any => tls_endpoint::Trust::Any,
        },
        identity: options.identity,
        server_name: options.server_name,
        session_ids_only: options.session_ids_only,
        light_client: options.light_client,
        ..ClientSettings::default()
    }
}

impl Configs<'_> {
    pub(super) fn new(plan: &Plan) -> Result<Self, Error> {
        let settings = settings(&plan.tls);
        Ok(Self {
            engine: settings.offer().map_err(Error::new)?.engine,
            settings,
            // HTTP/1 needs no ALPN, and a server that knows no name for HTTP/1.0 may refuse one.
            protocols: match plan.http.version {
                HttpVersion::Http2 => &[Protocol::Http2],
                HttpVersion::Http10 | HttpVersion::Http11 => &[],
            },
            made: [None, None],
        })
    }

    pub(super) fn engine(&self) -> Engine {
        self.engine
    }

    pub(super) fn peer(&mut self, url: &Url, loopback: bool) -> Result<Peer, Error> {
        let name = self.settings.name_for(url.host()).map_err(Error::new)?;
        let made = &mut self.made[usize::from(loopback)];
        let client = match made.take() {
            Some(client) => client,
            None => Client::new(&self.settings, self.protocols, loopback).map_err(Error::new)?,
        };
        *made = Some(client.clone());
        Ok(Peer { name, client })
    }
}
