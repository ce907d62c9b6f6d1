//! The engine on 64-bit words: one lane, with residues anywhere below R.

use super::engine::Engine;
use super::{Modulus, Natural, portable};

pub(super) struct Scalar<'a> {
    modulus: &'a Modulus,
    product: Natural,
}

impl<'a> Scalar<'a> {
    pub(super) fn new(modulus: &'a Modulus) -> Self {
        Self {
            modulus,
            product: Natural::zero(2 * modulus.value().len()),
        }
    }
}

impl Engine for Scalar<'_> {
    fn lanes(&self) -> usize {
        1
    }

    fn stride(&self) -> usize {
        self.modulus.value().len()
    }

    fn radix_bits(&self) -> usize {
        64 * self.stride()
    }

    fn pack(&self, element: &mut [u64], _: usize, value: &[u64]) {
        let (low, high) = element.split_at_mut(value.len());
        low.copy_from_slice(value);
        high.fill(0);
    }

    fn unpack(&self, element: &[u64], _: usize) -> Natural {
        Natural::resized(element, element.len())
    }

    fn multiply(&mut self, a: &mut [u64], b: &[u64]) {
        let (modulus, factor) = (self.modulus.value(), self.modulus.negated_inverse());
        portable::multiply(&mut self.product, a, b);
        portable::reduce(a, &mut self.product, modulus, factor);
    }

    fn square(&mut self, a: &mut [u64], times: usize) {
        let (modulus, factor) = (self.modulus.value(), self.modulus.negated_inverse());
        for _ in 0..times {
            portable::square(&mut self.product, a);
            portable::reduce(a, &mut self.product, modulus, factor);
        }
    }

    fn lookup(&self, out: &mut [u64], table: &[u64], indices: &[u64]) {
        portable::lookup(out, table, indices[0]);
    }
}
