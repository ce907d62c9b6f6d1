//! The field traits for lanes: moves operands between memory and vectors around each kernel.

use core::array::from_fn;

use super::kernels;
use super::vectors::{Vector, Vectors};
use super::{LANES, LaneMask, LaneWords, Lanes};
use crate::modulus::{Modulus, ONE, Words};
use crate::prime::{Arithmetic, Oblivious, Residue};
use crate::table::Plain;
use crate::words;

type Repr<const L: usize> = [LaneWords; L];

/// A field in lanes. Its Montgomery radix R' is a few bits larger than the `Modulus`'s R.
pub(super) struct Constants<'m, V: Vectors, const L: usize> {
    v: V,
    modulus: &'m Modulus,
    /// R'.
    one: Words,
    /// R'², which brings a number into Montgomery form.
    from_plain: Words,
    /// R'²/R, which changes the radix.
    from_shared: Repr<L>,
}

impl<'m, V: Vectors, const L: usize> Constants<'m, V, L> {
    pub(super) fn new(v: V, modulus: &'m Modulus) -> Self {
        let ratio = words::resize(&[1 << (V::BITS * L - 256)]);
        let one = modulus.mul(modulus.r(), &ratio);
        Self {
            v,
            modulus,
            one,
            from_plain: modulus.mul(&one, &one),
            from_shared: Self::split([&modulus.mul(&one, &ratio); LANES]),
        }
    }

    fn split(values: [&Words; LANES]) -> Repr<L> {
        from_fn(|i| values.map(|value| words::bits_at(value, V::BITS * i, V::BITS)))
    }

    fn join(repr: &Repr<L>) -> [Words; LANES] {
        from_fn(|lane| words::from_limbs(repr.iter().map(|limb| limb[lane]), V::BITS))
    }

    #[inline(always)]
    fn load(&self, repr: &Repr<L>) -> [Vector; L] {
        let mut limbs = [self.v.splat(0); L];
        for (limb, words) in limbs.iter_mut().zip(repr) {
            *limb = self.v.load(words);
        }
        limbs
    }

    #[inline(always)]
    fn unload(&self, limbs: [Vector; L]) -> Repr<L> {
        let mut repr = Repr::ZERO;
        for (words, limb) in repr.iter_mut().zip(limbs) {
            *words = self.v.unload(limb);
        }
        repr
    }

    /// `W` vectors of each lane's entry, where `read` gives one vector of an entry.
    #[inline(always)]
    fn scan<T, const W: usize>(
        &self,
        table: &[T],
        index: &LaneWords,
        read: impl Fn(&T, usize) -> Vector,
    ) -> [Vector; W] {
        let v = self.v;
        let mut chosen = [v.splat(0); W];
        for (position, entry) in (0..).zip(table) {
            let wanted = kernels::is_zero(v, v.xor(v.load(index), v.splat(position)));
            for (i, chosen) in chosen.iter_mut().enumerate() {
                *chosen = v.xor(*chosen, v.and(wanted, read(entry, i)));
            }
        }
        chosen
    }
}

macro_rules! kernel {
    ($name:ident($($operand:ident),*)) => {
        #[inline(always)]
        fn $name(self, $($operand: &Repr<L>),*) -> Repr<L> {
            self.v.enable(#[inline(always)] || self.unload(kernels::$name(self.v, $(&self.load($operand)),*)))
        }
    };
}

impl<V: Vectors, const L: usize> Arithmetic for &Constants<'_, V, L> {
    type Repr = Repr<L>;

    kernel!(mul(a, b));
    kernel!(square(a));
    kernel!(add(a, b));
    kernel!(sub(a, b));
    kernel!(half(a));

    #[inline(always)]
    fn formula<T>(self, work: impl FnOnce() -> T) -> T {
        self.v.enable(work)
    }
}

impl<V: Vectors, const L: usize> Oblivious for &Constants<'_, V, L> {
    type Mask = LaneMask;
    type Index = LaneWords;

    fn one(self) -> Residue<Self> {
        self.wrap(Constants::<V, L>::split([&self.one; LANES]))
    }

    /// Montgomery's trick: one division serves every lane.
    fn invert(self, a: &Repr<L>) -> Repr<L> {
        let p = self.modulus;
        let values = Constants::<V, L>::join(a);
        let mut products = values;
        for lane in 1..LANES {
            products[lane] = p.montgomery_mul(&products[lane - 1], &values[lane]);
        }
        // Each 1/R that went into a product is divided out again on the way down.
        let mut inverses = [p.divide(&self.from_plain, &products[LANES - 1]); LANES];
        for lane in (1..LANES).rev() {
            inverses[lane - 1] = p.montgomery_mul(&inverses[lane], &values[lane]);
            inverses[lane] = p.montgomery_mul(&inverses[lane], &products[lane - 1]);
        }
        Constants::<V, L>::split(inverses.each_ref())
    }

    fn is_zero(self, a: &Repr<L>) -> LaneMask {
        from_fn(|lane| words::is_zero(&a.map(|limb| limb[lane]))).into()
    }

    fn assign_if(self, condition: LaneMask, target: &mut Repr<L>, source: &Repr<L>) {
        let v = self.v;
        v.enable(
            #[inline(always)]
            || {
                let mask = v.opaque(v.load(&condition.0));
                for (target, source) in target.iter_mut().zip(source) {
                    *target = v.unload(kernels::blend(v, mask, v.load(source), v.load(target)));
                }
            },
        );
    }

    fn select(self, table: &[[Repr<L>; 2]], index: LaneWords) -> [Repr<L>; 2] {
        let v = self.v;
        [0, 1].map(|which| {
            v.enable(
                #[inline(always)]
                || {
                    self.unload(self.scan(
                        table,
                        &index,
                        #[inline(always)]
                        |entry, i| v.load(&entry[which][i]),
                    ))
                },
            )
        })
    }
}

impl<V: Vectors, const L: usize> Lanes for &Constants<'_, V, L> {
    fn residues(self, values: [&Words; LANES]) -> Residue<Self> {
        let split = Constants::<V, L>::split;
        self.wrap(self.mul(&split(values), &split([&self.from_plain; LANES])))
    }

    fn to_words(self, elements: &Residue<Self>) -> [Words; LANES] {
        let one = Constants::<V, L>::split([&ONE; LANES]);
        Constants::<V, L>::join(&self.mul(&elements.repr(), &one))
    }

    fn select_from_shared(self, table: &[[[u64; 4]; 2]], index: LaneWords) -> [Repr<L>; 2] {
        let v = self.v;
        let mut chosen: [Repr<L>; 2] = Plain::ZERO;
        v.enable(
            #[inline(always)]
            || {
                let both: [Vector; 8] = self.scan(
                    table,
                    &index,
                    #[inline(always)]
                    |entry, i| v.splat(entry.words()[i]),
                );
                for (coordinate, words) in chosen.iter_mut().zip(both.chunks(4)) {
                    for (i, limb) in coordinate.iter_mut().enumerate() {
                        *limb = v.unload(kernels::limb_of(v, words, i));
                    }
                }
            },
        );
        chosen
            .each_ref()
            .map(|coordinate| self.mul(coordinate, &self.from_shared))
    }
}
