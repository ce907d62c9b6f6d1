//! The server's state machine (RFC 5246, section 7.3).

mod config;
mod full;
mod hello;
mod resume;

use std::mem;
use std::sync::Arc;

use pki::Certificate;

pub use self::config::ServerConfig;
use self::full::Full;
use self::hello::{Answer, Offer};
use self::resume::Keeping;
use crate::channel::{Channel, Input};
use crate::error::{OUT_OF_ORDER, Result};
use crate::handshake::{Keyed, random};
use crate::verify::VerifiesPeer;
use crate::wire::{Reader, message};

pub(crate) struct Server {
    config: Arc<ServerConfig>,
    state: Expect,
    keeping: Keeping,
}

/// What must come next.
enum Expect {
    ClientHello,
    Certificate(Full, Arc<dyn VerifiesPeer>),
    KeyExchange(Full),
    CertificateVerify(Keyed, Certificate),
    ChangeCipherSpec(Keyed),
    Finished(Keyed),
    Nothing,
}

impl Server {
    pub(crate) fn new(config: Arc<ServerConfig>) -> Self {
        Self {
            config,
            state: Expect::ClientHello,
            keeping: Keeping::Nowhere,
        }
    }

    pub(crate) fn advance(&mut self, input: Input<'_>, channel: &mut Channel) -> Result<()> {
        use Input::{ChangeCipherSpec, Message};

        let config = &*self.config;
        self.state = match (mem::replace(&mut self.state, Expect::Nothing), input) {
            (Expect::ClientHello, Message(message::CLIENT_HELLO, body)) => {
                self.answer_hello(body, channel)?
            }
            (Expect::Certificate(mut full, verifier), Message(message::CERTIFICATE, body)) => {
                full.read_certificate(
                    body,
                    &*verifier,
                    config.client_certificate_optional,
                    channel,
                )?;
                Expect::KeyExchange(full)
            }
            (Expect::KeyExchange(full), Message(message::CLIENT_KEY_EXCHANGE, body)) => {
                match full.read_key_exchange(body, config, channel)? {
                    (keyed, Some(certificate)) => Expect::CertificateVerify(keyed, certificate),
                    (keyed, None) => Expect::ChangeCipherSpec(keyed),
                }
            }
            (
                Expect::CertificateVerify(keyed, certificate),
                Message(message::CERTIFICATE_VERIFY, body),
            ) => {
                full::check_proof(
                    body,
                    &certificate,
                    keyed.negotiated.version,
                    config,
                    channel,
                )?;
                Expect::ChangeCipherSpec(keyed)
            }
            (Expect::ChangeCipherSpec(mut keyed), ChangeCipherSpec) => {
                keyed.accept_cipher_change(channel);
                Expect::Finished(keyed)
            }
            (Expect::Finished(mut keyed), Message(message::FINISHED, body)) => {
                keyed.check_finished(body, channel)?;
                if !keyed.negotiated.resumed {
                    self.keeping.keep(&keyed, config, channel);
                    keyed.send_finished(channel);
                }
                channel.end_handshake(keyed.negotiated);
                Expect::Nothing
            }
            _ => return Err(OUT_OF_ORDER),
        };
        Ok(())
    }

    pub(crate) fn forget_session(&self) {
        self.keeping.forget(&self.config);
    }

    fn answer_hello(&mut self, body: &[u8], channel: &mut Channel) -> Result<Expect> {
        let config = &*self.config;
        let offer = Offer::read(body, config, channel)?;
        // One call to the system's generator serves both the random and the session ID.
        let entropy = random::<64>()?;
        let mut entropy = Reader(&entropy);
        let random = entropy.array()?;

        if let Some((session, keeping)) = resume::find(&offer)? {
            self.keeping = keeping;
            let answer = Answer {
                suite: session.core.suite,
                random,
                session_id: offer.hello.session_id,
                resumed: true,
                promises_ticket: false,
            };
            let agreed = offer.answer(answer, channel);
            channel.peer_certificates = session.core.peer_certificates;
            let mut keyed =
                agreed.with_master(session.core.master, config.key_log.as_deref(), channel)?;
            keyed.send_finished(channel);
            return Ok(Expect::ChangeCipherSpec(keyed));
        }

        let choice = offer.choose()?;
        self.keeping = Keeping::choose(&offer, entropy.0);
        let answer = Answer {
            suite: choice.suite,
            random,
            session_id: self.keeping.id(),
            resumed: false,
            promises_ticket: matches!(self.keeping, Keeping::Ticket),
        };
        let full = Full::start(offer.answer(answer, channel), choice, &offer, channel)?;
        Ok(match &config.client_verifier {
            Some(verifier) => Expect::Certificate(full, verifier.clone()),
            None => Expect::KeyExchange(full),
        })
    }
}
