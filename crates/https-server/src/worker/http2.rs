//! HTTP/2, on h2 itself: hyper would read a chunk for every stream before it knows of a window.
//!
//! The connection's one task takes its streams in turn, and reads only what has both a flow-control
//! window and room in the socket.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use h2::server::{Builder, SendResponse};
use h2::{Reason, RecvStream, SendStream};
use http::header::{CONNECTION, EXPECT};
use http::{Request, Response};

use super::connection::Connection;
use super::exchange::{Chunk, Exchange, ResponseBody};
use super::io::Io;
use super::tcp::Link;
use crate::body::CHUNK;
use crate::settings::Limits;

/// No request has a body worth receiving, so the windows stay at their first size.
const WINDOW: u32 = 65_535;

/// A request's body is read this far before the answer, so that a malformed one is an error.
const BODY_CHECKED: usize = 16 * 1024;

/// Left beside a chunk for its frames' headers, so that they leave in one write.
const FRAME_ROOM: usize = 256;

/// Streams that a client may have us reset before it loses the connection.
const MAX_FAULTY_STREAMS: usize = 1024;

pub(super) fn builder(limits: &Limits) -> Builder {
    let mut builder = Builder::new();
    builder
        .max_concurrent_streams(limits.max_streams)
        .max_header_list_size(limits.max_header_size)
        .max_send_buffer_size(CHUNK)
        .max_local_error_reset_streams(Some(MAX_FAULTY_STREAMS))
        .initial_connection_window_size(WINDOW)
        .initial_window_size(WINDOW);
    builder
}

pub(super) async fn serve(link: &Rc<Link>) -> io::Result<()> {
    link.expects_input.set(true);
    let io = Io(link.clone());
    let mut preface = link.connection.worker.view().http2.handshake(io);
    let (mut streams, mut told) = (None, false);
    link.drive(|cx| {
        let finish = link.connection.watch.is_finishing() && !std::mem::replace(&mut told, true);
        let streams = match &mut streams {
            Some(streams) => streams,
            None => match Pin::new(&mut preface).poll(cx) {
                Poll::Ready(Ok(http)) => streams.insert(Streams::new(http, &link.connection)),
                Poll::Pending if !finish => return Poll::Pending,
                _ => return Poll::Ready(()),
            },
        };
        if finish {
            streams.http.graceful_shutdown();
        }
        streams.poll(cx)
    })
    .await
}

struct Streams<'a> {
    http: h2::server::Connection<Io, Chunk>,
    connection: &'a Rc<Connection>,
    answering: Vec<Answering>,
    sending: VecDeque<Sending>,
}

/// `None` for a request that turned out malformed.
type Answer = Pin<Box<dyn Future<Output = Option<Response<ResponseBody>>>>>;

struct Answering {
    answer: Answer,
    stream: SendResponse<Chunk>,
}

struct Sending {
    body: ResponseBody,
    stream: SendStream<Chunk>,
}

/// What came of a stream's turn.
enum Step {
    Sent,
    Done,
    NoWindow,
    /// For the socket or the disk, and the others with it.
    Waiting,
}

impl<'a> Streams<'a> {
    fn new(http: h2::server::Connection<Io, Chunk>, connection: &'a Rc<Connection>) -> Self {
        Self {
            http,
            connection,
            answering: Vec::new(),
            sending: VecDeque::new(),
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            // This also writes what the last round queued, and hears of windows and resets.
            while let Poll::Ready(accepted) = self.http.poll_accept(cx) {
                match accepted {
                    Some(Ok((request, stream))) => {
                        let answer = Box::pin(self.begin(request));
                        self.answering.push(Answering { answer, stream });
                    }
                    Some(Err(_)) | None => return Poll::Ready(()),
                }
            }
            let has_answered = self.send_headers(cx);
            if !self.send_bodies(cx) && !has_answered {
                return Poll::Pending;
            }
            // h2 wakes this task for what was queued, so a second round now would be done twice.
            // Only the first response is worth it, to leave with the ticket and the settings.
            if self.connection.requests.get() > 1 {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
    }

    fn begin(
        &self,
        request: Request<RecvStream>,
    ) -> impl Future<Output = Option<Response<ResponseBody>>> + 'static {
        let (request, mut body) = request.into_parts();
        let exchange = Exchange::begin(self.connection.clone(), &request);
        async move {
            if !body.is_end_stream() && !request.headers.contains_key(EXPECT) {
                let mut received = 0;
                while received < BODY_CHECKED
                    && let Some(data) = poll_fn(|cx| body.poll_data(cx)).await
                {
                    let len = data.ok()?.len();
                    body.flow_control().release_capacity(len).ok()?;
                    received += len;
                }
            }
            drop(body);
            Some(exchange.answer(request).await)
        }
    }

    /// Says whether anything was queued.
    fn send_headers(&mut self, cx: &mut Context<'_>) -> bool {
        let (before, sending) = (self.answering.len(), &mut self.sending);
        self.answering.retain_mut(|Answering { answer, stream }| {
            let response = match answer.as_mut().poll(cx) {
                Poll::Pending => return stream.poll_reset(cx).is_pending(),
                Poll::Ready(None) => return false,
                Poll::Ready(Some(response)) => response,
            };
            let (mut head, body) = response.into_parts();
            head.headers.remove(CONNECTION);
            let is_empty = body.content.len() == 0;
            if let Ok(stream) = stream.send_response(Response::from_parts(head, ()), is_empty)
                && !is_empty
            {
                sending.push_back(Sending { body, stream });
            }
            false
        });
        self.answering.len() < before
    }

    /// Says whether anything was queued.
    fn send_bodies(&mut self, cx: &mut Context<'_>) -> bool {
        // While the socket is full no stream has a turn, in which it would learn of its reset.
        if self.sending.len() > self.http.max_concurrent_recv_streams() {
            self.sending
                .retain_mut(|one| one.stream.poll_reset(cx).is_pending());
        }
        let mut has_sent = false;
        for _ in 0..self.sending.len() {
            let Some(step) = self.sending.front_mut().map(|first| first.step(cx)) else {
                break;
            };
            has_sent |= matches!(step, Step::Sent | Step::Done);
            match step {
                Step::Sent | Step::NoWindow => self.sending.rotate_left(1),
                Step::Done => drop(self.sending.pop_front()),
                Step::Waiting => break,
            }
        }
        has_sent
    }
}

impl Sending {
    fn step(&mut self, cx: &mut Context<'_>) -> Step {
        let Poll::Ready(room) = self
            .body
            .connection()
            .poll_room(self.body.content.len(), FRAME_ROOM)
        else {
            return Step::Waiting;
        };
        self.stream.reserve_capacity(room);
        let chunk = match self.stream.capacity().min(room) {
            0 if self.stream.poll_reset(cx).is_ready() => return Step::Done,
            0 => return Step::NoWindow,
            most => self.body.poll_chunk(cx, most),
        };
        match chunk {
            Poll::Pending => Step::Waiting,
            Poll::Ready(Ok(chunk)) => {
                let is_last = self.body.content.len() == 0;
                match self.stream.send_data(chunk, is_last) {
                    Ok(()) if !is_last => Step::Sent,
                    _ => Step::Done,
                }
            }
            Poll::Ready(Err(_)) => {
                self.stream.send_reset(Reason::INTERNAL_ERROR);
                Step::Done
            }
        }
    }
}
