//! Lists of names, as people type and paste them.

use std::fmt;
use std::str::FromStr;

use rustls::compress::{self, CertCompressor, CertDecompressor};
use tls_suites::catalogue::Suite;

use crate::Error;

/// Suites separated by commas, colons or spaces, as in the configuration of OpenSSL's servers.
///
/// As there, a suite that is known but not supported is passed over if another remains.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SuiteList(pub Vec<Suite>);

impl FromStr for SuiteList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (struck, named): (Vec<_>, _) = names(text).partition(|name| name.starts_with('!'));
        let (mut suites, mut unsupported) = (Vec::new(), None);
        for name in named {
            match name.parse::<Suite>() {
                Ok(suite) => suites.push(suite),
                Err(error) if error.is_unsupported() => _ = unsupported.get_or_insert(error),
                Err(error) => return Err(Error::new(error)),
            }
        }
        // Only named suites run, so an exclusion such as `!aNULL` has nothing else to strike out.
        suites.retain(|suite| !struck.iter().any(|name| name[1..].parse() == Ok(*suite)));
        match (suites.is_empty(), unsupported) {
            (false, _) => Ok(Self(suites)),
            (true, Some(error)) => Err(Error::new(error)),
            (true, None) => Err(Error::new("the list has no suite; name at least one")),
        }
    }
}

/// A way to compress a certificate chain in TLS 1.3 (RFC 8879).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compression {
    /// Brotli, which browsers offer.
    Brotli,
    /// zlib.
    Zlib,
}

impl Compression {
    /// Both, the one that compresses better first.
    pub const ALL: [Self; 2] = [Self::Brotli, Self::Zlib];

    /// `brotli` or `zlib`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Brotli => "brotli",
            Self::Zlib => "zlib",
        }
    }

    pub(crate) fn compressor(self) -> &'static dyn CertCompressor {
        match self {
            Self::Brotli => compress::BROTLI_COMPRESSOR,
            Self::Zlib => compress::ZLIB_COMPRESSOR,
        }
    }

    pub(crate) fn decompressor(self) -> &'static dyn CertDecompressor {
        match self {
            Self::Brotli => compress::BROTLI_DECOMPRESSOR,
            Self::Zlib => compress::ZLIB_DECOMPRESSOR,
        }
    }
}

/// `brotli`, `zlib`, both in order of preference, or `off`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompressionList(pub Vec<Compression>);

impl FromStr for CompressionList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(Self::default());
        }
        let find = |name: &str| {
            let mut all = Compression::ALL.into_iter();
            all.find(|known| known.name().eq_ignore_ascii_case(name))
        };
        match names(text).map(find).collect::<Option<Vec<_>>>() {
            Some(list) if !list.is_empty() => Ok(Self(distinct(list))),
            _ => Err(Error::new(format!(
                "cannot compress certificates with {text:?}; use brotli, zlib, both, or off"
            ))),
        }
    }
}

impl fmt::Display for CompressionList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(|one| one.name()).collect();
        match names.is_empty() {
            true => f.pad("off"),
            false => f.pad(&names.join(",")),
        }
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| matches!(c, ',' | ':') || c.is_whitespace();
    text.split(is_separator).filter(|name| !name.is_empty())
}

pub(crate) fn list(items: &[impl fmt::Display]) -> String {
    let names: Vec<_> = items.iter().map(ToString::to_string).collect();
    names.join(",")
}

pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
