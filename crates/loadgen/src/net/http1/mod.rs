//! One HTTP/1 request and its response.
//!
//! hyper's client in its place took 16% more client CPU for a new TLS connection with 30 KB, and
//! 26% (1 KB) to 49% (30 KB) more on a kept one, measured in paired runs.

mod parser;

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::{Fault, Receiver, pace};
use crate::Cause;
pub(super) use parser::Afterwards;
pub(crate) use parser::Parser;

thread_local! {
    /// Bodies are counted and not kept, so a thread's connections share one buffer.
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 * 1024]);
}

/// Sends `request` and reads its whole response, which has no body if `head_only`.
pub(super) async fn exchange(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    request: &[u8],
    head_only: bool,
    receiver: &mut impl Receiver,
) -> Result<Afterwards, Fault> {
    let unsent = |error| Fault::from_io(&error, Cause::NoResponse);
    stream.write_all(request).await.map_err(unsent)?;
    stream.flush().await.map_err(unsent)?;
    let mut parser = Parser::new(head_only);
    loop {
        let finished = poll_fn(|cx| poll_response(stream, cx, &mut parser, receiver)).await?;
        pace(receiver).await;
        if let Some(afterwards) = finished {
            return Ok(afterwards);
        }
    }
}

fn poll_response(
    stream: &mut (impl AsyncRead + Unpin),
    cx: &mut Context<'_>,
    parser: &mut Parser,
    receiver: &mut impl Receiver,
) -> Poll<Result<Option<Afterwards>, Fault>> {
    BUFFER.with_borrow_mut(|buffer| {
        let mut buffer = ReadBuf::new(buffer);
        let read = ready!(Pin::new(stream).poll_read(cx, &mut buffer));
        Poll::Ready(match (read, buffer.filled()) {
            (Err(error), _) => {
                if error.kind() == std::io::ErrorKind::ConnectionReset {
                    receiver.aborted();
                }
                Err(Fault::from_io(&error, parser.cause_if_closed()))
            }
            (Ok(()), []) => parser.close().map(Some),
            (Ok(()), bytes) => parser.feed(bytes, receiver),
        })
    })
}
