//! What a sans-IO TLS connection must offer, and how rustls offers it.

use std::io::{self, BufRead, IoSlice, Read, Write};

use rustls::{ConnectionCommon, HandshakeKind};
use tls_suites::catalogue::{Engine, Group, Suite, Version};
use tokio::io::ReadBuf;

/// One side of a TLS connection, without I/O. Implemented for the `ClientConnection` and
/// `ServerConnection` of both engines.
pub trait Session: Unpin {
    /// Reads once from `wire`, and returns the count.
    fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize>;

    /// Acts on the records read so far. The error's source is the engine's own error.
    fn process(&mut self) -> io::Result<()>;

    /// Whether records are waiting to be sent.
    fn wants_write(&self) -> bool;

    /// Writes once to `wire`, and returns the count.
    fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize>;

    /// Whether the handshake is still going on.
    fn is_handshaking(&self) -> bool;

    /// Moves decrypted data to `buffer`: none after close_notify, and `WouldBlock` if more
    /// records are needed.
    fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()>;

    /// Encrypts `data`, which is 64 KiB at most, and returns how much it took.
    fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize>;

    /// Queues close_notify.
    fn close(&mut self);

    /// What the handshake agreed, once it has ended.
    fn negotiated(&self) -> Option<Negotiated>;
}

/// What a handshake really agreed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Negotiated {
    /// The engine that ran it.
    pub engine: Engine,
    /// The protocol version.
    pub version: Version,
    /// The cipher suite.
    pub suite: Suite,
    /// The group of this handshake's key exchange. RSA key transport and a resumed handshake
    /// before TLS 1.3 have none.
    pub group: Option<Group>,
    /// Whether an earlier session was resumed.
    pub resumed: bool,
    /// What ALPN chose.
    pub protocol: Option<Protocol>,
    /// Whether the peer proved a certificate, now or in the resumed session.
    pub peer_certified: bool,
}

/// What runs over a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    /// HTTP/1.0.
    Http10,
    /// HTTP/1.1.
    Http11,
    /// HTTP/2.
    Http2,
    /// HTTP/3, which needs QUIC.
    Http3,
}

impl Protocol {
    /// Its name in ALPN.
    pub fn alpn(self) -> &'static [u8] {
        match self {
            Self::Http10 => b"http/1.0",
            Self::Http11 => b"http/1.1",
            Self::Http2 => b"h2",
            Self::Http3 => b"h3",
        }
    }

    pub(crate) fn from_alpn(name: Option<&[u8]>) -> Option<Self> {
        let all = [Self::Http10, Self::Http11, Self::Http2, Self::Http3];
        all.into_iter().find(|known| Some(known.alpn()) == name)
    }
}

/// rustls's two connection types share their methods through `Deref` alone.
macro_rules! rustls_session {
    ($connection:ty) => {
        impl Session for $connection {
            fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
                (**self).read_tls(wire)
            }

            fn process(&mut self) -> io::Result<()> {
                self.process_new_packets()
                    .map(drop)
                    .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
            }

            fn wants_write(&self) -> bool {
                (**self).wants_write()
            }

            fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
                (**self).write_tls(wire)
            }

            fn is_handshaking(&self) -> bool {
                (**self).is_handshaking()
            }

            fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
                read_plaintext(self, buffer)
            }

            fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
                // The stream keeps its own limit, which falls on a record boundary.
                self.set_buffer_limit(None);
                self.writer().write_vectored(data)
            }

            fn close(&mut self) {
                self.send_close_notify();
            }

            fn negotiated(&self) -> Option<Negotiated> {
                negotiated(self)
            }
        }
    };
}

rustls_session!(rustls::ServerConnection);
rustls_session!(rustls::ClientConnection);

impl Session for tls_classic::Connection {
    fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        Self::read_tls(self, wire)
    }

    fn process(&mut self) -> io::Result<()> {
        Self::process(self).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }

    fn wants_write(&self) -> bool {
        Self::wants_write(self)
    }

    fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        Self::write_tls(self, wire)
    }

    fn is_handshaking(&self) -> bool {
        Self::is_handshaking(self)
    }

    fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        let count = fill(buffer, self.plaintext()?);
        self.consume(count);
        Ok(())
    }

    fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        Self::write_plaintext(self, data)
    }

    fn close(&mut self) {
        Self::close(self);
    }

    fn negotiated(&self) -> Option<Negotiated> {
        Self::negotiated(self).map(|facts| Negotiated {
            engine: Engine::Classic,
            version: facts.version,
            suite: facts.suite,
            group: facts.group,
            resumed: facts.resumed,
            protocol: Protocol::from_alpn(facts.alpn_protocol.as_deref()),
            peer_certified: !self.peer_certificates().is_empty(),
        })
    }
}

fn fill(buffer: &mut ReadBuf<'_>, from: &[u8]) -> usize {
    let count = from.len().min(buffer.remaining());
    buffer.put_slice(&from[..count]);
    count
}

fn read_plaintext<D>(tls: &mut ConnectionCommon<D>, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
    let mut reader = tls.reader();
    let count = fill(buffer, reader.fill_buf()?);
    reader.consume(count);
    Ok(())
}

fn negotiated<D>(tls: &ConnectionCommon<D>) -> Option<Negotiated> {
    if tls.is_handshaking() {
        return None;
    }
    Some(Negotiated {
        engine: Engine::Rustls,
        version: Version::from_id(tls.protocol_version()?.into())?,
        suite: Suite::from_id(tls.negotiated_cipher_suite()?.suite().into())?,
        group: tls
            .negotiated_key_exchange_group()
            .and_then(|group| Group::from_id(group.name().into())),
        resumed: tls.handshake_kind() == Some(HandshakeKind::Resumed),
        protocol: Protocol::from_alpn(tls.alpn_protocol()),
        peer_certified: tls.peer_certificates().is_some(),
    })
}
