//! Runs the `https-server` binary and talks to it over loopback.

mod client;
mod command_line;
mod conformance;
mod early_data;
mod files;
mod harness;
mod http3;
mod legacy;
mod limits;
mod operation;
mod peers;
mod pressure;
mod protocol;
mod reload;
mod rules;
mod safety;
mod secrets;
mod sites;
mod tls;
