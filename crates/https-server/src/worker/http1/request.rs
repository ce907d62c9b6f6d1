//! From a client's bytes to requests (RFC 9112).

use std::mem::MaybeUninit;

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri, Version};

const MAX_FIELDS: usize = 100;

/// The longest target that a [`Uri`] holds.
const MAX_TARGET: usize = u16::MAX as usize - 1;

/// An idle connection keeps no larger buffer than this.
const KEPT_CAPACITY: usize = 1024;

const MALFORMED: StatusCode = StatusCode::BAD_REQUEST;
const TOO_LARGE: StatusCode = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;

/// A request, and what it means for its connection.
#[derive(Debug)]
pub(super) struct Head {
    pub(super) request: Parts,
    pub(super) has_body: bool,
    /// Whether another request may follow.
    pub(super) may_stay: bool,
}

/// Bytes that have not led to a request yet.
#[derive(Default)]
pub(super) struct Input {
    bytes: Vec<u8>,
    /// How many of them are known to be no whole request.
    searched: usize,
}

impl Input {
    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The next request, if it is whole. An error is the status to refuse it with.
    pub(super) fn next(&mut self, max_len: usize) -> Result<Option<Head>, StatusCode> {
        // Empty lines may come first (2.2). Kept, each would look like the end of a request.
        if let [b'\n', ..] | [b'\r', b'\n', ..] = self.bytes[..] {
            let lines = self.bytes.split_inclusive(|&byte| byte == b'\n');
            let empty = lines.take_while(|line| matches!(line, [b'\n'] | [b'\r', b'\n']));
            self.consume(empty.map(<[u8]>::len).sum());
        }
        let within = &self.bytes[..self.bytes.len().min(max_len)];
        // Parsing a trickle again after each byte would take quadratic time.
        let is_worth_parsing = self.searched == 0
            || has_empty_line(&within[self.searched.saturating_sub(2).min(within.len())..]);
        if is_worth_parsing && let Some((head, len)) = parse(within)? {
            self.consume(len);
            return Ok(Some(head));
        }
        self.searched = within.len();
        match within.len() < max_len {
            true => Ok(None),
            false => Err(TOO_LARGE),
        }
    }

    fn consume(&mut self, count: usize) {
        self.bytes.drain(..count);
        self.searched = 0;
        if self.bytes.is_empty() && self.bytes.capacity() > KEPT_CAPACITY {
            self.bytes = Vec::new();
        }
    }
}

fn has_empty_line(bytes: &[u8]) -> bool {
    (0..bytes.len()).any(|at| matches!(bytes[at..], [b'\n', b'\n', ..] | [b'\n', b'\r', b'\n', ..]))
}

fn parse(bytes: &[u8]) -> Result<Option<(Head, usize)>, StatusCode> {
    let mut fields = [MaybeUninit::uninit(); MAX_FIELDS];
    let mut parsed = httparse::Request::new(&mut []);
    let len = match parsed.parse_with_uninit_headers(bytes, &mut fields) {
        Ok(httparse::Status::Complete(len)) => len,
        Ok(httparse::Status::Partial) => return Ok(None),
        Err(httparse::Error::TooManyHeaders) => return Err(TOO_LARGE),
        Err(_) => return Err(MALFORMED),
    };
    // One copy serves the target and every value.
    let copy = Bytes::copy_from_slice(&bytes[..len]);
    let shared = |part: &[u8]| match part.first() {
        Some(first) => {
            let start = std::ptr::from_ref(first).addr() - bytes.as_ptr().addr();
            copy.slice(start..start + part.len())
        }
        None => Bytes::new(),
    };
    let (method, target) = parsed.method.zip(parsed.path).ok_or(MALFORMED)?;
    if target.len() > MAX_TARGET {
        return Err(StatusCode::URI_TOO_LONG);
    }
    let (mut request, ()) = Request::new(()).into_parts();
    request.method = Method::from_bytes(method.as_bytes()).map_err(|_| MALFORMED)?;
    request.uri = Uri::from_maybe_shared(shared(target.as_bytes())).map_err(|_| MALFORMED)?;
    if parsed.version == Some(0) {
        request.version = Version::HTTP_10;
    }
    request.headers = HeaderMap::with_capacity(parsed.headers.len());
    let mut framing = Framing::default();
    for field in parsed.headers.iter() {
        let name = HeaderName::from_bytes(field.name.as_bytes()).map_err(|_| MALFORMED)?;
        framing.note(&name, field.value)?;
        let value = HeaderValue::from_maybe_shared(shared(field.value)).map_err(|_| MALFORMED)?;
        request.headers.append(name, value);
    }
    Ok(Some((framing.conclude(request)?, len)))
}

/// What the fields say of where a request and its connection end (6.3 and 9.3).
#[derive(Default)]
struct Framing {
    length: Option<u64>,
    /// Whether the last transfer coding is chunked, if there is one.
    is_chunked: Option<bool>,
    says_close: bool,
    says_keep_alive: bool,
}

impl Framing {
    fn note(&mut self, name: &HeaderName, value: &[u8]) -> Result<(), StatusCode> {
        match *name {
            CONTENT_LENGTH => {
                let digits = str::from_utf8(value)
                    .ok()
                    .filter(|text| !text.starts_with('+'));
                let length = digits.and_then(|text| text.parse().ok()).ok_or(MALFORMED)?;
                if *self.length.get_or_insert(length) != length {
                    return Err(MALFORMED);
                }
            }
            TRANSFER_ENCODING => {
                let last = items(value).next_back().unwrap_or_default();
                self.is_chunked = Some(last.eq_ignore_ascii_case(b"chunked"));
            }
            CONNECTION => {
                self.says_close |= lists(value, "close");
                self.says_keep_alive |= lists(value, "keep-alive");
            }
            _ => {}
        }
        Ok(())
    }

    fn conclude(self, request: Parts) -> Result<Head, StatusCode> {
        let is_current = request.version == Version::HTTP_11;
        let has_body = match self.is_chunked {
            None => self.length > Some(0),
            Some(true) if is_current => true,
            Some(_) => return Err(MALFORMED),
        };
        // After CONNECT, a client may send the start of its tunnel without waiting (RFC 9931).
        let is_last = has_body || self.says_close || request.method == Method::CONNECT;
        Ok(Head {
            may_stay: !is_last && (is_current || self.says_keep_alive),
            has_body,
            request,
        })
    }
}

/// Whether a field's comma-separated value has `word`, in any case.
pub(super) fn lists(value: &[u8], word: &str) -> bool {
    items(value).any(|item| item.eq_ignore_ascii_case(word.as_bytes()))
}

fn items(value: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LIMIT: usize = 1024;

    /// Each request's target and whether more may follow, then the refusal if there is one.
    fn read<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
        let (mut input, mut seen) = (Input::default(), Vec::new());
        for piece in pieces {
            input.extend(piece);
            while let Some(outcome) = input.next(LIMIT).transpose() {
                match outcome {
                    Ok(head) if head.may_stay => seen.push(head.request.uri.to_string()),
                    Ok(head) => return [seen, vec![format!("{} last", head.request.uri)]].concat(),
                    Err(status) => return [seen, vec![status.as_str().to_owned()]].concat(),
                }
            }
        }
        seen
    }

    #[test]
    fn the_fields_decide_whether_another_request_is_read() {
        let (both, last, refused) = (&["/a", "/b"][..], &["/a last"][..], &["400"][..]);
        for (version, fields, expected) in [
            ("1.1", "Empty:", both),
            ("1.1", "Content-Length: 0\r\ncontent-length: 00", both),
            ("1.1", "Connection: keep-alive, CLOSE", last),
            ("1.1", "Connection: close\r\nConnection: keep-alive", last),
            ("1.1", "Content-Length: 19", last),
            ("1.1", "Transfer-Encoding: gzip, Chunked", last),
            (
                "1.1",
                "Content-Length: 0\r\nTransfer-Encoding: chunked",
                last,
            ),
            ("1.1", "Transfer-Encoding: chunked, gzip", refused),
            (
                "1.1",
                "Transfer-Encoding: chunked\r\nTransfer-Encoding: x",
                refused,
            ),
            ("1.1", "Transfer-Encoding:", refused),
            ("1.1", "Transfer-Encoding : chunked", refused),
            ("1.1", "A: b\r\n Content-Length: 19", refused),
            ("1.1", "A: b\rContent-Length: 19", refused),
            ("1.1", "Content-Length: 0\r\nContent-Length: 19", refused),
            ("1.1", "Content-Length: 0, 0", refused),
            ("1.1", "Content-Length: +0", refused),
            ("1.1", "Content-Length: -0", refused),
            ("1.1", "Content-Length:", refused),
            ("1.1", "Content-Length: 18446744073709551616", refused),
            ("1.0", "A: b", last),
            ("1.0", "Connection: Keep-Alive", both),
            (
                "1.0",
                "Connection: keep-alive\r\nTransfer-Encoding: chunked",
                refused,
            ),
            ("2.0", "A: b", refused),
        ] {
            let text = format!("GET /a HTTP/{version}\r\n{fields}\r\n\r\nGET /b HTTP/1.1\r\n\r\n");
            assert_eq!(read([text.as_bytes()]), expected, "{text}");
        }
        let tunnel = b"CONNECT a:1 HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n";
        assert_eq!(read([&tunnel[..]]), ["a:1 last"]);
    }

    #[test]
    fn the_limits_are_exact() {
        let request = |fields: String| format!("GET / HTTP/1.1\r\n{fields}\r\n");
        let padded = |len| request(format!("a:{}\r\n", "b".repeat(len - 22)));
        for (text, expected) in [
            (padded(LIMIT), "/"),
            (padded(LIMIT + 1), "431"),
            (request("a:b\r\n".repeat(MAX_FIELDS)), "/"),
            (request("a:b\r\n".repeat(MAX_FIELDS + 1)), "431"),
        ] {
            assert_eq!(read([text.as_bytes()]), [expected]);
            assert_eq!(read(text.as_bytes().chunks(1)), [expected]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn how_a_pipeline_is_cut_up_does_not_matter(
            requests in prop::collection::vec(
                ("(\r?\n){0,3}", "/[a-z]{0,9}", "([a-z]{1,5}:[ -~]{0,60}\r?\n){0,5}\r?\n"),
                1..6,
            ),
            size in 1..90usize,
        ) {
            let spell = |(gap, path, rest): &_| format!("{gap}GET {path} HTTP/1.1\r\n{rest}");
            let text: String = requests.iter().map(spell).collect();
            let paths = Vec::from_iter(requests.into_iter().map(|(_, path, _)| path));
            prop_assert_eq!(read(text.as_bytes().chunks(size)), paths);
        }
    }
}
