//! An HTTPS file server.
