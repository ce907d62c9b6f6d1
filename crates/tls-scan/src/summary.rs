//! Counts over many hosts, after the tables of the forward-secrecy survey.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::findings::{DH_WEAKER_THAN_KEY, NOT_PREFERRED};
use crate::registry::Parts;
use crate::result::Host;

#[derive(Serialize)]
pub struct Tally {
    pub id: &'static str,
    pub title: &'static str,
    /// The hosts that the table is about. A host may count in several rows.
    pub hosts: usize,
    pub rows: Vec<Count>,
}

#[derive(Serialize)]
pub struct Count {
    pub name: String,
    pub hosts: usize,
    pub percent: f64,
}

pub fn of(hosts: &[&Host]) -> Vec<Tally> {
    let those = |test: fn(&Host) -> bool| -> Vec<&Host> {
        hosts
            .iter()
            .copied()
            .filter(|host| host.error.is_none() && test(host))
            .collect()
    };
    let scanned = those(|_| true);
    let dhe = those(|host| !host.dh_bits.is_empty());
    let rsa = those(|host| !rsa_sizes(host).is_empty());
    vec![
        tally("errors", "Failures", hosts, |host| host.error_cause),
        tally("key_exchange", "Key exchange", &scanned, |host| {
            host.parts().map(Parts::key_exchange)
        }),
        tally(
            "forward_secrecy",
            "Forward secrecy",
            &scanned,
            forward_secrecy,
        ),
        tally("dh_bits", "DH parameter sizes", &dhe, |host| &host.dh_bits),
        tally(
            "dh_strength",
            "DH against the certificate's key",
            &dhe,
            dh_strength,
        ),
        tally(
            "groups",
            "Groups and curves",
            &those(|host| !host.groups.is_empty()),
            |host| &host.groups,
        ),
        tally("authentication", "Authentication", &scanned, authentication),
        tally("rsa_bits", "RSA key sizes", &rsa, rsa_sizes),
        tally("versions", "Versions", &scanned, |host| &host.versions),
        tally("encryption", "Encryption", &scanned, |host| {
            host.parts().map(Parts::encryption)
        }),
        tally(
            "encryption_tls12",
            "Encryption in TLS 1.2",
            &those(|host| host.versions.contains(&"1.2")),
            |host| {
                let found = host
                    .by_version
                    .iter()
                    .filter(|found| found.version == "1.2");
                found
                    .flat_map(|found| &found.suites)
                    .map(|name| Parts(name).encryption())
            },
        ),
        tally("mac", "Message authentication", &scanned, |host| {
            host.parts().map(Parts::mac)
        }),
        tally("findings", "Findings", &scanned, |host| {
            host.findings.iter().map(|finding| finding.id)
        }),
    ]
}

fn tally<'a, Names: IntoIterator<Item: ToString>>(
    id: &'static str,
    title: &'static str,
    hosts: &[&'a Host],
    names_of: impl Fn(&'a Host) -> Names,
) -> Tally {
    let mut counts = BTreeMap::<String, usize>::new();
    for host in hosts {
        let names: BTreeSet<_> = names_of(host)
            .into_iter()
            .map(|name| name.to_string())
            .collect();
        names
            .into_iter()
            .for_each(|name| *counts.entry(name).or_default() += 1);
    }
    let count = |(name, count)| Count {
        name,
        hosts: count,
        percent: 100.0 * count as f64 / hosts.len() as f64,
    };
    let mut rows: Vec<_> = counts.into_iter().map(count).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.hosts));
    Tally {
        id,
        title,
        hosts: hosts.len(),
        rows,
    }
}

fn forward_secrecy(host: &Host) -> Vec<&'static str> {
    let is_supported = host.parts().any(Parts::forward_secrecy);
    let is_certain = host.favourite().is_some() || host.parts().all(Parts::forward_secrecy);
    marked([
        (is_supported, "Supported"),
        (
            is_supported && is_certain && !host.has_finding(NOT_PREFERRED),
            "Preferred",
        ),
        (
            host.reuses_ephemeral_keys == Some(true),
            "Ephemeral keys reused",
        ),
        (!is_supported, "None"),
    ])
}

fn dh_strength(host: &Host) -> Vec<&'static str> {
    let is_weaker = host.has_finding(DH_WEAKER_THAN_KEY);
    let is_preferred = host
        .favourite()
        .is_some_and(|suite| suite.key_exchange() == "DHE");
    marked([
        (is_weaker, "Weaker"),
        (is_weaker && is_preferred, "Weaker and preferred"),
        (!is_weaker, "Not weaker"),
    ])
}

fn marked<const N: usize>(rows: [(bool, &'static str); N]) -> Vec<&'static str> {
    rows.into_iter()
        .filter_map(|(applies, name)| applies.then_some(name))
        .collect()
}

/// A host with TLS 1.3 alone counts by the key in its certificate.
fn authentication(host: &Host) -> Vec<&'static str> {
    let by_suite: Vec<_> = host.parts().filter_map(Parts::authentication).collect();
    let by_key = host
        .certificates
        .iter()
        .map(|facts| match facts.key_type.get(..3) {
            Some("rsa") => "RSA",
            Some("sec" | "bra") => "ECDSA",
            Some("ed2") => "Ed25519",
            _ => "Other",
        });
    if by_suite.is_empty() {
        by_key.collect()
    } else {
        by_suite
    }
}

fn rsa_sizes(host: &Host) -> Vec<usize> {
    let keys = host
        .certificates
        .iter()
        .filter(|facts| facts.key_type.starts_with("rsa"));
    keys.filter_map(|facts| facts.key_bits).collect()
}
