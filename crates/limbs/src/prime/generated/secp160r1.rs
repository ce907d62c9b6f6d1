// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;

pub(crate) const PRIME: [u64; 3] = [0xffffffff7fffffff, 0xffffffffffffffff, 0xffffffff];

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
            "mov esi, r9d; shr r9, 32",
            "mov rdx, 0x4000000100000001; imul r12, rdx",
            "mov rdx, 0x8000000100000000",
            "mulx rdi, r10, r10; mulx r8, r11, r11",
            "add r10, r12; adc r11, rdi; adc r8, 0",
            "add rax, r10; adc rcx, r11; adc r8, rsi",
            "mov esi, r8d; shr r8, 32",
            "lea rdx, [r9+r8]; mov r9, rdx; shl rdx, 31; add rdx, r9",
            "add rax, rdx; adc rcx, 0; adc rsi, 0",
            inout("rsi") a.as_ptr() => out[2],
            inout("rdi") b.as_ptr() => _,
            out("rax") out[0],
            out("rcx") out[1],
            out("r8") _,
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
            "mov esi, eax; shr rax, 32",
            "mov rdx, 0x4000000100000001; imul r11, rdx",
            "mov rdx, 0x8000000100000000",
            "mulx r10, r8, r8; mulx r12, r9, r9",
            "add r8, r11; adc r9, r10; adc r12, 0",
            "add rcx, r8; adc rdi, r9; adc r12, rsi",
            "mov esi, r12d; shr r12, 32",
            "lea rdx, [rax+r12]; mov rax, rdx; shl rdx, 31; add rdx, rax",
            "add rcx, rdx; adc rdi, 0; adc rsi, 0",
            inout("rsi") a.as_ptr() => out[2],
            out("rdi") out[1],
            out("rax") _,
            out("rcx") out[0],
            out("r8") _,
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
pub(crate) fn add(_: Adx, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "add rsi, [rcx+0]",
            "adc rdi, [rcx+8]",
            "adc rax, [rcx+16]",
            "mov r8, rsi",
            "mov r9, rdi",
            "mov r10, rax",
            "mov rdx, 0xfffffffefffffffe; sub rsi, rdx",
            "sbb rdi, -1",
            "mov rdx, 0x1ffffffff; sbb rax, rdx",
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
            out("rdx") _,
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
            "mov r8, 0xfffffffefffffffe; and r8, rcx",
            "mov r9, 0x1ffffffff; and r9, rcx",
            "add rsi, r8",
            "adc rdi, rcx",
            "adc rax, r9",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") b.as_ptr() => _,
            out("r8") _,
            out("r9") _,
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
            "mov r8, 0xffffffff7fffffff; and r8, rcx",
            "mov r9, 0xffffffff; and r9, rcx",
            "add rsi, r8",
            "adc rdi, rcx",
            "adc rax, r9",
            "sbb rcx, rcx",
            "shrd rsi, rdi, 1",
            "shrd rdi, rax, 1",
            "shrd rax, rcx, 1",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            out("rcx") _,
            out("r8") _,
            out("r9") _,
            options(pure, readonly, nostack),
        );
    }
    out
}
