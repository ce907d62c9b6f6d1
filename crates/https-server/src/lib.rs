//! An HTTPS file server for HTTP/1.0, HTTP/1.1 and HTTP/2, on the workspace's own public-key
//! cryptography.
//!
//! [`Settings`] are the flags of the `https-server` command, and a [`Server`] runs them:
//!
//! ```no_run
//! use https_server::{Server, Settings};
//!
//! let settings = Settings::from_args(["--listen", "127.0.0.1:0", "--root", "public"])?;
//! let server = Server::start(&settings)?;
//! println!("https://{}", server.addr());
//! server.stop();
//! # Ok::<(), https_server::Failure>(())
//! ```

pub mod child;

mod access_log;
mod body;
mod clock;
mod command;
mod connection;
mod listen;
mod metrics;
mod server;
mod settings;
mod site;
mod tls;
mod worker;

use std::thread::{Builder, JoinHandle};

pub use command::run;
pub use server::Server;
pub use settings::Settings;
#[doc(hidden)]
pub use site::fuzzing;
pub use tool_support::Failure;

/// The command line, for manual pages and completions.
#[doc(hidden)]
pub fn command_line() -> clap::Command {
    <settings::Flags as clap::CommandFactory>::command()
}

fn spawn_thread(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, Failure> {
    (Builder::new().name(name.to_owned()).spawn(work))
        .map_err(|error| Failure::usage(format!("cannot start the thread {name}: {error}")))
}
