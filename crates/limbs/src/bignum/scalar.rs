//! The engine on 64-bit words: one lane, with residues anywhere below R.

use super::engine::{Engine, Layout};
use super::{Modulus, Natural, unrolled};
use crate::cpu::Adx;

pub(super) struct Scalar<'a> {
    adx: Option<Adx>,
    modulus: &'a Modulus,
    product: Natural,
}

impl<'a> Scalar<'a> {
    pub(super) fn new(modulus: &'a Modulus) -> Self {
        Self {
            adx: Adx::detect(),
            modulus,
            product: Natural::zero(2 * modulus.value().len()),
        }
    }
}

impl Engine for Scalar<'_> {
    fn layout(&self) -> Layout {
        Layout::Words
    }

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
        kernel!(self.adx, multiply(&mut self.product, a, b));
        kernel!(self.adx, reduce(a, &mut self.product, modulus, factor));
    }

    fn square(&mut self, a: &mut [u64], times: usize) {
        let (modulus, factor) = (self.modulus.value(), self.modulus.negated_inverse());
        if self.adx.is_none()
            && let Some(modulus) = modulus.as_array()
            && let Some(a) = a.as_mut_array()
            && let Some(scratch) = self.product.as_chunks_mut().0.as_mut_array()
        {
            return (0..times).for_each(|_| unrolled::square(a, scratch, modulus, factor));
        }
        for _ in 0..times {
            kernel!(self.adx, square(&mut self.product, a));
            kernel!(self.adx, reduce(a, &mut self.product, modulus, factor));
        }
    }

    fn lookup(&self, out: &mut [u64], table: &[u64], indices: &[u64]) {
        kernel!(self.adx, lookup(out, table, indices[0]));
    }
}
