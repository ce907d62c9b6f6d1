//! The post-quantum move, step by step: cores, the client's CPU, bytes and the wait.

mod window;

use std::fmt;

use net_emulator::{Network, Preset};
use tls_suites::catalogue::{Group, KeyType};

use super::network::fast_link;
use super::today::{PAGE, tls13};
use super::{Planning, unless_starved};
use crate::render::{Chart, Check, Claim, Colour, Page, Table, Verdict, figure, key_name};
use crate::results::{CellId, Estimate, Metric, Results, Samples};
use crate::rig::{Chain, Content, Fetch, Job, Load, Setup, Stage};

pub(in crate::study) const RSA: Step = Step(KeyType::Rsa(2048), Group::X25519);
pub(in crate::study) const ECDSA: Step = Step(KeyType::P256, Group::X25519);
pub(in crate::study) const HYBRID: Step = Step(KeyType::P256, Group::X25519MlKem768);
const ML_DSA_44: Step = Step(KeyType::MLDSA44, Group::X25519MlKem768);
pub(in crate::study) const ML_DSA_65: Step = Step(KeyType::MLDSA65, Group::X25519MlKem768);
const ML_DSA_87: Step = Step(KeyType::MLDSA87, Group::X25519MlKem768);
pub(in crate::study) const STEPS: [Step; 6] = [RSA, ECDSA, HYBRID, ML_DSA_44, ML_DSA_65, ML_DSA_87];
/// The page for which Kampanakis and Childs-Klein give a figure.
const WAITED_PAGE: Content = Content::File(50 << 10);
/// New connections a second, for which cores are counted.
const RATE: f64 = 10_000.0;

/// A certificate's key and a key exchange.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::study) struct Step(pub(in crate::study) KeyType, pub(in crate::study) Group);

#[derive(Clone, Copy)]
enum Case {
    Server,
    Client,
    Wait(Preset),
    /// No preset has both a high rate and a round trip of the Internet's.
    FastLink,
}

struct Id(Step, Case);

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let case = match self.1 {
            Case::Server => "server",
            Case::Client => "client",
            Case::Wait(preset) => preset.name(),
            Case::FastLink => "1gbit",
        };
        write!(f, "post-quantum/{}/{}/{case}", self.0.0, self.0.1)
    }
}

impl Step {
    pub(in crate::study) fn name(self) -> String {
        let hybrid = if self.1.is_post_quantum() {
            " + ML-KEM"
        } else {
            ""
        };
        key_name(self.0) + hybrid
    }

    pub(in crate::study) fn colour(self) -> Colour {
        Colour::of_handshake(self.0, Some(self.1))
    }

    pub(in crate::study) fn cost(self, results: &Results) -> Samples {
        results.cell(Id(self, Case::Server)).server_cpu()
    }

    pub(in crate::study) fn first_byte(self, results: &Results, preset: Preset) -> Samples {
        let cell = results.cell(Id(self, Case::Wait(preset)));
        cell.get(Metric::FirstResponse)
    }

    fn setup(self) -> Setup {
        Setup {
            cert_compression: false,
            ..tls13(Chain::web(self.0), self.1)
        }
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Stage> {
    let (mut costs, mut waits) = (Vec::new(), Vec::new());
    for step in STEPS {
        let fetch = Fetch::new(step.setup(), PAGE);
        costs.push(planning.thorough(Job::fetch(Id(step, Case::Server), fetch.clone())));
        let load = Load::OneUser;
        costs.push(Job::fetch(Id(step, Case::Client), Fetch { load, ..fetch }));
        for preset in Preset::ALL {
            if planning.settings.miniature && Network::from(preset).rtt_ms > 100.0 {
                continue;
            }
            let (id, fetch) = (
                Id(step, Case::Wait(preset)),
                Fetch::new(step.setup(), WAITED_PAGE),
            );
            waits.push(planning.brief(planning.waits(id, fetch, preset.into(), 3)));
        }
    }
    for step in [RSA, ML_DSA_44] {
        let (id, fetch) = (
            Id(step, Case::FastLink),
            Fetch::new(step.setup(), WAITED_PAGE),
        );
        waits.push(planning.brief(planning.waits(id, fetch, fast_link(), 5)));
    }
    waits.extend(window::plan(planning));
    vec![costs, waits]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("What each step costs").paragraph(
        "Each connection has a full TLS 1.3 handshake. The key exchange is X25519 or, with ML-KEM, \
         X25519MLKEM768. Each chain is as the web has it: a leaf, an intermediate and room for \
         two certificate-transparency timestamps, all of one algorithm.",
    );
    page.table(costs(results)).note(
        "CPU is for a 10 KB page. Cores are fully busy ones, so add headroom. Waits are medians, \
         for a 50 KB page.",
    );
    let charts = [Preset::Broadband, Preset::Mobile4g, Preset::Mobile3g];
    page.panels(
        "Time to first byte",
        charts.map(|preset| chart(results, preset)),
    );
    page.table(waits(results));
    let timelines = [ECDSA, ML_DSA_65].map(|step| {
        let cell = results.cell(Id(step, Case::Wait(Preset::Mobile4g)));
        cell.timeline(&step.name(), step.colour())
    });
    page.panels("One connection on 4G", timelines);
    window::report(results, page);
    let claims = claims(results).into_iter();
    let claims = claims.zip([Case::FastLink, Case::Wait(Preset::Mobile3g)]);
    let basis = |case| [RSA, ML_DSA_44].map(|step| Id(step, case));
    claims
        .map(|(claim, case)| unless_starved(claim, results, basis(case)))
        .collect()
}

fn network_name(preset: Preset) -> String {
    let name = match preset {
        Preset::Lan => "LAN",
        Preset::Broadband => "Broadband",
        Preset::Mobile4g => "4G",
        Preset::Mobile3g => "3G",
        Preset::Satellite => "Satellite",
    };
    format!("{name}, {} ms round trip", Network::from(preset).rtt_ms)
}

fn costs(results: &Results) -> Table {
    let mut table = Table::new([
        "Step",
        "Server CPU (µs)",
        "Against ECDSA",
        "Cores for 10,000 a second",
        "Client CPU (µs)",
        "Handshake (bytes)",
        "First byte on 4G (ms)",
    ]);
    for step in STEPS {
        let (cost, client) = (step.cost(results), results.cell(Id(step, Case::Client)));
        let change = cost.over(&ECDSA.cost(results)).change();
        table.row([
            step.name(),
            figure(cost.mean()),
            if step == ECDSA { "–".into() } else { change },
            figure(cost.mean() * RATE / 1e6),
            figure(client.get(Metric::ClientCpu).mean()),
            figure(client.handshake_bytes()),
            figure(step.first_byte(results, Preset::Mobile4g).mean()),
        ]);
    }
    table
}

fn chart(results: &Results, preset: Preset) -> Chart {
    let bars = STEPS.map(|step| {
        let wait = step.first_byte(results, preset).estimate();
        wait.bar(step.name()).colour(step.colour())
    });
    Chart::rows(&network_name(preset), "Milliseconds", bars)
}

fn waits(results: &Results) -> Table {
    let header = ["Step".into()]
        .into_iter()
        .chain(Preset::ALL.map(network_name));
    let mut table = Table::new(header).titled("First byte / last byte, in milliseconds");
    for step in STEPS
        .into_iter()
        .filter(|step| step.first_byte(results, Preset::Lan).mean() > 0.0)
    {
        let cells = Preset::ALL.map(|preset| {
            let cell = results.cell(Id(step, Case::Wait(preset)));
            [Metric::FirstResponse, Metric::LastByte].map(|metric| figure(cell.get(metric).mean()))
        });
        table.row(
            [step.name()]
                .into_iter()
                .chain(cells.map(|pair| pair.join(" / "))),
        );
    }
    table
}

fn claims(results: &Results) -> Vec<Claim> {
    let rise = |case, metric| -> Estimate {
        let wait = |step| results.cell(Id(step, case)).get(metric);
        wait(ML_DSA_44).over(&wait(RSA))
    };
    let fast = rise(Case::FastLink, Metric::LastByte);
    let slow = rise(Case::Wait(Preset::Mobile3g), Metric::LastByte);
    let handshake = rise(Case::Wait(Preset::Mobile3g), Metric::Established);
    vec![
        Claim {
            text: "On a fast, stable link, post-quantum handshakes add under 5% to the last byte.",
            published: "under +5%".into(),
            measured: fast.change(),
            test: "From RSA-2048 to ML-DSA-44 with ML-KEM, for 50 KB at 1 Gbit/s with a round trip \
                   of 31.2 ms. The abstract gives neither its chain, its link nor its page.",
            verdict: Verdict::of([Check::below(fast, 1.05)]),
        },
        Claim {
            text: "On a slow link, they add under 15% to the last byte of 50 KB.",
            published: "under +15%; the handshake alone +32%".into(),
            measured: format!(
                "{}; the handshake alone {}",
                slow.change(),
                handshake.change()
            ),
            test: "The same step on 3G, at 1.6 Mbit/s.",
            verdict: Verdict::of([Check::below(slow, 1.15)]),
        },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::known::Known;

    #[test]
    fn each_verdict_can_go_either_way() {
        for (wait, verdict) in [(103.0, Verdict::Holds), (120.0, Verdict::Fails)] {
            let mut known = Known::new();
            for case in [Case::FastLink, Case::Wait(Preset::Mobile3g)] {
                known.set(Id(RSA, case), Metric::LastByte, 100.0);
                known.set(Id(ML_DSA_44, case), Metric::LastByte, wait);
            }
            assert_eq!(known.verdicts(report), [verdict; 2]);
        }
    }
}
