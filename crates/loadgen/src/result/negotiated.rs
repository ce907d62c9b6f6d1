//! What handshakes agreed on.

use std::fmt;

use serde::{Deserialize, Serialize};
use tls_suites::catalogue::{Group, KeyType, SignatureScheme, Suite, Version};

/// One set of parameters, and how many handshakes agreed on it. What a resumed handshake does not
/// repeat is that of the handshake that made its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Negotiated {
    /// The version of TLS.
    pub version: Version,
    /// The cipher suite.
    pub suite: Suite,
    /// None for RSA key transport and for unnamed DH parameters.
    #[serde(with = "name_or_empty")]
    pub group: Option<Group>,
    /// The key in the server's certificate.
    #[serde(default, with = "name_or_empty")]
    pub key_type: Option<KeyType>,
    /// How the server signed the handshake. None if it signed nothing, or before TLS 1.2.
    #[serde(default, with = "name_or_empty")]
    pub signature_scheme: Option<SignatureScheme>,
    /// Handshakes, full and resumed.
    pub count: u64,
}

impl Negotiated {
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let count = self.count;
        *self == Self { count, ..*other }
    }
}

impl fmt::Display for Negotiated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = self.group.map_or("no named group", Group::name);
        write!(f, "TLS {}, {}, {group}", self.version.name(), self.suite)?;
        if let Some(key_type) = self.key_type {
            write!(f, ", {key_type} key")?;
        }
        self.signature_scheme
            .map_or(Ok(()), |scheme| write!(f, " signing with {scheme}"))
    }
}

/// The format has an empty name for none.
mod name_or_empty {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(super) fn serialize<S: Serializer>(
        value: &Option<impl ToString>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let name = value.as_ref().map(ToString::to_string);
        name.unwrap_or_default().serialize(to)
    }

    pub(super) fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let name = String::deserialize(from)?;
        let parsed = (!name.is_empty()).then(|| name.parse());
        parsed.transpose().map_err(de::Error::custom)
    }
}
