//! The loads, and the checks that a server really did the work asked of it.

use std::time::Duration;

use loadgen::{Length, Plan, Reuse, RunResult, ServerCpu, Trust};
use tls_suites::catalogue::{Group, KeyType, Suite, Version};

use crate::Result;
use crate::contenders::Running;
use crate::site::{PAGE, PAGE_SIZE, Site};

const GROUP: Group = Group::P256;

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) key: KeyType,
    version: Version,
    suite: Suite,
    keep_alive: bool,
}

/// What one turn measured.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    /// The server's CPU time a fetch, in microseconds.
    pub(crate) cost: f64,
    /// The share of connections on which it refused to resume, as h2o 2.2 does in TLS 1.3.
    pub(crate) refused: f64,
}

pub(crate) const WORKLOADS: [Workload; 4] = [
    Workload {
        name: "TLS 1.2, ECDSA, 2/3 reuse",
        key: KeyType::P256,
        version: Version::Tls12,
        suite: Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
        keep_alive: false,
    },
    Workload {
        name: "TLS 1.3, ECDSA, 2/3 reuse",
        key: KeyType::P256,
        version: Version::Tls13,
        suite: Suite::TLS_AES_128_GCM_SHA256,
        keep_alive: false,
    },
    Workload {
        name: "TLS 1.2, RSA-2048, 2/3 reuse",
        key: KeyType::Rsa(2048),
        version: Version::Tls12,
        suite: Suite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        keep_alive: false,
    },
    Workload {
        name: "TLS 1.3, keep-alive",
        key: KeyType::P256,
        version: Version::Tls13,
        suite: Suite::TLS_AES_128_GCM_SHA256,
        keep_alive: true,
    },
];

impl Workload {
    pub(crate) fn measure(&self, server: &Running, site: &Site, turn: Duration) -> Result<Turn> {
        let result = loadgen::run(&self.plan(server, site, turn)?)?;
        self.check(&result)?;
        Ok(Turn {
            cost: result.server_cpu_us_per_fetch.ok_or("no CPU time")?,
            refused: result.handshakes.resumption_refused as f64 / result.fetches.ok as f64,
        })
    }

    fn plan(&self, server: &Running, site: &Site, turn: Duration) -> Result<Plan> {
        let url = format!("https://localhost:{}/{PAGE}", server.address.port());
        let mut plan = Plan::new(url.parse()?);
        (plan.length, plan.warm_up) = (Length::Time(turn), turn / 10);
        plan.server_cpu = Some(ServerCpu::Pid(server.pid));
        plan.network.connect_to = Some(server.address);
        // The server has the first core.
        plan.cores = tool_support::allowed_cores()
            .into_iter()
            .skip(1)
            .take(1)
            .collect();
        plan.threads = Some(1);
        plan.tls.versions = vec![self.version];
        plan.tls.suites = vec![self.suite];
        plan.tls.groups = vec![GROUP];
        plan.tls.trust = Trust::Roots(vec![site.ca.clone()]);
        match self.keep_alive {
            true => plan.http.fetches_per_connection = u64::MAX,
            false => plan.reuse = Reuse::new(2, 3)?,
        }
        Ok(plan)
    }

    fn check(&self, result: &RunResult) -> Result<()> {
        let (fetches, handshakes) = (&result.fetches, &result.handshakes);
        if fetches.ok == 0 || fetches.failed > 0 {
            return Err(format!("fetches failed: {:?}", result.error_examples).into());
        }
        if result.body_bytes != fetches.ok * PAGE_SIZE as u64 {
            return Err(format!("wrong bodies, with statuses {:?}", result.status_codes).into());
        }
        let is_as_asked = |seen: &loadgen::Negotiated| {
            (seen.version, seen.suite, seen.group) == (self.version, self.suite, Some(GROUP))
        };
        if result.negotiated.is_empty() || !result.negotiated.iter().all(is_as_asked) {
            return Err(format!("it negotiated {:?}", result.negotiated).into());
        }
        let offered = (handshakes.resumed + handshakes.resumption_refused) as f64;
        let right_mix = match self.keep_alive {
            true => (handshakes.full + handshakes.resumed) * 20 < fetches.ok,
            false => (offered / fetches.ok as f64 - 2.0 / 3.0).abs() < 0.02,
        };
        match right_mix {
            true => Ok(()),
            false => Err(format!("{} fetches had {handshakes:?}", fetches.ok).into()),
        }
    }
}
