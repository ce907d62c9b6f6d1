//! The papers' question, for TLS 1.3.

use std::fmt;

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::Planning;
use crate::render::{Chart, Check, Claim, Colour, Page, Table, Verdict, group_name, key_name};
use crate::results::{CellId, Results, Samples};
use crate::rig::{Chain, Content, Fetch, Job, Setup, Stage};

const KEYS: [KeyType; 5] = [
    KeyType::Rsa(2048),
    KeyType::Rsa(3072),
    KeyType::P256,
    KeyType::P384,
    KeyType::Ed25519,
];
const GROUPS: [Group; 3] = [Group::X25519, Group::P256, Group::X25519MlKem768];
pub(super) const PAGE: Content = Content::File(10 << 10);

struct Id {
    key: KeyType,
    group: Group,
    is_mutual: bool,
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.is_mutual { "mutual" } else { "one-way" };
        write!(f, "today/{}/{}/{mode}", self.key, self.group)
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Stage> {
    let job = |key, group, is_mutual| {
        let setup = Setup {
            client_certificate: is_mutual,
            ..tls13(Chain::server(key), group)
        };
        let id = Id {
            key,
            group,
            is_mutual,
        };
        Job::fetch(id, Fetch::new(setup, PAGE))
    };
    let mut jobs = Vec::new();
    for key in KEYS {
        jobs.extend(GROUPS.map(|group| job(key, group, false)));
        // A client certificate adds the same work whatever the group.
        let mutual = &GROUPS[..if planning.settings.quick { 1 } else { 3 }];
        jobs.extend(mutual.iter().map(|group| job(key, *group, true)));
    }
    vec![jobs]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Certificates and key exchanges").paragraph(
        "Each connection has a full handshake and a 10 KB page. Resumption saves less than in the \
         papers: in TLS 1.3 it skips the signature, but not the key exchange.",
    );
    let charts = GROUPS.map(|group| chart(results, group));
    page.panels("Server CPU for one connection", charts);
    page.table(client_certificates(results))
        .note("A client's certificate has the same type of key as the server's.");
    vec![ecc_still_wins(results)]
}

pub(super) fn tls13(chain: Chain, group: Group) -> Setup {
    let suite = Suite::TLS_AES_128_GCM_SHA256;
    Setup::new(Engine::Rustls, Version::Tls13, suite, chain, Some(group))
}

pub(in crate::study) fn cost(results: &Results, key: KeyType, group: Group) -> Samples {
    let is_mutual = false;
    results
        .cell(Id {
            key,
            group,
            is_mutual,
        })
        .server_cpu()
}

fn chart(results: &Results, group: Group) -> Chart {
    let bars = KEYS.map(|key| {
        let bar = cost(results, key, group).estimate().bar(key_name(key));
        bar.colour(Colour::of_handshake(key, Some(group)))
    });
    let title = format!("With {} key exchange", group_name(group));
    Chart::rows(&title, "Microseconds", bars)
}

fn client_certificates(results: &Results) -> Table {
    let header = ["Certificate".into()].into_iter();
    let mut table = Table::new(header.chain(GROUPS.map(group_name)))
        .titled("What client certificates add to server CPU");
    for key in KEYS {
        let changes = GROUPS.map(|group| {
            let is_mutual = true;
            let mutual = results
                .cell(Id {
                    key,
                    group,
                    is_mutual,
                })
                .server_cpu();
            mutual.over(&cost(results, key, group)).change()
        });
        table.row([key_name(key)].into_iter().chain(changes));
    }
    table
}

fn ecc_still_wins(results: &Results) -> Claim {
    let cost = |key| cost(results, key, Group::P256);
    let gain = cost(KeyType::Rsa(2048)).over(&cost(KeyType::P256));
    Claim {
        text: "An ECDSA certificate serves more requests than an RSA one, in TLS 1.3 too.",
        published: "+71% in the forward secrecy paper".into(),
        measured: gain.change(),
        test: "With a P-256 key exchange and no resumption, a second of server CPU serves more \
               requests with ECDSA P-256 than with RSA-2048. The paper predates TLS 1.3.",
        verdict: Verdict::of([Check::above(gain, 1.0)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Metric;
    use crate::study::known::Known;

    #[test]
    fn the_verdict_can_go_either_way() {
        for (ecdsa, verdict) in [(1.0, Verdict::Holds), (3.0, Verdict::Fails)] {
            let mut known = Known::new();
            for (key, cost) in [(KeyType::Rsa(2048), 2.0), (KeyType::P256, ecdsa)] {
                let (group, is_mutual) = (Group::P256, false);
                known.set(
                    Id {
                        key,
                        group,
                        is_mutual,
                    },
                    Metric::ServerCpu,
                    cost,
                );
            }
            assert_eq!(known.verdicts(report), [verdict]);
        }
    }
}
