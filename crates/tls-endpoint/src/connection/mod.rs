//! One side of a TLS connection on either engine, without I/O.

mod drive;
mod engine;
mod input;
mod opening;

use std::fmt;
use std::io::{self, IoSlice, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rustls::pki_types::CertificateDer;
use tls_classic::wire::content;
use tls_suites::catalogue::{KeyType, Version};
use tokio::io::ReadBuf;

pub use self::drive::handshake_in_memory;
use self::engine::Fed;
pub(crate) use self::engine::Running;
use self::input::Input;
use self::opening::Opening;
pub(crate) use self::opening::{Dispatch, MAX_HELLO, is_verdict_on_hello};
use crate::fault::Demands;
use crate::notes::Notes;
use crate::sessions::Store;
use crate::{ClientRules, EarlyData, Fault, HandshakeBytes, Negotiated};

/// Responses are large. Requests are small, and a server has to bound each connection's memory.
const CLIENT_READ: usize = 64 * 1024;
const SERVER_READ: usize = 4 * 1024;

const MAX_RECORD: usize = 16 * 1024;
/// A TLS 1.3 record's header, inner type and tag.
const RECORD_OVERHEAD: usize = 5 + 1 + 16;

/// One side of a TLS connection. The caller moves bytes between it and the network.
pub struct Connection {
    engine: Running,
    input: Input,
    notes: Notes,
    opening: Option<Opening>,
    client: Option<ClientSide>,
    client_rules: ClientRules,
    /// All that went to the wire and to the engine.
    bytes: HandshakeBytes,
    hello_retried: bool,
    negotiated: Option<Negotiated>,
}

struct ClientSide {
    store: Arc<Store>,
    demands: Arc<Demands>,
    /// To send again if the server refuses it.
    early_data: Vec<u8>,
    early_record_bytes: usize,
    is_answered: bool,
    was_asked_to_renegotiate: bool,
    outcome: Option<Outcome>,
}

/// The end of a client's handshake, for an owner that hands the connection on before then, as one
/// that sends early data does.
#[derive(Clone, Debug, Default)]
pub struct Outcome(Arc<OnceLock<(Instant, Negotiated)>>);

impl Outcome {
    /// When the handshake ended and what it agreed, once it has.
    pub fn get(&self) -> Option<(Instant, Negotiated)> {
        self.0.get().copied()
    }

    pub(crate) fn set(&self, agreed: Negotiated) {
        self.0.get_or_init(|| (Instant::now(), agreed));
    }
}

impl Connection {
    /// Reads once from `wire`, and returns a count that is 0 at its end. Call [`Self::process`] next.
    pub fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        self.input.read(wire)
    }

    /// For a server that has read several connections' hellos and processed none: lets this one's
    /// key exchange share a batch with the others', on this thread. Says whether it may.
    pub fn join_batch(&mut self) -> bool {
        (self.opening.as_mut()).is_some_and(|opening| opening.queue_share(self.input.peek()))
    }

    /// Acts on the records read so far, up to the first that holds plaintext.
    ///
    /// The error's source is a [`Fault`] on a client, and the engine's own error on a server.
    pub fn process(&mut self) -> io::Result<()> {
        while !self.input.is_empty() {
            let fed = self.feed().map_err(|error| self.explain(error))?;
            if fed.peer_closed {
                break;
            }
            if fed.has_plaintext && !self.input.is_empty() {
                return Ok(());
            }
        }
        self.input.clear();
        Ok(())
    }

    /// Whether records are waiting to be sent.
    pub fn wants_write(&self) -> bool {
        self.engine.wants_write()
    }

    /// Writes once to `wire`, and returns the count.
    pub fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        let count = self.engine.write_tls(wire)?;
        self.bytes.sent = self.bytes.sent.wrapping_add(count);
        Ok(count)
    }

    /// Whether the peer's Finished has yet to come. Data that a server reads until then is early
    /// data.
    pub fn is_handshaking(&self) -> bool {
        self.engine.is_handshaking()
    }

    /// What the handshake agreed, once it has ended or a server has accepted early data.
    pub fn negotiated(&self) -> Option<Negotiated> {
        self.negotiated
    }

    /// Whether a client may write before its handshake ends. If the server refuses that data, the
    /// connection sends it again by itself.
    pub fn can_write_early(&mut self) -> bool {
        self.client.is_some() && self.engine.early_output().is_some()
    }

    /// A handle that will tell of the end of a client's handshake.
    pub fn outcome(&mut self) -> Outcome {
        let client = self.client.as_mut();
        client.map_or_else(Outcome::default, |client| {
            client.outcome.get_or_insert_default().clone()
        })
    }

    /// Moves decrypted data to `buffer`: none after close_notify, and `WouldBlock` if more
    /// records are needed.
    pub fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        match self.read_decrypted(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.input.is_empty() => {
                self.process()?;
                self.read_decrypted(buffer)
            }
            read => read,
        }
    }

    /// Encrypts the start of `data`, which is 64 KiB at most, and returns how much it took. That is
    /// 0 if the handshake must end first, or if the waiting records must leave.
    pub fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        if self.negotiated.is_some() {
            return self.engine.write_plaintext(data);
        }
        let first = data.iter().find(|part| !part.is_empty());
        let (Some(client), Some(mut early), Some(first)) =
            (&mut self.client, self.engine.early_output(), first)
        else {
            return Ok(0);
        };
        let count = early.write(first)?;
        client.early_data.extend_from_slice(&first[..count]);
        client.early_record_bytes += count + RECORD_OVERHEAD * count.div_ceil(MAX_RECORD);
        Ok(count)
    }

    /// Queues close_notify.
    pub fn close(&mut self) {
        self.engine.close();
    }

    /// The chain that the peer showed, in this handshake or the one resumed.
    pub fn peer_certificates(&self) -> &[CertificateDer<'static>] {
        match &self.engine {
            Running::Undecided => &[],
            Running::Rustls(tls) => tls.peer_certificates().unwrap_or_default(),
            Running::Classic(tls) => tls.peer_certificates(),
        }
    }

    /// On the rustls engine: the key with which this side signed, and the key of each signature
    /// that it checked, the handshake's last.
    pub fn signatures(&self) -> (Option<KeyType>, &[KeyType]) {
        (self.notes.own.key_type, &self.notes.verified)
    }

    /// On the classic engine: the messages and operations, if a trace was asked for.
    pub fn trace(&self) -> Option<&tls_classic::Trace> {
        match &self.engine {
            Running::Classic(tls) => tls.trace(),
            Running::Undecided | Running::Rustls(_) => None,
        }
    }

    pub(crate) fn client(engine: Running, store: Arc<Store>, demands: Arc<Demands>) -> Self {
        let mut connection = Self::new(engine, CLIENT_READ);
        connection.client = Some(ClientSide {
            store,
            demands,
            early_data: Vec::new(),
            early_record_bytes: 0,
            is_answered: false,
            was_asked_to_renegotiate: false,
            outcome: None,
        });
        connection
    }

    pub(crate) fn server(server: Arc<dyn Dispatch>) -> Self {
        let mut connection = Self::new(Running::Undecided, SERVER_READ);
        connection.opening = Some(Opening::new(server));
        connection
    }

    /// The error for a wire that ended without close_notify.
    pub(crate) fn cut_off(&self) -> io::Error {
        let message = match &self.client {
            Some(client) if client.was_asked_to_renegotiate => {
                return Fault::renegotiation().into();
            }
            Some(client) if !client.is_answered => format!(
                "the server closed the connection without answering the hello; unless it is overloaded, {}",
                client.demands.what_it_lacks()
            ),
            _ => "the peer closed the connection without close_notify".into(),
        };
        io::Error::new(io::ErrorKind::UnexpectedEof, message)
    }

    fn new(engine: Running, read_size: usize) -> Self {
        Self {
            engine,
            input: Input::new(read_size),
            notes: Notes::default(),
            opening: None,
            client: None,
            client_rules: ClientRules::default(),
            bytes: HandshakeBytes::default(),
            hello_retried: false,
            negotiated: None,
        }
    }

    fn feed(&mut self) -> io::Result<Fed> {
        let (piece, kind) = self.input.next_piece();
        let is_handshaking = self.engine.is_handshaking();
        if let Some(client) = self.client.as_mut().filter(|_| kind == content::HANDSHAKE) {
            client.is_answered = true;
            // TLS 1.3 hides the type of its later messages, and the others have no other kind.
            client.was_asked_to_renegotiate |= !is_handshaking;
        }
        if !is_handshaking {
            return self.engine.feed(piece);
        }
        self.bytes.received += piece.len();
        let fed = self.notes.during(|| match &mut self.opening {
            Some(opening) => opening.feed(&mut self.engine, piece),
            None => self.engine.feed(piece),
        })?;
        if let Some(rules) = self
            .opening
            .as_ref()
            .and_then(|one| one.settled(&self.engine))
        {
            (self.client_rules, self.opening) = (rules, None);
        }
        self.hello_retried |= self.engine.is_retrying();
        let is_agreed = !self.engine.is_handshaking() || self.engine.early_input().is_some();
        if is_agreed && self.negotiated.is_none() {
            self.finish(fed.bytes_to_write)?;
        }
        Ok(fed)
    }

    fn finish(&mut self, mut unsent: usize) -> io::Result<()> {
        let unknown =
            || io::Error::other("the engine agreed on a suite that is not in the catalogue");
        let mut agreed = self.engine.negotiated(&self.notes).ok_or_else(unknown)?;
        let is_server = matches!(self.engine, Running::Rustls(rustls::Connection::Server(_)));
        if is_server && agreed.version == Version::Tls13 && !self.engine.is_handshaking() {
            // It has just queued its ticket.
            unsent = 0;
        }
        (agreed.bytes, agreed.hello_retried) = (self.bytes, self.hello_retried);
        agreed.bytes.sent += unsent;
        (agreed.client_rules, self.notes.leaf) = (self.client_rules, None);
        if let Some(client) = &mut self.client {
            let early_data = std::mem::take(&mut client.early_data);
            agreed.bytes.sent -= client.early_record_bytes;
            if early_data.is_empty() {
                agreed.early_data = EarlyData::NotSent;
            } else if agreed.early_data != EarlyData::Accepted {
                agreed.early_data = EarlyData::Refused;
                self.engine.write_plaintext(&[IoSlice::new(&early_data)])?;
            }
            client.store.complete(&mut agreed);
            client.demands.check(&agreed)?;
            if let Running::Classic(tls) = &self.engine {
                client.store.lock().classic = tls.session();
            }
            if let Some(outcome) = &client.outcome {
                outcome.set(agreed);
            }
        }
        self.negotiated = Some(agreed);
        Ok(())
    }

    fn read_decrypted(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        if let Some(mut early) = self.engine.early_input() {
            let count = early.read(buffer.initialize_unfilled())?;
            if count > 0 {
                buffer.advance(count);
                return Ok(());
            }
        }
        self.engine.read_plaintext(buffer)
    }

    fn explain(&self, error: io::Error) -> io::Error {
        match (&self.client, error.get_ref()) {
            (Some(client), _) if client.was_asked_to_renegotiate => Fault::renegotiation().into(),
            (Some(client), Some(source)) if !source.is::<Fault>() => {
                let is_agreed = self.negotiated.is_some() || self.notes.peer.key_type.is_some();
                client.demands.explain(source, is_agreed).into()
            }
            _ => error,
        }
    }
}

/// For a client that is configured by hand. It reports no key type or scheme.
impl From<rustls::ClientConnection> for Connection {
    fn from(tls: rustls::ClientConnection) -> Self {
        Self::new(Running::Rustls(tls.into()), CLIENT_READ)
    }
}

/// For a side that is configured by hand.
impl From<tls_classic::Connection> for Connection {
    fn from(tls: tls_classic::Connection) -> Self {
        Self::new(Running::Classic(tls), CLIENT_READ)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("negotiated", &self.negotiated)
            .finish_non_exhaustive()
    }
}
