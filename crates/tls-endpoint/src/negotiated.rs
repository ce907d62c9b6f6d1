//! What a handshake agreed.

use rustls::{CommonState, HandshakeKind};
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Suite, Version};

use crate::notes::Signature;

/// What a handshake really agreed.
///
/// When a handshake resumes, a client reports the key and scheme of the one that made the session,
/// and before TLS 1.3 its group too. A server then reports none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Negotiated {
    /// The engine that ran it.
    pub engine: Engine,
    /// The protocol version.
    pub version: Version,
    /// The cipher suite.
    pub suite: Suite,
    /// The group of the key exchange. RSA key transport has none.
    pub group: Option<Group>,
    /// The type of the server's key.
    pub key_type: Option<KeyType>,
    /// How the server signed. TLS before 1.2 and suites without forward secrecy name no scheme.
    pub signature_scheme: Option<SignatureScheme>,
    /// Whether an earlier session was resumed.
    pub resumed: bool,
    /// Whether the server asked for another key share, which cost a round trip.
    pub hello_retried: bool,
    /// What became of the client's early data.
    pub early_data: EarlyData,
    /// What ALPN chose.
    pub protocol: Option<Protocol>,
    /// Whether the peer proved a certificate, now or in the resumed session.
    pub peer_certified: bool,
    /// On a server, the rules for client certificates that the client has met.
    pub client_rules: ClientRules,
    /// The size of the handshake.
    pub bytes: HandshakeBytes,
}

impl Negotiated {
    pub(crate) fn of_rustls(tls: &CommonState, server: Signature) -> Option<Self> {
        let version = Version::from_id(tls.protocol_version()?.into())?;
        let suite = Suite::from_id(tls.negotiated_cipher_suite()?.suite().into())?;
        let group = tls.negotiated_key_exchange_group();
        Some(Self {
            group: group.and_then(|group| Group::from_id(group.name().into())),
            key_type: server.key_type,
            signature_scheme: server.scheme,
            resumed: tls.handshake_kind() == Some(HandshakeKind::Resumed),
            protocol: Protocol::from_alpn(tls.alpn_protocol()),
            peer_certified: tls.peer_certificates().is_some(),
            ..Self::new(Engine::Rustls, version, suite)
        })
    }

    /// A full handshake of which nothing more is known yet.
    pub(crate) fn new(engine: Engine, version: Version, suite: Suite) -> Self {
        Self {
            engine,
            version,
            suite,
            group: None,
            key_type: None,
            signature_scheme: None,
            resumed: false,
            hello_retried: false,
            early_data: EarlyData::NotSent,
            protocol: None,
            peer_certified: false,
            client_rules: ClientRules::default(),
            bytes: HandshakeBytes::default(),
        }
    }
}

/// A handshake's bytes up to both Finished messages, without early data or TLS 1.3's tickets.
///
/// Over TCP these are whole records. QUIC has no records, so there they are the bare messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HandshakeBytes {
    /// From this side.
    pub sent: usize,
    /// From the peer.
    pub received: usize,
}

/// What became of data sent with the client's hello.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EarlyData {
    /// There was none. A server says this of refused data too, which it never reads.
    NotSent,
    /// The server took it.
    Accepted,
    /// The server dropped it, so it has to go again after the handshake.
    Refused,
}

/// Stands for a site's client CAs and whether it demands a certificate. Equal rules compare equal,
/// across sites and reloads. The default is that of a site which asks for no certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClientRules(pub(crate) [u8; 16]);

/// What runs over a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    /// HTTP/1.0.
    Http10,
    /// HTTP/1.1.
    Http11,
    /// HTTP/2.
    Http2,
    /// HTTP/3, which needs QUIC.
    Http3,
}

impl Protocol {
    /// Its name in ALPN.
    pub fn alpn(self) -> &'static [u8] {
        match self {
            Self::Http10 => b"http/1.0",
            Self::Http11 => b"http/1.1",
            Self::Http2 => b"h2",
            Self::Http3 => b"h3",
        }
    }

    pub(crate) fn from_alpn(name: Option<&[u8]>) -> Option<Self> {
        let all = [Self::Http10, Self::Http11, Self::Http2, Self::Http3];
        all.into_iter().find(|known| Some(known.alpn()) == name)
    }
}
