// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;

pub(crate) const PRIME: [u64; 4] = [0xffffffffffffffff, 0xffffffff, 0x0, 0xffffffff00000001];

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
            "mov rdx, 0xffffffff00000001",
            "mulx r8, rsi, rax",
            "mov rdi, rax; shl rdi, 32; shr rax, 32",
            "add rcx, rdi; adc r9, rax; adc r10, rsi; adc r8, 0",
            "mulx rax, rsi, rcx",
            "mov rdi, rcx; shl rdi, 32; shr rcx, 32",
            "add r9, rdi; adc r10, rcx; adc r8, rsi; adc rax, 0",
            "mulx rcx, rsi, r9",
            "mov rdi, r9; shl rdi, 32; shr r9, 32",
            "add r10, rdi; adc r8, r9; adc rax, rsi; adc rcx, 0",
            "mulx r9, rsi, r10",
            "mov rdi, r10; shl rdi, 32; shr r10, 32",
            "add r8, rdi; adc rax, r10; adc rcx, rsi; adc r9, 0",
            "add r8, r11",
            "adc rax, r12",
            "adc rcx, r13",
            "adc r9, r14",
            "mov rsi, 0; adc rsi, 0",
            "mov rdi, r8",
            "mov r10, rax",
            "mov r11, rcx",
            "mov r12, r9",
            "sub r8, -1",
            "mov rdx, 0xffffffff; sbb rax, rdx",
            "sbb rcx, 0",
            "mov rdx, 0xffffffff00000001; sbb r9, rdx",
            "sbb rsi, 0",
            "cmovc r8, rdi",
            "cmovc rax, r10",
            "cmovc rcx, r11",
            "cmovc r9, r12",
            inout("rsi") a.as_ptr() => _,
            inout("rdi") b.as_ptr() => _,
            out("rax") out[1],
            out("rcx") out[2],
            out("r8") out[0],
            out("r9") out[3],
            out("r10") _,
            out("r11") _,
            out("r12") _,
            out("r13") _,
            out("r14") _,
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
            "mov rdx, 0xffffffff00000001",
            "mulx r14, rsi, rcx",
            "mov r12, rcx; shl r12, 32; shr rcx, 32",
            "add rdi, r12; adc rax, rcx; adc r8, rsi; adc r14, 0",
            "mulx rcx, rsi, rdi",
            "mov r12, rdi; shl r12, 32; shr rdi, 32",
            "add rax, r12; adc r8, rdi; adc r14, rsi; adc rcx, 0",
            "mulx rdi, rsi, rax",
            "mov r12, rax; shl r12, 32; shr rax, 32",
            "add r8, r12; adc r14, rax; adc rcx, rsi; adc rdi, 0",
            "mulx rax, rsi, r8",
            "mov r12, r8; shl r12, 32; shr r8, 32",
            "add r14, r12; adc rcx, r8; adc rdi, rsi; adc rax, 0",
            "add r14, r9",
            "adc rcx, r10",
            "adc rdi, r11",
            "adc rax, r13",
            "mov rsi, 0; adc rsi, 0",
            "mov r8, r14",
            "mov r9, rcx",
            "mov r10, rdi",
            "mov r11, rax",
            "sub r14, -1",
            "mov rdx, 0xffffffff; sbb rcx, rdx",
            "sbb rdi, 0",
            "mov rdx, 0xffffffff00000001; sbb rax, rdx",
            "sbb rsi, 0",
            "cmovc r14, r8",
            "cmovc rcx, r9",
            "cmovc rdi, r10",
            "cmovc rax, r11",
            inout("rsi") a.as_ptr() => _,
            out("rdi") out[2],
            out("rax") out[3],
            out("rcx") out[1],
            out("r8") _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            out("r12") _,
            out("r13") _,
            out("r14") out[0],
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
            "mov r8, 0; adc r8, 0",
            "mov r9, rsi",
            "mov r10, rdi",
            "mov r11, rax",
            "mov r12, rcx",
            "sub rsi, -1",
            "mov rdx, 0xffffffff; sbb rdi, rdx",
            "sbb rax, 0",
            "mov rdx, 0xffffffff00000001; sbb rcx, rdx",
            "sbb r8, 0",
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
            "mov r9, 0xffffffff; and r9, r8",
            "mov r10, 0xffffffff00000001; and r10, r8",
            "add rsi, r8",
            "adc rdi, r9",
            "adc rax, 0",
            "adc rcx, r10",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") a[3] => out[3],
            inout("r8") b.as_ptr() => _,
            out("r9") _,
            out("r10") _,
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
            "mov r9, 0xffffffff; and r9, r8",
            "mov r10, 0xffffffff00000001; and r10, r8",
            "add rsi, r8",
            "adc rdi, r9",
            "adc rax, 0",
            "adc rcx, r10",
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
            options(pure, readonly, nostack),
        );
    }
    out
}
