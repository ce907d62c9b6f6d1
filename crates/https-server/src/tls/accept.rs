//! Starting a connection on the first configuration that accepts the client's hello.

use std::cell::RefCell;
use std::io::{self, IoSlice, Read, Write};
use std::rc::Rc;
use std::sync::{Arc, PoisonError, RwLock};

use tls_endpoint::{Negotiated, Session, Socket, TlsStream};
use tokio::io::ReadBuf;

use crate::connection::SharedTransport;

/// A longer hello gets the first configuration's answer.
const MAX_RECORDED: usize = 16 * 1024;

/// One engine with its settings.
pub(super) enum Config {
    Rustls(Arc<rustls::ServerConfig>),
    Classic(Arc<tls_classic::ServerConfig>),
}

/// The configurations that new connections get, never none. Those under way keep theirs.
#[derive(Clone)]
pub(crate) struct CurrentEngines(Arc<RwLock<Arc<[Config]>>>);

impl CurrentEngines {
    pub(crate) fn accept(&self, socket: Socket) -> io::Result<SharedTransport> {
        let configs = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let session = FirstToAccept {
            current: configs[0].start()?,
            fallback: Fallback::new(configs, 1, Vec::new()),
        };
        Ok(Rc::new(RefCell::new(TlsStream::new(session, socket))))
    }

    pub(super) fn new(configs: Vec<Config>) -> Self {
        Self(Arc::new(RwLock::new(configs.into())))
    }

    pub(super) fn replace(&self, configs: Vec<Config>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = configs.into();
    }
}

impl Config {
    fn start(&self) -> io::Result<Box<dyn Session>> {
        Ok(match self {
            Self::Rustls(config) => {
                Box::new(rustls::ServerConnection::new(config.clone()).map_err(io::Error::other)?)
            }
            Self::Classic(config) => Box::new(tls_classic::Connection::server(config.clone())),
        })
    }
}

/// A refused hello is replayed to the next configuration, and the client sees only the last
/// answer. A refusal comes before any public-key work.
struct FirstToAccept {
    current: Box<dyn Session>,
    /// Until the hello is answered, or no configuration is left.
    fallback: Option<Fallback>,
}

struct Fallback {
    configs: Arc<[Config]>,
    next: usize,
    seen: Vec<u8>,
}

impl Fallback {
    fn new(configs: Arc<[Config]>, next: usize, seen: Vec<u8>) -> Option<Self> {
        (next < configs.len()).then_some(Self {
            configs,
            next,
            seen,
        })
    }
}

impl FirstToAccept {
    fn replay(&mut self, mut seen: &[u8]) -> io::Result<()> {
        while !seen.is_empty() && self.current.read_tls(&mut seen)? > 0 {
            self.current.process()?;
        }
        Ok(())
    }
}

impl Session for FirstToAccept {
    fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        self.fallback
            .take_if(|fallback| fallback.seen.len() > MAX_RECORDED);
        match &mut self.fallback {
            Some(Fallback { seen, .. }) => self.current.read_tls(&mut Recorder { wire, seen }),
            None => self.current.read_tls(wire),
        }
    }

    fn process(&mut self) -> io::Result<()> {
        let mut result = self.current.process();
        while let Some(fallback) = self.fallback.take_if(|_| refuses_hello(&result)) {
            self.current = fallback.configs[fallback.next].start()?;
            result = self.replay(&fallback.seen);
            self.fallback = Fallback::new(fallback.configs, fallback.next + 1, fallback.seen);
        }
        self.fallback.take_if(|_| self.current.wants_write());
        result
    }

    fn wants_write(&self) -> bool {
        self.current.wants_write()
    }

    fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        self.current.write_tls(wire)
    }

    fn is_handshaking(&self) -> bool {
        self.current.is_handshaking()
    }

    fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        self.current.read_plaintext(buffer)
    }

    fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        self.current.write_plaintext(data)
    }

    fn close(&mut self) {
        self.current.close();
    }

    fn negotiated(&self) -> Option<Negotiated> {
        self.current.negotiated()
    }
}

/// Only a verdict on the hello's content, which Finished protects, may pass a client on. Anyone on
/// the path can provoke other errors with a stray record, and so force the weaker engine.
fn refuses_hello(result: &io::Result<()>) -> bool {
    use rustls::Error::{General, NoApplicationProtocol, PeerIncompatible};
    let error = result.as_ref().err().and_then(io::Error::get_ref);
    // `General` is how rustls reports that the resolver gave no certificate.
    matches!(
        error.and_then(|error| error.downcast_ref()),
        Some(PeerIncompatible(_) | NoApplicationProtocol | General(_))
    )
}

struct Recorder<'a> {
    wire: &'a mut dyn Read,
    seen: &'a mut Vec<u8>,
}

impl Read for Recorder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.wire.read(buffer)?;
        self.seen.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}
