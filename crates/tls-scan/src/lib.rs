//! Surveys the TLS configuration of servers.
