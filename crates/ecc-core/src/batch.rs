//! Several independent key exchanges at once, in vector lanes.

use core::array::from_fn;

use limbs::registers::Scrub;
use pk_common::Random;
use zeroize::Zeroizing;

use crate::scalar::{self, Secret};
use crate::{Domain, EphemeralSecret, Error, PublicKey, SecretKey, SharedSecret};

/// How many operations a batch function does at once.
pub const BATCH: usize = limbs::prime::lanes::BATCH;

/// Batches gain on P-256 and P-384, on x86-64 with AVX2 or AVX-512. Elsewhere they do one
/// operation after another.
///
/// ```
/// use ecc_core::{BATCH, Curve, EphemeralSecret, OsRandom, SecretKey};
///
/// let peer = SecretKey::generate(Curve::P256, &mut OsRandom)?;
/// let secrets = EphemeralSecret::generate_batch(Curve::P256, &mut OsRandom)?;
/// let expected = peer.diffie_hellman(secrets[0].public_key())?;
/// let [first, ..] = EphemeralSecret::diffie_hellman_batch(secrets, [peer.public_key(); BATCH]);
/// assert_eq!(first?.as_bytes(), expected.as_bytes());
/// # Ok::<(), ecc_core::Error>(())
/// ```
impl<C: Domain> EphemeralSecret<C> {
    /// Draws [`BATCH`] independent keys.
    pub fn generate_batch(curve: C, rng: &mut dyn Random) -> Result<[Self; BATCH], Error> {
        let _scrub = Scrub;
        let group = curve.group();
        let mut scalars: [Secret; BATCH] = Default::default();
        for scalar in &mut scalars {
            *scalar = scalar::random(group.order(), rng)?;
        }
        let points = group
            .multiply_base_batch(from_fn(|i| &*scalars[i]))
            .unwrap_or_else(|| from_fn(|i| group.multiply_base(&scalars[i])));
        Ok(from_fn(|i| {
            Self(SecretKey {
                scalar: scalars[i].clone(),
                public: PublicKey {
                    curve: curve.clone(),
                    point: points[i],
                },
            })
        }))
    }

    /// [`Self::diffie_hellman`] of each secret with its peer. One that fails spoils no other.
    pub fn diffie_hellman_batch(
        secrets: [Self; BATCH],
        peers: [&PublicKey<C>; BATCH],
    ) -> [Result<SharedSecret, Error>; BATCH] {
        let _scrub = Scrub;
        let curve = &peers[0].curve;
        let on_one_curve =
            (secrets.iter().map(Self::public_key).chain(peers)).all(|key| key.curve == *curve);
        let shared = on_one_curve.then(|| {
            let scalars = from_fn(|i| &*secrets[i].0.scalar);
            let points = curve
                .group()
                .multiply_batch(scalars, peers.map(|peer| &peer.point))?;
            Some(Zeroizing::new(points.map(|point| point.x)))
        });
        match shared.flatten() {
            Some(x) => from_fn(|i| {
                Ok(SharedSecret::from_coordinate(
                    &x[i],
                    curve.group().field_len(),
                ))
            }),
            None => from_fn(|i| secrets[i].0.diffie_hellman(peers[i])),
        }
    }
}
