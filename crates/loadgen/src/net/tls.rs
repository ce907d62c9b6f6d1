//! From the plan's TLS options to a client for each server.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustls::pki_types::ServerName;
use tls_endpoint::{Client, Protocol};
use tls_suites::catalogue::Engine;

use crate::{Error, HttpVersion, Plan, TlsOptions, Url};

/// How to shake hands with one server.
pub(super) struct Peer {
    pub(super) name: ServerName<'static>,
    pub(super) client: Client,
    /// Whether a QUIC packet has ever come from it.
    pub(super) has_answered: Arc<AtomicBool>,
}

/// Makes each kind of client once. Loopback hosts are trusted more, and a page's other origins are
/// shown no certificate.
pub(super) struct Configs<'a> {
    settings: &'a TlsOptions,
    protocols: &'a [Protocol],
    engine: Engine,
    made: [[Option<Client>; 2]; 2],
}

impl<'a> Configs<'a> {
    pub(super) fn new(plan: &'a Plan) -> Result<Self, Error> {
        let settings = &plan.tls;
        Ok(Self {
            engine: settings.offer().map_err(Error::new)?.engine,
            settings,
            // HTTP/1 needs no ALPN, and a server that knows no name for HTTP/1.0 may refuse one.
            protocols: match plan.http.version {
                HttpVersion::Http2 => &[Protocol::Http2],
                HttpVersion::Http3 => &[Protocol::Http3],
                HttpVersion::Http10 | HttpVersion::Http11 => &[],
            },
            made: Default::default(),
        })
    }

    pub(super) fn engine(&self) -> Engine {
        self.engine
    }

    pub(super) fn peer(
        &mut self,
        url: &Url,
        loopback: bool,
        is_foreign: bool,
    ) -> Result<Peer, Error> {
        let name = self.settings.name_for(url.host()).map_err(Error::new)?;
        let made = &mut self.made[usize::from(loopback)][usize::from(is_foreign)];
        let client = match made.take() {
            Some(client) => client,
            None => {
                let settings = TlsOptions {
                    identity: self.settings.identity.clone().filter(|_| !is_foreign),
                    ..self.settings.clone()
                };
                Client::new(&settings, self.protocols, loopback).map_err(Error::new)?
            }
        };
        *made = Some(client.clone());
        Ok(Peer {
            name,
            client,
            has_answered: Arc::default(),
        })
    }
}
