//! Single operations, called as rustls calls them. Any failure is a bug, and panics.

use std::array::from_fn;
use std::hint::black_box;
use std::time::Duration;

use ecc_core::{BATCH, EphemeralSecret, OsRandom, x25519};
use pki::Identity;
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use tls_suites::catalogue::{Group, KeyType, SignatureScheme, Version};
use tls_suites::keys::{Padding, PrivateKey, PublicKey, SHA256};
use tool_support::thread_cpu_time;

use crate::work::{Runner, key_der};

pub(crate) fn exchange(provider: &CryptoProvider) -> Runner {
    let group = provider.kx_groups[0];
    let shares = shares(group);
    repeat(move |input| {
        group
            .start_and_complete(&shares[input])
            .expect("a valid share")
    })
}

pub(crate) fn agree(provider: &CryptoProvider) -> Runner {
    let group = provider.kx_groups[0];
    let shares = shares(group);
    Box::new(move |count| {
        let keys = Vec::from_iter((0..count).map(|_| group.start().expect("randomness")));
        cpu_time(|| {
            for (key, share) in keys.into_iter().zip(shares.iter().cycle()) {
                black_box(key.complete(share).expect("a valid share"));
            }
        })
    })
}

pub(crate) fn batch_exchange(group: Group) -> Runner {
    let provider = crate::Library::Ours.provider_for(group);
    let shares = shares(provider.expect("a default group").kx_groups[0]);
    repeat_batch(move |inputs| {
        let shares = inputs.map(|input| &shares[input][..]);
        exchange_batch(group, shares).expect("randomness and valid shares");
    })
}

pub(crate) fn batch_sign(key: &PrivateKey) -> Option<Runner> {
    let PrivateKey::Rsa(key) = key.clone() else {
        return None;
    };
    Some(repeat_batch(move |inputs| {
        let digests = inputs.map(|input| SHA256.digest(&[&message(input)]));
        for signature in key.sign_digest_batch(Padding::Pss, SHA256, &digests, &mut OsRandom) {
            black_box(signature.expect("a good key"));
        }
    }))
}

pub(crate) fn sign(provider: &CryptoProvider, identity: &Identity) -> Option<Runner> {
    let key = provider
        .key_provider
        .load_private_key(key_der(identity))
        .ok()?;
    let offered = [scheme(identity.key().key_type()).id().into()];
    key.choose_scheme(&offered)?;
    Some(repeat(move |input| {
        let signer = key.choose_scheme(&offered).expect("it was chosen above");
        signer.sign(&message(input)).expect("a good key")
    }))
}

pub(crate) fn verify(provider: &CryptoProvider, key: &PrivateKey) -> Option<Runner> {
    let scheme = scheme(key.key_type());
    let mut mapping = provider.signature_verification_algorithms.mapping.iter();
    let verifier = mapping.find(|(id, _)| *id == scheme.id().into())?.1[0];
    let public_key = match key.public_key() {
        PublicKey::Ec(key) => key.to_uncompressed(),
        PublicKey::Ed25519(key) => key.to_bytes().to_vec(),
        PublicKey::Rsa(key) => key.to_pkcs1_der(),
        PublicKey::MlDsa(key) => key.as_bytes().to_vec(),
        PublicKey::RsaPss(..) | PublicKey::Dsa(_) => return None,
    };
    let sign = |input| {
        key.sign_scheme(scheme, &message(input))
            .expect("a good key")
    };
    let signatures = Vec::from_iter((0..INPUTS).map(sign));
    Some(repeat(move |input| {
        let verified = verifier.verify_signature(&public_key, &message(input), &signatures[input]);
        verified.expect("a valid signature");
    }))
}

pub(crate) fn cpu_time(work: impl FnOnce()) -> Duration {
    let start = thread_cpu_time();
    work();
    thread_cpu_time() - start
}

/// Inputs take turns, so that the branch predictor cannot learn a variable-time verification.
const INPUTS: usize = 64;

/// A runner that calls `operation` with the number of each input in turn.
fn repeat<T>(operation: impl Fn(usize) -> T + 'static) -> Runner {
    let mut inputs = (0..INPUTS).cycle();
    Box::new(move |count| {
        let inputs = inputs.by_ref().take(count as usize);
        cpu_time(|| inputs.for_each(|input| drop(black_box(operation(input)))))
    })
}

/// Like [`repeat`] for whole batches, with the time scaled to the count that was asked for.
fn repeat_batch(operation: impl Fn([usize; BATCH]) + 'static) -> Runner {
    let mut batches = repeat(move |first| operation(from_fn(|lane| (first + lane) % INPUTS)));
    Box::new(move |count| {
        let rounded_up = count.div_ceil(BATCH as u64).max(1);
        batches(rounded_up).mul_f64(count as f64 / (rounded_up * BATCH as u64) as f64)
    })
}

fn shares(group: &dyn SupportedKxGroup) -> Vec<Vec<u8>> {
    let share = |_| group.start().expect("randomness").pub_key().to_vec();
    (0..INPUTS).map(share).collect()
}

fn exchange_batch(group: Group, shares: [&[u8]; BATCH]) -> Result<(), ecc_core::Error> {
    let secrets = if let Some(curve) = group.curve() {
        let read = |share| ecc_core::PublicKey::from_sec1_bytes(curve, share).expect("a point");
        let keys = EphemeralSecret::generate_batch(curve, &mut OsRandom)?;
        black_box(
            keys.each_ref()
                .map(|key| key.public_key().to_uncompressed()),
        );
        EphemeralSecret::diffie_hellman_batch(keys, shares.map(read).each_ref())
    } else {
        let peers = shares.map(|share| share.try_into().expect("32 bytes"));
        let keys = x25519::EphemeralSecret::generate_batch(&mut OsRandom)?;
        black_box(keys.each_ref().map(|key| key.public_key()));
        x25519::EphemeralSecret::diffie_hellman_batch(keys, peers)
    };
    black_box(secrets)
        .into_iter()
        .try_for_each(|secret| secret.map(drop))
}

/// As long as what a TLS 1.3 server signs.
fn message(input: usize) -> [u8; 130] {
    [input as u8; 130]
}

/// The scheme of TLS 1.3, but PKCS#1 v1.5 for small RSA keys, which is what `openssl speed` times.
fn scheme(key: KeyType) -> SignatureScheme {
    if key.legacy_reason().is_some() {
        return SignatureScheme::RsaPkcs1Sha256;
    }
    let mut schemes = SignatureScheme::all();
    let scheme = schemes.find(|scheme| scheme.accepts_key(key, Version::Tls13));
    scheme.expect("a key of TLS 1.3")
}
