//! The twin of the portable field, with MULX and the two carry chains of ADX.

use core::arch::asm;

use super::Words;
use super::field::A24;
use super::portable::WordKernels;
use crate::cpu::Adx;

/// Adds `rdx * source` to two neighbouring words, one on each carry chain.
#[rustfmt::skip]
macro_rules! accumulate {
    ($source:literal, $low:literal, $high:literal) => { concat!(
        "mulx {hi}, {lo}, ", $source, "\n",
        "adcx {", $low, "}, {lo}\n",
        "adox {", $high, "}, {hi}\n",
    )};
}

/// The last product of a row, which ends both carry chains in `top`. That starts as zero.
#[rustfmt::skip]
macro_rules! end_row {
    ($source:literal, $low:literal, $top:literal) => { concat!(
        "mulx {hi}, {lo}, ", $source, "\n",
        "adcx {", $low, "}, {lo}\n",
        "adox {hi}, {", $top, "}\n",
        "adcx {", $top, "}, {hi}\n",
    )};
}

/// Sets `t0..=t4` to `rdx * a`.
#[rustfmt::skip]
macro_rules! first_row {
    () => {"
        mulx {t1}, {t0}, [{a}]
        mulx {t2}, {lo}, [{a} + 8]
        add {t1}, {lo}
        mulx {t3}, {lo}, [{a} + 16]
        adc {t2}, {lo}
        mulx {t4}, {lo}, [{a} + 24]
        adc {t3}, {lo}
        adc {t4}, 0
    "};
}

/// Adds `a` times a word of `b` to four words, and sets a fifth.
#[rustfmt::skip]
macro_rules! row {
    ($offset:literal, $w0:literal, $w1:literal, $w2:literal, $w3:literal, $w4:literal) => { concat!(
        "mov rdx, [{b} + ", $offset, "]\n",
        "xor {", $w4, ":e}, {", $w4, ":e}\n",
        accumulate!("[{a}]", $w0, $w1),
        accumulate!("[{a} + 8]", $w1, $w2),
        accumulate!("[{a} + 16]", $w2, $w3),
        end_row!("[{a} + 24]", $w3, $w4),
    )};
}

/// Folds bit 255 and `t4` into `t0..=t3`, since 2^255 is 19.
#[rustfmt::skip]
macro_rules! fold {
    () => {"
        btr {t3}, 63
        adc {t4}, {t4}
        imul {t4}, {t4}, 19
        add {t0}, {t4}
        adc {t1}, 0
        adc {t2}, 0
        adc {t3}, 0
    "};
}

/// Folds `t4..=t7` into `t0..=t3`, since 2^256 is 38.
#[rustfmt::skip]
macro_rules! reduce {
    () => { concat!(
        "mov edx, 38\n",
        "mulx {hi}, {lo}, {t4}\n",
        "xor {t4:e}, {t4:e}\n",
        "adcx {t0}, {lo}\n",
        "adox {t1}, {hi}\n",
        accumulate!("{t5}", "t1", "t2"),
        accumulate!("{t6}", "t2", "t3"),
        end_row!("{t7}", "t3", "t4"),
        fold!(),
    )};
}

/// Runs assembly that reads `inputs` through pointers and leaves its result in `t0..=t3`.
macro_rules! product {
    ([$($input:ident),*], [$($scratch:ident),*], $($line:expr),* $(; $($constant:tt)*)?) => {{
        let (t0, t1, t2, t3);
        // SAFETY: the caller is a method of `Adx`, which proves that the CPU has MULX and ADX.
        // The assembly reads four words from each input and writes only the registers named here.
        unsafe {
            asm!(
                $($line,)*
                $($input = in(reg) <&Words>::from($input).as_ptr(),)*
                t0 = out(reg) t0, t1 = out(reg) t1, t2 = out(reg) t2, t3 = out(reg) t3,
                $($scratch = out(reg) _,)*
                $($($constant)*,)?
                out("rdx") _,
                options(pure, readonly, nostack),
            );
        }
        [t0, t1, t2, t3]
    }};
}

/// Runs assembly that updates `t0..=t3`, which start as the words of `start`.
macro_rules! update {
    ($start:expr, $code:expr, $($operands:tt)*) => {{
        let [mut t0, mut t1, mut t2, mut t3] = *$start;
        // SAFETY: baseline instructions that touch only the registers named here.
        unsafe {
            asm!(
                $code,
                t0 = inout(reg) t0, t1 = inout(reg) t1, t2 = inout(reg) t2, t3 = inout(reg) t3,
                $($operands)*,
                options(pure, nomem, nostack),
            );
        }
        [t0, t1, t2, t3]
    }};
}

impl WordKernels for Adx {
    #[inline(always)]
    fn token(self) -> Option<Adx> {
        Some(self)
    }

    #[inline(always)]
    fn add(self, a: &Words, b: &Words) -> Words {
        update!(
            a,
            "add {t0}, {b0}
             adc {t1}, {b1}
             adc {t2}, {b2}
             adc {t3}, {b3}
             lea {wrapped}, [{t0} + 38]
             cmovc {t0}, {wrapped}",
            b0 = in(reg) b[0], b1 = in(reg) b[1], b2 = in(reg) b[2], b3 = in(reg) b[3],
            wrapped = lateout(reg) _
        )
    }

    #[inline(always)]
    fn sub(self, a: &Words, b: &Words) -> Words {
        update!(
            a,
            "sub {t0}, {b0}
             sbb {t1}, {b1}
             sbb {t2}, {b2}
             sbb {t3}, {b3}
             sbb {wrap}, {wrap}
             and {wrap:e}, 38
             sub {t0}, {wrap}
             sbb {t1}, 0
             sbb {t2}, 0
             sbb {t3}, 0",
            b0 = in(reg) b[0], b1 = in(reg) b[1], b2 = in(reg) b[2], b3 = in(reg) b[3],
            wrap = lateout(reg) _
        )
    }

    #[inline(always)]
    fn mul(self, a: &Words, b: &Words) -> Words {
        product!(
            [a, b],
            [t4, t5, t6, t7, lo, hi],
            "mov rdx, [{b}]",
            first_row!(),
            row!(8, "t1", "t2", "t3", "t4", "t5"),
            row!(16, "t2", "t3", "t4", "t5", "t6"),
            row!(24, "t3", "t4", "t5", "t6", "t7"),
            reduce!()
        )
    }

    #[inline(always)]
    fn square(self, a: &Words) -> Words {
        product!(
            [a],
            [t4, t5, t6, t7, lo, hi],
            // The six products of different words, in t1..=t6.
            "mov rdx, [{a}]
             mulx {t2}, {t1}, [{a} + 8]
             mulx {t3}, {lo}, [{a} + 16]
             mulx {t4}, {hi}, [{a} + 24]
             mov rdx, [{a} + 24]
             add {t2}, {lo}
             adc {t3}, {hi}
             mulx {t5}, {lo}, [{a} + 8]
             adc {t4}, {lo}
             mulx {t6}, {lo}, [{a} + 16]
             adc {t5}, {lo}
             adc {t6}, 0
             mov rdx, [{a} + 8]
             mulx {hi}, {lo}, [{a} + 16]
             add {t3}, {lo}
             adc {t4}, {hi}
             adc {t5}, 0
             adc {t6}, 0",
            // One carry chain doubles them while the other adds the squares.
            "xor {t7:e}, {t7:e}
             mov rdx, [{a}]
             mulx {hi}, {t0}, rdx
             adcx {t1}, {t1}
             adox {t1}, {hi}
             mov rdx, [{a} + 8]
             mulx {hi}, {lo}, rdx
             adcx {t2}, {t2}
             adox {t2}, {lo}
             adcx {t3}, {t3}
             adox {t3}, {hi}
             mov rdx, [{a} + 16]
             mulx {hi}, {lo}, rdx
             adcx {t4}, {t4}
             adox {t4}, {lo}
             adcx {t5}, {t5}
             adox {t5}, {hi}
             mov rdx, [{a} + 24]
             mulx {hi}, {lo}, rdx
             adcx {t6}, {t6}
             adox {t6}, {lo}
             adcx {t7}, {t7}
             adox {t7}, {hi}",
            reduce!()
        )
    }

    #[inline(always)]
    fn mul_a24(self, a: &Words) -> Words {
        product!([a], [t4, lo], "mov edx, {a24}", first_row!(), fold!(); a24 = const A24)
    }

    #[inline(always)]
    fn fold(self, a: &Words) -> Words {
        update!(a, fold!(), t4 = inout(reg) 0u64 => _)
    }

    #[inline(always)]
    fn select(self, mask: u64, set: &Words, clear: &Words) -> Words {
        update!(
            clear,
            "test {mask}, {mask}
             cmovnz {t0}, {s0}
             cmovnz {t1}, {s1}
             cmovnz {t2}, {s2}
             cmovnz {t3}, {s3}",
            s0 = in(reg) set[0], s1 = in(reg) set[1], s2 = in(reg) set[2], s3 = in(reg) set[3],
            mask = in(reg) mask
        )
    }
}
