//! ML-KEM-768 from graviola, which is up to three times as fast as libcrux's where it runs.

use graviola::key_agreement::mlkem768::{Ciphertext, DecapKey, EncapKey};
use rustls::Error;
use zeroize::{Zeroize as _, Zeroizing};

use super::{DecapsulationKey, KemSecret, Library};
use crate::exchange::{INVALID_SHARE, no_randomness};

/// Proof that the CPU has the instructions without which graviola panics.
pub(super) struct Graviola(());

impl Graviola {
    pub(super) fn detect() -> Option<&'static Self> {
        graviola::util::is_cpu_supported().then_some(&Self(()))
    }
}

impl Library for Graviola {
    fn generate(&self) -> Result<(DecapsulationKey, Vec<u8>), Error> {
        // Not a box, since moving the key out of one would free its bytes unwiped.
        let mut slot = vec![DecapKey::generate().map_err(no_randomness)?];
        let public = slot[0].encapsulation_key().as_bytes().to_vec();
        let key = Box::new(move |ciphertext: &[u8]| {
            let ciphertext: [u8; _] = ciphertext.try_into().map_err(|_| INVALID_SHARE)?;
            let private = slot.pop().expect("it is used once");
            slot.spare_capacity_mut()[0].zeroize();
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
