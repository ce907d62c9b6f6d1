//! Constant-time RSA, finite-field Diffie-Hellman and DSA.
