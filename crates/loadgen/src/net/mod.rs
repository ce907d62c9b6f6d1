//! One connection: its socket, its handshake and its requests.

mod fault;
mod http1;
mod http2;
mod http3;
mod link;
mod request;
mod target;
mod tcp;
mod tls;
mod udp;

use std::time::Instant;

pub(crate) use fault::Fault;
#[cfg(feature = "fuzzing")]
pub(crate) use http1::Parser;
pub(crate) use link::{Link, Opening};
pub(crate) use request::{Request, is_for_any_origin};
pub(crate) use target::{Origin, Target};
pub(crate) use tls_endpoint::Sessions;
pub(crate) use udp::take_dropped_packets;

/// Takes in one response as it arrives, in any version of HTTP.
pub(crate) trait Receiver {
    /// The first byte of a response has come. It may be an interim one, such as a 103.
    fn begin(&mut self);

    /// The server has cut off a request that was sent, without closing in good order.
    fn aborted(&mut self) {}

    /// The final status has come.
    fn status(&mut self, code: u16);

    /// More of the body has come.
    fn body(&mut self, bytes: &[u8]);

    /// The time before which no more may be read, if reading is throttled.
    fn pause_until(&mut self) -> Option<Instant> {
        None
    }
}

/// Waits out the throttle, and lets other fetches and the timeout run during an endless body.
async fn pace(receiver: &mut impl Receiver) {
    match receiver.pause_until() {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => tokio::task::coop::consume_budget().await,
    }
}
