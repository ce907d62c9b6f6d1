//! Long division in constant time, with no divide instruction.

use zeroize::Zeroize;

use super::{Natural, bit_length};
use crate::cpu::Adx;
use crate::ct::Mask;
use crate::words;

/// A number prepared for dividing by. Its bit length is public and its value is not.
#[derive(Clone)]
pub struct Divisor {
    /// The number, shifted left until its top bit is set, then negated in two's complement.
    negated: Natural,
    shift: usize,
    /// Just under `2^255 / d`, where `d` is the number scaled to 128 bits.
    reciprocal: u128,
}

impl Drop for Divisor {
    fn drop(&mut self) {
        self.reciprocal.zeroize();
    }
}

impl Divisor {
    /// `None` for zero.
    pub fn new(value: &[u64]) -> Option<Self> {
        let bits = bit_length(value);
        let len = bits.div_ceil(64);
        let shift = 64 * len - bits;
        let normalized = Natural::resized(&Natural::shifted_left(value, shift), len);
        let top = match *normalized {
            [] => return None,
            [high] => [0, high],
            [.., low, high] => [low, high],
        };
        Some(Self {
            negated: Natural::zero(len).wrapping_sub(&normalized),
            shift,
            // The words below `top` lower the true reciprocal by at most 2.
            reciprocal: reciprocal(top).wrapping_sub(2),
        })
    }

    /// `value mod self`, in the words of `self`.
    pub fn remainder(&self, value: &[u64]) -> Natural {
        self.shifted_remainder(value, 0)
    }

    /// `value / self`, rounded down, in the words of `value`.
    pub fn quotient(&self, value: &[u64]) -> Natural {
        let divided = self.divide(value, 0);
        Natural::resized(&divided[self.negated.len()..], value.len())
    }

    /// `(value << count) mod self`.
    pub(super) fn shifted_remainder(&self, value: &[u64], count: usize) -> Natural {
        let mut remainder = Natural::resized(&self.divide(value, count), self.negated.len());
        words::shift_right(&mut remainder, self.shift);
        remainder
    }

    /// Knuth's algorithm D. Returns the normalized remainder with the quotient above it.
    fn divide(&self, value: &[u64], count: usize) -> Natural {
        let len = self.negated.len();
        // The top word holds under 64 bits, so the top `len` words start below the divisor.
        let mut rest = Natural::shifted_left(value, count + self.shift);
        if rest.len() < len {
            return Natural::resized(&rest, len);
        }
        let adx = Adx::detect();
        for position in (0..rest.len() - len).rev() {
            let window = &mut rest[position..=position + len];
            let digit = self.estimate_digit(window[len], window[len - 1]);
            let overshot = kernel!(adx, divide_step(window, &self.negated, digit));
            window[len] = digit.wrapping_sub(overshot);
        }
        rest
    }

    /// The next digit of the quotient, or one more than that.
    fn estimate_digit(&self, high: u64, low: u64) -> u64 {
        let product = |a: u64, b: u64| u128::from(a).wrapping_mul(u128::from(b));
        let (upper, lower) = ((self.reciprocal >> 64) as u64, self.reciprocal as u64);
        // Each truncation errs downwards, and together by far less than one.
        let scaled = product(high, upper)
            .wrapping_add(product(high, lower) >> 64)
            .wrapping_add(product(low, upper) >> 64);
        let floor = (scaled >> 63) as u64;
        floor.wrapping_add(1 & !Mask::equal(floor, u64::MAX).word())
    }
}

/// `(2^255 - 1) / divisor`, a bit at a time, for a divisor with its top bit set.
fn reciprocal(divisor: [u64; 2]) -> u128 {
    let mut rest = [u64::MAX, u64::MAX >> 1];
    let mut quotient = 0;
    for _ in 0..128 {
        let overflow = rest[1] >> 63;
        rest = [rest[0] << 1 | 1, rest[1] << 1 | rest[0] >> 63];
        let mut reduced = rest;
        let fits = Mask::from_bit(overflow | !words::sub_assign(&mut reduced, &divisor));
        fits.assign(&mut rest, &reduced);
        quotient = quotient << 1 | u128::from(fits.word() & 1);
    }
    quotient
}
