//! HTTP/3 requests, any number at once on one QUIC connection.

use std::cell::Cell;
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::{Buf, Bytes};
use h3::error::{Code, StreamError};
use http::{Method, StatusCode, header};
use tls_endpoint::quic::{self, Handshake, Route};
use tls_endpoint::quinn::{self, EndpointConfig, TokioRuntime, TransportConfig, ZeroRttAccepted};
use tls_endpoint::{EarlyData, Outcome};
use tokio::sync::OnceCell;

use super::http2::{CONNECTION_WINDOW, MAX_HEADER_LIST, STREAM_WINDOW};
use super::tls::Peer;
use super::udp::Udp;
use super::{Fault, Opening, Origin, Receiver, Sessions, pace};
use crate::Cause;

/// A hello goes out three times in this long. A firewall drops them without a word.
const FIRST_ANSWER: Duration = Duration::from_secs(4);

static ENDPOINT: LazyLock<EndpointConfig> = LazyLock::new(quic::endpoint_config);
static TRANSPORT: LazyLock<Arc<TransportConfig>> = LazyLock::new(|| {
    let mut transport = quic::transport();
    transport
        .stream_receive_window(STREAM_WINDOW.into())
        .receive_window(CONNECTION_WINDOW.into())
        .max_concurrent_bidi_streams(0u8.into())
        // The control stream and QPACK's two, and some room for grease.
        .max_concurrent_uni_streams(8u8.into())
        .datagram_receive_buffer_size(None)
        // The fetch has a timeout of its own.
        .max_idle_timeout(None);
    Arc::new(transport)
});

type Sender = h3::client::SendRequest<h3_quinn::OpenStreams, Bytes>;
type Driver = h3::client::Connection<h3_quinn::Connection, Bytes>;
type Stream = h3::client::RequestStream<h3_quinn::BidiStream<Bytes>, Bytes>;

/// The connection says goodbye once the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Connection(Rc<Shared>);

struct Shared {
    quic: quinn::Connection,
    path: Path,
    /// For requests that go as early data. It is of no more use if the server refuses them.
    early_sender: Option<Sender>,
    early_driver: Cell<Option<(Driver, ZeroRttAccepted)>>,
    /// For all others, once the handshake has ended.
    sender: OnceCell<Sender>,
}

/// What can tell why a connection failed.
struct Path {
    udp: Arc<Udp>,
    handshake: Handshake,
    has_answered: Arc<AtomicBool>,
}

impl Connection {
    /// Returns at the end of the handshake, or at once if requests can go as early data.
    pub(super) async fn open(
        origin: &Origin,
        peer: &Peer,
        sessions: &mut Sessions,
        opening: &Opening,
    ) -> Result<(Self, Outcome), Fault> {
        let has_answered = peer.has_answered.clone();
        let mut start = || {
            let udp = Udp::connect(origin, opening, has_answered.clone())?;
            let endpoint = quinn::Endpoint::new_with_abstract_socket(
                ENDPOINT.clone(),
                None,
                udp.clone(),
                Arc::new(TokioRuntime),
            )?;
            let route = Route {
                endpoint: &endpoint,
                address: udp.server,
                name: &peer.name,
                transport: &TRANSPORT,
            };
            io::Result::Ok((
                quic::connect(&peer.client, route, sessions, opening.resume)?,
                udp,
            ))
        };
        let ((connecting, handshake), udp) =
            start().map_err(|error| Fault::from_io(&error, Cause::Connect))?;
        let path = Path {
            udp,
            handshake,
            has_answered,
        };
        let (quic, early_sender, early_driver) = match connecting.into_0rtt() {
            Ok((quic, verdict)) => {
                let (driver, sender) = start_http(&quic).await?;
                (quic, Some(sender), Some((driver, verdict)))
            }
            Err(connecting) => {
                let connected = path.unless_silent(connecting).await?;
                (
                    connected.map_err(|error| path.fault(error, Cause::Connect))?,
                    None,
                    None,
                )
            }
        };
        let outcome = path.handshake.outcome.clone();
        let shared = Shared {
            quic,
            path,
            early_sender,
            early_driver: early_driver.into(),
            sender: OnceCell::new(),
        };
        Ok((Self(Rc::new(shared)), outcome))
    }

    pub(super) async fn exchange(
        &self,
        request: http::Request<()>,
        receiver: &mut impl Receiver,
    ) -> Result<(), Fault> {
        let (shared, is_head) = (&*self.0, request.method() == Method::HEAD);
        let answered = async {
            let mut stream = match shared.send(request).await? {
                Ok(stream) => stream,
                Err(error) => return Err(shared.unanswered(&error, receiver)),
            };
            loop {
                match stream.recv_response().await {
                    Ok(response) if response.status().is_informational() => {}
                    Ok(response) => return Ok((stream, response)),
                    Err(error) => return Err(shared.unanswered(&error, receiver)),
                }
            }
        };
        let (mut stream, response) = shared.path.unless_silent(answered).await??;
        receiver.begin();
        receiver.status(response.status().as_u16());
        let mut received = 0;
        let cut = |error| shared.fault(&error, Cause::CutResponse);
        while let Some(mut data) = stream.recv_data().await.map_err(cut)? {
            let data = data.copy_to_bytes(data.remaining());
            received += data.len() as u64;
            receiver.body(&data);
            pace(receiver).await;
        }
        let has_body = !is_head && response.status() != StatusCode::NOT_MODIFIED;
        let promised = response
            .headers()
            .get(header::CONTENT_LENGTH)
            .filter(|_| has_body);
        match promised.and_then(|value| value.to_str().ok()?.parse::<u64>().ok()) {
            Some(promised) if promised != received => Err(Fault::new(
                Cause::CutResponse,
                format!("the body has {received} bytes, and Content-Length says {promised}"),
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.quic.close_reason().is_none()
    }

    pub(super) async fn closed(&self) {
        self.0.quic.closed().await;
    }
}

impl Shared {
    /// Sends a request, and sends it again if it went as early data that the server refused.
    async fn send(&self, request: http::Request<()>) -> Result<Result<Stream, StreamError>, Fault> {
        let early = match self
            .early_sender
            .as_ref()
            .filter(|_| self.path.handshake.outcome.get().is_none())
        {
            Some(sender) => Some(send_on(sender, request.clone()).await),
            None => None,
        };
        let sender = self.sender.get_or_try_init(|| self.settle()).await?;
        let agreed = self.path.handshake.outcome.get();
        Ok(
            match early.filter(|_| {
                agreed.is_some_and(|(_, agreed)| agreed.early_data == EarlyData::Accepted)
            }) {
                Some(sent) => sent,
                None => send_on(sender, request).await,
            },
        )
    }

    /// Waits for the verdict on early data. A driver that ran before it would take a refusal for
    /// the loss of its control stream, and close the connection.
    async fn settle(&self) -> Result<Sender, Fault> {
        let mut accepted = None;
        if let Some((driver, verdict)) = self.early_driver.take()
            && verdict.await
        {
            accepted = self.early_sender.clone().map(|sender| (driver, sender));
        }
        let started = match accepted {
            Some(both) => Ok(both),
            None => start_http(&self.quic).await,
        };
        if let Some(error) = self.quic.close_reason() {
            return Err(self.path.fault(error, Cause::NoResponse));
        }
        let (mut driver, sender) = started?;
        // Its errors reach the requests that they concern.
        tokio::task::spawn_local(async move { driver.wait_idle().await });
        Ok(sender)
    }

    fn unanswered(&self, error: &StreamError, receiver: &mut impl Receiver) -> Fault {
        // Only these say that the request was not looked at (RFC 9114, sections 4.1.1 and 5.2).
        let is_declined = matches!(
            error,
            StreamError::RemoteClosing { .. }
                | StreamError::RemoteTerminate {
                    code: Code::H3_REQUEST_REJECTED,
                    ..
                }
        );
        let was_idle = self.quic.close_reason() == Some(quinn::ConnectionError::TimedOut);
        if !is_declined && !was_idle && !error.is_h3_no_error() {
            receiver.aborted();
        }
        self.fault(error, Cause::NoResponse)
    }

    fn fault(&self, error: &StreamError, otherwise: Cause) -> Fault {
        use h3::error::ConnectionError::Local;
        match (error, self.quic.close_reason()) {
            (
                StreamError::StreamError { .. }
                | StreamError::HeaderTooBig { .. }
                | StreamError::ConnectionError {
                    0: Local { .. }, ..
                },
                _,
            ) => Fault::new(
                Cause::BadResponse,
                format!("the response is not valid HTTP/3: {error}"),
            ),
            (_, Some(reason)) => self.path.fault(reason, otherwise),
            (_, None) => Fault::new(otherwise, error),
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let code = quinn::VarInt::from_u64(Code::H3_NO_ERROR.value());
        self.quic.close(code.unwrap_or_default(), b"");
    }
}

impl Path {
    /// Runs `work`, unless the port turns out to be closed or the server never answers at all.
    async fn unless_silent<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let is_unheard = || !self.has_answered.load(Ordering::Relaxed);
        let silence = async {
            if is_unheard() {
                tokio::time::sleep(FIRST_ANSWER).await;
            }
            if !is_unheard() {
                std::future::pending::<()>().await;
            }
        };
        let (cause, why) = tokio::select! {
            biased;
            outcome = pin!(work) => return Ok(outcome),
            error = self.udp.unreachable() => (Fault::from_io(&error, Cause::Connect).cause, error.to_string()),
            () = silence => (Cause::Connect, format!("no answer came in {FIRST_ANSWER:?}")),
        };
        Err(match self.handshake.outcome.get() {
            Some(_) => Fault::new(Cause::NoResponse, why),
            None => Fault::new(
                cause,
                format!(
                    "no server speaks HTTP/3 at UDP {}: {why}; turn it on there (https-server --http3), open the firewall, or use --http 2",
                    self.udp.server
                ),
            ),
        })
    }

    fn fault(&self, error: quinn::ConnectionError, otherwise: Cause) -> Fault {
        Fault::from_io(&self.handshake.explain(error), otherwise)
    }
}

async fn start_http(quic: &quinn::Connection) -> Result<(Driver, Sender), Fault> {
    let mut builder = h3::client::builder();
    builder
        .max_field_section_size(MAX_HEADER_LIST.into())
        .send_grease(false);
    let started = builder.build(h3_quinn::Connection::new(quic.clone())).await;
    started.map_err(|error| Fault::new(Cause::NoResponse, error))
}

async fn send_on(sender: &Sender, request: http::Request<()>) -> Result<Stream, StreamError> {
    let mut stream = sender.clone().send_request(request).await?;
    match stream.finish().await {
        // A server that has all it needs may stop reading (RFC 9114, section 4.1).
        Err(StreamError::RemoteTerminate {
            code: Code::H3_NO_ERROR,
            ..
        })
        | Ok(()) => Ok(stream),
        Err(error) => Err(error),
    }
}
