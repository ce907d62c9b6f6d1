//! ML-KEM (FIPS 203). The client makes the key and the server encapsulates to it.

use pq_core::ml_kem::{self, Level};
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, ProtocolVersion};
use zeroize::Zeroizing;

use super::INVALID_SHARE;
use crate::random::BlockRandom;

/// A parameter set, by its NIST security category.
#[derive(Clone, Copy, Debug)]
pub(super) enum MlKem {
    /// ML-KEM-768.
    Level3,
    /// ML-KEM-1024.
    Level5,
}

pub(super) type KemSecret = Zeroizing<[u8; 32]>;

impl MlKem {
    /// A private key, and the public key that is the client's share.
    pub(super) fn generate(self) -> Result<(DecapsulationKey, Vec<u8>), Error> {
        let key = ml_kem::DecapsulationKey::generate(self.level(), &mut BlockRandom);
        let key = key.map_err(refusal)?;
        let share = key.public_key().to_vec();
        Ok((DecapsulationKey(key), share))
    }

    /// The secret, and the ciphertext that is the server's share.
    pub(super) fn encapsulate(self, public: &[u8]) -> Result<(KemSecret, Vec<u8>), Error> {
        let (secret, ciphertext) =
            ml_kem::encapsulate(self.level(), public, &mut BlockRandom).map_err(refusal)?;
        Ok((Zeroizing::new(*secret.as_bytes()), ciphertext))
    }

    fn level(self) -> Level {
        match self {
            Self::Level3 => Level::L768,
            Self::Level5 => Level::L1024,
        }
    }
}

/// A private key for one handshake.
pub(super) struct DecapsulationKey(ml_kem::DecapsulationKey);

impl DecapsulationKey {
    pub(super) fn decapsulate(self, ciphertext: &[u8]) -> Result<KemSecret, Error> {
        let secret = self.0.decapsulate(ciphertext).map_err(refusal)?;
        Ok(Zeroizing::new(*secret.as_bytes()))
    }
}

fn refusal(error: pq_core::Error) -> Error {
    match error {
        pq_core::Error::Random => Error::FailedToGetRandomBytes,
        _ => INVALID_SHARE,
    }
}

impl SupportedKxGroup for MlKem {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let (key, share) = self.generate()?;
        Ok(Box::new(Exchange {
            kem: *self,
            key,
            share,
        }))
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
    kem: MlKem,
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
        self.kem.name()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_the_wrong_length_or_with_a_large_coefficient_is_invalid() {
        for kem in [MlKem::Level3, MlKem::Level5] {
            let (_, mut public) = kem.generate().unwrap();
            public[..2].fill(0xff);
            assert_eq!(kem.encapsulate(&public).err(), Some(INVALID_SHARE));
            for length in [0, 1087, 1089, 1183, 1185, 1567, 1569] {
                let ((key, _), share) = (kem.generate().unwrap(), vec![0; length]);
                assert_eq!(key.decapsulate(&share).err(), Some(INVALID_SHARE));
                assert_eq!(kem.encapsulate(&share).err(), Some(INVALID_SHARE));
            }
        }
    }
}
