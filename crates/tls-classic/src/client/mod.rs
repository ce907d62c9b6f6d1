//! The client's state machine (RFC 5246, section 7.3).

mod config;
mod full;
mod hello;

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;

pub use self::config::ClientConfig;
use self::full::Full;
use self::hello::{MAX_TICKET, Offer};
use crate::channel::{Channel, Input};
use crate::error::{Alert, OUT_OF_ORDER, Result, ensure};
use crate::handshake::{Agreed, Keyed};
use crate::session::{ClientSession, DEFAULT_LIFETIME, Session};
use crate::wire::{Reader, ServerHello, extension, message};

pub(crate) struct Client {
    offer: Offer,
    state: Expect,
    /// The ID in the ServerHello.
    session_id: Vec<u8>,
    ticket: Ticket,
}

/// What must come next.
enum Expect {
    ServerHello,
    Certificate(Agreed),
    RestOfFlight(Full),
    ChangeCipherSpec(Keyed),
    Finished(Keyed),
    /// The handshake is over, and this is the session to resume.
    Nothing(Option<Session>),
}

enum Ticket {
    NotPromised,
    Promised,
    Received(Vec<u8>, Duration),
}

impl Client {
    pub(crate) fn start(
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        session: Option<Session>,
        channel: &mut Channel,
    ) -> Result<Self> {
        Ok(Self {
            offer: Offer::send(config, name, session, channel)?,
            state: Expect::ServerHello,
            session_id: Vec::new(),
            ticket: Ticket::NotPromised,
        })
    }

    pub(crate) fn advance(&mut self, input: Input<'_>, channel: &mut Channel) -> Result<()> {
        use Input::{ChangeCipherSpec, Message};

        let awaits_ticket = matches!(self.ticket, Ticket::Promised);
        self.state = match (mem::replace(&mut self.state, Expect::Nothing(None)), input) {
            (Expect::ServerHello, Message(message::SERVER_HELLO, body)) => {
                self.read_hello(body, channel)?
            }
            (Expect::Certificate(agreed), Message(message::CERTIFICATE, body)) => {
                Expect::RestOfFlight(Full::from_certificate(agreed, body, &self.offer, channel)?)
            }
            (Expect::RestOfFlight(full), Message(kind, body)) => {
                self.read_flight(full, kind, body, channel)?
            }
            (state @ Expect::ChangeCipherSpec(_), Message(message::NEW_SESSION_TICKET, body))
                if awaits_ticket =>
            {
                self.ticket = read_ticket(body)?;
                state
            }
            (Expect::ChangeCipherSpec(mut keyed), ChangeCipherSpec) if !awaits_ticket => {
                keyed.accept_cipher_change(channel);
                Expect::Finished(keyed)
            }
            (Expect::Finished(keyed), Message(message::FINISHED, body)) => {
                self.finish(keyed, body, channel)?
            }
            _ => return Err(OUT_OF_ORDER),
        };
        Ok(())
    }

    pub(crate) fn session(&self) -> Option<Session> {
        match &self.state {
            Expect::Nothing(session) => session.clone(),
            _ => None,
        }
    }

    fn read_hello(&mut self, body: &[u8], channel: &mut Channel) -> Result<Expect> {
        let hello = ServerHello::parse(body)?;
        let agreed = self.offer.accept(&hello, channel)?;
        self.session_id = hello.session_id.to_vec();
        if hello.extensions.flag(extension::SESSION_TICKET)? {
            self.ticket = Ticket::Promised;
        }
        let now = &agreed.negotiated;
        let Some(session) = self.offer.session.as_ref().filter(|_| now.resumed) else {
            return Ok(Expect::Certificate(agreed));
        };
        let then = &session.core;
        let reason = "the server resumed a session with another version or suite";
        let is_same = (now.version, now.suite) == (then.version, then.suite);
        ensure(is_same, Alert::ILLEGAL_PARAMETER, reason)?;
        // RFC 7627, section 5.3.
        let reason = "the server resumed a session with another kind of master secret";
        let is_same = now.extended_master_secret == then.extended_master_secret;
        ensure(is_same, Alert::HANDSHAKE_FAILURE, reason)?;
        channel.peer_certificates = then.peer_certificates.clone();
        let key_log = self.offer.config.key_log.as_deref();
        (agreed.with_master(then.master.clone(), key_log, channel)).map(Expect::ChangeCipherSpec)
    }

    fn read_flight(
        &self,
        mut full: Full,
        kind: u8,
        body: &[u8],
        channel: &mut Channel,
    ) -> Result<Expect> {
        match (kind, full.needs_key_exchange()) {
            (message::SERVER_KEY_EXCHANGE, true) => {
                full.read_key_exchange(body, &self.offer, channel)?;
            }
            (message::CERTIFICATE_REQUEST, false) if !full.was_asked_for_certificate() => {
                full.read_request(body, &self.offer)?;
            }
            (message::SERVER_HELLO_DONE, false) => {
                Reader::whole(body, |_| Ok(()))?;
                return full
                    .respond(&self.offer, channel)
                    .map(Expect::ChangeCipherSpec);
            }
            _ => return Err(OUT_OF_ORDER),
        }
        Ok(Expect::RestOfFlight(full))
    }

    fn finish(&mut self, mut keyed: Keyed, body: &[u8], channel: &mut Channel) -> Result<Expect> {
        keyed.check_finished(body, channel)?;
        if keyed.negotiated.resumed {
            keyed.send_finished(channel);
        }
        let session = self.next_session(&keyed, channel);
        channel.end_handshake(keyed.negotiated);
        Ok(Expect::Nothing(session.map(Session)))
    }

    fn next_session(&mut self, keyed: &Keyed, channel: &Channel) -> Option<Arc<ClientSession>> {
        let resumed = self
            .offer
            .session
            .take()
            .filter(|_| keyed.negotiated.resumed);
        let (ticket, lifetime) = match mem::replace(&mut self.ticket, Ticket::NotPromised) {
            Ticket::Received(ticket, lifetime) if !ticket.is_empty() => (ticket, lifetime),
            _ if resumed.is_some() || self.session_id.is_empty() => return resumed,
            _ => (Vec::new(), DEFAULT_LIFETIME),
        };
        Some(Arc::new(ClientSession {
            core: keyed.session(channel),
            name: self.offer.name.clone(),
            verifier: Arc::downgrade(&self.offer.config.verifier),
            identity: self.offer.config.identity.as_ref().map(Arc::downgrade),
            // A new ticket does not make the server's certificate any more recently verified.
            expires: resumed.map_or(Instant::now() + lifetime, |session| session.expires),
            id: mem::take(&mut self.session_id),
            ticket,
        }))
    }
}

/// RFC 5077, section 3.3. A lifetime of zero says nothing.
fn read_ticket(body: &[u8]) -> Result<Ticket> {
    Reader::whole(body, |fields| {
        let lifetime = match u32::from_be_bytes(fields.array()?) {
            0 => DEFAULT_LIFETIME,
            seconds => DEFAULT_LIFETIME.min(Duration::from_secs(seconds.into())),
        };
        let ticket = Some(fields.vector::<2>()?).filter(|ticket| ticket.len() <= MAX_TICKET);
        Ok(Ticket::Received(
            ticket.unwrap_or_default().to_vec(),
            lifetime,
        ))
    })
}
