//! Modular addition, subtraction and halving, on an operand that is already in registers.

use std::iter::repeat;

use super::assembler::{Assembler, Place, Register, emit, words_at};
use super::product::SHORT;
use super::reduction::Shape;

/// How a kernel knows its modulus.
#[derive(Clone, Copy)]
pub(super) enum Prime<'a> {
    /// Built into the instructions.
    Known(&'a [u64], Shape),
    /// Through a register with the address of a `Modulus`.
    At(Register),
}

pub(super) fn add(asm: &mut Assembler, a: &[Register], b: Register, prime: Prime<'_>) {
    if let Prime::Known(_, Shape::Mersenne) = prime {
        emit!(asm, "stc");
        asm.chain(["adc", "adc"], a, words_at(b, a.len()));
        return finish_mersenne_sum(asm, a);
    }
    asm.chain(["add", "adc"], a, words_at(b, a.len()));
    asm.release(&[b]);
    subtract_if_too_large(asm, a, prime);
}

pub(super) fn subtract(asm: &mut Assembler, a: &[Register], b: Register, prime: Prime<'_>) {
    asm.chain(["sub", "sbb"], a, words_at(b, a.len()));
    if let Prime::Known(_, Shape::Mersenne) = prime {
        return borrow_mod_2_521(asm, a);
    }
    add_prime_if_borrowed(asm, a, b, prime);
}

/// Brings `a`, with the carry flag as its sign, from between -p and p into [0, p).
pub(super) fn add_prime_if_borrowed(
    asm: &mut Assembler,
    a: &[Register],
    spare: Register,
    prime: Prime<'_>,
) {
    emit!(asm, "sbb {spare}, {spare}");
    add_masked_prime(asm, a, spare, prime);
}

pub(super) fn halve(asm: &mut Assembler, a: &[Register], prime: Prime<'_>) {
    let spare = asm.take();
    let top = a[a.len() - 1];
    emit!(asm, "mov {spare}, {}; and {spare}, 1", a[0]);
    if let Prime::Known(_, Shape::Mersenne) = prime {
        // Halving is a rotation.
        emit!(
            asm,
            "shl {spare}, 9; or {top}, {spare}; xor {spare}, {spare}"
        );
    } else {
        emit!(asm, "neg {spare}");
        add_masked_prime(asm, a, spare, prime);
        emit!(asm, "sbb {spare}, {spare}");
    }
    let next = a[1..].iter().chain([&spare]);
    asm.chain(["shrd", "shrd"], a, next.map(|next| format!("{next}, 1")));
}

/// Brings `a`, with the carry flag as one more bit, from below 2p to below p.
pub(super) fn subtract_if_too_large(asm: &mut Assembler, a: &[Register], prime: Prime<'_>) {
    let may_carry = !matches!(prime, Prime::Known(p, _) if p[p.len() - 1] >> 63 == 0);
    let carry = asm.take();
    if may_carry {
        emit!(asm, "mov {carry}, 0; adc {carry}, 0");
    }
    let mut originals = Vec::new();
    for &word in a {
        originals.push(match a.len() {
            ..=SHORT => {
                let copy = asm.take();
                emit!(asm, "mov {copy}, {word}");
                Place::Register(copy)
            }
            _ => asm.store(word),
        });
    }
    for (i, word) in a.iter().enumerate() {
        let sub = if i == 0 { "sub" } else { "sbb" };
        match prime {
            Prime::At(modulus) => emit!(asm, "{sub} {word}, [{modulus}+{}]", 8 * i),
            Prime::Known(p, _) => match i32::try_from(p[i] as i64) {
                Ok(small) => emit!(asm, "{sub} {word}, {small}"),
                Err(_) => emit!(asm, "mov rdx, {:#x}; {sub} {word}, rdx", p[i]),
            },
        }
    }
    if may_carry {
        emit!(asm, "sbb {carry}, 0");
    }
    asm.chain(["cmovc", "cmovc"], a, originals);
}

/// Takes x + 1, for an x below 2p, to x mod p: x ≥ p exactly if bit 521 is set.
pub(super) fn finish_mersenne_sum(asm: &mut Assembler, a: &[Register]) {
    emit!(asm, "cmp {}, 512", a[8]);
    borrow_mod_2_521(asm, a);
}

fn borrow_mod_2_521(asm: &mut Assembler, a: &[Register]) {
    asm.chain(["sbb", "sbb"], a, repeat(0));
    emit!(asm, "and {}, 511", a[8]);
}

/// Adds p if `mask` is all ones. The flags are still those of the instruction that made the mask.
fn add_masked_prime(asm: &mut Assembler, a: &[Register], mask: Register, prime: Prime<'_>) {
    match prime {
        Prime::Known(p, _) => {
            let masked = |&word: &u64| match word {
                0 => "0",
                u64::MAX => mask,
                _ => {
                    let register = asm.take();
                    emit!(asm, "mov {register}, {word:#x}; and {register}, {mask}");
                    register
                }
            };
            let addends: Vec<&str> = p.iter().map(masked).collect();
            asm.chain(["add", "adc"], a, addends);
        }
        // AND would clear the carry. CMOV reads the zero flag, which ADCX leaves alone.
        Prime::At(modulus) => {
            emit!(asm, "clc");
            for (word, addend) in a.iter().zip(words_at(modulus, a.len())) {
                emit!(asm, "mov edx, 0; cmovnz rdx, {addend}; adcx {word}, rdx");
            }
        }
    }
}
