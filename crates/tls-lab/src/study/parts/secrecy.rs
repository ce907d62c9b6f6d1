//! Part 5: the cost of forward secrecy.

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::levels::published;
use crate::render::{
    CLIENT_BOUND_NOTE, Chart, Check, Finding, Page, Table, figure, listed, more_or_less,
};
use crate::results::{Cell, Estimate, Metric, Results, Settings};
use crate::rig::{Chain, Content, Fetch, Job, Load, Setup, Stage, Task};

#[derive(Clone, Copy)]
struct Choice {
    name: &'static str,
    suite: Suite,
    key: KeyType,
    group: Option<Group>,
    /// The paper's GET requests a second for the simple page, or for DHE-RSA its best page.
    published: f64,
}

const RSA_KEY: KeyType = KeyType::Rsa(2048);
const DSA_KEY: KeyType = KeyType::Dsa(2048);
const RSA: Choice = Choice {
    name: "RSA-RSA",
    suite: Suite::TLS_RSA_WITH_AES_128_CBC_SHA,
    key: RSA_KEY,
    group: None,
    published: 265.4,
};
const DHE_RSA: Choice = Choice {
    name: "DHE-RSA",
    suite: Suite::TLS_DHE_RSA_WITH_AES_128_CBC_SHA,
    key: RSA_KEY,
    group: Some(Group::Ffdhe2048),
    published: 45.7,
};
const ECDHE_RSA: Choice = Choice {
    name: "ECDHE-RSA",
    suite: Suite::TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA,
    key: RSA_KEY,
    group: Some(Group::P256),
    published: 237.0,
};
const ECDHE_ECDSA: Choice = Choice {
    name: "ECDHE-ECDSA",
    suite: Suite::TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,
    key: KeyType::P256,
    group: Some(Group::P256),
    published: 405.0,
};
const DHE_DSA: Choice = Choice {
    name: "DHE-DSA",
    suite: Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA,
    key: DSA_KEY,
    group: Some(Group::Ffdhe2048),
    published: 44.8,
};
const CHOICES: [Choice; 5] = [RSA, DHE_RSA, ECDHE_RSA, ECDHE_ECDSA, DHE_DSA];

const PAGES: [Content; 3] = [Content::Simple, Content::Complex, Content::MultiDomain];
const METHODS: [&str; 2] = ["GET", "HEAD"];
/// Table VIII's chains and their bytes.
const CHAINS: [(KeyType, f64); 3] = [
    (RSA_KEY, 3119.0),
    (DSA_KEY, 3343.0),
    (KeyType::P256, 2104.0),
];
/// The extra cost up to which forward secrecy counts as almost free. The paper's was 12%.
const ALMOST_FREE: f64 = 0.25;

pub(super) fn plan(settings: &Settings) -> Vec<Stage> {
    let chains = CHAINS.map(|(key, _)| Job::new(chain_id(key), Task::ChainSize(chain(key))));
    let mut crowds = Vec::new();
    for (content, method) in workloads() {
        let connections: u32 = match content {
            _ if settings.miniature => 2,
            Content::Complex | Content::MultiDomain if settings.quick => 110,
            _ => 1000,
        };
        let load = Load::Crowd(connections.div_ceil(content.hosts()));
        crowds.extend(CHOICES.map(|choice| {
            let fetch = Fetch {
                head: method == "HEAD",
                load: load.clone(),
                ..Fetch::new(choice.setup(), content)
            };
            Job::fetch(id(choice, content, method), fetch)
        }));
    }
    let ephemeral = |choice: &Choice| {
        [false, true].map(|reuses_ephemeral_keys| {
            let setup = Setup {
                reuses_ephemeral_keys,
                ..choice.setup()
            };
            Job::fetch(
                ephemeral_id(*choice, reuses_ephemeral_keys),
                Fetch::new(setup, Content::Simple),
            )
        })
    };
    vec![
        chains.into(),
        crowds,
        CHOICES[1..].iter().flat_map(ephemeral).collect(),
    ]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    let describe = |content: Content| {
        let (kilobytes, files, hosts) = (content.bytes() >> 10, content.files(), content.hosts());
        format!("{content} ({kilobytes} KB; files: {files}; hosts: {hosts})")
    };
    page.paragraph(format!(
        "Five key exchanges with AES-128-CBC-SHA over TLS 1.2 on the classic engine, with RSA-2048, \
         DSA-2048, P-256 and ffdhe2048, and no resumption. The pages are generated: {}. A fetch \
         here is a whole page, with one connection to each of its hosts, and each round is one \
         wave of connections, all opened at once. Our DHE draws short \
         exponents, as RFC 7919 allows.",
        listed(PAGES.map(describe))
    ));
    page.table(against_the_paper(results));
    for content in PAGES {
        page.chart(chart(results, content));
    }
    page.subheading("Every page and method")
        .table(cells(results))
        .note(CLIENT_BOUND_NOTE);
    let mut findings = claims(results);
    findings.push(chain_sizes(results, page));
    findings.push(ephemeral_reuse(results, page));
    findings
}

impl Choice {
    fn setup(self) -> Setup {
        Setup::new(
            Engine::Classic,
            Version::Tls12,
            self.suite,
            chain(self.key),
            self.group,
        )
    }
}

/// As in table VIII: a leaf and an intermediate, under a root that is not sent.
fn chain(key: KeyType) -> Chain {
    let root = if key == KeyType::P256 {
        KeyType::P384
    } else {
        key
    };
    Chain {
        root,
        intermediate: Some(key),
        ..Chain::server(key)
    }
}

fn workloads() -> impl Iterator<Item = (Content, &'static str)> {
    PAGES
        .into_iter()
        .flat_map(|content| METHODS.map(|method| (content, method)))
}

fn id(choice: Choice, content: Content, method: &str) -> String {
    format!("secrecy/{}/{content}/{method}", choice.name)
}

fn chain_id(key: KeyType) -> String {
    format!("secrecy/chain/{key}")
}

fn ephemeral_id(choice: Choice, is_reused: bool) -> String {
    format!(
        "secrecy/{}/{}-key",
        choice.name,
        if is_reused { "reused" } else { "fresh" }
    )
}

fn simple<'a>(results: &'a Results, choice: Choice, method: &str) -> &'a Cell {
    results.cell(id(choice, Content::Simple, method))
}

/// The cost of `choice` over that of `other`, for the simple page.
fn ratio(results: &Results, choice: Choice, other: Choice, method: &str) -> Estimate {
    simple(results, choice, method)
        .server_cpu()
        .over(&simple(results, other, method).server_cpu())
}

fn chart(results: &Results, content: Content) -> Chart {
    let bars = |method| {
        CHOICES.map(|choice| {
            let cost = results.cell(id(choice, content, method)).server_cpu();
            cost.per_second()
                .estimate()
                .bar(choice.name)
                .series(method)
                .group(method)
        })
    };
    let title = format!("Throughput of the five key exchanges, {content} page");
    Chart::rows(
        &title,
        "Pages a second on one server core",
        METHODS.into_iter().flat_map(bars),
    )
}

fn against_the_paper(results: &Results) -> Table {
    let mut table = Table::new([
        "GET, simple page",
        "Pages/s a core",
        "Against RSA-RSA",
        "Published (requests/s)",
        "Published against RSA-RSA",
    ]);
    for choice in CHOICES {
        let theirs = Estimate::exactly(choice.published / RSA.published);
        let against = |change: Estimate| {
            if choice.name == RSA.name {
                "–".into()
            } else {
                change.change()
            }
        };
        table.row([
            choice.name.into(),
            simple(results, choice, "GET")
                .server_cpu()
                .per_second()
                .estimate()
                .to_string(),
            against(ratio(results, RSA, choice, "GET")),
            published(Some(choice.published)),
            against(theirs),
        ]);
    }
    table
}

fn cells(results: &Results) -> Table {
    let mut table = Table::new([
        "Key exchange",
        "Request",
        "Connections at once",
        "Server CPU (µs a page)",
        "Wall clock (pages/s)",
    ]);
    for (content, method) in workloads() {
        for choice in CHOICES {
            let cell = results.cell(id(choice, content, method));
            table.row([
                choice.name.into(),
                format!("{method} {content}"),
                cell.label("connections").into(),
                cell.server_cpu().estimate().to_string(),
                cell.marked_rate(),
            ]);
        }
    }
    table
}

fn claims(results: &Results) -> Vec<Finding> {
    let get = |choice, other| ratio(results, choice, other, "GET");
    let against_rsa = |choice: Choice| {
        let theirs = Estimate::exactly(RSA.published / choice.published);
        format!(
            "{} costs the server {}; published: {}.",
            choice.name,
            more_or_less(get(choice, RSA), RSA.name),
            theirs.change()
        )
    };
    let dhe_pairs = [DHE_RSA, DHE_DSA]
        .into_iter()
        .flat_map(|dhe| [RSA, ECDHE_RSA, ECDHE_ECDSA].map(|other| (dhe, other)));
    let head_pairs = [(DHE_RSA, RSA), (ECDHE_ECDSA, RSA)];
    let same_side = |(choice, other)| match get(choice, other).mean > 1.0 {
        true => Check::above(ratio(results, choice, other, "HEAD"), 1.0),
        false => Check::below(ratio(results, choice, other, "HEAD"), 1.0),
    };
    let with_head = |(choice, other): (Choice, Choice)| {
        let [get, head] = METHODS.map(|method| ratio(results, choice, other, method).change());
        format!(
            "Against {}, the cost of {} is {get} with GET and {head} with HEAD.",
            other.name, choice.name
        )
    };
    vec![
        Finding::judge(
            "DHE-RSA and DHE-DSA are the slowest key exchanges.",
            dhe_pairs.map(|(dhe, other)| Check::above(get(dhe, other), 1.0)),
            [DHE_RSA, DHE_DSA].map(against_rsa).join(" "),
        ),
        Finding::judge(
            "With ECDHE, forward secrecy is almost free.",
            [Check::below(get(ECDHE_RSA, RSA), 1.0 + ALMOST_FREE)],
            format!(
                "{} Up to +{:.0}% counts as almost free.",
                against_rsa(ECDHE_RSA),
                100.0 * ALMOST_FREE
            ),
        ),
        Finding::judge(
            "ECDHE-ECDSA is faster than RSA without forward secrecy.",
            [Check::below(get(ECDHE_ECDSA, RSA), 1.0)],
            against_rsa(ECDHE_ECDSA),
        ),
        Finding::judge(
            "HEAD requests tell the same story as GET.",
            head_pairs.map(same_side),
            head_pairs.map(with_head).join(" "),
        ),
    ]
}

fn chain_sizes(results: &Results, page: &mut Page) -> Finding {
    let bytes = |key| results.cell(chain_id(key)).get(Metric::Chain).mean();
    let mut table = Table::new(["Leaf and intermediate", "Ours (bytes)", "Published (bytes)"]);
    for (key, theirs) in CHAINS {
        table.row([key.to_string(), figure(bytes(key)), figure(theirs)]);
    }
    page.subheading("Chain sizes").table(table);
    page.note("A commercial CA's certificates carry longer names and more extensions than ours.");
    let saved = bytes(RSA_KEY) - bytes(KeyType::P256);
    let check = if saved.is_finite() {
        Check::exactly((512.0..1536.0).contains(&saved))
    } else {
        Check::Unmeasured
    };
    let evidence = format!("Ours differ by {} bytes. Published: 1,015.", figure(saved));
    Finding::judge(
        "An ECDSA chain is about a kilobyte smaller than an RSA one.",
        [check],
        evidence,
    )
}

fn ephemeral_reuse(results: &Results, page: &mut Page) -> Finding {
    let cells =
        |choice| [false, true].map(|is_reused| results.cell(ephemeral_id(choice, is_reused)));
    let change = |choice| {
        cells(choice)[1]
            .server_cpu()
            .over(&cells(choice)[0].server_cpu())
    };
    let mut table = Table::new([
        "Key exchange",
        "Fresh key (µs)",
        "Reused key (µs)",
        "Change",
        "Fresh, wall clock (fetches/s)",
        "Reused, wall clock",
    ]);
    for &choice in &CHOICES[1..] {
        let [fresh, reused] = cells(choice);
        let cpu = |cell: &Cell| cell.server_cpu().estimate().to_string();
        table.row([
            choice.name.into(),
            cpu(fresh),
            cpu(reused),
            change(choice).change(),
            fresh.marked_rate(),
            reused.marked_rate(),
        ]);
    }
    page.subheading("Reusing ephemeral keys").table(table).note(
        "The paper saw 40.1% of ECDHE servers reuse their key, and did not measure the gain. Reuse \
         saves only the making of the key: the signature covers each handshake's random values.",
    );
    let changes = CHOICES[1..]
        .iter()
        .map(|choice| format!("{} for {}", change(*choice).change(), choice.name));
    let evidence = format!("It changes server CPU by {}.", listed(changes));
    Finding::measured(
        "What reusing an ephemeral key saves.",
        change(DHE_RSA),
        evidence,
    )
}
