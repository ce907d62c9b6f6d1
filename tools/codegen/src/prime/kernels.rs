//! The Rust source around each field's five kernels.

use super::assembler::{Assembler, Place, Register};
use super::linear::{self, Prime};
use super::product::{self, SHORT};
use super::reduction::{self, Shape};

const HEADER: &str = "// Written by `cargo xtask codegen`. Change tools/codegen/src/prime instead.

use core::arch::asm;

use crate::cpu::Adx;
";

const SAFETY: &str = "the token proves BMI2 and ADX, and each address is read within its referent.";

/// Kernels with the prime `p` built in.
pub(super) fn for_prime(p: &[u64], shape: Shape) -> String {
    let words: Vec<String> = p.iter().map(|word| format!("{word:#x}")).collect();
    let constant = format!(
        "pub(crate) const PRIME: [u64; {}] = [{}];",
        p.len(),
        words.join(", ")
    );
    format!(
        "{HEADER}\n{constant}\n{}",
        functions(p.len(), Some(Prime::Known(p, shape)))
    )
}

/// Kernels for any modulus of `len` words.
pub(super) fn for_length(len: usize) -> String {
    format!(
        "{HEADER}use crate::modulus::Modulus;\n{}",
        functions(len, None)
    )
}

fn functions(len: usize, known: Option<Prime<'_>>) -> String {
    let kernels = ["mul", "square", "add", "sub", "half"].map(|name| {
        let multiplies = matches!(name, "mul" | "square");
        let binary = matches!(name, "mul" | "add" | "sub");
        let mut asm = Assembler::default();
        let result = match multiplies {
            true => montgomery(&mut asm, len, binary, known),
            false => linear(&mut asm, len, name, known),
        };
        // A long product gains nothing from inlining, and would crowd the instruction cache.
        let inline = if multiplies && len > SHORT { "never" } else { "always" };
        let words = format!("[u64; {len}]");
        let b = if binary { format!(", b: &{words}") } else { String::new() };
        let modulus = if known.is_none() { ", modulus: &Modulus" } else { "" };
        format!(
            "\n#[inline({inline})]\npub(crate) fn {name}(_: Adx{modulus}, a: &{words}{b}) -> {words} {{\n{}}}\n",
            asm.finish(result, SAFETY)
        )
    });
    kernels.concat()
}

fn montgomery(
    asm: &mut Assembler,
    len: usize,
    binary: bool,
    known: Option<Prime<'_>>,
) -> Vec<Register> {
    let a = asm.input("a.as_ptr()");
    let b = binary.then(|| asm.input("b.as_ptr()"));
    let mut modulus = known
        .is_none()
        .then(|| Place::Register(asm.input("modulus")));
    if let Some(modulus) = modulus.as_mut().filter(|_| len > SHORT) {
        asm.spill(modulus);
    }
    let product = match b {
        Some(b) => product::multiply(asm, len, a, b),
        None => product::square(asm, len, a),
    };
    let prime = known.or_else(|| Some(Prime::At(asm.load(modulus?))));
    reduction::reduce(asm, &product, prime.expect("one form of the modulus"))
}

fn linear(asm: &mut Assembler, len: usize, name: &str, known: Option<Prime<'_>>) -> Vec<Register> {
    let a: Vec<Register> = (0..len).map(|i| asm.input(&format!("a[{i}]"))).collect();
    let prime = known.unwrap_or_else(|| Prime::At(asm.input("modulus")));
    if name == "half" {
        linear::halve(asm, &a, prime);
    } else {
        let twice: Vec<u64>;
        let prime = match prime {
            Prime::Known(p, Shape::P160) => {
                let carries = [0].iter().chain(p).map(|word| word >> 63);
                twice = Vec::from_iter(p.iter().zip(carries).map(|(word, bit)| word << 1 | bit));
                Prime::Known(&twice, Shape::P160)
            }
            _ => prime,
        };
        let b = asm.input("b.as_ptr()");
        let operation = if name == "add" {
            linear::add
        } else {
            linear::subtract
        };
        operation(asm, &a, b, prime);
    }
    a
}
