//! The URLs that can be fetched.

use std::fmt;
use std::str::FromStr;

use http::Uri;
use url::{Host, Position};

use crate::Error;

const MAX_LENGTH: usize = 8192;

/// An `https://` or `http://` URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Url {
    url: url::Url,
    uri: Uri,
}

impl Url {
    pub(crate) fn uri(&self) -> &Uri {
        &self.uri
    }

    pub(crate) fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// In lower case, and without the brackets of an IPv6 address.
    pub(crate) fn host(&self) -> &str {
        self.url[Position::BeforeHost..Position::AfterHost].trim_matches(['[', ']'])
    }

    pub(crate) fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// What connections, sessions and credentials belong to.
    pub(crate) fn origin(&self) -> (bool, &str, u16) {
        (self.is_https(), self.host(), self.port())
    }

    pub(crate) fn authority(&self) -> &str {
        self.url.authority()
    }

    pub(crate) fn path_and_query(&self) -> &str {
        &self.url[Position::BeforePath..]
    }

    /// Whether the host is this machine by definition (RFC 6761, section 6.3, for the names).
    pub(crate) fn is_loopback(&self) -> bool {
        self.url.host().is_some_and(|host| match host {
            Host::Domain(name) => name.rsplit('.').next() == Some("localhost"),
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
    }

    /// Resolves a link found at this URL.
    pub(crate) fn join(&self, link: &str) -> Result<Self, Error> {
        Self::parse(link, Some(&self.url))
    }

    fn parse(text: &str, base: Option<&url::Url>) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::new(format!(
                "a URL is longer than the limit of {MAX_LENGTH} bytes"
            )));
        }
        // What comes before an @ may be a password.
        let shown = text.rsplit('@').next().unwrap_or_default();
        let invalid = |why: &dyn fmt::Display| {
            Error::new(format!(
                "{shown:?} is not a URL: {why}; write it like https://host:8443/path"
            ))
        };
        let no_scheme = || invalid(&"it must start with https:// or http://");
        let mut url = match url::Url::options().base_url(base).parse(text) {
            Ok(url) if matches!(url.scheme(), "https" | "http") => url,
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => return Err(no_scheme()),
            Err(error) => return Err(invalid(&error)),
        };
        if url.authority().contains('@') {
            return Err(Error::new(
                "a URL cannot hold a user name; send --header 'Authorization: ...' instead",
            ));
        }
        if url.port() == Some(0) {
            return Err(invalid(&"its port must be from 1 to 65535"));
        }
        url.set_fragment(None);
        let uri = url.as_str().parse().map_err(|error| invalid(&error))?;
        Ok(Self { url, uri })
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text, None)
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_normalised() {
        let url: Url = " HTTPS://[::1]:8443/a b/é?q=1#top ".parse().unwrap();
        assert_eq!(url.to_string(), "https://[::1]:8443/a%20b/%C3%A9?q=1");
        assert_eq!(
            (url.host(), url.port(), url.is_loopback()),
            ("::1", 8443, true)
        );
        let url: Url = "http://Localhost.Example?x".parse().unwrap();
        assert_eq!(
            (url.path_and_query(), url.port(), url.is_loopback()),
            ("/?x", 80, false)
        );
    }

    #[test]
    fn bad_urls_are_refused() {
        for text in [
            "",
            "host/a",
            "ftp://h/",
            "https://",
            "https://:1",
            "https://h:0",
            "https://h:70000",
            "https://h:x/",
            "https://a b/",
            "https://u:secret@h/",
            "https://u:secret@h:x/",
        ] {
            let error = text.parse::<Url>().expect_err(text);
            assert!(!error.to_string().contains("secret"));
        }
    }

    #[test]
    fn links_resolve_against_their_page() {
        let page: Url = "https://a.test:1/x/y/page?old".parse().unwrap();
        for (link, expected) in [
            ("i.png", "https://a.test:1/x/y/i.png"),
            ("../../../i.png?a=../b:c", "https://a.test:1/i.png?a=../b:c"),
            ("/s/./t/..", "https://a.test:1/s/"),
            ("?new", "https://a.test:1/x/y/page?new"),
            ("//b.test/i", "https://b.test/i"),
            ("http://b.test/i", "http://b.test/i"),
        ] {
            assert_eq!(page.join(link).unwrap().to_string(), expected);
        }
        assert!(page.join("data:image/png;base64,AA").is_err());
    }
}
