//! Starting a server's connection on the first configuration that accepts the client's hello.

use std::io;
use std::sync::Arc;

use tls_suites::WaitingShare;

use super::engine::{Fed, Running};
use crate::ClientRules;

/// A longer hello gets the default site, and its first configuration's answer.
pub(crate) const MAX_HELLO: usize = 16 * 1024;

/// A server's sites, each with its configurations in order.
pub(crate) trait Dispatch: Send + Sync {
    /// The site for the hello that `records` begin, unless more of it is needed.
    fn site(&self, records: &[u8]) -> Option<usize>;

    fn client_rules(&self, site: usize) -> ClientRules;

    /// Queues the key share that the hello in `records` is likely to be answered on.
    fn queue_share(&self, records: &[u8]) -> Option<WaitingShare>;

    /// `None` once the site has no further configuration.
    fn start(&self, site: usize, attempt: usize) -> Option<io::Result<Running>>;
}

/// A refused hello is replayed to the next configuration, and the client sees only the last
/// answer. A refusal comes before any public-key work.
pub(super) struct Opening {
    server: Arc<dyn Dispatch>,
    site: Option<usize>,
    attempts: usize,
    seen: Vec<u8>,
    share: Option<WaitingShare>,
}

impl Opening {
    pub(super) fn new(server: Arc<dyn Dispatch>) -> Self {
        Self {
            server,
            site: None,
            attempts: 0,
            seen: Vec::new(),
            share: None,
        }
    }

    pub(super) fn queue_share(&mut self, records: &[u8]) -> bool {
        self.share = self.server.queue_share(records);
        self.share.is_some()
    }

    pub(super) fn feed(&mut self, engine: &mut Running, bytes: &[u8]) -> io::Result<Fed> {
        self.seen.extend_from_slice(bytes);
        self.site = self.site.or_else(|| self.server.site(&self.seen));
        let mut result = engine.feed(bytes);
        while let Some(site) = self.site
            && (self.attempts == 0 || refuses_hello(&result))
            && let Some(next) = self.server.start(site, self.attempts)
        {
            (*engine, self.attempts) = (next?, self.attempts + 1);
            result = engine.feed(&self.seen);
        }
        self.share = None;
        result
    }

    /// The chosen site's rules, once there is no going back to another configuration.
    pub(super) fn settled(&self, engine: &Running) -> Option<ClientRules> {
        let is_settled = engine.wants_write() || self.seen.len() > MAX_HELLO;
        Some(self.server.client_rules(self.site.filter(|_| is_settled)?))
    }
}

fn refuses_hello(result: &io::Result<Fed>) -> bool {
    let source = result.as_ref().err().and_then(io::Error::get_ref);
    (source.and_then(|source| source.downcast_ref())).is_some_and(is_verdict_on_hello)
}

/// Only a verdict on the hello's content, which Finished protects, may pass a client on. Anyone on
/// the path can provoke other errors with a stray record, and so force the weaker engine.
pub(crate) fn is_verdict_on_hello(error: &rustls::Error) -> bool {
    use rustls::Error::{General, NoApplicationProtocol, PeerIncompatible};
    // `General` is how rustls reports that the resolver gave no certificate.
    matches!(
        error,
        PeerIncompatible(_) | NoApplicationProtocol | General(_)
    )
}
