//! Our side of each check.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tls_classic::{Acceptor, ClientConfig, Connector, ServerConfig, Session, TlsStream};
use tls_suites::catalogue::Group;
use tls_suites::{SessionCache, Ticketer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::Result;
use crate::cases::Case;
use crate::credentials::Credentials;
use crate::process::PATIENCE;

type Stream = TlsStream<TcpStream>;

/// What a full or resumed handshake must have agreed.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub(crate) case: &'a Case,
    pub(crate) keys: &'a Credentials,
    pub(crate) extended_master_secret: bool,
}

impl Expected<'_> {
    fn check(&self, stream: &Stream, resumed: bool) -> Result {
        let found = stream.get_ref().1.negotiated().ok_or("no handshake")?;
        let is_right = (found.version, found.suite) == (self.case.version, self.case.suite)
            && found.resumed == resumed
            && found.extended_master_secret == self.extended_master_secret
            && (resumed || found.dh_bits.is_some() || found.group == self.case.group());
        demand(
            is_right,
            &format!("expected resumed: {resumed}, and agreed {found:?}"),
        )
    }
}

pub(crate) struct Client<'a> {
    expected: Expected<'a>,
    connector: Connector,
    port: u16,
}

impl<'a> Client<'a> {
    pub(crate) fn new(expected: Expected<'a>, port: u16) -> Self {
        let Expected { case, keys, .. } = expected;
        let mut config = ClientConfig::new(keys.roots.clone());
        config.versions = vec![case.version];
        config.suites = vec![case.suite];
        config.groups = vec![Group::Ec(case.curve)];
        config.tickets = case.tickets;
        config.identity = Some(keys.client.clone());
        let connector = Arc::new(config).into();
        Self {
            expected,
            connector,
            port,
        }
    }

    /// Fetches the body over a full handshake, and then over resumed ones.
    pub(crate) async fn fetch(&self, request: &str, times: usize) -> Result {
        let mut session = None;
        for _ in 0..times {
            let mut stream = self.connect(session).await?;
            stream.write_all(request.as_bytes()).await?;
            stream.flush().await?;
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(stream.read_u8().await?);
            }
            expect_bytes(&mut stream, &self.expected.keys.body).await?;
            session = Some(
                stream
                    .get_ref()
                    .1
                    .session()
                    .ok_or("the server gave no session")?,
            );
        }
        Ok(())
    }

    pub(crate) async fn connect(&self, session: Option<Session>) -> Result<Stream> {
        // The peer may still be starting.
        let socket = loop {
            match TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await {
                Ok(socket) => break socket,
                Err(_) => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        };
        socket.set_nodelay(true)?;
        let resumed = session.is_some();
        let stream = self
            .connector
            .connect("localhost".try_into()?, session, socket)
            .await?;
        self.expected.check(&stream, resumed)?;
        Ok(stream)
    }
}

pub(crate) struct Server<'a> {
    expected: Expected<'a>,
    acceptor: Acceptor,
    listener: TcpListener,
    pub(crate) port: u16,
}

impl<'a> Server<'a> {
    pub(crate) async fn new(expected: Expected<'a>) -> Result<Self> {
        let Expected { case, keys, .. } = expected;
        let mut config = ServerConfig::new(Arc::new(vec![keys.server.clone()]));
        config.versions = vec![case.version];
        config.suites = vec![case.suite];
        config.groups = vec![Group::Ec(case.curve)];
        if case.tickets {
            config.ticketer = Some(Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?));
        } else {
            config.session_store = Some(Arc::new(SessionCache::default()));
        }
        if case.mutual {
            config.client_verifier = Some(keys.roots.clone());
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self {
            expected,
            acceptor: Arc::new(config).into(),
            port: listener.local_addr()?.port(),
            listener,
        })
    }

    /// Takes the body from one client, and sends it back.
    pub(crate) async fn echo(&self, resumed: bool) -> Result {
        let body = &self.expected.keys.body;
        let mut stream = self.accept(resumed).await?;
        expect_bytes(&mut stream, body).await?;
        stream.write_all(body).await?;
        Ok(stream.shutdown().await?)
    }

    pub(crate) async fn accept(&self, resumed: bool) -> Result<Stream> {
        let (socket, _) = self.listener.accept().await?;
        socket.set_nodelay(true)?;
        let stream = self.acceptor.accept(socket).await?;
        self.expected.check(&stream, resumed)?;
        let is_certified = !stream.get_ref().1.peer_certificates().is_empty();
        demand(
            is_certified == self.expected.case.mutual,
            "wrong client certificate",
        )?;
        Ok(stream)
    }
}

/// Runs one check, for a limited time.
pub(crate) fn block_on(check: impl Future<Output = Result>) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async { tokio::time::timeout(PATIENCE, check).await })?
}

pub(crate) fn demand(condition: bool, complaint: &str) -> Result {
    if condition {
        Ok(())
    } else {
        Err(complaint.into())
    }
}

async fn expect_bytes(stream: &mut Stream, expected: &[u8]) -> Result {
    let mut received = vec![0; expected.len()];
    stream.read_exact(&mut received).await?;
    demand(
        received == expected,
        "we received another body than the peer had",
    )
}
