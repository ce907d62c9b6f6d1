//! Host names, addresses and distinguished names: reading, writing and comparing them.

use std::net::IpAddr;
use std::str::FromStr;

use const_oid::ObjectIdentifier;
use const_oid::db::{rfc3280::EMAIL_ADDRESS, rfc4519::COMMON_NAME};
use der::asn1::{Any, Ia5String};
use der::{Decode, Encode, Tag, Tagged};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::{Name, RelativeDistinguishedName};

use crate::Error;

/// RFC 5280's `ub-common-name`.
pub(crate) const MAX_COMMON_NAME: usize = 64;

/// LDAP's attribute for a mail address, which NSS reads as one.
const MAIL: ObjectIdentifier = ObjectIdentifier::new_unwrap("0.9.2342.19200300.100.1.3");

/// An IP address, or a DNS name that may start with `*.`.
pub(crate) fn parse_host(host: &str) -> Result<GeneralName, Error> {
    let host = host.trim();
    if let Some(address) = parse_address(host) {
        return Ok(address.into());
    }
    let name = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    if !is_dns_name(name.strip_prefix("*.").unwrap_or(&name)) {
        return Err(Error::InvalidProfile(format!(
            "{host:?} is not a host name or an IP address; give a name such as example.com or \
             *.example.com, with no scheme or port, and in punycode (xn--) if it is not ASCII"
        )));
    }
    Ok(GeneralName::DnsName(Ia5String::new(&name)?))
}

pub(crate) fn parse_email(address: &str) -> Result<GeneralName, Error> {
    let address = address.trim();
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"<>()[],;:\\\"".contains(&byte);
    match address.split_once('@') {
        Some((user, host))
            if !user.is_empty() && user.bytes().all(is_plain) && is_dns_name(host) =>
        {
            Ok(GeneralName::Rfc822Name(Ia5String::new(address)?))
        }
        _ => Err(Error::InvalidProfile(format!(
            "{address:?} is not a mail address; give one such as user@example.com"
        ))),
    }
}

/// Takes RFC 4514's `CN=a,O=b`, OpenSSL's `/O=b/CN=a`, or a bare common name.
pub(crate) fn parse_subject(text: &str) -> Result<Name, Error> {
    if !text.contains('=') {
        return common_name(text);
    }
    let invalid = || {
        Error::InvalidProfile(format!(
            "{text:?} is not a subject; write it as \"CN=name,O=organisation,C=US\" or \
             \"/C=US/O=organisation/CN=name\""
        ))
    };
    let parts: Vec<String> = match text.trim().strip_prefix('/') {
        Some(path) => {
            let parts = path.split('/').filter(|part| !part.is_empty()).rev();
            let escape = |part: &str| part.replace(',', "\\,").replace('+', "\\+");
            parts.map(escape).collect()
        }
        None => vec![trim_after_commas(text.trim())],
    };
    let name = Name::from_str(&parts.join(",")).map_err(|_| invalid())?;
    let well_formed = name.iter().all(|attribute| match attribute.oid {
        const_oid::db::rfc4519::COUNTRY_NAME => {
            matches!(attribute.value.value(), [a, b] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
        }
        _ => text_of(&attribute.value).is_some_and(|text| !text.is_empty()),
    });
    well_formed.then_some(name).ok_or_else(invalid)
}

pub(crate) fn common_name(text: &str) -> Result<Name, Error> {
    if !(1..=MAX_COMMON_NAME).contains(&text.chars().count()) {
        return Err(Error::InvalidProfile(format!(
            "{text:?} cannot be a common name, which has 1 to {MAX_COMMON_NAME} characters"
        )));
    }
    let attribute = AttributeTypeAndValue {
        oid: COMMON_NAME,
        value: Any::new(Tag::Utf8String, text.as_bytes())?,
    };
    let only = RelativeDistinguishedName::try_from(vec![attribute])?;
    Ok(Name::from_der(&[only].to_der()?)?)
}

/// The common names that can only be meant as hosts.
pub(crate) fn common_hosts(subject: &Name) -> Vec<GeneralName> {
    let names = attributes(subject, COMMON_NAME).filter(|name| is_qualified(name));
    names.flat_map(|name| parse_host(&name)).collect()
}

/// `subject` without the addresses and hosts that are not among `granted`. Verifiers fall back on
/// those, so they would certify what the CA never meant to.
pub(crate) fn without_claims(
    subject: &Name,
    granted: &[GeneralName],
    for_servers: bool,
) -> der::Result<Name> {
    let is_granted = |text: &str| {
        let is_it = |name: String| {
            let user = name
                .split_once('@')
                .map(|(user, _)| user)
                .filter(|_| !for_servers);
            name.eq_ignore_ascii_case(text) || user == Some(text)
        };
        granted.iter().filter_map(display).any(is_it)
    };
    // With no DNS name among the alternative ones, OpenSSL takes any common name for a host.
    let falls_back = for_servers
        && !granted
            .iter()
            .any(|name| matches!(name, GeneralName::DnsName(_)));
    let is_kept =
        |attribute: &&AttributeTypeAndValue| match (attribute.oid, text_of(&attribute.value)) {
            (EMAIL_ADDRESS | MAIL | COMMON_NAME, None) => false,
            (EMAIL_ADDRESS | MAIL, Some(text)) => text.contains('@') && is_granted(&text),
            (COMMON_NAME, Some(text)) => {
                // A wildcard may be part of a label to some verifiers, and a NUL ends the name.
                let host = text
                    .split('\0')
                    .next()
                    .unwrap_or_default()
                    .replace('*', "a");
                let is_host = parse_host(&host).is_ok() && (falls_back || is_qualified(&host));
                is_granted(&text) || !(is_host || text.contains('@'))
            }
            _ => true,
        };
    let kept = subject
        .iter_rdn()
        .map(|rdn| Vec::from_iter(rdn.iter().filter(is_kept).cloned()));
    let kept = kept
        .filter(|rdn| !rdn.is_empty())
        .map(RelativeDistinguishedName::try_from);
    Name::from_der(&kept.collect::<der::Result<Vec<_>>>()?.to_der()?)
}

fn is_qualified(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.contains(['.', ':'])
}

/// The values of one kind of attribute in a distinguished name.
pub(crate) fn attributes(name: &Name, oid: ObjectIdentifier) -> impl Iterator<Item = String> {
    let chosen = name.iter().filter(move |attribute| attribute.oid == oid);
    chosen.map(|attribute| text_of(&attribute.value).unwrap_or_default())
}

/// A form in which equal distinguished names are equal, whatever their string types, letter case
/// and spacing (RFC 5280, section 7.1). There is one entry for each relative name.
pub(crate) fn canonical(name: &Name) -> Vec<Vec<u8>> {
    let attribute = |attribute: &AttributeTypeAndValue| {
        let value = match text_of(&attribute.value) {
            Some(text) => {
                let words: Vec<&str> = text.split_whitespace().collect();
                words.join(" ").to_lowercase().into_bytes()
            }
            None => attribute.value.value().to_vec(),
        };
        let oid = attribute.oid.as_bytes();
        let lengths = [oid.len(), value.len()].map(usize::to_le_bytes);
        [lengths.as_flattened(), oid, &value].concat()
    };
    let relative = |rdn: &RelativeDistinguishedName| rdn.iter().flat_map(attribute).collect();
    name.iter_rdn().map(relative).collect()
}

/// A DNS name, IP address, mail address or URI as text, with control characters escaped.
pub(crate) fn display(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(text)
        | GeneralName::Rfc822Name(text)
        | GeneralName::UniformResourceIdentifier(text) => Some(printable(text.as_str())),
        GeneralName::IpAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            let v6 = <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            Some(v4.or(v6).ok()?.to_string())
        }
        _ => None,
    }
}

/// Escapes what could drive a terminal or forge a line of a log.
pub(crate) fn printable(text: &str) -> String {
    let shown = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(shown).collect()
}

/// RFC 9525: a wildcard is the whole first label, stands for one label, and never for an address.
pub(crate) fn matches_host(name: &GeneralName, host: &str) -> bool {
    let pattern = match (name, parse_address(host)) {
        (name, Some(address)) => return *name == address.into(),
        (GeneralName::DnsName(pattern), None) => pattern.as_str(),
        _ => return false,
    };
    let host = host.strip_suffix('.').unwrap_or(host);
    let same = match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => {
            domain.contains('.') && domain.eq_ignore_ascii_case(parent)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    };
    same && is_dns_name(host)
}

pub(crate) fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        (1..=63).contains(&label.len())
            && label.bytes().all(allowed)
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    let last = name.rsplit('.').next().unwrap_or_default();
    let like_an_address = last.bytes().all(|byte| byte.is_ascii_digit());
    name.len() <= 253 && name.split('.').all(is_label) && !like_an_address
}

pub(crate) fn parse_address(host: &str) -> Option<IpAddr> {
    let bracketed = host.strip_prefix('[').and_then(|h| h.strip_suffix(']'));
    bracketed.unwrap_or(host).parse().ok()
}

fn trim_after_commas(text: &str) -> String {
    let mut trimmed = String::new();
    for c in text.chars() {
        if c != ' ' || !trimmed.ends_with(',') || trimmed.ends_with("\\,") {
            trimmed.push(c);
        }
    }
    trimmed
}

fn text_of(value: &Any) -> Option<String> {
    let bytes = value.value();
    match value.tag() {
        Tag::Utf8String => String::from_utf8(bytes.to_vec()).ok(),
        Tag::PrintableString | Tag::Ia5String | Tag::TeletexString => {
            Some(bytes.iter().copied().map(char::from).collect())
        }
        Tag::BmpString => {
            let units = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes);
            char::decode_utf16(units).map(Result::ok).collect()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_match_as_browsers_match_them() {
        for (pattern, host, expected) in [
            ("example.com", "EXAMPLE.com.", true),
            ("example.com", "www.example.com", false),
            ("*.example.com", "www.example.com", true),
            ("*.example.com", "example.com", false),
            ("*.example.com", ".example.com", false),
            ("*.example.com", "a.b.example.com", false),
            ("*.example.com", "*.example.com", false),
            ("*.com", "example.com", false),
            ("127.0.0.1", "127.0.0.1", true),
            ("127.0.0.1", "127.0.0.2", false),
            ("::1", "[0:0::1]", true),
        ] {
            let name = parse_host(pattern).unwrap();
            assert_eq!(matches_host(&name, host), expected, "{pattern} {host}");
        }
        let spelt_as_a_name = GeneralName::DnsName(Ia5String::new("127.0.0.1").unwrap());
        assert!(!matches_host(&spelt_as_a_name, "127.0.0.1"));
    }

    #[test]
    fn what_is_not_a_host_is_refused() {
        let bad = "|a b|https://a.test|a.test:443|a..test|w*.test|*|1.2.3|bücher.test";
        for host in bad.split('|') {
            assert!(parse_host(host).is_err(), "{host}");
        }
    }

    #[test]
    fn both_spellings_of_a_subject_agree() {
        let name = parse_subject("CN=a, O=Tea\\, Inc,C=US").unwrap();
        assert_eq!(name, parse_subject("/C=US/O=Tea, Inc/CN=a").unwrap());
        let shouted = parse_subject("CN=A,O=TEA\\,  INC,C=us").unwrap();
        assert_eq!(canonical(&name), canonical(&shouted));
        assert!(parse_subject("C=France").is_err());
    }
}
