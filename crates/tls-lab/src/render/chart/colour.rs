//! Colours. Each family of algorithms has its own, which no other series gets.

use tls_suites::catalogue::{Group, KeyType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    Rsa,
    Ecc,
    PostQuantum,
    /// DSA and finite-field Diffie-Hellman.
    FiniteField,
    /// For what is only there to compare with, such as a published figure.
    Grey,
    /// For a series that belongs to no family.
    Spare(usize),
}

/// What a mark stands for. Marks of one name share an entry in the legend.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub(super) name: String,
    pub(super) colour: Option<Colour>,
    pub(super) pale: bool,
}

/// How a mark is drawn.
pub(super) struct Ink {
    pub(super) class: String,
    /// The outline of its marker, for readers who cannot tell the colours apart.
    pub(super) shape: &'static str,
}

const SPARES: usize = 4;
const SHAPES: [&str; 4] = [
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "M-4-4h8v8h-8z",
    "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
    "M0-5l5.5 9.5h-11z",
];

impl Colour {
    pub(crate) fn of_key(key: KeyType) -> Self {
        match key {
            KeyType::Rsa(_) | KeyType::RsaPss(_) => Self::Rsa,
            KeyType::Dsa(_) => Self::FiniteField,
            KeyType::Ec(_) | KeyType::Ed25519 => Self::Ecc,
            KeyType::MlDsa(_) => Self::PostQuantum,
        }
    }

    /// A handshake has its certificate's colour, unless its key exchange sets it apart.
    pub(crate) fn of_handshake(key: KeyType, group: Option<Group>) -> Self {
        match group {
            Some(group) if group.is_post_quantum() => Self::PostQuantum,
            Some(group) if group.is_finite_field() => Self::FiniteField,
            Some(_) | None => Self::of_key(key),
        }
    }

    fn class(self) -> String {
        match self {
            Self::Rsa => "rsa".into(),
            Self::Ecc => "ecc".into(),
            Self::PostQuantum => "quantum".into(),
            Self::FiniteField => "field".into(),
            Self::Grey => "grey".into(),
            Self::Spare(index) => format!("c{}", index % SPARES),
        }
    }
}

impl Series {
    pub(super) fn ink(&self, legend: &[&Series]) -> Ink {
        let place = legend.iter().position(|entry| entry.name == self.name);
        let before = &legend[..place.unwrap_or(0)];
        let spares_taken = before.iter().filter(|entry| entry.colour.is_none()).count();
        let class = self.colour.unwrap_or(Colour::Spare(spares_taken)).class();
        Ink {
            class: class + if self.pale { " pale" } else { "" },
            shape: SHAPES[before.len() % SHAPES.len()],
        }
    }
}

impl Ink {
    pub(super) fn marker(&self) -> String {
        format!(r#"<path class="{}" d="{}"/>"#, self.class, self.shape)
    }
}
