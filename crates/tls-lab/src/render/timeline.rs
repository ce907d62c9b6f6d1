//! One connection as it crossed an emulated link, flight by flight.

use net_emulator::{Direction, Flight, PacketKind};

use super::{Chart, Colour, Row};
use crate::results::{Cell, Metric, figure};

/// A long body is many flights. Those past this many are drawn as one.
const MOST_FLIGHTS: usize = 12;
/// A handshake strays from the mean by this many bytes, since ECDSA signatures vary in length.
const SLACK: f64 = 4.0;
/// No alert is longer.
const CLOSING_BYTES: u32 = 80;

impl Cell {
    /// One of its connections. The chart is empty unless they crossed an emulated link.
    pub(crate) fn timeline(&self, title: &str, colour: Colour) -> Chart {
        timeline(title, &self.flights, self.handshake_each_way(), colour)
    }

    pub(crate) fn handshake_bytes(&self) -> f64 {
        self.handshake_each_way().iter().sum()
    }

    fn handshake_each_way(&self) -> [f64; 2] {
        [Metric::HandshakeSent, Metric::HandshakeReceived].map(|metric| self.get(metric).mean())
    }
}

/// Each bar runs from when a flight's first packet left to when its last arrived. `handshake` has
/// the bytes that the client sent and received in the TLS handshake, which has `colour`.
pub(crate) fn timeline(
    title: &str,
    flights: &[Flight],
    handshake: [f64; 2],
    colour: Colour,
) -> Chart {
    // QUIC's packets mix handshake, data and acknowledgements, and cannot be told apart.
    let is_tcp = flights.iter().any(|flight| flight.kind == PacketKind::Open);
    let mut left = handshake;
    let rows = shortened(flights).into_iter().map(|flight| {
        let (sender, payload, left) = match flight.direction {
            Direction::Up => ("Client", "request", &mut left[0]),
            Direction::Down => ("Server", "response", &mut left[1]),
        };
        let bytes = f64::from(flight.bytes);
        let (content, colour) = match flight.kind {
            PacketKind::Open => ("TCP connect".into(), Colour::Grey),
            _ if !is_tcp => ("QUIC".into(), colour),
            _ if *left + SLACK >= bytes => ("TLS".into(), colour),
            _ if *left > SLACK => (format!("TLS and {payload}"), colour),
            _ => (payload.into(), Colour::Spare(0)),
        };
        *left -= bytes;
        let size = match flight.bytes {
            0 => String::new(),
            1..1024 => format!(", {bytes} B"),
            _ => format!(", {} KB", figure(bytes / 1024.0)),
        };
        let label = format!("{sender}: {content}{size}");
        match flight.arrived_ms {
            Some(arrived) => Row::span(label, flight.sent_ms, arrived),
            None => Row::span(label, flight.sent_ms, flight.sent_ms).note("lost"),
        }
        .colour(colour)
    });
    Chart::rows(title, "Milliseconds since the first packet", rows)
}

fn shortened(flights: &[Flight]) -> Vec<Flight> {
    // What follows the response only closes the connection.
    let is_reply =
        |flight: &Flight| flight.direction == Direction::Down && flight.bytes > CLOSING_BYTES;
    let flights = &flights[..flights
        .iter()
        .rposition(is_reply)
        .map_or(0, |last| last + 1)];
    let (first, rest) = flights.split_at(flights.len().min(MOST_FLIGHTS));
    let body = rest.iter().filter(|f| f.direction == Direction::Down);
    let rest = body.copied().reduce(|all, next| Flight {
        arrived_ms: next.arrived_ms.or(all.arrived_ms),
        bytes: all.bytes.saturating_add(next.bytes),
        ..all
    });
    first.iter().copied().chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::Direction::{Down, Up};
    use super::*;

    #[test]
    fn each_flight_is_named_by_what_it_carries() {
        let sizes = [
            (Up, 0),
            (Down, 0),
            (Up, 300),
            (Down, 900),
            (Down, 100),
            (Up, 140),
        ];
        let sizes = sizes
            .into_iter()
            .chain([(Down, 1024); 26])
            .chain([(Up, 24), (Down, 24)]);
        let flight = |(direction, bytes)| Flight {
            direction,
            kind: match bytes {
                0 => PacketKind::Open,
                _ => PacketKind::Data,
            },
            sent_ms: 0.0,
            arrived_ms: Some(1.0),
            packets: 1,
            bytes,
        };
        let flights: Vec<Flight> = sizes.map(flight).collect();
        let svg = timeline("", &flights, [360.0, 1000.0], Colour::Ecc).to_svg();
        for label in [
            "Server: TCP connect<",
            "Client: TLS, 300 B",
            "Server: TLS, 100 B",
            "Client: TLS and request, 140 B",
            "Server: response, 20.0 KB",
        ] {
            assert!(svg.contains(label), "{label}");
        }
        let short = [&flights[..7], &flights[32..]].concat();
        assert!(
            !timeline("", &short, [0.0; 2], Colour::Ecc)
                .to_svg()
                .contains(", 24 B")
        );
    }
}
