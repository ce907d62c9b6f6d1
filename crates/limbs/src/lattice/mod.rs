//! The kernels of ML-KEM and ML-DSA: Keccak, and polynomials of 256 coefficients.
//!
//! Most are plain loops, which the compiler vectorises once for the baseline (SSE2 or NEON) and once
//! for AVX2. Those that it cannot are in `avx2`, and each of these has a portable twin.

use core::ops::{Deref, DerefMut};

#[cfg(target_arch = "x86_64")]
use crate::cpu::{Adx, Avx512};

/// Compiles a block for each back end, and runs the one that `kernels` chose.
macro_rules! vectorised {
    ($kernels:expr, $body:block) => {
        $kernels.run(
            #[inline(always)]
            move || $body,
        )
    };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
pub mod bits;
pub mod dsa;
pub mod keccak;
pub mod kem;
mod ntt;
#[cfg(test)]
mod tests;

/// The back end of one operation.
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    #[cfg(target_arch = "x86_64")]
    adx: Option<Adx>,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<Avx512>,
}

impl Kernels {
    pub fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            adx: Adx::detect(),
            #[cfg(target_arch = "x86_64")]
            avx512: Avx512::detect(),
        }
    }

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if let Some(adx) = self.adx {
            return adx.run(work);
        }
        work()
    }
}

/// An array that is aligned for vectors and wiped on drop.
#[derive(Clone)]
#[repr(align(32))]
pub struct Buffer<T: Copy + Default, const N: usize>(pub [T; N]);

impl<T: Copy + Default, const N: usize> Default for Buffer<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Self([T::default(); N])
    }
}

impl<T: Copy + Default, const N: usize> Deref for Buffer<T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &[T; N] {
        &self.0
    }
}

impl<T: Copy + Default, const N: usize> DerefMut for Buffer<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T; N] {
        &mut self.0
    }
}

impl<T: Copy + Default, const N: usize> Drop for Buffer<T, N> {
    /// `Zeroize` would store one element at a time, which takes as long as a transform.
    #[inline(always)]
    fn drop(&mut self) {
        self.0.fill(T::default());
        zeroize::optimization_barrier(&self.0);
    }
}
