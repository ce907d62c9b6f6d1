//! The engine on AVX-512 IFMA: 52-bit limbs, with residues below twice the modulus.
//!
//! An element has one, two or eight lanes. Two hold the halves of one RSA operation, and fill
//! vectors that either alone would leave part empty.
//!
//! Consecutive limbs lie in consecutive vectors, at the same place, and form a *run*. After the
//! last vector the number goes on in the first, at the next place. So dividing by 2^52, which a
//! product does for each limb, renames the vectors and shuffles only one of them.

mod kernel;

use super::engine::{Aligned, Engine};
use super::{Modulus, Natural};
use crate::cpu::Ifma;
use crate::words;

const LIMB_BITS: usize = 52;
const LIMB_MASK: u64 = (1 << LIMB_BITS) - 1;

/// One instance of the kernels.
struct Shape {
    lanes: usize,
    vectors: usize,
    multiply: unsafe fn(&Moduli, &mut [u64], &[u64]),
    square: unsafe fn(&Moduli, &mut [u64], usize),
    lookup: unsafe fn(&mut [u64], &[u64], &[u64]),
}

macro_rules! shapes {
    ($($lanes:literal: $($vectors:literal)*;)*) => {
        &[$($(Shape {
            lanes: $lanes,
            vectors: $vectors,
            multiply: kernel::multiply::<$lanes, $vectors>,
            square: kernel::square::<$lanes, $vectors>,
            lookup: kernel::lookup::<$lanes, $vectors>,
        },)*)*]
    };
}

/// In order of preference. Each fits a common key size, and serves the sizes below it too.
static SHAPES: &[Shape] = shapes! {
    8: 10 15 20;
    2: 3 4 5 8 10 15 20;
    1: 3 4 5 8 10 15 20 40;
};

/// Below this size the conversions and the latency of a vector outweigh its width.
const MIN_BITS: usize = 384;

pub(super) struct Vector {
    _cpu: Ifma,
    shape: &'static Shape,
    moduli: Moduli,
}

/// What the kernels need to know of the moduli.
struct Moduli {
    element: Aligned,
    /// `-1 / modulus mod 2^52` for each lane, repeated to fill a vector.
    factors: [u64; 8],
    limbs: usize,
}

impl Vector {
    /// An engine for the first few of `moduli`, if the CPU and their sizes allow.
    pub(super) fn new(moduli: &[&Modulus]) -> Option<Self> {
        let (shape, limbs) = SHAPES.iter().find_map(|shape| {
            let bits = moduli.get(..shape.lanes)?.iter().map(|m| m.bits()).max()?;
            // With R above four times the modulus, no product needs a final subtraction.
            let limbs = (bits + 2).div_ceil(LIMB_BITS);
            let fits = bits >= MIN_BITS && limbs * shape.lanes <= 8 * shape.vectors;
            fits.then_some((shape, limbs))
        })?;
        let _cpu = Ifma::detect()?;
        let mut element = Aligned::zero(8 * shape.vectors);
        for (lane, modulus) in moduli[..shape.lanes].iter().enumerate() {
            shape.pack(&mut element, lane, modulus.value());
        }
        let moduli = Moduli {
            element,
            factors: core::array::from_fn(|i| moduli[i % shape.lanes].negated_inverse()),
            limbs,
        };
        Some(Self {
            _cpu,
            shape,
            moduli,
        })
    }
}

impl Engine for Vector {
    fn is_vector(&self) -> bool {
        true
    }

    fn lanes(&self) -> usize {
        self.shape.lanes
    }

    fn stride(&self) -> usize {
        8 * self.shape.vectors
    }

    fn radix_bits(&self) -> usize {
        LIMB_BITS * self.moduli.limbs
    }

    fn pack(&self, element: &mut [u64], lane: usize, value: &[u64]) {
        self.shape.pack(element, lane, value);
    }

    fn unpack(&self, element: &[u64], lane: usize) -> Natural {
        let mut value = Natural::zero(self.radix_bits() / 64 + 2);
        for (i, place) in self.shape.places(lane).take(self.moduli.limbs).enumerate() {
            let (word, shift) = (i * LIMB_BITS / 64, i * LIMB_BITS % 64);
            let shifted = u128::from(element[place]) << shift;
            value[word] |= shifted as u64;
            value[word + 1] |= (shifted >> 64) as u64;
        }
        value
    }

    fn multiply(&mut self, a: &mut [u64], b: &[u64]) {
        // SAFETY: `self` holds the token for the kernel's instructions, its only requirement.
        unsafe { (self.shape.multiply)(&self.moduli, a, b) }
    }

    fn square(&mut self, a: &mut [u64], times: usize) {
        // SAFETY: as in `multiply`.
        unsafe { (self.shape.square)(&self.moduli, a, times) }
    }

    fn lookup(&self, out: &mut [u64], table: &[u64], indices: &[u64]) {
        // SAFETY: as in `multiply`.
        unsafe { (self.shape.lookup)(out, table, indices) }
    }
}

impl Drop for Moduli {
    fn drop(&mut self) {
        zeroize::Zeroize::zeroize(&mut self.factors);
    }
}

impl Shape {
    fn pack(&self, element: &mut [u64], lane: usize, value: &[u64]) {
        (self.places(lane).enumerate()).for_each(|(i, place)| {
            element[place] = words::bits_at(value, i * LIMB_BITS, LIMB_BITS);
        });
    }

    /// Where in an element the limbs of a lane are, lowest first.
    fn places(&self, lane: usize) -> impl Iterator<Item = usize> {
        let runs = (lane..8).step_by(self.lanes);
        runs.flat_map(|run| (0..self.vectors).map(move |vector| 8 * vector + run))
    }
}
