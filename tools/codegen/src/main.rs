//! Runs the maintenance tasks.

fn main() {}
