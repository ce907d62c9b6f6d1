//! ECDHE and ML-KEM at once. Shares and secrets are those of the two, one after the other.

use std::fmt;

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::FfdheGroup;
use rustls::{Error, NamedGroup, ProtocolVersion};

use super::elliptic::{EllipticGroup, Secret};
use super::ml_kem::{DecapsulationKey, MlKem};
use super::{INVALID_SHARE, share_len, usable};
use crate::catalogue::Group;

#[derive(Clone, Copy)]
pub(super) struct HybridGroup {
    pub(super) group: Group,
    pub(super) classical: &'static EllipticGroup,
    pub(super) kem: MlKem,
    pub(super) order: Order,
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    CurveFirst,
    KemFirst,
}

impl HybridGroup {
    fn join(&self, curve: &[u8], kem: &[u8]) -> Vec<u8> {
        match self.order {
            Order::CurveFirst => [curve, kem].concat(),
            Order::KemFirst => [kem, curve].concat(),
        }
    }

    fn split<'a>(&self, share: &'a [u8]) -> Result<(&'a [u8], &'a [u8]), Error> {
        self.order.split(self.classical.group, share)
    }
}

impl Order {
    /// The curve's part of a share, and the rest, whose length ML-KEM checks.
    pub(super) fn split(self, classical: Group, share: &[u8]) -> Result<(&[u8], &[u8]), Error> {
        let curve_len = share_len(classical.curve());
        let kem_len = share.len().checked_sub(curve_len).ok_or(INVALID_SHARE)?;
        Ok(match self {
            Self::CurveFirst => share.split_at(curve_len),
            Self::KemFirst => (&share[kem_len..], &share[..kem_len]),
        })
    }
}

impl SupportedKxGroup for HybridGroup {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let curve_key = self.classical.secret()?;
        let (kem_key, kem_share) = self.kem.generate()?;
        Ok(Box::new(Exchange {
            group: *self,
            share: self.join(&curve_key.share(), &kem_share),
            curve_key,
            kem_key,
        }))
    }

    fn start_and_complete(&self, peer: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (curve_peer, kem_peer) = self.split(peer)?;
        let (kem_secret, kem_share) = self.kem.encapsulate(kem_peer)?;
        let (curve_share, curve_secret) = self.classical.answer(curve_peer)?;
        Ok(CompletedKeyExchange {
            group: self.name(),
            pub_key: self.join(&curve_share, &kem_share),
            secret: self.join(curve_secret.secret_bytes(), &*kem_secret).into(),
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

impl fmt::Debug for HybridGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.group.name())
    }
}

struct Exchange {
    group: HybridGroup,
    share: Vec<u8>,
    curve_key: Secret,
    kem_key: DecapsulationKey,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let (curve_peer, kem_peer) = self.group.split(peer)?;
        let kem_secret = self.kem_key.decapsulate(kem_peer)?;
        let curve_secret = self.curve_key.agree(curve_peer)?;
        let secret = self.group.join(curve_secret.as_bytes(), &*kem_secret);
        Ok(secret.into())
    }

    /// Lets a client offer the curve's share by itself too, at no cost.
    fn hybrid_component(&self) -> Option<(NamedGroup, &[u8])> {
        let (curve_share, _) = self.group.split(&self.share).ok()?;
        Some((self.group.classical.name(), curve_share))
    }

    fn complete_hybrid_component(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.curve_key.agree(peer)?.as_bytes().into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn group(&self) -> NamedGroup {
        self.group.name()
    }
}
