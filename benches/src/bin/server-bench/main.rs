//! Server CPU time a fetch, beside nginx, h2o and hyper + rustls + aws-lc-rs; and memory.

mod contenders;
mod memory;
mod minimal;
mod site;
mod workloads;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tool_support::{Failure, note, parse_duration, print};

use crate::contenders::{Contender, Running};
use crate::site::Site;
use crate::workloads::{Turn, WORKLOADS, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures https-server beside its peers. Needs nginx and h2o on the PATH.
#[derive(Parser)]
struct Args {
    /// Turns that each server gets at each workload; the median counts
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,

    /// The length of one turn
    #[arg(long, default_value = "200ms", value_parser = parse_duration)]
    turn: Duration,

    /// Leave out the memory figures
    #[arg(long)]
    no_memory: bool,
}

fn main() -> ExitCode {
    let outcome = minimal::run_if_requested().unwrap_or_else(|| run(&Args::parse()));
    tool_support::exit_code(outcome.map_err(Failure::failed))
}

fn run(args: &Args) -> Result<()> {
    tool_support::raise_descriptor_limit();
    let site = Site::new()?;
    let names = Contender::ALL.map(Contender::name);
    let mut lines = vec![
        format!("| server CPU a fetch, µs | {} |", names.join(" | ")),
        format!("| --- |{}", " ---: |".repeat(names.len())),
    ];
    for workload in &WORKLOADS {
        note(format!("measuring {}", workload.name));
        lines.push(row(workload, &measure(workload, &site, args)?));
    }
    lines.push(format!(
        "\nIn brackets: https-server's speed over that server's. Medians of {} interleaved turns \
         of {:?}; a 30 KB file, HTTP/1.1, one worker, ECDHE on P-256, AES-128-GCM.",
        args.rounds, args.turn
    ));
    if !args.no_memory {
        note("measuring memory");
        lines.push(memory::table(&site)?);
    }
    print(lines.join("\n")).map_err(|failure| failure.to_string().into())
}

/// For each contender, its turn in each round.
fn measure(workload: &Workload, site: &Site, args: &Args) -> Result<Vec<Vec<Turn>>> {
    let start = |contender: Contender| contender.start(site, workload.key);
    let servers: Vec<Running> = Contender::ALL
        .into_iter()
        .map(start)
        .collect::<Result<_>>()?;
    let mut turns = vec![Vec::new(); servers.len()];
    for round in 0..usize::from(args.rounds) {
        // The order turns, so that no server always follows the same one.
        for index in (0..servers.len()).map(|place| (place + round) % servers.len()) {
            let turn = workload.measure(&servers[index], site, args.turn);
            let name = Contender::ALL[index].name();
            turns[index].push(turn.map_err(|error| format!("{name}, {}: {error}", workload.name))?);
        }
    }
    Ok(turns)
}

/// Ratios are taken within a round, where both sides met the same noise.
fn row(workload: &Workload, turns: &[Vec<Turn>]) -> String {
    let mut cells = vec![workload.name.to_owned()];
    for (index, theirs) in turns.iter().enumerate() {
        let mut cell = format!("{:.0}", median(theirs.iter().map(|t| t.cost).collect()));
        if index > 0 {
            let ratios = (theirs.iter().zip(&turns[0])).map(|(t, ours)| t.cost / ours.cost);
            cell += &format!(" ({:.2}×)", median(ratios.collect()));
        }
        // Such a server made more full handshakes than the others, so its figure is not alike.
        let refused = 100.0 * median(theirs.iter().map(|t| t.refused).collect());
        if refused >= 0.5 {
            cell += &format!("; refused to resume {refused:.0}% of connections");
        }
        cells.push(cell);
    }
    format!("| {} |", cells.join(" | "))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
