//! What both roles' handshakes act on: the transcript, the record protection and the output.

use std::io::IoSlice;

use rustls::pki_types::CertificateDer;
use tls_suites::catalogue::Version;

use crate::connection::Negotiated;
use crate::error::Alert;
use crate::record::{MAX_CONTENT, MAX_OVERHEAD, Opener, Sealer};
use crate::trace::{Action, Algorithm, Operation, Side, Trace};
use crate::wire::{Writer, content, message};

pub(crate) const WARNING: u8 = 1;
pub(crate) const FATAL: u8 = 2;

/// What the peer can send to a handshake.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    /// A handshake message's type and body. It is already in the transcript.
    Message(u8, &'a [u8]),
    ChangeCipherSpec,
}

pub(crate) struct Channel {
    pub(crate) side: Side,
    /// The version, once the hellos have fixed it.
    pub(crate) version: Option<Version>,
    pub(crate) opener: Opener,
    /// Set when the handshake ends.
    pub(crate) negotiated: Option<Negotiated>,
    pub(crate) peer_certificates: Vec<CertificateDer<'static>>,
    pub(crate) trace: Option<Trace>,
    /// Records that wait for the wire.
    pub(crate) outgoing: Vec<u8>,
    sealer: Sealer,
    /// Kept whole, since the hash of a CertificateVerify is not known until it comes.
    transcript: Vec<u8>,
    /// The bytes at the end of `transcript` that are ours and not yet in a record.
    unsealed: usize,
}

impl Channel {
    pub(crate) fn new(side: Side, trace: bool) -> Self {
        Self {
            side,
            version: None,
            opener: Opener::default(),
            negotiated: None,
            peer_certificates: Vec::new(),
            trace: trace.then(Trace::default),
            outgoing: Vec::new(),
            sealer: Sealer::default(),
            transcript: Vec::with_capacity(2048),
            unsealed: 0,
        }
    }

    /// The handshake messages so far.
    pub(crate) fn transcript(&self) -> &[u8] {
        &self.transcript
    }

    /// The handshake messages before the last one received, which had this body.
    pub(crate) fn transcript_before(&self, body: &[u8]) -> &[u8] {
        &self.transcript[..self.transcript.len() - message::HEADER_LEN - body.len()]
    }

    /// Adds the peer's message, header included, to the transcript.
    pub(crate) fn note_received(&mut self, kind: u8, encoded: &[u8]) {
        self.transcript.extend_from_slice(encoded);
        self.note_message(self.side.peer(), message::name(kind), encoded.len());
    }

    pub(crate) fn note_message(&mut self, sender: Side, name: &'static str, bytes: usize) {
        if let Some(trace) = &mut self.trace {
            trace.add_message(sender, name, bytes);
        }
    }

    pub(crate) fn note_operation(&mut self, action: Action, algorithm: Algorithm) {
        if let Some(trace) = &mut self.trace {
            trace.operations.push(Operation { action, algorithm });
        }
    }

    /// Adds a message to the flight. Messages share records, which [`Self::end_flight`] makes.
    pub(crate) fn send(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) {
        let start = self.transcript.len();
        self.transcript.push(kind);
        self.transcript.nested::<3>(body);
        let len = self.transcript.len() - start;
        self.unsealed += len;
        self.note_message(self.side, message::name(kind), len);
    }

    pub(crate) fn end_flight(&mut self) {
        let transcript = std::mem::take(&mut self.transcript);
        let flight = &transcript[transcript.len() - std::mem::take(&mut self.unsealed)..];
        for part in flight.chunks(MAX_CONTENT) {
            self.send_handshake_record(content::HANDSHAKE, part);
        }
        self.transcript = transcript;
    }

    /// Sends ChangeCipherSpec, and protects what follows with `sealer`.
    pub(crate) fn change_cipher(&mut self, sealer: Sealer) {
        self.end_flight();
        self.send_handshake_record(content::CHANGE_CIPHER_SPEC, &[1]);
        self.note_message(self.side, "ChangeCipherSpec", 1);
        self.sealer = sealer;
    }

    pub(crate) fn end_handshake(&mut self, negotiated: Negotiated) {
        self.end_flight();
        self.transcript = Vec::new();
        self.negotiated = Some(negotiated);
    }

    pub(crate) fn send_alert(&mut self, level: u8, alert: Alert) {
        self.seal(content::ALERT, |out| out.extend([level, alert.0]));
    }

    /// Seals up to `limit` bytes of `parts` into records that are as full as they can be.
    pub(crate) fn send_data(&mut self, parts: &[IoSlice<'_>], limit: usize) -> usize {
        let total = limit.min(parts.iter().map(|part| part.len()).sum());
        self.outgoing
            .reserve(total + (total / MAX_CONTENT + 2) * MAX_OVERHEAD);
        let mut parts = parts.iter();
        let mut part: &[u8] = &[];
        // A first record of one byte puts its MAC before any block that an attacker chose (BEAST).
        let mut size = if self.sealer.has_predictable_iv() {
            1
        } else {
            MAX_CONTENT
        };
        let mut left = total;
        while left > 0 {
            let len = left.min(size);
            self.seal(content::APPLICATION_DATA, |out| {
                let end = out.len() + len;
                while out.len() < end {
                    if part.is_empty() {
                        part = parts.next().expect("the parts hold `total` bytes");
                    }
                    let piece;
                    (piece, part) = part.split_at(part.len().min(end - out.len()));
                    out.extend_from_slice(piece);
                }
            });
            left -= len;
            size = MAX_CONTENT;
        }
        total
    }

    fn send_handshake_record(&mut self, kind: u8, bytes: &[u8]) {
        let start = self.outgoing.len();
        self.outgoing.reserve(bytes.len() + 2 * MAX_OVERHEAD);
        self.seal(kind, |out| out.extend_from_slice(bytes));
        if let Some(trace) = &mut self.trace {
            trace.bytes_sent += self.outgoing.len() - start;
        }
    }

    fn seal(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
        // Old servers refuse a first record that claims a version they do not know.
        let version = self.version.unwrap_or(Version::Tls10);
        self.sealer.seal(kind, version, &mut self.outgoing, fill);
    }
}
