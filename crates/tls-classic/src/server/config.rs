//! A server's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rsa_core::dh;
use rustls::KeyLog;
use rustls::server::{ProducesTickets, StoresServerSessions};
use tls_suites::catalogue::{Group, SignatureScheme, Suite, Version};

use crate::exchange::ReusedKeys;
use crate::handshake::{default_groups, default_suites};
use crate::identity::ResolvesIdentity;
use crate::session::DEFAULT_LIFETIME;
use crate::signature::default_schemes;
use crate::verify::VerifiesPeer;

/// A server's settings. Lists go from best to worst, and what this engine lacks is passed over.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerConfig {
    /// Gives the certificates.
    pub resolver: Arc<dyn ResolvesIdentity>,
    /// The versions to accept. The default is TLS 1.2.
    pub versions: Vec<Version>,
    /// Whether another engine serves TLS 1.3 on this port. Each hello then says so, which lets a
    /// client notice that it was pushed down to this engine.
    pub tls13_available: bool,
    /// The suites to accept. The default is ECDHE with AES-128-GCM.
    pub suites: Vec<Suite>,
    /// Whether the client's order of suites wins. By default ours does.
    pub prefer_client_order: bool,
    /// The groups for ephemeral keys, of which the client's favourite is used. The default is
    /// X25519, P-256, P-384 and P-521. With no finite field in the list, DHE uses ffdhe2048.
    pub groups: Vec<Group>,
    /// Parameters to use for every DHE handshake, whichever groups the client names.
    pub dh_parameters: Option<dh::Group>,
    /// The signatures to make and accept in TLS 1.2. The default is all but those with SHA-1.
    pub signature_schemes: Vec<SignatureScheme>,
    /// If set, clients are asked for a certificate, which this judges.
    ///
    /// A resumed session keeps the verdict of its first handshake. When the verifier changes,
    /// change the store and the ticket keys too.
    pub client_verifier: Option<Arc<dyn VerifiesPeer>>,
    /// Whether a client that is asked may go on without a certificate. By default it may not.
    pub client_certificate_optional: bool,
    /// Keeps sessions for resumption by ID. The default is none.
    pub session_store: Option<Arc<dyn StoresServerSessions>>,
    /// Seals sessions into tickets, for clients that ask. The default is none.
    pub ticketer: Option<Arc<dyn ProducesTickets>>,
    /// How long after its full handshake a session may be resumed. The default is a day. It also
    /// ends when the client's certificate expires.
    pub session_lifetime: Duration,
    /// How long connections may share an ephemeral key. By default each makes its own.
    ///
    /// Sharing weakens forward secrecy, and with DHE it lets the Raccoon timing attack in. Keys
    /// in `dh_parameters` of unknown order are never shared.
    pub ephemeral_key_lifetime: Option<Duration>,
    /// The protocols to accept by ALPN. With none, the client's list is ignored.
    pub alpn_protocols: Vec<Vec<u8>>,
    /// Where master secrets go, for decrypting a capture.
    pub key_log: Option<Arc<dyn KeyLog>>,
    /// Whether each connection keeps a [`Trace`](crate::Trace).
    pub trace: bool,
    pub(super) reused_keys: ReusedKeys,
}

impl ServerConfig {
    /// Safe settings that take certificates from `resolver`.
    pub fn new(resolver: Arc<dyn ResolvesIdentity>) -> Self {
        Self {
            resolver,
            versions: vec![Version::Tls12],
            tls13_available: false,
            suites: default_suites(),
            prefer_client_order: false,
            groups: default_groups(),
            dh_parameters: None,
            signature_schemes: default_schemes(),
            client_verifier: None,
            client_certificate_optional: false,
            session_store: None,
            ticketer: None,
            session_lifetime: DEFAULT_LIFETIME,
            ephemeral_key_lifetime: None,
            alpn_protocols: Vec::new(),
            key_log: None,
            trace: false,
            reused_keys: ReusedKeys::default(),
        }
    }
}

impl fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerConfig")
            .field("versions", &self.versions)
            .field("suites", &self.suites)
            .field("groups", &self.groups)
            .finish_non_exhaustive()
    }
}
