//! Finding a site by its name.

use std::borrow::Cow;
use std::collections::HashMap;

/// Values by host name, found in constant time. Case and a final dot do not count.
///
/// `*.example.test` stands for one label, as in a certificate, and an exact name wins over it.
#[derive(Clone, Debug)]
pub struct HostMap<T> {
    exact: HashMap<String, T>,
    /// By what follows `*.`.
    wildcards: HashMap<String, T>,
}

impl<T> Default for HostMap<T> {
    fn default() -> Self {
        Self {
            exact: HashMap::new(),
            wildcards: HashMap::new(),
        }
    }
}

impl<T> HostMap<T> {
    /// Adds a name or a wildcard, and returns the value that it had.
    pub fn insert(&mut self, host: &str, value: T) -> Option<T> {
        let host = normalise(host);
        match host.strip_prefix("*.") {
            Some(parent) => self.wildcards.insert(parent.to_owned(), value),
            None => self.exact.insert(host.into_owned(), value),
        }
    }

    /// The value for a name, which has no port.
    pub fn get(&self, host: &str) -> Option<&T> {
        let host = normalise(host);
        self.exact.get(&*host).or_else(|| {
            let (_, parent) = host
                .split_once('.')
                .filter(|(label, _)| !label.is_empty())?;
            self.wildcards.get(parent)
        })
    }
}

fn normalise(host: &str) -> Cow<'_, str> {
    let host = host.strip_suffix('.').unwrap_or(host);
    match host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => host.to_ascii_lowercase().into(),
        false => host.into(),
    }
}
