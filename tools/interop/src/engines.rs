//! Our two engines behind one blocking stream.

use std::io::{self, IoSlice, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use interop::Result;
use rustls::HandshakeKind;
use tls_classic::{Session, TrustedRoots};
use tls_suites::catalogue::{Engine, Group};
use tls_suites::{ProviderBuilder, SessionCache, Ticketer};

use crate::peers::Run;

/// Our client and server for one case.
pub(crate) enum Ours {
    Rustls(Arc<rustls::ClientConfig>, Arc<rustls::ServerConfig>),
    Classic(
        Arc<tls_classic::ClientConfig>,
        Arc<tls_classic::ServerConfig>,
    ),
}

/// What one handshake really agreed, by the numbers on the wire.
#[derive(Debug)]
pub(crate) struct Agreed {
    pub(crate) version: u16,
    pub(crate) suite: u16,
    pub(crate) group: Option<u16>,
    pub(crate) resumed: bool,
    /// Whether the peer showed a certificate, now or in the session that it resumed.
    pub(crate) peer_authenticated: bool,
    /// rustls does not tell.
    pub(crate) extended_master_secret: Option<bool>,
}

impl Ours {
    pub(crate) fn new(
        Run {
            case, folder, peer, ..
        }: Run<'_>,
    ) -> Result<Self> {
        let ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?);
        let cache = Arc::new(SessionCache::default());
        if case.engine == Engine::Classic {
            let roots = pki::load_certificates(folder.join("ca.pem"))?;
            let roots = Arc::new(TrustedRoots::new(roots, pki::Strength::Legacy));
            let key = folder.join("key.pem");
            let identity = Arc::new(pki::Identity::load(
                &folder.join("cert.pem"),
                Some(&key),
                None,
            )?);
            let mut client = tls_classic::ClientConfig::new(roots.clone());
            let mut server = tls_classic::ServerConfig::new(Arc::new(vec![identity.clone()]));
            (client.versions, server.versions) = (vec![case.version], vec![case.version]);
            [client.suites, server.suites] = [case.suite; 2].map(Vec::from_iter);
            [client.groups, server.groups] = [case.group; 2].map(Vec::from_iter);
            (client.tickets, client.identity) = (case.tickets, Some(identity));
            server.ticketer = case.tickets.then_some(ticketer as _);
            server.session_store = (!case.tickets).then_some(cache as _);
            server.client_verifier = case.mutual.then_some(roots as _);
            return Ok(Self::Classic(client.into(), server.into()));
        }
        let mut builder = ProviderBuilder::new();
        if let (Some(suite), Some(group)) = (case.suite, case.group) {
            builder = builder.suites([suite]).groups([group]);
            builder = builder.key_types([case.key]).allow_legacy(case.is_legacy());
        }
        if let Some(scheme) = case.scheme {
            builder = builder.signature_schemes([scheme]);
        }
        let version = case.version.to_rustls().ok_or("rustls lacks the version")?;
        let (client, mut server) =
            interop::configurations(builder.build()?, version, folder, case.mutual)?;
        server.session_storage = cache;
        if case.tickets || !peer.resumes_by_id(case.version) {
            server.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
            server.ticketer = ticketer;
        }
        Ok(Self::Rustls(client.into(), server.into()))
    }

    /// rustls keeps its sessions itself.
    pub(crate) fn connect(&self, socket: TcpStream, session: Option<Session>) -> Result<Stream> {
        let name = "localhost".try_into()?;
        Stream::open(
            socket,
            match self {
                Self::Rustls(config, _) => {
                    Tls::Rustls(rustls::ClientConnection::new(config.clone(), name)?.into())
                }
                Self::Classic(config, _) => Tls::Classic(tls_classic::Connection::client(
                    config.clone(),
                    name,
                    session,
                )?),
            },
        )
    }

    pub(crate) fn accept(&self, socket: TcpStream) -> Result<Stream> {
        Stream::open(
            socket,
            match self {
                Self::Rustls(_, config) => {
                    Tls::Rustls(rustls::ServerConnection::new(config.clone())?.into())
                }
                Self::Classic(_, config) => {
                    Tls::Classic(tls_classic::Connection::server(config.clone()))
                }
            },
        )
    }
}

/// A connection whose handshake is over.
pub(crate) struct Stream(Tls, TcpStream);

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
enum Tls {
    Rustls(rustls::Connection),
    Classic(tls_classic::Connection),
}

/// The engines name these methods alike.
macro_rules! either {
    ($tls:expr, $name:ident => $call:expr) => {
        match $tls {
            Tls::Rustls($name) => $call,
            Tls::Classic($name) => $call,
        }
    };
}

impl Stream {
    fn open(socket: TcpStream, tls: Tls) -> Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(test_kit::PATIENCE))?;
        socket.set_write_timeout(Some(test_kit::PATIENCE))?;
        let mut stream = Self(tls, socket);
        stream.flush()?;
        while either!(&stream.0, tls => tls.is_handshaking()) {
            stream.receive()?;
        }
        Ok(stream)
    }

    pub(crate) fn agreed(&self) -> Option<Agreed> {
        Some(match &self.0 {
            Tls::Rustls(tls) => Agreed {
                version: tls.protocol_version()?.into(),
                suite: tls.negotiated_cipher_suite()?.suite().into(),
                group: (tls.negotiated_key_exchange_group()).map(|group| group.name().into()),
                resumed: tls.handshake_kind()? == HandshakeKind::Resumed,
                peer_authenticated: tls.peer_certificates().is_some(),
                extended_master_secret: None,
            },
            Tls::Classic(tls) => tls.negotiated().map(|found| Agreed {
                version: found.version.id(),
                suite: found.suite.id(),
                // A DHE server picks its own parameters.
                group: (found.group.filter(|_| found.dh_bits.is_none())).map(Group::id),
                resumed: found.resumed,
                peer_authenticated: !tls.peer_certificates().is_empty(),
                extended_master_secret: Some(found.extended_master_secret),
            })?,
        })
    }

    pub(crate) fn close(mut self) -> Option<Session> {
        match &mut self.0 {
            Tls::Rustls(tls) => tls.send_close_notify(),
            Tls::Classic(tls) => tls.close(),
        }
        // The peer has all that it needs, and may have closed already.
        let _ = self.flush();
        match self.0 {
            Tls::Rustls(_) => None,
            Tls::Classic(tls) => tls.session(),
        }
    }

    fn receive(&mut self) -> io::Result<()> {
        if either!(&mut self.0, tls => tls.read_tls(&mut self.1))? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let processed = match &mut self.0 {
            Tls::Rustls(tls) => (tls.process_new_packets().map(drop)).map_err(io::Error::other),
            Tls::Classic(tls) => tls.process().map_err(io::Error::other),
        };
        processed.and(self.flush())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = match &mut self.0 {
                Tls::Rustls(tls) => tls.reader().read(buffer),
                Tls::Classic(tls) => (tls.plaintext().and_then(|mut text| text.read(buffer)))
                    .inspect(|&count| tls.consume(count)),
            };
            match read {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.receive()?,
                read => return read,
            }
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = match &mut self.0 {
            Tls::Rustls(tls) => tls.writer().write(bytes)?,
            Tls::Classic(tls) => tls.write_plaintext(&[IoSlice::new(bytes)])?,
        };
        self.flush().map(|()| count)
    }

    fn flush(&mut self) -> io::Result<()> {
        either!(&mut self.0, tls => while tls.wants_write() {
            tls.write_tls(&mut self.1)?;
        });
        Ok(())
    }
}
