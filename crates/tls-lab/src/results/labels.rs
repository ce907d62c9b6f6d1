//! What was set up for a cell and what was negotiated. In the JSON, every label is a string.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::str::FromStr;

use ecc_core::Backend;
use net_emulator::{CongestionControl, Network};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::parse_backend;

const MIXED: &str = "mixed";

macro_rules! labels {
    ($($(#[$doc:meta])* $name:ident: $kind:ty,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub(crate) struct Labels {
            $($(#[$doc])*
            #[serde(skip_serializing_if = "Label::is_absent")]
            pub(crate) $name: Label<$kind>,)*
        }

        impl Labels {
            /// Takes those that a `later` round has.
            pub(crate) fn update(&mut self, later: Self) {
                $(if !later.$name.is_absent() {
                    self.$name = later.$name;
                })*
            }

            /// Adds those of another kind of client.
            pub(crate) fn mix(&mut self, other: Self) {
                $(self.$name.mix(other.$name);)*
            }
        }
    };
}

labels! {
    backend: Implementation,
    browser: String,
    client_certificate: bool,
    congestion_control: CongestionControl,
    connections: u32,
    engine: Engine,
    group: Group,
    key_type: KeyType,
    network: Network,
    /// Why the waits are this machine's and not the network's.
    network_fault: String,
    page: String,
    reuse: f64,
    suite: Suite,
    version: Version,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Label<T> {
    /// It says nothing about this kind of cell.
    #[default]
    Absent,
    Is(T),
    /// There was none, as RSA key transport has no group.
    Empty,
    /// The cell's clients differ in it.
    Mixed,
    /// A name that only another version knows. It stays as it was saved.
    Unknown(String),
}

/// The code that did an operation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Implementation {
    Ours(Backend),
    /// With its version, as in `OpenSSL 3.0.11`.
    Other(String),
}

impl<T: Display + PartialEq> Label<T> {
    pub(crate) fn is_absent(&self) -> bool {
        *self == Self::Absent
    }

    pub(crate) fn value(&self) -> Option<&T> {
        match self {
            Self::Is(value) => Some(value),
            Self::Absent | Self::Empty | Self::Mixed | Self::Unknown(_) => None,
        }
    }

    /// As files spell it.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Absent | Self::Empty => String::new(),
            Self::Is(value) => value.to_string(),
            Self::Mixed => MIXED.into(),
            Self::Unknown(text) => text.clone(),
        }
    }

    fn mix(&mut self, other: Self) {
        if self.is_absent() {
            *self = other;
        } else if !other.is_absent() && *self != other {
            *self = Self::Mixed;
        }
    }
}

impl<T> From<Option<T>> for Label<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Is)
    }
}

impl<T: Display + PartialEq> Display for Label<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.pad("–"),
            _ => f.pad(&self.text()),
        }
    }
}

impl<T: Display + PartialEq> Serialize for Label<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Label<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(match text.as_str() {
            "" => Self::Empty,
            MIXED => Self::Mixed,
            _ => text.parse().map_or(Self::Unknown(text), Self::Is),
        })
    }
}

impl Display for Implementation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ours(backend) => backend.fmt(f),
            Self::Other(version) => f.pad(version),
        }
    }
}

impl FromStr for Implementation {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(parse_backend(name).map_or_else(|| Self::Other(name.into()), Self::Ours))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn saved_labels_are_typed_and_written_back_as_they_were() {
        let saved = json!({
            "backend": "OpenSSL 3.0.19", "client_certificate": "false", "connections": "16",
            "congestion_control": "reno", "engine": "classic", "group": "", "key_type": "sphincs",
            "network": "4g,loss=1%", "page": "30k", "reuse": "0.6666666666666666",
            "suite": "TLS_RSA_WITH_RC4_128_SHA", "version": "mixed",
        });
        let labels = Labels::deserialize(&saved).unwrap();
        assert_eq!(labels.suite, Label::Is(Suite::TLS_RSA_WITH_RC4_128_SHA));
        assert_eq!(
            labels.congestion_control,
            Label::Is(CongestionControl::Reno)
        );
        assert_eq!(labels.key_type, Label::Unknown("sphincs".into()));
        assert_eq!(json!(labels), saved);
    }
}
