//! One connection, packet by packet.

use serde::{Deserialize, Serialize};

/// The first packets of one TCP connection or UDP flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// In the order of sending; 1,000 at most.
    pub packets: Vec<Packet>,
}

/// One packet. Times count from the connection's first packet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packet {
    /// When its sender let it go.
    pub sent_ms: f64,
    /// When it reached the other end. None if it was lost or dropped.
    pub arrived_ms: Option<f64>,
    /// Which way it went.
    pub direction: Direction,
    /// What it was for.
    pub kind: PacketKind,
    /// Its payload, without the IP and TCP or UDP headers.
    pub bytes: u32,
}

/// Which way a packet goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// From the client to the server.
    Up,
    /// From the server to the client.
    Down,
}

/// What a packet is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PacketKind {
    /// TCP's SYN, or the answer to it.
    Open,
    /// Anything with a payload.
    Data,
    /// An acknowledgement alone.
    Ack,
    /// TCP's FIN or RST, without a payload.
    Close,
}

/// Packets that one side sent without waiting for the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flight {
    /// Which way they went.
    pub direction: Direction,
    /// [`PacketKind::Open`] or [`PacketKind::Data`].
    pub kind: PacketKind,
    /// When the first was sent.
    pub sent_ms: f64,
    /// When the last one arrived. None if all were lost.
    pub arrived_ms: Option<f64>,
    /// How many there were.
    pub packets: u32,
    /// Their payloads together.
    pub bytes: u32,
}

impl Trace {
    /// Groups the packets that open the connection or carry data. A flight ends once its sender
    /// hears an answer to it, so a body that outgrows the window is one flight for each round trip.
    pub fn flights(&self) -> Vec<Flight> {
        let mut flights: Vec<Flight> = Vec::new();
        for packet in &self.packets {
            if matches!(packet.kind, PacketKind::Ack | PacketKind::Close) {
                continue;
            }
            let latest = flights
                .iter_mut()
                .rfind(|f| f.direction == packet.direction);
            match latest.filter(|f| f.kind == packet.kind && !self.answered(f, packet.sent_ms)) {
                Some(flight) => {
                    flight.arrived_ms = packet.arrived_ms.or(flight.arrived_ms);
                    flight.packets += 1;
                    flight.bytes += packet.bytes;
                }
                None => flights.push(Flight {
                    direction: packet.direction,
                    kind: packet.kind,
                    sent_ms: packet.sent_ms,
                    arrived_ms: packet.arrived_ms,
                    packets: 1,
                    bytes: packet.bytes,
                }),
            }
        }
        flights
    }

    /// Whether, by `now_ms`, the sender has had a packet that left after `flight` began to arrive.
    fn answered(&self, flight: &Flight, now_ms: f64) -> bool {
        let since = self.packets.iter().filter(|p| p.sent_ms >= flight.sent_ms);
        let mut own = since.clone().filter(|p| p.direction == flight.direction);
        let Some(first_arrival) = own.find_map(|p| p.arrived_ms) else {
            return false;
        };
        since
            .filter(|p| p.direction != flight.direction && p.sent_ms >= first_arrival)
            .any(|p| p.arrived_ms.is_some_and(|arrived| arrived <= now_ms))
    }
}

#[cfg(test)]
mod tests {
    use super::Direction::{Down, Up};
    use super::PacketKind::{Ack, Close, Data, Open};
    use super::*;

    #[test]
    fn a_flight_ends_when_it_is_answered() {
        let packets = [
            (0.0, Up, Open, 0),
            (10.0, Down, Open, 0),
            (20.0, Up, Ack, 0),
            (20.1, Up, Data, 300),
            (30.2, Down, Data, 1448),
            (30.3, Down, Data, 1448),
            (40.3, Up, Ack, 0),
            (50.4, Down, Data, 100),
            (50.5, Down, Close, 0),
        ];
        let packets = packets.map(|(sent_ms, direction, kind, bytes)| Packet {
            sent_ms,
            arrived_ms: Some(sent_ms + 10.0),
            direction,
            kind,
            bytes,
        });
        let flights = Trace {
            packets: packets.into(),
        }
        .flights();
        let flights: Vec<_> = flights
            .iter()
            .map(|f| (f.direction, f.packets, f.bytes))
            .collect();
        let expected = [
            (Up, 1, 0),
            (Down, 1, 0),
            (Up, 1, 300),
            (Down, 2, 2896),
            (Down, 1, 100),
        ];
        assert_eq!(flights, expected);
    }
}
