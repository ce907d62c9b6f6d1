//! The Montgomery product of two numbers of `L` limbs in each lane, modulo a sparse prime.

use super::SparsePrime;
use crate::ct::opaque_reference;
use crate::vector::Multiplier;

/// Repeats a block for each index below `$len`, which is 14 at most.
macro_rules! each_limb {
    ($index:ident < $len:expr, $body:block) => {
        $crate::vector::unroll!($index in [0 1 2 3 4 5 6 7 8 9 10 11 12 13] { if $index < $len $body })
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
    prime: core::marker::PhantomData<P>,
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
            prime: core::marker::PhantomData,
        }
    }

    #[inline(always)]
    fn add(&mut self, column: usize, a: V, b: V) {
        self.low[column] = self.low[column].add_product(a, b);
        self.high[column + 1] = self.high[column + 1].add_overflow(a, b);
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
            (position, late) if position == column && V::IFMA => sum + late,
            (position, late) if position == column => sum + late,
            _ => sum,
        }
    }

    /// Adds the multiple of p that clears the low bits of `column`, and carries the rest up.
    #[inline(always)]
    fn cancel(&mut self, column: usize) {
        let sum = self.total(column);
        let (mut quotient, mut rest) = (sum, sum);
        if Self::DIGITS[0] != 0 {
            // -1/p is 1 + DIGITS[0], as that digit's square has no bits left in the limb.
            let shifted = Self::low_half(sum, Self::DIGITS[0]);
            quotient = (sum + shifted).low_bits(Self::WIDTH);
            rest = sum + shifted;
        } else if !V::IFMA {
            quotient = sum.low_bits(Self::WIDTH);
        }
        let mut urgent = match column < Self::FIRST_SIGNED {
            true => rest >> Self::WIDTH,
            false => rest.shift_signed(Self::WIDTH),
        };
        each_limb!(j < L, {
            let (digit, at) = (Self::DIGITS[j], column + j);
            let size = V::splat(sum.token(), digit.unsigned_abs());
            match (V::IFMA, j, digit > 0) {
                _ if digit == 0 => {}
                (false, _, true) => {
                    self.low[at] = (self.low[at] + (quotient << Self::shift_of(digit))).opaque()
                }
                (false, _, false) => {
                    self.low[at] = (self.low[at] - (quotient << Self::shift_of(digit))).opaque()
                }
                (true, 0, _) => {
                    urgent = urgent + (quotient >> (Self::WIDTH - Self::shift_of(digit)))
                }
                (true, 1, true) => {
                    urgent = urgent + Self::low_half(quotient, digit);
                    self.high[at + 1] = self.high[at + 1].add_overflow(quotient, size);
                }
                (true, 1, false) => {
                    urgent = urgent - Self::low_half(quotient, digit);
                    self.negative[at + 1] = self.negative[at + 1].add_overflow(quotient, size);
                }
                (true, _, true) => self.add(at, quotient, size),
                (true, _, false) => {
                    self.negative[at] = self.negative[at].add_product(quotient, size);
                    self.negative[at + 1] = self.negative[at + 1].add_overflow(quotient, size);
                }
            }
        });
        self.urgent = (column + 1, urgent);
    }

    /// What `add_product` would add for a power of two, sooner.
    #[inline(always)]
    fn low_half(limb: V, digit: i64) -> V {
        (limb << Self::shift_of(digit)).low_bits(Self::WIDTH)
    }

    #[inline(always)]
    fn shift_of(digit: i64) -> usize {
        digit.trailing_zeros() as usize
    }
}
