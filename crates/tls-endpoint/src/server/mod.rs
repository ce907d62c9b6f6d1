//! A server's sites, and replacing them under load.

mod certificates;
mod engines;
mod hello;
mod hosts;
mod sessions;

use std::io;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use pki::{Certificate, Identity};
use ring::digest::{Context, SHA256};
use tls_suites::WaitingShare;
use tls_suites::catalogue::Group;

use self::engines::{Builder, Config};
pub(crate) use self::hello::Hello;
pub use self::hosts::HostMap;
pub use self::sessions::SessionStores;
use crate::connection::{Connection, Dispatch, Running};
use crate::lists::distinct;
use crate::{Choice, ClientRules, Compression, Error, Instruments, Protocol};

/// What a server offers and accepts.
#[derive(Clone, Debug, Default)]
pub struct ServerSettings {
    /// Versions, suites and groups. Its key types are ignored: the certificates give them.
    pub choice: Choice,
    /// At least one.
    pub sites: Vec<Site>,
    /// The index of the site that shakes hands with a client which names no known host.
    pub default_site: usize,
    /// What ALPN may choose, the most preferred first. HTTP/3 makes the server ready for QUIC.
    pub protocols: Vec<Protocol>,
    /// Where sessions are kept.
    pub sessions: SessionStores,
    /// Whether a resumed TLS 1.3 connection may bring data with its hello.
    ///
    /// Against replays, the rustls engine then keeps its sessions in the cache and not in tickets,
    /// and a TLS 1.3 session is taken out when it is used (RFC 8446, 8.1).
    pub early_data: bool,
    /// How to compress certificates for clients that offer it, the most preferred first. Each
    /// chain is compressed once.
    pub cert_compression: Vec<Compression>,
    /// How long an ephemeral key is used. By default it is used once.
    pub ephemeral_reuse: Option<Duration>,
    /// Whether single-use ephemeral keys are made in batches.
    pub ephemeral_pool: bool,
    /// Ways to look into the handshakes.
    pub instruments: Instruments,
}

/// Host names with their certificates and their rules for clients.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Names and wildcards, as a [`HostMap`] takes them. The default site needs none.
    pub hosts: Vec<String>,
    /// At least one. Each client gets the best that has its host's name and that it supports.
    pub identities: Vec<Identity>,
    /// Whether and how clients are asked for a certificate.
    pub client_auth: Option<ClientAuth>,
}

/// A demand for client certificates.
#[derive(Clone, Debug)]
pub struct ClientAuth {
    /// The CAs whose certificates are accepted.
    pub roots: Vec<Certificate>,
    /// Whether a client without a certificate is turned away.
    pub required: bool,
}

impl ServerSettings {
    /// One site with one certificate, and no resumption.
    pub fn with_identity(identity: Identity) -> Self {
        let site = Site {
            identities: vec![identity],
            ..Site::default()
        };
        Self {
            sites: vec![site],
            ..Self::default()
        }
    }

    /// [`Self::choice`] with the key types of the certificates.
    pub fn full_choice(&self) -> Choice {
        let key_types = distinct(self.identities().map(|identity| identity.key().key_type()));
        Choice {
            key_types,
            ..self.choice.clone()
        }
    }

    fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.sites.iter().flat_map(|site| &site.identities)
    }
}

impl Site {
    /// What [`Negotiated::client_rules`](crate::Negotiated::client_rules) is on a connection whose
    /// client has met this site's demand for a certificate.
    pub fn client_rules(&self) -> ClientRules {
        let mut rules = ClientRules::default();
        if let Some(auth) = &self.client_auth {
            let mut hash = Context::new(&SHA256);
            hash.update(&[u8::from(auth.required)]);
            auth.roots.iter().for_each(|root| hash.update(root.der()));
            rules
                .0
                .copy_from_slice(&hash.finish().as_ref()[..size_of::<ClientRules>()]);
        }
        rules
    }
}

/// Starts connections. Clones share the settings, so that [`Self::replace`] reaches them all.
#[derive(Clone, Debug)]
pub struct Server(Arc<RwLock<Arc<Sites>>>);

impl Server {
    /// Checks the settings, and builds each site's configurations.
    pub fn new(settings: &ServerSettings) -> Result<Self, Error> {
        Ok(Self(Arc::new(RwLock::new(Sites::new(settings)?))))
    }

    /// Gives new connections these settings, unless they are bad. Those under way keep theirs.
    pub fn replace(&self, settings: &ServerSettings) -> Result<(), Error> {
        let sites = Sites::new(settings)?;
        let mut current = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let old = std::mem::replace(&mut *current, sites);
        // Handshakes need not wait for a thousand sites to be freed.
        drop((current, old));
        Ok(())
    }

    /// A connection that waits for a client's hello.
    pub fn accept(&self) -> Connection {
        Connection::server(self.sites())
    }

    pub(crate) fn sites(&self) -> Arc<Sites> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

#[derive(Debug)]
pub(crate) struct Sites {
    by_host: HostMap<usize>,
    default: usize,
    built: Vec<Built>,
    /// Those in which each TLS 1.3 handshake gets a key of its own.
    fresh_groups: Vec<Group>,
}

#[derive(Debug)]
struct Built {
    rules: ClientRules,
    /// In the order in which they are offered a client's hello.
    tcp: Vec<Config>,
    quic: Vec<Arc<rustls::ServerConfig>>,
}

impl Sites {
    fn new(settings: &ServerSettings) -> Result<Arc<Self>, Error> {
        let sites = &settings.sites;
        if settings.default_site >= sites.len()
            || sites.iter().any(|site| site.identities.is_empty())
        {
            return Err(Error::new(
                "a server needs a default site, and each site a certificate",
            ));
        }
        let builder = Builder::new(settings)?;
        let (mut by_host, mut built) = (HostMap::default(), Vec::new());
        for (index, site) in sites.iter().enumerate() {
            for host in &site.hosts {
                if by_host
                    .insert(host, index)
                    .is_some_and(|other| other != index)
                {
                    return Err(Error::new(format!(
                        "two sites have the host {host}; leave it to one"
                    )));
                }
            }
            built.push(builder.site(site)?);
        }
        Ok(Arc::new(Self {
            by_host,
            default: settings.default_site,
            built,
            fresh_groups: builder.fresh_groups(),
        }))
    }

    pub(crate) fn quic(&self, site: usize) -> &[Arc<rustls::ServerConfig>] {
        &self.built[site].quic
    }

    pub(crate) fn find(&self, hello: &Hello) -> usize {
        let named = hello.name.as_ref().and_then(|name| self.by_host.get(name));
        *named.unwrap_or(&self.default)
    }
}

impl Dispatch for Sites {
    fn site(&self, records: &[u8]) -> Option<usize> {
        match self.built.len() {
            1 => Some(0),
            _ => Some(self.find(&Hello::in_records(records)?)),
        }
    }

    fn client_rules(&self, site: usize) -> ClientRules {
        self.built[site].rules
    }

    fn queue_share(&self, records: &[u8]) -> Option<WaitingShare> {
        let mut shares = hello::key_shares(records)?;
        let (group, share) = shares.find(|(group, _)| self.fresh_groups.contains(group))?;
        WaitingShare::new(group, share)
    }

    fn start(&self, site: usize, attempt: usize) -> Option<io::Result<Running>> {
        Some(match self.built[site].tcp.get(attempt)? {
            Config::Rustls(config) => rustls::ServerConnection::new(config.clone())
                .map(|tls| Running::Rustls(tls.into()))
                .map_err(io::Error::other),
            Config::Classic(config) => Ok(Running::Classic(tls_classic::Connection::server(
                config.clone(),
            ))),
        })
    }
}
