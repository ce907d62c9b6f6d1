//! The parts of the study. Each file plans its cells, holds the published figures, and reports.

mod accelerators;
mod cost;
mod engines;
mod latency;
pub(super) mod levels;
mod network;
mod primitives;
pub(super) mod quantum;
pub(super) mod reuse;
mod secrecy;
pub(super) mod today;

use clap::ValueEnum;
use net_emulator::Network;
use tool_support::Failure;

use crate::render::{Claim, Page, Verdict, anatomy};
use crate::results::{CellId, Results, Settings};
use crate::rig::{Fetch, Job, Load, Stage, Store, Task, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Part {
    /// RSA decryption against ECDH
    Primitives,
    /// The server's cost of a connection, by page size
    Cost,
    /// Time to first byte, by request rate and on a 100 Mbit/s link
    Latency,
    /// Throughput against session resumption
    Reuse,
    /// The cost of forward secrecy
    Secrecy,
    /// Messages, bytes and operations of each handshake
    Anatomy,
    /// Named against generic curves, the hardware accelerator, and our kernels
    Accelerators,
    /// Round trips and packet loss
    Network,
    /// From RSA and ECDSA to ML-KEM and ML-DSA
    PostQuantum,
    /// Certificates and key exchanges in TLS 1.3
    Today,
    /// Our two TLS engines on one suite
    Engines,
}

/// Shares the study's time among its cells.
pub(super) struct Planning<'a> {
    settings: &'a Settings,
}

impl Part {
    pub(super) fn name(self) -> String {
        let value = self.to_possible_value();
        value.map_or_else(String::new, |value| value.get_name().into())
    }

    pub(super) fn plan(self, results: &mut Results, store: &Store) -> Result<Vec<Stage>, Failure> {
        let settings = &results.settings.clone();
        let planning = &Planning { settings };
        let stages = match self {
            Self::Primitives => primitives::plan(settings),
            Self::Cost => cost::plan(),
            Self::Latency => latency::plan(planning),
            Self::Reuse => reuse::plan(),
            Self::Secrecy => secrecy::plan(planning),
            Self::Anatomy => trace::plan(trace::Sizes::PAPER, results, store)?,
            Self::Accelerators => accelerators::plan(),
            Self::Network => network::plan(planning),
            Self::PostQuantum => quantum::plan(planning),
            Self::Today => today::plan(planning),
            Self::Engines => engines::plan(),
        };
        // Operations are far steadier than fetches.
        let shortened = |job: Job| match job.task {
            Task::Operation(..) => job.seconds(settings.seconds / 5.0),
            _ => job,
        };
        let stage = |jobs: Stage| jobs.into_iter().map(shortened).collect();
        Ok(stages.into_iter().map(stage).collect())
    }

    pub(super) fn report(self, results: &Results, page: &mut Page) -> Vec<Claim> {
        let report = match self {
            Self::Primitives => primitives::report,
            Self::Cost => cost::report,
            Self::Latency => latency::report,
            Self::Reuse => reuse::report,
            Self::Secrecy => secrecy::report,
            Self::Anatomy => anatomy::report,
            Self::Accelerators => accelerators::report,
            Self::Network => network::report,
            Self::PostQuantum => quantum::report,
            Self::Today => today::report,
            Self::Engines => engines::report,
        };
        report(results, page)
    }
}

/// Waits that a starved emulator or client has lengthened can neither prove nor refute anything.
fn unless_starved(
    claim: Claim,
    results: &Results,
    basis: impl IntoIterator<Item = impl CellId>,
) -> Claim {
    let is_starved = |id| !results.cell(id).labels.network_fault.is_absent();
    if claim.verdict == Verdict::Unmeasured || !basis.into_iter().any(is_starved) {
        return claim;
    }
    Claim {
        measured: format!("{}, on too busy a machine", claim.measured),
        verdict: Verdict::Inconclusive,
        ..claim
    }
}

impl Planning<'_> {
    /// For a cell that is steady, or on which no verdict rests.
    fn brief(&self, job: Job) -> Job {
        job.rounds(if self.settings.quick { 3 } else { 5 })
    }

    /// For the cells of the headline.
    fn thorough(&self, job: Job) -> Job {
        job.rounds(3 * self.settings.repeats)
    }

    /// What `users` wait for `fetch` in each round, each on a link of their own.
    fn waits(&self, id: impl CellId, fetch: Fetch, network: Network, users: u32) -> Job {
        let users = if self.settings.miniature { 3 } else { users };
        let (load, network) = (Load::Users(users), Some(network));
        Job::fetch(
            id,
            Fetch {
                load,
                network,
                ..fetch
            },
        )
    }
}
