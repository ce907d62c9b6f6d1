//! The public-key work of TLS, set up alike for each rustls provider so that it can be timed.
//!
//! `crypto-bench` and the criterion benchmarks both run these.

mod handshake;
mod library;
mod operations;
mod work;

pub use library::Library;
pub use work::{Keys, Runner, Work};
