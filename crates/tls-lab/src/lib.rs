//! Experiments on what TLS public-key cryptography costs. Each subcommand has its own folder,
//! and imports no other. Below them are `render` and `rig`, and below those `results`.
//!
//! This is the `tls-lab` command, and offers nothing to other crates.

mod anatomy;
mod browser;
mod cert;
mod compare;
mod options;
mod render;
mod report;
mod results;
mod rig;
mod scan;
mod smime;
mod speed;
mod study;
mod traffic;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::results::Kind;

/// The rig and its statistics, for the benchmarks.
#[doc(hidden)]
pub mod bench {
    pub use crate::results::{Estimate, Metric, Samples, runnable_backend};
    pub use crate::rig::{OpenSsl, Turn, interleave};
}

const RENDERERS: report::Renderers = report::Renderers {
    page: |results| match results.kind {
        Kind::Study => study::page(results),
        Kind::Compare => compare::page(results),
        Kind::Speed => speed::page(results),
        Kind::Anatomy => anatomy::page(results),
        Kind::Browser => browser::page(results),
    },
    headline: |results| match results.kind {
        Kind::Study => Some(study::headline(results)),
        Kind::Compare => compare::headline(results),
        Kind::Speed | Kind::Anatomy | Kind::Browser => None,
    },
    other: scan::page_from_json,
};

/// Measures what a choice of TLS public-key cryptography costs a server and its users.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Repeat the papers' experiments on this machine and write a report
    Study(study::Args),
    /// Measure what your own TLS choices cost, in cores and in waits
    Compare(Box<compare::Args>),
    /// Write the report again from saved results
    Report(report::Args),
    /// Measure public-key operations a second
    Speed(speed::Args),
    /// Count the messages, bytes and public-key operations of each kind of handshake
    Anatomy(anatomy::Args),
    /// Time handshakes from inside a browser
    Browser(browser::Args),
    /// Survey the TLS configuration of your servers
    Scan(scan::Args),
    /// Make, sign, show and convert keys and certificates
    Cert(cert::Args),
    /// Sign and verify S/MIME messages
    Smime(smime::Args),
}

/// The command line, for manual pages and completions.
#[doc(hidden)]
pub fn command_line() -> clap::Command {
    Command::command()
}

/// Runs this process's command line.
#[doc(hidden)]
pub fn main() -> ExitCode {
    rig::guard::run_if_requested();
    tool_support::exit_code(match Command::parse() {
        Command::Study(args) => study::run(args),
        Command::Compare(args) => compare::run(*args),
        Command::Report(args) => report::run(args, RENDERERS),
        Command::Speed(args) => speed::run(args),
        Command::Anatomy(args) => anatomy::run(args),
        Command::Browser(args) => browser::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Cert(args) => cert::run(args),
        Command::Smime(args) => smime::run(args),
    })
}
