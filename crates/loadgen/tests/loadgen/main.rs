//! The `loadgen` command, against servers that the tests start on loopback.

mod failures;
mod figures;
mod handshakes;
mod http3;
mod http_load;
mod load;
mod network;
mod nginx;
mod outputs;
mod own_server;
mod requests;
mod reuse;
mod saved;
mod scripted;
mod support;
mod trust;
mod turns;
