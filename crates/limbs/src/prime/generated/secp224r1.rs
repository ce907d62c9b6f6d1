// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;

pub(crate) const PRIME: [u64; 4] = [0x1, 0xffffffff00000000, 0xffffffffffffffff, 0xffffffff];

#[inline(always)]
pub(crate) fn mul(_: Adx, a: &[u64; 4], b: &[u64; 4]) -> [u64; 4] {
    let mut out = [0; 4];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rdi+0]",
            "mulx rcx, rax, [rsi+0]",
            "mulx r9, r8, [rsi+8]; add rcx, r8",
            "mulx r10, r8, [rsi+16]; adc r9, r8",
            "mulx r11, r8, [rsi+24]; adc r10, r8",
            "adc r11, 0",
            "mov rdx, [rdi+8]",
            "xor r8, r8",
            "mulx r12, r8, [rsi+0]; adcx rcx, r8; adox r9, r12",
            "mulx r12, r8, [rsi+8]; adcx r9, r8; adox r10, r12",
            "mulx r12, r8, [rsi+16]; adcx r10, r8; adox r11, r12",
            "mulx r12, r8, [rsi+24]; adcx r11, r8",
            "mov edx, 0; adox r12, rdx",
            "adc r12, 0",
            "mov rdx, [rdi+16]",
            "xor r8, r8",
            "mulx r13, r8, [rsi+0]; adcx r9, r8; adox r10, r13",
            "mulx r13, r8, [rsi+8]; adcx r10, r8; adox r11, r13",
            "mulx r13, r8, [rsi+16]; adcx r11, r8; adox r12, r13",
            "mulx r13, r8, [rsi+24]; adcx r12, r8",
            "mov edx, 0; adox r13, rdx",
            "adc r13, 0",
            "mov rdx, [rdi+24]",
            "xor r8, r8",
            "mulx r14, r8, [rsi+0]; adcx r10, r8; adox r11, r14",
            "mulx r14, r8, [rsi+8]; adcx r11, r8; adox r12, r14",
            "mulx r14, r8, [rsi+16]; adcx r12, r8; adox r13, r14",
            "mulx r14, r8, [rsi+24]; adcx r13, r8",
            "mov edx, 0; adox r14, rdx",
            "adc r14, 0",
            "mov rdx, 0x100000000",
            "mulx rsi, rax, rax; add rcx, rax",
            "mulx rdi, rcx, rcx; lea rcx, [rcx+rsi]",
            "adc r9, rcx",
            "mulx rsi, r9, r9; lea r9, [r9+rdi]",
            "adc r10, r9",
            "mov rdi, rax; not rdi; lea rdi, [r10+rdi+1]",
            "mulx rdx, rdi, rdi; lea rdi, [rdi+rsi]",
            "adc r11, rdi",
            "adc r12, rdx",
            "adc r13, 0",
            "adc r14, 0",
            "cmp r10, rax",
            "sbb r11, rcx",
            "sbb r12, r9",
            "sbb r13, rdi",
            "sbb r14, rdx",
            "sbb rsi, rsi",
            "mov rdi, 0x1; and rdi, rsi",
            "mov rax, 0xffffffff00000000; and rax, rsi",
            "mov rcx, 0xffffffff; and rcx, rsi",
            "add r11, rdi",
            "adc r12, rax",
            "adc r13, rsi",
            "adc r14, rcx",
            inout("rsi") a.as_ptr() => _,
            inout("rdi") b.as_ptr() => _,
            out("rax") _,
            out("rcx") _,
            out("r8") _,
            out("r9") _,
            out("r10") _,
            out("r11") out[0],
            out("r12") out[1],
            out("r13") out[2],
            out("r14") out[3],
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn square(_: Adx, a: &[u64; 4]) -> [u64; 4] {
    let mut out = [0; 4];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rsi+0]",
            "mulx rax, rdi, [rsi+8]",
            "mulx r8, rcx, [rsi+16]; add rax, rcx",
            "mulx r9, rcx, [rsi+24]; adc r8, rcx",
            "adc r9, 0",
            "mov rdx, [rsi+8]",
            "xor rcx, rcx",
            "mulx r10, rcx, [rsi+16]; adcx r8, rcx; adox r9, r10",
            "mulx r10, rcx, [rsi+24]; adcx r9, rcx",
            "mov edx, 0; adox r10, rdx",
            "adc r10, 0",
            "mov rdx, [rsi+16]",
            "xor rcx, rcx",
            "mulx r11, rcx, [rsi+24]; adcx r10, rcx",
            "adc r11, 0",
            "xor edx, edx",
            "mov rdx, [rsi+0]; mulx r12, rcx, rdx",
            "adcx rdi, rdi; adox rdi, r12",
            "mov rdx, [rsi+8]; mulx r13, r12, rdx",
            "adcx rax, rax; adox rax, r12",
            "adcx r8, r8; adox r8, r13",
            "mov rdx, [rsi+16]; mulx r13, r12, rdx",
            "adcx r9, r9; adox r9, r12",
            "adcx r10, r10; adox r10, r13",
            "mov rdx, [rsi+24]; mulx r13, r12, rdx",
            "adcx r11, r11; adox r11, r12",
            "mov edx, 0; adox r13, rdx; adcx r13, rdx",
            "mov rdx, 0x100000000",
            "mulx rsi, rcx, rcx; add rdi, rcx",
            "mulx r12, rdi, rdi; lea rdi, [rdi+rsi]",
            "adc rax, rdi",
            "mulx rsi, rax, rax; lea rax, [rax+r12]",
            "adc r8, rax",
            "mov r12, rcx; not r12; lea r12, [r8+r12+1]",
            "mulx rdx, r12, r12; lea r12, [r12+rsi]",
            "adc r9, r12",
            "adc r10, rdx",
            "adc r11, 0",
            "adc r13, 0",
            "cmp r8, rcx",
            "sbb r9, rdi",
            "sbb r10, rax",
            "sbb r11, r12",
            "sbb r13, rdx",
            "sbb rsi, rsi",
            "mov rdi, 0x1; and rdi, rsi",
            "mov rax, 0xffffffff00000000; and rax, rsi",
            "mov rcx, 0xffffffff; and rcx, rsi",
            "add r9, rdi",
            "adc r10, rax",
            "adc r11, rsi",
            "adc r13, rcx",
            inout("rsi") a.as_ptr() => _,
            out("rdi") _,
            out("rax") _,
            out("rcx") _,
            out("r8") _,
            out("r9") out[0],
            out("r10") out[1],
            out("r11") out[2],
            out("r12") _,
            out("r13") out[3],
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn add(_: Adx, a: &[u64; 4], b: &[u64; 4]) -> [u64; 4] {
    let mut out = [0; 4];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "add rsi, [r8+0]",
            "adc rdi, [r8+8]",
            "adc rax, [r8+16]",
            "adc rcx, [r8+24]",
            "mov r9, rsi",
            "mov r10, rdi",
            "mov r11, rax",
            "mov r12, rcx",
            "sub rsi, 1",
            "mov rdx, 0xffffffff00000000; sbb rdi, rdx",
            "sbb rax, -1",
            "mov rdx, 0xffffffff; sbb rcx, rdx",
            "cmovc rsi, r9",
            "cmovc rdi, r10",
            "cmovc rax, r11",
            "cmovc rcx, r12",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") a[3] => out[3],
            inout("r8") b.as_ptr() => _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            out("r12") _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn sub(_: Adx, a: &[u64; 4], b: &[u64; 4]) -> [u64; 4] {
    let mut out = [0; 4];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "sub rsi, [r8+0]",
            "sbb rdi, [r8+8]",
            "sbb rax, [r8+16]",
            "sbb rcx, [r8+24]",
            "sbb r8, r8",
            "mov r9, 0x1; and r9, r8",
            "mov r10, 0xffffffff00000000; and r10, r8",
            "mov r11, 0xffffffff; and r11, r8",
            "add rsi, r9",
            "adc rdi, r10",
            "adc rax, r8",
            "adc rcx, r11",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") a[3] => out[3],
            inout("r8") b.as_ptr() => _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn half(_: Adx, a: &[u64; 4]) -> [u64; 4] {
    let mut out = [0; 4];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov r8, rsi; and r8, 1",
            "neg r8",
            "mov r9, 0x1; and r9, r8",
            "mov r10, 0xffffffff00000000; and r10, r8",
            "mov r11, 0xffffffff; and r11, r8",
            "add rsi, r9",
            "adc rdi, r10",
            "adc rax, r8",
            "adc rcx, r11",
            "sbb r8, r8",
            "shrd rsi, rdi, 1",
            "shrd rdi, rax, 1",
            "shrd rax, rcx, 1",
            "shrd rcx, r8, 1",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") a[3] => out[3],
            out("r8") _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            options(pure, readonly, nostack),
        );
    }
    out
}
