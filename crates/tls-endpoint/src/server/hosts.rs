//! Finding a site by its name.

use std::borrow::Cow;
use std::collections::HashMap;

use tls_classic::wire::{ClientHello, Reader, content, message};

use crate::connection::MAX_HELLO;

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

/// What has to be known of a client's hello before an engine sees it. One that is malformed says
/// nothing here, and is left for the engine to refuse.
#[derive(Default)]
pub(crate) struct Hello {
    pub(crate) name: Option<String>,
}

impl Hello {
    /// From the records that a client has sent so far, unless the hello goes on in later ones.
    pub(super) fn in_records(records: &[u8]) -> Option<Self> {
        let (mut rest, mut messages) = (Reader(records), Vec::new());
        while rest.0.first() == Some(&content::HANDSHAKE) {
            let Ok(fragment) = rest.take(3).and_then(|_| rest.vector::<2>()) else {
                rest.0 = &[];
                break;
            };
            messages.extend_from_slice(fragment);
        }
        let may_go_on = rest.is_empty() && records.len() <= MAX_HELLO;
        Self::in_messages(&messages).or_else(|| (!may_go_on).then(Self::default))
    }

    /// The same from bare messages.
    pub(crate) fn in_messages(messages: &[u8]) -> Option<Self> {
        let mut fields = Reader(messages);
        if fields.u8().ok()? != message::CLIENT_HELLO || messages.len() > MAX_HELLO {
            return Some(Self::default());
        }
        let Ok(ClientHello { extensions, .. }) = ClientHello::parse(fields.vector::<3>().ok()?)
        else {
            return Some(Self::default());
        };
        Some(Self {
            name: extensions.server_name().ok().flatten(),
        })
    }
}
