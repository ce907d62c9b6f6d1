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
        let cause = match (tls_endpoint::Fault::of(error), Errno::from_io_error(error)) {
            (Some(tls_endpoint::Fault::Certificate(_)), _) => Cause::Certificate,
            (Some(tls_endpoint::Fault::Protocol(_)), _) => Cause::Tls,
            (_, Some(Errno::CONNREFUSED)) => Cause::Refused,
            (_, Some(Errno::ADDRNOTAVAIL | Errno::ADDRINUSE)) => Cause::PortsExhausted,
            (_, Some(Errno::MFILE | Errno::NFILE)) => Cause::DescriptorsExhausted,
            (_, Some(Errno::TIMEDOUT)) => Cause::Timeout,
            _ => otherwise,
        };
        Self::new(cause, error)
    }
}
