// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;
use crate::modulus::Modulus;

#[inline(always)]
pub(crate) fn mul(_: Adx, modulus: &Modulus, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rdi+0]",
            "mulx r8, rcx, [rsi+0]",
            "mulx r10, r9, [rsi+8]; add r8, r9",
            "mulx r11, r9, [rsi+16]; adc r10, r9",
            "adc r11, 0",
            "mov rdx, [rdi+8]",
            "xor r9, r9",
            "mulx r12, r9, [rsi+0]; adcx r8, r9; adox r10, r12",
            "mulx r12, r9, [rsi+8]; adcx r10, r9; adox r11, r12",
            "mulx r12, r9, [rsi+16]; adcx r11, r9",
            "mov edx, 0; adox r12, rdx",
            "adc r12, 0",
            "mov rdx, [rdi+16]",
            "xor r9, r9",
            "mulx r13, r9, [rsi+0]; adcx r10, r9; adox r11, r13",
            "mulx r13, r9, [rsi+8]; adcx r11, r9; adox r12, r13",
            "mulx r13, r9, [rsi+16]; adcx r12, r9",
            "mov edx, 0; adox r13, rdx",
            "adc r13, 0",
            "mov rdx, rcx; imul rdx, [rax+72]",
            "xor rsi, rsi",
            "mulx rdi, rsi, [rax+0]; adcx rcx, rsi; adox r8, rdi",
            "mulx rdi, rsi, [rax+8]; adcx r8, rsi; adox r10, rdi",
            "mulx rdi, rsi, [rax+16]; adcx r10, rsi",
            "mov edx, 0; adox rdi, rdx",
            "adc rdi, 0",
            "mov rdx, r8; imul rdx, [rax+72]",
            "xor rsi, rsi",
            "mulx rcx, rsi, [rax+0]; adcx r8, rsi; adox r10, rcx",
            "mulx rcx, rsi, [rax+8]; adcx r10, rsi; adox rdi, rcx",
            "mulx rcx, rsi, [rax+16]; adcx rdi, rsi",
            "mov edx, 0; adox rcx, rdx",
            "adc rcx, 0",
            "mov rdx, r10; imul rdx, [rax+72]",
            "xor rsi, rsi",
            "mulx r8, rsi, [rax+0]; adcx r10, rsi; adox rdi, r8",
            "mulx r8, rsi, [rax+8]; adcx rdi, rsi; adox rcx, r8",
            "mulx r8, rsi, [rax+16]; adcx rcx, rsi",
            "mov edx, 0; adox r8, rdx",
            "adc r8, 0",
            "add rdi, r11",
            "adc rcx, r12",
            "adc r8, r13",
            "mov rsi, 0; adc rsi, 0",
            "mov r9, rdi",
            "mov r10, rcx",
            "mov r11, r8",
            "sub rdi, [rax+0]",
            "sbb rcx, [rax+8]",
            "sbb r8, [rax+16]",
            "sbb rsi, 0",
            "cmovc rdi, r9",
            "cmovc rcx, r10",
            "cmovc r8, r11",
            inout("rsi") a.as_ptr() => _,
            inout("rdi") b.as_ptr() => out[0],
            inout("rax") modulus => _,
            out("rcx") out[1],
            out("r8") out[2],
            out("r9") _,
            out("r10") _,
            out("r11") _,
            out("r12") _,
            out("r13") _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn square(_: Adx, modulus: &Modulus, a: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov rdx, [rsi+0]",
            "mulx rcx, rax, [rsi+8]",
            "mulx r9, r8, [rsi+16]; add rcx, r8",
            "adc r9, 0",
            "mov rdx, [rsi+8]",
            "xor r8, r8",
            "mulx r10, r8, [rsi+16]; adcx r9, r8",
            "adc r10, 0",
            "xor edx, edx",
            "mov rdx, [rsi+0]; mulx r11, r8, rdx",
            "adcx rax, rax; adox rax, r11",
            "mov rdx, [rsi+8]; mulx r12, r11, rdx",
            "adcx rcx, rcx; adox rcx, r11",
            "adcx r9, r9; adox r9, r12",
            "mov rdx, [rsi+16]; mulx r12, r11, rdx",
            "adcx r10, r10; adox r10, r11",
            "mov edx, 0; adox r12, rdx; adcx r12, rdx",
            "mov rdx, r8; imul rdx, [rdi+72]",
            "xor rsi, rsi",
            "mulx r11, rsi, [rdi+0]; adcx r8, rsi; adox rax, r11",
            "mulx r11, rsi, [rdi+8]; adcx rax, rsi; adox rcx, r11",
            "mulx r11, rsi, [rdi+16]; adcx rcx, rsi",
            "mov edx, 0; adox r11, rdx",
            "adc r11, 0",
            "mov rdx, rax; imul rdx, [rdi+72]",
            "xor rsi, rsi",
            "mulx r8, rsi, [rdi+0]; adcx rax, rsi; adox rcx, r8",
            "mulx r8, rsi, [rdi+8]; adcx rcx, rsi; adox r11, r8",
            "mulx r8, rsi, [rdi+16]; adcx r11, rsi",
            "mov edx, 0; adox r8, rdx",
            "adc r8, 0",
            "mov rdx, rcx; imul rdx, [rdi+72]",
            "xor rsi, rsi",
            "mulx rax, rsi, [rdi+0]; adcx rcx, rsi; adox r11, rax",
            "mulx rax, rsi, [rdi+8]; adcx r11, rsi; adox r8, rax",
            "mulx rax, rsi, [rdi+16]; adcx r8, rsi",
            "mov edx, 0; adox rax, rdx",
            "adc rax, 0",
            "add r11, r9",
            "adc r8, r10",
            "adc rax, r12",
            "mov rsi, 0; adc rsi, 0",
            "mov rcx, r11",
            "mov r9, r8",
            "mov r10, rax",
            "sub r11, [rdi+0]",
            "sbb r8, [rdi+8]",
            "sbb rax, [rdi+16]",
            "sbb rsi, 0",
            "cmovc r11, rcx",
            "cmovc r8, r9",
            "cmovc rax, r10",
            inout("rsi") a.as_ptr() => _,
            inout("rdi") modulus => _,
            out("rax") out[2],
            out("rcx") _,
            out("r8") out[1],
            out("r9") _,
            out("r10") _,
            out("r11") out[0],
            out("r12") _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn add(_: Adx, modulus: &Modulus, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "add rsi, [r8+0]",
            "adc rdi, [r8+8]",
            "adc rax, [r8+16]",
            "mov r8, 0; adc r8, 0",
            "mov r9, rsi",
            "mov r10, rdi",
            "mov r11, rax",
            "sub rsi, [rcx+0]",
            "sbb rdi, [rcx+8]",
            "sbb rax, [rcx+16]",
            "sbb r8, 0",
            "cmovc rsi, r9",
            "cmovc rdi, r10",
            "cmovc rax, r11",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") modulus => _,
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
pub(crate) fn sub(_: Adx, modulus: &Modulus, a: &[u64; 3], b: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "sub rsi, [r8+0]",
            "sbb rdi, [r8+8]",
            "sbb rax, [r8+16]",
            "sbb r8, r8",
            "clc",
            "mov edx, 0; cmovnz rdx, [rcx+0]; adcx rsi, rdx",
            "mov edx, 0; cmovnz rdx, [rcx+8]; adcx rdi, rdx",
            "mov edx, 0; cmovnz rdx, [rcx+16]; adcx rax, rdx",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") modulus => _,
            inout("r8") b.as_ptr() => _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}

#[inline(always)]
pub(crate) fn half(_: Adx, modulus: &Modulus, a: &[u64; 3]) -> [u64; 3] {
    let mut out = [0; 3];
    // SAFETY: the token proves BMI2 and ADX, and each address is read within its referent.
    unsafe {
        asm!(
            "mov r8, rsi; and r8, 1",
            "neg r8",
            "clc",
            "mov edx, 0; cmovnz rdx, [rcx+0]; adcx rsi, rdx",
            "mov edx, 0; cmovnz rdx, [rcx+8]; adcx rdi, rdx",
            "mov edx, 0; cmovnz rdx, [rcx+16]; adcx rax, rdx",
            "sbb r8, r8",
            "shrd rsi, rdi, 1",
            "shrd rdi, rax, 1",
            "shrd rax, r8, 1",
            inout("rsi") a[0] => out[0],
            inout("rdi") a[1] => out[1],
            inout("rax") a[2] => out[2],
            inout("rcx") modulus => _,
            out("r8") _,
            out("rdx") _,
            options(pure, readonly, nostack),
        );
    }
    out
}
