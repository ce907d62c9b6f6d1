//! quinn's congestion control, with room to send a lost ServerHello again.
//!
//! A chain that fills the first window follows the ServerHello. If that is lost, the client can
//! neither read nor acknowledge the chain, so the window never opens, and quinn's probes repeat
//! the chain alone. RFC 9002, 7.3.2, lets a packet go ahead of the window after a loss.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::RttEstimator;

/// More than the largest ServerHello after a retry. A client that has acknowledged this much can
/// read the chain.
const HELLO_BYTES: u64 = 4096;

pub(super) struct Factory;

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Unblocking {
            cubic: Arc::new(CubicConfig::default()).build(now, mtu),
            mtu: mtu.into(),
            sent: 0,
            acknowledged: 0,
            least_window: 0,
        })
    }
}

struct Unblocking {
    cubic: Box<dyn Controller>,
    mtu: u64,
    sent: u64,
    acknowledged: u64,
    least_window: u64,
}

impl Unblocking {
    fn make_room(&mut self, in_flight: u64) {
        // quinn sends a packet only if it leaves the window short of full. The cap is for a peer
        // that acknowledges next to nothing.
        self.least_window = (in_flight + self.mtu + 1).min(4 * self.initial_window());
    }
}

impl Controller for Unblocking {
    fn window(&self) -> u64 {
        match self.acknowledged {
            ..HELLO_BYTES => self.cubic.window().max(self.least_window),
            HELLO_BYTES.. => self.cubic.window(),
        }
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost: u64) {
        self.make_room(self.sent.saturating_sub(self.acknowledged));
        self.cubic
            .on_congestion_event(now, sent, is_persistent, lost);
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, number: u64) {
        self.sent += bytes;
        self.cubic.on_sent(now, bytes, number);
    }

    fn on_ack(
        &mut self,
        now: Instant,
        sent: Instant,
        bytes: u64,
        is_idle: bool,
        rtt: &RttEstimator,
    ) {
        self.acknowledged += bytes;
        self.cubic.on_ack(now, sent, bytes, is_idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, is_idle: bool, largest: Option<u64>) {
        // A probe may have carried only a part of the ServerHello, with no loss to report.
        self.make_room(in_flight);
        self.cubic.on_end_acks(now, in_flight, is_idle, largest);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.cubic.on_mtu_update(mtu);
    }

    fn initial_window(&self) -> u64 {
        self.cubic.initial_window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self {
            cubic: self.cubic.clone_box(),
            ..*self
        })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
