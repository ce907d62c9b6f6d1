//! Whether the intervals of `tls-lab compare` mean what they say: a server compared with itself
//! must show no change, and one that does 5% more work must show that.

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use clap::Parser;
use https_server::{Server, Settings};
use tool_support::{Failure, Outcome, note, parse_size, print, thread_cpu_time};

const MARKER: &str = "--hidden-burdened-server";
const ADDED_PERCENT: f64 = 5.0;
/// Nine in ten, of intervals that promise 95%.
const LEAST_COVERED: f64 = 0.9;

/// Checks the intervals of `tls-lab compare`, which must have been built beside this program.
#[derive(Parser)]
struct Args {
    /// Comparisons of a server with itself
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// The precision at which each of them stops
    #[arg(long, default_value = "2%")]
    precision: String,
    /// The time limit of each of them
    #[arg(long, default_value = "10s")]
    time_limit: String,
    /// Run a neighbour that takes every core, and the caches, in bursts
    #[arg(long)]
    busy: bool,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    tool_support::exit_code(match &arguments[..] {
        [marker, percent, flags @ ..] if marker == MARKER => serve(percent, flags),
        _ => run(&Args::parse()),
    })
}

fn run(args: &Args) -> Outcome {
    if args.busy {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(start_neighbour);
    }
    let folder = tempfile::tempdir().map_err(Failure::failed)?;
    let (mut covered, mut margins) = (0, 0.0);
    for run in 1..=args.runs {
        let effort = [
            "--precision",
            &args.precision,
            "--time-limit",
            &args.time_limit,
        ];
        let [low, percent, high] = compare(folder.path(), "builtin,builtin", &effort)?;
        note(format_args!(
            "{run}: {percent:+.1}%, from {low:+.1} to {high:+.1}"
        ));
        covered += u16::from((low..=high).contains(&0.0));
        margins += (high - low) / 2.0;
    }
    let (runs, margin) = (args.runs, margins / f64::from(args.runs));
    print(format_args!(
        "A server against itself: {covered} of {runs} intervals contain zero, at ± {margin:.1} on average."
    ))?;

    let program = env::current_exe().map_err(Failure::failed)?;
    let mut servers = Vec::new();
    for (name, percent) in [("plain.j2", 0.0), ("burdened.j2", ADDED_PERCENT)] {
        let template = format!(
            r#"{{% set arguments = ["{MARKER}", {percent}, "--listen=127.0.0.1:" ~ port, "--cert", identity, "--workers=1"] %}}"#
        );
        fs::write(folder.path().join(name), template).map_err(Failure::failed)?;
        servers.push(format!("{name}={}", program.display()));
    }
    let [low, percent, high] = compare(folder.path(), &servers.join(","), &[])?;
    print(format_args!(
        "{ADDED_PERCENT}% of added work: {percent:+.1}%, from {low:+.1} to {high:+.1}."
    ))?;
    let is_found = low > 0.0 && (low..=high).contains(&ADDED_PERCENT);
    match f64::from(covered) >= LEAST_COVERED * f64::from(runs) && is_found {
        true => Ok(()),
        false => Err(Failure::failed(
            "the intervals missed the truth; honest ones do so in about one such run in ten",
        )),
    }
}

/// The change in server CPU between two servers: its low end, itself, and its high end.
fn compare(folder: &Path, servers: &str, effort: &[&str]) -> Result<[f64; 3], Failure> {
    let lab = env::current_exe()
        .map_err(Failure::failed)?
        .with_file_name("tls-lab");
    let mut command = Command::new(lab);
    command
        .args([
            "compare",
            "--key-type=p256",
            "--json=-",
            "--server",
            servers,
        ])
        .args(effort);
    let output = command.current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| {
        Failure::usage(format!(
            "cannot run tls-lab: {error}; build it with --release"
        ))
    })?;
    let change = || {
        let results: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
        let change = results["changes"]
            .as_array()?
            .iter()
            .find(|change| change["metric"] == "server_cpu_us")?;
        Some([
            change["low"].as_f64()?,
            change["percent"].as_f64()?,
            change["high"].as_f64()?,
        ])
    };
    change().ok_or_else(|| Failure::failed(String::from_utf8_lossy(&output.stderr)))
}

/// Serves the lab's pages, and spins until the spinning is `percent` of all its other CPU time.
fn serve(percent: &str, flags: &[String]) -> Outcome {
    let share = percent.parse::<f64>().map_err(Failure::usage)? / 100.0;
    let (page, spun) = (
        bytes::Bytes::from(vec![0; 1 << 20]),
        Mutex::new(Duration::ZERO),
    );
    let _server = Server::start_with(&Settings::from_args(flags)?, move |request, _| {
        if let Ok(mut spun) = spun.lock() {
            let started = thread_cpu_time();
            let owed = (started - *spun).mul_f64(share).saturating_sub(*spun);
            let mut clock = std::iter::repeat_with(|| thread_cpu_time() - started);
            *spun +=
                clock.find(|spent| *spent >= owed).unwrap_or_default() * u32::from(share > 0.0);
        }
        let size = parse_size(
            request
                .uri
                .path()
                .trim_start_matches('/')
                .trim_end_matches(".html"),
        );
        http::Response::new(page.slice(..page.len().min(size.unwrap_or(0) as usize)))
    })?;
    loop {
        thread::park();
    }
}

/// Works and rests for up to a second at a time, until this program ends.
fn start_neighbour(number: usize) {
    thread::spawn(move || {
        let mut memory = vec![0u8; 32 << 20];
        for burst in number as u64 * 500.. {
            let length =
                |phase: u64| Duration::from_millis((2 * burst + phase).pow(2) * 389 % 1009);
            let started = Instant::now();
            while started.elapsed() < length(0) {
                black_box(&mut memory).fill(burst as u8);
            }
            thread::sleep(length(1));
        }
    });
}
