//! A client's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use pki::Identity;
use rustls::KeyLog;
use tls_suites::catalogue::{Group, SignatureScheme, Suite, Version};

use crate::exchange::ReusedKeys;
use crate::handshake::{default_groups, default_suites};
use crate::signature::default_schemes;
use crate::verify::VerifiesPeer;

/// A client's settings. Lists go from best to worst, and what this engine lacks is passed over.
#[derive(Clone)]
#[non_exhaustive]
pub struct ClientConfig {
    /// Judges the server's certificate.
    pub verifier: Arc<dyn VerifiesPeer>,
    /// The versions to accept. The default is TLS 1.2.
    pub versions: Vec<Version>,
    /// The suites to offer. The default is ECDHE with AES-128-GCM.
    pub suites: Vec<Suite>,
    /// The groups to offer. The default is X25519, P-256, P-384 and P-521.
    pub groups: Vec<Group>,
    /// More curves that the server's certificate may be on. The default is P-256, P-384 and P-521.
    ///
    /// TLS has one list for both purposes, so these are offered after `groups`, and a server may
    /// choose one for the key exchange too.
    pub certificate_curves: Vec<Group>,
    /// The signatures to accept and make in TLS 1.2. The default is all but those with SHA-1.
    pub signature_schemes: Vec<SignatureScheme>,
    /// The smallest DHE prime to accept. The default is 2048.
    pub min_dh_bits: usize,
    /// The certificate to show if the server asks for one.
    pub identity: Option<Arc<Identity>>,
    /// Whether to ask for a ticket, as by default. Without one, sessions resume by ID.
    pub tickets: bool,
    /// How long connections may share an ephemeral key. By default each makes its own.
    pub ephemeral_key_lifetime: Option<Duration>,
    /// The protocols to offer by ALPN: up to 32, of 1 to 255 bytes each.
    pub alpn_protocols: Vec<Vec<u8>>,
    /// Where master secrets go, for decrypting a capture.
    pub key_log: Option<Arc<dyn KeyLog>>,
    /// Whether each connection keeps a [`Trace`](crate::Trace).
    pub trace: bool,
    pub(super) reused_keys: ReusedKeys,
}

impl ClientConfig {
    /// Safe settings that trust what `verifier` accepts.
    pub fn new(verifier: Arc<dyn VerifiesPeer>) -> Self {
        Self {
            verifier,
            versions: vec![Version::Tls12],
            suites: default_suites(),
            groups: default_groups(),
            certificate_curves: vec![Group::P256, Group::P384, Group::P521],
            signature_schemes: default_schemes(),
            min_dh_bits: 2048,
            identity: None,
            tickets: true,
            ephemeral_key_lifetime: None,
            alpn_protocols: Vec::new(),
            key_log: None,
            trace: false,
            reused_keys: ReusedKeys::default(),
        }
    }
}

impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientConfig")
            .field("versions", &self.versions)
            .field("suites", &self.suites)
            .field("groups", &self.groups)
            .finish_non_exhaustive()
    }
}
