//! A link with delay, jitter, loss and a rate, which carries real packets between the kernel's own
//! TCP and UDP sockets. It needs Linux with user namespaces, but no root and no other program.
//!
//! The calling process stays where it is. Servers start in a [`Testbed`], a network namespace with
//! its own 127.0.0.1, and clients take their sockets from a [`Link`] to it. The work is done by
//! helper processes, which are the calling program run again and end when it does.
//!
//! ```no_run
//! use net_emulator::Testbed;
//!
//! // The first line of `main`.
//! net_emulator::run_if_requested();
//!
//! let testbed = Testbed::create()?;
//! let _server = testbed.command("https-server").args(["--listen-plain", "127.0.0.1:8080"]).spawn()?;
//! let link = testbed.link(&"4g,loss=1%".parse()?)?;
//! link.command("curl").args(["--retry-connrefused", "--retry", "3", "127.0.0.1:8080"]).status()?;
//! println!("{}", link.take_report()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(target_os = "linux")]
mod helper;
mod link;
mod network;
mod process;
mod protocol;
mod report;
mod testbed;
mod trace;

use std::sync::atomic::Ordering;

pub use link::Link;
pub use network::{CongestionControl, Network, Preset};
pub use report::{Fault, Lateness, Report, ServerTcp, Traffic};
pub use testbed::Testbed;
pub use trace::{Direction, Flight, Packet, PacketKind, Trace};

/// If this crate started the process as a helper, does the helper's work and exits. Otherwise
/// returns at once. Call it before any thread starts, since threads bar a user namespace.
pub fn run_if_requested() {
    process::CAN_RUN_ITSELF.store(true, Ordering::Relaxed);
    #[cfg(target_os = "linux")]
    helper::run_if_requested();
}

/// Why a network cannot be emulated. The message names the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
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
