//! The cells of a comparison: the user's own, and those that the model needs.

use loadgen::{Reuse, ServerCpu};
use tls_suites::catalogue::Version;
use tool_support::Failure;

use super::demand::{Demand, USUAL_SIZE};
use super::matrix::{self, Entry};
use super::options::Options;
use super::servers::{SIZE, servers};
use super::visits;
use crate::results::{Calibration, Case, Choice, Comparison, Settings, Waits, Workload};
use crate::rig::{
    Content, Effort, Fetch, Job, Keys, Load, ROUNDS_BEFORE_STOPPING, SHORT_ROUND, Server, Setup,
    Source, Stage, Task,
};

const MOST_CELLS: usize = 1000;
/// Not zero: an empty response takes a shorter path through a server than any other.
const SMALL_SIZE: u64 = 1 << 10;
/// Large enough for the cost of the bytes to stand out from the noise.
const CALIBRATION_SIZE: u64 = 128 << 10;
const CALIBRATION_REQUESTS: f64 = 16.0;
const HELD_OUT_REQUESTS: f64 = 4.0;
/// The fewest rounds of what is not the answer: the model, and one user on loopback.
const SIDE_ROUNDS: usize = 10;
const USUAL_PRECISION: f64 = 0.02;
/// With the start and the report, that is under a minute.
const USUAL_TIME_LIMIT: f64 = 50.0;
const SECONDS_A_CELL: f64 = 2.0;

/// A workload, with its reuse as an exact fraction.
#[derive(Clone, Copy)]
struct Point {
    reuse: Reuse,
    size: Option<u64>,
    requests: f64,
}

pub(super) fn plan(options: &Options, keys: &mut Keys) -> Result<(Settings, Vec<Stage>), Failure> {
    let servers = servers(options)?;
    let demand = Demand::of(options, &servers)?;
    let entries = matrix::entries(options, &servers, &demand, keys)?;
    let choices: Vec<Choice> = entries.iter().map(|entry| entry.choice(options)).collect();
    if !options.fail_if.is_empty() && choices.len() < 2 {
        return Err(Failure::usage(
            "--fail-if needs two things to compare, such as old=URL new=URL",
        ));
    }
    let waits = visits::waits(options, &demand, &servers)?;
    let asked = [
        demand.reuses.len(),
        demand.sizes.len(),
        demand.requests.len(),
    ];
    let each = asked
        .into_iter()
        .fold(1, usize::saturating_mul)
        .saturating_add(5)
        .saturating_add(waits.as_ref().map_or(0, Waits::size));
    if each.saturating_mul(entries.len() * demand.clients.len()) > MOST_CELLS {
        return Err(Failure::usage(format!(
            "the matrix needs over {MOST_CELLS} measurements; shorten its lists"
        )));
    }
    let asked = asked_points(&demand);
    let has_every_size = options.url.iter().all(|url| !url.contains(SIZE));
    let (calibration, needed) = calibrate(&demand, has_every_size)?;

    let (mut loaded, mut bytes) = (Vec::new(), Vec::new());
    let named = || entries.iter().zip(choices.iter().map(Choice::id));
    for (place, point) in distinct([asked.clone(), needed].concat())
        .into_iter()
        .enumerate()
    {
        loaded.extend(named().map(|(entry, id)| {
            let job = Job::new(
                Case::Loaded(&id, point.workload()),
                point.task(entry, &demand, options),
            );
            if place < asked.len() {
                job.of_choice(&id)
            } else {
                job.at_least(SIDE_ROUNDS)
            }
        }));
    }
    for (entry, id) in named() {
        let alone = |setup| Fetch {
            load: Load::OneUser,
            ..entry.fetch(setup, demand.sizes[0])
        };
        loaded.push(Job::fetch(Case::Alone(&id), alone(entry.setup)).at_least(SIDE_ROUNDS));
        // Compression gains little on a bare chain, and there is none before TLS 1.3.
        let is_large = entry.setup.chain.is_some_and(|chain| chain.is_large());
        if is_large && entry.setup.version == Version::Tls13 && options.cert_compression.len() < 2 {
            let other = Setup {
                cert_compression: !entry.setup.cert_compression,
                ..entry.setup
            };
            bytes.push(
                Job::fetch(Case::Recompressed(&id), alone(other))
                    .rounds(1)
                    .seconds(0.001),
            );
        }
    }

    let mut settings = settings(options.effort, loaded.len(), &servers);
    let waiting = match &waits {
        Some(waits) => visits::stages(waits, &entries, &choices)?,
        None => Vec::new(),
    };
    if let (Some(limit), None) = (&mut settings.time_limit, options.effort.time_limit) {
        *limit += visits::seconds_to_allow(&waiting);
    }
    let remotes = || servers.iter().filter_map(Server::remote);
    settings.comparison = Some(Comparison {
        url: remotes().next().map(|remote| remote.url.clone()),
        servers: servers
            .iter()
            .map(|server| (server.name.clone(), server.origin()))
            .collect(),
        baseline: matrix::baseline(options, &choices)?,
        choices: choices.iter().map(Choice::id).collect(),
        details: choices
            .iter()
            .map(|choice| (choice.id(), choice.clone()))
            .collect(),
        workloads: asked.into_iter().map(Point::workload).collect(),
        calibration,
        rate: demand.rate,
        parallel: options.parallel,
        reads_cpu: remotes().all(|remote| remote.cpu.is_some()),
        traffic: demand.notes.clone(),
        fail_if: options.fail_if.iter().map(ToString::to_string).collect(),
        waits,
    });
    Ok((settings, [vec![bytes, loaded], waiting].concat()))
}

fn settings(mut effort: Effort, cells: usize, servers: &[Server]) -> Settings {
    if effort.repeats.is_none() {
        effort.precision.get_or_insert(USUAL_PRECISION);
    }
    let mut settings = effort.or(ROUNDS_BEFORE_STOPPING, SHORT_ROUND);
    if settings.precision.is_some() && effort.time_limit.is_none() {
        let is_coarse = |server: &Server| matches!(&server.source, Source::Remote(remote) if matches!(remote.cpu, Some(ServerCpu::Prometheus(_))));
        let stretch = if servers.iter().any(is_coarse) {
            4.0
        } else {
            1.0
        };
        let each = (stretch * SECONDS_A_CELL).max(6.0 * settings.seconds);
        settings.time_limit = Some(USUAL_TIME_LIMIT.max(each * cells as f64));
    }
    settings
}

impl Entry {
    pub(super) fn fetch(&self, setup: Setup, size: Option<u64>) -> Fetch {
        Fetch {
            server: self.server.clone(),
            ..Fetch::new(setup, Content::File(size.unwrap_or(0)))
        }
    }
}

impl Point {
    fn workload(self) -> Workload {
        Workload {
            reuse: self.reuse.share(),
            size: self.size,
            requests: self.requests,
        }
    }

    fn task(self, entry: &Entry, demand: &Demand, options: &Options) -> Task {
        // A mean of 2.5 requests is half of the connections with two, and half with three.
        let (fewer, more) = (self.requests.floor(), self.requests.fract());
        let lengths = [(fewer, 1.0 - more), (fewer + 1.0, more)];
        let mut parts = Vec::new();
        for clients in &demand.clients {
            let setup = match demand.clients.len() {
                1 => entry.setup,
                _ => entry.for_client(clients.version, clients.group, options),
            };
            let usual = entry.fetch(setup, self.size);
            let load = options
                .parallel
                .map_or(usual.load.clone(), Load::Saturating);
            for (requests, connections) in lengths.into_iter().filter(|(_, share)| *share > 0.0) {
                let fetch = Fetch {
                    reuse: self.reuse,
                    requests: requests as u64,
                    load: load.clone(),
                    ..usual.clone()
                };
                parts.push((
                    fetch,
                    clients.share * connections * requests / self.requests,
                ));
            }
        }
        match <[_; 1]>::try_from(parts) {
            Ok([(fetch, _)]) => Task::Fetch(Box::new(fetch)),
            Err(parts) => Task::Mix(parts),
        }
    }
}

fn asked_points(demand: &Demand) -> Vec<Point> {
    let mut points = Vec::new();
    for &reuse in &demand.reuses {
        for &size in &demand.sizes {
            points.extend(demand.requests.iter().map(|&requests| Point {
                reuse,
                size,
                requests,
            }));
        }
    }
    distinct(points)
}

fn distinct(mut points: Vec<Point>) -> Vec<Point> {
    let mut seen = std::collections::BTreeSet::new();
    points.retain(|point| seen.insert(Case::Loaded("", point.workload()).to_string()));
    points
}

/// On somebody else's pages, only the sizes that they named can be counted on.
fn calibrate(demand: &Demand, has_every_size: bool) -> Result<(Calibration, Vec<Point>), Failure> {
    let sizes = &demand.sizes;
    let (least, most) = (
        sizes.iter().flatten().min().copied(),
        sizes.iter().flatten().max().copied(),
    );
    let (small, middle, large) = match most {
        Some(most) if has_every_size => (
            Some(SMALL_SIZE),
            Some(USUAL_SIZE),
            Some(most.max(CALIBRATION_SIZE)),
        ),
        _ => (least, sizes[sizes.len() / 2], most.filter(|_| most > least)),
    };
    let keeps_alive = demand.requests.iter().any(|requests| *requests > 1.0);
    let point = |reuse, size, requests| Point {
        reuse,
        size,
        requests,
    };
    let (half, all) = (Reuse::new(1, 2)?, Reuse::new(1, 1)?);
    let (full, resumed) = (point(Reuse::NONE, small, 1.0), point(all, small, 1.0));
    let held_out = point(
        half,
        middle,
        if keeps_alive { HELD_OUT_REQUESTS } else { 1.0 },
    );
    let large = large.map(|size| point(all, Some(size), 1.0));
    let kept_alive = keeps_alive.then(|| point(all, small, CALIBRATION_REQUESTS));
    let calibration = Calibration {
        full: full.workload(),
        resumed: resumed.workload(),
        large: large.map(Point::workload),
        kept_alive: kept_alive.map(Point::workload),
        held_out: held_out.workload(),
    };
    Ok((
        calibration,
        [full, resumed, held_out]
            .into_iter()
            .chain(large)
            .chain(kept_alive)
            .collect(),
    ))
}
