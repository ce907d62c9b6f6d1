//! Readers for the values of flags.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use http::{HeaderName, HeaderValue};

/// Headers that frame a message, which only the server can get right.
pub(super) const FRAMING_HEADERS: [&str; 9] = [
    "connection",
    "content-length",
    "content-range",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok();
    found
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(|| {
            "expected a port, or an address with one: 8443, 0.0.0.0:443 or [::]:443".to_owned()
        })
}

pub(super) fn parse_file_name(text: &str) -> Result<String, String> {
    let name = text.trim();
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\0']) {
        return Err("expected a file name without a folder, such as index.html".to_owned());
    }
    Ok(name.to_owned())
}

pub(super) fn parse_header(text: &str) -> Result<(HeaderName, HeaderValue), String> {
    let (name, value) = text
        .split_once(':')
        .ok_or("expected a name, a colon and a value, such as 'Cache-Control: no-cache'")?;
    let name = HeaderName::try_from(name.trim())
        .map_err(|_| "a header's name is letters, digits and hyphens")?;
    if FRAMING_HEADERS.contains(&name.as_str()) {
        return Err(format!("the server sets {name} itself; leave it out"));
    }
    let value = HeaderValue::from_bytes(value.trim().as_bytes())
        .map_err(|_| "a header's value is one line without control characters")?;
    Ok((name, value))
}

pub(super) fn parse_header_size(text: &str) -> Result<u32, String> {
    match u32::try_from(tool_support::parse_size(text)?) {
        Ok(size @ 1024..=1_048_576) => Ok(size),
        _ => Err("expected a size from 1k to 1m".to_owned()),
    }
}

pub(super) fn parse_timeout(text: &str) -> Result<Duration, String> {
    match tool_support::parse_duration(text)? {
        Duration::ZERO => Err("expected a time above zero, such as 10s".to_owned()),
        time => Ok(time),
    }
}
