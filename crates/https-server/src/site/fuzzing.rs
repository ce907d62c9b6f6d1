//! What a fuzzer checks of the request parsers.

use std::time::{Duration, UNIX_EPOCH};

use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderName, HeaderValue, Request};

use super::encoding::Encoding;
use super::lookup::Representation;
use super::{file, path, range, redirect_to_https, refuse_outright};
use crate::body::Source;

/// Answers a request, given as a target and header lines, from a file of `len` bytes. Says
/// whether its path was accepted.
///
/// # Panics
/// If a path leaves the root or a range leaves the file.
pub fn check_request(head: &str, len: u64) -> bool {
    let mut lines = head.lines();
    let target = lines.next().unwrap_or_default();
    let decoded = path::decode(target);
    if let Ok(path) = &decoded {
        assert!(path.starts_with(b"/") && !path.contains(&0));
        assert!(!path.windows(2).any(|pair| pair == b"//"));
        assert!(!path.split(|&byte| byte == b'/').any(path::is_hidden));
        assert_eq!(path::decode(&path::encode(path).to_string()), decoded);
    }

    let (mut request, ()) = Request::new(()).into_parts();
    request.uri = target.parse().unwrap_or_default();
    for (name, value) in lines.filter_map(|line| line.split_once(": ")).take(100) {
        let ranges = range::parse(value, len).unwrap_or_default();
        assert!(ranges.iter().all(|r| r.start < r.end && r.end <= len));
        if let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.parse::<HeaderValue>()) {
            request.headers.append(name, value);
        }
    }
    if refuse_outright(&request).is_none() {
        redirect_to_https(&request, 8443);
    }
    let modified = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    let copies =
        [Encoding::Identity, Encoding::Gzip, Encoding::Brotli].map(|encoding| Representation {
            encoding,
            source: Source::Filler,
            len,
            etag: HeaderValue::from_static("\"filler\""),
            modified,
            headers: HeaderMap::from_iter([(CONTENT_LENGTH, len.into())]),
        });
    let response = file::respond(&request, &copies);
    if let Some(promised) = response.headers().get(CONTENT_LENGTH) {
        assert_eq!(promised, HeaderValue::from(response.body().len()));
    }
    decoded.is_ok()
}
