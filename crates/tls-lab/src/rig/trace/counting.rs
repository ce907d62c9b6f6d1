//! Wrappers that note each public-key operation that rustls asks for.

use std::cell::RefCell;
use std::sync::Arc;

use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, NamedGroup, SignatureAlgorithm, SignatureScheme};
use tls_suites::catalogue::{Group, KeyType};

use crate::rig::{Exchange, Operation};

/// The one type of key and the one group that the wrappers are used with.
pub(super) const KEY: KeyType = KeyType::P256;
pub(super) const GROUP: Group = Group::X25519;

thread_local! {
    static DONE: RefCell<Vec<Operation>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Counted<T>(T);

type Verifier = &'static dyn SignatureVerificationAlgorithm;

/// The operations on this thread since the last call.
pub(super) fn take() -> Vec<Operation> {
    DONE.take()
}

/// rustls wants its algorithms to live for ever, so this leaks a few hundred bytes.
pub(super) fn provider(mut provider: CryptoProvider) -> CryptoProvider {
    for group in &mut provider.kx_groups {
        *group = Box::leak(Box::new(Counted(*group)));
    }
    let wrap = |all: &[Verifier]| -> &'static [Verifier] {
        let wrapped = all
            .iter()
            .map(|one| Box::leak(Box::new(Counted(*one))) as Verifier);
        wrapped.collect::<Vec<_>>().leak()
    };
    let algorithms = &mut provider.signature_verification_algorithms;
    algorithms.all = wrap(algorithms.all);
    let mapping = algorithms
        .mapping
        .iter()
        .map(|(scheme, all)| (*scheme, wrap(all)));
    algorithms.mapping = mapping.collect::<Vec<_>>().leak();
    provider
}

pub(super) fn key(key: Arc<dyn SigningKey>) -> Arc<dyn SigningKey> {
    Arc::new(Counted(key))
}

fn note(operation: Operation) {
    DONE.with_borrow_mut(|done| done.push(operation));
}

impl SupportedKxGroup for Counted<&'static dyn SupportedKxGroup> {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        note(Operation::GenerateKey(Exchange::Group(GROUP)));
        Ok(Box::new(Counted(self.0.start()?)))
    }

    fn name(&self) -> NamedGroup {
        self.0.name()
    }
}

impl ActiveKeyExchange for Counted<Box<dyn ActiveKeyExchange>> {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        note(Operation::Agree(Exchange::Group(GROUP)));
        self.0.complete(peer)
    }

    fn pub_key(&self) -> &[u8] {
        self.0.pub_key()
    }

    fn group(&self) -> NamedGroup {
        self.0.group()
    }
}

impl SignatureVerificationAlgorithm for Counted<Verifier> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        note(Operation::Verify(KEY));
        self.0.verify_signature(key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

impl SigningKey for Counted<Arc<dyn SigningKey>> {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        Some(Box::new(Counted(self.0.choose_scheme(offered)?)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}

impl Signer for Counted<Box<dyn Signer>> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        note(Operation::Sign(KEY));
        self.0.sign(message)
    }

    fn scheme(&self) -> SignatureScheme {
        self.0.scheme()
    }
}
