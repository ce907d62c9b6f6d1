//! Finding a value by any of its names.

use std::fmt;

/// A name that the catalogue does not have. Its message gives the nearest name that it does have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName {
    kind: &'static str,
    given: String,
    /// Missing for a name that is right, but of something that is not supported.
    remedy: Option<String>,
}

impl UnknownName {
    pub(super) fn new(kind: &'static str, given: &str, remedy: String) -> Self {
        Self {
            kind,
            given: given.chars().take(MAX_NAME_LEN).collect(),
            remedy: Some(remedy),
        }
    }

    /// Whether other libraries have something of this name, so that it is no mistake.
    pub fn is_unsupported(&self) -> bool {
        self.remedy.is_none()
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.given.escape_debug();
        match &self.remedy {
            Some(remedy) => write!(f, "unknown {} `{given}`; {remedy}", self.kind),
            None => write!(
                f,
                "the {} `{given}` is not supported; choose another",
                self.kind
            ),
        }
    }
}

impl std::error::Error for UnknownName {}

/// No name is this long, and the search for the nearest is quadratic.
const MAX_NAME_LEN: usize = 80;

/// Finds the value that `text` names.
pub(super) fn find<T: Copy, N: AsRef<str>, Names: IntoIterator<Item = N>>(
    kind: &'static str,
    text: &str,
    values: impl Iterator<Item = T> + Clone,
    names_of: impl Fn(T) -> Names,
    is_unsupported: fn(&str) -> bool,
) -> Result<T, UnknownName> {
    let wanted = normalise(text);
    let is_it =
        |&value: &T| (names_of(value).into_iter()).any(|name| normalise(name.as_ref()) == wanted);
    if let Some(value) = values.clone().find(is_it) {
        return Ok(value);
    }
    let names = values.flat_map(names_of);
    let nearest = names.min_by_key(|name| distance(&wanted, &normalise(name.as_ref())));
    let nearest = nearest.filter(|_| !is_unsupported(&wanted));
    Err(UnknownName {
        remedy: nearest.map(|name| format!("did you mean `{}`?", name.as_ref())),
        ..UnknownName::new(kind, text, String::new())
    })
}

/// A name that was cut short is further than one slip of the keys, and nearer than two.
fn distance(wanted: &str, name: &str) -> usize {
    match 2 * strsim::osa_distance(wanted, name) {
        4.. if name.starts_with(wanted) => 3,
        slips => slips,
    }
}

/// Drops case and separators, so that `P-256`, `p_256` and `p256` are one name.
pub(super) fn normalise(name: &str) -> String {
    let kept = name.trim().chars().filter(|c| !matches!(c, '-' | '_'));
    kept.take(MAX_NAME_LEN)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Implements `Display` from `name()`, `FromStr` from `all()` and `names()`, and serde from both.
macro_rules! named {
    ($type:ty, $kind:literal, $is_unsupported:ident) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = super::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let is_unsupported = super::unsupported::$is_unsupported;
                super::names::find($kind, text, Self::all(), Self::names, is_unsupported)
            }
        }

        super::names::as_string!($type, str::parse);
    };
}
pub(super) use named;

/// Implements serde from `Display` and `$parse`.
macro_rules! as_string {
    ($type:ty, $parse:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(from)?).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(super) use as_string;
