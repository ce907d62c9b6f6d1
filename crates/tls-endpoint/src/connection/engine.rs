//! The few things that a connection asks of either engine.

use std::io::{self, BufRead, IoSlice, Read, Write};

use rustls::HandshakeKind;
use tls_suites::catalogue::Engine;
use tokio::io::ReadBuf;

use crate::notes::Notes;
use crate::{EarlyData, Negotiated, Protocol};

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each handshake an allocation"
)]
pub(crate) enum Running {
    /// A server that has not yet seen enough of the hello to choose.
    Undecided,
    Rustls(rustls::Connection),
    Classic(tls_classic::Connection),
}

/// An engine's state after it has taken some input.
#[derive(Default)]
pub(super) struct Fed {
    pub(super) bytes_to_write: usize,
    pub(super) has_plaintext: bool,
    pub(super) peer_closed: bool,
}

impl Running {
    /// Acts on `bytes`, which hold at most one record of plaintext, at their end. The error's
    /// source is the engine's own error.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) -> io::Result<Fed> {
        let mut fed = Fed::default();
        while !bytes.is_empty() && !fed.peer_closed {
            fed = match self {
                Self::Undecided => break,
                Self::Rustls(tls) => {
                    tls.read_tls(&mut bytes)?;
                    let state = (tls.process_new_packets())
                        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
                    Fed {
                        bytes_to_write: state.tls_bytes_to_write(),
                        has_plaintext: state.plaintext_bytes_to_read() > 0,
                        peer_closed: state.peer_has_closed(),
                    }
                }
                Self::Classic(tls) => {
                    tls.read_tls(&mut bytes)?;
                    tls.process()?;
                    let plaintext = tls.plaintext().ok().map(<[u8]>::len);
                    Fed {
                        bytes_to_write: tls.bytes_to_write(),
                        has_plaintext: plaintext > Some(0),
                        peer_closed: plaintext == Some(0),
                    }
                }
            };
        }
        Ok(fed)
    }

    pub(super) fn wants_write(&self) -> bool {
        match self {
            Self::Undecided => false,
            Self::Rustls(tls) => tls.wants_write(),
            Self::Classic(tls) => tls.wants_write(),
        }
    }

    pub(super) fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        match self {
            Self::Undecided => Ok(0),
            Self::Rustls(tls) => tls.write_tls(wire),
            Self::Classic(tls) => tls.write_tls(wire),
        }
    }

    pub(super) fn is_handshaking(&self) -> bool {
        match self {
            Self::Undecided => true,
            Self::Rustls(tls) => tls.is_handshaking(),
            Self::Classic(tls) => tls.is_handshaking(),
        }
    }

    pub(super) fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        let mut fill = |from: &[u8]| {
            let count = from.len().min(buffer.remaining());
            buffer.put_slice(&from[..count]);
            count
        };
        match self {
            Self::Undecided => return Err(io::ErrorKind::WouldBlock.into()),
            Self::Rustls(tls) => {
                let mut reader = tls.reader();
                let count = fill(reader.fill_buf()?);
                reader.consume(count);
            }
            Self::Classic(tls) => {
                let count = fill(tls.plaintext()?);
                tls.consume(count);
            }
        }
        Ok(())
    }

    pub(super) fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        match self {
            Self::Undecided => Ok(0),
            Self::Rustls(tls) => {
                // The stream keeps its own limit, which falls on a record boundary.
                tls.set_buffer_limit(None);
                tls.writer().write_vectored(data)
            }
            Self::Classic(tls) => tls.write_plaintext(data),
        }
    }

    pub(super) fn close(&mut self) {
        match self {
            Self::Undecided => {}
            Self::Rustls(tls) => tls.send_close_notify(),
            Self::Classic(tls) => tls.close(),
        }
    }

    /// A server's early data, if it has accepted any.
    pub(super) fn early_input(&mut self) -> Option<impl Read> {
        match self {
            Self::Rustls(rustls::Connection::Server(tls)) => tls.early_data(),
            _ => None,
        }
    }

    /// Where a client's early data goes, while the server may still accept it.
    pub(super) fn early_output(&mut self) -> Option<impl Write> {
        match self {
            Self::Rustls(rustls::Connection::Client(tls)) if tls.is_handshaking() => {
                tls.early_data()
            }
            _ => None,
        }
    }

    /// rustls forgets this once the second hello has resumed a session.
    pub(super) fn is_retrying(&self) -> bool {
        let retry = Some(HandshakeKind::FullWithHelloRetryRequest);
        matches!(self, Self::Rustls(tls) if tls.handshake_kind() == retry)
    }

    /// All that the engine and its callbacks know.
    pub(super) fn negotiated(&mut self, notes: &Notes) -> Option<Negotiated> {
        let tls = match self {
            Self::Undecided => return None,
            Self::Rustls(tls) => tls,
            Self::Classic(tls) => {
                return tls.negotiated().map(|facts| Negotiated {
                    group: facts.group,
                    key_type: facts.key_type,
                    signature_scheme: facts.signature_scheme,
                    resumed: facts.resumed,
                    protocol: Protocol::from_alpn(facts.alpn_protocol.as_deref()),
                    peer_certified: !tls.peer_certificates().is_empty(),
                    ..Negotiated::new(Engine::Classic, facts.version, facts.suite)
                });
            }
        };
        let (server, is_early) = match tls {
            rustls::Connection::Client(tls) => (notes.peer, tls.is_early_data_accepted()),
            rustls::Connection::Server(tls) => (notes.own, tls.early_data().is_some()),
        };
        let mut agreed = Negotiated::of_rustls(tls, server)?;
        if is_early {
            agreed.early_data = EarlyData::Accepted;
        }
        Some(agreed)
    }
}
