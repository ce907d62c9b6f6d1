//! Single cryptographic operations, timed by the CPU clock of their thread.

use std::error::Error;
use std::fmt;
use std::hint::black_box;
use std::time::Duration;

use ecc_core::{Backend, Curve, Domain, OsRandom, SHA256, SecretKey, x25519};
use rsa_core::{Padding, dh};
use tls_classic::RecordCost;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Group, KeyType, Suite};
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, thread_cpu_time};

use super::{Keys, Sample, generic};
use crate::results::Metric;

/// The bytes that one [`Operation::Cipher`] or [`Operation::Mac`] covers.
pub(crate) const RECORD_BYTES: usize = 16 << 10;
/// As long as a TLS premaster secret.
const MESSAGE: [u8; 48] = [7; 48];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Sign(KeyType),
    Verify(KeyType),
    Encrypt(KeyType),
    Decrypt(KeyType),
    GenerateKey(Exchange),
    Agree(Exchange),
    /// A server's whole part in a hybrid exchange.
    Respond(Group),
    /// ECDH on a binary curve that is given by its parameters, not by its name.
    GenericAgree(Curve),
    Cipher(Suite),
    Mac(Suite),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exchange {
    Group(Group),
    /// The 1024-bit finite field, which has no name in TLS.
    Dh1024,
}

pub(crate) type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;
type Work = Box<dyn FnMut() -> Fallible<()>>;

impl Operation {
    pub(crate) fn ecdh(curve: Curve) -> Self {
        Self::Agree(Exchange::Group(Group::Ec(curve)))
    }

    pub(super) fn sample(
        self,
        limit: Backend,
        time: Duration,
        cores: &[usize],
        keys: &mut Keys,
    ) -> Result<Sample, Failure> {
        let key = match self {
            Self::Sign(key) | Self::Verify(key) | Self::Encrypt(key) | Self::Decrypt(key) => {
                Some(keys.key(key)?)
            }
            _ => None,
        };
        let measure = || -> Fallible<Sample> {
            if !cores.is_empty() {
                tool_support::pin_to_cores(cores)?;
            }
            let mut work = limit.limit(|| self.prepare(key)).0?;
            let (microseconds, used) = limit.limit(|| time_each(&mut work, time));
            let mut sample = Sample::of([(Metric::Operation, microseconds?)]);
            if !matches!(self, Self::Cipher(_) | Self::Mac(_)) {
                sample.label("backend", used);
            }
            Ok(sample)
        };
        // A thread of its own, so that the pinning ends with it.
        match std::thread::scope(|scope| scope.spawn(measure).join()) {
            Ok(sample) => sample.map_err(Failure::failed),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }

    fn prepare(self, key: Option<PrivateKey>) -> Fallible<Work> {
        Ok(match (self, key) {
            (Self::Sign(_), Some(key)) => work(move || key.sign(Padding::Pkcs1, SHA256, &MESSAGE)),
            (Self::Verify(_), Some(key)) => {
                let (public, signature) = (
                    key.public_key(),
                    key.sign(Padding::Pkcs1, SHA256, &MESSAGE)?,
                );
                work(move || public.verify(Padding::Pkcs1, SHA256, &MESSAGE, &signature))
            }
            (Self::Encrypt(_), Some(PrivateKey::Rsa(key))) => {
                work(move || key.public_key().encrypt_pkcs1(&MESSAGE, &mut OsRandom))
            }
            (Self::Decrypt(_), Some(PrivateKey::Rsa(key))) => decryption(key)?,
            (Self::GenerateKey(exchange), _) => exchange.key_generation()?,
            (Self::Agree(exchange), _) => exchange.agreement()?,
            (Self::Respond(group), _) => {
                let group = provided(group)?;
                let share = group.start()?.pub_key().to_vec();
                work(move || group.start_and_complete(&share))
            }
            (Self::GenericAgree(curve), _) => ecdh(generic::twin(curve)?)?,
            (Self::Cipher(suite), _) => on_records(suite, RecordCost::cipher)?,
            (Self::Mac(suite), _) => on_records(suite, |cost, record| cost.mac(record))?,
            _ => return Err(format!("there is no operation `{self}`").into()),
        })
    }
}

impl Exchange {
    fn key_generation(self) -> Fallible<Work> {
        Ok(match self {
            Self::Group(Group::Ec(curve)) => {
                work(move || ecc_core::EphemeralSecret::generate(curve, &mut OsRandom))
            }
            Self::Group(group) => {
                let group = provided(group)?;
                work(move || group.start())
            }
            Self::Dh1024 => {
                let group = tls_classic::dh_1024();
                work(move || dh::EphemeralSecret::generate(&group, &mut OsRandom))
            }
        })
    }

    fn agreement(self) -> Fallible<Work> {
        let group = match self {
            Self::Group(Group::Ec(curve)) => return ecdh(curve),
            Self::Group(Group::X25519) => {
                let own = x25519::StaticSecret::generate(&mut OsRandom)?;
                let peer = x25519::StaticSecret::generate(&mut OsRandom)?.public_key();
                return Ok(work(move || own.diffie_hellman(&peer)));
            }
            Self::Dh1024 => tls_classic::dh_1024(),
            Self::Group(Group::Ffdhe2048) => dh::Group::ffdhe2048(),
            Self::Group(Group::Ffdhe3072) => dh::Group::ffdhe3072(),
            Self::Group(Group::Ffdhe4096) => dh::Group::ffdhe4096(),
            Self::Group(Group::Ffdhe6144) => dh::Group::ffdhe6144(),
            Self::Group(Group::Ffdhe8192) => dh::Group::ffdhe8192(),
            Self::Group(group) => return Err(format!("{group} is not Diffie-Hellman").into()),
        };
        let own = dh::StaticSecret::generate(&group, &mut OsRandom)?;
        let peer = dh::EphemeralSecret::generate(&group, &mut OsRandom)?;
        Ok(work(move || own.diffie_hellman(peer.public_key())))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sign(key) => write!(f, "{key} sign"),
            Self::Verify(key) => write!(f, "{key} verify"),
            Self::Encrypt(key) => write!(f, "{key} encrypt"),
            Self::Decrypt(key) => write!(f, "{key} decrypt"),
            Self::GenerateKey(exchange) => write!(f, "{exchange} keygen"),
            Self::Agree(exchange) => write!(f, "{exchange} agree"),
            Self::Respond(group) => write!(f, "{group} respond"),
            Self::GenericAgree(curve) => write!(f, "{} generic agree", curve.name()),
            Self::Cipher(_) => f.write_str("cipher"),
            Self::Mac(_) => f.write_str("mac"),
        }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(group) => group.fmt(f),
            Self::Dh1024 => f.write_str("dh1024"),
        }
    }
}

/// Microseconds for one call. The batches grow, since reading the clock is a system call.
fn time_each(work: &mut Work, time: Duration) -> Fallible<f64> {
    work()?;
    let started = thread_cpu_time();
    let mut count = 0u64;
    loop {
        let batch = 1 + count / 8;
        (0..batch).try_for_each(|_| work())?;
        count += batch;
        let spent = thread_cpu_time() - started;
        if spent >= time {
            return Ok(1e6 * spent.as_secs_f64() / count as f64);
        }
    }
}

fn work<T, E: Error + Send + Sync + 'static>(
    mut once: impl FnMut() -> Result<T, E> + 'static,
) -> Work {
    Box::new(move || {
        black_box(once()?);
        Ok(())
    })
}

fn decryption(key: std::sync::Arc<rsa_core::PrivateKey>) -> Fallible<Work> {
    let ciphertext = key.public_key().encrypt_pkcs1(&MESSAGE, &mut OsRandom)?;
    Ok(Box::new(move || {
        let mut plain = [0; MESSAGE.len()];
        key.decrypt_pkcs1_exact(&ciphertext, &mut plain, &mut OsRandom)?;
        if plain == MESSAGE {
            Ok(())
        } else {
            Err("decryption gave the wrong message".into())
        }
    }))
}

fn ecdh<C: Domain + 'static>(curve: C) -> Fallible<Work> {
    let own = SecretKey::generate(curve.clone(), &mut OsRandom)?;
    let peer = SecretKey::generate(curve, &mut OsRandom)?;
    Ok(work(move || own.diffie_hellman(peer.public_key())))
}

fn on_records(suite: Suite, step: fn(&mut RecordCost, &mut [u8])) -> Fallible<Work> {
    let (mut cost, mut record) = (RecordCost::new(suite)?, vec![0; RECORD_BYTES]);
    Ok(Box::new(move || {
        step(&mut cost, black_box(&mut record));
        Ok(())
    }))
}

fn provided(group: Group) -> Fallible<&'static dyn rustls::crypto::SupportedKxGroup> {
    let provider = ProviderBuilder::new()
        .allow_legacy(true)
        .groups([group])
        .build()?;
    Ok(*provider
        .kx_groups
        .first()
        .ok_or("the provider has no group")?)
}
