//! A rustls crypto provider on ecc-core and rsa-core.

pub mod catalogue;
