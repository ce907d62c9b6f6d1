//! TLS clients and servers on either engine, from a typed offer.

mod choice;
mod transport;

pub use choice::{Choice, Offer, WEAK_DH_BITS};
pub use transport::{Negotiated, Protocol, Session, Socket, TlsStream, Transport, register};

/// Why settings cannot be used. The message names the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for tool_support::Failure {
    fn from(error: Error) -> Self {
        Self::usage(error)
    }
}
