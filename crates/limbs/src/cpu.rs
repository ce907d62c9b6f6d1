//! Which kernels this CPU can run.
//!
//! A token ([`Adx`], [`Avx512`], [`Ifma`]) is a zero-sized proof that the check was made. Ask for
//! one once for each scalar multiplication or exponentiation, and only when it will be used.

use core::fmt;
use core::sync::atomic::{AtomicU8, Ordering};

/// A family of kernels. Each needs the instructions of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Plain Rust, for any CPU.
    Portable,
    /// x86-64 with MULX, ADX, AVX2 and PCLMULQDQ: Broadwell, Zen and later.
    Adx,
    /// AVX-512 F, VL, DQ and BW: Skylake-SP, Zen 4 and later.
    Avx512,
    /// AVX-512 IFMA, VAES and VPCLMULQDQ: Ice Lake, Zen 4 and later.
    Ifma,
}

impl Backend {
    const ALL: [Self; 4] = [Self::Portable, Self::Adx, Self::Avx512, Self::Ifma];

    /// The best back end that this CPU can run.
    #[inline]
    pub fn best() -> Self {
        static DETECTED: AtomicU8 = AtomicU8::new(u8::MAX);
        let cached = Self::ALL.get(usize::from(DETECTED.load(Ordering::Relaxed)));
        cached.copied().unwrap_or_else(|| {
            let best = query_cpu();
            DETECTED.store(best as u8, Ordering::Relaxed);
            best
        })
    }

    /// Every back end that this CPU can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&one| one <= Self::best())
    }

    /// Runs `work` on this thread with no kernel above this back end, for tests and measurements.
    /// Returns its result and the highest back end that it used.
    #[cfg(any(feature = "std", test))]
    pub fn limit<T>(self, work: impl FnOnce() -> T) -> (T, Self) {
        struct Restore(Backend, Backend);
        impl Drop for Restore {
            fn drop(&mut self) {
                LIMIT.set(self.0);
                HIGHEST_USED.set(HIGHEST_USED.get().max(self.1));
            }
        }
        let _restore = Restore(LIMIT.replace(self), HIGHEST_USED.replace(Self::Portable));
        (work(), HIGHEST_USED.get())
    }

    #[inline]
    fn grant(self) -> bool {
        if self > Self::best() {
            return false;
        }
        #[cfg(any(feature = "std", test))]
        {
            if self > LIMIT.get() {
                return false;
            }
            HIGHEST_USED.set(HIGHEST_USED.get().max(self));
        }
        true
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Adx => "adx",
            Self::Avx512 => "avx512",
            Self::Ifma => "avx512-ifma",
        })
    }
}

#[cfg(any(feature = "std", test))]
std::thread_local! {
    static LIMIT: core::cell::Cell<Backend> = const { core::cell::Cell::new(Backend::Ifma) };
    static HIGHEST_USED: core::cell::Cell<Backend> = const { core::cell::Cell::new(Backend::Portable) };
}

/// Starts the caller's stack frame on a cache line.
///
/// The compiler does that for aligned variables, but not for the vectors that it spills. In a few
/// launches of a hundred one of those then lies across two pages, and the kernel takes half as
/// long again.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn align_frame() {
    let anchor = core::mem::MaybeUninit::<crate::table::Aligned<u8>>::uninit();
    // SAFETY: the template is a comment, so it executes nothing.
    unsafe {
        core::arch::asm!("/* {} */", in(reg) anchor.as_ptr(), options(readonly, nostack, preserves_flags));
    }
}

macro_rules! token {
    ($name:ident, $features:literal) => {
        #[doc = concat!("Proof that the CPU has `", $features, "`.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name(());

        impl $name {
            /// The proof, if the CPU has these instructions and no [`Backend::limit`] bars them.
            #[inline]
            pub fn detect() -> Option<Self> {
                Backend::$name.grant().then_some(Self(()))
            }

            /// Calls `work` compiled with these instructions, as far as it is inlined.
            #[cfg(target_arch = "x86_64")]
            #[inline(always)]
            pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
                #[target_feature(enable = $features)]
                fn enabled<T>(work: impl FnOnce() -> T) -> T {
                    align_frame();
                    work()
                }
                // SAFETY: `self` proves that the CPU has the features.
                unsafe { enabled(work) }
            }
        }
    };
}
token!(Adx, "bmi1,bmi2,adx,avx2,pclmulqdq");
token!(
    Avx512,
    "bmi1,bmi2,adx,avx2,pclmulqdq,avx512f,avx512vl,avx512dq,avx512bw"
);
token!(
    Ifma,
    "bmi1,bmi2,adx,avx2,pclmulqdq,avx512f,avx512vl,avx512dq,avx512bw,avx512ifma,aes,vaes,vpclmulqdq"
);

impl From<Avx512> for Adx {
    fn from(_: Avx512) -> Self {
        Self(())
    }
}

impl From<Ifma> for Adx {
    fn from(_: Ifma) -> Self {
        Self(())
    }
}

#[cfg(target_arch = "x86_64")]
#[cold]
fn query_cpu() -> Backend {
    use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};

    let has = |register: u32, bits: &[u32]| bits.iter().all(|bit| register >> bit & 1 == 1);
    // Leaf 1: PCLMULQDQ, OSXSAVE, AVX.
    if __cpuid(0).eax < 7 || !has(__cpuid(1).ecx, &[1, 27, 28]) {
        return Backend::Portable;
    }
    // SAFETY: OSXSAVE, checked above, says that XGETBV exists.
    let saved_by_os = unsafe { _xgetbv(0) } as u32;
    let extended = __cpuid_count(7, 0).ebx;
    // Valgrind runs ADX, but leaves it out of CPUID.
    #[cfg(feature = "valgrind")]
    let extended = extended | u32::from(crate::valgrind::is_running()) << 19;
    // XMM and YMM state; BMI1, AVX2, BMI2, ADX.
    if !has(saved_by_os, &[1, 2]) || !has(extended, &[3, 5, 8, 19]) {
        Backend::Portable
    // Mask and ZMM state; AVX-512 F, DQ, BW, VL.
    } else if !has(saved_by_os, &[5, 6, 7]) || !has(extended, &[16, 17, 30, 31]) {
        Backend::Adx
    // IFMA; AES; VAES, VPCLMULQDQ.
    } else if !has(extended, &[21])
        || !has(__cpuid(1).ecx, &[25])
        || !has(__cpuid_count(7, 0).ecx, &[9, 10])
    {
        Backend::Avx512
    } else {
        Backend::Ifma
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn query_cpu() -> Backend {
    Backend::Portable
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn detection_agrees_with_the_standard_library() {
        use std::is_x86_feature_detected as has;
        let adx = has!("adx") && has!("bmi2") && has!("avx2") && has!("pclmulqdq");
        assert_eq!(Adx::detect().is_some(), adx);
        assert_eq!(
            Ifma::detect().is_some(),
            adx && has!("avx512ifma") && has!("vaes") && has!("vpclmulqdq")
        );
    }

    #[test]
    fn a_limit_withholds_tokens_until_it_ends() {
        let (token, used) = Backend::Portable.limit(Adx::detect);
        assert!(token.is_none());
        assert_eq!(used, Backend::Portable);
        assert_eq!(Adx::detect().is_some(), Backend::best() >= Backend::Adx);
    }
}
