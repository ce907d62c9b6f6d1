//! Fetches for each second of client CPU, beside ab and wrk; and memory.

mod server;
mod tool;

use std::process::ExitCode;

use clap::Parser;
use tool_support::{Failure, note, print};

use crate::server::Server;
use crate::tool::Tool;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures loadgen beside its peers. Needs ab and wrk on the PATH.
#[derive(Parser)]
struct Args {
    /// Turns of one second that each tool gets at each workload; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,

    /// Leave out the memory figures
    #[arg(long)]
    no_memory: bool,
}

struct Workload {
    kind: Kind,
    version: &'static str,
    size: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Full,
    Resumed,
    KeepAlive,
}

const WORKLOADS: [Workload; 6] = [
    Workload::new(Kind::Full, "1.3", "1k"),
    Workload::new(Kind::Full, "1.2", "30k"),
    Workload::new(Kind::Resumed, "1.3", "1k"),
    Workload::new(Kind::Resumed, "1.2", "30k"),
    Workload::new(Kind::KeepAlive, "1.3", "1k"),
    Workload::new(Kind::KeepAlive, "1.3", "30k"),
];

fn main() -> ExitCode {
    https_server::child::run_if_requested();
    tool_support::exit_code(run(&Args::parse()).map_err(Failure::failed))
}

fn run(args: &Args) -> Result<()> {
    let cores = tool_support::allowed_cores();
    let server_core = cores.get(1).copied();
    // The tools inherit this core, and the server moves to its own.
    if server_core.is_some() {
        tool_support::pin_to_cores(&cores[..1])?;
    }
    let mut lines = vec![
        "| fetches for each client CPU second | loadgen | ab | wrk |".to_owned(),
        "| --- | ---: | ---: | ---: |".to_owned(),
    ];
    for workload in &WORKLOADS {
        note(format!("measuring {}", workload.name()));
        let server = Server::start(workload, server_core)?;
        lines.push(row(workload, &measure(workload, &server, args.rounds)?));
    }
    if !args.no_memory {
        note("measuring memory");
        lines.extend(memory_rows(server_core)?);
    }
    lines.push(format!(
        "\nIn brackets: loadgen's speed over that tool's. Medians of {} interleaved turns of 1 s; \
         one thread and 16 connections; X25519, ECDSA on P-256 and AES-128-GCM. Every tool checks \
         the handshake's signature and none the chain. The server's counts give the fetches and \
         confirm the kind of handshake. ab cannot resume.",
        args.rounds
    ));
    Ok(print(lines.join("\n"))?)
}

/// For each tool, its speed in each round.
fn measure(workload: &Workload, server: &Server, rounds: u16) -> Result<[Vec<f64>; 3]> {
    let mut speeds = [const { Vec::new() }; 3];
    for round in 0..usize::from(rounds) {
        // The order turns, so that no tool always follows the same one.
        for index in (0..Tool::ALL.len()).map(|place| (place + round) % Tool::ALL.len()) {
            let tool = Tool::ALL[index];
            let Some(command) = tool.command(workload, &server.url())? else {
                continue;
            };
            let before = server.counts()?;
            let cost = tool::run(command)?;
            let fetches = server.counts()?.fetches_since(&before, workload.kind);
            let fetches = fetches.map_err(|why| format!("{tool:?}, {}: {why}", workload.name()))?;
            speeds[index].push(fetches / cost.cpu.as_secs_f64());
        }
    }
    Ok(speeds)
}

/// Ratios are taken within a round, where both sides met the same noise.
fn row(workload: &Workload, [ours, peers @ ..]: &[Vec<f64>; 3]) -> String {
    let cell = |theirs: &Vec<f64>| {
        if theirs.is_empty() {
            return "–".to_owned();
        }
        let ratios = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs);
        format!(
            "{:.0} ({:.2}×)",
            median(theirs.clone()),
            median(ratios.collect())
        )
    };
    let peers = peers.each_ref().map(cell).join(" | ");
    format!(
        "| {} | {:.0} | {peers} |",
        workload.name(),
        median(ours.clone())
    )
}

fn memory_rows(server_core: Option<usize>) -> Result<Vec<String>> {
    let server = Server::start(&Workload::new(Kind::Resumed, "1.3", "30k"), server_core)?;
    let row = |(parallel, fetches): (u32, u32)| {
        let flags = format!(
            "--insecure --reuse 2/3 --timeout 2m --parallel {parallel} --fetches {fetches}"
        );
        let peak = tool::run(tool::loadgen(&flags, &server.url())?)?.peak_memory as f64 / 1e6;
        Ok(format!(
            "| peak memory, {parallel} connections, {fetches} fetches of 30k | {peak:.1} MB | | |"
        ))
    };
    [(16, 2_000), (16, 20_000), (1000, 3_000), (1000, 20_000)]
        .into_iter()
        .map(row)
        .collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Workload {
    const fn new(kind: Kind, version: &'static str, size: &'static str) -> Self {
        Self {
            kind,
            version,
            size,
        }
    }

    fn name(&self) -> String {
        let kind = match self.kind {
            Kind::Full => "full handshakes",
            Kind::Resumed => "resumed handshakes",
            Kind::KeepAlive => "keep-alive",
        };
        format!("{kind}, TLS {}, {}", self.version, self.size)
    }
}
