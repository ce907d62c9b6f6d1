//! Handshakes take turns, so that they cannot keep requests waiting.
//!
//! The runtime runs every ready task before it looks at the sockets again, and a hundred RSA
//! signatures take half a second. So once handshakes have had a slice of time, the others queue
//! until the runtime has served whatever else has arrived.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::connection::Connection;

/// Long enough that the extra look at the sockets costs about a thousandth.
const SLICE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Turn {
    #[default]
    Outside,
    Queued,
    Called,
}

#[derive(Default)]
pub(super) struct Turns {
    spent: Cell<Duration>,
    queue: RefCell<VecDeque<Weak<Connection>>>,
    someone_waits: Notify,
}

impl Turns {
    /// Runs `work` now, or has the connection woken when it may.
    pub(super) fn take<T>(
        &self,
        connection: &Rc<Connection>,
        work: impl FnOnce() -> Poll<T>,
    ) -> Poll<T> {
        let is_next = match connection.turn.get() {
            Turn::Queued => return Poll::Pending,
            Turn::Called => true,
            Turn::Outside => self.spent.get() < SLICE && self.queue.borrow().is_empty(),
        };
        if !is_next {
            connection.turn.set(Turn::Queued);
            self.queue.borrow_mut().push_back(Rc::downgrade(connection));
            self.someone_waits.notify_one();
            return Poll::Pending;
        }
        connection.turn.set(Turn::Outside);
        let began = Instant::now();
        let outcome = work();
        self.spent.set(self.spent.get() + began.elapsed());
        outcome
    }

    pub(super) async fn call_in_order(&self) {
        loop {
            if self.spent.get() >= SLICE {
                // Unlike a wake, this returns only after a look at the sockets.
                tokio::task::yield_now().await;
                self.spent.take();
            }
            let next = self.queue.borrow_mut().pop_front();
            match next.map(|waiting| waiting.upgrade()) {
                None => self.someone_waits.notified().await,
                Some(None) => {}
                Some(Some(connection)) => {
                    connection.turn.set(Turn::Called);
                    connection.watch.wake();
                    let_woken_tasks_run().await;
                }
            }
        }
    }
}

pub(super) async fn let_woken_tasks_run() {
    let mut has_waited = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
