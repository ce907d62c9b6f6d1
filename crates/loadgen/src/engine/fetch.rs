//! One fetch in flight, and the responses that make it up.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::schedule::Due;
use super::tally::Marks;
use super::worker::Worker;
use crate::net::{Fault, Receiver, Request};
use crate::{BodyCheck, Cause};

/// Dropped without [`Fetch::end`], it counts as unfinished: no fetch can vanish.
pub(super) struct Fetch<'a> {
    pub(super) worker: &'a Worker,
    /// The virtual client's number.
    pub(super) client: usize,
    marks: Cell<Marks>,
    ended: Cell<bool>,
}

impl<'a> Fetch<'a> {
    pub(super) fn new(worker: &'a Worker, client: usize, due: Due) -> Self {
        Self {
            worker,
            client,
            marks: Cell::new(Marks::new(due)),
            ended: Cell::new(false),
        }
    }

    /// Gives `work` the plan's timeout, plus whatever the throttle adds.
    pub(super) async fn within_timeout(
        &self,
        mut work: Pin<&mut impl Future<Output = Result<(), Fault>>>,
    ) -> Result<(), Fault> {
        let timeout = self.worker.plan().timeout;
        let deadline = Instant::now() + timeout;
        let mut alarm = pin!(tokio::time::sleep_until(deadline.into()));
        poll_fn(|cx| {
            // The clock comes first: an overloaded client must not go on with late handshakes.
            if Instant::now() >= deadline + self.marks.get().throttled {
                let detail = format!("no whole response came in {timeout:?}");
                return Poll::Ready(Err(Fault::new(Cause::Timeout, detail)));
            }
            let outcome = work.as_mut().poll(cx);
            while outcome.is_pending() && alarm.as_mut().poll(cx).is_ready() {
                let deadline = deadline + self.marks.get().throttled;
                if Instant::now() >= deadline {
                    cx.waker().wake_by_ref();
                    break;
                }
                alarm.as_mut().reset(deadline.into());
            }
            outcome
        })
        .await
    }

    pub(super) fn due(&self) -> Due {
        self.marks.get().due
    }

    pub(super) fn has_response(&self) -> bool {
        self.marks.get().first_response.is_some()
    }

    pub(super) fn shook_hands(&self, resumed: bool) {
        self.mark(|marks| marks.resumed = Some(resumed));
    }

    pub(super) fn response<'r>(&'r self, request: &'r Request) -> Response<'r> {
        let checksum = self.worker.plan().http.body_check == Some(BodyCheck::Checksum);
        Response {
            fetch: self,
            request,
            begun: None,
            aborted: false,
            status: 0,
            length: 0,
            checksum: checksum.then(crc32fast::Hasher::new),
        }
    }

    pub(super) fn end(&self, outcome: &Result<(), Fault>) {
        self.ended.set(true);
        self.worker.publish(outcome.is_ok());
        let (mut tally, marks) = (self.worker.tally(), self.marks.get());
        match outcome {
            Ok(()) => tally.succeeded(&marks, Instant::now()),
            Err(fault) => tally.failed(&marks, Instant::now(), fault),
        }
    }

    fn mark(&self, change: impl FnOnce(&mut Marks)) {
        let mut marks = self.marks.get();
        change(&mut marks);
        self.marks.set(marks);
    }
}

impl Drop for Fetch<'_> {
    fn drop(&mut self) {
        if !self.ended.get() {
            let mut tally = self.worker.tally();
            tally.result.fetches.unfinished += 1;
            tally.waited(&self.marks.get(), Instant::now(), 1);
        }
    }
}

pub(super) struct Response<'a> {
    fetch: &'a Fetch<'a>,
    request: &'a Request,
    begun: Option<Instant>,
    aborted: bool,
    status: u16,
    length: u64,
    checksum: Option<crc32fast::Hasher>,
}

impl Response<'_> {
    /// Whether the server may have closed the connection before the request reached it.
    pub(super) fn may_be_asked_again(&self, fault: &Fault) -> bool {
        fault.cause == Cause::NoResponse && !self.aborted
    }

    /// Judges a response that has come whole.
    pub(super) fn accept(self) -> Result<(), Fault> {
        let url = &self.request.url;
        if self.status >= 400 {
            return Err(Fault::new(
                Cause::HttpStatus,
                format!("status {} from {url}", self.status),
            ));
        }
        let (cause, digest) = match self.checksum {
            Some(checksum) => (Cause::BadChecksum, checksum.finalize().into()),
            None => (Cause::BadByteCount, self.length),
        };
        if self.fetch.worker.plan().http.body_check.is_some()
            && *self.request.first_body.get_or_init(|| digest) != digest
        {
            return Err(Fault::new(
                cause,
                format!("the body of {url} differs from the first one"),
            ));
        }
        self.fetch.mark(|marks| marks.body_bytes += self.length);
        Ok(())
    }
}

impl Receiver for Response<'_> {
    fn begin(&mut self) {
        self.begun = Some(Instant::now());
    }

    fn aborted(&mut self) {
        self.aborted = true;
    }

    fn status(&mut self, code: u16) {
        self.fetch
            .mark(|marks| marks.first_response = marks.first_response.or(self.begun));
        self.status = code;
        *self
            .fetch
            .worker
            .tally()
            .result
            .status_codes
            .entry(code)
            .or_default() += 1;
    }

    fn body(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        if let Some(checksum) = &mut self.checksum {
            checksum.update(bytes);
        }
        self.fetch.worker.capture(bytes);
    }

    fn pause_until(&mut self) -> Option<Instant> {
        let bytes_a_second = self.fetch.worker.plan().http.throttle?;
        let time =
            self.begun? + Duration::from_secs_f64(self.length as f64 / bytes_a_second as f64);
        let pause = time.checked_duration_since(Instant::now())?;
        self.fetch.mark(|marks| marks.throttled += pause);
        Some(time)
    }
}
