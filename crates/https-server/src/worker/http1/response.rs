//! The text of a response's head.

use http::header::{CONNECTION, DATE};
use http::response::Parts;
use http::{StatusCode, Version};

use super::request::lists;
use crate::clock::Clock;

/// Also says whether the connection stays open after the response.
pub(super) fn head(
    response: &Parts,
    version: Version,
    mut stays: bool,
    date: &Clock,
) -> (Vec<u8>, bool) {
    let (mut head, mut is_dated) = (Text::new(version, response.status), false);
    for (name, value) in &response.headers {
        is_dated |= name == DATE;
        match *name {
            CONNECTION => stays &= !lists(value.as_bytes(), "close"),
            _ => head.field(name.as_str(), value.as_bytes()),
        }
    }
    match (stays, version) {
        (false, _) => head.field("connection", b"close"),
        (true, Version::HTTP_10) => head.field("connection", b"keep-alive"),
        (true, _) => {}
    }
    (head.end((!is_dated).then_some(date)), stays)
}

/// The whole answer to what could not be read as a request.
pub(super) fn refusal(status: StatusCode, date: &Clock) -> Vec<u8> {
    let mut head = Text::new(Version::HTTP_11, status);
    head.field("connection", b"close");
    head.field("content-length", b"0");
    head.end(Some(date))
}

struct Text(Vec<u8>);

impl Text {
    fn new(version: Version, status: StatusCode) -> Self {
        let mut text = Self(Vec::with_capacity(super::HEADER_ROOM));
        text.0.extend_from_slice(match version {
            Version::HTTP_10 => b"HTTP/1.0 ",
            _ => b"HTTP/1.1 ",
        });
        let reason = status.canonical_reason().unwrap_or_default();
        text.line(status.as_str(), b" ", reason.as_bytes());
        text
    }

    fn field(&mut self, name: &str, value: &[u8]) {
        self.line(name, b": ", value);
    }

    fn line<const N: usize>(&mut self, start: &str, joint: &[u8; N], end: &[u8]) {
        self.0.extend_from_slice(start.as_bytes());
        self.0.extend_from_slice(joint);
        self.0.extend_from_slice(end);
        self.0.extend_from_slice(b"\r\n");
    }

    fn end(mut self, date: Option<&Clock>) -> Vec<u8> {
        if let Some(date) = date {
            self.field("date", date.now().as_bytes());
        }
        self.0.extend_from_slice(b"\r\n");
        self.0
    }
}
