//! Completes handshakes between `tls-suites` and other implementations of TLS.
//!
//! Each suite, group, key type and signature scheme that a peer shares with us is pinned in turn,
//! in TLS 1.2 and 1.3. It is run in both roles, with and without a client certificate, and each
//! time with a full handshake and then a resumed one.

mod case;
mod credentials;
mod ours;
mod peers;
mod process;

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use clap::Parser;
use tool_support::{Failure, Outcome, note, print};

use case::Case;
use credentials::Credentials;
use peers::Peer;

/// Completes handshakes between tls-suites and OpenSSL, Go, and rustls with aws-lc-rs.
///
/// Needs `openssl` (3.0 or later), `go` and `cargo` on the PATH, and the path of OpenSSL 4's
/// program in OPENSSL_4. `cargo xtask interop` provides the last. RUSTLS_PEER may name a
/// `rustls-peer` program that is already built.
#[derive(Parser)]
struct Args {
    /// Run only the cases whose description has all these words, such as `go 1.3 ed25519`
    filter: Vec<String>,
}

fn main() -> ExitCode {
    tool_support::exit_code(run(&Args::parse()))
}

fn run(args: &Args) -> Outcome {
    let folder = tempfile::tempdir().map_err(Failure::usage)?;
    let peers = peers::find_all(folder.path()).map_err(Failure::usage)?;
    let credentials = Credentials::new(folder.path());
    let (mut ran, mut failed) = (0, 0);
    for peer in &peers {
        let mut cases = Case::all();
        cases.retain(|case| peer.abilities().cover(case) && args.selects(&**peer, case));
        let failures = run_cases(&**peer, &cases, &credentials);
        print(summary(&**peer, &cases, failures))?;
        ran += cases.len();
        failed += failures;
    }
    match (ran, failed) {
        (0, _) => Err(Failure::usage("no case has all those words; use fewer")),
        (_, 0) => check_coverage(&peers),
        _ => Err(Failure::failed(format!("{failed} of {ran} cases failed"))),
    }
}

impl Args {
    fn selects(&self, peer: &dyn Peer, case: &Case) -> bool {
        let description = format!("{} {case}", peer.name()).to_lowercase();
        let mut words = self.filter.iter();
        words.all(|word| description.contains(&word.to_lowercase()))
    }
}

/// Returns how many failed.
fn run_cases(peer: &dyn Peer, cases: &[Case], credentials: &Credentials) -> usize {
    let queue = Mutex::new(cases.iter());
    let next = || queue.lock().expect("taking a case cannot panic").next();
    let fails = |case: &&Case| {
        let outcome = (credentials.of(case.key)).and_then(|keys| ours::run(peer, case, &keys));
        let report = |error| note(format!("FAILED {}, {case}: {error}", peer.name()));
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

fn summary(peer: &dyn Peer, cases: &[Case], failures: usize) -> String {
    fn count<T: Eq + std::hash::Hash>(values: impl Iterator<Item = T>) -> usize {
        std::collections::HashSet::<T>::from_iter(values).len()
    }
    format!(
        "{}: {} of {} cases passed, {} handshakes each, over {} suites, {} groups and {} key types",
        peer.name(),
        cases.len().saturating_sub(failures),
        cases.len(),
        ours::HANDSHAKES_A_CASE,
        count(cases.iter().filter_map(|case| case.suite)),
        count(cases.iter().filter_map(|case| case.group)),
        count(cases.iter().map(|case| case.key)),
    )
}

/// A peer that lists too little would otherwise shrink the run unnoticed.
fn check_coverage(peers: &[Box<dyn Peer>]) -> Outcome {
    let mut cases = Case::all();
    cases.retain(|case| !peers.iter().any(|peer| peer.abilities().cover(case)));
    let missing = Vec::from_iter(cases.iter().map(Case::to_string));
    match missing.is_empty() {
        true => Ok(()),
        false => Err(Failure::failed(format!(
            "no peer was able to run:\n{}",
            missing.join("\n")
        ))),
    }
}
