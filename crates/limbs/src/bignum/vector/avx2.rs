//! Montgomery products with AVX2, in `V` vectors of 28- or 29-bit limbs and `L` lanes (1 or 2).
//!
//! The method is that of `avx512`, but sixteen registers cannot hold a whole product, and the
//! compiler spills badly. So the rows are assembly: the lowest sums stay in `ymm0` to `ymm10`, and
//! the rest in memory.

use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::transmute;

use super::Moduli;
use crate::table::equal_words;

/// Words in a vector.
pub(super) const WIDTH: usize = 4;

/// A sum passes each of the vectors once, and gains two products at each, before its carry is
/// split off. That must fit in a word.
pub(super) const fn limb_bits(vectors: usize) -> usize {
    if vectors < 32 { 29 } else { 28 }
}

/// `a = a * b / R`.
#[target_feature(enable = "avx2")]
pub(super) fn multiply<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], b: &[u64]) {
    let sums = rows::<L, V, V>(moduli, a, b);
    finish::<L, V>(&sums, a);
}

/// `a = a * a / R`, `times` over. Smaller groups save products, but their code must fit in the
/// CPU's cache of decoded instructions.
#[target_feature(enable = "avx2")]
pub(super) fn square<const L: usize, const V: usize>(moduli: &Moduli, a: &mut [u64], times: usize) {
    for _ in 0..times {
        let sums = match V {
            ..19 => rows::<L, V, 3>(moduli, a, a),
            19..28 => rows::<L, V, 6>(moduli, a, a),
            _ => rows::<L, V, 12>(moduli, a, a),
        };
        finish::<L, V>(&sums, a);
    }
}

/// Copies to each lane of `out` that lane of the element at its index, loading every element.
#[target_feature(enable = "avx2")]
pub(super) fn lookup<const L: usize, const V: usize>(
    out: &mut [u64],
    table: &[u64],
    indices: &[u64],
) {
    /// As many vectors as stay in registers. The last pass may overlap the one before.
    const PASS: usize = 9;
    let indices = load(&core::array::from_fn(|i| indices[i % L]));
    for start in (0..V).step_by(PASS).map(|start| start.min(V - PASS)) {
        let (mut found, mut position) = ([_mm256_setzero_si256(); PASS], _mm256_setzero_si256());
        for entry in table.as_chunks().0.as_chunks::<V>().0 {
            let wanted = equal_words(position, indices);
            position = _mm256_add_epi64(position, _mm256_set1_epi64x(1));
            for (found, vector) in found.iter_mut().zip(&entry[start..start + PASS]) {
                *found = _mm256_or_si256(*found, _mm256_and_si256(wanted, load(vector)));
            }
        }
        out.as_chunks_mut().0[start..start + PASS].copy_from_slice(&found.map(store));
    }
}

/// Adds the row's products for vector `$v` to `$sum`, and leaves the result in `$to`. `ymm15` is
/// the limb and `ymm14` the digit. `\first` is the first vector of the limb's own group.
macro_rules! step {
    ($v:expr, $sum:expr, $to:expr) => {
        concat!(
            ".if ",
            $v,
            " == \\first + {G}\n",
            "vpaddq ymm15, ymm15, ymm15\n",
            ".endif\n",
            "vpmuludq ymm12, ymm14, [{modulus} + 32 * ",
            $v,
            "]\n",
            ".if ",
            $v,
            " >= \\first\n",
            "vpmuludq ymm11, ymm15, [{a} + 32 * ",
            $v,
            "]\n",
            "vpaddq ymm11, ymm11, ",
            $sum,
            "\n",
            "vpaddq ",
            $to,
            ", ymm12, ymm11\n",
            ".else\n",
            "vpaddq ",
            $to,
            ", ymm12, ",
            $sum,
            "\n",
            ".endif\n",
        )
    };
}

/// [`step`] for the sums in registers, each of which moves down one.
macro_rules! register_steps {
    ($($v:literal $below:literal),*) => {
        concat!($(
            ".if ", $v, " < {V}\n",
            step!($v, concat!("ymm", $v), concat!("ymm", $below)),
            ".endif\n",
        )*)
    };
}

/// The sums of `a * b / R`, before their carries. A row takes one limb of `b`, adds its products
/// and the multiple of the modulus that cancels the lowest limb, and drops that limb.
///
/// The vectors form groups of `G`. A limb meets its own group once, those after it twice, and those
/// before it not at all, which is right if there is one group, or if `b` is `a`.
#[inline]
#[target_feature(enable = "avx2")]
fn rows<const L: usize, const V: usize, const G: usize>(
    moduli: &Moduli,
    a: &[u64],
    b: &[u64],
) -> [__m256i; V] {
    const { assert!(V <= 37 && (L == 1 || L == 2)) };
    assert!(
        [a, b, &moduli.element]
            .iter()
            .all(|element| element.len() == WIDTH * V)
    );
    assert!((1..=WIDTH / L * V).contains(&moduli.limbs));
    let mut sums = [_mm256_setzero_si256(); V];
    let factor = load(moduli.factors.first_chunk().expect("a vector of them"));
    let constants = [factor, mask::<V>()];
    // SAFETY: the CPU has AVX2, as this function does. The code reads the V vectors of `a` and of
    // the modulus, reads and writes those of `sums`, and stops after `limbs` limbs of each lane of
    // `b`. All those lengths were just checked.
    unsafe {
        asm!(
            ".irp v, 0,1,2,3,4,5,6,7,8,9,10",
            r"vpxor xmm\v, xmm\v, xmm\v",
            ".endr",
            // Each run.
            "2:",
            ".irp first, 0,3,6,9,12,15,18,21,24,27,30,33,36",
            r".if \first < {V} && \first % {G} == 0",
            r".if \first + {G} < {V}",
            "mov {group:e}, {G}",
            ".else",
            r"mov {group:e}, {V} - \first",
            ".endif",
            // Each row of a group.
            "3:",
            ".if {L} == 1",
            "vpbroadcastq ymm15, qword ptr [{b}]",
            ".else",
            "vbroadcasti128 ymm15, [{b}]",
            ".endif",
            r".if \first == 0",
            "vpmuludq ymm11, ymm15, [{a}]",
            "vpaddq ymm0, ymm0, ymm11",
            ".endif",
            "vpmuludq xmm14, xmm0, [{constants}]",
            "vpand xmm14, xmm14, [{constants} + 32]",
            ".if {L} == 1",
            "vpbroadcastq ymm14, xmm14",
            ".else",
            "vinserti128 ymm14, ymm14, xmm14, 1",
            ".endif",
            "vpmuludq ymm13, ymm14, [{modulus}]",
            "vpaddq ymm13, ymm13, ymm0",
            "vpsrlq ymm0, ymm13, {BITS}",
            "vpaddq ymm1, ymm1, ymm0",
            register_steps!(1 0, 2 1, 3 2, 4 3, 5 4, 6 5, 7 6, 8 7, 9 8, 10 9),
            ".if 11 < {V}",
            step!(11, "[{sums} + 32 * 11]", "ymm10"),
            ".endif",
            ".irp v, 12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36",
            r".if \v < {V}",
            step!(r"\v", r"[{sums} + 32 * \v]", "ymm12"),
            r"vmovdqa [{sums} + 32 * (\v - 1)], ymm12",
            ".endif",
            ".endr",
            // The other runs' lowest limbs become the highest of the runs before them. The first
            // run's are zero now, so a rotation does it.
            "vpand ymm13, ymm13, [{constants} + 32]",
            "vpermq ymm13, ymm13, {ROTATION}",
            ".irp v, 0,1,2,3,4,5,6,7,8,9,10",
            r".if \v == {V} - 1",
            r"vmovdqa ymm\v, ymm13",
            ".endif",
            ".endr",
            ".if 11 < {V}",
            "vmovdqa [{sums} + 32 * ({V} - 1)], ymm13",
            ".endif",
            "dec {rows}",
            "jz 4f",
            "add {b}, 32",
            "dec {group:e}",
            "jnz 3b",
            ".endif",
            ".endr",
            "sub {b}, 32 * {V} - 8 * {L}",
            "jmp 2b",
            "4:",
            ".irp v, 0,1,2,3,4,5,6,7,8,9,10",
            r".if \v < {V}",
            r"vmovdqa [{sums} + 32 * \v], ymm\v",
            ".endif",
            ".endr",
            L = const L,
            V = const V,
            G = const G,
            BITS = const limb_bits(V),
            ROTATION = const if L == 1 { 0b00_11_10_01 } else { 0b01_00_11_10 },
            a = in(reg) a.as_ptr(),
            b = inout(reg) b.as_ptr() => _,
            modulus = in(reg) moduli.element.as_ptr(),
            constants = in(reg) constants.as_ptr(),
            sums = in(reg) sums.as_mut_ptr(),
            rows = inout(reg) moduli.limbs => _,
            group = out(reg) _,
            out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _,
            out("ymm4") _, out("ymm5") _, out("ymm6") _, out("ymm7") _,
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack),
        );
    }
    sums
}

/// Carries along each run, and from there two limbs into the next. A limb may then exceed its
/// width by 2^8.
#[inline]
#[target_feature(enable = "avx2")]
fn finish<const L: usize, const V: usize>(sums: &[__m256i; V], out: &mut [u64]) {
    let out: &mut [[u64; WIDTH]; V] = out.as_chunks_mut().0.try_into().expect("one element");
    let width = _mm256_set1_epi64x(limb_bits(V) as i64);
    let mut carry = _mm256_setzero_si256();
    for (limbs, &sum) in out.iter_mut().zip(sums) {
        let sum = _mm256_add_epi64(sum, carry);
        *limbs = store(_mm256_and_si256(sum, mask::<V>()));
        carry = _mm256_srlv_epi64(sum, width);
    }
    // The result is below R, so the last run has no carry and a rotation will do.
    let carry = match L {
        1 => _mm256_permute4x64_epi64::<0b10_01_00_11>(carry),
        _ => _mm256_permute4x64_epi64::<0b01_00_11_10>(carry),
    };
    let first = _mm256_add_epi64(load(&out[0]), carry);
    out[0] = store(_mm256_and_si256(first, mask::<V>()));
    out[1] = store(_mm256_add_epi64(
        load(&out[1]),
        _mm256_srlv_epi64(first, width),
    ));
}

#[inline(always)]
fn mask<const V: usize>() -> __m256i {
    load(&[(1 << limb_bits(V)) - 1; WIDTH])
}

#[inline(always)]
fn load(words: &[u64; WIDTH]) -> __m256i {
    // SAFETY: both types are 32 bytes, and any bits are valid in either.
    unsafe { transmute(*words) }
}

#[inline(always)]
fn store(vector: __m256i) -> [u64; WIDTH] {
    // SAFETY: as in `load`.
    unsafe { transmute(vector) }
}
