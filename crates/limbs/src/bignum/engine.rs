//! What exponentiation needs from a back end.

use alloc::boxed::Box;
use core::ops::{Deref, DerefMut};

use super::scalar::Scalar;
use super::{Modulus, Natural};

/// Montgomery arithmetic modulo one or more moduli at once, each in a lane of its own.
///
/// An element is [`Self::stride`] words that hold one residue for each lane, in a layout of the
/// engine's choice. Residues need not be fully reduced, but a product of which one factor is below
/// the modulus is below twice the modulus.
pub(super) trait Engine {
    /// The kind of limb.
    fn layout(&self) -> Layout;

    /// The number of moduli.
    fn lanes(&self) -> usize;

    /// The words in an element.
    fn stride(&self) -> usize;

    /// The base-2 logarithm of the Montgomery radix R.
    fn radix_bits(&self) -> usize;

    /// Writes `value`, which is below the lane's modulus, into a lane.
    fn pack(&self, element: &mut [u64], lane: usize, value: &[u64]);

    /// Reads a lane.
    fn unpack(&self, element: &[u64], lane: usize) -> Natural;

    /// `a = a * b / R`.
    fn multiply(&mut self, a: &mut [u64], b: &[u64]);

    /// `a = a * a / R`, `times` over.
    fn square(&mut self, a: &mut [u64], times: usize);

    /// Copies to each lane of `out` that lane of the element at its secret index in `table`.
    fn lookup(&self, out: &mut [u64], table: &[u64], indices: &[u64]);
}

/// The kinds of limb. For one modulus, engines with the same kind can share elements.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub(super) enum Layout {
    Words,
    Avx2,
    Avx512,
    Ifma,
    /// For batches alone. It stays last, because `Comb::LAYOUTS` counts those before it.
    Blocks,
}

/// The fastest engine for as many of `moduli` as it can take, from the first on.
pub(super) fn select<'a>(moduli: &[&'a Modulus]) -> Box<dyn Engine + 'a> {
    #[cfg(target_arch = "x86_64")]
    if let Some(engine) = super::vector::Vector::new(moduli) {
        return Box::new(engine);
    }
    Box::new(Scalar::new(moduli[0]))
}

/// Zeroed words that start on a cache line, so that no vector straddles two. Wiped on drop.
pub(super) struct Aligned {
    words: Natural,
    start: usize,
}

impl Aligned {
    const SLACK: usize = 7;

    pub(super) fn zero(len: usize) -> Self {
        let words = Natural::zero(len + Self::SLACK);
        let start = words.as_ptr().addr().wrapping_neg() % 64 / 8;
        Self { words, start }
    }
}

impl Deref for Aligned {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        &self.words[self.start..][..self.words.len() - Self::SLACK]
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        let len = self.words.len() - Self::SLACK;
        &mut self.words[self.start..][..len]
    }
}
