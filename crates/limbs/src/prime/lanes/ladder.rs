//! The Montgomery ladder of Hamburg, "Faster Montgomery and double-add ladders for short
//! Weierstrass curves" (2020), whose step is three layers of four independent products at most.
//!
//! It keeps Q = jP and R = -(j + 1)P, which lie on a line with P, and maps them to Q - R and 2R.
//! With u and v their x-coordinates less that of P, and y and w twice their y-coordinates:
//!
//! | layer | products | then |
//! | --- | --- | --- |
//! | 1 | vG, uG, L = yw, H = w² | J = vG - L, K = uG - L, M = 2J + L - H |
//! | 2 | J², JL, HL, HK | W = JL + HK, D = J² + W, u = HL, v = u + D |
//! | 3 | G = D², y = WH, MD | w = y + MD |

use super::field::{Factors, Field};
use super::{End, SparsePrime, Start};
use crate::ct::Mask;
use crate::modulus::Words;
use crate::vector::{Multiplier, Quad};

/// One ladder, with the products of each layer side by side in the lanes.
#[inline(always)]
pub(super) fn spread<V: Multiplier + Quad, P: SparsePrime, const L: usize>(
    field: Field<V, P, L>,
    scalar: &Words,
    start: &Start,
) -> End {
    let lanes = |words: [u64; 4]| V::gather(field.0, |lane| words[lane]);
    let numbers = [&start.gap_squared, &start.y, &start.v, &start.w];
    // G, y, v, w
    let mut state = field.factors(|lane| numbers[lane]);
    // D, W, u, M; at first only u counts, which is zero.
    let mut middle = field.zero();
    for position in (0..P::BITS + 1).rev() {
        let swap = V::splat(field.0, swap_before(scalar, position) & 2);
        // u, y, v, w
        let points = state.blend([1, 0, 0, 0], middle.take([2; 4]));
        // vG, L, H, uG
        let left = points.permute(lanes([2, 1, 3, 0]) ^ swap);
        let right = state.permute(lanes([0, 3, 3, 0]) ^ (swap & lanes([0, 2, 2, 0])));
        let first = left.times_in_line(&right);
        // J, L, H, K
        let outer = (first.blend([1, 0, 0, 1], first - first.take([1; 4]))).carry();
        // J², JL, HL, HK
        let second = outer.times_in_line(&outer.take([0, 0, 1, 2]));

        let [j, l, h] = [outer.take([0; 4]), outer.take([1; 4]), outer.take([2; 4])];
        let slope = j.terms() + j.terms() + l.terms() - h.terms();
        let w = second.take([1; 4]) + second.take([3; 4]);
        let d = w + second.take([0; 4]);
        let sums = d.blend([0, 1, 0, 0], w).blend([0, 0, 1, 0], second);
        middle = sums.blend([0, 0, 0, 1], slope).carry();
        // G, y, unused, MD
        let third = middle.times_in_line(&middle.take([0; 4]).blend([0, 1, 0, 0], h));
        let sums = third.blend([0, 0, 0, 1], third + third.take([1; 4]));
        state = sums.blend([0, 0, 1, 0], d + second).carry();
    }
    let [u, y, v, w, ..] = state.blend([1, 0, 0, 0], middle.take([2; 4])).export();
    end(scalar, [u, y, v, w], middle.export()[3])
}

/// A ladder in each lane.
#[inline(always)]
pub(super) fn side_by_side<V: Multiplier, P: SparsePrime, const L: usize>(
    field: Field<V, P, L>,
    scalars: &[&Words],
    starts: &[Start],
    ends: &mut [End],
) {
    let mut g = field.factors(|lane| &starts[lane].gap_squared);
    let mut y = field.factors(|lane| &starts[lane].y);
    let mut v = field.factors(|lane| &starts[lane].v);
    let mut w = field.factors(|lane| &starts[lane].w);
    let mut u = field.zero();
    let mut slope = u;
    for position in (0..P::BITS + 1).rev() {
        let swap = V::gather(field.0, |lane| swap_before(scalars[lane], position)).opaque();
        let doubled_w = Factors::select(swap, &y, &w);
        let (l, h) = (&y * &w, doubled_w.square());
        let j = &Factors::select(swap, &u, &v) * &g - l;
        let k = &Factors::select(swap, &v, &u) * &g - l;
        let (l, h, j, k) = (l.carry(), h.carry(), j.carry(), k.carry());
        slope = (j.terms() + j.terms() + l.terms() - h.terms()).carry();

        let (sum, jj, hl) = (&j * &l + &h * &k, j.square(), &h * &l);
        let (d, sum, next_v) = ((jj + sum).carry(), sum.carry(), jj + sum + hl);
        (u, v) = (hl.carry(), next_v.carry());

        let (next_g, next_y, rise) = (d.square(), &sum * &h, &slope * &d);
        (g, y, w) = (next_g.carry(), next_y.carry(), (next_y + rise).carry());
    }
    let [u, y, v, w, slope] = [u, y, v, w, slope].each_ref().map(Factors::export);
    for lane in 0..V::WIDTH {
        ends[lane] = end(
            scalars[lane],
            [u[lane], y[lane], v[lane], w[lane]],
            slope[lane],
        );
    }
}

/// A step doubles R for a set bit. For a clear one Q and R trade places, before it and after.
#[inline(always)]
fn swap_before(scalar: &Words, position: usize) -> u64 {
    let bit = |position: usize| scalar[position / 64] >> (position % 64);
    Mask::from_bit(bit(position) ^ bit(position + 1)).word()
}

fn end(scalar: &Words, [mut u, mut y, mut v, mut w]: [Words; 4], slope: Words) -> End {
    let swapped = !Mask::from_bit(scalar[0]);
    swapped.swap(&mut u, &mut v);
    swapped.swap(&mut y, &mut w);
    End { u, v, y, slope }
}
