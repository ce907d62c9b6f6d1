//! Diffie-Hellman in all its forms: curves, X25519 and finite fields.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ecc_core::{Curve, OsRandom, x25519};
use rsa_core::dh;
use tls_suites::catalogue::Group;
use zeroize::Zeroizing;

use crate::channel::Channel;
use crate::connection::Negotiated;
use crate::error::{Alert, Error, Result, ensure};
use crate::trace::{Action, Algorithm};
use crate::wire::{NAMED_CURVE, Reader, Writer};

pub(crate) type Premaster = Zeroizing<Vec<u8>>;

const BAD_SHARE: Error =
    Alert::ILLEGAL_PARAMETER.because("the peer's public value is not in the agreed group");
const MAX_DH_BITS: usize = 8192;
const MAX_REUSED_KEYS: usize = 32;

/// The 1024-bit group of RFC 2409, section 6.2, for
/// [`ServerConfig::dh_parameters`](crate::ServerConfig::dh_parameters). It is too small to protect
/// anything, and is here because most servers once used one of its size.
pub fn dh_1024() -> dh::Group {
    static GROUP: LazyLock<dh::Group> = LazyLock::new(|| {
        let prime = hex::decode(
            "ffffffffffffffffc90fdaa22168c234c4c6628b80dc1cd129024e088a67cc74\
             020bbea63b139b22514a08798e3404ddef9519b3cd3a431b302b0a6df25f1437\
             4fe1356d6d51c245e485b576625e7ec6f44c42e9a637ed6b0bff5cb6f406b7ed\
             ee386bfb5a899fa5ae9f24117c4b1fe649286651ece65381ffffffffffffffff",
        )
        .expect("hexadecimal");
        // The prime is safe, so the order is the prime shifted down by a bit.
        let order: Vec<u8> = (std::iter::once(&0).chain(&prime).zip(&prime))
            .map(|(above, byte)| above << 7 | byte >> 1)
            .collect();
        dh::Group::from_parameters(&prime, &[2], Some(&order)).expect("a valid group")
    });
    GROUP.clone()
}

/// Where two sides agree on a secret.
#[derive(Clone, PartialEq)]
pub(crate) enum Domain {
    Curve(Curve),
    X25519,
    /// With its name, if it has one.
    Field(dh::Group, Option<Group>),
}

impl Domain {
    /// `None` for a group of TLS 1.3 alone.
    pub(crate) fn named(group: Group) -> Option<Self> {
        let field = match group {
            Group::Ec(curve) => return Some(Self::Curve(curve)),
            Group::X25519 => return Some(Self::X25519),
            Group::Ffdhe2048 => dh::Group::ffdhe2048(),
            Group::Ffdhe3072 => dh::Group::ffdhe3072(),
            Group::Ffdhe4096 => dh::Group::ffdhe4096(),
            Group::Ffdhe6144 => dh::Group::ffdhe6144(),
            Group::Ffdhe8192 => dh::Group::ffdhe8192(),
            _ => return None,
        };
        Some(Self::Field(field, Some(group)))
    }

    pub(crate) fn field(field: dh::Group) -> Self {
        let name = (format!("ffdhe{}", field.bits()).parse().ok()).filter(
            |&name| matches!(Self::named(name), Some(Self::Field(known, _)) if known == field),
        );
        Self::Field(field, name)
    }

    /// Reads the `ServerDHParams` up to the public value (RFC 5246, section 7.4.3).
    pub(crate) fn read_field(fields: &mut Reader<'_>, min_bits: usize) -> Result<Self> {
        let p = strip_zeros(fields.filled::<2>()?);
        let g = strip_zeros(fields.filled::<2>()?);
        let bits = 8 * p.len() - p.first().map_or(0, |top| top.leading_zeros() as usize);
        let reason = "the server's DH prime is smaller than this client allows";
        ensure(bits >= min_bits, Alert::INSUFFICIENT_SECURITY, reason)?;
        let reason = "the server's DH parameters are malformed, or not of 1024 to 8192 bits";
        ensure(bits <= MAX_DH_BITS, Alert::ILLEGAL_PARAMETER, reason)?;
        if bits == 1024 && (p, g) == (dh_1024().p(), dh_1024().g()) {
            return Ok(Self::Field(dh_1024(), None));
        }
        dh::Group::from_parameters(p, g, None)
            .map(Self::field)
            .map_err(|_| Alert::ILLEGAL_PARAMETER.because(reason))
    }

    /// Reads the `ECParameters` (RFC 4492, section 5.4).
    pub(crate) fn read_curve(fields: &mut Reader<'_>, offered: &[Group]) -> Result<Self> {
        let (form, id) = (fields.u8()?, fields.u16()?);
        (offered.iter())
            .find(|group| form == NAMED_CURVE && group.id() == id && !group.is_finite_field())
            .and_then(|&group| Self::named(group))
            .ok_or(
                Alert::ILLEGAL_PARAMETER.because("the server chose a curve that was not offered"),
            )
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if let Self::Field(field, _) = self {
            out.vector::<2>(field.p());
            out.vector::<2>(field.g());
        } else if let Some(group) = self.group() {
            out.push(NAMED_CURVE);
            out.u16(group.id());
        }
    }

    pub(crate) fn read_public<'a>(&self, fields: &mut Reader<'a>) -> Result<&'a [u8]> {
        match self {
            Self::Field(..) => fields.filled::<2>(),
            _ => fields.filled::<1>(),
        }
    }

    pub(crate) fn describe(&self, negotiated: &mut Negotiated) {
        negotiated.group = self.group();
        if let Self::Field(field, _) = self {
            negotiated.dh_bits = Some(field.bits());
        }
    }

    fn group(&self) -> Option<Group> {
        match self {
            Self::Curve(curve) => Some(Group::Ec(*curve)),
            Self::X25519 => Some(Group::X25519),
            Self::Field(_, name) => *name,
        }
    }

    fn algorithm(&self) -> Algorithm {
        match self {
            Self::Curve(curve) => Algorithm::Group(Group::Ec(*curve)),
            Self::X25519 => Algorithm::Group(Group::X25519),
            Self::Field(field, name) => name.map_or(Algorithm::Dh(field.bits()), Algorithm::Group),
        }
    }
}

/// Our key in a [`Domain`]: an ephemeral one, or the certificate's for static ECDH.
pub(crate) struct KeyShare {
    pub(crate) domain: Domain,
    secret: Secret,
}

enum Secret {
    Curve(Arc<ecc_core::SecretKey>),
    X25519(x25519::StaticSecret),
    Field(dh::StaticSecret),
    /// In a field of unknown order a peer's value cannot be validated, so the key serves once.
    SingleUse(Vec<u8>, Mutex<Option<dh::EphemeralSecret>>),
}

impl KeyShare {
    pub(crate) fn of_certificate(key: Arc<ecc_core::SecretKey>) -> Self {
        Self {
            domain: Domain::Curve(key.curve()),
            secret: Secret::Curve(key),
        }
    }

    pub(crate) fn write_public(&self, out: &mut Vec<u8>) {
        match &self.secret {
            Secret::Curve(key) => out.vector::<1>(&key.public_key().to_uncompressed()),
            Secret::X25519(key) => out.vector::<1>(&key.public_key()),
            Secret::Field(key) => out.vector::<2>(key.public_key()),
            Secret::SingleUse(public, _) => out.vector::<2>(public),
        }
    }

    /// Validates the peer's public value, and computes the premaster secret.
    pub(crate) fn agree(&self, peer: &[u8], channel: &mut Channel) -> Result<Premaster> {
        channel.note_operation(Action::Agree, self.domain.algorithm());
        let secret = match &self.secret {
            // A point off the curve or of small order would give away a key that is used again.
            Secret::Curve(key) => ecc_core::PublicKey::from_sec1_bytes(key.curve(), peer)
                .and_then(|peer| key.diffie_hellman(&peer))
                .map(|shared| shared.as_bytes().to_vec())
                .ok(),
            Secret::X25519(key) => (peer.try_into().ok())
                .and_then(|peer| key.diffie_hellman(peer).ok())
                .map(|shared| shared.as_bytes().to_vec()),
            // RFC 5246, section 8.1.2.
            Secret::Field(key) => (key.diffie_hellman(peer).ok())
                .map(|shared| strip_zeros(shared.as_bytes()).to_vec()),
            Secret::SingleUse(_, key) => (key.lock().ok())
                .and_then(|mut key| key.take()?.diffie_hellman(peer).ok())
                .map(|shared| strip_zeros(shared.as_bytes()).to_vec()),
        };
        secret.map(Zeroizing::new).ok_or(BAD_SHARE)
    }

    /// The same for the key in the server's certificate, which was validated when it was read.
    pub(crate) fn agree_with_certificate(
        &self,
        peer: &ecc_core::PublicKey,
        channel: &mut Channel,
    ) -> Result<Premaster> {
        channel.note_operation(Action::Agree, self.domain.algorithm());
        let Secret::Curve(key) = &self.secret else {
            return Err(BAD_SHARE);
        };
        let shared = key.diffie_hellman(peer).map_err(|_| BAD_SHARE)?;
        Ok(Zeroizing::new(shared.as_bytes().to_vec()))
    }

    fn generate(domain: Domain, channel: &mut Channel) -> Result<Self> {
        channel.note_operation(Action::GenerateKey, domain.algorithm());
        let rng = &mut OsRandom;
        let secret = match &domain {
            Domain::Curve(curve) => ecc_core::SecretKey::generate(*curve, rng)
                .map(|key| Secret::Curve(key.into()))
                .map_err(Error::local),
            Domain::X25519 => x25519::StaticSecret::generate(rng)
                .map(Secret::X25519)
                .map_err(Error::local),
            Domain::Field(field, _) => dh::StaticSecret::generate(field, rng)
                .map(Secret::Field)
                .or_else(|_| {
                    dh::EphemeralSecret::generate(field, rng)
                        .map(|key| Secret::SingleUse(key.public_key().to_vec(), Some(key).into()))
                })
                .map_err(Error::local),
        }?;
        Ok(Self { domain, secret })
    }
}

/// The ephemeral keys that a configuration's connections share, one for each domain.
#[derive(Clone, Default)]
pub(crate) struct ReusedKeys(Arc<Mutex<Vec<DatedKey>>>);

type DatedKey = (Instant, Arc<KeyShare>);

impl ReusedKeys {
    /// A key younger than `lifetime`, or a new one.
    pub(crate) fn get(
        &self,
        domain: Domain,
        lifetime: Option<Duration>,
        channel: &mut Channel,
    ) -> Result<Arc<KeyShare>> {
        let Some(lifetime) = lifetime else {
            return KeyShare::generate(domain, channel).map(Arc::new);
        };
        let mut keys = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        keys.retain(|(made, _)| made.elapsed() < lifetime);
        if let Some((_, key)) = keys.iter().find(|(_, key)| key.domain == domain) {
            return Ok(key.clone());
        }
        let key = Arc::new(KeyShare::generate(domain, channel)?);
        if keys.len() < MAX_REUSED_KEYS && !matches!(key.secret, Secret::SingleUse(..)) {
            keys.push((Instant::now(), key.clone()));
        }
        Ok(key)
    }
}

fn strip_zeros(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|&&byte| byte == 0).count()..]
}
