//! The hosts to scan, as people write them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use rustls::pki_types::DnsName;

const HEADERS: [&str; 6] = ["host", "hostname", "domain", "url", "site", "name"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    /// In lower case, and without brackets.
    pub(super) host: String,
    pub(super) port: u16,
}

impl Target {
    /// Reads `host`, `host:port`, `[address]:port` or a URL. The port is 443 unless given.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let refuse = || format!("`{}` is not HOST, HOST:PORT or a URL", super::tame(text));
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = rest
            .trim()
            .split(['/', '?', '#'])
            .next()
            .unwrap_or_default();
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port))
                if !port.ends_with(']') && authority.parse::<Ipv6Addr>().is_err() =>
            {
                (
                    host,
                    port.parse()
                        .ok()
                        .filter(|&port| port != 0)
                        .ok_or_else(refuse)?,
                )
            }
            _ => (authority, 443),
        };
        let host = host
            .trim_start_matches('[')
            .trim_end_matches(']')
            .to_ascii_lowercase();
        let is_valid = host.parse::<IpAddr>().is_ok() || DnsName::try_from(host.as_str()).is_ok();
        is_valid.then_some(Self { host, port }).ok_or_else(refuse)
    }

    pub(super) fn is_address(&self) -> bool {
        self.host.parse::<IpAddr>().is_ok()
    }

    pub(super) fn with_www(&self) -> Option<Self> {
        (!self.is_address() && !self.host.starts_with("www.")).then(|| Self {
            host: format!("www.{}", self.host),
            port: self.port,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

/// One host of the command line or of a list.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) rank: Option<u64>,
    pub(super) text: String,
}

/// Reads plain lines, URLs or `rank,host` rows, and passes over a header, blanks and comments.
pub(super) fn parse_list(text: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
    {
        let line = line.split(" #").next().unwrap_or(line);
        let fields: Vec<_> = (line.split([',', ';', '\t']))
            .map(|field| field.trim().trim_matches('"').trim())
            .filter(|field| !field.is_empty())
            .collect();
        let is_title = |field: &&str| HEADERS.contains(&field.to_ascii_lowercase().as_str());
        let (rank, host) = match fields[..] {
            [] => continue,
            _ if entries.is_empty()
                && (fields.iter().any(is_title) || line.starts_with("sep=")) =>
            {
                continue;
            }
            [rank, host, ..] if rank.parse::<u64>().is_ok() => (rank.parse().ok(), host),
            [host, ..] => (None, host),
        };
        entries.push(Entry {
            rank,
            text: host.into(),
        });
    }
    entries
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
            ("::1", "[::1]:443"),
            ("[::1]", "[::1]:443"),
            ("[::1]:444", "[::1]:444"),
        ] {
            assert_eq!(Target::parse(text).unwrap().to_string(), expected);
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
        ] {
            assert!(Target::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_a_bare_name_has_a_www_form() {
        let www = |text| {
            Target::parse(text)
                .unwrap()
                .with_www()
                .map(|target| target.to_string())
        };
        assert_eq!(www("example.test:8").unwrap(), "www.example.test:8");
        assert_eq!((www("www.example.test"), www("127.0.0.1")), (None, None));
    }

    #[test]
    fn lists_may_have_ranks_headers_and_comments() {
        let entries = parse_list(
            "# mine\n\"Rank\";\"Host\"\n\n1, a.test\n,\n\"2\";\"b.test\"\nc.test # old\n",
        );
        let found: Vec<_> = entries
            .iter()
            .map(|entry| (entry.rank, &*entry.text))
            .collect();
        assert_eq!(
            found,
            [(Some(1), "a.test"), (Some(2), "b.test"), (None, "c.test")]
        );
    }
}
