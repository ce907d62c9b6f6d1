//! The kernels in plain Rust.

use super::{Arithmetic, Field};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::modulus::Modulus;
use crate::words;

#[derive(Clone, Copy)]
pub(super) struct Portable<'m, const N: usize>(pub(super) &'m Modulus);

impl<const N: usize> Arithmetic for Portable<'_, N> {
    type Repr = [u64; N];

    #[inline(never)]
    fn mul(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        let (product, carry) = self.0.product_below_2m(a, b, N);
        self.0.reduce_once(product, carry)
    }

    fn square(self, a: &[u64; N]) -> [u64; N] {
        self.mul(a, a)
    }

    #[inline(never)]
    fn add(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.add_sized(a, b)
    }

    #[inline(never)]
    fn sub(self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.0.sub_sized(a, b)
    }

    fn half(self, a: &[u64; N]) -> [u64; N] {
        let mut even = *a;
        let carry = words::add_masked(&mut even, self.0.value(), Mask::from_bit(a[0]));
        words::shift_right(&mut even, 1);
        even[N - 1] |= carry << 63;
        even
    }
}

impl<const N: usize> Field for Portable<'_, N> {
    fn modulus(&self) -> &Modulus {
        self.0
    }

    fn adx(self) -> Option<Adx> {
        None
    }
}
