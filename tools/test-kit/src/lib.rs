//! What the tests and tools share. It depends on none of the product's crates.

mod checks;
mod desk;
mod namespace;
mod nginx;
mod peer;
mod process;
mod wait;

pub use checks::{Ran, assert_fields, assert_has, assert_kept, assert_says};
pub use desk::{Desk, words};
pub use namespace::{enter_own_network, is_in_own_network};
pub use nginx::Nginx;
pub use peer::Peer;
pub use process::{Process, run};
pub use rustix::process::Signal;
pub use serde_json::json;
pub use wait::{PATIENCE, eventually, free_address, wait_for};
