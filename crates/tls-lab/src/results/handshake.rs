//! Traced handshakes.

use std::fmt;

use serde::{Deserialize, Serialize};
use tls_suites::catalogue::KeyType;

use super::CellId;
use super::round_trips::tcp_stalls;

/// How the name of each exchange that is not of TLS 1.2 starts.
pub(crate) const TLS13: &str = "TLS 1.3";

/// The cell that times an operation.
pub(crate) enum OperationId<'a> {
    /// The RSA public operation, in which the paper on embedded devices gives its costs.
    Unit,
    /// As a [`Party`] lists it.
    Named(&'a str),
}

/// One handshake, as it went over the wire.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Handshake {
    pub(crate) exchange: String,
    pub(crate) mode: Mode,
    /// The type of the server's key.
    pub(crate) key_type: String,
    /// Until the client may send its request, without TCP's own.
    pub(crate) round_trips: usize,
    pub(crate) messages: Vec<Message>,
    pub(crate) client: Party,
    pub(crate) server: Party,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    OneWay,
    Mutual,
    Resumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    Client,
    Server,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Message {
    pub(crate) sender: Side,
    pub(crate) name: String,
    /// Without the record around it.
    pub(crate) bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Party {
    /// On the wire, with record headers, MACs and padding.
    pub(crate) bytes_sent: usize,
    pub(crate) operations: Vec<String>,
}

impl Handshake {
    pub(crate) fn id(&self) -> String {
        format!("anatomy/{}/{}", self.exchange, self.mode.name())
    }

    pub(crate) fn counts(&self) -> [(&'static str, usize); 7] {
        [
            ("round_trips", self.round_trips),
            ("client_messages", self.messages_from(Side::Client)),
            ("server_messages", self.messages_from(Side::Server)),
            ("client_bytes", self.client.bytes_sent),
            ("server_bytes", self.server.bytes_sent),
            ("client_operations", self.client.operations.len()),
            ("server_operations", self.server.operations.len()),
        ]
    }

    pub(crate) fn new(
        exchange: &str,
        mode: Mode,
        key: KeyType,
        messages: Vec<Message>,
        [client, server]: [Party; 2],
    ) -> Self {
        let flights = messages.chunk_by(|a, b| a.sender == b.sender).count();
        Self {
            exchange: exchange.into(),
            mode,
            key_type: key.to_string(),
            round_trips: flights / 2,
            messages,
            client,
            server,
        }
    }

    /// With TCP's own, the request's, and one for each window that a side's handshake fills. The
    /// window doubles each time.
    pub(crate) fn round_trips_to_first_byte(&self) -> usize {
        let stalls = |party: &Party| tcp_stalls(party.bytes_sent as f64) as usize;
        (self.round_trips).saturating_add(2 + stalls(&self.client) + stalls(&self.server))
    }

    pub(crate) fn messages_from(&self, side: Side) -> usize {
        self.messages
            .iter()
            .filter(|message| message.sender == side)
            .count()
    }

    pub(crate) fn party(&self, side: Side) -> &Party {
        if side == Side::Client {
            &self.client
        } else {
            &self.server
        }
    }
}

impl Mode {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OneWay => "one-way",
            Self::Mutual => "mutual",
            Self::Resumed => "resumed",
        }
    }
}

impl CellId for OperationId<'_> {}

impl fmt::Display for OperationId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("anatomy/unit"),
            Self::Named(name) => write!(f, "anatomy/{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_full_window_costs_a_round_trip() {
        let trips = [14_000, 15_000, 43_000, 44_000].map(|bytes| {
            let parties = [300, bytes].map(|bytes_sent| Party {
                bytes_sent,
                operations: Vec::new(),
            });
            Handshake::new("", Mode::OneWay, KeyType::P256, Vec::new(), parties)
                .round_trips_to_first_byte()
        });
        assert_eq!(trips, [2, 3, 3, 4]);
    }
}
