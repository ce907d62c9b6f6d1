//! Arithmetic in the binary fields GF(2^m).
