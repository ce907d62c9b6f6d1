//! Scalar multiplication.
//!
//! The constant-time methods use an addition that cannot double. Before their last addition, the
//! two points are multiples whose sum and difference are odd and smaller than n, so the points are
//! neither equal nor opposite. Only the last addition can wrap around n, and it is a complete one.

use limbs::modulus::{Modulus, Words};
use limbs::prime::Field;
use limbs::prime::lanes::Summand;
use limbs::table::{self, Plain};

use super::point::{Accumulator, Affine, Coefficient, Entry, Jacobian};
use super::recode::{OddDigits, non_adjacent_form_vartime};

/// Row i of a fixed-base table holds 1, 3, ..., 63 times 2^(6i) G. Seven bits would save a few
/// additions, and lose them again by scanning twice as much memory.
pub(super) const FIXED_WIDTH: usize = 6;
pub(super) const ROW_LEN: usize = 1 << (FIXED_WIDTH - 1);
const VARIABLE_WIDTH: usize = 5;

/// The multiples of G that add up to k·G: one from each row of the curve's table.
pub(super) struct Summands<'t, F: Field> {
    field: F,
    table: &'t [u64],
    digits: OddDigits<FIXED_WIDTH>,
}

impl<'t, F: Field> Summands<'t, F> {
    pub(super) fn new(field: F, table: &'t [u64], k: &Words, order: &Modulus) -> Self {
        Self {
            field,
            table,
            digits: OddDigits::new(k, order),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.digits.len()
    }

    #[inline(always)]
    pub(super) fn choice(&self, position: usize) -> Summand<'t> {
        let (index, negative) = self.digits.get(position);
        let len = ROW_LEN * size_of::<Entry<F>>() / 8;
        Summand {
            row: &self.table[len * position..][..len],
            index,
            negative,
        }
    }

    #[inline(always)]
    fn get(&self, position: usize) -> Affine<F> {
        let Summand {
            row,
            index,
            negative,
        } = self.choice(position);
        let entry = self.field.select(table::entries(row), index);
        Affine::from_entry(self.field, entry).negated_if(negative)
    }

    /// k·G.
    pub(super) fn sum(&self, a: &Coefficient<F>) -> Jacobian<F> {
        self.complete(Accumulator::new(self.get(0)), 1, a)
    }

    /// k·G, from the sum of the first `done` summands, which are not all of them.
    pub(super) fn complete(
        &self,
        mut sum: Accumulator<F>,
        done: usize,
        a: &Coefficient<F>,
    ) -> Jacobian<F> {
        let mut pending = self.get(done);
        for position in done + 1..self.len() {
            // Scanning a row ahead lets its loads overlap the arithmetic.
            let next = self.get(position);
            sum.add_distinct(&pending);
            pending = next;
        }
        let mut sum = sum.to_jacobian();
        sum.add(&pending, a);
        sum
    }
}

/// k·`point`, by a fixed window over affine multiples.
pub(super) fn variable_base<F: Field>(
    a: &Coefficient<F>,
    digits: &OddDigits<VARIABLE_WIDTH>,
    point: &Affine<F>,
) -> Jacobian<F> {
    let field = point.x.field();
    let multiples = odd_multiples::<F, { 1 << (VARIABLE_WIDTH - 1) }>(point, a);
    let term = |position: usize| {
        let (index, negative) = digits.get(position);
        Affine::from_entry(field, field.select(&multiples, index)).negated_if(negative)
    };
    let mut sum = term(digits.len() - 1).to_jacobian();
    for position in (0..digits.len() - 1).rev() {
        let term = term(position);
        (0..VARIABLE_WIDTH).for_each(|_| sum.double(a));
        match position {
            0 => sum.add(&term, a),
            _ => sum.add_distinct(&term),
        }
    }
    sum
}

/// The sum of public scalars times points, each point given as its first 1, 2, 4, ... odd multiples.
pub(super) fn combination_vartime<F: Field>(
    field: F,
    a: &Coefficient<F>,
    terms: [(&Words, &[Entry<F>]); 2],
) -> Jacobian<F> {
    let digits = terms.map(|(k, row)| non_adjacent_form_vartime(k, row.len().ilog2() as usize + 1));
    let highest = digits
        .iter()
        .filter_map(|naf| naf.iter().rposition(|&digit| digit != 0));
    let mut sum = Jacobian::infinity(field);
    for position in (0..=highest.max().unwrap_or(0)).rev() {
        sum.double(a);
        for (naf, (_, multiples)) in digits.iter().zip(&terms) {
            let digit = naf[position];
            if digit != 0 {
                let mut term =
                    Affine::from_entry(field, multiples[usize::from(digit.unsigned_abs() / 2)]);
                if digit < 0 {
                    term.y = -&term.y;
                }
                sum.add_vartime(&term, a);
            }
        }
    }
    sum
}

/// 1, 3, 5, ... times a point of order n, made affine by one inversion. That costs less than it
/// saves in the additions that follow.
pub(super) fn odd_multiples<F: Field, const COUNT: usize>(
    point: &Affine<F>,
    a: &Coefficient<F>,
) -> [Entry<F>; COUNT] {
    let mut twice = point.to_jacobian();
    twice.double(a);
    let mut step = Affine {
        x: twice.x,
        y: twice.y,
    };
    let mut z = twice.z;
    // Each multiple, with the ratio of its Z to that of the one before.
    let mut chain = [(point.scaled(&z), z); COUNT];
    for i in 1..COUNT {
        chain[i] = step.add_sharing_z(&chain[i - 1].0);
        z = z * &chain[i].1;
    }
    let mut z_inverse = z.invert();
    let mut multiples = [Plain::ZERO; COUNT];
    for (entry, (multiple, ratio)) in multiples.iter_mut().zip(&chain).rev() {
        let affine = multiple.scaled(&z_inverse);
        z_inverse = z_inverse * ratio;
        *entry = [affine.x.repr(), affine.y.repr()];
    }
    multiples
}
