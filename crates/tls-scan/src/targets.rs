//! The hosts to scan, as people write them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use rustls::pki_types::DnsName;

const HOST_TITLES: [&str; 5] = ["host", "hostname", "domain", "url", "site"];
const MAX_TITLE_ROWS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// In lower case, and without brackets.
    pub host: String,
    pub port: u16,
}

impl Target {
    /// Reads `host`, `host:port`, `[address]:port` or a URL. The port is 443 unless given.
    pub fn parse(text: &str) -> Result<Self, String> {
        let refuse = || format!("`{}` is not HOST, HOST:PORT or a URL", crate::tame(text));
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

    pub(crate) fn is_address(&self) -> bool {
        self.host.parse::<IpAddr>().is_ok()
    }

    pub(crate) fn with_www(&self) -> Option<Self> {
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
pub struct Entry {
    pub rank: Option<u64>,
    pub text: String,
}

/// Reads plain lines, URLs or `rank,host` rows, and passes over blanks and comments.
///
/// A header says which column is which, and what stands above it is a title, not a host.
pub fn parse_list(text: &str) -> Vec<Entry> {
    let rows = (text.lines().map(str::trim))
        .filter(|line| {
            !["```", "sep=", "#"]
                .iter()
                .any(|start| line.starts_with(start))
        })
        .map(fields);
    let header = (rows.clone().take(MAX_TITLE_ROWS).enumerate()).find_map(|(index, row)| {
        Some((
            index,
            column(&row, &HOST_TITLES)?,
            column(&row, &["rank", "globalrank"]),
        ))
    });
    let entry = |row: Vec<&str>| {
        let (host, rank) = match header {
            Some((_, host, rank)) => (host, rank),
            None if row.len() > 1 && (row[0].is_empty() || parse_rank(row[0]).is_some()) => {
                (1, Some(0))
            }
            None => (0, None),
        };
        let host = row.get(host).filter(|host| !host.is_empty());
        Some(Entry {
            rank: rank.and_then(|rank| parse_rank(row.get(rank)?)),
            text: host?.to_string(),
        })
    };
    rows.skip(header.map_or(0, |(index, ..)| index + 1))
        .filter_map(entry)
        .collect()
}

fn fields(line: &str) -> Vec<&str> {
    let line = line.split(" #").next().unwrap_or(line);
    (line.split([',', ';', '\t']))
        .map(|field| field.trim().trim_matches('"').trim())
        .collect()
}

fn column(header: &[&str], titles: &[&str]) -> Option<usize> {
    (header.iter()).position(|field| titles.iter().any(|title| field.eq_ignore_ascii_case(title)))
}

/// A spreadsheet may have made `1.0` of `1`.
fn parse_rank(text: &str) -> Option<u64> {
    let rank = text.parse::<f64>().ok()?;
    (rank >= 0.0 && rank.fract() == 0.0).then_some(rank as u64)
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
        for text in [
            "# mine\n1, a.test\n\n,\n\"2.0\";\"b.test\"\nc.test # old\n",
            "Our servers\nOwner,Host,Rank\nx,a.test,1\ny,b.test,2\nz,c.test,n/a\n",
        ] {
            let entries = parse_list(text);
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
}
