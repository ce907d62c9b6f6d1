//! Fetches from a server: what is asked, and the plan for the load generator.

use std::sync::Arc;
use std::time::Duration;

use loadgen::{Arrivals, Length, Plan, Reuse, Trust, Turns, Url, Workload};
use net_emulator::{Network, Testbed};
use tls_endpoint::Compression;
use tls_suites::catalogue::Version;
use tool_support::Failure;

use super::servers::Running;
use super::{
    Bench, Chain, Content, Remote, Server, Setup, Stop, Subject, Whole, refusals, turns, users,
};
use crate::results::{CellId, Metric};

/// Enough to keep one server core busy.
const USUAL_CLIENTS: u32 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Fetch {
    pub(crate) server: Server,
    pub(crate) setup: Setup,
    pub(crate) content: Content,
    pub(crate) reuse: Reuse,
    /// On each connection.
    pub(crate) requests: u64,
    pub(crate) head: bool,
    pub(crate) load: Load,
    /// For [`Load::Users`]. None is loopback.
    pub(crate) network: Option<Network>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Load {
    /// This many clients, each as fast as it can go.
    Saturating(u32),
    /// One wave of this many clients, all at once.
    Crowd(u32),
    /// One client that does all the work of a real one, on an idle server.
    OneUser,
    /// A steady rate: this share of the one that the named cell reached.
    ShareOf(String, f64),
    /// This many real clients in each round, who arrive slowly enough to find the server idle.
    Users(u32),
}

/// A plan, and its server if the rig started that.
pub(super) struct Aimed {
    pub(super) plan: Plan,
    pub(super) running: Option<Arc<Running>>,
}

impl Load {
    pub(crate) fn share_of(id: impl CellId, share: f64) -> Self {
        Self::ShareOf(id.to_string(), share)
    }
}

impl Fetch {
    pub(crate) fn new(setup: Setup, content: Content) -> Self {
        Self {
            server: Server::default(),
            setup,
            content,
            reuse: Reuse::NONE,
            requests: 1,
            head: false,
            load: Load::Saturating(USUAL_CLIENTS),
            network: None,
        }
    }

    pub(super) fn expected_seconds(&self, round: f64) -> f64 {
        match self.load {
            // A connection takes about a millisecond.
            Load::Crowd(clients) => f64::from(clients * self.content.hosts()) / 1000.0,
            Load::Users(_) => users::seconds_of_arrivals(self),
            _ => 1.2 * round,
        }
    }

    pub(super) fn open(&self, bench: &mut Bench<'_>) -> Result<Box<dyn Subject>, Stop> {
        if let Some(stop) = bench.refusals.known(self) {
            return Err(stop);
        }
        self.subject(bench)
            .map_err(|stop| refusals::explain(self, stop, bench))
    }

    fn subject(&self, bench: &mut Bench<'_>) -> Result<Box<dyn Subject>, Stop> {
        let testbed = bench.town.testbed_for(self)?;
        let mut aimed = self.aim(testbed.as_ref(), bench)?;
        let (fetch, plan) = (self.clone(), &mut aimed.plan);
        match &self.load {
            Load::OneUser => turns::open(fetch, aimed, 1, bench),
            Load::Users(count) => users::open(fetch, aimed, *count, testbed, bench.town),
            Load::Saturating(_) if bench.results.settings.miniature => {
                turns::open(fetch, aimed, 1, bench)
            }
            Load::Saturating(clients) => turns::open(fetch, aimed, *clients, bench),
            Load::Crowd(clients) => {
                plan.load = loadgen::Load::Parallel(*clients);
                plan.length = Length::Fetches((*clients).into());
                // A new server first has to grow its memory and fill its caches.
                if aimed.running.as_deref().is_none_or(Running::take_novelty) {
                    loadgen::run(&aimed.plan)?;
                }
                Ok(Box::new(Whole(move || {
                    fetch.sample(&loadgen::run(&aimed.plan)?)
                })))
            }
            Load::ShareOf(id, share) => {
                let rate = share * bench.results.cell_named(id).get(Metric::Rate).mean();
                if !rate.is_finite() {
                    return Err(Stop::Failed(format!("it needs the rate of {id}")));
                }
                // Each new virtual client starts without a session, so a crowd would lower the reuse.
                plan.max_parallel = USUAL_CLIENTS;
                plan.load = loadgen::Load::Rate(rate, Arrivals::Jitter);
                let (mut turns, count) =
                    (Turns::new(plan)?, (rate * bench.seconds).max(3.0) as u64);
                Ok(Box::new(Whole(move || {
                    let mut sample = fetch.sample(&turns.take(count)?)?;
                    sample.values.insert(Metric::Offered, rate);
                    Ok(sample)
                })))
            }
        }
    }

    /// Starts the server if need be. The load is left to the caller.
    pub(super) fn aim(
        &self,
        testbed: Option<&Testbed>,
        bench: &mut Bench<'_>,
    ) -> Result<Aimed, Failure> {
        let (mut plan, running) = match self.server.remote() {
            Some(remote) => (self.remote_plan(remote)?, None),
            None => {
                let running = bench
                    .servers
                    .get(&self.server, self.setup, testbed, bench.keys)?;
                (self.own_plan(&running, bench)?, Some(running))
            }
        };
        let setup = &self.setup;
        plan.tls.versions = vec![setup.version];
        plan.tls.suites.extend(setup.suite);
        plan.tls.groups.extend(setup.group);
        plan.tls.key_type = setup.chain.map(|chain| chain.key);
        plan.tls.engine = setup.engine;
        // Tickets came after TLS 1.1.
        plan.tls.session_ids_only = setup.version < Version::Tls12;
        plan.tls.early_data = setup.early_data;
        if setup.cert_compression {
            plan.tls.cert_compression = Compression::ALL.into();
        }
        plan.http.version = setup.http;
        plan.http.head = self.head;
        plan.http.fetches_per_connection = self.requests;
        plan.reuse = self.reuse;
        Ok(Aimed { plan, running })
    }

    fn own_plan(&self, running: &Running, bench: &mut Bench<'_>) -> Result<Plan, Failure> {
        let (port, resources) = (running.address.port(), self.content.resources());
        let urls = resources
            .iter()
            .map(|file| url(&format!("https://{}:{port}/{}", file.host, file.name)));
        let urls = urls.collect::<Result<Vec<Url>, Failure>>()?;
        let mut plan = Plan::new(urls[0].clone());
        if urls.len() > 1 {
            plan.workload = Workload::Page(urls);
        }
        plan.network.connect_to = Some(running.address);
        plan.server_cpu = running.cpu();
        plan.cores.clone_from(&bench.results.machine.client_cores);
        plan.threads = Some(plan.cores.len().max(1));
        plan.timeout = Duration::from_secs(120);
        let chain = self.setup.server_chain()?;
        plan.tls.legacy = true;
        let roots = bench.keys.issue(chain)?.roots;
        plan.tls.trust = Trust::Roots(roots.iter().map(|root| root.der().clone()).collect());
        if chain.likeness_of.is_some() {
            plan.tls.trust = Trust::Any;
        }
        plan.tls.light_client = matches!(
            self.load,
            Load::Saturating(_) | Load::Crowd(_) | Load::ShareOf(..)
        );
        if self.setup.client_certificate {
            plan.tls.identity = Some(bench.keys.issue(Chain::client(chain.key))?.identity);
        }
        Ok(plan)
    }

    fn remote_plan(&self, remote: &Remote) -> Result<Plan, Failure> {
        let size = self.content.bytes().to_string();
        let mut plan = Plan::new(url(&remote.url.replace("{size}", &size))?);
        // One user would need very long turns to move a coarse counter, and only the wait matters.
        plan.server_cpu = remote.cpu.clone().filter(|_| self.load != Load::OneUser);
        plan.tls.legacy = remote.legacy;
        plan.tls.trust = remote.trust.clone();
        plan.tls.identity = remote
            .identity
            .clone()
            .filter(|_| self.setup.client_certificate);
        Ok(plan)
    }
}

fn url(text: &str) -> Result<Url, Failure> {
    text.parse().map_err(Failure::usage)
}
