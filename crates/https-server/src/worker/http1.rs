//! HTTP/1, on hyper.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use http::Request;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::ReadBuf;

use super::exchange::{Chunk, Exchange, ResponseBody};
use super::io::Io;
use super::tcp::{Ending, Link};
use super::watch::{Order, Stage};
use crate::body::CHUNK;
use crate::settings::Limits;

/// Left beside a body's first chunk, so that it and the headers leave in one write.
const HEADER_ROOM: usize = 512;

const REQUEST_TIMEOUT: &[u8] =
    b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub(super) fn builder(limits: &Limits) -> Builder {
    let header_size = limits.max_header_size as usize;
    let mut builder = Builder::new();
    builder
        .half_close(true)
        .header_read_timeout(None)
        .max_header_size(header_size)
        .max_buf_size(CHUNK.max(header_size));
    builder
}

pub(super) async fn serve(link: &Rc<Link>) -> io::Result<()> {
    let (mut ending, mut unread) = run(link, Vec::new()).await?;
    while ending == Ending::Resting {
        match rest(link).await? {
            Some(byte) => unread.push(byte),
            None => return Ok(()),
        }
        (ending, unread) = run(link, unread).await?;
    }
    if ending != Ending::Clean || !unread.is_empty() {
        link.expects_input.set(true);
    }
    if ending == Ending::HeaderCutOff {
        let write = |cx: &mut Context<'_>| {
            Pin::new(&mut *link.transport.borrow_mut()).poll_write(cx, REQUEST_TIMEOUT)
        };
        link.unless_aborted(write).await?;
    }
    Ok(())
}

/// Runs hyper until it ends or the connection falls idle, and returns the input it left.
async fn run(link: &Rc<Link>, unread: Vec<u8>) -> io::Result<(Ending, Vec<u8>)> {
    let (own_link, connection) = (link.clone(), &link.connection);
    let service = service_fn(move |request: Request<Incoming>| {
        let (request, body) = request.into_parts();
        if !body.is_end_stream() {
            own_link.expects_input.set(true);
        }
        let exchange = Exchange::begin(own_link.connection.clone(), &request);
        async move { Ok::<_, Infallible>(exchange.answer(request).await) }
    });
    let io = TokioIo::new(Io {
        link: link.clone(),
        is_http1: true,
        unread,
    });
    let mut http = connection.worker.view().http1.serve_connection(io, service);
    let ending = link.drive(|cx, finish| {
        if finish && connection.watch.stage() == Stage::Header {
            return Poll::Ready(Ending::HeaderCutOff);
        }
        if finish {
            Pin::new(&mut http).graceful_shutdown();
        }
        Poll::Ready(match Pin::new(&mut http).poll(cx) {
            Poll::Pending if may_rest(link) => Ending::Resting,
            Poll::Pending => return Poll::Pending,
            Poll::Ready(Ok(())) => Ending::Clean,
            Poll::Ready(Err(error)) if error.is_user() => Ending::BodyFailed,
            Poll::Ready(Err(_)) => Ending::BadRequest,
        })
    });
    Ok((ending.await?, http.into_parts().read_buf.to_vec()))
}

/// hyper can be replaced only between messages, with nothing left to write.
fn may_rest(link: &Link) -> bool {
    let watch = &link.connection.watch;
    let is_busy = watch.is_sending() || link.write_is_waiting.get();
    watch.is_resting() && !is_busy && !link.expects_input.get()
}

/// Waits for a request's first byte without hyper, whose buffers outweigh all the rest.
async fn rest(link: &Link) -> io::Result<Option<u8>> {
    let watch = &link.connection.watch;
    link.unless_aborted(|cx| {
        if watch.order(cx) == Order::Finish {
            return Poll::Ready(Ok(None));
        }
        let mut space = [0];
        let mut buffer = ReadBuf::new(&mut space);
        ready!(Pin::new(&mut *link.transport.borrow_mut()).poll_read(cx, &mut buffer))?;
        watch.note_input();
        Poll::Ready(Ok(buffer.filled().first().copied()))
    })
    .await
}

impl Body for ResponseBody {
    type Data = Chunk;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Chunk>>>> {
        if self.is_end_stream() {
            return Poll::Ready(None);
        }
        let overhead = if self.has_begun() { 0 } else { HEADER_ROOM };
        let most = ready!(self.connection().poll_room(self.content.len(), overhead));
        self.poll_chunk(cx, most)
            .map(|chunk| Some(chunk.map(Frame::data)))
    }

    fn is_end_stream(&self) -> bool {
        self.content.len() == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.content.len())
    }
}
