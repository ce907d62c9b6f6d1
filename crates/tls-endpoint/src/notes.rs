//! What the engines' callbacks learn of one handshake.
//!
//! Verifiers, keys and session stores serve many connections, and the engines do not tell them
//! which one is calling. They are called synchronously, though, so a connection lays its notes out
//! on the thread for as long as its engine runs.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::SystemTime;

use pki::{Certificate, Identity};
use rustls::sign::{CertifiedKey, Signer, SigningKey};
use tls_suites::catalogue::{KeyType, SignatureScheme};

use crate::Error;

#[derive(Default)]
pub(crate) struct Notes {
    /// Our key and how it signed.
    pub(crate) own: Signature,
    pub(crate) peer: Signature,
    /// The peer's certificate, until its signature on the handshake is checked.
    pub(crate) leaf: Option<Certificate>,
    /// The key of each signature that was checked, the handshake's last.
    pub(crate) verified: Vec<KeyType>,
    /// When the first certificate in the peer's path expires.
    pub(crate) peer_expiry: Option<SystemTime>,
    /// The Unix time at which the session that is being resumed ends.
    pub(crate) resumed_end: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Signature {
    pub(crate) key_type: Option<KeyType>,
    pub(crate) scheme: Option<SignatureScheme>,
}

thread_local! {
    static CURRENT: RefCell<Notes> = RefCell::default();
}

impl Notes {
    /// Runs an engine, whose callbacks find these notes through [`with`].
    pub(crate) fn during<T>(&mut self, run: impl FnOnce() -> T) -> T {
        with(|current| std::mem::swap(current, self));
        let result = run();
        with(|current| std::mem::swap(current, self));
        result
    }
}

pub(crate) fn with<T>(act: impl FnOnce(&mut Notes) -> T) -> T {
    CURRENT.with_borrow_mut(act)
}

/// The identity as rustls takes it, with a key that notes each signature.
pub(crate) fn certified_key(identity: &Identity) -> Result<CertifiedKey, Error> {
    let mut certified = identity.certified_key().map_err(Error::new)?;
    certified.key = Arc::new(Noting(certified.key, identity.key().key_type()));
    Ok(certified)
}

#[derive(Debug)]
struct Noting<T>(T, KeyType);

impl SigningKey for Noting<Arc<dyn SigningKey>> {
    fn choose_scheme(&self, offered: &[rustls::SignatureScheme]) -> Option<Box<dyn Signer>> {
        Some(Box::new(Noting(self.0.choose_scheme(offered)?, self.1)))
    }

    fn algorithm(&self) -> rustls::SignatureAlgorithm {
        self.0.algorithm()
    }
}

impl Signer for Noting<Box<dyn Signer>> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        with(|notes| {
            notes.own = Signature {
                key_type: Some(self.1),
                scheme: SignatureScheme::from_id(self.scheme().into()),
            };
            // Only a full handshake signs, so a session that was looked up has been passed over.
            notes.resumed_end = None;
        });
        self.0.sign(message)
    }

    fn scheme(&self) -> rustls::SignatureScheme {
        self.0.scheme()
    }
}
