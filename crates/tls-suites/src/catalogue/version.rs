//! Protocol versions, and the engines that speak them.

use super::names::named;

/// A version of TLS. Later versions compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// TLS 1.0 (RFC 2246).
    Tls10,
    /// TLS 1.1 (RFC 4346).
    Tls11,
    /// TLS 1.2 (RFC 5246).
    Tls12,
    /// TLS 1.3 (RFC 8446).
    Tls13,
}

impl Version {
    /// Every version, oldest first.
    pub const ALL: &[Self] = &[Self::Tls10, Self::Tls11, Self::Tls12, Self::Tls13];

    /// Every version, oldest first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    /// The bare number, such as `1.3`.
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// Every name that parses as this version, the usual one first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.spellings().iter().copied()
    }

    /// The number on the wire.
    pub fn id(self) -> u16 {
        0x0301 + self as u16
    }

    /// The version with this number on the wire.
    pub fn from_id(id: u16) -> Option<Self> {
        Self::all().find(|version| version.id() == id)
    }

    /// Why this is below today's safe minimum, if it is.
    pub fn legacy_reason(self) -> Option<&'static str> {
        (self < Self::Tls12).then_some("TLS under 1.2 rests on MD5 and SHA-1")
    }

    /// The engines that speak it, the preferred one first.
    pub fn engines(self) -> &'static [Engine] {
        Engine::list(self >= Self::Tls12, self <= Self::Tls12)
    }

    /// The version as rustls's configuration builders take it, if rustls speaks it.
    pub fn to_rustls(self) -> Option<&'static rustls::SupportedProtocolVersion> {
        match self {
            Self::Tls10 | Self::Tls11 => None,
            Self::Tls12 => Some(&rustls::version::TLS12),
            Self::Tls13 => Some(&rustls::version::TLS13),
        }
    }

    /// The versions from `first` to `last`.
    pub(super) fn range(first: Self, last: Self) -> &'static [Self] {
        &Self::ALL[first as usize..=last as usize]
    }

    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::Tls10 => &["1.0", "TLS1.0", "TLSv1.0", "tls1_0", "TLSv1", "tls1"],
            Self::Tls11 => &["1.1", "TLS1.1", "TLSv1.1", "tls1_1", "TLSv1_1"],
            Self::Tls12 => &["1.2", "TLS1.2", "TLSv1.2", "tls1_2", "TLSv1_2"],
            Self::Tls13 => &["1.3", "TLS1.3", "TLSv1.3", "tls1_3", "TLSv1_3"],
        }
    }
}
named!(Version, "TLS version", version);

/// An implementation of the TLS protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// rustls with this crate's provider: TLS 1.2 and 1.3 with forward secrecy and AEAD ciphers.
    Rustls,
    /// The `tls-classic` crate: TLS 1.0 to 1.2, with the handshakes that rustls rules out.
    Classic,
}

impl Engine {
    /// Both engines, the preferred one first.
    pub const ALL: &[Self] = &[Self::Rustls, Self::Classic];

    /// Both engines, the preferred one first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    /// `rustls` or `classic`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rustls => "rustls",
            Self::Classic => "classic",
        }
    }

    pub(super) fn list(rustls: bool, classic: bool) -> &'static [Self] {
        &Self::ALL[usize::from(!rustls)..1 + usize::from(classic)]
    }

    fn names(self) -> [&'static str; 1] {
        [self.name()]
    }
}
named!(Engine, "engine", never);
