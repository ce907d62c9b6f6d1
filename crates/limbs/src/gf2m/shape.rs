//! Which kernels serve which polynomial.

use super::kernels::{Kernels, Unrolled};
use super::reduction::{Barrett, Sparse};

/// The kernels for one size of element and one way to reduce.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The words in an element.
    pub(super) len: usize,
    pub(super) kernels: &'static dyn Kernels,
}

macro_rules! shape {
    ($len:expr, $reduction:expr) => {
        Shape {
            len: $len,
            kernels: &Unrolled::<{ $len }, { usize::div_ceil($len, 2) }, _>($reduction),
        }
    };
}

macro_rules! sparse {
    ($m:literal, $($lower:literal),*) => {
        (&[$m, $($lower,)* 0], shape!(usize::div_ceil($m, 64), Sparse::<$m, $($lower),*>))
    };
}

/// The polynomials of SEC 2, each with a reduction of its own.
pub(super) static NAMED: [(&[usize], Shape); 6] = [
    sparse!(163, 7, 6, 3),
    sparse!(193, 15),
    sparse!(233, 74),
    sparse!(283, 12, 7, 5),
    sparse!(409, 87),
    sparse!(571, 10, 5, 2),
];

/// For a polynomial known only at run time, smallest first.
static GENERIC: [Shape; 4] = [
    shape!(3, Barrett),
    shape!(4, Barrett),
    shape!(5, Barrett),
    shape!(9, Barrett),
];

impl Shape {
    /// For any polynomial of this degree.
    pub(super) const fn generic(degree: usize) -> Self {
        let mut index = 0;
        while degree >= 64 * GENERIC[index].len {
            index += 1;
        }
        GENERIC[index]
    }

    /// Panics unless the polynomial has a reduction of its own.
    pub(super) const fn named(exponents: &[usize]) -> Self {
        let mut index = 0;
        while NAMED[index].0[0] != exponents[0] {
            index += 1;
        }
        let (expected, shape) = NAMED[index];
        assert!(expected.len() == exponents.len());
        let mut term = 0;
        while term < expected.len() {
            assert!(expected[term] == exponents[term]);
            term += 1;
        }
        shape
    }
}
