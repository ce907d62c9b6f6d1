//! X25519 and Ed25519.

/// Ed25519.
pub mod ed25519 {}
/// X25519.
pub mod x25519 {}
