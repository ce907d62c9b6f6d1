//! Powers of a fixed base from a table, by the comb method of Lim and Lee.

use super::engine::{self, Aligned, Layout};
use super::power::leave;
use super::{Modulus, Natural};
use crate::words;

/// The exponent is cut into `TABLES * TEETH` strips. One lookup takes a bit from `TEETH` of them.
const TEETH: usize = 5;
const TABLES: usize = 4;

/// Products of powers of one base, in the layout of the engine that was in use when it was built.
pub struct Comb {
    tables: Aligned,
    strip_bits: usize,
    layout: Layout,
}

impl Comb {
    /// The number of different layouts.
    pub const LAYOUTS: usize = engine::Layout::Blocks as usize;

    /// Which layout this thread would use now for `modulus`.
    pub fn layout(modulus: &Modulus) -> usize {
        engine::select(&[modulus]).layout() as usize
    }

    /// For exponents of up to `exponent_bits` bits.
    pub fn new(modulus: &Modulus, base: &[u64], exponent_bits: usize) -> Self {
        let engine = &mut *engine::select(&[modulus]);
        let (stride, radix_bits) = (engine.stride(), engine.radix_bits());
        let strip_bits = exponent_bits.div_ceil(TABLES * TEETH);
        let mut tables = Aligned::zero((TABLES << TEETH) * stride);
        let mut power = Aligned::zero(stride);
        engine.pack(&mut power, 0, &modulus.shift(base, radix_bits));
        for table in tables.chunks_mut(stride << TEETH) {
            engine.pack(&mut table[..stride], 0, &modulus.shift(&[1], radix_bits));
            for tooth in 0..TEETH {
                let (without, rest) = table.split_at_mut(stride << tooth);
                let with = &mut rest[..without.len()];
                with.copy_from_slice(without);
                (with.chunks_mut(stride)).for_each(|entry| engine.multiply(entry, &power));
                engine.square(&mut power, strip_bits);
            }
        }
        Self {
            tables,
            strip_bits,
            layout: engine.layout(),
        }
    }

    /// `base ^ exponent` for the same `modulus`, or `None` if the layout is no longer the same.
    pub fn pow(&self, modulus: &Modulus, exponent: &[u64]) -> Option<Natural> {
        let engine = &mut *engine::select(&[modulus]);
        let stride = engine.stride();
        if self.layout != engine.layout() {
            return None;
        }
        let [mut result, mut entry] = [(); 2].map(|()| Aligned::zero(stride));
        // The first entry of a table is 1.
        result.copy_from_slice(&self.tables[..stride]);
        for bit in (0..self.strip_bits).rev() {
            engine.square(&mut result, 1);
            for (i, table) in self.tables.chunks(stride << TEETH).enumerate() {
                let index = (0..TEETH).fold(0, |index, tooth| {
                    let position = (i * TEETH + tooth) * self.strip_bits + bit;
                    index | words::bits_at(exponent, position, 1) << tooth
                });
                engine.lookup(&mut entry, table, &[index]);
                engine.multiply(&mut result, &entry);
            }
        }
        leave(engine, &mut result, &[modulus]).pop()
    }
}
