//! What the command-line programs share: units, text files, exit codes.
//!
//! This crate is the inside of `https-server`, `loadgen` and `tls-lab`, and changes with them.

mod exit;

pub use exit::{Failure, Outcome, exit_code};
