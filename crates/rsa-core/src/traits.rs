//! The `Signer` and `Verifier` traits of the RustCrypto `signature` crate.
//!
//! The traits take only a message, so a key is first bound to its scheme.
//!
//! ```
//! use rsa_core::traits::{Rsa, Signature};
//! use rsa_core::{OsRandom, Padding, PrivateKey, SHA256};
//! use signature::{Keypair, Signer, Verifier};
//!
//! let signer = Rsa::new(PrivateKey::generate(2048, &mut OsRandom)?, Padding::Pss, SHA256);
//! let signature: Signature = signer.try_sign(b"hello")?;
//! signer.verifying_key().verify(b"hello", &signature)?;
//! assert!(signer.verifying_key().verify(b"hullo", &signature).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::vec::Vec;

use signature::{Keypair, SignatureEncoding, Signer, Verifier};

use crate::{Hash, Padding, PrivateKey, PublicKey, dsa};

/// The bytes of an RSA signature, or the DER of a DSA one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(Vec<u8>);

impl SignatureEncoding for Signature {
    type Repr = Vec<u8>;
}

impl From<&[u8]> for Signature {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<Signature> for Vec<u8> {
    fn from(signature: Signature) -> Self {
        signature.0
    }
}

/// An RSA key, private or public, with its padding and hash function.
///
/// Signing draws on the operating system's generator, so it needs the `std` feature.
#[derive(Clone)]
pub struct Rsa<K> {
    key: K,
    padding: Padding,
    hash: &'static dyn Hash,
}

impl<K> Rsa<K> {
    /// Binds `key` to a scheme.
    pub fn new(key: K, padding: Padding, hash: &'static dyn Hash) -> Self {
        Self { key, padding, hash }
    }
}

#[cfg(feature = "std")]
impl Signer<Signature> for Rsa<PrivateKey> {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        let rng = &mut crate::OsRandom;
        Ok(Signature(self.key.sign(
            self.padding,
            self.hash,
            message,
            rng,
        )?))
    }
}

impl Keypair for Rsa<PrivateKey> {
    type VerifyingKey = Rsa<PublicKey>;

    fn verifying_key(&self) -> Rsa<PublicKey> {
        Rsa::new(self.key.public_key().clone(), self.padding, self.hash)
    }
}

impl Verifier<Signature> for Rsa<PublicKey> {
    fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
        Ok(self
            .key
            .verify(self.padding, self.hash, message, &signature.0)?)
    }
}

/// A DSA key, private or public, with its hash function. It signs by plain RFC 6979.
///
/// ```
/// use rsa_core::traits::Dsa;
/// use rsa_core::{OsRandom, SHA256, dsa};
/// use signature::{Keypair, Signer, Verifier};
///
/// let parameters = dsa::Parameters::generate(2048, &mut OsRandom)?;
/// let signer = Dsa::new(dsa::PrivateKey::generate(&parameters, &mut OsRandom)?, SHA256);
/// signer.verifying_key().verify(b"hello", &signer.try_sign(b"hello")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Dsa<K> {
    key: K,
    hash: &'static dyn Hash,
}

impl<K> Dsa<K> {
    /// Binds `key` to a hash function.
    pub fn new(key: K, hash: &'static dyn Hash) -> Self {
        Self { key, hash }
    }
}

impl Signer<Signature> for Dsa<dsa::PrivateKey> {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        Ok(Signature(self.key.sign_deterministic(self.hash, message)?))
    }
}

impl Keypair for Dsa<dsa::PrivateKey> {
    type VerifyingKey = Dsa<dsa::PublicKey>;

    fn verifying_key(&self) -> Dsa<dsa::PublicKey> {
        Dsa::new(self.key.public_key().clone(), self.hash)
    }
}

impl Verifier<Signature> for Dsa<dsa::PublicKey> {
    fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
        Ok(self.key.verify(self.hash, message, &signature.0)?)
    }
}

impl From<crate::Error> for signature::Error {
    fn from(error: crate::Error) -> Self {
        Self::from_source(error)
    }
}
