//! One line of a log: the combined format with any words after it, or a JSON object.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::DateTime;
use serde_json::Value;
use tls_suites::catalogue::{Group, Version};

/// Looking a name up in the catalogue is slow, so this many are remembered.
const MAX_NAMES: usize = 4096;
const MAX_NAME_LEN: usize = 24;
const MAX_BODY: u64 = 1 << 50;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Request {
    /// Seconds since 1970.
    pub(super) time: i64,
    pub(super) bytes: u64,
    /// Whether it is the first on its connection.
    pub(super) is_first: Option<bool>,
    /// The same for all the requests of a connection.
    pub(super) connection: Option<u64>,
    pub(super) resumed: Option<bool>,
    pub(super) version: Option<Version>,
    pub(super) group: Option<Group>,
}

impl Request {
    pub(super) fn names_tls(&self) -> bool {
        // A resumed TLS 1.2 session has no group, so only the version is there for every request.
        self.version.is_some()
    }
}

#[derive(Clone, Copy)]
enum Name {
    Version(Version),
    Group(Group),
}

#[derive(Default)]
pub(super) struct LineReader {
    names: HashMap<String, Option<Name>>,
    /// Neighbouring lines mostly share their time.
    last_time: (String, Option<i64>),
}

impl LineReader {
    pub(super) fn read(&mut self, line: &str) -> Option<Request> {
        let request = match line.starts_with('{') {
            true => self.json(&serde_json::from_str(line).ok()?)?,
            false => self.combined(line)?,
        };
        (request.bytes <= MAX_BODY && (0..1 << 32).contains(&request.time)).then_some(request)
    }

    fn combined(&mut self, line: &str) -> Option<Request> {
        let (before, rest) = line.split_once("] \"")?;
        let (_, time) = before.rsplit_once('[')?;
        let mut words = Words(skip_quoted(rest).1);
        words.next()?.parse::<u16>().ok()?;
        let mut request = Request {
            time: self.time(time)?,
            bytes: size(words.next()?)?,
            ..Request::default()
        };
        // The referer and the user agent are the client's own text, and say nothing of its TLS.
        for _ in 0..2 {
            if words.0.trim_start().starts_with('"') {
                words.next();
            }
        }
        for word in words {
            match word.split_once('=') {
                Some((name, value)) => self.field(&mut request, name, value.trim_matches('"')),
                // Apache and nginx users often join them: `TLSv1.3/TLS_AES_128_GCM_SHA256`.
                None => (word.split('/')).for_each(|part| self.word(&mut request, part)),
            }
        }
        Some(request)
    }

    fn json(&mut self, line: &Value) -> Option<Request> {
        let first = |names: &[&str]| names.iter().find_map(|name| line.get(name));
        first(&["status"])?;
        let time = match first(&[
            "ts",
            "time",
            "time_iso8601",
            "time_local",
            "timestamp",
            "msec",
        ])? {
            Value::String(text) => self.time(text)?,
            number => epoch(number.as_f64()?),
        };
        let bytes = match first(&["size", "bytes", "body_bytes_sent", "bytes_sent"])? {
            Value::String(text) => size(text)?,
            number => number.as_u64()?,
        };
        let mut request = Request {
            time,
            bytes,
            ..Request::default()
        };
        for (name, value) in line.as_object()? {
            match value {
                Value::String(text) => self.field(&mut request, name, text),
                Value::Number(_) | Value::Bool(_) => {
                    self.field(&mut request, name, &value.to_string())
                }
                _ => {}
            }
        }
        read_caddy_request(&mut request, &line["request"]);
        Some(request)
    }

    fn field(&mut self, request: &mut Request, name: &str, value: &str) {
        let count = || value.parse::<u64>().ok();
        match name.to_ascii_lowercase().replace('-', "_").as_str() {
            "connection_requests" | "conn_reqs" => request.is_first = count().map(|n| n == 1),
            "keepalives" => request.is_first = count().map(|earlier| earlier == 0),
            "connection" | "conn" => request.connection = count(),
            "handshake" | "resumed" | "reused" | "ssl_session_reused" | "ssl_session_resumed" => {
                request.resumed = value.parse().ok().or(resumption(value));
            }
            "tls" | "ssl_protocol" | "group" | "curve" | "ssl_curve" => self.name(request, value),
            _ => {}
        }
    }

    /// A value with no name, which must speak for itself. `1.2` might be a time, so it does not.
    fn word(&mut self, request: &mut Request, word: &str) {
        if let Some(resumed) = resumption(word) {
            request.resumed = Some(resumed);
        } else if word.starts_with(|c: char| c.is_ascii_alphabetic()) || word.starts_with("0x") {
            self.name(request, word);
        }
    }

    fn name(&mut self, request: &mut Request, text: &str) {
        let name = match self.names.get(text) {
            Some(&known) => known,
            None if text.len() > MAX_NAME_LEN => None,
            None => {
                if self.names.len() == MAX_NAMES {
                    self.names.clear();
                }
                let name = look_up(text);
                self.names.insert(text.into(), name);
                name
            }
        };
        match name {
            Some(Name::Version(version)) => request.version = Some(version),
            Some(Name::Group(group)) => request.group = Some(group),
            None => {}
        }
    }

    fn time(&mut self, text: &str) -> Option<i64> {
        if self.last_time.0 != text {
            let date = DateTime::parse_from_str(text, "%d/%b/%Y:%H:%M:%S%.f %z")
                .or_else(|_| DateTime::parse_from_str(text, "%+"));
            let seconds = date.ok().map(|date| date.timestamp());
            self.last_time = (
                text.into(),
                seconds.or_else(|| text.parse().ok().map(epoch)),
            );
        }
        self.last_time.1
    }
}

fn look_up(text: &str) -> Option<Name> {
    // nginx gives the number of a group that its OpenSSL has no short name for.
    if let Some(digits) = text.strip_prefix("0x") {
        return Group::from_id(u16::from_str_radix(digits, 16).ok()?).map(Name::Group);
    }
    let is_spelled = |name: &str| name.eq_ignore_ascii_case(text);
    let version = Version::all().find(|version| version.names().any(is_spelled));
    let group = || Group::all().find(|group| group.names().any(is_spelled));
    version
        .map(Name::Version)
        .or_else(|| group().map(Name::Group))
}

fn read_caddy_request(request: &mut Request, caddy: &Value) {
    if let Some(version) = caddy["tls"]["version"].as_u64() {
        request.version = u16::try_from(version).ok().and_then(Version::from_id);
        request.resumed = caddy["tls"]["resumed"].as_bool();
    }
    // Older versions of Caddy give the address and the port as one.
    let peer = ["remote_ip", "remote_port", "remote_addr"].map(|name| caddy[name].as_str());
    if peer[1].or(peer[2]).is_some() {
        let mut hasher = DefaultHasher::new();
        peer.hash(&mut hasher);
        request.connection = Some(hasher.finish());
    }
}

/// As nginx, Apache and `https-server` spell it.
fn resumption(word: &str) -> Option<bool> {
    let is = |names: [&str; 3]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    match (is(["r", "resumed", "reused"]), is([".", "initial", "full"])) {
        (false, false) => None,
        (resumed, _) => Some(resumed),
    }
}

fn size(text: &str) -> Option<u64> {
    if text == "-" {
        Some(0)
    } else {
        text.parse().ok()
    }
}

/// Caddy can count seconds, milliseconds or nanoseconds, and no date is ambiguous between them.
fn epoch(number: f64) -> i64 {
    let scale = [1e9, 1e3].into_iter().find(|scale| number > scale * 1e8);
    (number / scale.unwrap_or(1.0)) as i64
}

/// What stands before the closing quote, and what follows it.
fn skip_quoted(text: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}

/// Words between spaces, where quotes keep their spaces.
struct Words<'a>(&'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = Some(self.0.trim_ascii_start()).filter(|text| !text.is_empty())?;
        let end = text.find([' ', '\t', '"']).unwrap_or(text.len());
        let (word, rest) = match text[end..].strip_prefix('"') {
            Some(quoted) => {
                let (inside, rest) = skip_quoted(quoted);
                let named = &text[..end + 1 + inside.len()];
                (if end == 0 { inside } else { named }, rest)
            }
            None => text.split_at(end),
        };
        self.0 = rest;
        Some(word)
    }
}
