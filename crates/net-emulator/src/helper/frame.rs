//! The little that the emulator reads in an Ethernet frame, and the checksum that it writes.

use std::net::Ipv4Addr;

use crate::protocol::Subnet;
use crate::trace::{Direction, PacketKind};

pub(super) const ETHERNET_HEADER: usize = 14;
pub(super) const MAX_BYTES: usize = ETHERNET_HEADER + 1500;

const TCP: u8 = 6;
const UDP: u8 = 17;
const FIN: u8 = 1;
const SYN: u8 = 2;
const RST: u8 = 4;

/// An IPv4 packet to or from a client.
pub(super) struct Frame {
    bytes: Vec<u8>,
    pub(super) client: usize,
    pub(super) direction: Direction,
    /// None for fragments and other protocols.
    pub(super) segment: Option<Segment>,
}

/// A TCP segment or a UDP datagram.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub(super) flow: Flow,
    pub(super) kind: PacketKind,
    pub(super) payload: usize,
}

/// Tells one client's connections apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Flow {
    pub(super) is_tcp: bool,
    client_port: [u8; 2],
}

impl Frame {
    /// None if the packet is cut short or is no client's. Fills in the checksum, which a veth's
    /// sender leaves to hardware that is not there.
    pub(super) fn parse(mut bytes: Vec<u8>, subnet: Subnet) -> Option<Self> {
        let packet = bytes.get_mut(ETHERNET_HEADER..)?;
        let header: [u8; 20] = *packet.first_chunk()?;
        let word = |at: usize| u16::from_be_bytes([header[at], header[at + 1]]);
        let client_at = |at| {
            let address = u32::from(word(at)) << 16 | u32::from(word(at + 2));
            subnet.client_number(Ipv4Addr::from_bits(address))
        };
        let (client, direction) = match client_at(12) {
            Some(client) => (client, Direction::Up),
            None => (client_at(16)?, Direction::Down),
        };
        let body = packet.get_mut(usize::from(header[0] & 15) * 4..usize::from(word(2)))?;
        let is_whole = word(6) & 0x3fff == 0;
        let segment = is_whole.then(|| Segment::complete(&header, body, direction));
        Some(Self {
            bytes,
            client,
            direction,
            segment: segment.flatten(),
        })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The size of the IP packet, which is what a rate counts.
    pub(super) fn size(&self) -> usize {
        self.bytes.len() - ETHERNET_HEADER
    }
}

impl Segment {
    fn complete(ip: &[u8; 20], body: &mut [u8], direction: Direction) -> Option<Self> {
        let protocol = ip[9];
        let (header, flags, checksum_at) = match protocol {
            TCP if body.len() >= 20 => (usize::from(body[12] >> 4) * 4, body[13], 16),
            UDP if body.len() >= 8 => (8, 0, 6),
            _ => return None,
        };
        let checksum = checksum_at..checksum_at + 2;
        body[checksum.clone()].fill(0);
        let pseudo_header = sum(&ip[12..]) + u32::from(protocol) + body.len() as u32;
        let total = pseudo_header + sum(body);
        // RFC 1071's sum is the remainder by 0xffff. This never writes 0, which UDP reads as none.
        body[checksum].copy_from_slice(&(!((total % 0xffff) as u16)).to_be_bytes());
        let payload = body.len().checked_sub(header)?;
        let kind = match flags {
            _ if flags & SYN != 0 => PacketKind::Open,
            _ if payload > 0 => PacketKind::Data,
            _ if flags & (FIN | RST) != 0 => PacketKind::Close,
            _ => PacketKind::Ack,
        };
        let client_port = match direction {
            Direction::Up => [body[0], body[1]],
            Direction::Down => [body[2], body[3]],
        };
        let is_tcp = protocol == TCP;
        Some(Self {
            flow: Flow {
                is_tcp,
                client_port,
            },
            kind,
            payload,
        })
    }
}

fn sum(bytes: &[u8]) -> u32 {
    let (words, odd) = bytes.as_chunks();
    let last = odd.first().map_or(0, |&byte| u32::from(byte) << 8);
    let words = words
        .iter()
        .map(|&word| u32::from(u16::from_be_bytes(word)));
    words.fold(last, u32::wrapping_add)
}
