//! Clears the vector registers.
//!
//! Scalar code soon overwrites the general registers. A vector register can keep a secret until the
//! next kernel runs, and a signal or a core dump would write it to memory.

/// Clears every vector register when it is dropped. An operation on secrets makes one first, so
/// that it is dropped last. The result may pass through a register after that.
#[must_use]
pub struct Scrub;

impl Drop for Scrub {
    #[inline(never)]
    fn drop(&mut self) {
        clear();
    }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[inline(always)]
fn clear() {
    use core::arch::asm;

    use crate::cpu::Backend;

    // Not the limit of this thread: the C library copies through whatever registers there are.
    let best = Backend::best();
    // SAFETY: the CPU has each form that is run, and all vector registers are declared as changed.
    unsafe {
        if best >= Backend::Avx512 {
            asm!(
                ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                "vpxord xmm\\n, xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("sysv64"),
                options(nostack, preserves_flags),
            );
        }
        if best >= Backend::Adx {
            asm!(
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "vpxor xmm\\n, xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("sysv64"),
                options(nostack, preserves_flags),
            );
        } else {
            asm!(
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "pxor xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("sysv64"),
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[inline(always)]
fn clear() {
    // SAFETY: all vector registers are declared as changed, so the caller's own are restored.
    unsafe {
        core::arch::asm!(
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().16b, #0",
            ".endr",
            clobber_abi("C"),
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(not(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_feature = "neon")
)))]
fn clear() {}

/// How many vector registers are not zero just after `work`, for the check that they are cleared.
#[cfg(all(target_arch = "x86_64", any(test, feature = "valgrind")))]
pub fn left_in_use<T>(work: impl FnOnce() -> T) -> usize {
    let has_32 = crate::cpu::Backend::best() >= crate::cpu::Backend::Avx512;
    let mut low_blocks = [0u128; 32];
    let result = work();
    // SAFETY: each store is to its own element, and registers from 16 up are read only if they exist.
    unsafe {
        core::arch::asm!(
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "movups [{to} + 16 * \\n], xmm\\n",
            ".endr",
            "test {has_32:e}, {has_32:e}",
            "jz 2f",
            ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "vmovups [{to} + 16 * \\n], xmm\\n",
            ".endr",
            "2:",
            to = in(reg) low_blocks.as_mut_ptr(),
            has_32 = in(reg) u32::from(has_32),
            options(nostack),
        );
    }
    core::hint::black_box(&result);
    low_blocks.iter().filter(|&&block| block != 0).count()
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn fill() {
        // SAFETY: SSE2 is the baseline, and all vector registers are declared as changed.
        unsafe {
            core::arch::asm!(
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "pcmpeqd xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("sysv64"),
            );
        }
    }

    #[test]
    fn a_scrub_leaves_no_register_in_use() {
        assert!(left_in_use(fill) >= 16);
        let scrubbed = || {
            let _scrub = Scrub;
            fill();
        };
        assert_eq!(left_in_use(scrubbed), 0);
    }
}
