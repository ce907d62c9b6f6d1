//! ML-KEM (FIPS 203), from libcrux. The client makes the key and the server encapsulates to it.

use libcrux_ml_kem::{mlkem768, mlkem1024};
use pk_common::{OsRandom, Random as _};
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, ProtocolVersion};
use zeroize::{Zeroize as _, Zeroizing};

use super::{INVALID_SHARE, no_randomness};

/// A parameter set, by its NIST security category.
#[derive(Clone, Copy, Debug)]
pub(super) enum MlKem {
    /// ML-KEM-768.
    Level3,
    /// ML-KEM-1024.
    Level5,
}

pub(super) type KemSecret = Zeroizing<[u8; 32]>;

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

impl MlKem {
    /// A private key, and the public key that is the client's share.
    pub(super) fn generate(self) -> Result<(DecapsulationKey, Vec<u8>), Error> {
        let seed = random()?;
        with_module!(self, kem => {
            let (mut private, public) = kem::generate_key_pair(*seed).into_parts();
            let bytes = Zeroizing::new(private.as_slice().to_vec());
            private[0..].zeroize();
            Ok((DecapsulationKey { kem: self, bytes }, public.as_slice().to_vec()))
        })
    }

    /// The secret, and the ciphertext that is the server's share.
    pub(super) fn encapsulate(self, public: &[u8]) -> Result<(KemSecret, Vec<u8>), Error> {
        with_module!(self, kem => {
            let public = public.try_into().map_err(|_| INVALID_SHARE)?;
            // FIPS 203, 7.2: every coefficient must be reduced.
            if !kem::validate_public_key(&public) {
                return Err(INVALID_SHARE);
            }
            let (ciphertext, secret) = kem::encapsulate(&public, *random()?);
            Ok((secret.into(), ciphertext.as_slice().to_vec()))
        })
    }
}

pub(super) struct DecapsulationKey {
    kem: MlKem,
    /// libcrux's own type is not wiped on drop.
    bytes: Zeroizing<Vec<u8>>,
}

impl DecapsulationKey {
    pub(super) fn decapsulate(self, ciphertext: &[u8]) -> Result<KemSecret, Error> {
        with_module!(self.kem, kem => {
            let ciphertext = ciphertext.try_into().map_err(|_| INVALID_SHARE)?;
            let mut private = self.bytes[..].try_into().expect("`generate` made it");
            let secret = kem::decapsulate(&private, &ciphertext);
            private[0..].zeroize();
            Ok(secret.into())
        })
    }
}

impl SupportedKxGroup for MlKem {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let (key, share) = self.generate()?;
        Ok(Box::new(Exchange { key, share }))
    }

    fn start_and_complete(&self, peer: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (secret, share) = self.encapsulate(peer)?;
        Ok(CompletedKeyExchange {
            group: self.name(),
            pub_key: share,
            secret: secret[..].into(),
        })
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn name(&self) -> NamedGroup {
        match self {
            Self::Level3 => NamedGroup::MLKEM768,
            Self::Level5 => NamedGroup::MLKEM1024,
        }
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

struct Exchange {
    key: DecapsulationKey,
    share: Vec<u8>,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.key.decapsulate(peer)?[..].into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn group(&self) -> NamedGroup {
        self.key.kem.name()
    }
}

fn random<const N: usize>() -> Result<Zeroizing<[u8; N]>, Error> {
    let mut bytes = Zeroizing::new([0; N]);
    OsRandom.fill(&mut *bytes).map_err(no_randomness)?;
    Ok(bytes)
}
