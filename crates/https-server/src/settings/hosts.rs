//! Host names, and which site has each.

use std::fmt;
use std::str::FromStr;

use tls_endpoint::HostMap;

use super::Site;
use crate::error::Error;

/// A site's name, such as `example.com`, or `*.example.com` for every name with one more label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostName {
    is_wildcard: bool,
    name: String,
}

impl FromStr for HostName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let (is_wildcard, name) = text
            .strip_prefix("*.")
            .map_or((false, text), |rest| (true, rest));
        match url::Host::parse(without_port(name).trim_end_matches('.')) {
            Ok(host) if !name.contains(['*', '/']) => {
                let name = host.to_string();
                Ok(Self { is_wildcard, name })
            }
            _ => Err(Error::settings(
                "expected a name such as example.com or *.example.com; for all other names, \
                 set `default = true`",
            )),
        }
    }
}

impl HostName {
    /// Whether it always means this machine (RFC 6761 6.3).
    pub(crate) fn is_local(&self) -> bool {
        self.name == "localhost" || self.name.ends_with(".localhost")
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.is_wildcard { "*." } else { "" },
            self.name
        )
    }
}

/// Finds a site's position in at most two look-ups.
#[derive(Debug, Default)]
pub(crate) struct Names {
    by_host: HostMap<usize>,
    are_many: bool,
    default: Option<usize>,
}

impl Names {
    /// Without sites, every name leads to position 0.
    pub(crate) fn new(sites: &[Site]) -> Result<Self, Error> {
        let mut names = Self {
            default: sites.is_empty().then_some(0),
            ..Self::default()
        };
        for (position, site) in sites.iter().enumerate() {
            let refuse =
                |key, problem: &str| Err(Error::settings(problem).at(key).in_site(Some(position)));
            if site.hosts.is_empty() && !site.default {
                return refuse("hosts", "a site needs `hosts`, or `default = true`");
            }
            if site.default && names.default.replace(position).is_some() {
                return refuse("default", "an earlier site is the default too; keep one");
            }
            for host in &site.hosts {
                names.are_many = true;
                if names
                    .by_host
                    .insert(&host.to_string(), position)
                    .is_some_and(|other| other != position)
                {
                    return refuse(
                        "hosts",
                        &format!("an earlier site has {host} too; keep one"),
                    );
                }
            }
        }
        Ok(names)
    }

    /// Whether the name makes a difference.
    pub(crate) fn are_many(&self) -> bool {
        self.are_many
    }

    /// `host` is as a request has it.
    pub(crate) fn find(&self, host: Option<&str>) -> Option<usize> {
        let by_name = host.and_then(|host| self.by_host.get(without_port(host)));
        by_name.copied().or(self.default)
    }
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}
