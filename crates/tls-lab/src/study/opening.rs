//! The report's first screen: one chart and a few sentences.

use net_emulator::Preset;

use super::parts::levels::{HIGHEST, Share};
use super::parts::quantum::{ECDSA, HYBRID, ML_DSA_65, RSA, STEPS, Step};
use super::parts::{reuse, today};
use crate::render::{Chart, Colour, Row, figure, more_or_less};
use crate::results::{Results, Samples};

/// Measured CPU time, which no reader can take for a rate that was reached.
pub(crate) fn headline(results: &Results) -> Chart {
    let now = STEPS.map(|step| (step.name(), step.colour(), cost(results, step)));
    let then = [HIGHEST.rsa, HIGHEST.ecc].map(|key| {
        (
            key.name(),
            key.colour(),
            reuse::cost(results, key, Share::Cart),
        )
    });
    let mut rows = bars("Today: TLS 1.3, full handshake, 10 KB page", &now);
    rows.extend(bars(
        "As in 2004: TLS 1.0, two of three resumed, 30 KB page",
        &then,
    ));
    let axis = "Microseconds of CPU, measured; shorter is cheaper";
    Chart::rows("What one connection costs the server", axis, rows)
}

pub(super) fn sentences(results: &Results) -> Vec<String> {
    let costs = |subject: &str, step, base, other: &str| {
        let ratio = cost(results, step).over(&cost(results, base));
        let words = more_or_less(ratio, other);
        ratio
            .is_measured()
            .then(|| format!("{subject} costs the server {words}."))
    };
    let [before, after] =
        [HYBRID, ML_DSA_65].map(|step| step.first_byte(results, Preset::Mobile4g));
    let wait = after.over(&before).is_measured().then(|| {
        let [before, after] = [&before, &after].map(|wait| figure(wait.mean()));
        format!(" On 4G, the first byte comes after {after} ms instead of {before}.")
    });
    let [rsa, ecc] = [HIGHEST.rsa, HIGHEST.ecc].map(|key| reuse::cost(results, key, Share::Cart));
    let gain = rsa.over(&ecc);
    let sentences = [
        costs("An ECDSA certificate", ECDSA, RSA, "RSA-2048"),
        costs(
            "Post-quantum key exchange (ML-KEM)",
            HYBRID,
            ECDSA,
            "X25519 alone",
        ),
        costs(
            "A post-quantum certificate (ML-DSA-65)",
            ML_DSA_65,
            HYBRID,
            "ECDSA with ML-KEM",
        )
        .map(|sentence| sentence + &wait.unwrap_or_default()),
        gain.is_measured().then(|| {
            format!(
                "In 2004, ECC served 3.8 times as many requests as RSA-2048. Here it is {gain} \
                 times."
            )
        }),
    ];
    sentences.into_iter().flatten().collect()
}

/// Without the post-quantum part, the first steps come from that on TLS 1.3.
fn cost(results: &Results, step: Step) -> Samples {
    match ECDSA.cost(results).mean().is_finite() {
        true => step.cost(results),
        false => today::cost(results, step.0, step.1),
    }
}

/// The first is the baseline.
fn bars(group: &str, costs: &[(String, Colour, Samples)]) -> Vec<Row> {
    let bar = |(index, (name, colour, cost)): (usize, &(String, Colour, Samples))| {
        let bar = cost.estimate().bar(name).colour(*colour).group(group);
        match index {
            0 => bar.baseline(),
            _ => bar.note(cost.over(&costs[0].2).change()),
        }
    };
    costs.iter().enumerate().map(bar).collect()
}
