//! Completes handshakes between both our engines and other implementations of TLS.
//!
//! Each case runs in both roles, with a full handshake and then a resumed one, and 70 KiB cross
//! each connection.

mod case;
mod credentials;
mod engines;
mod peers;
mod roles;

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use clap::Parser;
use tool_support::{Failure, Outcome, note, print};

use case::Case;
use credentials::Credentials;
use peers::Peer;

/// Completes handshakes with OpenSSL 1.0.2 to 4, NSS, Go, and rustls with aws-lc-rs.
///
/// Needs `openssl`, NSS's tools and `go` on the PATH, and what `cargo xtask interop` provides: the
/// other versions of OpenSSL, and in RUSTLS_PEER the `rustls-peer` example of `benches`.
#[derive(Parser)]
struct Args {
    /// Run only the cases whose description has all these words, such as `go 1.3 ed25519`
    filter: Vec<String>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // The older peers' servers listen on every interface.
    match test_kit::enter_own_network() {
        Ok(Some(status)) => status,
        inside => tool_support::exit_code(inside.map_err(Failure::usage).and_then(|_| run(&args))),
    }
}

fn run(args: &Args) -> Outcome {
    let folder = tempfile::tempdir().map_err(Failure::usage)?;
    let peers = peers::find_all(folder.path()).map_err(Failure::usage)?;
    let credentials = Credentials::new(folder.path());
    let (mut ran, mut failed) = (0, 0);
    for peer in &peers {
        let mut cases = peer.cases.clone();
        cases.retain(|case| {
            let description = format!("{} {case}", peer.name).to_lowercase();
            (args.filter.iter()).all(|word| description.contains(&word.to_lowercase()))
        });
        let failures = run_cases(peer, &cases, &credentials);
        let passed = cases.len().saturating_sub(failures);
        print(format!(
            "{}: {passed} of {} cases passed",
            peer.name,
            cases.len()
        ))?;
        (ran, failed) = (ran + cases.len(), failed + failures);
    }
    // A peer that lists too little would otherwise shrink the run unnoticed.
    let is_covered = |case: &Case| peers.iter().any(|peer| peer.cases.contains(case));
    let missing = case::for_rustls()
        .into_iter()
        .filter(|case| !is_covered(case));
    let missing = String::from_iter(missing.map(|case| format!("\n{case}")));
    match (ran, failed) {
        (0, _) => Err(Failure::usage("no case has all those words; use fewer")),
        (_, 0) if missing.is_empty() => Ok(()),
        (_, 0) => Err(Failure::failed(format!("no peer can run:{missing}"))),
        _ => Err(Failure::failed(format!("{failed} of {ran} cases failed"))),
    }
}

/// Returns how many failed.
fn run_cases(peer: &Peer, cases: &[Case], credentials: &Credentials) -> usize {
    let queue = Mutex::new(cases.iter());
    let next = || queue.lock().expect("taking a case cannot panic").next();
    let fails = |case: &&Case| {
        let outcome = (credentials.of(case)).and_then(|keys| roles::run(peer, case, &keys));
        let report = |error| note(format!("FAILED {}, {case}: {error}", peer.name));
        outcome.map_err(report).is_err()
    };
    // More workers than cores, since each spends part of its time waiting for a peer.
    let workers = 2 * thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let work = || std::iter::from_fn(next).filter(fails).count();
        let workers = Vec::from_iter((0..workers.min(16)).map(|_| scope.spawn(work)));
        let join = |worker: thread::ScopedJoinHandle<_>| worker.join().unwrap_or(1);
        workers.into_iter().map(join).sum()
    })
}
