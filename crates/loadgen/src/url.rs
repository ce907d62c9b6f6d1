//! The URLs that can be fetched.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::Error;

/// What browsers escape in a path, besides everything outside ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
const MAX_LENGTH: usize = 8192;

/// An `https://` or `http://` URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Url {
    uri: Uri,
    port: u16,
}

impl Url {
    pub(crate) fn uri(&self) -> &Uri {
        &self.uri
    }

    pub(crate) fn is_https(&self) -> bool {
        self.scheme() == "https"
    }

    /// In lower case, and without the brackets of an IPv6 address.
    pub(crate) fn host(&self) -> &str {
        self.uri.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// The host and port as written, for the `Host` header.
    pub(crate) fn authority(&self) -> &str {
        self.uri
            .authority()
            .map_or("", |authority| authority.as_str())
    }

    pub(crate) fn path_and_query(&self) -> &str {
        self.uri.path_and_query().map_or("/", |path| path.as_str())
    }

    /// Whether the host is this machine by definition (RFC 6761, section 6.3, for the names).
    pub(crate) fn is_loopback(&self) -> bool {
        match self.host().parse::<IpAddr>() {
            Ok(address) => address.is_loopback(),
            Err(_) => self.host().rsplit('.').next() == Some("localhost"),
        }
    }

    /// Resolves a link found at this URL (RFC 3986, section 5.2).
    pub(crate) fn join(&self, link: &str) -> Result<Self, Error> {
        let (scheme, authority, base) = (self.scheme(), self.authority(), self.uri.path());
        let link = link.trim();
        let (path, rest) = link.split_at(link.find(['?', '#']).unwrap_or(link.len()));
        let path = match path {
            _ if path
                .split('/')
                .next()
                .is_some_and(|first| first.contains(':')) =>
            {
                return link.parse();
            }
            _ if path.starts_with("//") => return format!("{scheme}:{link}").parse(),
            _ if path.starts_with('/') => path.to_owned(),
            "" => base.to_owned(),
            _ => format!(
                "{}/{path}",
                base.rsplit_once('/').map_or("", |(folder, _)| folder)
            ),
        };
        format!("{scheme}://{authority}{}{rest}", remove_dot_segments(&path)).parse()
    }

    fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or_default()
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::new(format!(
                "a URL is longer than the limit of {MAX_LENGTH} bytes"
            )));
        }
        let text = text.trim().split('#').next().unwrap_or_default();
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if authority.contains('@') {
            // Not quoted, since it may hold a password.
            return Err(Error::new(
                "a URL cannot hold a user name; send --header 'Authorization: ...' instead",
            ));
        }
        let invalid = |why: &str| Error::new(format!("{text:?} is not a URL: {why}"));
        let (scheme, authority) = (scheme.to_ascii_lowercase(), authority.to_ascii_lowercase());
        let default_port = match scheme.as_str() {
            "https" => 443,
            "http" => 80,
            _ => return Err(invalid("it must start with https:// or http://")),
        };
        let path = utf8_percent_encode(path.strip_prefix('/').unwrap_or(path), ESCAPED);
        let uri = Uri::try_from(format!("{scheme}://{authority}/{path}"))
            .ok()
            .filter(|uri| uri.host().is_some_and(|host| !host.is_empty()))
            .ok_or_else(|| {
                invalid("write it like https://host:8443/path, with the host in ASCII")
            })?;
        let port = match uri.port_u16() {
            None if uri.host() == Some(&authority) => default_port,
            Some(port @ 1..) => port,
            _ => return Err(invalid("its port must be from 1 to 65535")),
        };
        Ok(Self { uri, port })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.uri.fmt(f)
    }
}

fn remove_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(name),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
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
