//! Signed coefficients and hints as bytes.

use alloc::vec::Vec;

use limbs::lattice::bits;
use limbs::lattice::dsa::Poly;

use super::subtract_from;

/// Algorithm 17, for coefficients up to `top`.
pub(super) fn pack_signed(top: i32, poly: &Poly, bytes: &mut [u8]) {
    let mut distances = poly.clone();
    subtract_from(top, &mut distances);
    bits::pack(&distances, bytes);
}

/// Algorithm 19.
pub(super) fn unpack_signed(top: i32, bytes: &[u8], poly: &mut Poly) {
    bits::unpack(bytes, poly);
    subtract_from(top, poly);
}

/// Algorithm 20, into zeros that have room for every hint.
pub(super) fn pack_hints_vartime(hints: &[Poly], bytes: &mut [u8]) {
    let (positions, ends) = bytes.split_at_mut(bytes.len() - hints.len());
    let mut count = 0;
    for (row, end) in hints.iter().zip(ends) {
        for (position, _) in row.iter().enumerate().filter(|&(_, &hint)| hint != 0) {
            positions[count] = position as u8;
            count += 1;
        }
        *end = count as u8;
    }
}

/// The positions of each row's hints, if they are in their one encoding (algorithm 21).
pub(super) fn unpack_hints_vartime(bytes: &[u8], rows: usize) -> Option<Vec<&[u8]>> {
    let (positions, ends) = bytes.split_at(bytes.len() - rows);
    let (mut hints, mut start) = (Vec::with_capacity(rows), 0);
    for end in ends.iter().map(|&end| usize::from(end)) {
        let row = positions.get(start..end)?;
        hints.push(row.is_sorted_by(|a, b| a < b).then_some(row)?);
        start = end;
    }
    (positions[start..].iter().all(|&unused| unused == 0)).then_some(hints)
}
