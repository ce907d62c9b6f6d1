//! Single cryptographic operations, timed by the CPU clock of their thread.

use std::error::Error;
use std::fmt;
use std::hint::black_box;
use std::mem::take;
use std::time::Duration;

use ecc_core::{Backend, Curve, Domain, OsRandom, SHA256, SecretKey, x25519};
use rsa_core::{Padding, dh};
use tls_classic::RecordCost;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Group, KeyType, Suite};
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, allowed_cores, pin_to_cores, thread_cpu_time};

use super::{Bench, Sample, Stop, Subject, generic};
use crate::results::{Implementation, Metric};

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
    /// What is left to the client once the server has responded.
    Complete(Group),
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
/// One call, which returns the part of its CPU time that only prepared the next.
type Work = Box<dyn FnMut() -> Fallible<Duration>>;

/// An operation that is ready to be called, and the calls of this round.
struct Timed {
    work: Work,
    limit: Backend,
    used: Option<Backend>,
    cores: Vec<usize>,
    turn: Duration,
    calls: u64,
    spent: Duration,
}

impl Operation {
    pub(crate) fn ecdh(curve: Curve) -> Self {
        Self::Agree(Exchange::Group(Group::Ec(curve)))
    }

    pub(super) fn open(
        self,
        limit: Backend,
        bench: &mut Bench<'_>,
    ) -> Result<Box<dyn Subject>, Stop> {
        let key = match self {
            Self::Sign(key) | Self::Verify(key) | Self::Encrypt(key) | Self::Decrypt(key) => {
                Some(bench.keys.key(key)?)
            }
            _ => None,
        };
        let mut work = limit
            .limit(|| self.prepare(key))
            .0
            .map_err(Failure::failed)?;
        let (first, used) = limit.limit(&mut work);
        first.map_err(Failure::failed)?;
        Ok(Box::new(Timed {
            work,
            limit,
            used: (!matches!(self, Self::Cipher(_) | Self::Mac(_))).then_some(used),
            cores: bench.results.machine.server_cores.clone(),
            turn: Duration::from_secs_f64(bench.turn),
            calls: 0,
            spent: Duration::ZERO,
        }))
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
            (Self::Complete(group), _) => completion(group)?,
            (Self::GenericAgree(curve), _) => ecdh(generic::twin(curve)?)?,
            (Self::Cipher(suite), _) => on_records(suite, RecordCost::cipher)?,
            (Self::Mac(suite), _) => on_records(suite, |cost, record| cost.mac(record))?,
            _ => return Err(format!("there is no operation `{self}`").into()),
        })
    }
}

impl Subject for Timed {
    fn turn(&mut self) -> Result<(), Stop> {
        let allowed = allowed_cores();
        let pin = |cores: &[usize]| match cores {
            [] => Ok(()),
            cores => pin_to_cores(cores).map_err(Failure::failed),
        };
        pin(&self.cores)?;
        let timed = self.limit.limit(|| self.time_calls()).0;
        pin(&allowed)?;
        Ok(timed.map_err(Failure::failed)?)
    }

    fn sample(&mut self) -> Result<Sample, Stop> {
        let each = take(&mut self.spent).as_secs_f64() / take(&mut self.calls) as f64;
        let mut sample = Sample::of([(Metric::Operation, 1e6 * each)]);
        sample.labels.backend = self.used.map(Implementation::Ours).into();
        Ok(sample)
    }
}

impl Timed {
    /// The batches grow, since reading the clock is a system call.
    fn time_calls(&mut self) -> Fallible<()> {
        let (started, mut calls, mut preparing) = (thread_cpu_time(), 0, Duration::ZERO);
        loop {
            let batch = 1 + calls / 8;
            for _ in 0..batch {
                preparing += (self.work)()?;
            }
            calls += batch;
            let spent = thread_cpu_time() - started;
            if spent >= self.turn {
                (self.calls, self.spent) = (self.calls + calls, self.spent + spent - preparing);
                return Ok(());
            }
        }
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
            Self::Complete(group) => write!(f, "{group} complete"),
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

fn work<T, E: Error + Send + Sync + 'static>(
    mut once: impl FnMut() -> Result<T, E> + 'static,
) -> Work {
    Box::new(move || {
        black_box(once()?);
        Ok(Duration::ZERO)
    })
}

fn decryption(key: std::sync::Arc<rsa_core::PrivateKey>) -> Fallible<Work> {
    let ciphertext = key.public_key().encrypt_pkcs1(&MESSAGE, &mut OsRandom)?;
    Ok(Box::new(move || {
        let mut plain = [0; MESSAGE.len()];
        key.decrypt_pkcs1_exact(&ciphertext, &mut plain, &mut OsRandom)?;
        if plain == MESSAGE {
            Ok(Duration::ZERO)
        } else {
            Err("decryption gave the wrong message".into())
        }
    }))
}

/// Completing uses up the client's key, so each call first makes one and a response to it.
fn completion(group: Group) -> Fallible<Work> {
    let group = provided(group)?;
    Ok(Box::new(move || {
        let started = thread_cpu_time();
        let own = group.start()?;
        let response = group.start_and_complete(own.pub_key())?;
        let preparing = thread_cpu_time() - started;
        black_box(own.complete(&response.pub_key)?);
        Ok(preparing)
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
        Ok(Duration::ZERO)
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
