//! What the tests share.

use pk_common::{Random, RandomError, SeededRandom};

use crate::Backend;

/// Runs `test` on each back end, and checks that it ran there. IFMA has no kernels of its own.
pub(crate) fn on_each_backend(mut test: impl FnMut()) {
    for backend in Backend::available() {
        let ((), used) = backend.limit(&mut test);
        assert_eq!(used, backend.min(Backend::Avx512));
    }
}

/// What `SeededRandom(seed)` gives first.
pub(crate) fn bytes<const N: usize>(seed: u64) -> [u8; N] {
    let mut bytes = [0; N];
    SeededRandom(seed).fill(&mut bytes).unwrap();
    bytes
}

/// Sets number `index` of a string of numbers of `width` bits.
pub(crate) fn set_number(bytes: &mut [u8], width: usize, index: usize, value: i32) {
    for bit in 0..width {
        let (at, shift) = ((index * width + bit) / 8, (index * width + bit) % 8);
        bytes[at] = bytes[at] & !(1 << shift) | ((value >> bit & 1) as u8) << shift;
    }
}

pub(crate) struct BrokenRandom;

impl Random for BrokenRandom {
    fn fill(&mut self, _: &mut [u8]) -> Result<(), RandomError> {
        Err(RandomError)
    }
}
