//! Prime fields of a fixed size, in Montgomery form, and the choice of kernels for each.

#[cfg(target_arch = "x86_64")]
mod adx;
pub mod lanes;
mod portable;
mod residue;
#[cfg(test)]
mod tests;

pub use residue::{Arithmetic, Field, Residue};

use self::portable::{P160, P224, P256, Portable};
use crate::modulus::{Modulus, Words};
use crate::words;

/// Work that is written once for every field, and compiled for each.
pub trait Job {
    type Output;

    fn run<F: Field>(self, field: F) -> Self::Output;
}

/// A prime field, before its kernels are chosen.
#[derive(Clone)]
pub struct PrimeField {
    modulus: Modulus,
    /// Whether kernels written for this very prime may be used.
    named: bool,
}

impl PrimeField {
    /// The field of a named curve, which may have kernels of its own.
    pub const fn named(p: Words) -> Self {
        Self {
            named: true,
            ..Self::generic(p)
        }
    }

    /// A field on the kernels that take any odd modulus of its size.
    pub const fn generic(p: Words) -> Self {
        let len = match words::bit_length_vartime(&p).div_ceil(64) {
            ..=3 => 3,
            4 => 4,
            5 | 6 => 6,
            _ => 9,
        };
        Self {
            modulus: Modulus::new(p, len),
            named: false,
        }
    }

    pub const fn modulus(&self) -> &Modulus {
        &self.modulus
    }

    /// The vector kernels for this field and CPU, if there are any and they win at this work.
    pub fn lanes(&self, work: lanes::Work) -> Option<&'static dyn lanes::Lanes> {
        self.named
            .then(|| lanes::for_prime(self.modulus.value(), work))?
    }

    /// The vector kernels for batches, if there are any.
    pub fn batch_lanes(&self) -> Option<&'static dyn lanes::BatchLanes> {
        self.named
            .then(|| lanes::for_batches(self.modulus.value()))?
    }

    /// Runs `job` on the best kernels for this field and CPU.
    pub fn run<J: Job>(&self, job: J) -> J::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = crate::cpu::Adx::detect() {
            return adx::run(token, self, job);
        }
        let is = |prime: Words| self.named && *self.modulus.value() == prime;
        match self.modulus.word_len() {
            3 if is(P160::PRIME) => job.run(Portable::<_, 3>(P160)),
            3 => job.run(Portable::<_, 3>(&self.modulus)),
            4 if is(P224::PRIME) => job.run(Portable::<_, 4>(P224)),
            4 if is(P256::PRIME) => job.run(Portable::<_, 4>(P256)),
            4 => job.run(Portable::<_, 4>(&self.modulus)),
            6 => job.run(Portable::<_, 6>(&self.modulus)),
            _ => job.run(Portable::<_, 9>(&self.modulus)),
        }
    }
}
