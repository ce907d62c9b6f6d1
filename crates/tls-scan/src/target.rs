//! A host to scan, as people write it.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use rustls::pki_types::ServerName;
use url::{Host, Url};

/// A host and a port. It parses from `host`, `host:port`, `[address]:port` or a URL, and the port
/// is 443 unless given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

/// Text that names no [`Target`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not HOST, HOST:PORT or a URL")]
pub struct InvalidTarget(String);

impl FromStr for Target {
    type Err = InvalidTarget;

    fn from_str(text: &str) -> Result<Self, InvalidTarget> {
        Self::read(text.trim()).ok_or_else(|| InvalidTarget(crate::tame(text)))
    }
}

impl Target {
    fn read(text: &str) -> Option<Self> {
        // Whatever the scheme, it is TLS that is scanned.
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let url = match rest.parse::<Ipv6Addr>() {
            Ok(address) => Url::parse(&format!("https://[{address}]")).ok()?,
            Err(_) => Url::parse(&format!("https://{rest}")).ok()?,
        };
        let target = Self {
            host: url.host()?.to_owned(),
            port: url.port_or_known_default()?,
        };
        // In a URL, `12` is an address. In a list it is a rank in the wrong column.
        let is_shorthand =
            matches!(target.host, Host::Ipv4(ip) if !rest.starts_with(&ip.to_string()));
        let has_user = url.authority().contains('@');
        let is_valid = target.port != 0 && target.server_name().is_some();
        (is_valid && !is_shorthand && !has_user).then_some(target)
    }

    pub(crate) fn server_name(&self) -> Option<ServerName<'static>> {
        match &self.host {
            Host::Domain(name) => name.trim_end_matches('.').to_owned().try_into().ok(),
            Host::Ipv4(address) => Some(IpAddr::from(*address).into()),
            Host::Ipv6(address) => Some(IpAddr::from(*address).into()),
        }
    }

    pub(crate) fn with_www(&self) -> Option<Self> {
        match &self.host {
            Host::Domain(name) if !name.starts_with("www.") => format!("www.{self}").parse().ok(),
            _ => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_come_in_many_forms() {
        for (text, expected) in [
            ("Example.TEST", "example.test:443"),
            ("HTTPS://example.test:8443/a:b?c", "example.test:8443"),
            ("example.test/path", "example.test:443"),
            ("http://bücher.test", "xn--bcher-kva.test:443"),
            ("example.test:80", "example.test:80"),
            ("::1", "[::1]:443"),
            ("[::1]", "[::1]:443"),
            ("[::1]:444", "[::1]:444"),
        ] {
            assert_eq!(Target::from_str(text).unwrap().to_string(), expected);
        }
        for bad in [
            "",
            "a b",
            "a:0",
            "a:99999",
            "a:b",
            "<b>",
            "user@host",
            "127.1",
            "12",
            "#N/A",
        ] {
            assert!(Target::from_str(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_a_bare_name_has_a_www_form() {
        let www = |text| {
            Target::from_str(text)
                .unwrap()
                .with_www()
                .map(|target| target.to_string())
        };
        assert_eq!(www("example.test:8").unwrap(), "www.example.test:8");
        assert_eq!((www("www.example.test"), www("127.0.0.1")), (None, None));
    }
}
