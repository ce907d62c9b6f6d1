//! Exit status: 0 success, 1 it ran and something failed, 2 it could not start.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

/// How a command ended.
pub type Outcome = Result<(), Failure>;

/// Why a command did not succeed. The message names the cause and the remedy.
#[derive(Debug)]
pub struct Failure {
    message: String,
    status: u8,
}

impl Failure {
    /// It could not start: bad usage, an unreadable file, a port in use. Exit status 2.
    pub fn usage(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            status: 2,
        }
    }

    /// It ran and something failed: a fetch, a threshold, a verification. Exit status 1.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            status: 1,
        }
    }

    /// Fails for all of `reasons`, if there are any.
    pub fn if_any(reasons: &[String]) -> Outcome {
        match reasons {
            [] => Ok(()),
            _ => Err(Self::failed(reasons.join("; "))),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<file_io::Error> for Failure {
    fn from(error: file_io::Error) -> Self {
        Self::usage(error)
    }
}

/// clap's message without its prefix and its advice on `--help`.
impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default();
        Self::usage(message.trim_start_matches("error: ").trim_end())
    }
}

/// Reports a failure on stderr and gives the status for `main` to return.
pub fn exit_code(outcome: Outcome) -> ExitCode {
    let Err(failure) = outcome else {
        return ExitCode::SUCCESS;
    };
    // With stderr closed, the status is the only report left.
    let _ = writeln!(io::stderr(), "error: {failure}");
    ExitCode::from(failure.status)
}
