//! The same clients and servers over QUIC version 1, on [quinn].
//!
//! Name [`Protocol::Http3`](crate::Protocol::Http3) among a side's protocols, give quinn the
//! [`server_config`] or [`connect`] with it, and ask the connection what was [`negotiated`].

mod congestion;
mod keys;
mod session;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use quinn::crypto::{self, UnsupportedVersion};
use quinn::{
    ConnectError, ConnectionError, ConnectionId, EndpointConfig, MtuDiscoveryConfig, Side,
    TransportConfig,
};
use quinn_proto::transport_parameters::TransportParameters;
use rustls::pki_types::ServerName;
use rustls::quic::{ClientConnection, Version};
use tls_classic::Alert;

use self::session::{Role, Session};
use crate::client::Config;
use crate::fault::Demands;
use crate::sessions::Store;
use crate::{Client, Fault, Negotiated, Outcome, Server, Sessions};

const VERSION: u32 = 1;

/// Holds the longest message that rustls takes. quinn's own 16 KiB would fail a handshake as soon
/// as a packet of an ML-DSA chain is lost.
const CRYPTO_BUFFER: usize = 80 * 1024;

/// Finds the usual path's packet size with two probes where quinn's step takes four. Each probe
/// costs as much as a batch of ten packets, and most connections are short.
const MTU_STEP: u16 = 100;

/// An endpoint's settings, with QUIC version 1 alone.
pub fn endpoint_config() -> EndpointConfig {
    let mut config = EndpointConfig::default();
    config.supported_versions(vec![VERSION]);
    config
}

/// Transport settings with room for post-quantum chains, to start from.
pub fn transport() -> TransportConfig {
    let mut transport = TransportConfig::default();
    transport.crypto_buffer_size(CRYPTO_BUFFER);
    let mut discovery = MtuDiscoveryConfig::default();
    discovery.minimum_change(MTU_STEP);
    transport.mtu_discovery_config(Some(discovery));
    transport.congestion_controller_factory(Arc::new(congestion::Factory));
    transport
}

/// A configuration that follows `server` through each [`Server::replace`].
pub fn server_config(server: &Server, transport: Arc<TransportConfig>) -> quinn::ServerConfig {
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(Accepting(server.clone())));
    config.transport_config(transport);
    config
}

/// What the handshake agreed, once it has ended or a server has accepted early data.
pub fn negotiated(connection: &quinn::Connection) -> Option<Negotiated> {
    *connection.handshake_data()?.downcast().ok()?
}

/// The way to one server.
#[derive(Clone, Copy, Debug)]
pub struct Route<'a> {
    /// The socket to send from.
    pub endpoint: &'a quinn::Endpoint,
    /// The server's address.
    pub address: SocketAddr,
    /// Its name, to send and to verify.
    pub name: &'a ServerName<'static>,
    /// See [`transport`].
    pub transport: &'a Arc<TransportConfig>,
}

/// Starts a handshake that offers the last session, or forgets it and starts a full one.
///
/// With early data in the client's settings, [`quinn::Connecting::into_0rtt`] succeeds if the
/// session allows it. If the server then refuses, the streams opened so far fail, and their data
/// has to be sent again on new ones.
pub fn connect(
    client: &Client,
    route: Route<'_>,
    sessions: &mut Sessions,
    resume: bool,
) -> io::Result<(quinn::Connecting, Handshake)> {
    let Config::Rustls(shared, tls12) = &client.config else {
        return Err(Fault::Protocol("the classic engine does not run QUIC".into()).into());
    };
    sessions.prepare(resume);
    let handshake = Handshake {
        outcome: Outcome::default(),
        fault: Arc::default(),
        store: sessions.store.clone(),
        demands: client.demands.clone(),
    };
    let mut config = quinn::ClientConfig::new(Arc::new(Dialling {
        config: sessions.config(shared, *tls12),
        name: route.name.clone(),
        handshake: handshake.clone(),
    }));
    config.transport_config(route.transport.clone());
    match route
        .endpoint
        .connect_with(config, route.address, &route.name.to_str())
    {
        Ok(connecting) => Ok((connecting, handshake)),
        Err(error) => Err(handshake
            .fault
            .get()
            .cloned()
            .map_or_else(|| io::Error::other(error), Into::into)),
    }
}

/// How a client's handshake went.
#[derive(Clone, Debug)]
pub struct Handshake {
    /// When it ended, and what it agreed.
    pub outcome: Outcome,
    fault: Arc<OnceLock<Fault>>,
    store: Arc<Store>,
    demands: Arc<Demands>,
}

impl Handshake {
    /// The connection's error, with a [`Fault`] as its source if TLS was the cause.
    pub fn explain(&self, error: ConnectionError) -> io::Error {
        // RFC 9001, 4.8.
        let alert = match &error {
            ConnectionError::ConnectionClosed(close) => {
                u64::from(close.error_code).checked_sub(0x100)
            }
            _ => None,
        };
        match (
            self.fault.get(),
            alert.and_then(|code| u8::try_from(code).ok()),
        ) {
            (Some(fault), _) => fault.clone().into(),
            (None, Some(code)) => self
                .demands
                .explain_alert(Alert(code), self.outcome.get().is_some())
                .into(),
            (None, None) => error.into(),
        }
    }
}

struct Dialling {
    config: Arc<rustls::ClientConfig>,
    name: ServerName<'static>,
    handshake: Handshake,
}

impl crypto::ClientConfig for Dialling {
    fn start_session(
        self: Arc<Self>,
        _version: u32,
        _name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn crypto::Session>, ConnectError> {
        match ClientConnection::new(
            self.config.clone(),
            Version::V1,
            self.name.clone(),
            encode(parameters),
        ) {
            Ok(tls) => Ok(Session::new(
                Some(tls.into()),
                Role::Client(self.handshake.clone()),
            )),
            Err(error) => {
                self.handshake
                    .fault
                    .get_or_init(|| Fault::Protocol(error.to_string()));
                Err(ConnectError::UnsupportedVersion)
            }
        }
    }
}

struct Accepting(Server);

impl crypto::ServerConfig for Accepting {
    fn initial_keys(
        &self,
        version: u32,
        id: &ConnectionId,
    ) -> Result<crypto::Keys, UnsupportedVersion> {
        match version {
            VERSION => Ok(keys::initial(id, Side::Server)),
            _ => Err(UnsupportedVersion),
        }
    }

    fn retry_tag(&self, _version: u32, first: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        keys::retry_tag(first, [packet, &[]])
    }

    fn start_session(
        self: Arc<Self>,
        _version: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn crypto::Session> {
        Session::new(
            None,
            Role::Hello {
                sites: self.0.sites(),
                parameters: encode(parameters),
                seen: Vec::new(),
            },
        )
    }
}

fn encode(parameters: &TransportParameters) -> Vec<u8> {
    let mut encoded = Vec::new();
    parameters.write(&mut encoded);
    encoded
}
