//! Key exchange in each group of the catalogue.

mod batch;
mod elliptic;
mod finite_field;
mod hybrid;
mod ml_kem;
mod pool;
mod reuse;

use std::time::Duration;

use rustls::crypto::SupportedKxGroup;
use rustls::{Error, PeerMisbehaved, ProtocolVersion};
use zeroize::Zeroize as _;

use crate::catalogue::{Curve, Group, Version};
use crate::interner::Interner;
pub use batch::WaitingShare;
use elliptic::EllipticGroup;
use finite_field::FiniteFieldGroup;
use hybrid::{HybridGroup, Order};
use ml_kem::MlKem;

/// Where the ephemeral keys of elliptic curves come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KeySource {
    Fresh,
    Pooled,
    Reused(Duration),
}

pub(crate) fn group(group: Group, source: KeySource) -> &'static dyn SupportedKxGroup {
    static HYBRIDS: Interner<(Group, KeySource), HybridGroup> = Interner::new();
    if let Some((classical, kem, order)) = hybrid(group) {
        let classical = elliptic(classical, source);
        return HYBRIDS.get(&(group, source), || HybridGroup {
            group,
            classical,
            kem,
            order,
        });
    }
    match group {
        Group::MlKem768 => &MlKem::Level3,
        Group::MlKem1024 => &MlKem::Level5,
        Group::X25519 | Group::Ec(_) | Group::BrainpoolP256r1Tls13 => elliptic(group, source),
        Group::Ffdhe2048 => &FiniteFieldGroup::FFDHE2048,
        Group::Ffdhe3072 => &FiniteFieldGroup::FFDHE3072,
        Group::Ffdhe4096 => &FiniteFieldGroup::FFDHE4096,
        Group::Ffdhe6144 => &FiniteFieldGroup::FFDHE6144,
        Group::Ffdhe8192 => &FiniteFieldGroup::FFDHE8192,
        Group::X25519MlKem768 | Group::SecP256r1MlKem768 | Group::SecP384r1MlKem1024 => {
            unreachable!("{group} is a hybrid")
        }
    }
}

/// A hybrid group's curve and KEM, and which comes first in its shares.
fn hybrid(group: Group) -> Option<(Group, MlKem, Order)> {
    match group {
        Group::X25519MlKem768 => Some((Group::X25519, MlKem::Level3, Order::KemFirst)),
        Group::SecP256r1MlKem768 => Some((Group::P256, MlKem::Level3, Order::CurveFirst)),
        Group::SecP384r1MlKem1024 => Some((Group::P384, MlKem::Level5, Order::CurveFirst)),
        _ => None,
    }
}

const INVALID_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);

fn elliptic(group: Group, source: KeySource) -> &'static EllipticGroup {
    static GROUPS: Interner<(Group, KeySource), EllipticGroup> = Interner::new();
    GROUPS.get(&(group, source), || EllipticGroup::new(group, source))
}

fn usable(group: Group, version: ProtocolVersion) -> bool {
    Version::from_id(version.into()).is_some_and(|version| group.versions().contains(&version))
}

/// The length of a share on `curve`, or on X25519.
fn share_len(curve: Option<Curve>) -> usize {
    curve.map_or(32, |curve| 1 + 2 * curve.field_len())
}

/// Takes the last key, and wipes the bytes that moving it out leaves behind.
fn pop_and_wipe<T>(keys: &mut Vec<T>) -> Option<T> {
    let key = keys.pop()?;
    keys.spare_capacity_mut()[0].zeroize();
    Some(key)
}

/// Making a key can fail in no other way.
fn no_randomness<E>(_: E) -> Error {
    Error::FailedToGetRandomBytes
}
