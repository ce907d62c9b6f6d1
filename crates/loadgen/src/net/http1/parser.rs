//! Finds the end of an HTTP/1 response (RFC 9112, section 6.3), without I/O.

use std::mem::{self, MaybeUninit};

use httparse::{Header, Status};

use crate::Cause;
use crate::net::{Fault, Receiver};

/// The longest head, chunk-size line or trailer line.
const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 256;

/// What the connection is good for after a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Afterwards {
    Reusable,
    ServerCloses,
}

pub(crate) struct Parser {
    state: State,
    afterwards: Afterwards,
    head_only: bool,
    begun: bool,
    /// False before the first byte, and again after an interim response.
    in_response: bool,
    /// The start of a head or line whose end has not come.
    partial: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Head,
    Body { left: u64 },
    UntilClose,
    ChunkSize,
    Chunk { left: u64 },
    ChunkEnd,
    Trailer,
    Done,
}

impl Parser {
    pub(crate) fn new(head_only: bool) -> Self {
        Self {
            state: State::Head,
            afterwards: Afterwards::ServerCloses,
            head_only,
            begun: false,
            in_response: false,
            partial: Vec::new(),
        }
    }

    /// Takes the next bytes, and answers once the response is whole.
    pub(crate) fn feed(
        &mut self,
        bytes: &[u8],
        receiver: &mut impl Receiver,
    ) -> Result<Option<Afterwards>, Fault> {
        self.begun = true;
        let mut joined = mem::take(&mut self.partial);
        let mut rest = bytes;
        if !joined.is_empty() {
            joined.extend_from_slice(bytes);
            rest = &joined;
        }
        while !rest.is_empty() && self.state != State::Done {
            if !mem::replace(&mut self.in_response, true) {
                receiver.begin();
            }
            let Some(used) = self.step(rest, receiver)? else {
                if rest.len() > MAX_HEAD {
                    return Err(bad("its head is longer than 64 KiB"));
                }
                self.partial = rest.to_vec();
                return Ok(None);
            };
            rest = &rest[used..];
        }
        if !rest.is_empty() {
            // Stray bytes would be taken for the start of the next response.
            self.afterwards = Afterwards::ServerCloses;
        }
        Ok((self.state == State::Done).then_some(self.afterwards))
    }

    /// The server has closed the connection in good order.
    pub(crate) fn close(&self) -> Result<Afterwards, Fault> {
        let detail = match self.state {
            State::UntilClose => return Ok(Afterwards::ServerCloses),
            State::Body { left } => {
                format!("the server closed the connection {left} bytes before the body's end")
            }
            _ => "the server closed the connection".to_owned(),
        };
        Err(Fault::new(self.cause_if_closed(), detail))
    }

    pub(super) fn cause_if_closed(&self) -> Cause {
        if self.begun {
            Cause::CutResponse
        } else {
            Cause::NoResponse
        }
    }

    /// Uses some of `bytes` and says how many, unless it needs more first.
    fn step(&mut self, bytes: &[u8], receiver: &mut impl Receiver) -> Result<Option<usize>, Fault> {
        let mut take = |left: u64| {
            let used = bytes.len().min(usize::try_from(left).unwrap_or(usize::MAX));
            receiver.body(&bytes[..used]);
            (used, left - used as u64)
        };
        let (used, next) = match self.state {
            State::Head => return self.head(bytes, receiver),
            State::Done | State::UntilClose => (take(u64::MAX).0, self.state),
            State::Body { left } => match take(left) {
                (used, 0) => (used, State::Done),
                (used, left) => (used, State::Body { left }),
            },
            State::Chunk { left } => match take(left) {
                (used, 0) => (used, State::ChunkEnd),
                (used, left) => (used, State::Chunk { left }),
            },
            State::ChunkSize => match httparse::parse_chunk_size(bytes) {
                Ok(Status::Partial) => return Ok(None),
                Ok(Status::Complete((used, 0))) => (used, State::Trailer),
                Ok(Status::Complete((used, left))) => (used, State::Chunk { left }),
                Err(error) => return Err(bad(error)),
            },
            State::ChunkEnd => match bytes {
                [b'\r'] => return Ok(None),
                [b'\r', b'\n', ..] => (2, State::ChunkSize),
                _ => return Err(bad("a chunk is longer than it says")),
            },
            State::Trailer => match bytes.iter().position(|&byte| byte == b'\n') {
                None => return Ok(None),
                Some(end) if bytes[..end].trim_ascii().is_empty() => (end + 1, State::Done),
                Some(end) => (end + 1, State::Trailer),
            },
        };
        self.state = next;
        Ok(Some(used))
    }

    fn head(&mut self, bytes: &[u8], receiver: &mut impl Receiver) -> Result<Option<usize>, Fault> {
        let mut headers = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut []);
        let parsed = httparse::ParserConfig::default()
            .allow_obsolete_multiline_headers_in_responses(true)
            .parse_response_with_uninit_headers(&mut response, bytes, &mut headers);
        let Status::Complete(used) = parsed.map_err(bad)? else {
            return Ok(None);
        };
        let code = match response.code.unwrap_or_default() {
            0..100 | 101 => return Err(bad("its status cannot answer this request")),
            100..200 => {
                self.in_response = false;
                return Ok(Some(used));
            }
            code => code,
        };
        receiver.status(code);
        let headers = &*response.headers;
        let says = |option: &[u8]| {
            values(headers, "connection").any(|value| value.eq_ignore_ascii_case(option))
        };
        if !says(b"close") && (response.version == Some(1) || says(b"keep-alive")) {
            self.afterwards = Afterwards::Reusable;
        }
        self.state = if self.head_only || matches!(code, 204 | 304) {
            State::Done
        } else {
            framing(headers)?
        };
        Ok(Some(used))
    }
}

fn framing(headers: &[Header<'_>]) -> Result<State, Fault> {
    if let Some(coding) = values(headers, "transfer-encoding").last() {
        let chunked = coding.eq_ignore_ascii_case(b"chunked");
        return Ok(if chunked {
            State::ChunkSize
        } else {
            State::UntilClose
        });
    }
    let mut lengths = values(headers, "content-length")
        .map(|value| str::from_utf8(value).ok()?.parse::<u64>().ok());
    match lengths.next() {
        None => Ok(State::UntilClose),
        Some(Some(left)) if lengths.all(|other| other == Some(left)) => Ok(if left == 0 {
            State::Done
        } else {
            State::Body { left }
        }),
        Some(_) => Err(bad("its Content-Length is not one number")),
    }
}

/// The comma-separated values of every header called `name`.
fn values<'a>(headers: &'a [Header<'a>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name));
    named
        .flat_map(|header| header.value.split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
}

fn bad(why: impl std::fmt::Display) -> Fault {
    Fault::new(
        Cause::BadResponse,
        format!("the response is not valid HTTP/1: {why}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Receiver for (u16, Vec<u8>) {
        fn begin(&mut self) {}

        fn status(&mut self, code: u16) {
            self.0 = code;
        }

        fn body(&mut self, bytes: &[u8]) {
            self.1.extend(bytes);
        }
    }

    fn parse(response: &[u8], piece: usize) -> Result<(u16, Vec<u8>, Afterwards), Cause> {
        let (mut parser, mut got) = (Parser::new(false), (0, Vec::new()));
        let mut answers = response
            .chunks(piece)
            .map(|bytes| parser.feed(bytes, &mut got));
        let end = answers
            .find_map(Result::transpose)
            .unwrap_or_else(|| parser.close());
        end.map(|afterwards| (got.0, got.1, afterwards))
            .map_err(|fault| fault.cause)
    }

    const FRAMED: [&str; 4] = [
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
        "HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 5, 5\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n",
        "HTTP/1.0 200 OK\nConnection: Keep-Alive\nContent-Length: 5\n\nhello",
    ];

    #[test]
    fn any_split_of_a_response_reads_alike() {
        for response in FRAMED {
            for piece in 1..=response.len() {
                assert_eq!(
                    parse(response.as_bytes(), piece),
                    Ok((200, b"hello".to_vec(), Afterwards::Reusable))
                );
            }
        }
        let until_close = parse(b"HTTP/1.1 200 OK\r\n\r\nhello", 3);
        assert_eq!(
            until_close,
            Ok((200, b"hello".to_vec(), Afterwards::ServerCloses))
        );
    }

    #[test]
    fn every_cut_is_a_failure() {
        for response in FRAMED {
            for length in 1..response.len() {
                assert_eq!(
                    parse(&response.as_bytes()[..length], 7),
                    Err(Cause::CutResponse)
                );
            }
        }
        assert_eq!(parse(b"", 1), Err(Cause::NoResponse));
    }

    #[test]
    fn malformed_responses_are_failures() {
        let endless_head = format!("HTTP/1.1 200 OK\r\nA: {}", "a".repeat(2 * MAX_HEAD));
        for response in [
            "SSH-2.0\r\n",
            "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
            "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n",
            &endless_head,
        ] {
            assert_eq!(parse(response.as_bytes(), 4096), Err(Cause::BadResponse));
        }
    }
}
