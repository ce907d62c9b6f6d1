//! Exponentiation, on whichever engine suits the CPU.

use alloc::vec::Vec;

use super::engine::{self, Aligned, Engine};
use super::{Modulus, Natural};
use crate::words;

/// `base ^ exponent mod modulus`, yet to be computed.
#[derive(Clone, Copy)]
pub struct Power<'a> {
    /// The modulus.
    pub modulus: &'a Modulus,
    /// Any number.
    pub base: &'a [u64],
    /// The exponent.
    pub exponent: &'a [u64],
}

/// Computes independent powers, side by side where the CPU allows.
/// Only the low `exponent_bits` bits of each exponent count, and that length is public.
pub fn pow_each(powers: &[Power<'_>], exponent_bits: usize) -> Vec<Natural> {
    let moduli: Vec<_> = powers.iter().map(|power| power.modulus).collect();
    let mut results = Vec::with_capacity(powers.len());
    while results.len() < powers.len() {
        let done = results.len();
        let engine = &mut *engine::select(&moduli[done..]);
        let powers = &powers[done..][..engine.lanes()];
        let mut element = fixed_window(engine, powers, exponent_bits);
        results.extend(leave(engine, &mut element, &moduli[done..]));
    }
    results
}

impl Modulus {
    /// `base ^ exponent mod self`, as in [`pow_each`].
    pub fn pow(&self, base: &[u64], exponent: &[u64], exponent_bits: usize) -> Natural {
        let power = Power {
            modulus: self,
            base,
            exponent,
        };
        pow_each(&[power], exponent_bits).remove(0)
    }

    /// `base ^ exponent mod self`, in a time that depends on the exponent but not on the base.
    pub fn pow_vartime(&self, base: &[u64], exponent: u64) -> Natural {
        if exponent < 2 {
            return self.reduce(if exponent == 0 { &[1] } else { base });
        }
        let engine = &mut *engine::select(&[self]);
        let [mut entered, mut power] = [(); 2].map(|()| Aligned::zero(engine.stride()));
        engine.pack(&mut entered, 0, &self.shift(base, engine.radix_bits()));
        power.copy_from_slice(&entered);
        for bit in (1..exponent.ilog2()).rev() {
            engine.square(&mut power, 1);
            if exponent >> bit & 1 == 1 {
                engine.multiply(&mut power, &entered);
            }
        }
        engine.square(&mut power, 1);
        // A last factor that is not in Montgomery form takes the result out of it.
        let last = self.reduce(if exponent & 1 == 1 { base } else { &[1] });
        engine.pack(&mut entered, 0, &last);
        engine.multiply(&mut power, &entered);
        self.reduce_once(engine.unpack(&power, 0))
    }

    /// `1 / a mod self` by Fermat's little theorem, for a prime modulus. Zero gives zero.
    pub fn invert_mod_prime(&self, a: &[u64]) -> Natural {
        self.pow(a, &self.value().wrapping_sub(&[2]), self.bits())
    }
}

/// The same squarings, multiplications and whole-table scans for every exponent.
fn fixed_window(engine: &mut dyn Engine, powers: &[Power<'_>], exponent_bits: usize) -> Aligned {
    // A wider window saves products, but its table takes longer to build and to scan.
    let width = if exponent_bits < 600 || powers.len() > 2 {
        4
    } else {
        5
    };
    let table = small_powers(engine, powers, 1 << width);
    let [mut result, mut entry] = [(); 2].map(|()| Aligned::zero(engine.stride()));
    let mut digits = Natural::zero(powers.len());
    let windows = exponent_bits.div_ceil(width).max(1);
    for window in (0..windows).rev() {
        let start = window * width;
        for (digit, power) in digits.iter_mut().zip(powers) {
            *digit = words::bits_at(power.exponent, start, width.min(exponent_bits - start));
        }
        if window == windows - 1 {
            engine.lookup(&mut result, &table, &digits);
        } else {
            engine.square(&mut result, width);
            engine.lookup(&mut entry, &table, &digits);
            engine.multiply(&mut result, &entry);
        }
    }
    result
}

/// The first `count` powers of the bases, in Montgomery form.
fn small_powers(engine: &mut dyn Engine, powers: &[Power<'_>], count: usize) -> Aligned {
    let (stride, radix_bits) = (engine.stride(), engine.radix_bits());
    let mut table = Aligned::zero(count * stride);
    for (lane, power) in powers.iter().enumerate() {
        for (element, value) in table.chunks_mut(stride).zip([&[1], power.base]) {
            engine.pack(element, lane, &power.modulus.shift(value, radix_bits));
        }
    }
    for i in 2..count {
        let (known, rest) = table.split_at_mut(i * stride);
        let (entry, next) = (|i| &known[i * stride..][..stride], &mut rest[..stride]);
        if i % 2 == 0 {
            next.copy_from_slice(entry(i / 2));
            engine.square(next, 1);
        } else {
            next.copy_from_slice(entry(i - 1));
            engine.multiply(next, entry(1));
        }
    }
    table
}

/// Takes each lane out of Montgomery form.
pub(super) fn leave(
    engine: &mut dyn Engine,
    element: &mut [u64],
    moduli: &[&Modulus],
) -> Vec<Natural> {
    let mut ones = Aligned::zero(engine.stride());
    (0..engine.lanes()).for_each(|lane| engine.pack(&mut ones, lane, &[1]));
    engine.multiply(element, &ones);
    (0..engine.lanes())
        .map(|lane| moduli[lane].reduce_once(engine.unpack(element, lane)))
        .collect()
}
