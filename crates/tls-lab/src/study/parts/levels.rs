//! The two suites and three levels of the web transactions paper.

use ecc_core::Curve;
use loadgen::Reuse;
use tls_suites::catalogue::{Engine, KeyType, Suite, Version};

use crate::render::Colour;
use crate::rig::{Chain, Content, Fetch, Operation, Setup};

/// The median page of the paper's survey.
pub(in crate::study) const MEDIAN_PAGE: u64 = 30 << 10;

/// Keys of equal strength.
#[derive(Clone, Copy)]
pub(in crate::study) struct Level {
    pub(in crate::study) rsa: Key,
    pub(in crate::study) ecc: Key,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::study) enum Key {
    Rsa(usize),
    Ecc(Curve),
}

/// How many connections resume a session.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::study) enum Share {
    None,
    /// The paper's shopping cart: two of three.
    Cart,
    /// Its financial institution: seven of eight.
    Bank,
    All,
}

pub(super) const LEVELS: [Level; 3] = [
    Level::new(1024, Curve::Secp160r1),
    Level::new(1536, Curve::Secp192r1),
    Level::new(2048, Curve::Secp224r1),
];
pub(super) const LOWEST: Level = LEVELS[0];
pub(in crate::study) const HIGHEST: Level = LEVELS[2];

pub(super) fn keys() -> impl Iterator<Item = Key> {
    LEVELS.into_iter().flat_map(Level::keys)
}

impl Share {
    pub(super) const ALL: [Self; 4] = [Self::None, Self::Cart, Self::Bank, Self::All];

    pub(super) fn reuse(self) -> Reuse {
        let (resumed, of) = match self {
            Self::None => (0, 1),
            Self::Cart => (2, 3),
            Self::Bank => (7, 8),
            Self::All => (1, 1),
        };
        Reuse::new(resumed, of).expect("each share is at most 1")
    }

    /// As the paper writes it.
    pub(super) fn percent(self) -> &'static str {
        match self {
            Self::None => "0",
            Self::Cart => "66",
            Self::Bank => "87.5",
            Self::All => "100",
        }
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

    pub(super) fn name(self) -> String {
        format!("{} / {}", self.rsa.name(), self.ecc.name())
    }
}

impl Key {
    pub(super) fn bits(self) -> usize {
        match self {
            Self::Rsa(bits) => bits,
            Self::Ecc(curve) => curve.field_bits(),
        }
    }

    /// As the paper writes it.
    pub(in crate::study) fn name(self) -> String {
        match self {
            Self::Rsa(bits) => format!("RSA-{bits}"),
            Self::Ecc(curve) => format!("ECC-{}", curve.field_bits()),
        }
    }

    pub(in crate::study) fn colour(self) -> Colour {
        Colour::of_key(self.key_type())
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

    pub(super) fn fetch(self, bytes: u64, share: Share) -> Fetch {
        let suite = match self {
            Self::Rsa(_) => Suite::TLS_RSA_WITH_RC4_128_SHA,
            Self::Ecc(_) => Suite::TLS_ECDH_ECDSA_WITH_RC4_128_SHA,
        };
        let chain = Chain::server(self.key_type());
        let setup = Setup::new(Engine::Classic, Version::Tls10, suite, chain, None);
        Fetch {
            reuse: share.reuse(),
            ..Fetch::new(setup, Content::File(bytes))
        }
    }
}
