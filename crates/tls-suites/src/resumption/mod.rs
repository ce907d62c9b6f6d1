//! What a server keeps, or hands to clients, so that sessions can be resumed.

mod cache;
mod key_file;
mod schedule;
mod ticketer;

pub use cache::SessionCache;
pub use ticketer::{Ticketer, TicketerError};
