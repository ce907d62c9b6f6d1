//! Tells a choice that somebody else's server cannot do from a server that does not work.

use loadgen::{Reuse, Turns};
use tls_suites::catalogue::Version;

use super::{Bench, Content, Fetch, Load, Setup, Source, Stop};

/// What the servers of a stage have refused. A dead one can take long to fail, so none is asked twice.
#[derive(Default)]
pub(super) struct Refusals(Vec<Refusal>);

struct Refusal {
    server: String,
    /// `None` stands for any.
    setup: Option<Setup>,
    page: Option<Content>,
    stop: Stop,
}

impl Refusals {
    pub(super) fn known(&self, fetch: &Fetch) -> Option<Stop> {
        let applies = |refusal: &&Refusal| {
            refusal.server == fetch.server.name
                && refusal.setup.is_none_or(|setup| setup == fetch.setup)
                && refusal.page.is_none_or(|page| page == fetch.content)
        };
        self.0
            .iter()
            .find(applies)
            .map(|refusal| refusal.stop.clone())
    }
}

/// A failure to open `fetch` is excused if its server does serve a plain client.
pub(super) fn explain(fetch: &Fetch, stop: Stop, bench: &mut Bench<'_>) -> Stop {
    let (Stop::Failed(why), Some(plain)) = (&stop, plain(fetch)) else {
        return stop;
    };
    let (setup, page, stop) = if !works(&plain, true, bench) {
        // A running server may lack just this page.
        (None, fetch.server.remote().map(|_| fetch.content), stop)
    } else if !works(fetch, false, bench) {
        (Some(fetch.setup), None, Stop::Unsupported(why.clone()))
    } else {
        // One fetch works, so it was the load that failed.
        return stop;
    };
    let server = fetch.server.name.clone();
    bench.refusals.0.push(Refusal {
        server,
        setup,
        page,
        stop: stop.clone(),
    });
    stop
}

/// Our own server has no excuse.
fn plain(fetch: &Fetch) -> Option<Fetch> {
    let setup = match fetch.server.source {
        Source::Builtin(_) => return None,
        Source::Template(_) => Setup::plainest(),
        Source::Remote(_) => Setup {
            client_certificate: fetch.setup.client_certificate,
            ..Setup::open(Version::Tls13)
        },
    };
    Some(Fetch {
        setup,
        reuse: Reuse::NONE,
        load: Load::OneUser,
        ..fetch.clone()
    })
}

fn works(fetch: &Fetch, in_any_version: bool, bench: &mut Bench<'_>) -> bool {
    fetch.aim(None, bench).is_ok_and(|aimed| {
        let mut plan = aimed.plan;
        if in_any_version {
            plan.tls.versions.clear();
        }
        (plan.load, plan.server_cpu) = (loadgen::Load::Parallel(1), None);
        Turns::new(&plan).is_ok()
    })
}
