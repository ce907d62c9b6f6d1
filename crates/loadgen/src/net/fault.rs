//! The failure of one fetch, sorted by cause.

use std::fmt::Display;
use std::io;

use rustix::io::Errno;

use crate::Cause;

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) cause: Cause,
    pub(crate) detail: String,
}

impl Fault {
    pub(crate) fn new(cause: Cause, detail: impl Display) -> Self {
        let detail = detail.to_string();
        Self { cause, detail }
    }

    /// Sorts an I/O error. `otherwise` is the cause that the stage of the fetch implies.
    pub(super) fn from_io(error: &io::Error, otherwise: Cause) -> Self {
        let source = error.get_ref();
        if let Some(tls) = source.and_then(|source| source.downcast_ref::<rustls::Error>()) {
            return match tls {
                rustls::Error::InvalidCertificate(rustls::CertificateError::Other(why)) => {
                    Self::new(Cause::Certificate, why)
                }
                rustls::Error::InvalidCertificate(_) => Self::new(Cause::Certificate, tls),
                _ => Self::new(Cause::Tls, tls),
            };
        }
        if let Some(tls) = source.and_then(|source| source.downcast_ref::<tls_classic::Error>()) {
            let cause = if tls.is_certificate_error() {
                Cause::Certificate
            } else {
                Cause::Tls
            };
            return Self::new(cause, tls);
        }
        let cause = match Errno::from_io_error(error) {
            Some(Errno::CONNREFUSED) => Cause::Refused,
            Some(Errno::ADDRNOTAVAIL | Errno::ADDRINUSE) => Cause::PortsExhausted,
            Some(Errno::MFILE | Errno::NFILE) => Cause::DescriptorsExhausted,
            Some(Errno::TIMEDOUT) => Cause::Timeout,
            _ => otherwise,
        };
        Self::new(cause, error)
    }
}
