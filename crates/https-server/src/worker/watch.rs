//! Time limits. A connection only notes its stage; the worker's regular sweep does the timing, so
//! a connection costs no timer and no look at the clock.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::metrics::Timeout;
use crate::settings::Limits;

/// How long a peer gets to take its leave, and a new one to send its request to a stopping server.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Handshake,
    /// No request has begun yet.
    Fresh,
    /// Part of a request has arrived.
    Header,
    Idle,
    Leaving,
}

/// What the sweep tells a connection. Later orders outrank earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Order {
    #[default]
    CarryOn,
    /// Finish the responses under way, and take no more requests.
    Finish,
    Abort,
}

/// What a connection and the sweep know of each other.
#[derive(Debug, Default)]
pub(super) struct Watch {
    stage: Cell<Stage>,
    responses: Cell<u32>,
    /// The socket has refused bytes that are still to be sent.
    blocked: Cell<bool>,
    /// When a sweep first saw things as they are.
    since: Cell<Option<Instant>>,
    order: Cell<Order>,
    waker: RefCell<Option<Waker>>,
}

impl Watch {
    /// Wakes the connection if a limit has passed, and says which.
    pub(super) fn sweep(&self, now: Instant, limits: &Limits, stopping: bool) -> Option<Timeout> {
        let since = self.since.get().unwrap_or(now);
        self.since.set(Some(since));
        let (waited, stage) = (now - since, self.stage.get());
        let is_newcomer = matches!(stage, Stage::Handshake | Stage::Fresh | Stage::Header);
        if stopping && (!is_newcomer || waited >= GRACE) {
            self.give(Order::Finish);
        }
        let (limit, timeout, order) = match stage {
            Stage::Handshake => (limits.handshake_timeout, Timeout::Handshake, Order::Abort),
            _ if self.is_sending() => (limits.write_timeout, Timeout::Write, Order::Abort),
            _ if stage == Stage::Leaving || self.order.get() == Order::Finish => {
                if waited >= GRACE {
                    self.give(Order::Abort);
                }
                return None;
            }
            Stage::Idle => (limits.idle_timeout, Timeout::Idle, Order::Finish),
            _ => (limits.header_timeout, Timeout::Header, Order::Finish),
        };
        (waited >= limit && self.give(order)).then_some(timeout)
    }

    /// The task's waker does not change, so it is stored once.
    pub(super) fn order(&self, cx: &Context<'_>) -> Order {
        (self.waker.borrow_mut()).get_or_insert_with(|| cx.waker().clone());
        self.order.get()
    }

    /// Waits for an order. Only the connection's own task may.
    pub(super) fn told(&self, is_awaited: impl Fn(Order) -> bool) -> impl Future<Output = ()> {
        poll_fn(move |cx| match is_awaited(self.order(cx)) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
    }

    pub(super) fn responses(&self) -> usize {
        self.responses.get() as usize
    }

    pub(super) fn is_finishing(&self) -> bool {
        self.order.get() >= Order::Finish
    }

    pub(super) fn stage(&self) -> Stage {
        self.stage.get()
    }

    pub(super) fn is_sending(&self) -> bool {
        self.responses.get() > 0 || self.blocked.get()
    }

    /// Whether nothing has happened since the last sweep.
    pub(super) fn is_stalled(&self) -> bool {
        self.since.get().is_some()
    }

    pub(super) fn abort(&self) {
        self.give(Order::Abort);
    }

    pub(super) fn enter(&self, stage: Stage) {
        self.stage.set(stage);
        self.note_progress();
    }

    /// HTTP/1 bytes have arrived. Only the first of a request restarts the clock, so a trickle
    /// cannot hold the connection.
    pub(super) fn note_input(&self) {
        match self.stage.get() {
            Stage::Fresh => self.stage.set(Stage::Header),
            Stage::Idle if !self.is_sending() => self.enter(Stage::Header),
            _ => {}
        }
    }

    pub(super) fn note_progress(&self) {
        self.since.set(None);
    }

    pub(super) fn begin_response(&self) {
        // A new stream is no sign that an older one is being read.
        if !self.is_sending() {
            self.note_progress();
        }
        self.stage.set(Stage::Idle);
        self.responses.set(self.responses.get() + 1);
    }

    pub(super) fn end_response(&self) {
        self.responses.set(self.responses.get() - 1);
        if !self.is_sending() {
            self.note_progress();
        }
    }

    pub(super) fn set_blocked(&self, blocked: bool) {
        if self.blocked.replace(blocked) && !self.is_sending() {
            self.note_progress();
        }
    }

    /// Whether the order is news.
    fn give(&self, order: Order) -> bool {
        let is_news = order > self.order.get();
        if is_news {
            self.order.set(order);
            self.note_progress();
            self.wake();
        }
        is_news
    }

    pub(super) fn wake(&self) {
        if let Some(waker) = &*self.waker.borrow() {
            waker.wake_by_ref();
        }
    }
}
