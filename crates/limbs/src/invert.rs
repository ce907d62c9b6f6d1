//! Constant-time modular division by the divsteps of Bernstein and Yang, "Fast constant-time gcd
//! computation and modular inversion" (2019), in the variant that starts δ at 1/2.
//!
//! A divstep maps (δ, f, g) to (1 - δ, g, (g - f)/2) if δ > 0 and g is odd, and otherwise to
//! (1 + δ, f, (g + (g mod 2) f)/2). From f = m, enough steps leave g = 0 and f = ±gcd.

use crate::cpu::Adx;
use crate::ct::opaque;
use crate::modulus::{Modulus, Words};
use crate::words;

/// Steps between two updates of the full numbers, and so also the width of their limbs.
const BATCH: usize = 3 * PACKED_STEPS;
/// As many steps as leave room for a row of their matrix beside f or g in one word.
const PACKED_STEPS: usize = 20;
const LIMB_MASK: i64 = (1 << BATCH) - 1;

/// Limbs of `BATCH` bits. Only the last one in use has a sign.
type Signed = [i64; 10];

/// What some steps do to (f, g), times 2^steps. The magnitudes in a row add up to at most 2^steps.
type Matrix = [[i64; 2]; 2];

/// `numerator / denominator mod m`, or zero if the denominator is. Both are below m, and a
/// denominator other than zero is coprime to m.
pub fn divide(numerator: &Words, denominator: &Words, modulus: &Modulus) -> Words {
    // Fixed lengths let the compiler unroll. A value needs its bits and two more, for 2m and a sign.
    match (modulus.bits() + 2).div_ceil(BATCH) {
        ..=3 => divide_sized::<3>(numerator, denominator, modulus),
        4 => divide_sized::<4>(numerator, denominator, modulus),
        5 => divide_sized::<5>(numerator, denominator, modulus),
        6 | 7 => divide_sized::<7>(numerator, denominator, modulus),
        _ => divide_sized::<10>(numerator, denominator, modulus),
    }
}

fn divide_sized<const L: usize>(
    numerator: &Words,
    denominator: &Words,
    modulus: &Modulus,
) -> Words {
    let adx = Adx::detect();
    let m = split::<L>(modulus.value());
    // Invariant: d / numerator = f / denominator, and e / numerator = g / denominator, mod m.
    let (mut f, mut g) = (m, split::<L>(denominator));
    let (mut d, mut e) = ([0; 10], split::<L>(numerator));
    // ζ = -(δ + 1/2), so that δ > 0 is a sign bit.
    let mut zeta = -1;
    for _ in 0..step_bound(modulus.bits()).div_ceil(BATCH) {
        let [first, second] = batch_of_steps(adx, &mut zeta, f[0], g[0]);
        (f, g) = (
            combine::<L>(first, &f, &g, 0, &m),
            combine::<L>(second, &f, &g, 0, &m),
        );
        (d, e) = (
            combine_modular::<L>(first, &d, &e, &m, modulus.factor()),
            combine_modular::<L>(second, &d, &e, &m, modulus.factor()),
        );
    }
    // d is in (-2m, m) and f is ±1.
    let d = negate_if::<L>(&add_if_negative::<L>(&d, &m), sign::<L>(&f));
    let d = add_if_negative::<L>(&d, &m);
    words::from_limbs(d[..L].iter().map(|&limb| limb as u64), BATCH)
}

/// Steps that suffice for any 0 ≤ g ≤ f < 2^bits: the bound that Pieter Wuille's convex-hull
/// computation (safegcd-bounds) proves for this variant.
const fn step_bound(bits: usize) -> usize {
    (45907 * bits + 26313) / 19929
}

/// The matrix of the next `BATCH` steps, which depend only on that many low bits of f and g.
#[inline(always)]
fn batch_of_steps(adx: Option<Adx>, zeta: &mut i64, mut f: i64, mut g: i64) -> Matrix {
    let dot = |[u, v]: [i64; 2], x: i64, y: i64| u.wrapping_mul(x).wrapping_add(v.wrapping_mul(y));
    let mut total = [[1, 0], [0, 1]];
    for _ in 0..BATCH / PACKED_STEPS {
        let step = packed_steps(adx, zeta, f, g);
        [f, g] = step.map(|row| dot(row, f, g) >> PACKED_STEPS);
        let [[a, b], [c, d]] = total;
        total = step.map(|row| [dot(row, a, c), dot(row, b, d)]);
    }
    total
}

/// The matrix of the next `PACKED_STEPS` steps.
///
/// Steps are linear, so they can run on f + 2^40 and g + 2^62, with f and g cut to 20 signed bits.
/// Each word then ends as f' + 2^20 u + 2^42 v, where (u, v) is its row of the matrix.
#[inline(always)]
fn packed_steps(adx: Option<Adx>, zeta: &mut i64, f: i64, g: i64) -> Matrix {
    let pack = |value: i64, unit: i64| (value << 44 >> 44).wrapping_add(unit);
    let (f, g) = (pack(f, 1 << 40), pack(g, 1 << 62));
    let rows = match adx {
        #[cfg(target_arch = "x86_64")]
        Some(_) => steps_cmov(zeta, f, g),
        _ => steps_portable(zeta, f, g),
    };
    rows.map(|word| {
        let u = word.wrapping_add(1 << 19) << 22 >> 42;
        let v = word.wrapping_add(1 << 41) >> 42;
        [u, v]
    })
}

fn steps_portable(zeta: &mut i64, mut f: i64, mut g: i64) -> [i64; 2] {
    for _ in 0..PACKED_STEPS {
        let positive = spread_sign(*zeta);
        let odd = spread_sign(g << 63);
        g = g.wrapping_add((f ^ positive).wrapping_sub(positive) & odd);
        let swap = positive & odd;
        *zeta = (*zeta ^ swap).wrapping_sub(1);
        f = f.wrapping_add(g & swap);
        g >>= 1;
    }
    [f, g]
}

/// Works out the outcome for an odd g ahead of the test, which shortens the dependency chain.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn steps_cmov(zeta: &mut i64, mut f: i64, mut g: i64) -> [i64; 2] {
    // SAFETY: baseline instructions on registers alone.
    unsafe {
        core::arch::asm!(
            "inc {zeta}",
            ".rept {steps}",
            "mov {odd_g}, {f}; neg {odd_g}",
            "dec {zeta}",
            "cmovns {odd_g}, {f}",
            "mov {odd_f}, {f}; cmovs {odd_f}, {g}",
            "mov {odd_zeta}, {zeta}; not {odd_zeta}; cmovns {odd_zeta}, {zeta}",
            "add {odd_g}, {g}",
            "test {g:l}, 1",
            "cmovnz {g}, {odd_g}; cmovnz {f}, {odd_f}; cmovnz {zeta}, {odd_zeta}",
            "sar {g}, 1",
            ".endr",
            "dec {zeta}",
            steps = const PACKED_STEPS,
            zeta = inout(reg) *zeta,
            f = inout(reg) f,
            g = inout(reg) g,
            odd_f = out(reg) _,
            odd_g = out(reg) _,
            odd_zeta = out(reg) _,
            options(pure, nomem, nostack),
        );
    }
    [f, g]
}

/// `(u x + v y + k m) / 2^BATCH`, where the division is exact.
#[inline(always)]
fn combine<const L: usize>([u, v]: [i64; 2], x: &Signed, y: &Signed, k: i64, m: &Signed) -> Signed {
    let product = |a: i64, b: i64| i128::from(a).wrapping_mul(i128::from(b));
    let column =
        |i: usize| (product(u, x[i]).wrapping_add(product(v, y[i]))).wrapping_add(product(k, m[i]));
    let mut result = [0; 10];
    let mut carry = column(0) >> BATCH;
    for i in 1..L {
        carry = carry.wrapping_add(column(i));
        result[i - 1] = carry as i64 & LIMB_MASK;
        carry >>= BATCH;
    }
    result[L - 1] = carry as i64;
    result
}

/// `(u x + v y) / 2^BATCH mod m`, with operands and result in (-2m, m).
#[inline(always)]
fn combine_modular<const L: usize>(
    [u, v]: [i64; 2],
    x: &Signed,
    y: &Signed,
    m: &Signed,
    factor: u64,
) -> Signed {
    // Adding m to a negative operand bounds the sum by 2^BATCH m. The multiple of m that then
    // makes it divisible is taken from (-2^BATCH, 0].
    let lift = (u & sign::<L>(x)).wrapping_add(v & sign::<L>(y));
    let low = u.wrapping_mul(x[0]).wrapping_add(v.wrapping_mul(y[0]));
    let excess = lift.wrapping_sub(low.wrapping_mul(factor as i64)) & LIMB_MASK;
    combine::<L>([u, v], x, y, lift.wrapping_sub(excess), m)
}

fn add_if_negative<const L: usize>(x: &Signed, m: &Signed) -> Signed {
    let negative = sign::<L>(x);
    carried::<L>(|i| x[i].wrapping_add(m[i] & negative))
}

fn negate_if<const L: usize>(x: &Signed, mask: i64) -> Signed {
    carried::<L>(|i| (x[i] ^ mask).wrapping_sub(mask))
}

#[inline(always)]
fn carried<const L: usize>(limb: impl Fn(usize) -> i64) -> Signed {
    let mut result = [0; 10];
    let mut carry = 0i64;
    for (i, slot) in result[..L - 1].iter_mut().enumerate() {
        carry = carry.wrapping_add(limb(i));
        *slot = carry & LIMB_MASK;
        carry >>= BATCH;
    }
    result[L - 1] = carry.wrapping_add(limb(L - 1));
    result
}

#[inline(always)]
fn sign<const L: usize>(x: &Signed) -> i64 {
    spread_sign(x[L - 1])
}

#[inline(always)]
fn spread_sign(word: i64) -> i64 {
    opaque((word >> 63) as u64) as i64
}

fn split<const L: usize>(value: &Words) -> Signed {
    carried::<L>(|i| words::bits_at(value, BATCH * i, BATCH) as i64)
}

#[cfg(test)]
mod tests {
    use pk_common::SeededRandom;

    use super::*;
    use crate::cpu::Backend;
    use crate::oracle::{big, fixed, odd_modulus, operand};

    #[test]
    fn division_agrees_with_num_bigint_at_every_size() {
        for backend in Backend::available().take(2) {
            let mut random = SeededRandom(2);
            let mut coprime = 0;
            for bits in (2..=576usize).flat_map(|bits| [bits; 6]) {
                let m = odd_modulus(&mut random, bits);
                let modulus = Modulus::new(fixed(&m), bits.div_ceil(64));
                let (a, b) = (operand(&mut random, &m), operand(&mut random, &m));
                let (quotient, used) = backend.limit(|| divide(&fixed(&a), &fixed(&b), &modulus));
                assert_eq!(used, backend);
                if let Some(inverse) = b.modinv(&m) {
                    assert_eq!(big(&quotient), &a * inverse % &m, "{a:x} / {b:x} mod {m:x}");
                    coprime += 1;
                }
                assert_eq!(divide(&fixed(&a), &[0; 9], &modulus), [0; 9]);
            }
            assert!(coprime > 1000);
        }
    }
}
