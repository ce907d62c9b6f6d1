//! ML-KEM-768 and ML-KEM-1024 (FIPS 203).

#[cfg(test)]
mod tests;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use limbs::ct::{Mask, declassify};
use limbs::lattice::kem::{self, Multiplier, Poly, Q};
use limbs::lattice::{Buffer, Kernels, bits};
use limbs::registers::Scrub;
use pk_common::Random;
use zeroize::Zeroizing;

use crate::error::{Error, check_length};
use crate::matrix;
use crate::sponge::{self, Job, SHA3_256, SHA3_512, SHAKE256, byte};

/// A parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// ML-KEM-768.
    L768,
    /// ML-KEM-1024.
    L1024,
}

/// The length of a polynomial in a public key.
const POLY_LEN: usize = 32 * 12;
const MAX_RANK: usize = 4;

impl Level {
    /// The length of a public key.
    pub const fn public_key_len(self) -> usize {
        self.rank() * POLY_LEN + 32
    }

    /// The length of a ciphertext.
    pub const fn ciphertext_len(self) -> usize {
        match self {
            Self::L768 => 3 * self.u_len() + 32 * 4,
            Self::L1024 => 4 * self.u_len() + 32 * 5,
        }
    }

    const fn rank(self) -> usize {
        match self {
            Self::L768 => 3,
            Self::L1024 => 4,
        }
    }

    /// The length of each polynomial of a ciphertext but the last.
    const fn u_len(self) -> usize {
        match self {
            Self::L768 => 32 * 10,
            Self::L1024 => 32 * 11,
        }
    }
}

/// The secret that both sides end with. Wiped on drop.
pub struct SharedSecret(Zeroizing<[u8; 32]>);

impl SharedSecret {
    /// The secret, which is uniform.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for SharedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSecret").finish_non_exhaustive()
    }
}

/// Makes a secret, and the ciphertext that carries it to the owner of `public_key` (algorithm 20).
pub fn encapsulate(
    level: Level,
    public_key: &[u8],
    rng: &mut dyn Random,
) -> Result<(SharedSecret, Vec<u8>), Error> {
    let _scrub = Scrub;
    check_length("public key", public_key, level.public_key_len())?;
    let (kernels, rank) = (Kernels::detect(), level.rank());
    let (t, seed) = public_key.split_at(rank * POLY_LEN);
    let mut key_hash = [0; 32];
    let beside = (SHA3_256.of([public_key]), &mut key_hash[..]);
    let mut key = EncryptionKey::sample(kernels, level, seed, Some(beside));
    key.transpose();
    let mut values = [0; 256];
    for (poly, bytes) in key.rows[rank * rank..].iter_mut().zip(t.chunks(POLY_LEN)) {
        bits::unpack(bytes, &mut values);
        (poly.iter_mut().zip(&values)).for_each(|(x, &value)| *x = value as i16);
        if poly.iter().fold(0, |largest, &x| x.max(largest)) >= Q {
            return Err(Error::CoefficientOutOfRange);
        }
    }
    let mut message = Buffer::default();
    rng.fill(&mut message.0)?;
    let (secret, mut ciphertext) = key.encapsulate(kernels, &message, &key_hash);
    declassify(&mut ciphertext[..]);
    Ok((secret, ciphertext))
}

/// A private key. It is wiped on drop, and its secrets are on the heap, so a move copies none.
pub struct DecapsulationKey {
    encryption: EncryptionKey,
    public_key: Vec<u8>,
    s: Vec<Poly>,
    rejection_seed: Box<Buffer<u8, 32>>,
}

impl DecapsulationKey {
    /// A new key (algorithm 19).
    pub fn generate(level: Level, rng: &mut dyn Random) -> Result<Self, Error> {
        let _scrub = Scrub;
        let (kernels, rank) = (Kernels::detect(), level.rank());
        let [mut d_and_z, mut seeds]: [Buffer<u8, 64>; 2] = Default::default();
        rng.fill(&mut d_and_z.0)?;
        let (d, z) = d_and_z.split_at(32);
        SHA3_512.of([d, byte(rank)]).write(kernels, &mut seeds.0);
        let (matrix_seed, noise_seed) = seeds.split_at_mut(32);
        // The public key ends with it.
        declassify(matrix_seed);

        let mut encryption = EncryptionKey::sample(kernels, level, matrix_seed, None);
        let mut noise = Noise::default();
        noise.draw(kernels, noise_seed, 2 * rank);
        let mut s = vec![Poly::default(); rank];
        let mut multipliers = vec![Multiplier::default(); rank];
        let (mut split, mut product) = (Poly::default(), Poly::default());
        for (i, (s, multiplier)) in s.iter_mut().zip(&mut multipliers).enumerate() {
            noise.transform(kernels, i, &mut split);
            multiplier.set(kernels, &split);
            kem::order_sum(kernels, &Poly::default(), &split, s);
        }
        let mut public_key = vec![0; level.public_key_len()];
        let (matrix, t) = encryption.rows.split_at_mut(rank * rank);
        for (i, (t, bytes)) in t
            .iter_mut()
            .zip(public_key.chunks_mut(POLY_LEN))
            .enumerate()
        {
            kem::dot(kernels, &matrix[i * rank..], &multipliers, &mut product);
            noise.transform(kernels, rank + i, &mut split);
            kem::order_sum(kernels, &product, &split, t);
            bits::pack(&t.map(i32::from), bytes);
        }
        public_key[rank * POLY_LEN..].copy_from_slice(matrix_seed);
        declassify(&mut public_key[..]);
        encryption.transpose();
        let mut rejection_seed = Box::<Buffer<u8, 32>>::default();
        rejection_seed.copy_from_slice(z);
        Ok(Self {
            encryption,
            public_key,
            s,
            rejection_seed,
        })
    }

    /// The encapsulation key, in the standard's encoding.
    pub fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    /// The secret that `ciphertext` carries (algorithm 21). A forged one of the right length gives
    /// an unrelated secret, and no error.
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<SharedSecret, Error> {
        let _scrub = Scrub;
        let (kernels, level) = (Kernels::detect(), self.encryption.level);
        check_length("ciphertext", ciphertext, level.ciphertext_len())?;
        // The key's hash has waited until now, to share its permutations with the ciphertext's.
        let jobs = [
            SHA3_256.of([&self.public_key]),
            SHAKE256.of([&self.rejection_seed[..], ciphertext]),
        ];
        let mut hashes = Buffer::<u8, 64>::default();
        sponge::write_each(kernels, &mut jobs.into_iter(), 32, &mut hashes.0);
        let (key_hash, rejection) = hashes.split_at(32);

        let mut message = Buffer::default();
        self.decrypt(kernels, ciphertext, &mut message);
        let (mut secret, mut again) = self.encryption.encapsulate(kernels, &message, key_hash);
        let difference = (again.iter().zip(ciphertext)).fold(0, |seen, (a, b)| seen | (a ^ b));
        again.fill(0);
        zeroize::optimization_barrier(&again[..]);
        let is_genuine = Mask::is_zero(limbs::ct::opaque(difference.into()));
        for (byte, &rejection) in secret.0.iter_mut().zip(rejection) {
            *byte = is_genuine.select((*byte).into(), rejection.into()) as u8;
        }
        Ok(secret)
    }

    /// Algorithm 15.
    fn decrypt(&self, kernels: Kernels, ciphertext: &[u8], message: &mut [u8; 32]) {
        let level = self.encryption.level;
        let (u, v) = ciphertext.split_at(level.rank() * level.u_len());
        let mut multipliers = vec![Multiplier::default(); level.rank()];
        let mut poly = Poly::default();
        for (multiplier, bytes) in multipliers.iter_mut().zip(u.chunks(level.u_len())) {
            poly.fill(0);
            kem::add_decompressed(kernels, bytes, &mut poly);
            kem::transform(kernels, &mut poly);
            multiplier.set(kernels, &poly);
        }
        kem::dot(kernels, &self.s, &multipliers, &mut poly);
        kem::transform_back(kernels, &mut poly);
        poly.iter_mut().for_each(|x| *x = x.wrapping_neg());
        kem::add_decompressed(kernels, v, &mut poly);
        kem::compress(kernels, &poly, message);
    }
}

impl fmt::Debug for DecapsulationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("DecapsulationKey"))
            .field("level", &self.encryption.level)
            .finish_non_exhaustive()
    }
}

/// A public key as encryption needs it: the transpose of the matrix, with t as one more row.
struct EncryptionKey {
    level: Level,
    rows: Vec<Poly>,
}

impl EncryptionKey {
    /// The matrix alone, and not yet transposed.
    fn sample(
        kernels: Kernels,
        level: Level,
        seed: &[u8],
        beside: Option<(Job<'_>, &mut [u8])>,
    ) -> Self {
        let rank = level.rank();
        let mut rows = vec![Poly::default(); (rank + 1) * rank];
        let (matrix, shape) = (&mut rows[..rank * rank], (rank, rank));
        matrix::sample_vartime(kernels, seed, kem::accept_vartime, matrix, shape, beside);
        Self { level, rows }
    }

    fn transpose(&mut self) {
        let rank = self.level.rank();
        for row in 0..rank {
            (0..row).for_each(|column| self.rows.swap(row * rank + column, column * rank + row));
        }
    }

    /// Algorithms 17 and 14.
    fn encapsulate(
        &self,
        kernels: Kernels,
        message: &[u8; 32],
        key_hash: &[u8],
    ) -> (SharedSecret, Vec<u8>) {
        let (level, rank) = (self.level, self.level.rank());
        let mut seeds = Buffer::<u8, 64>::default();
        (SHA3_512.of([message, key_hash])).write(kernels, &mut seeds.0);
        let mut secret = SharedSecret(Zeroizing::default());
        secret.0.copy_from_slice(&seeds[..32]);

        let (mut noise, mut poly) = (Noise::default(), Poly::default());
        noise.draw(kernels, &seeds[32..], 2 * rank + 1);
        let mut y = vec![Multiplier::default(); rank];
        for (i, y) in y.iter_mut().enumerate() {
            noise.transform(kernels, i, &mut poly);
            y.set(kernels, &poly);
        }
        let mut ciphertext = vec![0; level.ciphertext_len()];
        // The short chunk at the end is v.
        for (i, bytes) in ciphertext.chunks_mut(level.u_len()).enumerate() {
            kem::dot(kernels, &self.rows[i * rank..], &y, &mut poly);
            kem::transform_back(kernels, &mut poly);
            noise.add(kernels, rank + i, &mut poly);
            if i == rank {
                kem::add_decompressed(kernels, message, &mut poly);
            }
            kem::compress(kernels, &poly, bytes);
        }
        (secret, ciphertext)
    }
}

/// The bytes behind all the small polynomials of one operation. They are written in place,
/// since a move would leave a copy that nothing wipes.
#[derive(Default)]
struct Noise(Buffer<u8, { 128 * (2 * MAX_RANK + 1) }>);

impl Noise {
    fn draw(&mut self, kernels: Kernels, seed: &[u8], count: usize) {
        let mut jobs = (0..count).map(|i| SHAKE256.of([seed, byte(i)]));
        sponge::write_each(kernels, &mut jobs, 128, &mut self.0[..]);
    }

    fn add(&self, kernels: Kernels, index: usize, poly: &mut Poly) {
        kem::add_noise(kernels, &self.0.as_chunks().0[index], poly);
    }

    fn transform(&self, kernels: Kernels, index: usize, split: &mut Poly) {
        split.fill(0);
        self.add(kernels, index, split);
        kem::transform(kernels, split);
    }
}
