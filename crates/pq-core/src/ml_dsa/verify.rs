//! Verification (algorithm 8). Everything here is public.

use alloc::vec;

use limbs::lattice::dsa::{self, Poly};
use limbs::lattice::{Kernels, bits};

use super::encoding::{unpack_hints_vartime, unpack_signed};
use super::{Level, T0_BITS, T1_LEN, multiply, representative, sample};
use crate::error::{Error, check_length};
use crate::matrix;
use crate::sponge::SHAKE256;

/// Checks that `signature` is that of `public_key` on `message` (algorithm 3).
pub fn verify(
    level: Level,
    public_key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Result<(), Error> {
    check_length("public key", public_key, level.public_key_len())?;
    check_length("signature", signature, level.signature_len())?;
    let (kernels, set) = (Kernels::detect(), level.parameters());
    let (seed, t1_bytes) = public_key.split_at(32);
    let (commitment, rest) = signature.split_at(set.commitment_len);
    let (z_bytes, hint_bytes) = rest.split_at(set.columns * set.z_len);
    let hints = unpack_hints_vartime(hint_bytes, set.rows).ok_or(Error::SignatureEncoding)?;

    // Az − ct₁·2^13 is one product, of z and c with the matrix and one more column.
    let stride = set.columns + 1;
    let mut vector = vec![Poly::default(); stride];
    for (z, bytes) in vector.iter_mut().zip(z_bytes.chunks(set.z_len)) {
        unpack_signed(set.gamma1, bytes, z);
        if dsa::reaches(kernels, z, set.gamma1 - set.beta).declassify() {
            return Err(Error::SignatureEncoding);
        }
        dsa::transform(kernels, z);
    }
    sample::challenge(kernels, set, commitment, &mut vector[set.columns]);
    let (mut rows, mut key_hash) = (vec![Poly::default(); set.rows * stride], [0; 64]);
    let beside = Some((SHAKE256.of([public_key]), &mut key_hash[..]));
    let shape = (set.columns, stride);
    matrix::sample_vartime(kernels, seed, dsa::accept_vartime, &mut rows, shape, beside);

    let mut w1 = vec![0; set.rows * set.w1_len];
    let (mut low, mut high) = (Poly::default(), Poly::default());
    for (i, (row, hints)) in rows.chunks_mut(stride).zip(hints).enumerate() {
        let t1 = &mut row[set.columns];
        bits::unpack(&t1_bytes[i * T1_LEN..][..T1_LEN], t1);
        t1.iter_mut().for_each(|x| *x = -(*x << T0_BITS));
        dsa::transform(kernels, t1);
        multiply(kernels, row, &vector, &mut low);
        set.rounding.decompose(kernels, &mut low, &mut high);
        // Algorithm 40.
        for at in hints.iter().map(|&at| usize::from(at)) {
            let step = if low[at] > 0 { 1 } else { -1 };
            high[at] = (high[at] + step).rem_euclid(set.rounding.steps);
        }
        bits::pack(&high, &mut w1[i * set.w1_len..][..set.w1_len]);
    }
    let (mu, mut expected) = (representative(kernels, &key_hash, message), [0; 64]);
    SHAKE256.of([&mu, &w1]).write(kernels, &mut expected);
    (expected.starts_with(commitment).then_some(())).ok_or(Error::BadSignature)
}
