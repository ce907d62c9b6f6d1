//! Which kernel wins where a CPU can run two.
//!
//! Without IFMA, one X25519, P-256 or RSA operation can run on MULX or be spread over vector lanes.
//! CPU flags do not say which is faster, so the model decides, the same way on every run. Batches,
//! P-384 and RSA in AVX-512 win in vectors wherever they were measured.

use core::sync::atomic::{AtomicU8, Ordering};

use crate::cpu::Backend;

/// The kernels for one operation of X25519, P-256, or RSA in AVX2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuning {
    /// MULX, as the other libraries use, so it cannot lose much on a CPU that nobody measured. On a
    /// Skylake-SP, vectors lose in all but the P-256 ladder in AVX-512, which this keeps.
    Scalar,
    /// Vector lanes. They win on AMD from Zen 3 on, and on Intel from Ice Lake on with AVX-512.
    Vector,
}

impl Tuning {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Scalar, Self::Vector];

    /// The tuning for this CPU, unless [`Self::force`] says otherwise.
    #[inline]
    pub fn current() -> Self {
        static NATIVE: AtomicU8 = AtomicU8::new(u8::MAX);
        #[cfg(any(feature = "std", test))]
        if let Some(forced) = FORCED.get() {
            return forced;
        }
        let cached = Self::ALL.get(usize::from(NATIVE.load(Ordering::Relaxed)));
        cached.copied().unwrap_or_else(|| {
            let native = Self::choose(amd_family(), Backend::best());
            NATIVE.store(native as u8, Ordering::Relaxed);
            native
        })
    }

    /// Runs `work` on this thread with this tuning, for tests and measurements.
    #[cfg(any(feature = "std", test))]
    pub fn force<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Tuning>);
        impl Drop for Restore {
            fn drop(&mut self) {
                FORCED.set(self.0);
            }
        }
        let _restore = Restore(FORCED.replace(Some(self)));
        work()
    }

    fn choose(amd_family: Option<u32>, best: Backend) -> Self {
        const ZEN_3: u32 = 0x19;
        match best == Backend::Ifma || amd_family.is_some_and(|family| family >= ZEN_3) {
            true => Self::Vector,
            false => Self::Scalar,
        }
    }
}

#[cfg(any(feature = "std", test))]
std::thread_local! {
    static FORCED: core::cell::Cell<Option<Tuning>> = const { core::cell::Cell::new(None) };
}

#[cfg(target_arch = "x86_64")]
#[cold]
fn amd_family() -> Option<u32> {
    use core::arch::x86_64::__cpuid;

    let signature = __cpuid(1).eax;
    // The first quarter of "AuthenticAMD"; then the base family plus the extended one.
    (__cpuid(0).ebx.to_le_bytes() == *b"Auth")
        .then_some((signature >> 8 & 0xf) + (signature >> 20 & 0xff))
}

#[cfg(not(target_arch = "x86_64"))]
fn amd_family() -> Option<u32> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_are_for_the_cpus_on_which_they_were_seen_to_win() {
        for (name, amd_family, best, expected) in [
            ("Broadwell", None, Backend::Adx, Tuning::Scalar),
            ("Skylake-SP", None, Backend::Avx512, Tuning::Scalar),
            ("Ice Lake", None, Backend::Ifma, Tuning::Vector),
            ("Zen 2", Some(0x17), Backend::Adx, Tuning::Scalar),
            ("Zen 3", Some(0x19), Backend::Adx, Tuning::Vector),
            ("Zen 5", Some(0x1a), Backend::Ifma, Tuning::Vector),
        ] {
            assert_eq!(Tuning::choose(amd_family, best), expected, "{name}");
        }
    }

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    #[test]
    fn the_family_is_the_one_that_the_kernel_reports() {
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap();
        let line = info.lines().find(|line| line.starts_with("cpu family"));
        let family = line.and_then(|line| line.rsplit(' ').next()?.parse().ok());
        assert_eq!(
            amd_family(),
            family.filter(|_| info.contains("AuthenticAMD"))
        );
    }
}
