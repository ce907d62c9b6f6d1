//! DSA (FIPS 186-4), for old protocols and for measurement. Signatures are in DER.
//!
//! ```
//! use rsa_core::dsa::{Parameters, PrivateKey, PublicKey};
//! use rsa_core::{OsRandom, SHA256};
//!
//! let parameters = Parameters::generate(2048, &mut OsRandom)?;
//! let key = PrivateKey::generate(&parameters, &mut OsRandom)?;
//! let signature = key.sign(SHA256, b"hello", &mut OsRandom)?;
//!
//! let public = PublicKey::from_spki_der(&key.public_key().to_spki_der())?;
//! public.verify(SHA256, b"hello", &signature)?;
//! # Ok::<(), rsa_core::Error>(())
//! ```

mod keys;
mod parameters;
mod signing;

pub use keys::{PrivateKey, PublicKey};
pub use parameters::Parameters;
