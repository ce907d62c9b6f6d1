//! Constant-time ECDH, ECDSA, X25519 and Ed25519 on prime and binary curves.
