//! What an access log says about a server's traffic. Memory does not grow with the log.

mod line;
mod tally;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use tls_suites::catalogue::{Group, Version};
use tool_support::{Failure, printable};

use line::LineReader;
use tally::Tally;

const MAX_LINE_LEN: usize = 64 << 10;
/// A file with no request in this many lines is refused without reading on.
const HOPELESS_AFTER: u64 = 1000;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const EXAMPLE: &str =
    r#"192.0.2.1 - - [06/Nov/2026:08:49:37 +0000] "GET / HTTP/1.1" 200 512 "-" "curl/8""#;

/// The workload in a log. Shares add up to one, and the largest comes first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub(crate) requests: u64,
    pub(crate) unreadable_lines: u64,
    /// The requests in the busiest second.
    pub(crate) peak_rate: f64,
    /// The mean body of each class of sizes, and its share of the requests.
    pub(crate) sizes: Vec<(u64, f64)>,
    pub(crate) mean_size: u64,
    pub(crate) requests_per_connection: Option<f64>,
    /// This and the two mixes count connections if the log tells them apart, and requests if not.
    pub(crate) resumed: Option<f64>,
    pub(crate) versions: Vec<(Version, f64)>,
    pub(crate) groups: Vec<(Group, f64)>,
    /// The same in sentences.
    pub(crate) found: Vec<String>,
}

/// Something that a log may leave open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    RequestsPerConnection,
    Resumption,
    Versions,
    Groups,
}

impl Traffic {
    /// What to add at the end of the log's format to settle `gap`.
    pub(crate) fn how_to_log(gap: Gap) -> &'static str {
        match gap {
            Gap::RequestsPerConnection => {
                "To settle it, log connection_requests=$connection_requests in nginx, or keepalives=%k in Apache."
            }
            Gap::Resumption => {
                "To settle it, log $ssl_session_reused in nginx, or %{SSL_SESSION_RESUMED}x in Apache."
            }
            Gap::Versions => {
                "To settle it, log $ssl_protocol in nginx, or %{SSL_PROTOCOL}x in Apache."
            }
            Gap::Groups => "To settle it, log $ssl_curve in nginx.",
        }
    }
}

/// Reads a log in the combined format or in JSON lines, gzipped or not.
pub(crate) fn read(path: &Path) -> Result<Traffic, Failure> {
    let name = path.display();
    let log = (open(path).and_then(Log::read))
        .map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
    log.into_traffic()
        .map_err(|problem| Failure::usage(format!("{name} {problem}")))
}

fn open(path: &Path) -> io::Result<impl BufRead> {
    let mut file = BufReader::new(File::open(path)?);
    let bytes: Box<dyn Read> = match file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    Ok(BufReader::new(DecodeReaderBytes::new(bytes)))
}

/// Reads up to LF, CR or both, and says whether there was a line. A long one comes in pieces.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    while line.len() < MAX_LINE_LEN {
        let buffer = input.fill_buf()?;
        let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (len, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
        line.extend_from_slice(&buffer[..len]);
        input.consume(len + usize::from(ending.is_some()));
        if ending == Some(b'\r') && input.fill_buf()?.starts_with(b"\n") {
            input.consume(1);
        }
        if ending.is_some() || len == 0 {
            return Ok(ending.is_some() || !line.is_empty());
        }
    }
    Ok(true)
}

#[derive(Default)]
struct Log {
    over_tls: Tally,
    /// Requests that name no TLS version. They are the traffic only if no request does.
    unmarked: Tally,
    unreadable: u64,
    first_unreadable: Option<(u64, String)>,
}

impl Log {
    fn read(mut input: impl BufRead) -> io::Result<Self> {
        let (mut log, mut reader, mut bytes) = (Self::default(), LineReader::default(), Vec::new());
        let mut number: u64 = 1;
        while read_line(&mut input, &mut bytes)? {
            // Only a request's own text can be other than ASCII, and none of that is used.
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            match reader.read(text) {
                Some(request) if request.names_tls() => log.over_tls.add(&request),
                Some(request) => log.unmarked.add(&request),
                None if text.is_empty() => {}
                None => {
                    log.unreadable += 1;
                    (log.first_unreadable)
                        .get_or_insert_with(|| (number, text.chars().take(120).collect()));
                }
            }
            if log.unreadable >= HOPELESS_AFTER && log.requests() == 0 {
                break;
            }
            number += u64::from(bytes.len() < MAX_LINE_LEN);
        }
        Ok(log)
    }

    fn requests(&self) -> u64 {
        self.over_tls.requests() + self.unmarked.requests()
    }

    fn into_traffic(self) -> Result<Traffic, String> {
        let (requests, unreadable) = (self.requests(), self.unreadable);
        let mut remarks = Vec::new();
        match &self.first_unreadable {
            Some((number, text)) if unreadable >= requests => {
                return Err(format!(
                    "is not an access log in the combined format or in JSON: {unreadable} of {} \
                     lines cannot be read. Line {number} is\n  {}\nand a line should look like\n  \
                     {EXAMPLE}",
                    requests + unreadable,
                    printable(text),
                ));
            }
            Some((number, _)) => remarks.push(format!(
                "Lines that could not be read: {unreadable}, from line {number} on."
            )),
            None if requests == 0 => return Err("holds no request; name a log that does".into()),
            None => {}
        }
        let tally = match (self.over_tls.requests(), self.unmarked.requests()) {
            (0, _) => self.unmarked,
            (_, 0) => self.over_tls,
            (_, plain) => {
                remarks.push(format!(
                    "Requests that name no TLS version, and are left out: {plain}."
                ));
                self.over_tls
            }
        };
        let mut traffic = tally.summary(unreadable);
        traffic.found.extend(remarks);
        Ok(traffic)
    }
}
