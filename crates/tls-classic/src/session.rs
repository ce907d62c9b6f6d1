//! What resumption keeps of a handshake.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rustls::pki_types::{CertificateDer, ServerName};
use tls_suites::catalogue::{Suite, Version};
use zeroize::Zeroizing;

use crate::error::Result;
use crate::handshake::{read_chain, write_chain};
use crate::secrets::MasterSecret;
use crate::verify::VerifiesPeer;
use crate::wire::{Reader, Writer};

/// The longest life that RFC 5246, appendix F.1.4, suggests.
pub(crate) const DEFAULT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Starts a stored session, and ends with the format's version. rustls may share the store or the
/// ticket keys, and neither engine can read the other's sessions.
const FORMAT: &[u8] = b"tls-classic\x01";

/// What a client needs to resume. Clones are cheap, and any number of connections may use one.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<ClientSession>);

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("name", &self.0.name)
            .field("suite", &self.0.core.suite)
            .finish_non_exhaustive()
    }
}

pub(crate) struct ClientSession {
    pub(crate) core: SessionCore,
    pub(crate) name: ServerName<'static>,
    /// Resuming skips verification, so it must be the verifier that passed this server.
    pub(crate) verifier: Weak<dyn VerifiesPeer>,
    /// The server remembers who we were, so we must still be the same.
    pub(crate) identity: Option<Weak<pki::Identity>>,
    pub(crate) expires: Instant,
    pub(crate) id: Vec<u8>,
    pub(crate) ticket: Vec<u8>,
}

/// What both sides keep.
#[derive(Clone)]
pub(crate) struct SessionCore {
    pub(crate) version: Version,
    pub(crate) suite: Suite,
    pub(crate) extended_master_secret: bool,
    pub(crate) master: MasterSecret,
    pub(crate) peer_certificates: Vec<CertificateDer<'static>>,
}

/// What a server puts in its store, or seals in a ticket.
pub(crate) struct ServerSession {
    pub(crate) core: SessionCore,
    /// Empty if the client sent none.
    pub(crate) server_name: String,
    /// In seconds since 1970, since a ticket may go to another machine.
    pub(crate) created: u64,
}

impl ServerSession {
    pub(crate) fn encode(&self) -> Zeroizing<Vec<u8>> {
        let mut out = Zeroizing::new(FORMAT.to_vec());
        out.u16(self.core.version.id());
        out.u16(self.core.suite.id());
        out.push(self.core.extended_master_secret.into());
        out.extend(self.created.to_be_bytes());
        out.vector::<1>(self.server_name.as_bytes());
        write_chain(self.core.peer_certificates.iter(), &mut out);
        // The secret goes last, so that growing the vector leaves no copy of it behind.
        out.extend_from_slice(&*self.core.master.0);
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        Reader::whole(bytes.strip_prefix(FORMAT)?, Self::read).ok()?
    }

    fn read(fields: &mut Reader<'_>) -> Result<Option<Self>> {
        let names = Version::from_id(fields.u16()?).zip(Suite::from_id(fields.u16()?));
        let extended_master_secret = fields.u8()? != 0;
        let created = u64::from_be_bytes(fields.array()?);
        let server_name = String::from_utf8_lossy(fields.vector::<1>()?).into_owned();
        let peer_certificates = read_chain(fields)?;
        let master = MasterSecret(fields.array()?.into());
        Ok(names.map(|(version, suite)| Self {
            core: SessionCore {
                version,
                suite,
                extended_master_secret,
                master,
                peer_certificates,
            },
            server_name,
            created,
        }))
    }
}

pub(crate) fn unix_time() -> u64 {
    (SystemTime::now().duration_since(UNIX_EPOCH)).map_or(0, |time| time.as_secs())
}
