//! Rules by path and by extension.

use std::str::FromStr;

use http::{HeaderName, HeaderValue, StatusCode};
use percent_encoding::{CONTROLS, percent_decode_str, utf8_percent_encode};

use super::values::parse_header;
use crate::error::Error;

/// A decoded path, in which one `*` may stand for anything, slashes too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    start: Vec<u8>,
    /// What follows the `*`.
    end: Option<Vec<u8>>,
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, Error> {
        let mut parts = text
            .split('*')
            .map(|part| percent_decode_str(part).collect());
        match (parts.next(), parts.next(), parts.next()) {
            (Some(start), end, None) if text.starts_with(['/', '*']) => Ok(Self { start, end }),
            _ => Err(Error::settings(
                "expected a path with at most one *, such as /about, /assets/* or *.html",
            )),
        }
    }

    /// What the `*` stands for, if the path matches.
    pub(crate) fn capture<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let rest = path.strip_prefix(&self.start[..])?;
        match &self.end {
            Some(end) => rest.strip_suffix(&end[..]),
            None => rest.is_empty().then_some(rest),
        }
    }
}

/// A header for the paths that match, parsed from text such as `*.html Cache-Control: no-cache`.
#[derive(Clone, Debug)]
pub struct PathHeader {
    pub(crate) pattern: Pattern,
    pub(crate) name: HeaderName,
    pub(crate) value: HeaderValue,
}

impl FromStr for PathHeader {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (pattern, header) = text
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((text, ""));
        let pattern = Pattern::parse(pattern)?;
        let (name, value) = parse_header(header).map_err(Error::settings)?;
        Ok(Self {
            pattern,
            name,
            value,
        })
    }
}

/// A redirect for the paths that match, parsed from text such as `/* https://example.com/* 308`.
#[derive(Clone, Debug)]
pub struct Redirect {
    pub(crate) pattern: Pattern,
    /// A `*` in it stands for what the pattern's did.
    pub(crate) target: String,
    pub(crate) status: StatusCode,
}

impl FromStr for Redirect {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Err(Error::settings(problem));
        let (pattern, target, status) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [pattern, target] => (pattern, target, "301"),
            [
                pattern,
                target,
                status @ ("301" | "302" | "303" | "307" | "308"),
            ] => (pattern, target, status),
            [_, _, _] => return refuse("a redirect's status is 301, 302, 303, 307 or 308"),
            _ => return refuse("expected a path and a target, such as '/old/* /new/*'"),
        };
        let pattern = Pattern::parse(pattern)?;
        let after_scheme = ["https://", "http://"]
            .iter()
            .find_map(|scheme| target.strip_prefix(scheme));
        if after_scheme.is_none() && (!target.starts_with('/') || target.starts_with("//")) {
            return refuse("a redirect's target starts with /, https:// or http://");
        }
        // Otherwise a link could choose the host that it leads to.
        let host = after_scheme.and_then(|rest| rest.split('/').next());
        if host.is_some_and(|host| host.contains('*') || !host.is_ascii()) {
            return refuse("a target's host is ASCII without a *, as in https://example.com/*");
        }
        if target.matches('*').count() > usize::from(pattern.end.is_some()) {
            return refuse("a target has one * at most, and only if its path has one");
        }
        Ok(Self {
            pattern,
            target: utf8_percent_encode(target, CONTROLS).to_string(),
            status: status.parse().map_err(Error::settings)?,
        })
    }
}

/// The type of the files with an extension, parsed from text such as `gmi=text/gemini`.
#[derive(Clone, Debug)]
pub struct MediaType {
    /// With its dot.
    pub(crate) ending: String,
    pub(crate) value: HeaderValue,
}

impl FromStr for MediaType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (extension, name) = text.split_once('=').unwrap_or_default();
        let extension = extension.trim().trim_start_matches(['*', '.']);
        match HeaderValue::from_str(name.trim()) {
            Ok(value) if !extension.is_empty() && name.contains('/') && name.is_ascii() => {
                Ok(Self {
                    ending: format!(".{extension}"),
                    value,
                })
            }
            _ => Err(Error::settings(
                "expected an extension and a type, such as gmi=text/gemini",
            )),
        }
    }
}
