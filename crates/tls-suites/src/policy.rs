//! Which keys and signatures a provider accepts, from its user and from peers alike.

use std::ops::RangeInclusive;

use crate::catalogue::{Curve, KeyType, SignatureScheme};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Policy {
    /// In order of preference.
    pub(crate) schemes: Vec<SignatureScheme>,
    pub(crate) curves: Vec<Curve>,
    pub(crate) rsa_bits: RangeInclusive<usize>,
}

impl Policy {
    /// The safe key types, with these schemes.
    pub(crate) fn new(schemes: Vec<SignatureScheme>) -> Self {
        Self {
            schemes,
            curves: vec![Curve::P256, Curve::P384, Curve::P521],
            rsa_bits: 2048..=8192,
        }
    }

    pub(crate) fn accept(&mut self, key_type: KeyType) {
        match key_type {
            KeyType::Ec(curve) if !self.curves.contains(&curve) => self.curves.push(curve),
            KeyType::Rsa(bits) | KeyType::RsaPss(bits) => {
                self.rsa_bits = bits.min(*self.rsa_bits.start())..=bits.max(*self.rsa_bits.end());
            }
            KeyType::Ec(_) | KeyType::Ed25519 | KeyType::MlDsa(_) | KeyType::Dsa(_) => {}
        }
    }

    pub(crate) fn accepts(&self, key_type: KeyType) -> bool {
        match key_type {
            KeyType::Ec(curve) => self.curves.contains(&curve),
            KeyType::Ed25519 | KeyType::MlDsa(_) => true,
            KeyType::Rsa(bits) | KeyType::RsaPss(bits) => self.rsa_bits.contains(&bits),
            KeyType::Dsa(_) => false,
        }
    }
}

pub(crate) fn default_schemes() -> Vec<SignatureScheme> {
    SignatureScheme::all()
        .filter(|scheme| scheme.legacy_reason().is_none())
        .filter(|&scheme| scheme != SignatureScheme::EcdsaBrainpoolP256r1Sha256)
        .collect()
}
