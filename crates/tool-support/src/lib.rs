//! What the command-line programs share: units, text files, exit codes, process accounting.
//!
//! This crate is the inside of `https-server`, `loadgen` and `tls-lab`, and changes with them.

mod exit;
mod flag_file;
mod input;
mod outputs;
mod process;
mod text;
mod units;

pub use exit::{Failure, Outcome, exit_code};
pub use flag_file::{FlagFile, Section, Setting};
pub use input::{read_password, read_text};
pub use outputs::{Output, OutputKind, Outputs, write_together};
pub use process::{
    ProcessTree, allowed_cores, busy_time_of_cores, own_cpu_time, peak_memory, pin_to_cores,
    process_cpu_time, raise_descriptor_limit, thread_cpu_time,
};
pub use text::{csv_table, escape_html, note, print, printable, text_table, warn};
pub use units::{format_size, parse_duration, parse_size};
