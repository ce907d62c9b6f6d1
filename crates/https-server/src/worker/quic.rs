//! quinn's streams, as h3 wants them.
//!
//! h3-quinn does this too, but h3 keeps a frame of any length until it is whole, so input has to be
//! counted here. It also hides when a response has arrived, before which a close would lose it.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use h3::error::Code;
use h3::quic::{self, ConnectionErrorIncoming, StreamErrorIncoming, StreamId, WriteBuf};
use quinn::{ConnectionError, ReadError, VarInt, WriteError};
use tokio::io::ReadBuf;

use super::connection::Connection;

/// What a control stream may carry in its life: settings, and some priorities for each page.
const MAX_CONTROL_INPUT: u64 = 1 << 20;

type Task<T> = Pin<Box<dyn Future<Output = T>>>;
type StreamResult<T> = Result<T, StreamErrorIncoming>;

/// Ends when the client has acknowledged a whole response, or no longer wants it.
pub(super) type Delivery = Task<()>;

pub(super) struct Adapter {
    quic: quinn::Connection,
    owner: Rc<Connection>,
    /// That of the request stream that h3 accepted last.
    delivery: Rc<Cell<Option<Delivery>>>,
    next_uni: Option<Task<Result<quinn::RecvStream, ConnectionError>>>,
    next_bidi: Option<Task<Result<(quinn::SendStream, quinn::RecvStream), ConnectionError>>>,
    opening: Option<Task<Result<quinn::SendStream, ConnectionError>>>,
}

impl Adapter {
    pub(super) fn new(
        quic: quinn::Connection,
        owner: Rc<Connection>,
        delivery: Rc<Cell<Option<Delivery>>>,
    ) -> Self {
        Self {
            quic,
            owner,
            delivery,
            next_uni: None,
            next_bidi: None,
            opening: None,
        }
    }
}

/// Polls the task in `slot`, starting one if there is none.
fn poll_slot<T, F: Future<Output = Result<T, ConnectionError>> + 'static>(
    slot: &mut Option<Task<Result<T, ConnectionError>>>,
    quic: &quinn::Connection,
    start: impl FnOnce(quinn::Connection) -> F,
    cx: &mut Context<'_>,
) -> Poll<Result<T, ConnectionErrorIncoming>> {
    let outcome = ready!(
        slot.get_or_insert_with(|| Box::pin(start(quic.clone())))
            .as_mut()
            .poll(cx)
    );
    *slot = None;
    Poll::Ready(outcome.map_err(connection_lost))
}

impl quic::Connection<Bytes> for Adapter {
    type RecvStream = Input;
    type OpenStreams = Self;

    fn poll_accept_recv(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Input, ConnectionErrorIncoming>> {
        let accept = |quic: quinn::Connection| async move { quic.accept_uni().await };
        let stream = ready!(poll_slot(&mut self.next_uni, &self.quic, accept, cx))?;
        Poll::Ready(Ok(Input::new(stream, &self.owner, MAX_CONTROL_INPUT)))
    }

    fn poll_accept_bidi(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Stream, ConnectionErrorIncoming>> {
        let accept = |quic: quinn::Connection| async move { quic.accept_bi().await };
        let (output, input) = ready!(poll_slot(&mut self.next_bidi, &self.quic, accept, cx))?;
        let stopped = output.stopped();
        self.delivery
            .set(Some(Box::pin(async { drop(stopped.await) })));
        // Twice the limit, so that a request a little over it gets its 431.
        let limit = 2 * u64::from(self.owner.worker.view().setup.limits.max_header_size) + 4096;
        Poll::Ready(Ok(Stream {
            output,
            unsent: None,
            input: Some(Input::new(input, &self.owner, limit)),
        }))
    }

    fn opener(&self) -> Self {
        Self::new(self.quic.clone(), self.owner.clone(), self.delivery.clone())
    }
}

impl quic::OpenStreams<Bytes> for Adapter {
    type BidiStream = Stream;
    type SendStream = Stream;

    fn poll_open_bidi(&mut self, _: &mut Context<'_>) -> Poll<StreamResult<Stream>> {
        Poll::Ready(Err(StreamErrorIncoming::Unknown(
            "a server sends no requests".into(),
        )))
    }

    fn poll_open_send(&mut self, cx: &mut Context<'_>) -> Poll<StreamResult<Stream>> {
        let open = |quic: quinn::Connection| async move { quic.open_uni().await };
        Poll::Ready(
            match ready!(poll_slot(&mut self.opening, &self.quic, open, cx)) {
                Ok(output) => Ok(Stream {
                    output,
                    unsent: None,
                    input: None,
                }),
                Err(connection_error) => {
                    Err(StreamErrorIncoming::ConnectionErrorIncoming { connection_error })
                }
            },
        )
    }

    fn close(&mut self, code: Code, reason: &[u8]) {
        self.quic.close(var_int(code.value()), reason);
    }
}

/// What a client sends on one stream, which counts as held until the stream ends.
pub(super) struct Input {
    stream: quinn::RecvStream,
    owner: Rc<Connection>,
    received: u64,
    limit: u64,
}

impl Input {
    fn new(stream: quinn::RecvStream, owner: &Rc<Connection>, limit: u64) -> Self {
        Self {
            stream,
            owner: owner.clone(),
            received: 0,
            limit,
        }
    }
}

impl quic::RecvStream for Input {
    type Buf = Bytes;

    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<StreamResult<Option<Bytes>>> {
        let mut space = [std::mem::MaybeUninit::uninit(); 4096];
        let mut buffer = ReadBuf::uninit(&mut space);
        ready!(self.stream.poll_read_buf(cx, &mut buffer)).map_err(|error| match error {
            ReadError::Reset(code) => StreamErrorIncoming::StreamTerminated {
                error_code: code.into(),
            },
            ReadError::ConnectionLost(error) => stream_lost(error),
            other => StreamErrorIncoming::Unknown(other.into()),
        })?;
        let bytes = buffer.filled();
        self.received += bytes.len() as u64;
        self.owner.account.charge(bytes.len() as u64);
        self.owner.book_streams();
        if self.received > self.limit {
            self.owner.watch.abort();
            return Poll::Ready(Err(StreamErrorIncoming::Unknown("too much input".into())));
        }
        Poll::Ready(Ok(
            (!bytes.is_empty()).then(|| Bytes::copy_from_slice(bytes))
        ))
    }

    fn stop_sending(&mut self, code: u64) {
        let _ = self.stream.stop(var_int(code));
    }

    fn recv_id(&self) -> StreamId {
        stream_id(self.stream.id())
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        self.owner.account.finish(self.received);
        self.owner.book_streams();
    }
}

/// A request's stream, or without `input` one of our own.
pub(super) struct Stream {
    output: quinn::SendStream,
    unsent: Option<WriteBuf<Bytes>>,
    input: Option<Input>,
}

impl quic::SendStream<Bytes> for Stream {
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<StreamResult<()>> {
        while let Some(unsent) = self.unsent.as_mut().filter(|unsent| unsent.has_remaining()) {
            let written = ready!(Pin::new(&mut self.output).poll_write(cx, unsent.chunk()));
            unsent.advance(written.map_err(|error| match error {
                WriteError::Stopped(code) => StreamErrorIncoming::StreamTerminated {
                    error_code: code.into(),
                },
                WriteError::ConnectionLost(error) => stream_lost(error),
                other => StreamErrorIncoming::Unknown(other.into()),
            })?);
        }
        self.unsent = None;
        Poll::Ready(Ok(()))
    }

    fn send_data<T: Into<WriteBuf<Bytes>>>(&mut self, data: T) -> StreamResult<()> {
        match self.unsent.replace(data.into()) {
            None => Ok(()),
            Some(_) => Err(StreamErrorIncoming::Unknown(
                "a write was given up halfway".into(),
            )),
        }
    }

    fn poll_finish(&mut self, _: &mut Context<'_>) -> Poll<StreamResult<()>> {
        Poll::Ready(
            self.output
                .finish()
                .map_err(|error| StreamErrorIncoming::Unknown(error.into())),
        )
    }

    fn reset(&mut self, code: u64) {
        let _ = self.output.reset(var_int(code));
    }

    fn send_id(&self) -> StreamId {
        stream_id(self.output.id())
    }
}

impl quic::RecvStream for Stream {
    type Buf = Bytes;

    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<StreamResult<Option<Bytes>>> {
        self.input
            .as_mut()
            .map_or(Poll::Ready(Ok(None)), |input| input.poll_data(cx))
    }

    fn stop_sending(&mut self, code: u64) {
        if let Some(input) = &mut self.input {
            input.stop_sending(code);
        }
    }

    fn recv_id(&self) -> StreamId {
        stream_id(self.output.id())
    }
}

fn connection_lost(error: ConnectionError) -> ConnectionErrorIncoming {
    match error {
        ConnectionError::ApplicationClosed(close) => ConnectionErrorIncoming::ApplicationClose {
            error_code: close.error_code.into(),
        },
        ConnectionError::TimedOut => ConnectionErrorIncoming::Timeout,
        other => ConnectionErrorIncoming::Undefined(Arc::new(other)),
    }
}

fn stream_lost(error: ConnectionError) -> StreamErrorIncoming {
    let connection_error = connection_lost(error);
    StreamErrorIncoming::ConnectionErrorIncoming { connection_error }
}

fn var_int(code: u64) -> VarInt {
    VarInt::from_u64(code).unwrap_or(VarInt::MAX)
}

fn stream_id(id: quinn::StreamId) -> StreamId {
    u64::from(id)
        .try_into()
        .expect("both are numbers of 62 bits")
}
