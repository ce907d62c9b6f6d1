//! Eight independent elements of P-256's field, one in each vector lane.

#[cfg(target_arch = "x86_64")]
mod field;
#[cfg(target_arch = "x86_64")]
mod kernels;
#[cfg(target_arch = "x86_64")]
mod vectors;

use core::ops::BitAnd;

use super::{Oblivious, Residue};
use crate::ct::Mask;
use crate::modulus::{Modulus, Words};
use crate::words;

pub const LANES: usize = 8;

pub(super) const P256: Words =
    words::from_hex("ffffffff00000001 0000000000000000 00000000ffffffff ffffffffffffffff");

/// One word for each lane.
pub type LaneWords = [u64; LANES];

/// A secret boolean for each lane.
#[derive(Clone, Copy)]
pub struct LaneMask(LaneWords);

impl From<[Mask; LANES]> for LaneMask {
    fn from(masks: [Mask; LANES]) -> Self {
        Self(masks.map(Mask::word))
    }
}

impl BitAnd for LaneMask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(core::array::from_fn(|lane| self.0[lane] & other.0[lane]))
    }
}

/// Kernels that work on every lane at once.
pub trait Lanes: Oblivious<Mask = LaneMask, Index = LaneWords> {
    /// The elements for numbers below p.
    fn residues(self, values: [&Words; LANES]) -> Residue<Self>;

    /// The numbers below p that `elements` stand for.
    fn to_words(self, elements: &Residue<Self>) -> [Words; LANES];

    /// Each lane's own entry of one table in the Montgomery form of a `Field`, all of it read.
    fn select_from_shared(self, table: &[[[u64; 4]; 2]], index: LaneWords) -> [Self::Repr; 2];
}

/// Work that is written once for every kind of vector, and compiled for each.
pub trait LaneJob {
    type Output;

    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

#[cfg(target_arch = "x86_64")]
pub(super) fn run<J: LaneJob>(modulus: &Modulus, job: J) -> Option<J::Output> {
    use self::field::Constants;
    use crate::cpu::{Avx512, Ifma};

    // Four lanes of AVX2 are slower than MULX one by one, so there is no such back end.
    Some(match Ifma::detect() {
        Some(ifma) => job.run(&Constants::<_, 5>::new(ifma, modulus)),
        None => job.run(&Constants::<_, 9>::new(Avx512::detect()?, modulus)),
    })
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn run<J: LaneJob>(_: &Modulus, _: J) -> Option<J::Output> {
    None
}
