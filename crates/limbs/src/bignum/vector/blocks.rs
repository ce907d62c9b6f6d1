//! Montgomery products with a whole number in each lane, for batches with AVX-512F.
//!
//! Limbs come in blocks of nine. The product is formed one block of columns at a time, whose sums
//! stay in registers. Two blocks of limbs fall into two blocks of columns, as a lower and an upper
//! triangle, and all the loops are over such triangles, so the code is small at every size.

use super::Moduli;
use crate::cpu::Avx512;
use crate::vector::{Multiplier, Vector, Zmm};

pub(super) const LIMB_BITS: usize = 29;
pub(super) const BLOCK: usize = 9;

/// A column has room for 64 products, so for the triangles of this many blocks.
const MAX_BLOCKS: usize = 7;

type V = Zmm<Avx512>;
type Block = [V; BLOCK];

/// `a = a * b / R`.
pub(super) fn multiply<const L: usize, const VECTORS: usize>(
    moduli: &Moduli,
    a: &mut [u64],
    b: &[u64],
) {
    const { assert!(L == V::WIDTH && VECTORS <= MAX_BLOCKS * BLOCK) };
    multiply_blocks(Avx512::detect().expect("the engine exists"), moduli, a, b);
}

/// `a = a * a / R`, `times` over.
pub(super) fn square<const L: usize, const VECTORS: usize>(
    moduli: &Moduli,
    a: &mut [u64],
    times: usize,
) {
    square_blocks(
        Avx512::detect().expect("the engine exists"),
        moduli,
        a,
        times,
    );
}

fn multiply_blocks(token: Avx512, moduli: &Moduli, a: &mut [u64], b: &[u64]) {
    token.run(
        #[inline(always)]
        || {
            let mut quotient = [[V::splat(token, 0); BLOCK]; MAX_BLOCKS];
            let (a, b) = (V::view_mut(token, a), V::view(token, b));
            montgomery::<false>(moduli, a.as_chunks_mut().0, b.as_chunks().0, &mut quotient);
        },
    );
}

fn square_blocks(token: Avx512, moduli: &Moduli, a: &mut [u64], times: usize) {
    token.run(
        #[inline(always)]
        || {
            let [mut quotient, mut doubled] = [[[V::splat(token, 0); BLOCK]; MAX_BLOCKS]; 2];
            let (a, _) = V::view_mut(token, a).as_chunks_mut::<BLOCK>();
            for _ in 0..times {
                for (doubled, a) in doubled.iter_mut().zip(&*a) {
                    unroll!(j in [0 1 2 3 4 5 6 7 8] { doubled[j] = a[j] + a[j] });
                }
                montgomery::<true>(moduli, a, &doubled, &mut quotient);
            }
        },
    );
}

/// For a square, `b` is twice `a`.
#[inline(always)]
fn montgomery<const SQUARE: bool>(
    moduli: &Moduli,
    a: &mut [Block],
    b: &[Block],
    quotient: &mut [Block; MAX_BLOCKS],
) {
    let (token, len) = (a[0][0].token(), moduli.limbs / BLOCK);
    let modulus = &V::view(token, &moduli.element).as_chunks().0[..len];
    let (a, b, quotient) = (&mut a[..len], &b[..len], &mut quotient[..len]);
    let factor = V::gather(token, |lane| moduli.factors[lane]);
    let zero = V::splat(token, 0);
    let mut carry = zero;
    for block in 0..2 * len {
        let mut columns = Columns([zero; BLOCK]);
        columns.add_triangles::<false, SQUARE>(block, a, b);
        if block > 0 {
            columns.add_triangles::<true, SQUARE>(block - 1, a, b);
        }
        let is_tall = 2 * (block + 1).min(2 * len - block) > MAX_BLOCKS;
        let spilled = if is_tall { columns.carry(zero) } else { zero };
        let known = &quotient[..block.min(len)];
        columns.add_triangles::<false, false>(block, modulus, known);
        if block > 0 {
            columns.add_triangles::<true, false>(block - 1, modulus, known);
        }
        carry = match block.checked_sub(len) {
            None => columns.cancel(carry, factor, &modulus[0], &mut quotient[block]),
            // No later column needs this block of `a`.
            Some(done) => {
                let carry = columns.carry(carry);
                a[done] = columns.0;
                carry
            }
        } + spilled;
    }
}

struct Columns(Block);

impl Columns {
    /// Adds one triangle of each product of blocks whose positions add up to `position`.
    #[inline(always)]
    fn add_triangles<const UPPER: bool, const SQUARE: bool>(
        &mut self,
        position: usize,
        a: &[Block],
        b: &[Block],
    ) {
        let end = if SQUARE {
            position.div_ceil(2)
        } else {
            position + 1
        };
        for i in (position + 1).saturating_sub(a.len())..end.min(b.len()) {
            self.add_triangle::<UPPER, false>(&a[position - i], &b[i]);
        }
        if SQUARE && position.is_multiple_of(2) {
            self.add_triangle::<UPPER, true>(&a[position / 2], &b[position / 2]);
        }
    }

    /// On the `DIAGONAL` of a square, `b` is twice `a`, and each pair of limbs meets once.
    #[inline(always)]
    fn add_triangle<const UPPER: bool, const DIAGONAL: bool>(&mut self, a: &Block, b: &Block) {
        unroll!(i in [0 1 2 3 4 5 6 7 8] {
            unroll!(j in [0 1 2 3 4 5 6 7 8] {
                if (i + j >= BLOCK) == UPPER && (!DIAGONAL || i <= j) {
                    let limb = if DIAGONAL && i == j { a[i] } else { b[i] };
                    self.0[(i + j) % BLOCK] = self.0[(i + j) % BLOCK].add_product(a[j], limb);
                }
            });
        });
    }

    /// Adds the multiple of the modulus that clears these columns, and returns their carry.
    #[inline(always)]
    fn cancel(&mut self, mut carry: V, factor: V, modulus: &Block, quotient: &mut Block) -> V {
        unroll!(i in [0 1 2 3 4 5 6 7 8] {
            self.0[i] = self.0[i] + carry;
            let digit = self.0[i].mul32(factor).low_bits(LIMB_BITS).opaque();
            quotient[i] = digit;
            unroll!(j in [0 1 2 3 4 5 6 7 8] {
                if i + j < BLOCK {
                    self.0[(i + j) % BLOCK] = self.0[(i + j) % BLOCK].add_product(modulus[j], digit);
                }
            });
            carry = self.0[i] >> LIMB_BITS;
        });
        carry
    }

    /// Brings each column down to a limb, and returns what is carried out of the last.
    #[inline(always)]
    fn carry(&mut self, mut carry: V) -> V {
        unroll!(i in [0 1 2 3 4 5 6 7 8] {
            let sum = self.0[i] + carry;
            (self.0[i], carry) = (sum.low_bits(LIMB_BITS), sum >> LIMB_BITS);
        });
        carry
    }
}
