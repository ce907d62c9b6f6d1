//! Field elements with operators, so that formulas read as they do on paper.

use core::ops::{Add, Mul, Neg, Sub};

use crate::cpu::Adx;
use crate::ct::{Mask, opaque};
use crate::modulus::{Modulus, ONE, Words};
use crate::table::{self, Plain};
use crate::words;

/// A set of kernels. A value of the type is the permission to run them.
pub trait Arithmetic: Copy {
    /// An element in Montgomery form, fully reduced unless [`Field::IS_LAZY`].
    type Repr: Plain;

    fn mul(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr;
    fn square(self, a: &Self::Repr) -> Self::Repr;
    fn add(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr;
    fn sub(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr;
    fn half(self, a: &Self::Repr) -> Self::Repr;

    /// An element that is already in Montgomery form.
    #[inline(always)]
    fn wrap(self, repr: Self::Repr) -> Residue<Self> {
        Residue { repr, field: self }
    }
}

/// The kernels with their modulus.
pub trait Field: Arithmetic {
    /// Whether its prime has kernels in vector lanes. Code around them is compiled only if so.
    const HAS_LANES: bool = false;
    /// The same for batches.
    const HAS_BATCHES: bool = false;
    /// Whether the kernels take and give any number below 2p.
    const IS_LAZY: bool = false;
    /// Whether R is 1, for a prime whose products are quicker to fold than to divide.
    const IS_PLAIN: bool = false;

    fn modulus(&self) -> &Modulus;

    /// R and R² mod p.
    #[inline(always)]
    fn radix_powers(&self) -> [&Words; 2] {
        match Self::IS_PLAIN {
            true => [&ONE; 2],
            false => [self.modulus().r(), self.modulus().r_squared()],
        }
    }

    /// The token for table scans.
    fn adx(self) -> Option<Adx>;

    /// The element for a number below p.
    fn residue(self, value: &Words) -> Residue<Self> {
        &self.wrap_words(value) * &self.wrap_words(self.radix_powers()[1])
    }

    /// An element that is already in Montgomery form.
    #[inline(always)]
    fn wrap_words(self, value: &Words) -> Residue<Self> {
        let mut repr = Self::Repr::ZERO;
        let len = repr.words().len();
        repr.words_mut().copy_from_slice(&value[..len]);
        self.wrap(repr)
    }

    #[inline(always)]
    fn one(self) -> Residue<Self> {
        self.wrap_words(self.radix_powers()[0])
    }

    /// `table[index]`, found by reading all of the table.
    #[inline(always)]
    fn select(self, table: &[[Self::Repr; 2]], index: u64) -> [Self::Repr; 2] {
        table::select(self.adx(), table, index)
    }
}

/// An element of a prime field. Operators take references, which spares copies around the kernels.
#[derive(Clone, Copy)]
pub struct Residue<F: Arithmetic> {
    repr: F::Repr,
    field: F,
}

impl<F: Arithmetic> Residue<F> {
    #[inline(always)]
    pub fn field(&self) -> F {
        self.field
    }

    #[inline(always)]
    pub fn repr(&self) -> F::Repr {
        self.repr
    }

    #[inline(always)]
    pub fn square(&self) -> Self {
        self.field.wrap(self.field.square(&self.repr))
    }

    #[inline(always)]
    pub fn half(&self) -> Self {
        self.field.wrap(self.field.half(&self.repr))
    }
}

impl<F: Field> Residue<F> {
    /// The number below p that this stands for.
    pub fn to_words(&self) -> Words {
        (self * &self.field.wrap_words(&ONE)).montgomery_words()
    }

    #[inline(always)]
    pub fn equals(&self, other: &Self) -> Mask {
        words::equal(self.reduced().words(), other.reduced().words())
    }

    /// The words of the Montgomery form, which [`Field::wrap_words`] takes.
    #[inline(always)]
    pub fn montgomery_words(&self) -> Words {
        words::resize(self.reduced().words())
    }

    /// The inverse of an element other than zero.
    pub fn invert(&self) -> Self {
        let (modulus, [_, r_squared]) = (self.field.modulus(), self.field.radix_powers());
        let inverse = modulus.divide(r_squared, &self.montgomery_words());
        self.field.wrap_words(&inverse)
    }

    #[inline(always)]
    pub fn is_zero(&self) -> Mask {
        words::is_zero(self.reduced().words())
    }

    #[inline(always)]
    fn reduced(&self) -> F::Repr {
        let mut repr = self.repr;
        if const { F::IS_LAZY } {
            let p = self.field.modulus().value();
            let borrow = words::sub_assign(repr.words_mut(), p);
            words::add_masked(repr.words_mut(), p, Mask::from_bit(borrow));
        }
        repr
    }

    #[inline(always)]
    pub fn assign_if(&mut self, condition: Mask, other: &Self) {
        for (target, &source) in self.repr.words_mut().iter_mut().zip(other.repr.words()) {
            // Vectorised, this would stall on loading words that a kernel has just stored singly.
            *target = opaque(condition.select(source, *target));
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<F: Arithmetic> $operator for &Residue<F> {
            type Output = Residue<F>;

            #[inline(always)]
            fn $method(self, other: Self) -> Residue<F> {
                self.field.wrap(self.field.$method(&self.repr, &other.repr))
            }
        }

        impl<F: Arithmetic> $operator<&Residue<F>> for Residue<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: &Self) -> Self {
                (&self).$method(other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul);

impl<F: Arithmetic> Neg for &Residue<F> {
    type Output = Residue<F>;

    #[inline(always)]
    fn neg(self) -> Residue<F> {
        self.field.wrap(F::Repr::ZERO) - self
    }
}
