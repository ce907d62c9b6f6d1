//! Real handshakes between our client and our server, sound and damaged.

mod damage;
mod handshakes;
mod refusals;
mod resumption;
mod streams;
mod support;
