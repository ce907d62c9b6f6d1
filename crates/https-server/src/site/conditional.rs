//! Preconditions (RFC 9110 13).

use std::time::SystemTime;

use http::header::{IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_RANGE, IF_UNMODIFIED_SINCE};
use http::{HeaderMap, HeaderName, StatusCode};

use super::lookup::Representation;

/// The status that replaces the file, if any, in the order of RFC 9110 13.2.2.
pub(super) fn verdict(request: &HeaderMap, file: &Representation) -> Option<StatusCode> {
    let etag = file.etag.as_bytes();
    let still_true = any_tag(request, IF_MATCH, |tag| tag == etag)
        .or_else(|| Some(file.modified <= date(request, IF_UNMODIFIED_SINCE)?));
    if still_true == Some(false) {
        return Some(StatusCode::PRECONDITION_FAILED);
    }
    let matches_weakly = |tag: &[u8]| tag.strip_prefix(b"W/").unwrap_or(tag) == etag;
    let has_it = any_tag(request, IF_NONE_MATCH, matches_weakly)
        .or_else(|| Some(file.modified <= date(request, IF_MODIFIED_SINCE)?));
    (has_it == Some(true)).then_some(StatusCode::NOT_MODIFIED)
}

/// Whether If-Range is absent or names exactly this file.
pub(super) fn allows_range(request: &HeaderMap, file: &Representation) -> bool {
    request
        .get(IF_RANGE)
        .is_none_or(|value| *value == file.etag || date(request, IF_RANGE) == Some(file.modified))
}

/// `None` if the header is absent. Our tags have no commas, so splitting at each is sound.
fn any_tag(request: &HeaderMap, name: HeaderName, matches: impl Fn(&[u8]) -> bool) -> Option<bool> {
    let mut lines = request.get_all(name).into_iter().peekable();
    lines.peek()?;
    Some(lines.any(|line| {
        let mut tags = line.as_bytes().split(|byte| *byte == b',');
        line == "*" || tags.any(|tag| matches(tag.trim_ascii()))
    }))
}

/// A date that is malformed or repeated counts as absent.
fn date(request: &HeaderMap, name: HeaderName) -> Option<SystemTime> {
    httpdate::parse_http_date(super::only_value(request, name)?).ok()
}
