//! An open connection, ready for requests.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tls_endpoint::{Negotiated, Outcome, Protocol, Socket, TlsStream, Transport};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};

use super::http1::{self, Afterwards};
use super::{Fault, Origin, Receiver, Request, Sessions, http2, http3, tcp};
use crate::{Cause, HttpOptions, HttpVersion};

/// How long a server that has said that it will close is given to do so first.
const LINGER: Duration = Duration::from_millis(100);

/// How a connection is to be opened, and how far that has got. A failure leaves what was reached.
pub(crate) struct Opening {
    /// The virtual client's number.
    pub(crate) client: usize,
    pub(crate) source: Option<IpAddr>,
    pub(crate) resume: bool,
    pub(crate) connect_time: Option<Duration>,
    handshake: Option<Handshake>,
    /// In QUIC a response may overtake the ticket, which is worth a wait if the server issues any.
    expects_ticket: bool,
}

enum Handshake {
    Ended(Duration, Negotiated),
    /// It began then, and goes on while the first request is sent as early data.
    Early(Instant, Outcome),
}

impl Opening {
    pub(crate) fn new(client: usize, source: Option<IpAddr>, resume: bool) -> Self {
        Self {
            client,
            source,
            resume,
            connect_time: None,
            handshake: None,
            expects_ticket: false,
        }
    }

    /// How long the handshake took and what it agreed, once it has ended.
    pub(crate) fn handshake(&self) -> Option<(Duration, Negotiated)> {
        match self.handshake.as_ref()? {
            Handshake::Ended(time, agreed) => Some((*time, *agreed)),
            Handshake::Early(start, outcome) => {
                outcome.get().map(|(end, agreed)| (end - *start, agreed))
            }
        }
    }

    /// How long to wait for the next ticket, if it may come after the first response.
    pub(crate) fn ticket_wait(&self) -> Option<Duration> {
        let is_early = matches!(self.handshake, Some(Handshake::Early(..)));
        let (round_trip, _) = self
            .handshake()
            .filter(|_| is_early || self.expects_ticket)?;
        Some(LINGER + 2 * round_trip)
    }
}

pub(crate) enum Link {
    Http1(Http1),
    Http2(http2::Connection),
    Http3(http3::Connection),
}

pub(crate) struct Http1 {
    stream: Box<dyn Transport + Send>,
    afterwards: Afterwards,
}

impl Link {
    pub(crate) async fn open(
        origin: &Origin,
        version: HttpVersion,
        sessions: &mut Sessions,
        opening: &mut Opening,
    ) -> Result<Self, Fault> {
        if let Some(peer) = origin
            .tls
            .as_ref()
            .filter(|_| version == HttpVersion::Http3)
        {
            let started = Instant::now();
            opening.expects_ticket = sessions.can_resume();
            let (link, outcome) =
                Box::pin(http3::Connection::open(origin, peer, sessions, opening)).await?;
            // QUIC has no connection before the handshake.
            opening.connect_time = Some(Duration::ZERO);
            opening.handshake = Some(match outcome.get() {
                Some((end, agreed)) => Handshake::Ended(end - started, agreed),
                None => Handshake::Early(started, outcome),
            });
            return Ok(Self::Http3(link));
        }
        let socket = connect(origin, opening).await?;
        let started = Instant::now();
        let stream: Box<dyn Transport + Send> = match &origin.tls {
            None => Box::new(socket),
            Some(peer) => {
                let failed = |error| Fault::from_io(&error, Cause::Tls);
                // Boxed at once, so that its kilobytes are not part of every fetch's future.
                let mut stream = (peer
                    .client
                    .connect(peer.name.clone(), sessions, opening.resume))
                .map(|connection| Box::new(TlsStream::new(connection, socket)))
                .map_err(failed)?;
                if stream.connection().can_write_early() {
                    opening.handshake =
                        Some(Handshake::Early(started, stream.connection().outcome()));
                } else {
                    stream.handshake().await.map_err(failed)?;
                }
                stream
            }
        };
        let negotiated = stream.negotiated();
        if let Some(agreed) = negotiated {
            opening.handshake = Some(Handshake::Ended(started.elapsed(), agreed));
        }
        if version != HttpVersion::Http2 {
            return Ok(Self::Http1(Http1 {
                stream,
                afterwards: Afterwards::Reusable,
            }));
        }
        if negotiated.is_some_and(|agreed| agreed.protocol != Some(Protocol::Http2)) {
            return Err(Fault::new(
                Cause::BadResponse,
                "the server does not offer HTTP/2",
            ));
        }
        Ok(Self::Http2(http2::Connection::start(stream).await?))
    }

    /// Sends one request and reads its response. `last` asks the server to close after it.
    pub(crate) async fn exchange(
        &mut self,
        request: &Request,
        options: &HttpOptions,
        last: bool,
        receiver: &mut impl Receiver,
    ) -> Result<(), Fault> {
        match self {
            Self::Http1(link) => {
                link.afterwards = http1::exchange(
                    &mut link.stream,
                    request.http1(last),
                    options.head,
                    receiver,
                )
                .await?;
                Ok(())
            }
            Self::Http2(link) => Box::pin(link.exchange(request.head(), receiver)).await,
            Self::Http3(link) => Box::pin(link.exchange(request.head(), receiver)).await,
        }
    }

    /// A second handle on the connection, if it can carry several requests at once.
    pub(crate) fn share(&self) -> Option<Self> {
        match self {
            Self::Http1(_) => None,
            Self::Http2(link) => Some(Self::Http2(link.clone())),
            Self::Http3(link) => Some(Self::Http3(link.clone())),
        }
    }

    pub(crate) fn is_reusable(&self) -> bool {
        match self {
            Self::Http1(link) => link.afterwards != Afterwards::ServerCloses,
            Self::Http2(_) => true,
            Self::Http3(link) => link.is_open(),
        }
    }

    /// Reads on until `sessions` has a ticket, or the connection ends.
    pub(crate) async fn await_ticket(&mut self, sessions: &Sessions) {
        match self {
            Self::Http1(link) => {
                poll_fn(|cx| {
                    let read =
                        Pin::new(&mut link.stream).poll_read(cx, &mut ReadBuf::new(&mut [0]));
                    if read.is_ready() {
                        link.afterwards = Afterwards::ServerCloses;
                    }
                    if sessions.can_resume() {
                        Poll::Ready(())
                    } else {
                        read.map(drop)
                    }
                })
                .await
            }
            Self::Http2(_) => sessions.await_ticket().await,
            Self::Http3(link) => tokio::select! {
                () = sessions.await_ticket() => {}
                () = link.closed() => {}
            },
        }
    }

    /// Whoever closes first holds its port in TIME_WAIT for a minute. That should be the server,
    /// which needs only one port.
    pub(crate) async fn close(mut self) {
        if let Self::Http1(link) = &mut self
            && link.afterwards == Afterwards::ServerCloses
        {
            let _ = tokio::time::timeout(LINGER, link.stream.read(&mut [0])).await;
        }
    }
}

impl Drop for Http1 {
    fn drop(&mut self) {
        // One try at close_notify: the fetch is over, whatever becomes of it.
        let _ = self
            .stream
            .poll_close(&mut Context::from_waker(Waker::noop()));
    }
}

async fn connect(origin: &Origin, opening: &mut Opening) -> Result<Socket, Fault> {
    let failed = |error| {
        let fault = Fault::from_io(&error, Cause::Connect);
        Fault::new(
            fault.cause,
            format!("cannot connect to {}: {}", origin.address, fault.detail),
        )
    };
    let started = Instant::now();
    let stream = tcp::connect(origin, opening).await.map_err(failed)?;
    // Otherwise Finished could wait 40 ms for the ACK of TLS 1.3's early ChangeCipherSpec.
    stream.set_nodelay(true).map_err(failed)?;
    let mut socket = Socket::new(stream);
    if let Some(request) = &origin.tunnel {
        open_tunnel(&mut socket, request).await?;
    }
    opening.connect_time = Some(started.elapsed());
    Ok(socket)
}

async fn open_tunnel(socket: &mut Socket, request: &[u8]) -> Result<(), Fault> {
    struct Answer(u16);

    impl Receiver for Answer {
        fn begin(&mut self) {}

        fn status(&mut self, code: u16) {
            self.0 = code;
        }

        fn body(&mut self, _: &[u8]) {}
    }

    let mut answer = Answer(0);
    match (
        http1::exchange(socket, request, true, &mut answer).await,
        answer.0,
    ) {
        (Ok(_), 200..300) => Ok(()),
        (Ok(_), code) => Err(Fault::new(
            Cause::Proxy,
            format!("the proxy answered {code}"),
        )),
        (Err(fault), _) => Err(Fault::new(Cause::Proxy, fault.detail)),
    }
}
