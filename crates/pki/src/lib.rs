//! Reads, issues and converts keys and certificates.
