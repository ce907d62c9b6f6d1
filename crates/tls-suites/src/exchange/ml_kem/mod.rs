//! ML-KEM (FIPS 203). The client makes the key and the server encapsulates to it.

mod any_cpu;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::fmt::Debug;

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, ProtocolVersion};
use zeroize::Zeroizing;

use self::any_cpu::Libcrux;

/// A parameter set, by its NIST security category.
#[derive(Clone, Copy, Debug)]
pub(super) enum MlKem {
    /// ML-KEM-768.
    Level3,
    /// ML-KEM-1024.
    Level5,
}

pub(super) type KemSecret = Zeroizing<[u8; 32]>;

/// One parameter set, as one library implements it.
pub(super) trait Library: Debug {
    /// A private key, and the public key that is the client's share.
    fn generate(&self) -> Result<(DecapsulationKey, Vec<u8>), Error>;

    /// The secret, and the ciphertext that is the server's share. Refuses a key with a
    /// coefficient that is not reduced (FIPS 203, 7.2).
    fn encapsulate(&self, public: &[u8]) -> Result<(KemSecret, Vec<u8>), Error>;
}

impl MlKem {
    /// The fastest library for this CPU.
    pub(super) fn library(self) -> &'static dyn Library {
        #[cfg(target_arch = "x86_64")]
        if let (Self::Level3, Some(tuned)) = (self, x86_64::Graviola::detect()) {
            return tuned;
        }
        match self {
            Self::Level3 => &Libcrux(Self::Level3),
            Self::Level5 => &Libcrux(Self::Level5),
        }
    }
}

/// A private key in its library's form, which is wiped whether it is used or dropped.
pub(super) struct DecapsulationKey(Box<Decapsulate>);

type Decapsulate = dyn FnOnce(&[u8]) -> Result<KemSecret, Error> + Send + Sync;

impl DecapsulationKey {
    pub(super) fn decapsulate(self, ciphertext: &[u8]) -> Result<KemSecret, Error> {
        self.0(ciphertext)
    }
}

impl SupportedKxGroup for MlKem {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let (key, share) = self.library().generate()?;
        Ok(Box::new(Exchange {
            kem: *self,
            key,
            share,
        }))
    }

    fn start_and_complete(&self, peer: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (secret, share) = self.library().encapsulate(peer)?;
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
