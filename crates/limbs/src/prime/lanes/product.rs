//! The Montgomery product of two numbers of `L` limbs in each lane, modulo a sparse prime.

use core::marker::PhantomData;

use super::SparsePrime;
use crate::ct::opaque_reference;
use crate::vector::Multiplier;

/// Repeats a block for each index below `$len`, which is 14 at most.
macro_rules! each_limb {
    ($index:ident < $len:expr, $body:block) => {
        unroll!($index in [0 1 2 3 4 5 6 7 8 9 10 11 12 13] { if $index < $len $body })
    };
}
pub(super) use each_limb;

/// The radix is 2^(`L` times this), and at least 16p.
pub(super) const fn limb_width<V: Multiplier, P: SparsePrime, const L: usize>() -> usize {
    if V::IFMA {
        52
    } else {
        (P::BITS + 4).div_ceil(L)
    }
}

/// `a · b / radix`, in signed limbs that are not carried. For a square, `b` is `a`.
///
/// Here p stands for the prime times its [`SparsePrime::SIGN`].
#[inline(always)]
pub(super) fn montgomery<V: Multiplier, P: SparsePrime, const L: usize, const SQUARE: bool>(
    a: &[V; L],
    b: &[V; L],
) -> [V; L] {
    let zero = V::splat(a[0].token(), 0);
    let mut columns = Columns::<V, P, L>::new(zero);
    if SQUARE && V::IFMA {
        columns.add_square(a);
    }
    each_limb!(i < L, {
        match (V::IFMA, SQUARE) {
            (true, true) => {}
            (true, false) => columns.add_row(i, 0, a, b[i]),
            // Sixteen registers hold the sums alone, so the optimiser must not keep `a` there.
            (false, false) => columns.add_row(i, 0, opaque_reference(a), b[i]),
            (false, true) => {
                let a = opaque_reference(a);
                columns.add(2 * i, a[i], a[i]);
                columns.add_row(i, i + 1, a, a[i] + a[i]);
            }
        }
        columns.cancel(i);
    });
    let mut product = [zero; L];
    each_limb!(i < L, { product[i] = columns.total(L + i) });
    product
}

/// The sums of a product. IFMA is slow to deliver, so it adds to several sums for each column.
struct Columns<V, P, const L: usize> {
    low: [V; 28],
    high: [V; 28],
    negative: [V; 28],
    /// What the column that was last cancelled gives the next, which the next quotient waits for.
    urgent: (usize, V),
    prime: PhantomData<P>,
}

impl<V: Multiplier, P: SparsePrime, const L: usize> Columns<V, P, L> {
    const WIDTH: usize = limb_width::<V, P, L>();
    /// The signed limbs of p + 1.
    const DIGITS: [i64; L] = {
        let (mut digits, mut i) = ([0; L], 0);
        while i < P::POWERS.len() {
            let (sign, power) = P::POWERS[i];
            digits[power / Self::WIDTH] += sign << (power % Self::WIDTH);
            i += 1;
        }
        // Shifts stand in for the multiplications by these.
        let mut i = if V::IFMA { 2 } else { L };
        while i > 0 {
            i -= 1;
            assert!(digits[i].unsigned_abs().count_ones() <= 1);
        }
        assert!(digits[0] == 0 || (V::IFMA && digits[0] >= 1 << 26));
        digits
    };
    /// The columns below this one are never negative.
    const FIRST_SIGNED: usize = {
        let mut i = 0;
        while i < L && Self::DIGITS[i] >= 0 {
            i += 1;
        }
        i
    };

    #[inline(always)]
    fn new(zero: V) -> Self {
        Self {
            low: [zero; _],
            high: [zero; _],
            negative: [zero; _],
            urgent: (0, zero),
            prime: PhantomData,
        }
    }

    #[inline(always)]
    fn add(&mut self, column: usize, a: V, b: V) {
        self.low[column] = self.low[column].add_product(a, b);
        if const { V::IFMA } {
            self.high[column + 1] = self.high[column + 1].add_overflow(a, b);
        }
    }

    /// Adds `multiplier` times the limbs of `a` from `first` on.
    #[inline(always)]
    fn add_row(&mut self, row: usize, first: usize, a: &[V; L], multiplier: V) {
        each_limb!(j < L, {
            if j >= first {
                self.add(row + j, a[j], multiplier);
            }
        });
    }

    /// IFMA has no room for a doubled limb, so the sums are doubled instead.
    #[inline(always)]
    fn add_square(&mut self, a: &[V; L]) {
        let zero = V::splat(a[0].token(), 0);
        each_limb!(i < L, {
            self.add_row(i, i + 1, a, a[i]);
            for column in [2 * i, 2 * i + 1] {
                self.low[column] = (self.low[column] + self.high[column]) << 1;
                self.high[column] = zero;
            }
            self.add(2 * i, a[i], a[i]);
        });
    }

    #[inline(always)]
    fn total(&self, column: usize) -> V {
        let sum = self.low[column] + self.high[column] - self.negative[column];
        match self.urgent {
            (position, late) if position == column => sum + late,
            _ => sum,
        }
    }

    /// Adds the multiple of p that clears the low bits of `column`, and carries the rest up.
    ///
    /// That multiple is q (p + 1) - q. Its last term only drops the low bits, as the carry does.
    #[inline(always)]
    fn cancel(&mut self, column: usize) {
        let mut sum = self.total(column);
        if Self::DIGITS[0] != 0 {
            // -1/p is 1 + DIGITS[0], as that digit's square has no bits left in the limb.
            sum = sum + Self::low_half(sum, 0);
        }
        let carry = match column < Self::FIRST_SIGNED {
            true => sum >> Self::WIDTH,
            false => sum.shift_signed(Self::WIDTH),
        };
        let urgent = match V::IFMA {
            true => carry + self.add_multiple_in_halves(column, sum),
            false => {
                self.add_multiple(column, sum.low_bits(Self::WIDTH));
                carry
            }
        };
        self.urgent = (column + 1, urgent);
    }

    /// Adds `quotient · (p + 1)` from `column` on.
    #[inline(always)]
    fn add_multiple(&mut self, column: usize, quotient: V) {
        each_limb!(j < L, {
            let (sum, part) = (self.low[column + j], quotient << Self::shift_of(j));
            match Self::DIGITS[j] {
                0 => {}
                1.. => self.low[column + j] = (sum + part).opaque(),
                _ => self.low[column + j] = (sum - part).opaque(),
            }
        });
    }

    /// The same with IFMA, which ignores the quotient's high bits. The part that belongs in the
    /// next column comes sooner by shifts, and is returned instead.
    #[inline(always)]
    fn add_multiple_in_halves(&mut self, column: usize, quotient: V) -> V {
        let mut next = V::splat(quotient.token(), 0);
        if Self::DIGITS[0] != 0 {
            next = quotient.low_bits(Self::WIDTH) >> (Self::WIDTH - Self::shift_of(0));
        }
        each_limb!(j < L, {
            let (digit, at) = (Self::DIGITS[j], column + j);
            let size = V::splat(quotient.token(), digit.unsigned_abs());
            match (j, digit) {
                (0, _) | (_, 0) => {}
                (1, 1..) => next = next + Self::low_half(quotient, j),
                (1, _) => next = next - Self::low_half(quotient, j),
                (_, 1..) => self.low[at] = self.low[at].add_product(quotient, size),
                _ => self.negative[at] = self.negative[at].add_product(quotient, size),
            }
            if j > 0 && digit != 0 {
                let sums = if digit > 0 {
                    &mut self.high
                } else {
                    &mut self.negative
                };
                sums[at + 1] = sums[at + 1].add_overflow(quotient, size);
            }
        });
        next
    }

    /// The low limb of `limb` times the magnitude of a digit.
    #[inline(always)]
    fn low_half(limb: V, digit: usize) -> V {
        (limb << Self::shift_of(digit)).low_bits(Self::WIDTH)
    }

    #[inline(always)]
    fn shift_of(digit: usize) -> usize {
        Self::DIGITS[digit].trailing_zeros() as usize
    }
}
