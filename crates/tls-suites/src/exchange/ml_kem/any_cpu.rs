//! Both parameter sets on any CPU, from libcrux.

use libcrux_ml_kem::{mlkem768, mlkem1024};
use pk_common::Random as _;
use rustls::Error;
use zeroize::{Zeroize as _, Zeroizing};

use super::{DecapsulationKey, KemSecret, Library, MlKem};
use crate::exchange::{INVALID_SHARE, no_randomness};
use crate::random::BlockRandom;

#[derive(Debug)]
pub(super) struct Libcrux(pub(super) MlKem);

/// Evaluates `body` with `kem` standing for libcrux's module, since the two have no common trait.
macro_rules! with_module {
    ($level:expr, $kem:ident => $body:expr) => {
        match $level {
            MlKem::Level3 => {
                use mlkem768 as $kem;
                $body
            }
            MlKem::Level5 => {
                use mlkem1024 as $kem;
                $body
            }
        }
    };
}

impl Library for Libcrux {
    fn generate(&self) -> Result<(DecapsulationKey, Vec<u8>), Error> {
        let (level, seed) = (self.0, random()?);
        with_module!(level, kem => {
            let (mut private, public) = kem::generate_key_pair(*seed).into_parts();
            // libcrux's own type is not wiped on drop.
            let bytes = Zeroizing::new(private.as_slice().to_vec());
            private[0..].zeroize();
            let key = Box::new(move |ciphertext: &[u8]| decapsulate(level, &bytes, ciphertext));
            Ok((DecapsulationKey(key), public.as_slice().to_vec()))
        })
    }

    fn encapsulate(&self, public: &[u8]) -> Result<(KemSecret, Vec<u8>), Error> {
        with_module!(self.0, kem => {
            let public = public.try_into().map_err(|_| INVALID_SHARE)?;
            if !kem::validate_public_key(&public) {
                return Err(INVALID_SHARE);
            }
            let (ciphertext, secret) = kem::encapsulate(&public, *random()?);
            Ok((secret.into(), ciphertext.as_slice().to_vec()))
        })
    }
}

fn decapsulate(level: MlKem, private: &[u8], ciphertext: &[u8]) -> Result<KemSecret, Error> {
    with_module!(level, kem => {
        let ciphertext = ciphertext.try_into().map_err(|_| INVALID_SHARE)?;
        let mut private = private.try_into().expect("`generate` made it");
        let secret = kem::decapsulate(&private, &ciphertext);
        private[0..].zeroize();
        Ok(secret.into())
    })
}

fn random<const N: usize>() -> Result<Zeroizing<[u8; N]>, Error> {
    let mut bytes = Zeroizing::new([0; N]);
    BlockRandom.fill(&mut *bytes).map_err(no_randomness)?;
    Ok(bytes)
}
