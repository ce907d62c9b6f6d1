//! Modular arithmetic on numbers whose length is known only at run time.
//!
//! [`Natural`] is a number, [`Divisor`] divides by any number and [`Modulus`] computes modulo an
//! odd one. Exponentiation is written once, in `power`, on top of an `engine`: a way to hold
//! residues and take Montgomery products, chosen for the CPU at the start of each call.
//!
//! Word counts are public, and so is the bit length of a divisor or a modulus.

#[cfg(target_arch = "x86_64")]
mod adx;
mod comb;
mod divisor;
mod engine;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod modulus;
mod natural;
mod portable;
mod power;
mod scalar;
#[cfg(test)]
mod tests;

pub use comb::Comb;
pub use divisor::Divisor;
pub use modulus::{Factor, Modulus};
pub use natural::Natural;
pub use power::{Power, pow_each};
