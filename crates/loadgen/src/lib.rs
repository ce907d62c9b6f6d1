//! An HTTPS load generator with a session-reuse ratio.
