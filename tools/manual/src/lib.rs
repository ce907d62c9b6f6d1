//! Finds the code blocks of README.md and docs/.
//!
//! A block marked `sh` is run and one marked `rust` is compiled. `sh no_run` is for commands that
//! need an outside server, cargo or the reader's own files, or that take long.

mod blocks;

pub use blocks::{Block, blocks};
