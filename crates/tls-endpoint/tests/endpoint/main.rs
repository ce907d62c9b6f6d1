//! Clients against servers, in memory and on loopback.

mod batches;
mod certificates;
mod early_data;
mod failures;
mod handshakes;
mod peers;
mod quic;
mod sites;
mod support;
