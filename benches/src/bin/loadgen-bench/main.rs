//! Fetches for each second of client CPU, beside oha, h2load, wrk and ab; and memory.

mod server;
mod tool;

use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;
use tls_lab::bench::{Turn, interleave};
use tool_support::{Failure, print};

use crate::server::Server;
use crate::tool::Rival;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures loadgen beside its peers. Needs oha, h2load, wrk and ab on the PATH.
#[derive(Parser)]
struct Args {
    /// Rounds at each workload, in which each tool gets two turns of one second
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
    print("| fetches for each client CPU second | rival | its rate | loadgen's | ratio |")?;
    print("| --- | --- | ---: | ---: | ---: |")?;
    for workload in &WORKLOADS {
        let server = Server::start(workload, server_core)?;
        for rival in Rival::ALL.into_iter().filter(|it| it.races_in(workload)) {
            print(row(workload, &server, rival, args.rounds)?)?;
        }
    }
    if !args.no_memory {
        print(memory_rows(server_core)?.join("\n"))?;
    }
    Ok(print(format!(
        "\nThe ratio is loadgen's speed over the rival's, with its 95% interval from {} paired \
         rounds; one thread and 16 connections; X25519, ECDSA on P-256 and AES-128-GCM. loadgen \
         sends the rival's key shares and makes its checks: oha checks the chain, or with \
         --insecure nothing, and the others the handshake's signature alone. The server's counts \
         give the fetches and confirm the kind of handshake. h2load and ab cannot resume, nor \
         can oha every time in TLS 1.3.",
        args.rounds
    ))?)
}

fn row(workload: &Workload, server: &Server, rival: Rival, rounds: u16) -> Result<String> {
    let turn = |command: fn(Rival, Kind, &Server) -> Result<Command>| -> Turn {
        let cost = move || {
            let before = server.counts()?;
            let cost = tool::run(command(rival, workload.kind, server)?)?;
            let fetches = server.counts()?.fetches_since(&before, workload.kind)?;
            Result::Ok(1e6 * cost.cpu.as_secs_f64() / fetches)
        };
        Box::new(move || cost().map_err(|why| Failure::failed(format!("{}: {why}", rival.name()))))
    };
    let turns = vec![turn(Rival::command), turn(Rival::matching_loadgen)];
    let costs = interleave(turns, rounds.into(), Duration::ZERO)?;
    Ok(format!(
        "| {} | {} | {:.0} | {:.0} | {} |",
        workload.name(),
        rival.name(),
        costs[0].per_second().mean(),
        costs[1].per_second().mean(),
        costs[0].over(&costs[1])
    ))
}

fn memory_rows(server_core: Option<usize>) -> Result<Vec<String>> {
    let server = Server::start(&Workload::new(Kind::Resumed, "1.3", "30k"), server_core)?;
    let row = |(parallel, fetches): (u32, u32)| {
        let flags = format!(
            "--insecure --reuse 2/3 --timeout 2m --parallel {parallel} --fetches {fetches}"
        );
        let peak = tool::run(tool::loadgen(&flags, &server.url())?)?.peak_memory as f64 / 1e6;
        Ok(format!(
            "| peak memory, {parallel} connections, {fetches} fetches of 30k | | | {peak:.1} MB | |"
        ))
    };
    [(16, 2_000), (16, 20_000), (1000, 3_000), (1000, 20_000)]
        .into_iter()
        .map(row)
        .collect()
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
