//! Fetches for each second of client CPU, beside ab and wrk; and memory.

mod server;
mod tool;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tls_lab::bench::{Turn, interleave};
use tool_support::{Failure, note, print};

use crate::server::Server;
use crate::tool::Tool;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures loadgen beside its peers. Needs ab and wrk on the PATH.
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
    let mut lines = vec![
        "| fetches for each client CPU second | loadgen | ab | wrk |".to_owned(),
        "| --- | ---: | ---: | ---: |".to_owned(),
    ];
    for workload in &WORKLOADS {
        note(format!("measuring {}", workload.name()));
        let server = Server::start(workload, server_core)?;
        lines.push(row(workload, &server, args.rounds)?);
    }
    if !args.no_memory {
        note("measuring memory");
        lines.extend(memory_rows(server_core)?);
    }
    lines.push(format!(
        "\nIn brackets: loadgen's speed over that tool's. It has its 95% interval, from {} paired rounds; \
         one thread and 16 connections; X25519, ECDSA on P-256 and AES-128-GCM. Every tool checks \
         the handshake's signature and none the chain. The server's counts give the fetches and \
         confirm the kind of handshake. ab cannot resume.",
        args.rounds
    ));
    Ok(print(lines.join("\n"))?)
}

fn row(workload: &Workload, server: &Server, rounds: u16) -> Result<String> {
    let turn = |tool: Tool| {
        let before = server.counts()?;
        let cost = tool::run(tool.command(workload, &server.url())?)?;
        let fetches = server.counts()?.fetches_since(&before, workload.kind)?;
        Result::Ok(1e6 * cost.cpu.as_secs_f64() / fetches)
    };
    let tools = Vec::from_iter(Tool::ALL.into_iter().filter(|tool| tool.can(workload.kind)));
    let turns = tools.iter().map(|&tool| -> Turn {
        Box::new(move || turn(tool).map_err(|why| Failure::failed(format!("{tool:?}: {why}"))))
    });
    let costs = interleave(turns.collect(), rounds.into(), Duration::ZERO)?;
    let cell = |tool| match tools.iter().position(|&it| it == tool) {
        None => "–".to_owned(),
        Some(0) => format!("{:.0}", costs[0].per_second().mean()),
        Some(peer) => format!(
            "{:.0} ({})",
            costs[peer].per_second().mean(),
            costs[peer].over(&costs[0])
        ),
    };
    Ok(format!(
        "| {} | {} |",
        workload.name(),
        Tool::ALL.map(cell).join(" | ")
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
            "| peak memory, {parallel} connections, {fetches} fetches of 30k | {peak:.1} MB | | |"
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
