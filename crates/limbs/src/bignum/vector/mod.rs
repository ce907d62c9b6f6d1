//! The engine on AVX2 and AVX-512, with residues below twice the modulus.
//!
//! An element has one, two or eight lanes. Two hold the halves of one RSA operation, and fill
//! vectors that either alone would leave part empty. Eight are for batches.
//!
//! Consecutive limbs lie in consecutive vectors, at the same place, and form a *run*. After the
//! last vector the number goes on in the first, at the next place. So shifting down one limb, which
//! a product does for each limb, renames the vectors and shuffles only one of them.

mod avx2;
mod avx512;
mod blocks;
mod ifma;
mod lanes;

use zeroize::Zeroize;

use super::engine::{Aligned, Engine, Layout};
use super::{Modulus, Natural};
use crate::cpu::{Adx, Avx512, Ifma};
use crate::tuning::Tuning;
use crate::words;

/// Kernels that share a kind of limb.
struct Family {
    layout: Layout,
    /// Whether the CPU has all that the kernels need, and is one on which they win.
    detect: fn() -> bool,
    /// The width of a limb for a modulus of so many bits, in so many vectors.
    limb_bits: fn(usize, usize) -> usize,
    /// The number of limbs is a multiple of this.
    block: usize,
    /// For one lane and for more. Below it, conversions and latency outweigh a vector's width.
    min_bits: [usize; 2],
    /// In order of preference. Each fits a common key size, and serves the sizes below it too.
    shapes: &'static [Shape],
}

/// One instance of a family's kernels.
struct Shape {
    lanes: usize,
    vectors: usize,
    /// Words in a vector.
    width: usize,
    multiply: unsafe fn(&Moduli, &mut [u64], &[u64]),
    square: unsafe fn(&Moduli, &mut [u64], usize),
    lookup: unsafe fn(&mut [u64], &[u64], &[u64]),
}

macro_rules! shapes {
    ($kernels:ident, $lookup:ident; $($lanes:literal: $($vectors:literal)*;)*) => {
        &[$($(Shape {
            lanes: $lanes,
            vectors: $vectors,
            width: $lookup::WIDTH,
            multiply: $kernels::multiply::<$lanes, $vectors>,
            square: $kernels::square::<$lanes, $vectors>,
            lookup: $lookup::lookup::<$lanes, $vectors>,
        },)*)*]
    };
}

static FAMILIES: [Family; 4] = [
    Family {
        layout: Layout::Ifma,
        detect: || Ifma::detect().is_some(),
        limb_bits: |_, _| ifma::LIMB_BITS,
        block: 1,
        min_bits: [384, 384],
        shapes: shapes! { ifma, lanes;
            8: 10 15 20;
            2: 3 4 5 8 10 20;
            1: 3 4 5 8 10 15 20 40;
        },
    },
    // In four lanes of AVX2, this method is no faster than that family's two.
    Family {
        layout: Layout::Blocks,
        detect: || Avx512::detect().is_some(),
        limb_bits: |_, _| blocks::LIMB_BITS,
        block: blocks::BLOCK,
        min_bits: [384, 384],
        shapes: shapes! { blocks, lanes;
            8: 18 36 54;
        },
    },
    Family {
        layout: Layout::Avx512,
        detect: || Avx512::detect().is_some(),
        limb_bits: |bits, _| avx512::limb_bits(bits),
        block: 1,
        min_bits: [384, 384],
        shapes: shapes! { avx512, lanes;
            2: 5 7 10 14 19;
            1: 5 7 10 14 19;
        },
    },
    Family {
        layout: Layout::Avx2,
        detect: || Tuning::current() == Tuning::Vector && Adx::detect().is_some(),
        limb_bits: |_, vectors| avx2::limb_bits(vectors),
        block: 1,
        min_bits: [960, 384],
        shapes: shapes! { avx2, avx2;
            2: 9 14 18 27 37;
            1: 9 14 18 27 37;
        },
    },
];

/// It exists only if its family's `detect` said yes.
pub(super) struct Vector {
    layout: Layout,
    shape: &'static Shape,
    moduli: Moduli,
}

/// What the kernels need to know of the moduli.
struct Moduli {
    element: Aligned,
    /// `-1 / modulus mod 2^64` for each lane, repeated to fill a vector.
    factors: [u64; 8],
    limbs: usize,
    limb_bits: usize,
}

impl Vector {
    /// An engine for the first few of `moduli`, if the CPU and their sizes allow.
    pub(super) fn new(moduli: &[&Modulus]) -> Option<Self> {
        FAMILIES.iter().find_map(|family| family.engine(moduli))
    }
}

impl Family {
    fn engine(&self, moduli: &[&Modulus]) -> Option<Vector> {
        let (shape, limbs, limb_bits) = self.shapes.iter().find_map(|shape| {
            let bits = moduli.get(..shape.lanes)?.iter().map(|m| m.bits()).max()?;
            let limb_bits = (self.limb_bits)(bits, shape.vectors);
            // With R above four times the modulus, no product needs a final subtraction.
            let limbs = (bits + 2).div_ceil(limb_bits).next_multiple_of(self.block);
            let is_worth_it = bits >= self.min_bits[usize::from(shape.lanes > 1)];
            let fits = is_worth_it && limbs * shape.lanes <= shape.stride();
            fits.then_some((shape, limbs, limb_bits))
        })?;
        if !(self.detect)() {
            return None;
        }
        let mut element = Aligned::zero(shape.stride());
        for (lane, modulus) in moduli[..shape.lanes].iter().enumerate() {
            shape.pack(&mut element, lane, modulus.value(), limb_bits);
        }
        Some(Vector {
            layout: self.layout,
            shape,
            moduli: Moduli {
                element,
                factors: core::array::from_fn(|i| moduli[i % shape.lanes].negated_inverse()),
                limbs,
                limb_bits,
            },
        })
    }
}

impl Engine for Vector {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn lanes(&self) -> usize {
        self.shape.lanes
    }

    fn stride(&self) -> usize {
        self.shape.stride()
    }

    fn radix_bits(&self) -> usize {
        self.moduli.limb_bits * self.moduli.limbs
    }

    fn pack(&self, element: &mut [u64], lane: usize, value: &[u64]) {
        self.shape.pack(element, lane, value, self.moduli.limb_bits);
    }

    fn unpack(&self, element: &[u64], lane: usize) -> Natural {
        let mut value = Natural::zero(self.radix_bits() / 64 + 1);
        let (mut pending, mut pending_bits, mut next) = (0u128, 0, 0);
        for place in self.shape.places(lane).take(self.moduli.limbs) {
            // Limbs may overlap a little, so they are added.
            pending = pending.wrapping_add(u128::from(element[place]) << pending_bits);
            pending_bits += self.moduli.limb_bits;
            if pending_bits >= 64 {
                value[next] = pending as u64;
                (pending, pending_bits, next) = (pending >> 64, pending_bits - 64, next + 1);
            }
        }
        value[next] = pending as u64;
        value
    }

    fn multiply(&mut self, a: &mut [u64], b: &[u64]) {
        // SAFETY: `self` proves that the CPU has the kernel's instructions, its only requirement.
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
        self.factors.zeroize();
    }
}

impl Shape {
    fn stride(&self) -> usize {
        self.width * self.vectors
    }

    fn pack(&self, element: &mut [u64], lane: usize, value: &[u64], limb_bits: usize) {
        (self.places(lane).enumerate()).for_each(|(i, place)| {
            element[place] = words::bits_at(value, i * limb_bits, limb_bits);
        });
    }

    /// Where in an element the limbs of a lane are, lowest first.
    fn places(&self, lane: usize) -> impl Iterator<Item = usize> {
        let runs = (lane..self.width).step_by(self.lanes);
        runs.flat_map(move |run| (0..self.vectors).map(move |vector| self.width * vector + run))
    }
}
