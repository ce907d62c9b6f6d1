//! ECDHE on X25519 and the named curves.

use std::fmt;
use std::sync::Arc;

use ecc_core::{EphemeralSecret, PublicKey, SecretKey, x25519};
use pk_common::OsRandom;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, ProtocolVersion};

use super::batch::{self, Answer};
use super::reuse::Reused;
use super::{INVALID_SHARE, KeySource, no_randomness, pool, usable};
use crate::catalogue::{Curve, Group};
use crate::random::BlockRandom;

pub(super) struct EllipticGroup {
    pub(super) group: Group,
    source: KeySource,
    reused: Reused<LastingSecret>,
}

impl EllipticGroup {
    pub(super) fn new(group: Group, source: KeySource) -> Self {
        Self {
            group,
            source,
            reused: Reused::new(),
        }
    }

    /// A server's whole side of an exchange.
    pub(super) fn answer(&self, peer: &[u8]) -> Answer {
        if !matches!(self.source, KeySource::Reused(_))
            && let Some(answer) = batch::answer(self.group, peer)
        {
            return answer;
        }
        if matches!(self.source, KeySource::Fresh) {
            return answer_afresh(self.group.curve(), peer);
        }
        let secret = self.secret()?;
        Ok((secret.share(), secret.agree(peer)?.as_bytes().into()))
    }

    pub(super) fn secret(&self) -> Result<Secret, Error> {
        let rng = &mut BlockRandom;
        let secret = match (self.source, self.group.curve()) {
            (KeySource::Reused(lifetime), curve) => {
                let make = || LastingSecret::generate(curve);
                self.reused.get(lifetime, make).map(Secret::Lasting)
            }
            (KeySource::Pooled, None) => pool::x25519().map(Secret::X25519),
            (KeySource::Pooled, Some(Curve::P256)) => pool::p256().map(Secret::Curve),
            (_, None) => x25519::EphemeralSecret::generate(rng).map(Secret::X25519),
            (_, Some(curve)) => EphemeralSecret::generate(curve, rng).map(Secret::Curve),
        };
        secret.map_err(no_randomness)
    }
}

fn answer_afresh(curve: Option<Curve>, peer: &[u8]) -> Answer {
    let rng = &mut BlockRandom;
    let answer = match curve {
        None => x25519::EphemeralSecret::answer(peer.try_into().map_err(|_| INVALID_SHARE)?, rng)
            .map(|(ours, secret)| (ours.to_vec(), secret)),
        Some(curve) => EphemeralSecret::answer(&point(curve, peer)?, rng)
            .map(|(ours, secret)| (ours.to_uncompressed(), secret)),
    };
    match answer {
        Ok((ours, secret)) => Ok((ours, secret.as_bytes().into())),
        Err(error @ ecc_core::Error::Random) => Err(no_randomness(error)),
        Err(_) => Err(INVALID_SHARE),
    }
}

impl SupportedKxGroup for EllipticGroup {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let secret = self.secret()?;
        Ok(Box::new(Exchange {
            name: self.name(),
            share: secret.share(),
            secret,
        }))
    }

    fn start_and_complete(&self, peer: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (pub_key, secret) = self.answer(peer)?;
        Ok(CompletedKeyExchange {
            group: self.name(),
            pub_key,
            secret,
        })
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn name(&self) -> NamedGroup {
        self.group.id().into()
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        usable(self.group, version)
    }
}

impl fmt::Debug for EllipticGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.group.name())
    }
}

/// Our half of one exchange.
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation")]
pub(super) enum Secret {
    X25519(x25519::EphemeralSecret),
    Curve(EphemeralSecret),
    Lasting(Arc<LastingSecret>),
}

impl Secret {
    pub(super) fn share(&self) -> Vec<u8> {
        match self {
            Self::X25519(secret) => secret.public_key().to_vec(),
            Self::Curve(secret) => secret.public_key().to_uncompressed(),
            Self::Lasting(secret) => match &**secret {
                LastingSecret::X25519(secret) => secret.public_key().to_vec(),
                LastingSecret::Curve(secret) => secret.public_key().to_uncompressed(),
            },
        }
    }

    pub(super) fn agree(self, peer: &[u8]) -> Result<ecc_core::SharedSecret, Error> {
        let u_coordinate = || <&[u8; 32]>::try_from(peer).map_err(|_| INVALID_SHARE);
        let agreed = match self {
            Self::X25519(secret) => secret.diffie_hellman(u_coordinate()?),
            Self::Curve(secret) => {
                let peer = point(secret.public_key().curve(), peer)?;
                secret.diffie_hellman(&peer)
            }
            Self::Lasting(secret) => match &*secret {
                LastingSecret::X25519(secret) => secret.diffie_hellman(u_coordinate()?),
                LastingSecret::Curve(secret) => {
                    secret.diffie_hellman(&point(secret.curve(), peer)?)
                }
            },
        };
        agreed.map_err(|_| INVALID_SHARE)
    }
}

/// A key for many exchanges.
#[allow(clippy::large_enum_variant, reason = "there is one, behind an Arc")]
pub(super) enum LastingSecret {
    X25519(x25519::StaticSecret),
    Curve(SecretKey),
}

impl LastingSecret {
    fn generate(curve: Option<Curve>) -> Result<Self, ecc_core::Error> {
        match curve {
            None => x25519::StaticSecret::generate(&mut OsRandom).map(Self::X25519),
            Some(curve) => SecretKey::generate(curve, &mut OsRandom).map(Self::Curve),
        }
    }
}

struct Exchange {
    name: NamedGroup,
    share: Vec<u8>,
    secret: Secret,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.secret.agree(peer)?.as_bytes().into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn group(&self) -> NamedGroup {
        self.name
    }
}

/// RFC 8446, 4.2.8.2 and RFC 8422, 5.1.2 allow uncompressed points only.
pub(super) fn point(curve: Curve, share: &[u8]) -> Result<PublicKey, Error> {
    match share {
        [0x04, ..] => PublicKey::from_sec1_bytes(curve, share).map_err(|_| INVALID_SHARE),
        _ => Err(INVALID_SHARE),
    }
}
