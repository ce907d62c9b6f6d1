//! One QUIC connection's TLS handshake.

use std::any::Any;
use std::sync::Arc;

use quinn::crypto::{self, ExportKeyingMaterialError, KeyPair, Session as _};
use quinn::{ConnectionId, Side, TransportErrorCode};
use quinn_proto::TransportError;
use quinn_proto::transport_parameters::TransportParameters;
use rustls::quic::{Connection, KeyChange, Secrets, ServerConnection, Space, Version};
use rustls::{AlertDescription, HandshakeKind};

use super::{Handshake, keys};
use crate::connection::{Dispatch, is_verdict_on_hello};
use crate::notes::Notes;
use crate::server::{Hello, Sites};
use crate::{ClientRules, EarlyData, Fault, HandshakeBytes, Negotiated};

pub(super) struct Session {
    /// A server has none until it has the whole hello, which names the site.
    tls: Option<Connection>,
    role: Role,
    notes: Notes,
    /// The kind of packet in which the peer's next message belongs.
    space: Space,
    next_secrets: Option<Secrets>,
    bytes: HandshakeBytes,
    hello_retried: bool,
    has_early_keys: bool,
    has_announced: bool,
}

pub(super) enum Role {
    Client(Handshake),
    Hello {
        sites: Arc<Sites>,
        parameters: Vec<u8>,
        seen: Vec<u8>,
    },
    Server(ClientRules),
}

impl Session {
    pub(super) fn new(tls: Option<Connection>, role: Role) -> Box<Self> {
        Box::new(Self {
            has_early_keys: tls
                .as_ref()
                .is_some_and(|tls| tls.zero_rtt_keys().is_some()),
            tls,
            role,
            notes: Notes::default(),
            space: Space::Initial,
            next_secrets: None,
            bytes: HandshakeBytes::default(),
            hello_retried: false,
            has_announced: false,
        })
    }

    fn read(&mut self, bytes: &[u8]) -> Result<(), rustls::Error> {
        let Role::Hello {
            sites,
            parameters,
            seen,
        } = &mut self.role
        else {
            let space = if self.is_handshaking() {
                self.space
            } else {
                Space::ApplicationData
            };
            let read = || {
                self.tls
                    .as_mut()
                    .map_or(Ok(()), |tls| tls.read_hs_in_space(bytes, space))
            };
            return self.notes.during(read);
        };
        seen.extend_from_slice(bytes);
        let Some(hello) = Hello::in_messages(seen) else {
            return Ok(());
        };
        let site = sites.find(&hello);
        let mut result = Err(rustls::Error::NoApplicationProtocol);
        for config in sites.quic(site) {
            let tls = ServerConnection::new(config.clone(), Version::V1, parameters.clone())?;
            result = self.notes.during(|| {
                self.tls
                    .insert(tls.into())
                    .read_hs_in_space(seen, Space::Initial)
            });
            if !result.as_ref().is_err_and(is_verdict_on_hello) {
                break;
            }
        }
        self.role = Role::Server(sites.client_rules(site));
        result
    }

    /// Nothing is known for sure until the client has proved itself, now or in a resumed session.
    fn negotiated(&self) -> Option<Negotiated> {
        let tls = self.tls.as_ref()?;
        let (server, is_early) = match tls {
            Connection::Client(tls) => (self.notes.peer, tls.is_early_data_accepted()),
            Connection::Server(_) => (self.notes.own, self.has_early_keys),
        };
        let mut agreed = Negotiated::of_rustls(tls, server)?;
        (agreed.bytes, agreed.hello_retried) = (self.bytes, self.hello_retried);
        agreed.early_data = match (is_early, self.has_early_keys) {
            (true, _) => EarlyData::Accepted,
            (false, true) => EarlyData::Refused,
            (false, false) => EarlyData::NotSent,
        };
        match &self.role {
            Role::Client(handshake) => handshake.store.complete(&mut agreed),
            Role::Server(rules) if is_early || !tls.is_handshaking() => {
                agreed.client_rules = *rules
            }
            Role::Server(_) | Role::Hello { .. } => return None,
        }
        Some(agreed)
    }

    /// The peer is told the alert alone, since our reasons may name files and settings.
    fn fail(&self, fault: impl FnOnce(&Handshake) -> Fault) -> TransportError {
        if let Role::Client(handshake) = &self.role {
            handshake.fault.get_or_init(|| fault(handshake));
        }
        let alert = self.tls.as_ref().and_then(|tls| tls.alert());
        TransportErrorCode::crypto(alert.unwrap_or(AlertDescription::HandshakeFailure).into())
            .into()
    }

    fn side(&self) -> Side {
        match self.role {
            Role::Client(_) => Side::Client,
            Role::Hello { .. } | Role::Server(_) => Side::Server,
        }
    }
}

impl crypto::Session for Session {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        let was_handshaking = self.is_handshaking();
        if was_handshaking {
            self.bytes.received += bytes.len();
        }
        (self.read(bytes)).map_err(|error| self.fail(|ours| ours.demands.explain(&error, true)))?;
        let Some(tls) = self.tls.as_ref().filter(|_| was_handshaking) else {
            return Ok(false);
        };
        self.hello_retried |=
            tls.handshake_kind() == Some(HandshakeKind::FullWithHelloRetryRequest);
        match &self.role {
            Role::Client(handshake) if !tls.is_handshaking() => {
                let check = self
                    .negotiated()
                    .map_or(Ok(()), |agreed| handshake.demands.check(&agreed));
                check.map_err(|fault| self.fail(|_| fault))?;
            }
            Role::Server(_) if !self.has_announced => {
                self.has_early_keys = tls.zero_rtt_keys().is_some()
            }
            _ => {}
        }
        let is_known =
            tls.negotiated_key_exchange_group().is_some() && tls.alpn_protocol().is_some();
        Ok(
            (is_known || !tls.is_handshaking())
                && !std::mem::replace(&mut self.has_announced, true),
        )
    }

    fn write_handshake(&mut self, out: &mut Vec<u8>) -> Option<crypto::Keys> {
        let before = out.len();
        let change = self.tls.as_mut()?.write_hs(out);
        // Each side's last keys come with its Finished.
        if self.next_secrets.is_none() {
            self.bytes.sent += out.len() - before;
        }
        Some(keys::both_ways(match change? {
            KeyChange::Handshake { keys } => {
                self.space = Space::Handshake;
                keys
            }
            KeyChange::OneRtt { keys, next } => {
                self.next_secrets = Some(next);
                if let Role::Client(handshake) = &self.role
                    && let Some(agreed) = self.negotiated()
                {
                    handshake.outcome.set(agreed);
                }
                keys
            }
        }))
    }

    fn is_handshaking(&self) -> bool {
        self.tls.as_ref().is_none_or(|tls| tls.is_handshaking())
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        let agreed = match &self.role {
            Role::Client(handshake) => handshake.outcome.get().map(|(_, agreed)| agreed),
            Role::Hello { .. } | Role::Server(_) => self.negotiated(),
        };
        // quinn takes `None` after its signal for a failed connection.
        self.has_announced.then(|| Box::new(agreed) as _)
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        Some(Box::new(self.tls.as_ref()?.peer_certificates()?.to_vec()))
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        let encoded = self
            .tls
            .as_ref()
            .and_then(|tls| tls.quic_transport_parameters());
        let read = |mut encoded| TransportParameters::read(self.side(), &mut encoded);
        Ok(encoded.map(read).transpose()?)
    }

    fn early_data_accepted(&self) -> Option<bool> {
        match self.tls.as_ref()? {
            Connection::Client(tls) => Some(tls.is_early_data_accepted()),
            Connection::Server(_) => None,
        }
    }

    fn initial_keys(&self, id: &ConnectionId, side: Side) -> crypto::Keys {
        keys::initial(id, side)
    }

    fn early_crypto(&self) -> Option<keys::OneWay> {
        self.tls.as_ref()?.zero_rtt_keys().map(keys::one_way)
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn crypto::PacketKey>>> {
        let next = self.next_secrets.as_mut()?.next_packet_keys();
        Some(KeyPair {
            local: keys::packet(next.local),
            remote: keys::packet(next.remote),
        })
    }

    fn is_valid_retry(&self, first: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        let split = payload.split_last_chunk();
        split.is_some_and(|(token, tag)| *tag == keys::retry_tag(first, [header, token]))
    }

    fn export_keying_material(
        &self,
        out: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        let tls = self.tls.as_ref().ok_or(ExportKeyingMaterialError)?;
        let exported = tls.export_keying_material(out, label, Some(context));
        exported.map(drop).map_err(|_| ExportKeyingMaterialError)
    }
}
