//! Tests of the public interface.

mod batches;
mod builder;
mod catalogue;
mod certificates;
mod cipher;
mod exchange;
mod handshakes;
mod keys;
mod resumption;
mod support;
mod symmetric;
