//! Scalar multiplication.
//!
//! The constant-time methods use an addition that cannot double. Before their last addition, the
//! two points are multiples whose sum and difference are odd and smaller than n, so the points are
//! neither equal nor opposite. Only the last addition can wrap around n, and it is a complete one.

use limbs::modulus::Words;
use limbs::prime::{Field, Oblivious};
use limbs::table::Plain;

use super::point::{Accumulator, Affine, Coefficient, Entry, Jacobian};
use super::recode::{Digits, non_adjacent_form_vartime};

/// Row i of a fixed-base table holds 1, 3, ..., 63 times 2^(6i) G. Seven bits would save a few
/// additions, and lose them again by scanning twice as much memory.
pub(super) const FIXED_WIDTH: usize = 6;
pub(super) const ROW_LEN: usize = 1 << (FIXED_WIDTH - 1);
const VARIABLE_WIDTH: usize = 5;

/// k·G, by one addition for each row of a table. `look_up` finds an entry in a row.
pub(super) fn fixed_base<F: Oblivious>(
    field: F,
    a: &Coefficient<F>,
    digits: &impl Digits<F, FIXED_WIDTH>,
    look_up: impl Fn(usize, F::Index) -> Entry<F>,
) -> Jacobian<F> {
    let term = |row: usize| {
        let (index, negative) = digits.get(row);
        Affine::from_entry(field, look_up(row, index)).negated_if(negative)
    };
    let mut sum = Accumulator::new(term(0));
    let mut pending = term(1);
    for row in 2..digits.len() {
        // Scanning a row ahead lets its loads overlap the arithmetic.
        let next = term(row);
        sum.add_distinct(&pending);
        pending = next;
    }
    let mut sum = sum.to_jacobian();
    sum.add(&pending, a);
    sum
}

/// k·`point`, by a fixed window over affine multiples.
pub(super) fn variable_base<F: Oblivious>(
    a: &Coefficient<F>,
    digits: &impl Digits<F, VARIABLE_WIDTH>,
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
pub(super) fn odd_multiples<F: Oblivious, const COUNT: usize>(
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
