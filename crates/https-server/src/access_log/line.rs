//! One line of the log, in either form.

use std::borrow::Cow;
use std::io::{self, Write};
use std::net::IpAddr;
use std::time::Duration;

use http::header::{HOST, REFERER, USER_AGENT};
use http::request::Parts;
use http::{HeaderName, StatusCode, Version};
use serde::Serialize;
use tls_endpoint::Negotiated;

/// One finished or abandoned request.
pub(crate) struct Record {
    pub(crate) request: Parts,
    pub(crate) client: IpAddr,
    pub(crate) connection: u64,
    pub(crate) connection_requests: u64,
    pub(crate) tls: Option<Negotiated>,
    pub(crate) status: StatusCode,
}

pub(crate) fn protocol_name(version: Version) -> &'static str {
    match version {
        Version::HTTP_10 => "HTTP/1.0",
        Version::HTTP_2 => "HTTP/2.0",
        Version::HTTP_3 => "HTTP/3.0",
        _ => "HTTP/1.1",
    }
}

#[derive(Serialize)]
struct JsonLine<'a> {
    schema: u32,
    time: &'a str,
    client: IpAddr,
    host: Option<Cow<'a, str>>,
    method: &'a str,
    target: &'a str,
    protocol: &'a str,
    status: u16,
    bytes: u64,
    duration_ms: f64,
    referer: Option<Cow<'a, str>>,
    user_agent: Option<Cow<'a, str>>,
    tls: Option<String>,
    suite: Option<String>,
    group: Option<String>,
    handshake: Option<String>,
    key_type: Option<String>,
    connection: u64,
    connection_requests: u64,
}

impl Record {
    pub(super) fn write_combined(
        &self,
        line: &mut Vec<u8>,
        time: &str,
        body_bytes: u64,
    ) -> io::Result<()> {
        let (method, protocol) = (&self.request.method, protocol_name(self.request.version));
        write!(line, "{} - - [{time}] \"{method} ", self.client)?;
        write_escaped(line, self.target().as_bytes())?;
        write!(line, " {protocol}\" {} {body_bytes}", self.status.as_u16())?;
        for name in [REFERER, USER_AGENT] {
            line.extend(b" \"");
            write_escaped(line, self.header(name).unwrap_or(b"-"))?;
            line.push(b'"');
        }
        let [version, suite, group, handshake] = self.tls_facts();
        let version = version.map(|version| format!("TLSv{version}"));
        for fact in [version, suite, group, handshake] {
            write!(line, " {}", fact.as_deref().unwrap_or("-"))?;
        }
        let (serial, number) = (self.connection, self.connection_requests);
        write!(line, " connection={serial} connection_requests={number}")?;
        self.key_type()
            .map_or(Ok(()), |key| write!(line, " key_type={key}"))
    }

    pub(super) fn write_json(
        &self,
        line: &mut Vec<u8>,
        time: &str,
        body_bytes: u64,
        duration: Duration,
    ) -> io::Result<()> {
        let text = |name| self.header(name).map(String::from_utf8_lossy);
        let authority = self.request.uri.authority().map(|a| a.as_str().into());
        let [tls, suite, group, handshake] = self.tls_facts();
        let fields = JsonLine {
            schema: 1,
            time,
            client: self.client,
            host: authority.or_else(|| text(HOST)),
            method: self.request.method.as_str(),
            target: self.target(),
            protocol: protocol_name(self.request.version),
            status: self.status.as_u16(),
            bytes: body_bytes,
            duration_ms: duration.as_micros() as f64 / 1000.0,
            referer: text(REFERER),
            user_agent: text(USER_AGENT),
            tls,
            suite,
            group,
            handshake,
            key_type: self.key_type(),
            connection: self.connection,
            connection_requests: self.connection_requests,
        };
        Ok(serde_json::to_writer(line, &fields)?)
    }

    fn target(&self) -> &str {
        (self.request.uri.path_and_query()).map_or("-", |target| target.as_str())
    }

    fn header(&self, name: HeaderName) -> Option<&[u8]> {
        self.request.headers.get(name).map(|value| value.as_bytes())
    }

    fn key_type(&self) -> Option<String> {
        Some(self.tls?.key_type?.to_string())
    }

    fn tls_facts(&self) -> [Option<String>; 4] {
        let Some(tls) = self.tls else {
            return Default::default();
        };
        [
            Some(tls.version.to_string()),
            Some(tls.suite.to_string()),
            tls.group.map(|group| group.to_string()),
            Some(if tls.resumed { "resumed" } else { "full" }.to_owned()),
        ]
    }
}

/// A client's text can neither end its field nor drive a terminal.
fn write_escaped(line: &mut Vec<u8>, text: &[u8]) -> io::Result<()> {
    for &byte in text {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => write!(line, "\\x{byte:02X}")?,
            _ => line.push(byte),
        }
    }
    Ok(())
}

/// Whether a file starts as this server's log does, or as another's in the common format.
pub(super) fn starts_a_log(head: &[u8]) -> bool {
    // After `logrotate`'s copytruncate, a writer that does not append leaves zeros in front.
    let start = head
        .iter()
        .position(|byte| *byte != 0)
        .unwrap_or(head.len());
    let first = head[start..]
        .trim_ascii()
        .split(|byte| *byte == b'\n')
        .next();
    let first = String::from_utf8_lossy(first.unwrap_or_default());
    let is_common = first
        .split_once(" [")
        .is_some_and(|(_, rest)| rest.contains("] \""));
    first.is_empty() || is_common || first.starts_with("{\"schema\":1,\"time\":")
}
