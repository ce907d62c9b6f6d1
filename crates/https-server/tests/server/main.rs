//! Runs the `https-server` binary and talks to it over loopback.

mod client;
mod command_line;
mod files;
mod harness;
mod legacy;
mod limits;
mod operation;
mod peers;
mod protocol;
mod safety;
mod tls;
