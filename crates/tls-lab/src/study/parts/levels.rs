//! The two suites and three levels of the web transactions paper.

use ecc_core::Curve;
use loadgen::Reuse;
use tls_suites::catalogue::{Engine, KeyType, Suite, Version};

use crate::render::figure;
use crate::rig::{Chain, Content, Fetch, Operation, Setup};

pub(super) const SETTING: &str = "TLS_RSA_WITH_RC4_128_SHA against TLS_ECDH_ECDSA_WITH_RC4_128_SHA \
    over TLS 1.0, as in the paper, both on the classic engine.";

/// The median page of the paper's survey.
pub(super) const MEDIAN_PAGE: u64 = 30 << 10;

/// Keys of equal strength.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) rsa: Key,
    pub(super) ecc: Key,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    Rsa(usize),
    Ecc(Curve),
}

pub(super) const LEVELS: [Level; 3] = [
    Level::new(1024, Curve::Secp160r1),
    Level::new(1536, Curve::Secp192r1),
    Level::new(2048, Curve::Secp224r1),
];
pub(super) const LOWEST: Level = LEVELS[0];
pub(super) const HIGHEST: Level = LEVELS[2];

pub(super) fn keys() -> impl Iterator<Item = Key> {
    LEVELS.into_iter().flat_map(Level::keys)
}

/// The shopping cart: a new session for every three fetches.
pub(super) fn cart() -> Reuse {
    reuse((2, 3))
}

pub(super) fn reuse((resumed, of): (u64, u64)) -> Reuse {
    Reuse::new(resumed, of).expect("the study's shares are at most 1")
}

/// A figure of the paper's, which gives only some.
pub(super) fn published(value: Option<f64>) -> String {
    match value {
        Some(value) if value < 1000.0 => value.to_string(),
        value => figure(value.unwrap_or(f64::NAN)),
    }
}

impl Level {
    pub(super) const fn new(rsa_bits: usize, curve: Curve) -> Self {
        Self {
            rsa: Key::Rsa(rsa_bits),
            ecc: Key::Ecc(curve),
        }
    }

    pub(super) fn keys(self) -> [Key; 2] {
        [self.rsa, self.ecc]
    }

    /// Such as `1024/160`.
    pub(super) fn name(self) -> String {
        format!("{}/{}", self.rsa.bits(), self.ecc.bits())
    }
}

impl Key {
    pub(super) fn bits(self) -> usize {
        match self {
            Self::Rsa(bits) => bits,
            Self::Ecc(curve) => curve.field_bits(),
        }
    }

    pub(super) fn family(self) -> &'static str {
        if matches!(self, Self::Rsa(_)) {
            "RSA"
        } else {
            "ECC"
        }
    }

    /// As the paper writes it.
    pub(super) fn name(self) -> String {
        format!("{}-{}", self.family(), self.bits())
    }

    pub(super) fn key_type(self) -> KeyType {
        match self {
            Self::Rsa(bits) => KeyType::Rsa(bits),
            Self::Ecc(curve) => KeyType::Ec(curve),
        }
    }

    /// The server's one public-key operation in a full handshake.
    pub(super) fn operation(self) -> Operation {
        match self {
            Self::Rsa(_) => Operation::Decrypt(self.key_type()),
            Self::Ecc(curve) => Operation::ecdh(curve),
        }
    }

    pub(super) fn fetch(self, bytes: u64) -> Fetch {
        let suite = match self {
            Self::Rsa(_) => Suite::TLS_RSA_WITH_RC4_128_SHA,
            Self::Ecc(_) => Suite::TLS_ECDH_ECDSA_WITH_RC4_128_SHA,
        };
        let setup = Setup::new(
            Engine::Classic,
            Version::Tls10,
            suite,
            Chain::server(self.key_type()),
            None,
        );
        Fetch::new(setup, Content::File(bytes))
    }
}
