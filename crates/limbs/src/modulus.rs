//! Portable arithmetic modulo an odd number of up to 576 bits: curve orders, and field constants.

use crate::ct::{Mask, opaque_reference};
use crate::{invert, words};

/// Enough words for the largest curve.
pub const MAX_WORDS: usize = 9;

/// A number of up to 576 bits, least significant word first.
pub type Words = [u64; MAX_WORDS];

/// The number one.
pub const ONE: Words = words::resize(&[1]);

/// An odd public modulus m, with what Montgomery's method needs for R = 2^(64 · length).
///
/// Operands are below m unless a method says otherwise.
#[derive(Clone)]
#[repr(C)] // The assembly kernels read the first two fields.
pub struct Modulus {
    value: Words,
    /// -1/m mod 2^64.
    factor: u64,
    len: usize,
    bits: usize,
    r: Words,
    r_squared: Words,
}

impl Modulus {
    /// Prepares `value` for operands of `len` words.
    ///
    /// # Panics
    /// If `value` is even, is 1, or does not fit in `len` words.
    pub const fn new(value: Words, len: usize) -> Self {
        let bits = words::bit_length_vartime(&value);
        assert!(value[0] & 1 == 1 && bits > 1 && bits <= 64 * len && len <= MAX_WORDS);
        let mut modulus = Self {
            value,
            factor: words::negated_inverse(value[0]),
            len,
            bits,
            r: [0; MAX_WORDS],
            r_squared: [0; MAX_WORDS],
        };
        let mut top_bit = [0; MAX_WORDS];
        top_bit[(bits - 1) / 64] = 1 << ((bits - 1) % 64);
        modulus.r = modulus.shift_left_vartime(top_bit, 64 * len - (bits - 1));
        // Six squarings turn 2^len into 2^(64 · len), both in Montgomery form.
        let mut power = modulus.shift_left_vartime(modulus.r, len);
        let mut squarings = 0;
        while squarings < 6 {
            let (square, carry) = modulus.product_below_2m(&power, &power, len);
            power = modulus.reduce_once_vartime(square, carry);
            squarings += 1;
        }
        modulus.r_squared = power;
        modulus
    }

    /// m itself.
    pub const fn value(&self) -> &Words {
        &self.value
    }

    /// The length of m in bits.
    pub const fn bits(&self) -> usize {
        self.bits
    }

    /// The length of an operand in words.
    pub const fn word_len(&self) -> usize {
        self.len
    }

    /// R mod m: one, in Montgomery form.
    pub const fn r(&self) -> &Words {
        &self.r
    }

    /// R² mod m, by which a number is multiplied into Montgomery form.
    pub const fn r_squared(&self) -> &Words {
        &self.r_squared
    }

    /// Whether `0 < a < m`, for any `a`.
    pub fn is_nonzero_residue(&self, a: &Words) -> Mask {
        !words::is_zero(a) & words::less(a, &self.value)
    }

    /// `a mod m`, for any `a` below R.
    pub fn reduce(&self, a: &Words) -> Words {
        self.montgomery_mul(a, &self.r)
    }

    /// `a + b mod m`.
    pub fn add(&self, a: &Words, b: &Words) -> Words {
        self.add_sized(a, b)
    }

    /// `a - b mod m`.
    pub fn sub(&self, a: &Words, b: &Words) -> Words {
        self.sub_sized(a, b)
    }

    /// `a · b mod m`.
    pub fn mul(&self, a: &Words, b: &Words) -> Words {
        self.montgomery_mul(&self.montgomery_mul(a, b), &self.r_squared)
    }

    /// `a · b / R mod m`. One operand may be anything below R.
    pub fn montgomery_mul(&self, a: &Words, b: &Words) -> Words {
        let (product, carry) = self.product_below_2m(a, b, self.len);
        self.reduce_once(product, carry)
    }

    /// `numerator / denominator mod m`, or zero if the denominator is.
    pub fn divide(&self, numerator: &Words, denominator: &Words) -> Words {
        invert::divide(numerator, denominator, self)
    }

    /// `base ^ exponent mod m`, for a public exponent.
    pub fn pow_vartime(&self, base: &Words, exponent: &Words) -> Words {
        let base = self.montgomery_mul(base, &self.r_squared);
        let mut power = self.r;
        for bit in (0..words::bit_length_vartime(exponent)).rev() {
            power = self.montgomery_mul(&power, &power);
            if words::bits_at(exponent, bit, 1) == 1 {
                power = self.montgomery_mul(&power, &base);
            }
        }
        self.montgomery_mul(&power, &ONE)
    }

    pub(crate) const fn factor(&self) -> u64 {
        self.factor
    }

    #[inline(always)]
    pub(crate) fn add_sized<const N: usize>(&self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        let mut sum = *a;
        let carry = words::add_assign(&mut sum, b);
        self.reduce_once(sum, carry)
    }

    #[inline(always)]
    pub(crate) fn sub_sized<const N: usize>(&self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        let mut difference = *a;
        let borrow = words::sub_assign(&mut difference, b);
        words::add_masked(&mut difference, self.hidden_value(), Mask::from_bit(borrow));
        difference
    }

    /// Brings `a + carry · 2^(64 N)`, which is below 2m, below m.
    #[inline(always)]
    pub(crate) fn reduce_once<const N: usize>(&self, a: [u64; N], carry: u64) -> [u64; N] {
        let mut difference = a;
        let borrow = words::sub_assign(&mut difference, self.hidden_value());
        Mask::from_bit(borrow & !carry).select_words(&a, &difference)
    }

    /// The compiler works on a known word apart from the rest, which breaks their chain of carries.
    #[inline(always)]
    pub(crate) fn hidden_value(&self) -> &Words {
        opaque_reference(&self.value)
    }

    /// Montgomery multiplication on `len` words, short of its last subtraction. The carry is what
    /// does not fit in `N` words.
    #[inline(always)]
    pub(crate) const fn product_below_2m<const N: usize>(
        &self,
        a: &[u64; N],
        b: &[u64; N],
        len: usize,
    ) -> ([u64; N], u64) {
        assert!(len <= N);
        let mut sum = [0; N];
        let mut top = 0;
        let mut i = 0;
        while i < len {
            let (low, mut product_carry) = multiply_add(a[0], b[i], sum[0], 0);
            let quotient = low.wrapping_mul(self.factor);
            let (_, mut reduction_carry) = multiply_add(self.value[0], quotient, low, 0);
            let mut j = 1;
            while j < len {
                let word;
                (word, product_carry) = multiply_add(a[j], b[i], sum[j], product_carry);
                (sum[j - 1], reduction_carry) =
                    multiply_add(self.value[j], quotient, word, reduction_carry);
                j += 1;
            }
            (sum[len - 1], top) = multiply_add(top, 1, product_carry, reduction_carry);
            i += 1;
        }
        if len < N {
            sum[len] = top;
            top = 0;
        }
        (sum, top)
    }

    const fn shift_left_vartime(&self, mut a: Words, mut count: usize) -> Words {
        while count > 0 {
            let mut carry = 0;
            let mut i = 0;
            while i < MAX_WORDS {
                (a[i], carry) = (a[i] << 1 | carry, a[i] >> 63);
                i += 1;
            }
            a = self.reduce_once_vartime(a, carry);
            count -= 1;
        }
        a
    }

    /// Masks are not available at compile time, and the constants are public.
    const fn reduce_once_vartime(&self, a: Words, carry: u64) -> Words {
        let mut difference = a;
        let mut borrow = 0;
        let mut i = 0;
        while i < MAX_WORDS {
            let wide = a[i] as i128 - self.value[i] as i128 + borrow;
            (difference[i], borrow) = (wide as u64, wide >> 64);
            i += 1;
        }
        if borrow < 0 && carry == 0 {
            a
        } else {
            difference
        }
    }
}

/// `a · b + c + d` as low and high word, which cannot overflow.
#[inline(always)]
const fn multiply_add(a: u64, b: u64, c: u64, d: u64) -> (u64, u64) {
    let wide = (a as u128)
        .wrapping_mul(b as u128)
        .wrapping_add(c as u128)
        .wrapping_add(d as u128);
    (wide as u64, (wide >> 64) as u64)
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use pk_common::SeededRandom;

    use super::*;
    use crate::oracle::{big, fixed, odd_modulus, operand};

    #[test]
    fn arithmetic_agrees_with_num_bigint_at_every_size() {
        let mut random = SeededRandom(1);
        for bits in 2..=576usize {
            let m = odd_modulus(&mut random, bits);
            let len = (bits.div_ceil(64) + bits % 2).min(MAX_WORDS);
            let modulus = Modulus::new(fixed(&m), len);
            for _ in 0..20 {
                let (a, b) = (operand(&mut random, &m), operand(&mut random, &m));
                let (x, y) = (fixed(&a), fixed(&b));
                assert_eq!(big(&modulus.add(&x, &y)), (&a + &b) % &m);
                assert_eq!(big(&modulus.sub(&x, &y)), (&a + &m - &b) % &m);
                assert_eq!(big(&modulus.mul(&x, &y)), &a * &b % &m);
                let wide = operand(&mut random, &(BigUint::from(1u8) << (64 * len)));
                assert_eq!(big(&modulus.reduce(&fixed(&wide))), wide % &m);
            }
            let (a, b) = (operand(&mut random, &m), operand(&mut random, &m));
            assert_eq!(
                big(&modulus.pow_vartime(&fixed(&a), &fixed(&b))),
                a.modpow(&b, &m)
            );
        }
    }
}
