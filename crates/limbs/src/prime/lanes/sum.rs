//! A sum of table entries in each lane.

use super::field::Field;
use super::{BATCH, SparsePrime, Summands, Total};
use crate::cpu::Adx;
use crate::table::{self, Plain};
use crate::vector::Multiplier;

/// Adds up `count` points in each lane, in 8M + 2S each. `summands` knows lane 0 as `first_lane`.
#[inline(always)]
pub(super) fn side_by_side<V: Multiplier, P: SparsePrime, const L: usize>(
    field: Field<V, P, L>,
    (first_lane, count): (usize, usize),
    summands: Summands<'_>,
    totals: &mut [Total],
) {
    let mut chosen = Chosen::<P> {
        entries: Plain::ZERO,
        negative: Plain::ZERO,
    };
    chosen.look_up::<V>(field.0.into(), summands, first_lane, 0);
    let (mut zz, mut zzz) = (field.unit(), field.unit());
    let mut x = field.factors(|lane| chosen.coordinate(lane, 0));
    let y = field.factors(|lane| chosen.coordinate(lane, 1));
    let mut y = y
        .terms()
        .negated_if(V::gather(field.0, |lane| chosen.negative[lane]))
        .carry();
    for position in 1..count {
        chosen.look_up::<V>(field.0.into(), summands, first_lane, position);
        let u = field.import(|lane| chosen.coordinate(lane, 0)) * &zz;
        let s = field.import(|lane| chosen.coordinate(lane, 1)) * &zzz;
        let s = s.negated_if(V::gather(field.0, |lane| chosen.negative[lane]));
        let (h, r) = ((u - x.terms()).carry(), (s - y.terms()).carry());
        let (hh, rr) = (h.square(), r.square());
        let hh = hh.carry();
        let (hhh, v, next_zz) = (&h * &hh, &x * &hh, &zz * &hh);
        (x, zz) = ((rr - hhh - v - v).carry(), next_zz.carry());
        let (hhh, run) = (hhh.carry(), (v - x.terms()).carry());
        let (next_zzz, next_y) = (&zzz * &hhh, &r * &run - &y * &hhh);
        (zzz, y) = (next_zzz.carry(), next_y.carry());
    }
    let (zz, zzz) = (field.without_unit(zz), field.without_unit(zzz));
    for (i, factors) in [x, y, zz, zzz].iter().enumerate() {
        for (total, value) in totals.iter_mut().zip(factors.export()) {
            total[i] = value;
        }
    }
}

/// Each lane's next summand.
struct Chosen<P: SparsePrime> {
    entries: [[P::Element; 2]; BATCH],
    negative: [u64; BATCH],
}

impl<P: SparsePrime> Chosen<P> {
    #[inline(always)]
    fn look_up<V: Multiplier>(
        &mut self,
        adx: Adx,
        summands: Summands<'_>,
        first_lane: usize,
        position: usize,
    ) {
        for lane in 0..V::WIDTH {
            let summand = summands(first_lane + lane, position);
            self.entries[lane] =
                table::select(Some(adx), table::entries(summand.row), summand.index);
            self.negative[lane] = summand.negative.word();
        }
    }

    #[inline(always)]
    fn coordinate(&self, lane: usize, which: usize) -> &[u64] {
        self.entries[lane][which].words()
    }
}
