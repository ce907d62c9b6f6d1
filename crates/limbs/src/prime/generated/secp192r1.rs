// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;

pub(crate) const PRIME: [u64; 3] = [0xffffffffffffffff, 0xfffffffffffffffe, 0xffffffffffffffff];

#[inline(always)]
pub(crate) fn mul(_: Adx, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rdi+0]",
            "mulx rcx, rax, [rsi+0]",
            "mulx r9, r8, [rsi+8]; add rcx, r8",
            "mulx r10, r8, [rsi+16]; adc r9, r8",
            "adc r10, 0",
            "mov rdx, [rdi+8]",
            "xor r8, r8",
            "mulx r11, r8, [rsi+0]; adcx rcx, r8; adox r9, r11",
            "mulx r11, r8, [rsi+8]; adcx r9, r8; adox r10, r11",
            "mulx r11, r8, [rsi+16]; adcx r10, r8",
            "mov edx, 0; adox r11, rdx",
            "adc r11, 0",
            "mov rdx, [rdi+16]",
            "xor r8, r8",
            "mulx r12, r8, [rsi+0]; adcx r9, r8; adox r10, r12",
            "mulx r12, r8, [rsi+8]; adcx r10, r8; adox r11, r12",
            "mulx r12, r8, [rsi+16]; adcx r11, r8",
            "mov edx, 0; adox r12, rdx",
            "adc r12, 0",
            "sub rcx, rax",
            "sbb r9, 0",
            "sbb rax, 0",
            "sub r9, rcx",
            "sbb rax, 0",
            "sbb rcx, 0",
            "sub rax, r9",
            "sbb rcx, 0",
            "sbb r9, 0",
            "add rax, r10",
            "adc rcx, r11",
            "adc r9, r12",
            "mov rsi, 0; adc rsi, 0",
            "mov rdi, rax",
            "mov r8, rcx",
            "mov r10, r9",
            "sub rax, -1",
            "sbb rcx, -2",
            "sbb r9, -1",
            "sbb rsi, 0",
            "cmovc rax, rdi",
            "cmovc rcx, r8",
            "cmovc r9, r10",
            inout("rsi") a.as_ptr() => _,
            inout("rdi") b.as_ptr() => _,
            out("rax") out[0],
            out("rcx") out[1],
            out("r8") _,
            out("r9") out[2],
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
pub(crate) fn square(_: Adx, a: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rsi+0]",
            "mulx rax, rdi, [rsi+8]",
            "mulx r8, rcx, [rsi+16]; add rax, rcx",
            "adc r8, 0",
            "mov rdx, [rsi+8]",
            "xor rcx, rcx",
            "mulx r9, rcx, [rsi+16]; adcx r8, rcx",
            "adc r9, 0",
            "xor edx, edx",
            "mov rdx, [rsi+0]; mulx r10, rcx, rdx",
            "adcx rdi, rdi; adox rdi, r10",
            "mov rdx, [rsi+8]; mulx r11, r10, rdx",
            "adcx rax, rax; adox rax, r10",
            "adcx r8, r8; adox r8, r11",
            "mov rdx, [rsi+16]; mulx r11, r10, rdx",
            "adcx r9, r9; adox r9, r10",
            "mov edx, 0; adox r11, rdx; adcx r11, rdx",
            "sub rdi, rcx",
            "sbb rax, 0",
            "sbb rcx, 0",
            "sub rax, rdi",
            "sbb rcx, 0",
            "sbb rdi, 0",
            "sub rcx, rax",
            "sbb rdi, 0",
            "sbb rax, 0",
            "add rcx, r8",
            "adc rdi, r9",
            "adc rax, r11",
            "mov rsi, 0; adc rsi, 0",
            "mov r8, rcx",
            "mov r9, rdi",
            "mov r10, rax",
            "sub rcx, -1",
            "sbb rdi, -2",
            "sbb rax, -1",
            "sbb rsi, 0",
            "cmovc rcx, r8",
            "cmovc rdi, r9",
            "cmovc rax, r10",
            inout("rsi") a.as_ptr() => _,
            out("rdi") out[1],
            out("rax") out[2],
            out("rcx") out[0],
            out("r8") _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn add(_: Adx, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "add rsi, [rcx+0]",
            "adc rdi, [rcx+8]",
            "adc rax, [rcx+16]",
            "mov rcx, 0; adc rcx, 0",
            "mov r8, rsi",
            "mov r9, rdi",
            "mov r10, rax",
            "sub rsi, -1",
            "sbb rdi, -2",
            "sbb rax, -1",
            "sbb rcx, 0",
            "cmovc rsi, r8",
            "cmovc rdi, r9",
            "cmovc rax, r10",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") b.as_ptr() => _,
            out("r8") _,
            out("r9") _,
            out("r10") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn sub(_: Adx, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "sub rsi, [rcx+0]",
            "sbb rdi, [rcx+8]",
            "sbb rax, [rcx+16]",
            "sbb rcx, rcx",
            "mov r8, 0xfffffffffffffffe; and r8, rcx",
            "add rsi, rcx",
            "adc rdi, r8",
            "adc rax, rcx",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") b.as_ptr() => _,
            out("r8") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn half(_: Adx, a: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rcx, rsi; and rcx, 1",
            "neg rcx",
            "mov r8, 0xfffffffffffffffe; and r8, rcx",
            "add rsi, rcx",
            "adc rdi, r8",
            "adc rax, rcx",
            "sbb rcx, rcx",
            "shrd rsi, rdi, 1",
            "shrd rdi, rax, 1",
            "shrd rax, rcx, 1",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            out("rcx") _,
            out("r8") _,
            options(pure, readonly, nostack),
        );
    }
    out
}
