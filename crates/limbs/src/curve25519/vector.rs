//! What the vector back ends of this field share: moving numbers into lanes and out again.

use super::Words;
use super::field::Lanes;
use super::portable::fold;
use super::table::Entry;
use crate::vector::{Quad, Vector};
use crate::words;

pub(super) trait FieldVector: Vector {
    #[inline(always)]
    fn transpose(token: Self::Token, numbers: &[Words]) -> [Self; 4] {
        let mut words = [Self::splat(token, 0); 4];
        unroll!(i in [0 1 2 3] { words[i] = Self::gather(token, |lane| numbers[lane][i]) });
        words
    }

    /// The entry that each lane names. Reads every entry of the row.
    #[inline(always)]
    fn lookup(self, row: &[Entry]) -> [[Self; 4]; 3] {
        let token = self.token();
        let mut chosen = [[Self::splat(token, 0); 4]; 3];
        let mut marker = Self::splat(token, 1).shift_each(self);
        for entry in row {
            // Were it known to be a mask, the loads could be made to depend on it.
            let wanted = marker.bit_mask(0).opaque();
            marker = marker >> 1;
            unroll!(i in [0 1 2] {
                unroll!(j in [0 1 2 3] {
                    chosen[i][j] = chosen[i][j] | (wanted & Self::splat(token, entry[i][j]));
                });
            });
        }
        chosen
    }
}

impl<V: Vector> FieldVector for V {}

/// In each lane, the element that `sources` names.
#[inline(always)]
pub(super) fn permute<V: Quad>(mut words: [V; 5], sources: V) -> [V; 5] {
    unroll!(i in [0 1 2 3 4] { words[i] = words[i].permute(sources) });
    words
}

/// `other` in the lanes whose bit is set in `lanes`.
#[inline(always)]
pub(super) fn blend<V: Quad>(mut words: [V; 5], lanes: u8, other: [V; 5]) -> [V; 5] {
    unroll!(i in [0 1 2 3 4] { words[i] = words[i].blend(lanes, other[i]) });
    words
}

/// Where limb `index` starts, when `N` limbs share 255 bits.
pub(super) const fn limb_start<const N: usize>(index: usize) -> usize {
    (255 * index).div_ceil(N)
}

/// One lane of `N` limbs that may overlap, as a term in four words.
#[inline(always)]
pub(super) fn pack<V: Vector, const N: usize>(limbs: &[V; N], lane: usize) -> Words {
    let mut column = [0; N];
    for i in 0..N {
        column[i] = limbs[i].lane(lane);
    }
    sum_limbs(&column)
}

#[inline(never)]
fn sum_limbs<const N: usize>(limbs: &[u64; N]) -> Words {
    let mut sum = [0; 5];
    for (i, &limb) in limbs.iter().enumerate() {
        let start = limb_start::<N>(i);
        let shifted = u128::from(limb) << (start % 64);
        let halves = [shifted as u64, (shifted >> 64) as u64];
        words::add_assign(&mut sum[start / 64..], &halves);
    }
    fold(words::resize(&sum), sum[4])
}

impl<V: Vector> Lanes for V {
    const COUNT: usize = V::WIDTH;

    #[inline(always)]
    fn bit_mask(self, position: usize) -> Self {
        V::splat(self.token(), 0) - (self >> position).low_bits(1)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn bits(words: &[Self; 4], start: usize, count: usize) -> Self {
        let (index, shift) = (start / 64, start % 64);
        let mut bits = words[index] >> shift;
        if shift + count > 64 {
            bits = bits | words[index + 1] << (64 - shift);
        }
        bits.low_bits(count)
    }
}
