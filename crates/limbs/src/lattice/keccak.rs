//! Keccak-f\[1600\] (FIPS 202), on one state or on four at once.

use super::{Buffer, Kernels};

/// The 200 bytes of a state, and padding up to a whole number of vectors.
pub type State = Buffer<u8, 224>;

/// Permutes the states that are `wanted`, and may do anything to the others.
pub fn permute(kernels: Kernels, states: &mut [State; 4], wanted: [bool; 4]) {
    // Four at once take less time than two in turn.
    #[cfg(target_arch = "x86_64")]
    if wanted.iter().filter(|&&wanted| wanted).count() > 1 {
        if let Some(avx512) = kernels.avx512 {
            return super::avx2::permute_with_avx512(avx512, states);
        } else if let Some(adx) = kernels.adx {
            return super::avx2::permute(adx, states);
        }
    }
    for (state, _) in states.iter_mut().zip(wanted).filter(|&(_, wanted)| wanted) {
        vectorised!(kernels, {
            let bytes = state.as_chunks_mut().0;
            let mut lanes = [0; 25];
            for (lane, bytes) in lanes.iter_mut().zip(&*bytes) {
                *lane = u64::from_le_bytes(*bytes);
            }
            for (lane, bytes) in rounds(lanes).iter().zip(bytes) {
                *bytes = lane.to_le_bytes();
            }
        });
    }
}

/// The same 64-bit lane of one or more states.
pub(super) trait Lane: Copy {
    fn xor(self, other: Self) -> Self;
    fn xor_word(self, word: u64) -> Self;
    /// `!self & other`.
    fn and_not(self, other: Self) -> Self;
    fn rotate(self, left: u32) -> Self;
}

impl Lane for u64 {
    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn xor_word(self, word: u64) -> Self {
        self ^ word
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        !self & other
    }

    #[inline(always)]
    fn rotate(self, left: u32) -> Self {
        self.rotate_left(left)
    }
}

macro_rules! each_of_five {
    ($index:ident, $body:block) => {
        unroll!(const $index < 5, [0 1 2 3 4] $body)
    };
}

#[inline(always)]
pub(super) fn rounds<L: Lane>(mut state: [L; 25]) -> [L; 25] {
    let mut parity = [state[0]; 5];
    each_of_five!(X, {
        parity[X] = (1..5).fold(state[X], |sum, y| sum.xor(state[X + 5 * y]));
    });
    for &[first, second] in ROUND_CONSTANTS.as_chunks().0 {
        state = round(&round(&state, &mut parity, first), &mut parity, second);
    }
    state
}

/// One round, a row of the result at a time. `parity` is that of each column, before and after.
#[inline(always)]
fn round<L: Lane>(from: &[L; 25], parity: &mut [L; 5], constant: u64) -> [L; 25] {
    let (mut theta, mut to) = (*parity, *from);
    each_of_five!(X, {
        theta[X] = parity[(X + 4) % 5].xor(parity[(X + 1) % 5].rotate(1));
    });
    each_of_five!(Y, {
        let mut row = theta;
        each_of_five!(X, {
            let column = (X + 3 * Y) % 5;
            let source = column + 5 * X;
            row[X] = from[source].xor(theta[column]).rotate(ROTATIONS[source]);
        });
        each_of_five!(X, {
            let lane = row[X].xor(row[(X + 1) % 5].and_not(row[(X + 2) % 5]));
            let lane = lane.xor_word(if X + Y == 0 { constant } else { 0 });
            to[X + 5 * Y] = lane;
            parity[X] = if Y == 0 { lane } else { parity[X].xor(lane) };
        });
    });
    to
}

/// Algorithm 2.
const ROTATIONS: [u32; 25] = {
    let (mut rotations, mut x, mut y, mut t) = ([0; 25], 1, 0, 0);
    while t < 24 {
        rotations[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        (x, y, t) = (y, (2 * x + 3 * y) % 5, t + 1);
    }
    rotations
};

/// Algorithms 5 and 6.
const ROUND_CONSTANTS: [u64; 24] = {
    let (mut constants, mut register, mut t) = ([0; 24], 1u8, 0);
    while t < 24 * 7 {
        constants[t / 7] |= (register as u64 & 1) << ((1 << (t % 7)) - 1);
        (register, t) = ((register << 1) ^ ((register >> 7) * 0x71), t + 1);
    }
    constants
};
