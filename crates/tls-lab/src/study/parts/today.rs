//! Part 8: the same question for TLS 1.3.

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use crate::render::{
    CLIENT_BOUND_NOTE, Chart, Check, Finding, Page, Table, listed, more_or_less, ranked,
};
use crate::results::{Cell, Estimate, Results};
use crate::rig::{Chain, Content, Fetch, Job, Setup, Stage};

const KEYS: [(KeyType, &str); 5] = [
    (KeyType::Rsa(2048), "RSA-2048"),
    (KeyType::Rsa(3072), "RSA-3072"),
    (KeyType::P256, "P-256"),
    (KeyType::P384, "P-384"),
    (KeyType::Ed25519, "Ed25519"),
];
const GROUPS: [(Group, &str); 3] = [
    (Group::X25519, "X25519"),
    (Group::P256, "P-256"),
    (Group::X25519MlKem768, "X25519MLKEM768"),
];
const PAGE: Content = Content::File(10 << 10);

pub(super) fn plan() -> Vec<Stage> {
    let job = |key, group, client_certificate| {
        let setup = Setup::new(
            Engine::Rustls,
            Version::Tls13,
            Suite::TLS_AES_128_GCM_SHA256,
            Chain::server(key),
            Some(group),
        );
        Job::fetch(
            id(key, group, client_certificate),
            Fetch::new(
                Setup {
                    client_certificate,
                    ..setup
                },
                PAGE,
            ),
        )
    };
    let both = |((key, _), (group, _))| [false, true].map(|mutual| job(key, group, mutual));
    vec![pairs().flat_map(both).collect()]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    page.paragraph(
        "TLS 1.3 with TLS_AES_128_GCM_SHA256 on rustls, a full handshake and a 10 KB page. A client \
         certificate has the same type of key as the server's. A range of places means that the \
         noise leaves the order open. Resumption saves less here than in the papers: a resumed TLS \
         1.3 handshake skips the signature, but still does the key exchange.",
    );
    for (mutual, title) in [
        (false, "Without client certificates"),
        (true, "With client certificates"),
    ] {
        page.subheading(title)
            .chart(chart(results, mutual))
            .table(table(results, mutual));
    }
    page.note(CLIENT_BOUND_NOTE);
    vec![
        ecc_still_wins(results),
        post_quantum(results),
        client_certificates(results),
    ]
}

fn pairs() -> impl Iterator<Item = ((KeyType, &'static str), (Group, &'static str))> {
    KEYS.into_iter()
        .flat_map(|key| GROUPS.map(|group| (key, group)))
}

fn id(key: KeyType, group: Group, mutual: bool) -> String {
    format!(
        "today/{key}/{group}/{}",
        if mutual { "mutual" } else { "one-way" }
    )
}

fn cell(results: &Results, key: KeyType, group: Group, mutual: bool) -> &Cell {
    results.cell(id(key, group, mutual))
}

fn chart(results: &Results, mutual: bool) -> Chart {
    let bars = pairs().map(|((key, key_name), (group, name))| {
        let cost = cell(results, key, group, mutual).server_cpu().estimate();
        cost.bar(name)
            .series(name)
            .group(format!("{key_name} certificate"))
    });
    let title = format!(
        "Server cost of a {} TLS 1.3 fetch",
        if mutual { "mutual" } else { "one-way" }
    );
    Chart::rows(&title, "Server CPU (µs a fetch)", bars)
}

fn table(results: &Results, mutual: bool) -> Table {
    let mut table = Table::new([
        "Place",
        "Certificate",
        "Group",
        "Server CPU (µs)",
        "Fetches/s a core",
        "Wall clock (fetches/s)",
    ]);
    let rows = pairs().map(|(key, group)| (key.1, group.1, cell(results, key.0, group.0, mutual)));
    for (place, (key, group, cell)) in ranked(rows.collect(), |(.., cell)| cell.server_cpu()) {
        let cpu = cell.server_cpu();
        table.row([
            place,
            key.into(),
            group.into(),
            cpu.estimate().to_string(),
            cpu.per_second().estimate().to_string(),
            cell.marked_rate(),
        ]);
    }
    table
}

fn ecc_still_wins(results: &Results) -> Finding {
    let cost = |key| cell(results, key, Group::X25519, false).server_cpu();
    let gains = [2048, 3072].map(|bits| cost(KeyType::Rsa(bits)).over(&cost(KeyType::P256)));
    let evidence = format!(
        "With X25519, a P-256 certificate serves {} times as many full handshakes as RSA-2048, and \
         {} times as many as RSA-3072, its equal in strength. Published for TLS 1.2: 1.71 against \
         RSA-2048 (405 and 237 requests a second).",
        gains[0], gains[1]
    );
    let claim = "An ECC certificate is cheaper than an RSA one, in TLS 1.3 too.";
    Finding::judge(claim, gains.map(|gain| Check::above(gain, 1.0)), evidence)
}

fn post_quantum(results: &Results) -> Finding {
    let cost = |group| cell(results, KeyType::P256, group, false).server_cpu();
    let ratio = cost(Group::X25519MlKem768).over(&cost(Group::X25519));
    let evidence = format!(
        "With a P-256 certificate, X25519MLKEM768 costs the server {}.",
        more_or_less(ratio, "X25519")
    );
    Finding::measured("What post-quantum key exchange costs.", ratio, evidence)
}

fn client_certificates(results: &Results) -> Finding {
    let ratio = |key| -> Estimate {
        let [one_way, mutual] =
            [false, true].map(|mutual| cell(results, key, Group::X25519, mutual).server_cpu());
        mutual.over(&one_way)
    };
    let changes = KEYS.map(|(key, name)| format!("{} with {name}", ratio(key).change()));
    let evidence = format!("They change server CPU by {}.", listed(changes));
    Finding::measured(
        "What client certificates cost.",
        ratio(KeyType::P256),
        evidence,
    )
}
