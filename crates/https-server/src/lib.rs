//! An HTTPS file server for HTTP/1.0, HTTP/1.1, HTTP/2 and HTTP/3, on the workspace's own
//! public-key cryptography.
//!
//! [`Settings`] has a field for each flag of the `https-server` command, and a [`Server`] runs them:
//!
//! ```no_run
//! use https_server::{Server, Settings};
//!
//! let mut settings = Settings::default();
//! settings.listen = vec!["127.0.0.1:0".parse()?];
//! settings.content.compress = true;
//! settings.add_site(["blog.localhost".parse()?]).content.root = Some("blog".into());
//! settings.add_site(["shop.localhost".parse()?]).content.root = Some("shop".into());
//! let server = Server::start(&settings)?;
//! println!("https://blog.localhost:{}", server.addr().port());
//! server.stop();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Settings::from_args`] reads flags and a configuration file instead, and [`child`] runs a server
//! in a process of its own.

pub mod child;

mod access_log;
mod body;
mod clock;
mod command;
mod crowd;
mod error;
mod listen;
mod loader;
mod metrics;
mod server;
mod settings;
mod setup;
mod site;
mod tls;
mod worker;

use std::thread::{Builder, JoinHandle};

#[doc(hidden)]
pub use command::{command_line, main};
pub use error::{Error, ErrorKind};
pub use server::Server;
pub use settings::{
    CertificateFiles, ClientAuth, ContentSettings, Credentials, HostName, Limits, LogFormat,
    MediaType, Operation, PathHeader, Redirect, Resumption, Settings, Site, TlsSettings,
};
#[cfg(feature = "fuzzing")]
pub use site::fuzzing;
pub use tls_endpoint::{Compression, Negotiated};

fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    (Builder::new().name(name.to_owned()).spawn(work))
        .map_err(|error| Error::system(format!("cannot start the thread {name}: {error}")))
}
