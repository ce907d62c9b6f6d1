//! Parsers for the values of flags.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, SystemTime};

use http::{HeaderName, HeaderValue, Method};

use crate::{HttpVersion, Url};

/// A bare `50` would be seconds, where a latency is nearly always meant in milliseconds.
pub(super) fn time_with_unit(text: &str) -> Result<Duration, String> {
    let time = tool_support::parse_duration(text)?;
    if text.trim().parse::<f64>().is_ok() && !time.is_zero() {
        return Err(format!("{text} needs a unit; write {text}ms or {text}s"));
    }
    Ok(time)
}

/// `50ms`, or `p99<50ms` in the style of a threshold.
pub(super) fn p99_limit(text: &str) -> Result<Duration, String> {
    time_with_unit(
        text.trim_start_matches("p99")
            .trim_start_matches([' ', '<', '=']),
    )
}

pub(super) fn http_version(text: &str) -> Result<HttpVersion, String> {
    match text
        .to_ascii_lowercase()
        .trim_start_matches("http")
        .trim_start_matches('/')
    {
        "1.0" => Ok(HttpVersion::Http10),
        "1.1" => Ok(HttpVersion::Http11),
        "2" | "2.0" | "h2" => Ok(HttpVersion::Http2),
        "3" | "3.0" | "h3" => Ok(HttpVersion::Http3),
        _ => Err("the versions of HTTP are 1.0, 1.1, 2 and 3".into()),
    }
}

pub(super) fn method(text: &str) -> Result<Method, String> {
    let mut methods = [Method::GET, Method::HEAD].into_iter();
    methods
        .find(|method| method.as_str().eq_ignore_ascii_case(text))
        .ok_or("the methods are GET and HEAD".into())
}

pub(super) fn header(text: &str) -> Result<(HeaderName, HeaderValue), String> {
    let (name, value) = text
        .split_once(':')
        .ok_or("write a header like 'Accept-Encoding: gzip'")?;
    let name = name
        .trim()
        .parse()
        .map_err(|_| "a header's name is letters, digits and hyphens")?;
    let value = HeaderValue::from_bytes(value.trim().as_bytes())
        .map_err(|_| "a header's value cannot hold control characters")?;
    Ok((name, value))
}

pub(super) fn ip(text: &str) -> Result<IpAddr, String> {
    let address = text.trim().trim_matches(['[', ']']).parse();
    address.map_err(|_| {
        format!("{text:?} is not an IP address; write it like 192.0.2.1 or 2001:db8::1")
    })
}

/// Port 0 stands for none.
pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    text.parse().or_else(|_| Ok(SocketAddr::new(ip(text)?, 0)))
}

/// Also takes curl's `HOST:PORT:IP`, whose port makes no difference here.
pub(super) fn host_address(text: &str) -> Result<(String, IpAddr), String> {
    let (host, rest) = text
        .split_once([':', '='])
        .ok_or("write it like example.com:192.0.2.1")?;
    let after_port = rest
        .split_once(':')
        .filter(|(port, _)| port.parse::<u16>().is_ok());
    let address = ip(rest).or_else(|error| ip(after_port.ok_or(error)?.1))?;
    Ok((host.to_owned(), address))
}

pub(super) fn proxy(text: &str) -> Result<Url, crate::Error> {
    if text.contains("://") {
        text.parse()
    } else {
        format!("http://{text}").parse()
    }
}

pub(super) fn start_time(text: &str) -> Result<SystemTime, String> {
    let time = match text.trim_start_matches('@').parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)
            .ok()
            .and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
        // A time with no zone is ambiguous across machines, so only UTC is read.
        Err(_) => humantime::parse_rfc3339(&text.replace("+00:00", "Z")).ok(),
    };
    let a_day_ago = SystemTime::now() - Duration::from_secs(24 * 3600);
    time.filter(|time| *time > a_day_ago).ok_or_else(|| {
        "give a time to come, in seconds since 1970, as from $(($(date +%s) + 10)), or in UTC, like 2030-01-31T12:00:00Z".into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_in_their_usual_forms() {
        for text in ["h:::1", "h=::1", "h:[::1]", "h:443:[::1]"] {
            assert_eq!(
                host_address(text),
                Ok(("h".into(), "::1".parse().unwrap())),
                "{text}"
            );
        }
        assert_eq!(address("127.0.0.1").unwrap().port(), 0);
        assert_eq!(address("[::1]:8").unwrap().port(), 8);
    }

    #[test]
    fn a_header_cannot_smuggle_another() {
        assert!(header("A: b\r\nC: d").is_err());
        assert_eq!(
            header("X-Name: café").unwrap().1.as_bytes(),
            "café".as_bytes()
        );
    }

    #[test]
    fn start_times() {
        assert_eq!(
            start_time("2100-01-01T00:00:00Z"),
            start_time("4102444800.0")
        );
        for text in ["10", "-1", "1e300", "2100-01-01 00:00:00", "soon"] {
            assert!(start_time(text).is_err(), "{text}");
        }
    }
}
