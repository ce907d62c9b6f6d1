//! RustCrypto's signature traits for ECDSA.

use signature::{Signer, Verifier};

use crate::{Curve, Hash, OsRandom, PublicKey, SHA256, SHA384, SHA512, SecretKey, Signature};

/// Signs with a hedged nonce and the hash that RFC 5480 pairs with the curve: SHA-256 for orders
/// under 384 bits, SHA-384 under 512, and SHA-512 above.
impl Signer<Signature> for SecretKey {
    fn try_sign(&self, message: &[u8]) -> Result<Signature, signature::Error> {
        self.sign(hash_for(self.curve()), message, &mut OsRandom)
            .map_err(signature::Error::from_source)
    }
}

/// Verifies with the hash that `Signer` uses.
impl Verifier<Signature> for PublicKey {
    fn verify(&self, message: &[u8], signature: &Signature) -> Result<(), signature::Error> {
        self.verify(hash_for(self.curve), message, signature)
            .map_err(signature::Error::from_source)
    }
}

fn hash_for(curve: Curve) -> &'static dyn Hash {
    match curve.order_bits() {
        ..384 => SHA256,
        384..512 => SHA384,
        _ => SHA512,
    }
}
