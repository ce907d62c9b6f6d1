//! Finding a value by any of its names.

use std::fmt;

/// A name that the catalogue does not have. Its message gives the nearest name that it does have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName {
    kind: &'static str,
    given: String,
    remedy: String,
}

impl UnknownName {
    pub(super) fn new(kind: &'static str, given: &str, remedy: String) -> Self {
        Self {
            kind,
            given: given.chars().take(MAX_NAME_LEN).collect(),
            remedy,
        }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.given.escape_debug();
        write!(f, "unknown {} `{given}`; {}", self.kind, self.remedy)
    }
}

impl std::error::Error for UnknownName {}

/// No name is this long, and the search for the nearest is quadratic.
const MAX_NAME_LEN: usize = 80;

/// Finds the value that `text` names.
pub(super) fn find<T: Copy, N: AsRef<str>, Names: IntoIterator<Item = N>>(
    kind: &'static str,
    text: &str,
    values: impl Iterator<Item = T>,
    names_of: impl Fn(T) -> Names,
) -> Result<T, UnknownName> {
    let wanted = normalise(text);
    let mut nearest = (usize::MAX, String::new());
    for value in values {
        for name in names_of(value) {
            let distance = distance(&wanted, &normalise(name.as_ref()));
            if distance == 0 {
                return Ok(value);
            } else if distance < nearest.0 {
                nearest = (distance, name.as_ref().to_owned());
            }
        }
    }
    let remedy = format!("did you mean `{}`?", nearest.1);
    Err(UnknownName::new(kind, text, remedy))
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

/// Implements `Display` from `name()`, and `FromStr` from `all()` and `names()`.
macro_rules! named {
    ($type:ty, $kind:literal) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::catalogue::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::catalogue::names::find($kind, text, Self::all(), Self::names)
            }
        }
    };
}
pub(super) use named;
