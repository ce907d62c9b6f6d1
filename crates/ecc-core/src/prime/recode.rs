//! Scalars as strings of signed odd digits.

use limbs::ct::Mask;
use limbs::modulus::{MAX_WORDS, Modulus, Words};
use limbs::words;

use crate::scalar::Secret;

/// A secret k in `[1, n)` as a sum of dᵢ 2^(WIDTH i), with every digit odd and |dᵢ| < 2^WIDTH.
///
/// No digit is zero, so a multiplication never has to add infinity. Only odd numbers have this
/// form, so an even k is written as -(n - k).
pub(super) struct OddDigits<const WIDTH: usize> {
    odd: Secret,
    negated: Mask,
    len: usize,
}

impl<const WIDTH: usize> OddDigits<WIDTH> {
    pub(super) fn new(k: &Words, order: &Modulus) -> Self {
        let negated = !Mask::from_bit(k[0]);
        let mut odd = Secret::new(*order.value());
        words::sub_assign(&mut *odd, k);
        (!negated).assign(&mut *odd, k);
        Self {
            odd,
            negated,
            len: order.bits().div_ceil(WIDTH),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The digit ±(2 · index + 1), as its index and whether it is negative.
    ///
    /// With kᵢ = (k >> WIDTH i) | 1, the digit is kᵢ - 2^WIDTH kᵢ₊₁, and the last one is kᵢ itself.
    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> (u64, Mask) {
        let window = words::bits_at(&*self.odd, WIDTH * position + 1, WIDTH);
        let negative = match position + 1 == self.len {
            true => Mask::FALSE,
            false => !Mask::from_bit(window >> (WIDTH - 1)),
        };
        let index = (window ^ negative.word()) & ((1 << (WIDTH - 1)) - 1);
        (index, negative ^ self.negated)
    }
}

/// One digit for each bit of a scalar, and room for a carry.
pub(super) type Naf = [i8; 64 * MAX_WORDS + 1];

/// The sparse form of a public k: digits are zero or odd, under 2^width in magnitude, and those
/// that are not zero are more than `width` apart.
pub(super) fn non_adjacent_form_vartime(k: &Words, width: usize) -> Naf {
    let mut digits = [0; _];
    let (mut position, mut carry) = (0, 0);
    let bits = words::bit_length_vartime(k);
    while position < bits || carry != 0 {
        let window = words::bits_at(k, position, width + 1) + carry;
        if window & 1 == 0 {
            // A run of zeros, or of ones that pass the carry on.
            position += (window.trailing_zeros() as usize).min(width + 1);
            continue;
        }
        carry = window >> width;
        digits[position] = (window as i64 - ((carry as i64) << (width + 1))) as i8;
        position += width + 1;
    }
    digits
}
