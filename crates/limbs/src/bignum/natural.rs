//! Unsigned integers on the heap.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use zeroize::{Zeroize, Zeroizing};

use super::bit_length;
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::words;

/// A number with a public count of words, least significant first. It is wiped on drop.
#[derive(Clone)]
pub struct Natural(Vec<u64>);

impl Natural {
    /// Zero, in `len` words.
    pub fn zero(len: usize) -> Self {
        Self(vec![0; len])
    }

    /// The low `len` words of `value`, padded with zeros.
    pub fn resized(value: &[u64], len: usize) -> Self {
        let mut resized = Self::zero(len);
        let common = len.min(value.len());
        resized[..common].copy_from_slice(&value[..common]);
        resized
    }

    /// Reads a big-endian number into as many words as the bytes fill.
    pub fn from_be_bytes(bytes: &[u8]) -> Self {
        let mut value = Self::zero(bytes.len().div_ceil(8));
        words::read_be_bytes(&mut value, bytes);
        value
    }

    /// The low `len` bytes, big-endian.
    pub fn to_be_bytes(&self, len: usize) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(vec![0; len]);
        words::write_be_bytes(self, &mut bytes);
        bytes
    }

    /// The position of the highest set bit, plus one. Nothing else about the value leaks.
    pub fn bits_vartime(&self) -> usize {
        bit_length(self)
    }

    /// `self + other`, in the words of `self`.
    #[must_use]
    pub fn wrapping_add(&self, other: &[u64]) -> Self {
        let mut sum = self.clone();
        words::add_assign(&mut sum, other);
        sum
    }

    /// `self - other`, in the words of `self`.
    #[must_use]
    pub fn wrapping_sub(&self, other: &[u64]) -> Self {
        let mut difference = self.clone();
        words::sub_assign(&mut difference, other);
        difference
    }

    /// `self * other`, in the words of both.
    #[must_use]
    pub fn times(&self, other: &[u64]) -> Self {
        let mut product = Self::zero(self.len() + other.len());
        kernel!(Adx::detect(), multiply(&mut product, self, other));
        product
    }

    /// `self / 2`.
    #[must_use]
    pub fn half(&self) -> Self {
        let mut half = self.clone();
        words::shift_right(&mut half, 1);
        half
    }

    /// `value << count`, in enough words for any value of that length.
    pub fn shifted_left(value: &[u64], count: usize) -> Self {
        let mut shifted = Self::zero(value.len() + count / 64 + 1);
        let mut spill = 0;
        for (out, &word) in shifted[count / 64..]
            .iter_mut()
            .zip(value.iter().chain(&[0]))
        {
            let wide = u128::from(word) << (count % 64);
            *out = wide as u64 | spill;
            spill = (wide >> 64) as u64;
        }
        shifted
    }

    /// Whether `self` has no factor in common with `odd`, by a binary GCD of fixed length.
    pub fn is_coprime_to(&self, odd: &[u64]) -> Mask {
        let len = self.len().max(odd.len());
        let (mut a, mut b) = (Self::resized(self, len), Self::resized(odd, len));
        let mut difference = Self::zero(len);
        // `b` stays odd, and each step takes at least one bit from the pair until `a` is zero.
        for _ in 0..2 * 64 * len {
            let a_is_odd = Mask::from_bit(a[0]);
            (a_is_odd & words::less(&a, &b)).swap(&mut a, &mut b);
            difference.copy_from_slice(&a);
            words::sub_assign(&mut difference, &b);
            a_is_odd.assign(&mut a, &difference);
            words::shift_right(&mut a, 1);
        }
        words::equal(&b, &[1])
    }
}

impl Deref for Natural {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        &self.0
    }
}

impl DerefMut for Natural {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }
}

impl Drop for Natural {
    fn drop(&mut self) {
        self.0.iter_mut().zeroize();
    }
}
