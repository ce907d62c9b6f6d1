//! Runs the programs beside this one through long loads and deliberate faults. Needs Linux.

/// Ends the trial with a message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}

mod client;
mod connections;
mod endings;
mod files;
mod growth;
mod process;
mod saved_forms;
mod server;
mod site;

use std::process::ExitCode;
use std::time::Instant;

use tool_support::{Failure, Outcome, print};

use crate::site::Site;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Gives what it saw, or what went wrong.
type Trial = fn(&Site) -> Result<String>;

const TRIALS: [(&str, Trial); 12] = [
    ("slow-clients", connections::slow_clients),
    ("cut-handshakes", connections::cut_handshakes),
    ("reloads", files::reloads),
    ("changed-file", files::changed_file),
    ("full-disk", files::full_disk),
    ("closed-stdout", endings::closed_stdout),
    ("killed-server", endings::killed_server),
    ("killed-study", endings::killed_study),
    ("no-orphans", endings::no_orphans),
    ("saved-forms", saved_forms::every_form),
    ("growth", growth::tenfold),
    ("million", connections::million),
];

fn main() -> ExitCode {
    tool_support::raise_descriptor_limit();
    tool_support::exit_code(run(&Vec::from_iter(std::env::args().skip(1))))
}

fn run(wanted: &[String]) -> Outcome {
    let names = TRIALS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(Failure::usage(format!("{unknown} is none of {names}")));
    }
    let mut failed = 0;
    for (name, trial) in TRIALS {
        if !wanted.is_empty() && !wanted.iter().any(|one| one == name) {
            continue;
        }
        let started = Instant::now();
        let outcome = Site::new().and_then(|site| trial(&site));
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        failed += u32::from(outcome.is_err());
        let detail = outcome.unwrap_or_else(|error| error.to_string());
        let seconds = started.elapsed().as_secs();
        print(format!("{name:15} {verdict:6} {seconds:4} s  {detail}"))?;
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::failed(format!("{failed} trials failed"))),
    }
}
