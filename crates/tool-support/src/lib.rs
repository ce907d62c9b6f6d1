//! What the command-line programs share: units, text files, exit codes, process accounting.
//!
//! This crate is the inside of `https-server`, `loadgen` and `tls-lab`, and changes with them.

mod exit;
mod files;
mod output;
mod process;
mod units;

pub use exit::{Failure, Outcome, exit_code};
pub use files::{check_writable, read_bytes, read_password, read_text, write_atomically};
pub use output::{csv_cell, escape_html, note, print, printable, warn, write_json, write_output};
pub use process::{
    allowed_cores, own_cpu_time, peak_memory, pin_to_cores, process_cpu_time,
    raise_descriptor_limit, thread_cpu_time,
};
pub use units::{format_size, parse_duration, parse_size};
