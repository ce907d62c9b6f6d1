//! Keeping sessions and finding them again, by ID or by ticket (RFC 5077).

use std::mem;
use std::time::SystemTime;

use pki::Certificate;
use zeroize::Zeroizing;

use super::ServerConfig;
use super::hello::Offer;
use crate::channel::Channel;
use crate::error::{Alert, Result, ensure};
use crate::handshake::Keyed;
use crate::session::{ServerSession, unix_time};
use crate::wire::{Writer, extension, message};

/// How far the clocks of servers that share ticket keys may differ, in seconds.
const CLOCK_SKEW: u64 = 60;

/// How a connection's session is kept.
pub(super) enum Keeping {
    Nowhere,
    Ticket,
    Store { id: Vec<u8> },
}

impl Keeping {
    /// The way to keep a new session. `fresh_id` is used only for the store.
    pub(super) fn choose(offer: &Offer<'_>, fresh_id: &[u8]) -> Self {
        let config = offer.config;
        let wants_ticket = offer
            .hello
            .extensions
            .get(extension::SESSION_TICKET)
            .is_some();
        if wants_ticket
            && config
                .ticketer
                .as_ref()
                .is_some_and(|ticketer| ticketer.enabled())
        {
            Self::Ticket
        } else if config
            .session_store
            .as_ref()
            .is_some_and(|store| store.can_cache())
        {
            Self::Store {
                id: fresh_id.to_vec(),
            }
        } else {
            Self::Nowhere
        }
    }

    pub(super) fn id(&self) -> &[u8] {
        match self {
            Self::Store { id } => id,
            Self::Nowhere | Self::Ticket => &[],
        }
    }

    /// Keeps the session of a full handshake whose client has proved itself.
    pub(super) fn keep(&self, keyed: &Keyed, config: &ServerConfig, channel: &mut Channel) {
        let encode = || {
            let session = ServerSession {
                core: keyed.session(channel),
                server_name: keyed.negotiated.server_name.clone().unwrap_or_default(),
                created: unix_time(),
            };
            session.encode()
        };
        match (self, &config.session_store, &config.ticketer) {
            (Self::Store { id }, Some(store), _) => {
                store.put(store_key(id), mem::take(&mut encode()));
            }
            (Self::Ticket, _, Some(ticketer)) => {
                // An empty ticket takes back the promise of one.
                let ticket = (ticketer.encrypt(&encode()))
                    .filter(|ticket| ticket.len() <= u16::MAX.into())
                    .unwrap_or_default();
                let lifetime = config
                    .session_lifetime
                    .as_secs()
                    .min(ticketer.lifetime().into());
                channel.send(message::NEW_SESSION_TICKET, |out| {
                    out.extend((lifetime as u32).to_be_bytes());
                    out.vector::<2>(&ticket);
                });
            }
            _ => {}
        }
    }

    /// RFC 5246, section 7.2.2: a session whose connection failed must not be resumed.
    pub(super) fn forget(&self, config: &ServerConfig) {
        if let (Self::Store { id }, Some(store)) = (self, &config.session_store) {
            drop(store.take(&store_key(id)).map(Zeroizing::new));
        }
    }
}

/// The session that the client asks for, if we have it and may resume it.
pub(super) fn find(offer: &Offer<'_>) -> Result<Option<(ServerSession, Keeping)>> {
    let Some((session, keeping)) = look_up(offer).filter(|(found, _)| suits(found, offer)) else {
        return Ok(None);
    };
    // RFC 7627, section 5.3.
    let was_extended = session.core.extended_master_secret;
    ensure(
        offer.extended_master_secret || !was_extended,
        Alert::HANDSHAKE_FAILURE,
        "the client resumes without the extended master secret that its session has",
    )?;
    Ok((offer.extended_master_secret == was_extended).then_some((session, keeping)))
}

fn look_up(offer: &Offer<'_>) -> Option<(ServerSession, Keeping)> {
    let (config, id) = (offer.config, offer.hello.session_id);
    let ticket = offer.hello.extensions.get(extension::SESSION_TICKET);
    let (encoded, keeping) = match (ticket.filter(|ticket| !ticket.is_empty()), &config.ticketer) {
        (Some(ticket), Some(ticketer)) => (ticketer.decrypt(ticket)?, Keeping::Ticket),
        _ if id.is_empty() => return None,
        _ => {
            let encoded = config.session_store.as_ref()?.get(&store_key(id))?;
            (encoded, Keeping::Store { id: id.to_vec() })
        }
    };
    Some((ServerSession::decode(&Zeroizing::new(encoded))?, keeping))
}

fn suits(session: &ServerSession, offer: &Offer<'_>) -> bool {
    let (config, now) = (offer.config, unix_time());
    let client_fits = match (
        &config.client_verifier,
        session.core.peer_certificates.is_empty(),
    ) {
        (Some(_), true) => config.client_certificate_optional,
        (None, false) => false,
        _ => true,
    };
    client_fits
        && session.core.version == offer.version
        && offer.allows(session.core.suite)
        && session.server_name == offer.server_name.as_deref().unwrap_or_default()
        && session.created <= now + CLOCK_SKEW
        && now.saturating_sub(session.created) < config.session_lifetime.as_secs()
        && !session
            .core
            .peer_certificates
            .first()
            .is_some_and(|der| has_expired(der))
}

fn has_expired(certificate: &[u8]) -> bool {
    Certificate::from_der(certificate).is_ok_and(|parsed| parsed.not_after() < SystemTime::now())
}

/// One byte longer than any of rustls's keys, so that the engines can share a store.
fn store_key(id: &[u8]) -> Vec<u8> {
    [id, b"c"].concat()
}
