//! The two TLS engines on one suite, which tells how far figures from one carry to the other.

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::levels::MEDIAN_PAGE;
use crate::render::{CLIENT_BOUND_NOTE, Finding, Page, Table, more_or_less};
use crate::results::Results;
use crate::rig::{Chain, Content, Fetch, Job, Setup, Stage};

const SUITE: Suite = Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
const PAGES: [Content; 2] = [Content::File(0), Content::File(MEDIAN_PAGE)];
const ENGINES: [Engine; 2] = [Engine::Classic, Engine::Rustls];

pub(super) fn plan() -> Vec<Stage> {
    let job = |engine, content| {
        let setup = Setup::new(
            engine,
            Version::Tls12,
            SUITE,
            Chain::server(KeyType::P256),
            Some(Group::P256),
        );
        Job::fetch(id(engine, content), Fetch::new(setup, content))
    };
    vec![
        PAGES
            .into_iter()
            .flat_map(|content| ENGINES.map(|engine| job(engine, content)))
            .collect(),
    ]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    let mut table = Table::new([
        "Engine",
        "Page (KB)",
        "Server CPU (µs)",
        "Wall clock (fetches/s)",
    ]);
    for content in PAGES {
        for engine in ENGINES {
            let cell = results.cell(id(engine, content));
            table.row([
                engine.to_string(),
                (content.bytes() >> 10).to_string(),
                cell.server_cpu().estimate().to_string(),
                cell.marked_rate(),
            ]);
        }
    }
    page.paragraph(format!(
        "Parts 2 to 5 run on the classic engine, and part 8 on rustls. No comparison crosses from \
         one to the other. Here both run {SUITE} on P-256, with full handshakes."
    ));
    page.table(table).note(CLIENT_BOUND_NOTE);
    let [empty, median] = PAGES.map(|content| {
        let [classic, rustls] =
            ENGINES.map(|engine| results.cell(id(engine, content)).server_cpu());
        classic.over(&rustls)
    });
    let evidence = format!(
        "On one suite and an empty page, the classic engine costs the server {}. For 30 KB it \
         costs {}.",
        more_or_less(empty, "rustls"),
        more_or_less(median, "rustls")
    );
    vec![Finding::measured(
        "How much the engine matters.",
        empty,
        evidence,
    )]
}

fn id(engine: Engine, content: Content) -> String {
    format!("engines/{engine}/{content}")
}
