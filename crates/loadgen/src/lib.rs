//! An HTTPS load generator that holds a session-reuse ratio and says when its own figures
//! cannot be trusted.
//!
//! ```no_run
//! use loadgen::{Load, Plan};
//!
//! let mut plan = Plan::new("https://localhost:8443/bytes/30k".parse()?);
//! plan.load = Load::Parallel(16);
//! plan.reuse = "2/3".parse()?;
//! let result = loadgen::run(&plan)?;
//! println!("{:.0} fetches a second", result.fetches.per_second);
//! println!("p99 {:.2} ms", result.first_response_ms.percentile(99.0));
//! # Ok::<(), loadgen::Error>(())
//! ```

#[doc(hidden)]
pub mod cli;
mod engine;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod net;
mod plan;
mod result;
mod reuse;
mod shard;
mod url;

pub use engine::{Turns, run};
pub use plan::{
    Arrivals, BodyCheck, Emulated, HttpOptions, HttpVersion, Length, Load, NetworkOptions, Plan,
    ServerCpu, TlsOptions, Trust, Workload,
};
pub use result::{
    Cause, ClientLoad, Fetches, HandshakeBytes, Handshakes, Latency, Negotiated, OneUser,
    RunResult, Saved, Search, Settings, Timings, Traffic, Unmeasured, Verification, Warning,
    WarningKind,
};
pub use reuse::Reuse;
pub use shard::Shard;
pub use url::Url;

/// Why a run could not start. The message names the cause and the remedy.
///
/// Fetches that fail are not errors: the [`RunResult`] counts them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for tool_support::Failure {
    fn from(error: Error) -> Self {
        Self::usage(error)
    }
}
