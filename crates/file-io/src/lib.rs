//! Bounded reading, and writing that never leaves half a file or an exposed key.
//!
//! This crate is the inside of the workspace's other crates, and changes with them.

mod read;
mod write;

use std::io;
use std::path::PathBuf;

pub use read::{decode, read, read_text};
pub use write::{Access, Existing, StagedFile};

/// Why a file could not be read or written. The message names the file and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused to open or read it.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The system refused to create or replace it.
    #[error("cannot write {}: {}; name a file in a folder that exists and is writable", .0.display(), .1)]
    Write(PathBuf, io::Error),
    /// It holds more than this many bytes.
    #[error("{} is larger than the limit of {}; check that it is the right file", .0.display(), in_units(*.1))]
    TooLarge(PathBuf, u64),
    /// It is neither UTF-8 nor UTF-16 with a byte-order mark.
    #[error("{} is not a text file in UTF-8; save it as UTF-8", .0.display())]
    NotText(PathBuf),
}

fn in_units(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        0..10 => format!("{bytes} bytes"),
        10..20 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}
