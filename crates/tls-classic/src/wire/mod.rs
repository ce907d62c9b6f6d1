//! The encoding of handshake messages. `tls-lab scan` builds its probes from these parts too.

#![allow(missing_docs)]

mod codec;
mod hello;

pub use codec::{Reader, Writer};
pub use hello::{ClientHello, Extensions, ServerHello, extension};

/// The types of record.
pub mod content {
    pub(crate) const CHANGE_CIPHER_SPEC: u8 = 20;
    pub const ALERT: u8 = 21;
    pub const HANDSHAKE: u8 = 22;
    pub(crate) const APPLICATION_DATA: u8 = 23;
}

/// The types of handshake message.
pub mod message {
    pub(crate) const HELLO_REQUEST: u8 = 0;
    pub const CLIENT_HELLO: u8 = 1;
    pub const SERVER_HELLO: u8 = 2;
    pub(crate) const NEW_SESSION_TICKET: u8 = 4;
    pub const CERTIFICATE: u8 = 11;
    pub const SERVER_KEY_EXCHANGE: u8 = 12;
    pub const CERTIFICATE_REQUEST: u8 = 13;
    pub const SERVER_HELLO_DONE: u8 = 14;
    pub(crate) const CERTIFICATE_VERIFY: u8 = 15;
    pub(crate) const CLIENT_KEY_EXCHANGE: u8 = 16;
    pub(crate) const FINISHED: u8 = 20;

    /// One byte of type and three of length.
    pub const HEADER_LEN: usize = 4;

    pub(crate) fn name(kind: u8) -> &'static str {
        match kind {
            CLIENT_HELLO => "ClientHello",
            SERVER_HELLO => "ServerHello",
            NEW_SESSION_TICKET => "NewSessionTicket",
            CERTIFICATE => "Certificate",
            SERVER_KEY_EXCHANGE => "ServerKeyExchange",
            CERTIFICATE_REQUEST => "CertificateRequest",
            SERVER_HELLO_DONE => "ServerHelloDone",
            CERTIFICATE_VERIFY => "CertificateVerify",
            CLIENT_KEY_EXCHANGE => "ClientKeyExchange",
            FINISHED => "Finished",
            _ => "Unknown",
        }
    }
}

/// The pseudo-suite that signals secure renegotiation (RFC 5746, section 3.3).
pub const RENEGOTIATION_SCSV: u16 = 0x00ff;
/// The pseudo-suite of a client that is retrying with a lower version (RFC 7507).
pub const FALLBACK_SCSV: u16 = 0x5600;
/// `ECCurveType.named_curve` (RFC 4492, section 5.4).
pub const NAMED_CURVE: u8 = 3;
