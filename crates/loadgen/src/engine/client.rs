//! A virtual client: one user, with sessions and connections of their own.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::fetch::Fetch;
use super::schedule::Due;
use super::worker::Worker;
use crate::net::{Fault, Link, Opening, Request, Sessions};
use crate::reuse::ReuseCount;
use crate::{Cause, HttpVersion, Workload};

/// Keeps a closed loop from spinning on a failure that takes no time.
const PAUSE_AFTER_FAILED_CONNECT: Duration = Duration::from_millis(10);

pub(super) struct Client {
    /// Unique in the process. On an emulated network, each number has a link of its own.
    number: usize,
    /// By the origin's index.
    visits: BTreeMap<usize, Box<Visit>>,
}

/// A client's dealings with one origin.
#[derive(Default)]
struct Visit {
    sessions: Sessions,
    /// The last connection got a response, so the server has had its chance to issue a session.
    may_resume: bool,
    reuse: ReuseCount,
    link: Option<Link>,
    fetches_on_link: u64,
    /// Set when the link's ticket is still on its way.
    ticket_wait: Option<Duration>,
}

impl Client {
    pub(super) fn new(number: usize) -> Self {
        Self {
            number,
            visits: BTreeMap::new(),
        }
    }

    /// Makes one fetch and counts it.
    pub(super) async fn fetch(&mut self, worker: &Worker, due: Due) {
        let requests = worker.next_requests();
        let fetch = Fetch::new(worker, self.number, due);
        let outcome = fetch
            .within_timeout(pin!(self.load(&fetch, requests)))
            .await;
        fetch.end(&outcome);
        let origins = requests.iter().map(|request| request.origin);
        let (first, last) = (
            origins.clone().min().unwrap_or(0),
            origins.max().unwrap_or(0),
        );
        for (_, visit) in self.visits.range_mut(first..=last) {
            visit.after_fetch(worker).await;
        }
        if let Err(fault) = outcome
            && matches!(
                fault.cause,
                Cause::Refused
                    | Cause::Connect
                    | Cause::PortsExhausted
                    | Cause::DescriptorsExhausted
            )
        {
            tokio::time::sleep(PAUSE_AFTER_FAILED_CONNECT).await;
        }
    }

    /// Closes the connections and starts the reuse schedule anew. The sessions stay.
    pub(super) fn rest(&mut self) {
        for visit in self.visits.values_mut() {
            (visit.link, visit.reuse) = Default::default();
        }
    }

    /// Fetches the first of `requests`, and then the others, which are a page's resources.
    async fn load(&mut self, fetch: &Fetch<'_>, requests: &[Request]) -> Result<(), Fault> {
        let Some((document, resources)) = requests.split_first() else {
            return Ok(());
        };
        let more = resources
            .iter()
            .any(|resource| resource.origin == document.origin);
        self.visits
            .entry(document.origin)
            .or_default()
            .exchange(fetch, document, more)
            .await?;
        if matches!(fetch.worker.plan().workload, Workload::Page(_)) {
            for resource in resources {
                self.visits.entry(resource.origin).or_default();
            }
            let hosts = self.visits.iter_mut().map(|(&origin, visit)| {
                let own = resources
                    .iter()
                    .filter(|resource| resource.origin == origin);
                visit.exchange_all(fetch, own.collect())
            });
            try_join_all(hosts).await?;
        }
        Ok(())
    }
}

impl Visit {
    /// One request and its response. `more` says that this fetch has others for the connection.
    async fn exchange(
        &mut self,
        fetch: &Fetch<'_>,
        request: &Request,
        more: bool,
    ) -> Result<(), Fault> {
        let options = &fetch.worker.plan().http;
        loop {
            let kept = self.link.as_ref().is_some_and(Link::is_reusable);
            // The link is put back only after a whole response, so a failed one is not used again.
            let (mut link, opened) = self.take_link(fetch, request).await?;
            let last = !more && self.fetches_on_link + 1 >= options.fetches_per_connection;
            let mut response = fetch.response(request);
            match link.exchange(request, options, last, &mut response).await {
                // A server may close an idle connection at any time (RFC 9112, section 9.3.1).
                Err(fault) if kept && response.may_be_asked_again(&fault) => {
                    fetch.worker.tally().result.fetches.retried += 1
                }
                Err(fault) => return Err(fault),
                Ok(()) => {
                    (self.link, self.may_resume) = (Some(link), true);
                    self.expect_ticket(opened);
                    return response.accept();
                }
            }
        }
    }

    /// A page's resources from this origin: all at once on HTTP/2 and 3, and in turn on HTTP/1.
    async fn exchange_all(
        &mut self,
        fetch: &Fetch<'_>,
        mut requests: Vec<&Request>,
    ) -> Result<(), Fault> {
        if matches!(
            fetch.worker.plan().http.version,
            HttpVersion::Http2 | HttpVersion::Http3
        ) {
            requests = self.multiplex(fetch, &requests).await?;
        }
        for (index, request) in requests.iter().enumerate() {
            self.exchange(fetch, request, index + 1 < requests.len())
                .await?;
        }
        Ok(())
    }

    /// Returns the requests that were left unanswered, as by a server that retires the connection.
    async fn multiplex<'r>(
        &mut self,
        fetch: &Fetch<'_>,
        requests: &[&'r Request],
    ) -> Result<Vec<&'r Request>, Fault> {
        let Some(first) = requests.first() else {
            return Ok(Vec::new());
        };
        let (link, opened) = self.take_link(fetch, first).await?;
        let exchange = async |request: &'r Request| {
            let Some(mut stream) = link.share() else {
                return Ok(Some(request));
            };
            let mut response = fetch.response(request);
            match stream
                .exchange(request, &fetch.worker.plan().http, false, &mut response)
                .await
            {
                Err(fault) if response.may_be_asked_again(&fault) => Ok(Some(request)),
                outcome => outcome.and_then(|()| response.accept()).map(|()| None),
            }
        };
        let unanswered = try_join_all(requests.iter().map(|request| exchange(request))).await?;
        let unanswered: Vec<_> = unanswered.into_iter().flatten().collect();
        fetch.worker.tally().result.fetches.retried += unanswered.len() as u64;
        self.may_resume |= unanswered.len() < requests.len();
        self.expect_ticket(opened);
        self.link = unanswered.is_empty().then_some(link);
        Ok(unanswered)
    }

    fn expect_ticket(&mut self, opened: Option<CountedOpening<'_>>) {
        if let Some(opened) = opened {
            self.ticket_wait = opened.opening.ticket_wait();
        }
    }

    async fn after_fetch(&mut self, worker: &Worker) {
        if let (Some(wait), Some(link)) = (self.ticket_wait.take(), &mut self.link) {
            let _ = tokio::time::timeout(wait, link.await_ticket(&self.sessions)).await;
        }
        self.fetches_on_link += 1;
        let used_up = self.fetches_on_link >= worker.plan().http.fetches_per_connection;
        if let Some(link) = self.link.take_if(|link| used_up || !link.is_reusable()) {
            link.close().await;
        }
    }

    /// The kept connection if it can carry another request, or else a new one.
    async fn take_link<'f>(
        &mut self,
        fetch: &'f Fetch<'f>,
        request: &Request,
    ) -> Result<(Link, Option<CountedOpening<'f>>), Fault> {
        if let Some(link) = self.link.take().filter(Link::is_reusable) {
            return Ok((link, None));
        }
        let worker = fetch.worker;
        let origin = &worker.target().origins[request.origin];
        let resume = origin.has_tls() && self.decide_to_resume(worker, request.origin);
        let mut counted = CountedOpening {
            fetch,
            opening: Opening::new(fetch.client, worker.next_source(origin), resume),
            precedes_first_response: !fetch.has_response(),
        };
        self.fetches_on_link = 0;
        let version = worker.plan().http.version;
        let link = Link::open(origin, version, &mut self.sessions, &mut counted.opening).await?;
        Ok((link, Some(counted)))
    }

    fn decide_to_resume(&mut self, worker: &Worker, origin: usize) -> bool {
        let own = std::mem::take(&mut self.may_resume).then_some(self.reuse);
        let resume = worker.next_resumes(origin, own);
        self.reuse = self.reuse.after(resume);
        resume
    }
}

/// Counts what an opening reached when it is dropped, which a timeout may do at any point. With
/// early data, the handshake ends only during the first request.
struct CountedOpening<'a> {
    fetch: &'a Fetch<'a>,
    opening: Opening,
    precedes_first_response: bool,
}

impl Drop for CountedOpening<'_> {
    fn drop(&mut self) {
        self.fetch
            .worker
            .tally()
            .opened(&self.opening, self.fetch.due());
        if let Some((_, agreed)) = self.opening.handshake()
            && self.precedes_first_response
        {
            self.fetch.shook_hands(agreed.resumed);
        }
    }
}
