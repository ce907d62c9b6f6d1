//! The inner loops of point multiplication on P-224, P-256 and P-384, in vector lanes.
//!
//! | back end | limbs | one operation | a batch, but for P-224 |
//! | --- | --- | --- | --- |
//! | ADX | 8 and 9 of 29 bits, 14 of 28 | four AVX2 lanes | four lanes, twice |
//! | AVX-512 | the same | four lanes | eight lanes |
//! | IFMA | 5, 5 and 8 of 52 bits | four lanes | eight lanes |
//!
//! Numbers come and go fully reduced, in the Montgomery form of the field's one-lane kernels.

#[cfg(target_arch = "x86_64")]
mod field;
#[cfg(target_arch = "x86_64")]
mod kernels;
#[cfg(target_arch = "x86_64")]
mod ladder;
#[cfg(target_arch = "x86_64")]
mod product;
#[cfg(target_arch = "x86_64")]
mod sum;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

#[cfg(target_arch = "x86_64")]
use self::kernels::SparsePrime;
#[cfg(target_arch = "x86_64")]
pub(super) use self::kernels::{for_batches, for_prime};
use crate::ct::Mask;
use crate::modulus::Words;

/// How many operations a batch holds.
pub const BATCH: usize = 8;

/// How many lanes share the work of one operation.
pub const SHARES: usize = 4;

/// What the kernels are wanted for.
#[derive(Clone, Copy)]
pub enum Work {
    /// One multiple of the generator.
    FixedBase,
    /// One multiple of any point, as in key agreement and verification.
    VariableBase,
}

/// The ladder before its first step: Q = P and R = -2P, in Jacobian coordinates with one Z.
#[derive(Clone, Copy)]
pub struct Start {
    /// R's X less P's.
    pub v: Words,
    /// The square of `v`.
    pub gap_squared: Words,
    /// Twice Q's Y.
    pub y: Words,
    /// Twice R's Y.
    pub w: Words,
}

/// The ladder after its last step: Q = kP and R = -(k + 1)P, with one Z that is left unstated.
#[derive(Clone, Copy, Default)]
pub struct End {
    /// Q's X less P's.
    pub u: Words,
    /// R's X less P's.
    pub v: Words,
    /// Twice Q's Y.
    pub y: Words,
    /// Twice the slope of the line through P, Q and R.
    pub slope: Words,
}

/// A secret choice of a point in a public row of a table, or of its opposite.
pub struct Summand<'t> {
    /// The x and y of each point.
    pub row: &'t [u64],
    pub index: u64,
    pub negative: Mask,
}

/// Gives a lane's summand at a position.
pub type Summands<'a> = &'a dyn Fn(usize, usize) -> Summand<'a>;

/// X, Y, Z² and Z³ of a point.
pub type Total = [Words; 4];

/// The kernels for one prime and one back end.
///
/// A ladder's scalar is exactly two bits longer than p. None of its shorter prefixes j may have
/// j + 1 or 2j + 1 as a multiple of the point's order. A summand must be neither equal nor
/// opposite to the sum of those before it.
pub trait Lanes {
    fn ladder(&self, scalar: &Words, start: &Start) -> End;

    /// The sum of `count` summands in each lane.
    fn sums(&self, count: usize, summands: Summands<'_>) -> [Total; SHARES];
}

/// The same as [`Lanes`], with a whole operation in each lane.
pub trait BatchLanes {
    fn ladders(&self, scalars: [&Words; BATCH], starts: &[Start; BATCH]) -> [End; BATCH];

    fn sums(&self, count: usize, summands: Summands<'_>) -> [Total; BATCH];
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn for_prime(_: &Words, _: Work) -> Option<&'static dyn Lanes> {
    None
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn for_batches(_: &Words) -> Option<&'static dyn BatchLanes> {
    None
}
