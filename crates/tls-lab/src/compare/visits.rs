//! `--network`: the users' visits that a comparison measures.

use loadgen::Reuse;
use net_emulator::{Network, Testbed};
use tool_support::{Failure, format_size};

use super::demand::Demand;
use super::matrix::Entry;
use super::options::Options;
use super::servers::SIZE;
use crate::results::{Case, Choice, Visit, Waits};
use crate::rig::{Fetch, Job, Load, Server, Stage};

const MOST_NETWORKS: usize = 8;
/// Each has a process and a few threads while its stage runs.
const MOST_AT_ONCE: usize = 100;
/// From within the first window to several windows.
const CHART_SIZES: [u64; 4] = [1 << 10, 16 << 10, 64 << 10, 128 << 10];
const LONGEST_BODY_SECONDS: f64 = 30.0;
const ROUNDS: usize = 5;
/// A round ends when its unluckiest user has their page.
const SECONDS_OF_A_LAST_WAIT: f64 = 10.0;
/// Without loss or jitter, users hardly differ.
const FEW_USERS: u32 = 20;
/// A 95th percentile needs some users above it.
const MANY_USERS: u32 = 100;
const CHART_USERS: u32 = 5;

/// None without `--network`. Refuses now what would fail after the start.
pub(super) fn waits(
    options: &Options,
    demand: &Demand,
    servers: &[Server],
) -> Result<Option<Waits>, Failure> {
    let mut networks: Vec<Network> = Vec::new();
    for network in &options.network {
        if !networks.contains(network) {
            check_sizes(network, &demand.sizes)?;
            networks.push(network.clone());
        }
    }
    let Some(first) = networks.first() else {
        return Ok(None);
    };
    if networks.len() > MOST_NETWORKS {
        return Err(Failure::usage(format!(
            "give at most {MOST_NETWORKS} networks"
        )));
    }
    check_reach(first, servers)?;
    // On somebody else's pages, only the sizes that they named can be counted on.
    let has_every_size = servers.iter().all(|server| server.remote().is_none());
    let mut chart_sizes = Vec::from_iter(CHART_SIZES.into_iter().filter(|_| has_every_size));
    chart_sizes.retain(|&size| !demand.sizes.contains(&Some(size)));
    chart_sizes.retain(|&size| {
        networks
            .iter()
            .all(|network| check_sizes(network, &[Some(size)]).is_ok())
    });
    let mut sizes = demand.sizes.clone();
    sizes.dedup();
    Ok(Some(Waits {
        networks,
        sizes,
        chart_sizes,
        has_returning: demand.reuses.iter().any(|reuse| reuse.share() > 0.0),
    }))
}

pub(super) fn stages(
    waits: &Waits,
    entries: &[Entry],
    choices: &[Choice],
) -> Result<Vec<Stage>, Failure> {
    let mut stages: Vec<Stage> = Vec::new();
    let resumed = Reuse::new(1, 1)?;
    for network in &waits.networks {
        let is_steady = network.loss_percent == 0.0 && network.jitter_ms == 0.0;
        let users = if is_steady { FEW_USERS } else { MANY_USERS };
        let asked = waits.visits(network).map(|visit| (visit, users));
        let charted = waits
            .chart_sizes
            .iter()
            .map(|&size| (Visit::first(network, Some(size)), CHART_USERS));
        for (visit, users) in asked.chain(charted) {
            let jobs = entries.iter().zip(choices).map(|(entry, choice)| {
                let fetch = Fetch {
                    reuse: if visit.is_returning {
                        resumed
                    } else {
                        Reuse::NONE
                    },
                    load: Load::Users(users),
                    network: Some(network.clone()),
                    ..entry.fetch(entry.setup, visit.size)
                };
                Job::fetch(Case::Waiting(&choice.id(), visit), fetch).rounds(ROUNDS)
            });
            // The choices of one visit stay together, so that their rounds pair.
            match stages
                .last_mut()
                .filter(|stage| stage.len() + entries.len() <= MOST_AT_ONCE)
            {
                Some(stage) => stage.extend(jobs),
                None => stages.push(jobs.collect()),
            }
        }
    }
    Ok(stages)
}

/// What `stages` add to the usual time limit.
pub(super) fn seconds_to_allow(stages: &[Stage]) -> f64 {
    let arrivals: f64 = stages.iter().flatten().map(Job::seconds_of_arrivals).sum();
    (ROUNDS as f64 * (arrivals + SECONDS_OF_A_LAST_WAIT * stages.len() as f64)).ceil()
}

fn check_sizes(network: &Network, sizes: &[Option<u64>]) -> Result<(), Failure> {
    let largest = sizes.iter().flatten().copied().max().unwrap_or(0);
    let seconds = network
        .down_mbit
        .map_or(0.0, |mbit| largest as f64 * 8e-6 / mbit);
    if seconds > LONGEST_BODY_SECONDS {
        return Err(Failure::usage(format!(
            "a page of {} takes {seconds:.0} s on {network}, and the limit is {LONGEST_BODY_SECONDS} s; give a smaller --size",
            format_size(largest)
        )));
    }
    Ok(())
}

/// Tries a link, to the servers that are given by URL.
fn check_reach(network: &Network, servers: &[Server]) -> Result<(), Failure> {
    let mut addresses = Vec::new();
    for remote in servers.iter().filter_map(Server::remote) {
        let url = url::Url::parse(&remote.url.replace(SIZE, "0")).map_err(Failure::usage)?;
        let found = url.socket_addrs(|| None).into_iter().flatten();
        addresses.extend(found.min_by_key(|address| address.is_ipv6()));
    }
    Testbed::create()?.link_to_host(network, &addresses)?;
    Ok(())
}
