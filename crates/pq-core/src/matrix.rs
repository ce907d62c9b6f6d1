//! The public matrix of either scheme, sampled from its seed.

use limbs::lattice::{Buffer, Kernels};

use crate::sponge::{self, Job, SHAKE128, append, byte};

/// Keeps the candidates of a block that are in range, and counts them.
type Accept<T, const N: usize> = fn(Kernels, &[u8; 168], &mut [T; N]) -> usize;

/// Fills the first `columns` entries of each row of `matrix`, which is `stride` entries wide, in the
/// standards' order (FIPS 203, algorithm 13; FIPS 204, algorithm 32).
///
/// A key's hash is a chain of permutations, which costs little if it runs `beside` the others.
pub(crate) fn sample_vartime<T: Copy + Default, const N: usize>(
    kernels: Kernels,
    seed: &[u8],
    accept: Accept<T, N>,
    matrix: &mut [Buffer<T, 256>],
    (columns, stride): (usize, usize),
    beside: Option<(Job<'_>, &mut [u8])>,
) {
    let (hash, mut digest) = beside.unzip();
    let first = usize::from(hash.is_some());
    let entries = (0..matrix.len() / stride * columns)
        .map(|entry| SHAKE128.of([seed, byte(entry % columns), byte(entry / columns)]));
    let (mut jobs, mut accepted) = (hash.into_iter().chain(entries), [T::default(); N]);
    sponge::run(kernels, &mut jobs, &mut |number, filled, block| {
        if let (0, Some(digest)) = (number, &mut digest) {
            return append(digest, filled, block);
        }
        let (row, column) = ((number - first) / columns, (number - first) % columns);
        let block = block.try_into().expect("the rate of SHAKE128");
        let count = accept(kernels, block, &mut accepted);
        let entry = &mut matrix[row * stride + column].0;
        append(entry, filled, &accepted[..count])
    });
}
