//! What can go wrong, and the alert that tells the peer.

use std::{fmt, io};

/// Why a connection failed. Every error ends the connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The peer gave up with this alert.
    #[error("the peer sent the alert {0}")]
    AlertReceived(Alert),
    /// The peer broke the protocol, or has nothing in common with our configuration.
    #[error("{reason} (answered with {alert})")]
    Protocol {
        /// What we told the peer.
        alert: Alert,
        /// What the peer did.
        reason: &'static str,
    },
    /// The peer's certificate was refused.
    #[error("the peer's certificate was refused: {reason}")]
    Certificate {
        /// What we told the peer.
        alert: Alert,
        /// What is wrong with the certificate.
        reason: String,
    },
    /// The fault is on this side: the configuration, a key, or the order of calls.
    #[error("{0}")]
    Local(String),
}

impl Error {
    /// Whether we refused the peer's certificate.
    pub fn is_certificate_error(&self) -> bool {
        matches!(self, Self::Certificate { .. })
    }

    /// The alert that this error sends to the peer.
    pub fn alert(&self) -> Option<Alert> {
        match self {
            Self::AlertReceived(_) => None,
            Self::Protocol { alert, .. } | Self::Certificate { alert, .. } => Some(*alert),
            Self::Local(_) => Some(Alert::INTERNAL_ERROR),
        }
    }

    pub(crate) fn local(cause: impl fmt::Display) -> Self {
        Self::Local(cause.to_string())
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The description of a TLS alert (RFC 5246, section 7.2).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Alert(pub u8);

macro_rules! alerts {
    ($($name:ident = $code:literal,)*) => {
        impl Alert {
            $(
                #[doc = concat!("Alert ", $code, ".")]
                pub const $name: Self = Self($code);
            )*
        }

        impl fmt::Display for Alert {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    $($code => f.write_str(&stringify!($name).to_ascii_lowercase()),)*
                    code => write!(f, "number {code}"),
                }
            }
        }
    };
}

alerts! {
    CLOSE_NOTIFY = 0,
    UNEXPECTED_MESSAGE = 10,
    BAD_RECORD_MAC = 20,
    RECORD_OVERFLOW = 22,
    HANDSHAKE_FAILURE = 40,
    BAD_CERTIFICATE = 42,
    UNSUPPORTED_CERTIFICATE = 43,
    CERTIFICATE_EXPIRED = 45,
    CERTIFICATE_UNKNOWN = 46,
    ILLEGAL_PARAMETER = 47,
    UNKNOWN_CA = 48,
    DECODE_ERROR = 50,
    DECRYPT_ERROR = 51,
    PROTOCOL_VERSION = 70,
    INSUFFICIENT_SECURITY = 71,
    INTERNAL_ERROR = 80,
    INAPPROPRIATE_FALLBACK = 86,
    NO_RENEGOTIATION = 100,
    UNSUPPORTED_EXTENSION = 110,
    UNRECOGNIZED_NAME = 112,
    CERTIFICATE_REQUIRED = 116,
    NO_APPLICATION_PROTOCOL = 120,
}

impl Alert {
    pub(crate) const fn because(self, reason: &'static str) -> Error {
        Error::Protocol {
            alert: self,
            reason,
        }
    }

    pub(crate) fn for_certificate(self, reason: impl fmt::Display) -> Error {
        Error::Certificate {
            alert: self,
            reason: reason.to_string(),
        }
    }
}

impl fmt::Debug for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) const OUT_OF_ORDER: Error =
    Alert::UNEXPECTED_MESSAGE.because("the peer sent a message out of order");

/// Fails with `alert` unless `condition` holds.
pub(crate) fn ensure(condition: bool, alert: Alert, reason: &'static str) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(alert.because(reason))
    }
}
