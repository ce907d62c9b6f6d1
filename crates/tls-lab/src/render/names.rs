//! Algorithms as engineers write them, where results hold the catalogue's names.

use tls_suites::catalogue::Group;

use crate::results::{curve_name, key_name};

pub(crate) fn group_name(group: Group) -> String {
    (group.curve()).map_or_else(|| group.openssl_name().into(), curve_name)
}

/// From the name under which an operation is saved, such as `secp192r1 agree`.
pub(crate) fn operation_name(saved: &str) -> String {
    let (subject, verb) = saved.split_once(' ').unwrap_or((saved, ""));
    let key = subject.parse().map_or(subject.into(), key_name);
    let group = subject.parse().map_or(subject.into(), group_name);
    match verb {
        "sign" => format!("{key} signing"),
        "verify" => format!("{key} verification"),
        "encrypt" | "decrypt" => format!("{key} {verb}ion"),
        "keygen" => format!("{group} key generation"),
        "agree" => format!("{group} key agreement"),
        "respond" => format!("{group} encapsulation"),
        "complete" => format!("{group} decapsulation"),
        _ => saved.into(),
    }
}
