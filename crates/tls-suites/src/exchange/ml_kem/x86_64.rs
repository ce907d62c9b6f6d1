//! ML-KEM-768 from graviola, which is up to three times as fast as libcrux's where it runs.

use graviola::key_agreement::mlkem768::{Ciphertext, DecapKey, EncapKey};
use rustls::Error;
use zeroize::Zeroizing;

use super::{DecapsulationKey, KemSecret, Library};
use crate::exchange::{INVALID_SHARE, no_randomness, pop_and_wipe};

/// Proof that the CPU has the instructions that graviola needs.
#[derive(Debug)]
pub(super) struct Graviola(());

impl Graviola {
    pub(super) fn detect() -> Option<&'static Self> {
        // Its own check leaves out two that its sampler uses.
        let samples = is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt");
        (samples && graviola::util::is_cpu_supported()).then_some(&Self(()))
    }
}

impl Library for Graviola {
    fn generate(&self) -> Result<(DecapsulationKey, Vec<u8>), Error> {
        // Not a box, since moving the key out of one would free its bytes unwiped.
        let mut slot = vec![DecapKey::generate().map_err(no_randomness)?];
        let public = slot[0].encapsulation_key().as_bytes().to_vec();
        let key = Box::new(move |ciphertext: &[u8]| {
            let ciphertext: [u8; _] = ciphertext.try_into().map_err(|_| INVALID_SHARE)?;
            let private = pop_and_wipe(&mut slot).expect("it is used once");
            let secret = private.decaps(&Ciphertext::from(ciphertext));
            Ok(Zeroizing::new(*secret.as_ref()))
        });
        Ok((DecapsulationKey(key), public))
    }

    fn encapsulate(&self, public: &[u8]) -> Result<(KemSecret, Vec<u8>), Error> {
        let public = public.try_into().map_err(|_| INVALID_SHARE)?;
        let public = EncapKey::from_bytes(public).map_err(|_| INVALID_SHARE)?;
        let (secret, ciphertext) = public.encaps().map_err(no_randomness)?;
        Ok((
            Zeroizing::new(*secret.as_ref()),
            ciphertext.as_ref().to_vec(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use ecc_core::Backend;
    use libcrux_ml_kem::mlkem768;

    use super::*;
    use crate::exchange::ml_kem::MlKem;

    #[test]
    fn it_is_chosen_for_ml_kem_768_where_it_runs() {
        let chosen = |kem: MlKem| format!("{:?}", kem.library());
        let runs = Backend::best() >= Backend::Adx && is_x86_feature_detected!("aes");
        assert_eq!(chosen(MlKem::Level3) == "Graviola(())", runs);
        assert_eq!(chosen(MlKem::Level5), "Libcrux(Level5)");
    }

    #[test]
    #[ignore = "needs a CPU with ADX and AVX2"]
    fn a_seed_gives_the_key_and_the_rejection_secret_of_libcrux() {
        for round in 0..=255u8 {
            let seed = std::array::from_fn(|i| round.wrapping_mul(i as u8 | 1) ^ i as u8);
            let (key, pair) = (
                DecapKey::keygen_internal(&seed),
                mlkem768::generate_key_pair(seed),
            );
            assert_eq!(&key.encapsulation_key().as_bytes(), pair.pk());
            let mut bytes = *mlkem768::encapsulate(pair.public_key(), [round; 32])
                .0
                .as_slice();
            bytes[4 * usize::from(round)] ^= 1;
            let expected = mlkem768::decapsulate(pair.private_key(), &bytes.into());
            assert_eq!(key.decaps(&bytes.into()).as_ref(), &expected);
        }
    }
}
