//! Why a fetch failed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a fetch failed. It displays as its name in the JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It took longer than the timeout.
    Timeout,
    /// Nothing listens at the address.
    Refused,
    /// The TCP connection could not be made for another reason.
    Connect,
    /// The client had no free source port.
    PortsExhausted,
    /// The client had no free file descriptor.
    DescriptorsExhausted,
    /// The proxy did not open a tunnel.
    Proxy,
    /// The server's certificate was not accepted.
    Certificate,
    /// The handshake failed, or the server sent a TLS alert.
    Tls,
    /// The connection ended before any of the response came.
    NoResponse,
    /// The connection ended in the middle of the response.
    CutResponse,
    /// The response was not HTTP of the version asked for.
    BadResponse,
    /// The status was 400 or above.
    HttpStatus,
    /// The body's length differed from that of the first from its URL.
    BadByteCount,
    /// The body's checksum differed from that of the first from its URL.
    BadChecksum,
}

impl Cause {
    /// A failure's message, with what the user can do about it unless it says so itself.
    pub(crate) fn explain(self, message: &str) -> String {
        if matches!(self, Self::Tls | Self::Certificate) && message.contains("; ") {
            return message.to_owned();
        }
        format!("{message}; {}", self.remedy())
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Timeout => "lower the load or raise --timeout",
            Self::Refused => "check that the server runs and listens on this port",
            Self::Connect => "check the address, the route and any --source",
            Self::PortsExhausted => {
                "add --source addresses, widen net.ipv4.ip_local_port_range or use --keep-alive"
            }
            Self::DescriptorsExhausted => "raise the hard limit (ulimit -Hn) or lower --parallel",
            Self::Proxy => "check that the proxy allows CONNECT to this port",
            Self::Certificate => {
                "name its CA with --cacert and its name with --sni, or skip the check with --insecure"
            }
            Self::Tls => {
                "check that the server speaks TLS with this --tls, --suite and --group, and whether it wants --cert"
            }
            Self::NoResponse | Self::CutResponse => {
                "see the server's log and its connection limits"
            }
            Self::BadResponse => "check the URL's scheme and --http",
            Self::HttpStatus => "check the URL's path and any --header",
            Self::BadByteCount | Self::BadChecksum => {
                "check that the page is the same on every fetch"
            }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
