//! A sans-IO TLS 1.0 to 1.2 client and server for the handshakes that rustls rules out.
