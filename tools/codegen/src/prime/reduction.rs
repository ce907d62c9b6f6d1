//! Montgomery reduction of a double-length product, for each shape of prime.
//!
//! The low half w is reduced alone: `len` times, w becomes (w + q p) / 2^64 for the q that makes
//! this exact. That leaves at most p, and adding the high half leaves less than 2p. P-224 and
//! P-521 take all the steps at once. secp160r1 is not in Montgomery form, and folds instead.

use super::assembler::{Assembler, Place, Register, emit, low_half, words_at};
use super::linear::{self, Prime};
use super::product::add_row;

/// What makes multiples of a prime cheap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// 2^160 - 2^31 - 1. Elements are any number below 2p, which spares a product its last subtraction.
    P160,
    /// 2^224 - 2^96 + 1.
    P224,
    /// 2^256 - 2^224 + 2^192 + 2^96 - 1.
    P256,
    /// 2^(64 len) - c, for a c of few words.
    Complement,
    /// 2^521 - 1.
    Mersenne,
}

/// Where `Modulus` keeps -1/p mod 2^64.
const FACTOR_OFFSET: usize = 72;

pub(super) fn reduce(asm: &mut Assembler, product: &[Place], prime: Prime<'_>) -> Vec<Register> {
    let (low, high) = product.split_at(product.len() / 2);
    let mut w: Vec<Register> = low.iter().map(|&word| asm.load(word)).collect();
    match prime {
        Prime::Known(_, Shape::Mersenne) => return reduce_mersenne(asm, w, high),
        Prime::Known(_, Shape::P224) => return reduce_p224(asm, &w, high, prime),
        Prime::Known(_, Shape::P160) => return fold_p160(asm, &w, high),
        Prime::Known(p, Shape::P256) => steps_p256(asm, &mut w, p[3]),
        Prime::Known(p, Shape::Complement) => steps_complement(asm, &mut w, p),
        Prime::At(modulus) => steps_dense(asm, &mut w, modulus),
    }
    asm.chain(["add", "adc"], &w, high);
    for word in high {
        if let Place::Register(register) = word {
            asm.release(&[register]);
        }
    }
    linear::subtract_if_too_large(asm, &w, prime);
    w
}

fn steps_dense(asm: &mut Assembler, w: &mut Vec<Register>, modulus: Register) {
    let len = w.len();
    let mut sum: Vec<Place> = w.iter().copied().map(Place::Register).collect();
    for step in 0..len {
        emit!(
            asm,
            "mov rdx, {}; imul rdx, [{modulus}+{FACTOR_OFFSET}]",
            sum[step]
        );
        add_row(asm, &mut sum, step, &words_at(modulus, len));
        let now_zero = asm.load(sum[step]);
        asm.release(&[now_zero]);
    }
    *w = sum[len..].iter().map(|&word| asm.load(word)).collect();
}

/// With c = 2^31 + 1, 2^160 is c, 2^192 is c 2^32 and 2^320 is c². The top word is at most 3, so
/// the upper half folds into 191 bits, and what then lies above bit 160 folds into one word.
fn fold_p160(asm: &mut Assembler, w: &[Register], high: &[Place]) -> Vec<Register> {
    const C: u64 = (1 << 31) + 1;
    let (&[w0, w1, w2], &[w3, w4, w5]) = (w, high) else {
        unreachable!("secp160r1 has three words")
    };
    let [kept, first, second] = [(); 3].map(|()| asm.take());
    emit!(
        asm,
        "mov {}, {}; shr {w2}, 32",
        low_half(kept),
        low_half(w2)
    );
    emit!(asm, "mov rdx, {:#x}; imul {w5}, rdx", C * C);
    emit!(asm, "mov rdx, {:#x}", C << 32);
    emit!(asm, "mulx {first}, {w3}, {w3}; mulx {second}, {w4}, {w4}");
    emit!(asm, "add {w3}, {w5}; adc {w4}, {first}; adc {second}, 0");
    emit!(asm, "add {w0}, {w3}; adc {w1}, {w4}; adc {second}, {kept}");
    emit!(
        asm,
        "mov {}, {}; shr {second}, 32",
        low_half(kept),
        low_half(second)
    );
    emit!(
        asm,
        "lea rdx, [{w2}+{second}]; mov {w2}, rdx; shl rdx, 31; add rdx, {w2}"
    );
    emit!(asm, "add {w0}, rdx; adc {w1}, 0; adc {kept}, 0");
    vec![w0, w1, kept]
}

/// q = w0, and (w + q p) / 2^64 = (w >> 64) + q 2^32 + q p3 2^128.
fn steps_p256(asm: &mut Assembler, w: &mut [Register], p3: u64) {
    let (low, shifted) = (asm.take(), asm.take());
    emit!(asm, "mov rdx, {p3:#x}");
    for _ in 0..w.len() {
        let &mut [q, w1, w2, w3] = w else {
            unreachable!("P-256 has four words")
        };
        let top = asm.take();
        emit!(asm, "mulx {top}, {low}, {q}");
        emit!(asm, "mov {shifted}, {q}; shl {shifted}, 32; shr {q}, 32");
        emit!(
            asm,
            "add {w1}, {shifted}; adc {w2}, {q}; adc {w3}, {low}; adc {top}, 0"
        );
        asm.release(&[q]);
        w.copy_from_slice(&[w1, w2, w3, top]);
    }
    asm.release(&[low, shifted]);
}

/// The low word of q c equals w0, so (w + q p) / 2^64 = (w >> 64) + q 2^(64 (len - 1)) - (q c >> 64).
fn steps_complement(asm: &mut Assembler, w: &mut [Register], p: &[u64]) {
    let mut c: Vec<u64> = p.iter().map(|word| !word).collect();
    c[0] += 1;
    c.truncate(
        c.iter()
            .rposition(|&word| word != 0)
            .map_or(0, |last| last + 1),
    );
    let factor = (0..6).fold(1u64, |x, _| {
        x.wrapping_mul(2u64.wrapping_sub(c[0].wrapping_mul(x)))
    });
    for _ in 0..w.len() {
        let q = w[0];
        if factor != 1 {
            emit!(asm, "mov rdx, {factor:#x}; imul {q}, rdx");
        }
        let excess = high_words_of_multiple(asm, q, &c);
        w.rotate_left(1);
        asm.chain(
            ["sub", "sbb"],
            w,
            excess.iter().copied().chain(std::iter::repeat("0")),
        );
        if excess != [q] {
            asm.release(&excess);
        }
    }
}

/// q c >> 64, for the complements of P-192, secp256k1 and P-384.
fn high_words_of_multiple(asm: &mut Assembler, q: Register, c: &[u64]) -> Vec<Register> {
    match *c {
        [1, 1] => vec![q],
        [c0] => {
            let high = asm.take();
            emit!(asm, "mov rdx, {c0:#x}; mulx {high}, {high}, {q}");
            vec![high]
        }
        [c0, c1, 1] => {
            let (first, second, third) = (asm.take(), asm.take(), asm.take());
            emit!(asm, "mov rdx, {c0:#x}; mulx {first}, {first}, {q}");
            emit!(asm, "mov rdx, {c1:#x}; mulx {second}, rdx, {q}");
            emit!(asm, "xor {third}, {third}");
            emit!(
                asm,
                "add {first}, rdx; adc {second}, {q}; adc {third}, {third}"
            );
            vec![first, second, third]
        }
        _ => unreachable!("no curve has this complement"),
    }
}

/// For q = w/p mod 2^256 and s = q 2^32, the product less q p is the product + s 2^64 - s 2^192 - q.
/// Its low half is zero, so each word of q is that word of the rest, and needs only lower words of
/// s. Its high half lies between -p and p.
fn reduce_p224(
    asm: &mut Assembler,
    w: &[Register],
    high: &[Place],
    prime: Prime<'_>,
) -> Vec<Register> {
    let &[w0, w1, w2, w3] = w else {
        unreachable!("P-224 has four words")
    };
    let high: Vec<Register> = high.iter().map(|&word| asm.load(word)).collect();
    let (spill, other) = (asm.take(), asm.take());
    // Words of s replace those of q. MULX, LEA and NOT leave the carry alone.
    emit!(asm, "mov rdx, {:#x}", 1u64 << 32);
    emit!(asm, "mulx {spill}, {w0}, {w0}; add {w1}, {w0}");
    for (q, next, below, above) in [(w1, w2, spill, other), (w2, w3, other, spill)] {
        emit!(asm, "mulx {above}, {q}, {q}; lea {q}, [{q}+{below}]");
        emit!(asm, "adc {next}, {q}");
    }
    // The last word of q is w3 - s0.
    let (s3, s4) = (other, "rdx");
    emit!(asm, "mov {s3}, {w0}; not {s3}; lea {s3}, [{w3}+{s3}+1]");
    emit!(asm, "mulx {s4}, {s3}, {s3}; lea {s3}, [{s3}+{spill}]");
    asm.chain(["adc", "adc"], &high, [s3, s4, "0", "0"]);
    emit!(asm, "cmp {w3}, {w0}");
    asm.chain(["sbb", "sbb"], &high, [w1, w2, s3, s4]);
    asm.release(&[w0, w1, w2, w3, other]);
    linear::add_prime_if_borrowed(asm, &high, spill, prime);
    high
}

/// -1/p = 1 + 2^521, so all nine steps at once take q = w + (w << 521), and give
/// high + (q >> 55) + the carry out of q.
fn reduce_mersenne(asm: &mut Assembler, w: Vec<Register>, high: &[Place]) -> Vec<Register> {
    let (shifted, carry) = (asm.take(), asm.take());
    emit!(asm, "mov {shifted}, {}; shl {shifted}, 9", w[0]);
    emit!(asm, "add {}, {shifted}; sbb {carry}, {carry}", w[8]);
    for pair in w.windows(2) {
        let (word, next) = (pair[0], pair[1]);
        emit!(
            asm,
            "mov {shifted}, {next}; shl {shifted}, 9; shr {word}, 55; or {word}, {shifted}"
        );
    }
    emit!(asm, "shr {}, 55", w[8]);
    emit!(asm, "neg {carry}");
    asm.chain(["adc", "adc"], &w, high);
    asm.chain(
        ["add", "adc"],
        &w,
        std::iter::once(1).chain(std::iter::repeat(0)),
    );
    linear::finish_mersenne_sum(asm, &w);
    w
}
