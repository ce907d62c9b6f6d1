//! X25519 and Ed25519, over the point multiplications in `limbs`.

pub mod ed25519;
mod key_der;
mod scalar;
#[cfg(all(test, feature = "std"))]
mod tests;
pub mod x25519;
