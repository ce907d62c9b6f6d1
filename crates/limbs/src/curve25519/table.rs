//! Multiples of the base point B, written by `cargo xtask codegen`.

use super::Words;
use crate::table::{Aligned, entries, from_le_bytes};

/// `(y - x) / 2`, `(y + x) / 2` and `d·x·y` of an affine point, each under p. Halving all three
/// spares each addition the doubling of Z.
pub(super) type Entry = [Words; 3];

/// The bits of a scalar that one row covers.
pub(super) const WINDOW: usize = 5;
pub(super) const ROWS: usize = 255 / WINDOW;
pub(super) const ROW_LEN: usize = 1 << (WINDOW - 1);
pub(super) const ODD_MULTIPLES: usize = 64;

const ENTRIES: usize = ROWS * ROW_LEN + ODD_MULTIPLES;
static TABLE: Aligned<[u64; 12 * ENTRIES + 8]> =
    Aligned(from_le_bytes(include_bytes!("table.bin")));

/// Entry j of row i is `(j + 1/2) · 32^i · B`.
///
/// Five bits w of a scalar stand for the digit `w - 15.5`. That is never zero and never carries,
/// so the scalar needs no recoding. [`start`] makes up for the offsets.
#[inline(always)]
pub(super) fn row(index: usize) -> &'static [Entry] {
    &entries(&TABLE.0)[index * ROW_LEN..][..ROW_LEN]
}

/// B, 3B, 5B and so on.
#[inline(always)]
pub(super) fn odd_multiples() -> &'static [Entry] {
    &entries(&TABLE.0)[ROWS * ROW_LEN..]
}

/// x and y of `(2^255 - 1)/2 · B`.
#[inline(always)]
pub(super) fn start() -> &'static [Words; 2] {
    &entries(&TABLE.0[12 * ENTRIES..])[0]
}
