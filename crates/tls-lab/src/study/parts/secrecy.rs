//! The cost of forward secrecy: figure 2 and table VIII of its paper.

use std::fmt;

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::Planning;
use crate::render::{Chart, Check, Claim, Colour, Page, Table, Verdict, figure, key_name, range};
use crate::results::{CellId, Estimate, Metric, Results, Samples};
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
const METHODS: [Method; 2] = [Method::Get, Method::Head];
/// Table VIII's chains and their bytes.
const CHAINS: [(KeyType, f64); 3] = [
    (RSA_KEY, 3119.0),
    (DSA_KEY, 3343.0),
    (KeyType::P256, 2104.0),
];

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Get,
    Head,
}

enum Id {
    Crowd(Choice, Content, Method),
    Chain(KeyType),
    Ephemeral { choice: Choice, is_reused: bool },
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crowd(choice, content, method) => {
                write!(f, "secrecy/{}/{content}/{}", choice.name, method.name())
            }
            Self::Chain(key) => write!(f, "secrecy/chain/{key}"),
            Self::Ephemeral { choice, is_reused } => {
                let key = if *is_reused { "reused" } else { "fresh" };
                write!(f, "secrecy/{}/{key}-key", choice.name)
            }
        }
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Stage> {
    let connections: u32 = match planning.settings {
        settings if settings.miniature => 2,
        settings if settings.quick => 110,
        _ => 1000,
    };
    let crowds = |content: Content| -> Stage {
        let job = |choice: Choice, method| {
            let fetch = Fetch {
                head: method == Method::Head,
                load: Load::Crowd(connections.div_ceil(content.hosts())),
                ..Fetch::new(choice.setup(), content)
            };
            let job = Job::fetch(Id::Crowd(choice, content, method), fetch);
            if content == Content::Simple {
                job
            } else {
                planning.brief(job)
            }
        };
        let jobs = METHODS.map(|method| CHOICES.map(|choice| job(choice, method)));
        jobs.into_iter().flatten().collect()
    };
    let ephemeral = |&choice: &Choice| {
        [false, true].map(|is_reused| {
            let setup = Setup {
                reuses_ephemeral_keys: is_reused,
                ..choice.setup()
            };
            let fetch = Fetch::new(setup, Content::Simple);
            Job::fetch(Id::Ephemeral { choice, is_reused }, fetch)
        })
    };
    let chains = CHAINS.map(|(key, _)| Job::new(Id::Chain(key), Task::ChainSize(chain(key))));
    let mut stages = Vec::from(PAGES.map(crowds));
    stages.push(CHOICES[1..].iter().flat_map(ephemeral).collect());
    stages.push(chains.into());
    stages
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    let crowd = results.cell(Id::Crowd(RSA, Content::Simple, Method::Get));
    page.subheading("Figure 2: server throughput of five key exchanges");
    page.paragraph(format!(
        "All use AES-128-CBC-SHA in TLS 1.2, with 2048-bit or P-256 keys and no resumption. \
         Connections come {} at once; the paper has 1,000 from each of two machines. Our pages \
         are generated. Each bar is one second divided by the server's CPU time for a whole page.",
        crowd.labels.connections
    ));
    let charts = PAGES.map(|content| chart(results, content));
    page.panels("What one server core could serve", charts);
    page.table(against_the_paper(results));
    page.subheading("Table VIII: certificate chains")
        .table(chain_sizes(results))
        .note("A commercial CA's certificates have longer names and more extensions than ours.");
    page.subheading("Reusing an ephemeral key").paragraph(
        "The paper saw 40% of ECDHE servers reuse their key, and did not measure the gain. That \
         saves only the making of the key: the signature covers each handshake's random values.",
    );
    page.table(ephemeral_reuse(results));
    page.note(
        "For its figures 3 and 4, the times in browsers, run tls-lab browser. For its survey of \
         servers, run tls-lab scan.",
    );
    claims(results)
}

impl Choice {
    fn setup(self) -> Setup {
        let chain = chain(self.key);
        Setup::new(
            Engine::Classic,
            Version::Tls12,
            self.suite,
            chain,
            self.group,
        )
    }
}

impl Method {
    fn name(self) -> &'static str {
        if self == Self::Get { "GET" } else { "HEAD" }
    }
}

/// As in table VIII: a leaf and an intermediate, under a root that is not sent.
fn chain(key: KeyType) -> Chain {
    Chain {
        root: if key == KeyType::P256 {
            KeyType::P384
        } else {
            key
        },
        intermediate: Some(key),
        ..Chain::server(key)
    }
}

fn cost(results: &Results, choice: Choice, content: Content, method: Method) -> Samples {
    let cell = results.cell(Id::Crowd(choice, content, method));
    cell.server_cpu()
}

/// The throughput of `choice` over that of `other`, for the simple page.
fn speed(results: &Results, choice: Choice, other: Choice, method: Method) -> Estimate {
    let cost = |choice| cost(results, choice, Content::Simple, method);
    cost(other).over(&cost(choice))
}

fn published_speed(choice: Choice) -> Estimate {
    Estimate::exactly(choice.published / RSA.published)
}

fn chain_bytes(results: &Results, key: KeyType) -> f64 {
    results.cell(Id::Chain(key)).get(Metric::Chain).mean()
}

fn chart(results: &Results, content: Content) -> Chart {
    let bars = |method: Method| {
        CHOICES.map(|choice| {
            let rate = cost(results, choice, content, method).per_second();
            let bar = rate.estimate().bar(choice.name).group(method.name());
            bar.colour(Colour::of_handshake(choice.key, choice.group))
        })
    };
    let size = content.bytes() >> 10;
    let title = match (content.files(), content.hosts()) {
        (1, _) => format!("Simple page: {size} KB"),
        (files, 1) => format!("Complex page: {size} KB in {files} files"),
        (_, hosts) => format!("The same page from {hosts} hosts"),
    };
    Chart::rows(
        &title,
        "Pages a CPU second",
        METHODS.into_iter().flat_map(bars),
    )
}

fn against_the_paper(results: &Results) -> Table {
    let mut table = Table::new(["Key exchange", "GET", "HEAD", "Published, GET"])
        .titled("Throughput against RSA-RSA, for the simple page");
    for &choice in &CHOICES[1..] {
        let [get, head] = METHODS.map(|method| speed(results, choice, RSA, method).change());
        table.row([choice.name, &get, &head, &published_speed(choice).change()]);
    }
    table
}

fn chain_sizes(results: &Results) -> Table {
    let mut table = Table::new(["Leaf and intermediate", "Bytes", "Published"]);
    for (key, theirs) in CHAINS {
        table.row([
            key_name(key),
            figure(chain_bytes(results, key)),
            figure(theirs),
        ]);
    }
    table
}

fn ephemeral_reuse(results: &Results) -> Table {
    let mut table = Table::new([
        "Key exchange",
        "Server CPU, new key (µs)",
        "Reused key (µs)",
        "Change",
    ]);
    for &choice in &CHOICES[1..] {
        let [fresh, reused] = [false, true].map(|is_reused| {
            results
                .cell(Id::Ephemeral { choice, is_reused })
                .server_cpu()
        });
        table.row([
            choice.name.into(),
            fresh.estimate().to_string(),
            reused.estimate().to_string(),
            reused.over(&fresh).change(),
        ]);
    }
    table
}

fn claims(results: &Results) -> Vec<Claim> {
    let get = |choice, other| speed(results, choice, other, Method::Get);
    let against_rsa = |text, choices: &[Choice], test, verdict| Claim {
        text,
        published: range(
            choices.iter().map(|c| published_speed(*c)),
            Estimate::change,
        ) + " against RSA-RSA",
        measured: range(choices.iter().map(|c| get(*c, RSA)), Estimate::change),
        test,
        verdict,
    };
    let slower =
        |dhe| [RSA, ECDHE_RSA, ECDHE_ECDSA].map(|other| Check::below(get(dhe, other), 1.0));
    vec![
        against_rsa(
            "DHE-RSA and DHE-DSA have the lowest throughput.",
            &[DHE_RSA, DHE_DSA],
            "Both are slower than each of the other three, for the simple page. Our DHE draws \
             short exponents, as RFC 7919 allows, which is several times cheaper than full ones.",
            Verdict::of([DHE_RSA, DHE_DSA].into_iter().flat_map(slower)),
        ),
        against_rsa(
            "With ECDHE-RSA, forward secrecy is almost free.",
            &[ECDHE_RSA],
            "Throughput for the simple page is within 20% of RSA-RSA's, or above it.",
            Verdict::of([Check::above(get(ECDHE_RSA, RSA), 0.8)]),
        ),
        against_rsa(
            "ECDHE-ECDSA is faster than RSA without forward secrecy.",
            &[ECDHE_ECDSA],
            "Throughput for the simple page is above RSA-RSA's.",
            Verdict::of([Check::above(get(ECDHE_ECDSA, RSA), 1.0)]),
        ),
        head_agrees(results),
        smaller_chain(results),
    ]
}

fn head_agrees(results: &Results) -> Claim {
    let choices = [DHE_RSA, ECDHE_ECDSA];
    let agrees = |choice| match METHODS
        .map(|method| Check::above(speed(results, choice, RSA, method), 1.0))
    {
        [Check::Unmeasured, _] | [_, Check::Unmeasured] => Check::Unmeasured,
        [Check::Open, _] | [_, Check::Open] => Check::Open,
        [get, head] => Check::exactly(Some(get == head)),
    };
    let [dhe, ecdsa] = choices.map(|choice| speed(results, choice, RSA, Method::Head).change());
    Claim {
        text: "HEAD requests give the same order as GET.",
        published: "consistent".into(),
        measured: format!("DHE-RSA {dhe}, ECDHE-ECDSA {ecdsa}"),
        test: "DHE-RSA and ECDHE-ECDSA are each on the same side of RSA-RSA with both methods.",
        verdict: Verdict::of(choices.map(agrees)),
    }
}

fn smaller_chain(results: &Results) -> Claim {
    let saved = chain_bytes(results, RSA_KEY) - chain_bytes(results, KeyType::P256);
    Claim {
        text: "An ECDSA chain is about a kilobyte smaller than an RSA one.",
        published: "1,015 bytes".into(),
        measured: format!("{} bytes", figure(saved)),
        test: "The difference rounds to one kilobyte.",
        verdict: Verdict::of([Check::between(Estimate::around(saved, 0.0), 500.0, 1500.0)]),
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Fails, Holds, Inconclusive};
    use super::*;
    use crate::study::known::Known;

    /// The costs of the choices with each method, and the bytes of the ECDSA chain.
    fn verdicts(costs: [[f64; 5]; 2], noise: f64, chain: f64) -> Vec<Verdict> {
        let mut known = Known::new();
        for (method, costs) in METHODS.into_iter().zip(costs) {
            for (choice, cost) in CHOICES.into_iter().zip(costs) {
                let noise = if choice.name == RSA.name { noise } else { 0.0 };
                let id = Id::Crowd(choice, Content::Simple, method);
                known.noisy(id, Metric::ServerCpu, cost, noise);
            }
        }
        known.set(Id::Chain(RSA_KEY), Metric::Chain, 3119.0);
        known.set(Id::Chain(KeyType::P256), Metric::Chain, chain);
        known.verdicts(report)
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        let paper = CHOICES.map(|choice| 1e6 / choice.published);
        assert_eq!(verdicts([paper; 2], 0.0, 2104.0), [Holds; 5]);
        let reversed = [5.0, 1.0, 9.0, 9.0, 1.0];
        assert_eq!(verdicts([reversed, paper], 0.0, 3000.0), [Fails; 5]);
        let level = [[5.0; 5]; 2];
        assert_eq!(verdicts(level, 0.3, 2104.0)[1..4], [Inconclusive; 3]);
    }
}
