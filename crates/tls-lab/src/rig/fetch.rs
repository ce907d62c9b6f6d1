//! One measurement of fetches: the plan for the load generator, and the checks on what it did.

use std::sync::Arc;
use std::time::Duration;

use loadgen::{
    Arrivals, Length, Plan, Reuse, RunResult, ServerCpu, Trust, Url, WarningKind, Workload,
};
use tls_suites::catalogue::{SignatureScheme, Version};
use tool_support::Failure;

use super::{Chain, Content, Keys, Sample, Servers, Setup};
use crate::results::{Metric, Results};

/// Enough to keep one server core busy.
const USUAL_CLIENTS: u32 = 16;
/// The share of its time for which a client that limits the rate is busy.
const SATURATED: f64 = 0.9;
const REUSE_TOLERANCE: f64 = 0.02;
const LONGEST_RETRY: Duration = Duration::from_secs(4);

#[derive(Clone, Debug)]
pub(crate) struct Fetch {
    pub(crate) setup: Setup,
    pub(crate) content: Content,
    pub(crate) reuse: Reuse,
    pub(crate) head: bool,
    pub(crate) load: Load,
    /// Somebody else's server, in place of ours.
    pub(crate) remote: Option<Arc<Remote>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Load {
    /// This many clients, each as fast as it can go.
    Saturating(u32),
    /// One wave of this many clients, all at once.
    Crowd(u32),
    /// One client that does all the work of a real one, on an idle server.
    OneUser,
    /// A steady rate: this share of the one that the named cell reached.
    ShareOf(String, f64),
}

#[derive(Debug)]
pub(crate) struct Remote {
    /// `{size}` stands for the page size.
    pub(crate) url: String,
    pub(crate) trust: Trust,
    pub(crate) identity: Option<Arc<pki::Identity>>,
    pub(crate) cpu: Option<ServerCpu>,
    pub(crate) legacy: bool,
}

impl Fetch {
    pub(crate) fn new(setup: Setup, content: Content) -> Self {
        Self {
            setup,
            content,
            reuse: Reuse::NONE,
            head: false,
            load: Load::Saturating(USUAL_CLIENTS),
            remote: None,
        }
    }

    pub(super) fn expected_seconds(&self, slice: f64) -> f64 {
        match self.load {
            // A connection takes about a millisecond.
            Load::Crowd(clients) => f64::from(clients * self.content.hosts()) / 1000.0,
            _ => 1.2 * slice,
        }
    }

    pub(super) fn sample(
        &self,
        results: &Results,
        keys: &mut Keys,
        servers: &mut Servers,
    ) -> Result<Sample, Failure> {
        let is_cold = self.remote.is_none() && !servers.is_running(self.setup);
        let mut plan = match &self.remote {
            Some(remote) => self.remote_plan(remote)?,
            None => self.own_plan(results, keys, servers)?,
        };
        self.set_handshake(&mut plan);
        self.set_load(&mut plan, results)?;
        if is_cold {
            // A new server first has to grow its memory and fill its caches.
            loadgen::run(&plan)?;
        }
        let run = self.run_long_enough(&mut plan)?;
        self.check(&run).map_err(Failure::failed)?;
        let mut sample = self.figures(&run);
        if let loadgen::Load::Rate(rate, _) = plan.load {
            sample.values.push((Metric::Offered, rate));
        }
        self.label(&mut sample, &run);
        Ok(sample)
    }

    fn own_plan(
        &self,
        results: &Results,
        keys: &mut Keys,
        servers: &mut Servers,
    ) -> Result<Plan, Failure> {
        let machine = &results.machine;
        let server = servers.serving(self.setup, self.content, &machine.server_cores, keys)?;
        let port = server.addr().port();
        let resources = self.content.resources();
        let urls = resources
            .iter()
            .map(|file| url(&format!("https://{}:{port}/{}", file.host, file.name)));
        let urls = urls.collect::<Result<Vec<Url>, Failure>>()?;
        let mut plan = Plan::new(urls[0].clone());
        if urls.len() > 1 {
            plan.workload = Workload::Page(urls);
        }
        plan.network.connect_to = Some(server.addr());
        plan.server_cpu = Some(ServerCpu::Pid(server.pid()));
        plan.cores.clone_from(&machine.client_cores);
        plan.threads = Some(machine.client_cores.len().max(1));
        plan.timeout = Duration::from_secs(120);
        let chain = self.setup.server_chain()?;
        plan.tls.legacy = true;
        plan.tls.trust = Trust::Roots(
            keys.issue(chain)?
                .roots
                .iter()
                .map(|root| root.der().clone())
                .collect(),
        );
        plan.tls.light_client = !matches!(self.load, Load::OneUser);
        if self.setup.client_certificate {
            plan.tls.identity = Some(keys.issue(Chain::client(chain.key))?.identity);
        }
        Ok(plan)
    }

    fn remote_plan(&self, remote: &Remote) -> Result<Plan, Failure> {
        let mut plan = Plan::new(url(&remote
            .url
            .replace("{size}", &self.content.bytes().to_string()))?);
        plan.server_cpu.clone_from(&remote.cpu);
        plan.tls.legacy = remote.legacy;
        plan.tls.trust = remote.trust.clone();
        plan.tls.identity = remote
            .identity
            .clone()
            .filter(|_| self.setup.client_certificate);
        // A client picks among a server's keys by the signatures that it accepts.
        if let Some(Chain { key, .. }) = self.setup.chain {
            let version = self.setup.version;
            let fits = |scheme: &SignatureScheme| {
                scheme.accepts_key(key, version)
                    && (remote.legacy || scheme.legacy_reason().is_none())
            };
            let in_handshakes =
                SignatureScheme::all().filter(|scheme| scheme.versions().contains(&version));
            plan.tls.signature_schemes = in_handshakes.filter(fits).collect();
        }
        Ok(plan)
    }

    fn set_handshake(&self, plan: &mut Plan) {
        let setup = &self.setup;
        plan.tls.versions = vec![setup.version];
        plan.tls.suites.extend(setup.suite);
        plan.tls.groups.extend(setup.group);
        plan.tls.key_type = setup.chain.map(|chain| chain.key);
        plan.tls.engine = setup.engine;
        // Tickets came after TLS 1.1.
        plan.tls.session_ids_only = setup.version < Version::Tls12;
        plan.http.head = self.head;
        plan.reuse = self.reuse;
    }

    fn set_load(&self, plan: &mut Plan, results: &Results) -> Result<(), Failure> {
        let slice = Duration::from_secs_f64(results.settings.seconds);
        plan.length = Length::Time(slice);
        plan.warm_up = slice / 6;
        plan.load = match &self.load {
            Load::OneUser => loadgen::Load::Parallel(1),
            Load::Saturating(_) if results.settings.miniature => loadgen::Load::Parallel(1),
            Load::Saturating(clients) => loadgen::Load::Parallel(*clients),
            Load::Crowd(clients) => {
                (plan.warm_up, plan.length) = (Duration::ZERO, Length::Fetches((*clients).into()));
                loadgen::Load::Parallel(*clients)
            }
            Load::ShareOf(id, share) => {
                let rate = share * results.cell(id).get(Metric::Rate).mean();
                if !rate.is_finite() {
                    return Err(Failure::failed(format!("it needs the rate of {id}")));
                }
                // Each new virtual client starts without a session, so a crowd would lower the reuse.
                plan.max_parallel = USUAL_CLIENTS;
                plan.length = Length::Fetches((rate * slice.as_secs_f64()).max(3.0) as u64);
                loadgen::Load::Rate(rate, Arrivals::Jitter)
            }
        };
        Ok(())
    }

    /// A short run on a busy machine can end before any fetch, or before each client has a
    /// session. Then it is made again, for longer.
    fn run_long_enough(&self, plan: &mut Plan) -> Result<RunResult, Failure> {
        loop {
            let run = loadgen::run(plan)?;
            let Length::Time(time) = plan.length else {
                return Ok(run);
            };
            let was_refused = run.fetches.failed > 0 || run.handshakes.resumption_refused > 0;
            let handshakes = (run.handshakes.full + run.handshakes.resumed) as f64;
            let off_by = (run.handshakes.resumed as f64 - self.reuse.share() * handshakes).abs();
            let missed_reuse = off_by >= (REUSE_TOLERANCE * handshakes).max(1.0);
            if was_refused || time > LONGEST_RETRY || (run.fetches.ok > 0 && !missed_reuse) {
                return Ok(run);
            }
            (plan.length, plan.warm_up) = (Length::Time(2 * time), time);
        }
    }

    /// Refuses a run that measured something other than what the cell says.
    fn check(&self, run: &RunResult) -> Result<(), String> {
        let is_steady = matches!(self.load, Load::ShareOf(..));
        let spoils = |kind: &WarningKind| match kind {
            WarningKind::ClientSaturated
            | WarningKind::ScheduleLagged
            | WarningKind::MachineBusy
            | WarningKind::RateMissed => false,
            WarningKind::ReuseNotReached => !is_steady || run.handshakes.resumption_refused > 0,
            _ => true,
        };
        let mut warnings = run.warnings.iter();
        if let Some(warning) = warnings.find(|warning| spoils(&warning.kind())) {
            return Err(warning.to_string());
        }
        let setup = &self.setup;
        for found in &run.negotiated {
            let is_as_asked = found.version == setup.version
                && setup.suite.is_none_or(|suite| found.suite == suite)
                && setup.group.is_none_or(|group| found.group == Some(group));
            if !is_as_asked {
                return Err(format!(
                    "it negotiated {found}, which is not what was asked"
                ));
            }
        }
        let expected = if self.head {
            0
        } else {
            run.fetches.ok * self.content.bytes()
        };
        if self.remote.is_none() && run.body_bytes != expected {
            return Err(format!(
                "it received {} bytes, not {expected}",
                run.body_bytes
            ));
        }
        Ok(())
    }

    fn figures(&self, run: &RunResult) -> Sample {
        let client = run.client;
        let is_client_bound = match (&self.load, run.server_cpu_seconds) {
            (Load::OneUser, _) => false,
            // Our server has one core, so the side that needs more of a core sets the pace.
            (Load::Saturating(_) | Load::Crowd(_), Some(server)) if self.remote.is_none() => {
                client.cpu_seconds / client.threads as f64 > server
            }
            _ => client.busy >= SATURATED,
        };
        let mut sample = Sample::of([
            (Metric::Rate, run.fetches.per_second),
            (
                Metric::FirstResponse,
                run.first_response_ms.percentile(50.0),
            ),
            (
                Metric::FirstResponseP99,
                run.first_response_ms.percentile(99.0),
            ),
            (Metric::Resumed, run.handshakes.resumed_share()),
            (Metric::Body, run.body_bytes as f64 / run.fetches.ok as f64),
            (Metric::ClientBound, f64::from(u8::from(is_client_bound))),
        ]);
        sample.values.extend(
            run.server_cpu_us_per_fetch
                .map(|cpu| (Metric::ServerCpu, cpu)),
        );
        sample
            .values
            .extend(client.cpu_us_per_fetch.map(|cpu| (Metric::ClientCpu, cpu)));
        sample
    }

    fn label(&self, sample: &mut Sample, run: &RunResult) {
        if let Some(found) = run.negotiated.first() {
            sample.label("version", found.version);
            sample.label("suite", found.suite);
            sample.label("group", found.group.map_or("", |group| group.name()));
        }
        if let Some(engine) = self.setup.engine {
            sample.label("engine", engine);
        }
        if let (Some(chain), None) = (self.setup.chain, &self.remote) {
            sample.label("key_type", chain.key);
        }
        if let Load::Saturating(clients) | Load::Crowd(clients) = self.load {
            sample.label("connections", clients * self.content.hosts());
        }
        sample.label("client_certificate", self.setup.client_certificate);
        sample.label("reuse", self.reuse.share());
        sample.label("page", self.content);
    }
}

fn url(text: &str) -> Result<Url, Failure> {
    text.parse().map_err(Failure::usage)
}
