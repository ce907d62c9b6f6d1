//! The operator's headers, and where each may go.

use http::header::{CACHE_CONTROL, EXPIRES, STRICT_TRANSPORT_SECURITY};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};

use crate::settings::{ContentSettings, Pattern};

/// Groups of headers, each for every path or for a pattern. A header replaces those of its name in
/// earlier groups, and the server's own.
pub(super) struct ExtraHeaders(Vec<(Option<Pattern>, HeaderMap)>);

impl ExtraHeaders {
    pub(super) fn new(content: &ContentSettings) -> Self {
        let everywhere: HeaderMap = content.header.iter().cloned().collect();
        let mut groups = Vec::from_iter((!everywhere.is_empty()).then_some((None, everywhere)));
        for rules in content.path_header.chunk_by(|a, b| a.pattern == b.pattern) {
            let headers = rules
                .iter()
                .map(|rule| (rule.name.clone(), rule.value.clone()));
            groups.push((Some(rules[0].pattern.clone()), headers.collect()));
        }
        Self(groups)
    }

    /// A pattern has to match one of `paths`.
    pub(super) fn add_to<B>(&self, response: &mut Response<B>, paths: &[&[u8]], has_tls: bool) {
        let is_content =
            response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED;
        let matches = |pattern: &Pattern| paths.iter().any(|path| pattern.capture(path).is_some());
        for (_, group) in self
            .0
            .iter()
            .filter(|(pattern, _)| pattern.as_ref().is_none_or(matches))
        {
            let mut previous = None;
            for (name, value) in group {
                // RFC 6797 7.2.
                let is_misplaced = name == STRICT_TRANSPORT_SECURITY && !has_tls;
                if is_misplaced || (!is_content && allows_keeping(name, value)) {
                    continue;
                }
                if previous.replace(name) != Some(name) {
                    response.headers_mut().insert(name, value.clone());
                } else {
                    response.headers_mut().append(name, value.clone());
                }
            }
        }
    }
}

/// A lifetime that is meant for the content would make a passing error or redirect last as long.
fn allows_keeping(name: &HeaderName, value: &HeaderValue) -> bool {
    let is_control = name.as_str().ends_with(CACHE_CONTROL.as_str()) || name == "surrogate-control";
    let forbids = |directive: &[u8]| {
        [&b"no-store"[..], b"no-cache"]
            .iter()
            .any(|word| directive.trim_ascii().eq_ignore_ascii_case(word))
    };
    name == EXPIRES || (is_control && !value.as_bytes().split(|byte| *byte == b',').any(forbids))
}
