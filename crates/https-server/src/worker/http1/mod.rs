//! HTTP/1, on httparse.
//!
//! A file server reads no request's body and knows every response's length, so it needs little of
//! hyper, with which a small page costs a tenth more CPU. A request that has a body is its
//! connection's last, so no byte of a body is ever taken for a request.

mod request;
mod response;

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::Buf;
use http::StatusCode;
use tokio::io::ReadBuf;

use self::request::{Head, Input};
use super::exchange::{Chunk, Exchange, ResponseBody};
use super::tcp::Link;
use super::turns::let_woken_tasks_run;
use super::watch::Stage;

/// Left beside a body's first chunk, so that it and the headers leave in one write.
const HEADER_ROOM: usize = 512;

/// A pipeline of short answers fills no window, so it pauses after this many. Other connections then
/// have their turn, and the flush frees what was booked.
const LONGEST_RUN: u64 = 16;

const READ_SIZE: usize = 4096;

/// An error leaves the connection without close_notify, so that no client can take a part of a
/// response for the whole.
pub(super) async fn serve(link: &Link) -> io::Result<()> {
    let mut conversation = pin!(converse(link));
    link.drive(|cx| conversation.as_mut().poll(cx)).await?
}

async fn converse(link: &Link) -> io::Result<()> {
    let (connection, mut input) = (&link.connection, Input::default());
    let (date, watch) = (&connection.worker.date, &connection.watch);
    loop {
        let head = match poll_fn(|cx| poll_request(link, &mut input, cx)).await {
            Ok(Some(head)) => head,
            Ok(None) => break,
            Err(status) => {
                link.expects_input.set(true);
                return write(link, &response::refusal(status, date), None).await;
            }
        };
        link.expects_input.set(head.has_body);
        let (version, may_stay) = (head.request.version, head.may_stay);
        let exchange = Exchange::begin(connection.clone(), &head.request);
        let (response, body) = exchange.answer(head.request).await.into_parts();
        let may_stay = may_stay && !watch.is_finishing();
        let (head, stays) = response::head(&response, version, may_stay, date);
        drop(response);
        send(link, head, body).await?;
        if !stays {
            break;
        }
        if connection.requests.get().is_multiple_of(LONGEST_RUN) {
            let_woken_tasks_run().await;
        }
    }
    link.expects_input.update(|was| was || !input.is_empty());
    Ok(())
}

/// `None` if no more requests are to be answered.
fn poll_request(
    link: &Link,
    input: &mut Input,
    cx: &mut Context<'_>,
) -> Poll<Result<Option<Head>, StatusCode>> {
    let (worker, watch) = (&link.connection.worker, &link.connection.watch);
    loop {
        if !input.is_empty()
            && let Some(head) = input.next(worker.view().setup.limits.max_header_size as usize)?
        {
            return Poll::Ready(Ok(Some(head)));
        }
        let mut space = [MaybeUninit::uninit(); READ_SIZE];
        let mut buffer = ReadBuf::uninit(&mut space);
        return Poll::Ready(match link.poll_read(cx, &mut buffer) {
            Poll::Ready(Ok(())) if buffer.filled().is_empty() => Ok(None),
            Poll::Ready(Ok(())) => {
                watch.note_input();
                input.extend(buffer.filled());
                continue;
            }
            // Answers that are still buffered may reach a client that has only stopped sending.
            Poll::Ready(Err(_)) => {
                link.expects_input.set(true);
                Ok(None)
            }
            Poll::Pending if !watch.is_finishing() => return Poll::Pending,
            Poll::Pending if watch.stage() == Stage::Header => Err(StatusCode::REQUEST_TIMEOUT),
            Poll::Pending => Ok(None),
        });
    }
}

async fn send(link: &Link, mut head: Vec<u8>, mut body: ResponseBody) -> io::Result<()> {
    if body.content.len() == 0 {
        return write(link, &head, None).await;
    }
    while body.content.len() > 0 {
        let overhead = if head.is_empty() { 0 } else { HEADER_ROOM };
        let chunk = poll_fn(|cx| {
            let most = ready!(link.connection.poll_room(body.content.len(), overhead));
            body.poll_chunk(cx, most)
        });
        let chunk = chunk.await?;
        write(link, &std::mem::take(&mut head), Some(chunk)).await?;
    }
    Ok(())
}

fn write(
    link: &Link,
    mut head: &[u8],
    mut chunk: Option<Chunk>,
) -> impl Future<Output = io::Result<()>> {
    poll_fn(move |cx| {
        loop {
            let body = chunk.as_ref().map_or(&[][..], Buf::chunk);
            if head.is_empty() && body.is_empty() {
                return Poll::Ready(Ok(()));
            }
            let count = ready!(link.poll_write(cx, &[head, body].map(IoSlice::new)))?;
            if count == 0 {
                return Poll::Ready(Err(ErrorKind::WriteZero.into()));
            }
            let of_head = count.min(head.len());
            head = &head[of_head..];
            if let Some(chunk) = &mut chunk {
                chunk.advance(count - of_head);
            }
        }
    })
}
