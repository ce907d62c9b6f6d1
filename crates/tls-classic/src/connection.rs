//! A connection without I/O: bytes in, bytes out.

use std::io::{self, IoSlice, Read, Write};
use std::sync::Arc;
use std::{fmt, mem};

use rustls::pki_types::{CertificateDer, ServerName};
use tls_suites::catalogue::{Group, KeyType, SignatureScheme, Suite, Version};

use crate::channel::{Channel, FATAL, Input, WARNING};
use crate::client::{Client, ClientConfig};
use crate::error::{Alert, Error, OUT_OF_ORDER, Result, ensure};
use crate::record::{Incoming, Record};
use crate::server::{Server, ServerConfig};
use crate::session::Session;
use crate::trace::{Side, Trace};
use crate::wire::{Reader, content, message};

/// The longest handshake message that we accept.
const MAX_MESSAGE: usize = 64 * 1024;
/// The most output that may wait before [`Connection::write_plaintext`] takes no more.
const MAX_PENDING: usize = 64 * 1024;
/// The most warnings, empty records and requests to renegotiate between two records of data.
const MAX_IDLE: u8 = 32;

/// One side of a TLS connection. The caller moves bytes between it and the network.
///
/// Send what [`write_tls`](Self::write_tls) gives for as long as
/// [`wants_write`](Self::wants_write) holds, after an error too: the last bytes are the alert.
/// Deadlines are the caller's job.
pub struct Connection {
    role: Role,
    channel: Channel,
    incoming: Incoming,
    /// The start of a handshake message whose end has not come.
    partial_message: Vec<u8>,
    /// The level of an alert whose description has not come.
    partial_alert: Option<u8>,
    /// How much of the output is already on the wire.
    written: usize,
    idle: u8,
    failure: Option<Error>,
    wire_ended: bool,
    peer_closed: bool,
    closed: bool,
}

/// What a handshake agreed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Negotiated {
    /// The protocol version.
    pub version: Version,
    /// The cipher suite.
    pub suite: Suite,
    /// The named group of the key exchange, static ECDH included. A resumed handshake has none.
    pub group: Option<Group>,
    /// The size of the prime, if the key exchange was DHE.
    pub dh_bits: Option<usize>,
    /// The type of the server's key. A resumed handshake has none.
    pub key_type: Option<KeyType>,
    /// How the server signed its ephemeral key, in TLS 1.2.
    pub signature_scheme: Option<SignatureScheme>,
    /// Whether an earlier session was resumed.
    pub resumed: bool,
    /// Whether the master secret is bound to the handshake (RFC 7627).
    pub extended_master_secret: bool,
    /// The protocol that ALPN chose.
    pub alpn_protocol: Option<Vec<u8>>,
    /// The name that the client sent, in lower case.
    pub server_name: Option<String>,
}

enum Role {
    Client(Box<Client>),
    Server(Box<Server>),
}

impl Connection {
    /// Starts a handshake with the server called `name`.
    ///
    /// `session` is offered for resumption, unless it has expired, or came from another name,
    /// verifier or identity, or has a version or suite that `config` lacks.
    pub fn client(
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        session: Option<Session>,
    ) -> Result<Self> {
        let mut channel = Channel::new(Side::Client, config.trace);
        let client = Client::start(config, name, session, &mut channel)?;
        channel.end_flight();
        Ok(Self::new(Role::Client(Box::new(client)), channel))
    }

    /// Waits for a client's hello.
    pub fn server(config: Arc<ServerConfig>) -> Self {
        let channel = Channel::new(Side::Server, config.trace);
        Self::new(Role::Server(Box::new(Server::new(config))), channel)
    }

    /// Reads once from `wire`, and returns the count. Call [`Self::process`] next.
    ///
    /// Fails if 36 KiB are already waiting to be processed or consumed.
    pub fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        let count = self.incoming.read_from(wire)?;
        self.wire_ended = count == 0;
        Ok(count)
    }

    /// Acts on the records read so far, up to the first that holds plaintext.
    pub fn process(&mut self) -> Result<()> {
        if self.failure.is_none()
            && let Err(error) = self.process_records()
        {
            self.fail(error);
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Whether records are waiting to be sent.
    pub fn wants_write(&self) -> bool {
        !self.channel.outgoing.is_empty()
    }

    /// How many bytes are waiting to be sent.
    pub fn bytes_to_write(&self) -> usize {
        self.channel.outgoing.len() - self.written
    }

    /// Offers all waiting records to `wire` in one write, and returns the count.
    pub fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        let outgoing = &mut self.channel.outgoing;
        let count = wire.write(&outgoing[self.written..])?;
        self.written += count;
        if self.written == outgoing.len() {
            outgoing.clear();
            self.written = 0;
        }
        Ok(count)
    }

    /// The peer's next plaintext, which stays until it is [consumed](Self::consume).
    ///
    /// It is empty once the peer has closed properly. The error is `WouldBlock` if more must be
    /// read from the wire, and `UnexpectedEof` if the wire ended without close_notify.
    pub fn plaintext(&mut self) -> io::Result<&[u8]> {
        self.process()?;
        match self.incoming.content() {
            [] if self.peer_closed => Ok(&[]),
            [] if self.wire_ended => Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the peer closed the connection without close_notify",
            )),
            [] => Err(io::ErrorKind::WouldBlock.into()),
            content => Ok(content),
        }
    }

    /// Drops `count` bytes from the start of [`Self::plaintext`].
    pub fn consume(&mut self, count: usize) {
        self.incoming.consume(count);
    }

    /// Encrypts the start of `parts`, and returns how many bytes it took. That is 0 while 64 KiB
    /// wait for [`Self::write_tls`].
    pub fn write_plaintext(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        if let Some(error) = &self.failure {
            return Err(error.clone().into());
        }
        if self.is_handshaking() || self.closed {
            let reason = "data can be sent only between the handshake and close_notify";
            return Err(io::Error::new(io::ErrorKind::NotConnected, reason));
        }
        self.channel.outgoing.drain(..mem::take(&mut self.written));
        let room = MAX_PENDING.saturating_sub(self.channel.outgoing.len());
        Ok(self.channel.send_data(parts, room))
    }

    /// Queues close_notify, once. The peer's data can still be read.
    pub fn close(&mut self) {
        self.send_last_alert(WARNING, Alert::CLOSE_NOTIFY);
    }

    /// Whether the handshake has yet to succeed.
    pub fn is_handshaking(&self) -> bool {
        self.channel.negotiated.is_none()
    }

    /// What the handshake agreed, once it has succeeded.
    pub fn negotiated(&self) -> Option<&Negotiated> {
        self.channel.negotiated.as_ref()
    }

    /// The chain that the peer proved, in this handshake or the one resumed, its own certificate
    /// first. It is empty until the handshake has succeeded.
    pub fn peer_certificates(&self) -> &[CertificateDer<'static>] {
        if self.is_handshaking() {
            return &[];
        }
        &self.channel.peer_certificates
    }

    /// A client's session for later connections, if the server offered to resume it.
    pub fn session(&self) -> Option<Session> {
        match &self.role {
            Role::Client(client) if self.failure.is_none() => client.session(),
            _ => None,
        }
    }

    /// The handshake so far, if the configuration asked for a trace.
    pub fn trace(&self) -> Option<&Trace> {
        self.channel.trace.as_ref()
    }

    fn new(role: Role, channel: Channel) -> Self {
        Self {
            role,
            channel,
            incoming: Incoming::default(),
            partial_message: Vec::new(),
            partial_alert: None,
            written: 0,
            idle: 0,
            failure: None,
            wire_ended: false,
            peer_closed: false,
            closed: false,
        }
    }

    fn process_records(&mut self) -> Result<()> {
        while self.incoming.content().is_empty() && !self.peer_closed {
            let Some(record) = self.incoming.next_record()? else {
                let reason = "the peer closed the connection during the handshake";
                let is_cut = self.wire_ended && self.is_handshaking();
                return ensure(!is_cut, Alert::DECODE_ERROR, reason);
            };
            self.process_record(&record)?;
        }
        Ok(())
    }

    fn process_record(&mut self, record: &Record) -> Result<()> {
        // A peer that refuses our version says so in a record of its own version.
        let is_refusal = record.kind == content::ALERT && self.is_handshaking();
        ensure(
            is_refusal || (self.channel.version).is_none_or(|ours| ours.id() == record.version),
            Alert::PROTOCOL_VERSION,
            "the peer sent a record of another version than was agreed",
        )?;
        if let (None, Some(trace)) = (&self.channel.negotiated, &mut self.channel.trace) {
            trace.bytes_received += record.wire_len();
        }
        self.incoming.open(record, &mut self.channel.opener)?;
        let is_empty = self.incoming.content().is_empty();
        let is_between_messages = self.partial_message.is_empty();
        match record.kind {
            content::APPLICATION_DATA if !self.is_handshaking() && is_between_messages => {
                if is_empty {
                    return self.count_idle();
                }
                self.idle = 0;
                Ok(())
            }
            content::HANDSHAKE if !is_empty => self.process_messages(),
            content::ALERT if !is_empty => self.process_alerts(),
            content::CHANGE_CIPHER_SPEC if is_between_messages => self.process_cipher_change(),
            _ => Err(OUT_OF_ORDER),
        }
    }

    fn process_messages(&mut self) -> Result<()> {
        let mut bytes = mem::take(&mut self.partial_message);
        bytes.extend_from_slice(self.incoming.take_content());
        let mut rest = &bytes[..];
        while let Some(header) = rest.get(..message::HEADER_LEN) {
            let len = Reader(&header[1..]).length::<3>()?;
            let reason = "the peer announced a handshake message of more than 64 KiB";
            ensure(len <= MAX_MESSAGE, Alert::ILLEGAL_PARAMETER, reason)?;
            let Some(encoded) = rest.split_off(..message::HEADER_LEN + len) else {
                break;
            };
            self.process_message(header[0], encoded)?;
        }
        bytes.drain(..bytes.len() - rest.len());
        if !bytes.is_empty() {
            self.partial_message = bytes;
        }
        Ok(())
    }

    fn process_message(&mut self, kind: u8, encoded: &[u8]) -> Result<()> {
        let body = &encoded[message::HEADER_LEN..];
        let asks_to_renegotiate = match self.channel.side {
            Side::Client => kind == message::HELLO_REQUEST && body.is_empty(),
            Side::Server => kind == message::CLIENT_HELLO && !self.is_handshaking(),
        };
        if !asks_to_renegotiate {
            self.channel.note_received(kind, encoded);
            return self.advance(Input::Message(kind, body));
        }
        // During a handshake the request is ignored (RFC 5246, section 7.4.1.1).
        if !self.is_handshaking() && !self.closed && self.channel.outgoing.len() < 2 * MAX_PENDING {
            self.channel.send_alert(WARNING, Alert::NO_RENEGOTIATION);
        }
        self.count_idle()
    }

    fn process_cipher_change(&mut self) -> Result<()> {
        let reason = "the peer sent a malformed ChangeCipherSpec";
        ensure(
            self.incoming.take_content() == [1],
            Alert::DECODE_ERROR,
            reason,
        )?;
        // Half an alert in the clear must not be completed under the new keys.
        if self.partial_alert.is_some() {
            return Err(OUT_OF_ORDER);
        }
        let sender = self.channel.side.peer();
        self.channel.note_message(sender, "ChangeCipherSpec", 1);
        self.advance(Input::ChangeCipherSpec)
    }

    fn advance(&mut self, input: Input<'_>) -> Result<()> {
        match &mut self.role {
            Role::Client(client) => client.advance(input, &mut self.channel)?,
            Role::Server(server) => server.advance(input, &mut self.channel)?,
        }
        self.channel.end_flight();
        Ok(())
    }

    fn process_alerts(&mut self) -> Result<()> {
        for byte in self.incoming.take_content().to_vec() {
            match (self.partial_alert.take(), Alert(byte)) {
                (None, _) => self.partial_alert = Some(byte),
                (Some(_), Alert::CLOSE_NOTIFY) if !self.is_handshaking() => {
                    self.peer_closed = true;
                    break;
                }
                (Some(WARNING), alert) if alert != Alert::CLOSE_NOTIFY => self.count_idle()?,
                (Some(_), alert) => return Err(Error::AlertReceived(alert)),
            }
        }
        Ok(())
    }

    fn count_idle(&mut self) -> Result<()> {
        self.idle += 1;
        let reason = "the peer sent more than 32 records in a row that carry nothing";
        ensure(self.idle <= MAX_IDLE, Alert::UNEXPECTED_MESSAGE, reason)
    }

    fn fail(&mut self, error: Error) {
        if let Some(alert) = error.alert() {
            self.send_last_alert(FATAL, alert);
        }
        if let Role::Server(server) = &self.role {
            server.forget_session();
        }
        self.closed = true;
        self.failure = Some(error);
    }

    fn send_last_alert(&mut self, level: u8, alert: Alert) {
        if !mem::replace(&mut self.closed, true) {
            self.channel.send_alert(level, alert);
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("side", &self.channel.side)
            .field("negotiated", &self.channel.negotiated)
            .finish_non_exhaustive()
    }
}
