//! Products and Montgomery reduction with MULX and the two carry chains of ADX.
//!
//! All three kernels are made of one *row*: a word in `rdx` times a *block* of `W` words (at most
//! eight) at `rcx`, added to a *window* of `W` running sums in `r8` and up. A row finishes the
//! lowest sum, which goes to `[rdi]`, and leaves the rest one register lower. So a block can be
//! multiplied by a *stream* of any length with one load and one store of the product for each row.

use core::arch::asm;

use super::portable;
use crate::cpu::Adx;

const MAX_BLOCK: usize = 8;

/// Calls `kernel::<W>` for a block of `width` words.
macro_rules! with_width {
    ($width:expr, $kernel:ident $arguments:tt) => {
        match $width {
            1 => $kernel::<1> $arguments,
            2 => $kernel::<2> $arguments,
            3 => $kernel::<3> $arguments,
            4 => $kernel::<4> $arguments,
            5 => $kernel::<5> $arguments,
            6 => $kernel::<6> $arguments,
            7 => $kernel::<7> $arguments,
            _ => $kernel::<MAX_BLOCK> $arguments,
        }
    };
}

/// `product = a * b`.
pub(super) fn multiply(cpu: Adx, product: &mut [u64], a: &[u64], b: &[u64]) {
    product[..a.len()].fill(0);
    for (i, block) in b.chunks(MAX_BLOCK).enumerate() {
        let product = &mut product[i * MAX_BLOCK..];
        with_width!(block.len(), multiply_block(cpu, product, a, block));
    }
}

/// `product = a * a`, taking each cross term once.
pub(super) fn square(cpu: Adx, product: &mut [u64], a: &[u64]) {
    product[..a.len()].fill(0);
    for start in (0..a.len()).step_by(MAX_BLOCK) {
        let (product, rest) = (&mut product[2 * start..], &a[start..]);
        with_width!(rest.len(), square_block(cpu, product, rest));
    }
    match a.len() % MAX_BLOCK {
        0 => double_and_add_squares::<MAX_BLOCK>(cpu, product, a),
        _ => double_and_add_squares::<1>(cpu, product, a),
    }
}

/// `out = product / R mod modulus`, below R but perhaps not below the modulus.
pub(super) fn reduce(cpu: Adx, out: &mut [u64], product: &mut [u64], modulus: &[u64], factor: u64) {
    let len = modulus.len();
    let mut carry = 0;
    for start in (0..len).step_by(MAX_BLOCK) {
        let product = &mut product[start..];
        carry = with_width!(
            len - start,
            reduce_block(cpu, product, modulus, factor, carry)
        );
    }
    match len % MAX_BLOCK {
        0 => subtract_if::<MAX_BLOCK>(cpu, out, Some(&product[len..]), modulus, carry),
        _ => subtract_if::<1>(cpu, out, Some(&product[len..]), modulus, carry),
    }
}

/// As [`portable::divide_step`].
#[inline]
pub(super) fn divide_step(cpu: Adx, rest: &mut [u64], negated: &[u64], digit: u64) -> u64 {
    let len = negated.len();
    let top = rest[len];
    multiply_block::<1>(cpu, rest, negated, &[digit]);
    let overshot = top.wrapping_add(rest[len]).wrapping_sub(digit) & 1;
    subtract_if::<1>(cpu, &mut rest[..len], None, negated, overshot);
    overshot
}

/// The portable scan, compiled for AVX2.
pub(super) fn lookup(cpu: Adx, out: &mut [u64], table: &[u64], index: u64) {
    cpu.run(
        #[inline(always)]
        || portable::lookup(out, table, index),
    );
}

/// Repeats `$line` for each register `r\n` of the window, which holds word `\n - 8`.
macro_rules! each_sum {
    ($($line:literal),*) => {
        concat!(".irp n, 8,9,10,11,12,13,14,15\n.if \\n - 8 < {W}\n", $($line, "\n",)* ".endif\n.endr\n")
    };
}

/// The rest of a row whose first product has been taken. Low halves ride on CF, and the shifting
/// window on OF. `rbp` is zero. The top sum cannot overflow, since the whole row fits in W + 1 words.
macro_rules! row_tail {
    ($width:literal) => {
        row_tail!($width: 1 r8 r9, 2 r9 r10, 3 r10 r11, 4 r11 r12, 5 r12 r13, 6 r13 r14, 7 r14 r15, 8 r15 r15)
    };
    ($width:literal: $($i:literal $sum:ident $next:ident),*) => {
        concat!($(
            ".if ", $i, " < ", $width, "\n",
            "adox ", stringify!($sum), ", ", stringify!($next), "\n",
            "mulx ", stringify!($next), ", rax, [rcx + 8 * ", $i, "]\n",
            "adcx ", stringify!($sum), ", rax\n",
            ".elseif ", $i, " == ", $width, "\n",
            "adox ", stringify!($sum), ", rbp\n",
            "adcx ", stringify!($sum), ", rbp\n",
            ".endif\n",
        )*)
    };
}

/// A row for word `$index` from `[rdi + rsi]`, which adds to that word from `[rdi]`.
#[rustfmt::skip]
macro_rules! row {
    ($width:literal, $index:literal) => {
        concat!(
            "mov rdx, [rdi + rsi + 8 * ", $index, "]\n",
            "xor ebp, ebp\n",
            "mov rbx, r8\n",
            "adox rbx, [rdi + 8 * ", $index, "]\n",
            "mulx r8, rax, [rcx]\n",
            "adcx rbx, rax\n",
            "mov [rdi + 8 * ", $index, "], rbx\n",
            row_tail!($width),
        )
    };
}

/// Rows until `rdi` reaches the end that is on top of the stack. A full block takes eight to a
/// turn while it can, since counting and branching need the same ports as the carry chains.
macro_rules! stream {
    () => {
        concat!(
            ".if {W} == 8\n",
            "jmp 5f\n",
            ".p2align 4\n",
            "4:\n",
            ".irp i, 0,1,2,3,4,5,6,7\n",
            row!("{W}", r"\i"),
            ".endr\n",
            "add rdi, 64\n",
            "5:\n",
            "lea rax, [rdi + 64]\n",
            "cmp rax, [rsp]\n",
            "jbe 4b\n",
            ".endif\n",
            "cmp rdi, [rsp]\n",
            "je 3f\n",
            "2:\n",
            row!("{W}", 0),
            "add rdi, 8\n",
            "cmp rdi, [rsp]\n",
            "jne 2b\n",
            "3:\n",
        )
    };
}

/// Runs `$code` with `rdi` at `$product`, `rsi` the distance from there to `$stream`, `rcx` at
/// `$block`, and the end of the stream's rows in `$product` on top of the stack.
macro_rules! block_asm {
    ($product:ident, $stream:ident, $block:ident, [$($code:expr),* $(,)?], $($operands:tt)*) => {
        asm!(
            "push rbx",
            "push rbp",
            "push rax",
            "sub rsi, rdi",
            $($code,)*
            "add rsp, 8",
            "pop rbp",
            "pop rbx",
            W = const W,
            inout("rax") $product.as_ptr().wrapping_add($stream.len()) => _,
            inout("rdi") $product.as_mut_ptr() => _,
            inout("rsi") $stream.as_ptr() => _,
            inout("rcx") $block.as_ptr() => _,
            out("r10") _, out("r11") _, out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            out("r9") _,
            $($operands)*
        )
    };
}

/// Adds `stream * block` to the first `stream.len()` words of `product`, overwriting the next `W`.
#[inline]
fn multiply_block<const W: usize>(_: Adx, product: &mut [u64], stream: &[u64], block: &[u64]) {
    assert!(block.len() == W && product.len() >= stream.len() + W);
    // SAFETY: the token proves the instructions. The code reads `stream` and `block` and touches
    // the words of `product` that were just checked. It restores rbx, rbp and the stack.
    unsafe {
        block_asm!(
            product, stream, block,
            [
                each_sum!(r"xor r\n, r\n"),
                stream!(),
                each_sum!(r"mov [rdi + 8 * (\n - 8)], r\n"),
            ],
            out("rdx") _, out("r8") _,
        );
    }
}

/// As [`multiply_block`], for each of the first `W` words of `a` times the words above it.
#[inline]
fn square_block<const W: usize>(_: Adx, product: &mut [u64], a: &[u64]) {
    assert!(a.len() >= W && product.len() >= a.len() + W);
    // SAFETY: as in `multiply_block`, with `a` as both stream and block.
    unsafe {
        block_asm!(
            product, a, a,
            [
                each_sum!(r"xor r\n, r\n"),
                // Within the block, word i meets only the i words below it.
                ".irp width, 1,2,3,4,5,6,7",
                r".if \width < {W}",
                row!(r"\width", r"\width"),
                ".endif",
                ".endr",
                "add rdi, 8 * {W}",
                stream!(),
                each_sum!(r"mov [rdi + 8 * (\n - 8)], r\n"),
            ],
            out("rdx") _, out("r8") _,
        );
    }
}

/// Adds the multiple of `modulus` that cancels the first `W` words of `product`, and leaves its
/// digits there. `carry` belongs at word `modulus.len()`, and the one returned `W` words higher.
#[inline]
fn reduce_block<const W: usize>(
    _: Adx,
    product: &mut [u64],
    modulus: &[u64],
    factor: u64,
    mut carry: u64,
) -> u64 {
    assert!(modulus.len() >= W && product.len() >= modulus.len() + W);
    // SAFETY: as in `multiply_block`, with `modulus` as both stream and first block.
    unsafe {
        block_asm!(
            product, modulus, modulus,
            [
                "push r8",
                "push rdx",
                "push rax",
                each_sum!(r"mov r\n, [rdi + 8 * (\n - 8)]"),
                // Each digit depends on the row before, so these rows take the modulus as the block.
                ".irp i, 0,1,2,3,4,5,6,7",
                r".if \i < {W}",
                "mov rdx, r8",
                "imul rdx, [rsp + 8]",
                "xor ebp, ebp",
                r"mov [rdi + 8 * \i], rdx",
                "mov rbx, r8",
                "mulx r8, rax, [rcx]",
                "adcx rbx, rax",
                row_tail!("{W}"),
                ".endif",
                ".endr",
                // Now the digits are the block, and the rest of the modulus is the stream.
                "mov rcx, rdi",
                "add rdi, 8 * {W}",
                stream!(),
                "mov rax, [rsp + 16]",
                "neg rax",
                each_sum!(r"adc r\n, [rdi + 8 * (\n - 8)]", r"mov [rdi + 8 * (\n - 8)], r\n"),
                "mov r8, rbp",
                "adc r8, rbp",
                "add rsp, 24",
            ],
            inout("rdx") factor => _, inout("r8") carry,
        );
    }
    carry
}

/// `product = 2 * product + the square of each word of a, at twice its position`.
#[inline]
fn double_and_add_squares<const W: usize>(_: Adx, product: &mut [u64], a: &[u64]) {
    assert!(!a.is_empty() && a.len().is_multiple_of(W) && product.len() == 2 * a.len());
    // SAFETY: the token proves the instructions, and the loop takes W words of `a` and 2W of
    // `product` for each count in rcx. LEA and JRCXZ leave both carry chains alone.
    unsafe {
        asm!(
            "xor edx, edx",
            "2:",
            ".irp i, 0,1,2,3,4,5,6,7",
            r".if \i < {W}",
            r"mov rdx, [{a} + 8 * \i]",
            "mulx {high}, rdx, rdx",
            r"mov {word}, [{product} + 16 * \i]",
            "adcx {word}, {word}",
            "adox {word}, rdx",
            r"mov [{product} + 16 * \i], {word}",
            r"mov {word}, [{product} + 16 * \i + 8]",
            "adcx {word}, {word}",
            "adox {word}, {high}",
            r"mov [{product} + 16 * \i + 8], {word}",
            ".endif",
            ".endr",
            "lea {a}, [{a} + 8 * {W}]",
            "lea {product}, [{product} + 16 * {W}]",
            "lea rcx, [rcx - 1]",
            "jrcxz 3f",
            "jmp 2b",
            "3:",
            W = const W,
            a = inout(reg) a.as_ptr() => _,
            product = inout(reg) product.as_mut_ptr() => _,
            high = out(reg) _,
            word = out(reg) _,
            inout("rcx") a.len() / W => _,
            out("rdx") _,
            options(nostack),
        );
    }
}

/// `out = value - bit * modulus`, where `value` is `out` itself if none is given.
#[inline]
fn subtract_if<const W: usize>(
    _: Adx,
    out: &mut [u64],
    value: Option<&[u64]>,
    modulus: &[u64],
    bit: u64,
) {
    let len = out.len();
    assert!(len > 0 && len.is_multiple_of(W));
    assert!(modulus.len() == len && value.is_none_or(|value| value.len() == len));
    let out = out.as_mut_ptr_range().end;
    let value = value.map_or(out.cast_const(), |value| value.as_ptr_range().end);
    // SAFETY: the token proves the instructions, and the index runs from -len to -1, W words to a
    // turn, against the ends of three slices of that length. MULX, LEA and INC leave the borrow alone.
    unsafe {
        asm!(
            "xor {word:e}, {word:e}",
            "2:",
            ".irp j, 0,1,2,3,4,5,6,7",
            r".if \j < {W}",
            r"mulx {word}, {masked}, [{modulus} + 8 * {i} + 8 * \j]",
            r"mov {word}, [{value} + 8 * {i} + 8 * \j]",
            "sbb {word}, {masked}",
            r"mov [{out} + 8 * {i} + 8 * \j], {word}",
            ".endif",
            ".endr",
            ".if {W} > 1",
            "lea {i}, [{i} + {W} - 1]",
            ".endif",
            "inc {i}",
            "jnz 2b",
            W = const W,
            i = inout(reg) len.wrapping_neg() => _,
            out = in(reg) out,
            value = in(reg) value,
            modulus = in(reg) modulus.as_ptr_range().end,
            word = out(reg) _,
            masked = out(reg) _,
            in("rdx") bit,
            options(nostack),
        );
    }
}
