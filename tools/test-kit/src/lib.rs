//! What the tests and tools share. It depends on none of the product's crates.

mod namespace;
mod nginx;
mod peer;
mod process;
mod wait;

pub use namespace::{enter_own_network, is_in_own_network};
pub use nginx::Nginx;
pub use peer::Peer;
pub use process::{Process, run};
pub use rustix::process::Signal;
pub use wait::{PATIENCE, eventually, free_address, wait_for};
