//! Counts over many hosts, after the tables of the forward-secrecy survey.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::registry::Exchange;
use crate::{FindingId, Host, Key, Protocol, Suite};

/// The results of a scan, as its JSON holds them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    schema: u32,
    /// False while hosts remain to be scanned.
    pub complete: bool,
    /// In the order of the list.
    pub hosts: Vec<Host>,
    /// Counts over the hosts.
    pub summary: Vec<Tally>,
}

impl Report {
    /// Adds the summary to `hosts`.
    pub fn new(hosts: Vec<Host>, complete: bool) -> Self {
        Self {
            schema: 1,
            complete,
            summary: tallies(&Vec::from_iter(&hosts)),
            hosts,
        }
    }
}

/// One table of the summary.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tally {
    /// Its name in the manual.
    pub id: String,
    /// Its heading.
    pub title: String,
    /// The hosts that the table is about. A host may count in several rows.
    pub hosts: usize,
    /// The largest first.
    pub rows: Vec<Count>,
}

/// One row of a [`Tally`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Count {
    /// What is counted.
    pub name: String,
    /// How many hosts have it.
    pub hosts: usize,
    /// Their share of the table's hosts.
    pub percent: f64,
}

fn tallies(hosts: &[&Host]) -> Vec<Tally> {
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
        tally(
            "post_quantum",
            "Post-quantum key exchange",
            &scanned,
            |host| host.post_quantum.as_ref().map(|found| found.key_exchange),
        ),
        tally("http3", "HTTP/3", &scanned, |host| match host.http3 {
            Some(true) => ["yes"],
            Some(false) => ["no"],
            None => ["unknown"],
        }),
        tally("certificates", "Certificate keys", &scanned, |host| {
            host.certificates.iter().map(|facts| &facts.key_type)
        }),
        tally("key_exchange", "Key exchange", &scanned, |host| {
            host.suites().map(Suite::exchange)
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
            host.suites().map(Suite::encryption)
        }),
        tally(
            "encryption_tls12",
            "Encryption in TLS 1.2",
            &those(|host| host.versions.contains(&Protocol::Tls12)),
            |host| {
                host.suites_in(Protocol::Tls12)
                    .iter()
                    .map(|suite| suite.encryption())
            },
        ),
        tally("mac", "Message authentication", &scanned, |host| {
            host.suites().map(Suite::mac)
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
        id: id.into(),
        title: title.into(),
        hosts: hosts.len(),
        rows,
    }
}

fn forward_secrecy(host: &Host) -> Vec<&'static str> {
    let is_supported = host.suites().any(Suite::forward_secrecy);
    let is_certain = host.favourite().is_some() || host.suites().all(Suite::forward_secrecy);
    marked([
        (is_supported, "Supported"),
        (
            is_supported && is_certain && !host.has_finding(FindingId::ForwardSecrecyNotPreferred),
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
    let is_weaker = host.has_finding(FindingId::DhWeakerThanKey);
    let is_preferred = host
        .favourite()
        .is_some_and(|suite| suite.exchange() == Exchange::Dhe);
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
    let methods = host.suites().filter_map(Suite::authentication);
    let by_suite: Vec<_> = methods.map(|method| method.name()).collect();
    if !by_suite.is_empty() {
        return by_suite;
    }
    let by_key = host.certificates.iter().map(|facts| match facts.key_type {
        Key::Known(key) => key.algorithm_name(),
        Key::Other(_) => "Other",
    });
    by_key.collect()
}

fn rsa_sizes(host: &Host) -> Vec<usize> {
    let keys = host.certificates.iter().filter(|facts| facts.is_rsa());
    keys.filter_map(|facts| facts.key_bits).collect()
}
