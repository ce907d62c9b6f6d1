//! Throughput against session resumption: figure 6 of the web transactions paper, and its formula.

use std::fmt;

use super::levels::{self, HIGHEST, Key, LEVELS, LOWEST, Level, MEDIAN_PAGE, Share};
use crate::render::{CLIENT_BOUND_NOTE, Chart, Check, Claim, Line, Page, Table, Verdict, range};
use crate::results::{CellId, Estimate, Results, Samples};
use crate::rig::{Job, Stage};

const MIDDLES: [Share; 2] = [Share::Cart, Share::Bank];
/// The paper's throughput with ECC over that with RSA, at each of the middle shares.
const PUBLISHED: [(Level, [f64; 2]); 2] = [(LOWEST, [1.31, 1.13]), (HIGHEST, [3.79, 2.2])];

struct Id(Key, Share);

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reuse/{}/{}", self.0.key_type(), self.1.percent())
    }
}

pub(super) fn plan() -> Vec<Stage> {
    let jobs =
        |key| Share::ALL.map(|share| Job::fetch(Id(key, share), key.fetch(MEDIAN_PAGE, share)));
    vec![levels::keys().flat_map(jobs).collect()]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Figure 6: throughput against session resumption");
    page.paragraph(
        "A resumed session, which the paper calls reuse, needs no public-key work. In its shopping \
         cart model 66% of connections resume, and in its bank model 87.5%. Each point is one \
         second divided by the server's CPU time for a 30 KB page. Each dashed curve is the \
         paper's formula, T(r) = 1 / ((1 − r) / T(0) + r / T(1)), through the two ends.",
    );
    let charts = LEVELS.map(|level| chart(results, level));
    page.panels("What one server core could serve", charts);
    page.table(gains(results));
    let mut detail = Page::new("");
    detail.table(rates(results)).note(CLIENT_BOUND_NOTE);
    page.details("Measured rates, and the formula's error", detail);
    vec![
        more_requests(results),
        as_published(
            results,
            0,
            "ECC-160 gains as much over RSA-1024 as published.",
        ),
        as_published(
            results,
            1,
            "ECC-224 gains as much over RSA-2048 as published.",
        ),
        fades(results),
        formula_holds(results),
    ]
}

pub(in crate::study) fn cost(results: &Results, key: Key, share: Share) -> Samples {
    results.cell(Id(key, share)).server_cpu()
}

/// The formula's cost, since a cost is one over a throughput.
fn formula(results: &Results, key: Key, reuse: f64) -> Samples {
    let [none, all] = [Share::None, Share::All].map(|share| cost(results, key, share));
    none.zip(&all, |none, all| (1.0 - reuse) * none + reuse * all)
}

/// The formula's throughput as a share of the measured one, round by round.
fn formula_error(results: &Results, key: Key, share: Share) -> Samples {
    let predicted = formula(results, key, share.reuse().share());
    cost(results, key, share).zip(&predicted, |cost, predicted| cost / predicted)
}

fn gain(results: &Results, level: Level, share: Share) -> Estimate {
    cost(results, level.rsa, share).over(&cost(results, level.ecc, share))
}

fn chart(results: &Results, level: Level) -> Chart {
    let point = |cost: Samples, reuse: f64| cost.per_second().estimate().at(100.0 * reuse);
    let lines = |key: Key| {
        let steps = (0..=61).map(|step| f64::from(step) / 61.0);
        let curve = steps.map(|reuse| point(formula(results, key, reuse), reuse));
        let points = Share::ALL.map(|s| point(cost(results, key, s), s.reuse().share()));
        [
            Line::new(key.name(), curve).model(),
            Line::new(key.name(), points).points_only(),
        ]
        .map(|line| line.colour(key.colour()))
    };
    let (x, y) = ("Connections resumed (%)", "Requests a CPU second");
    Chart::lines(
        &level.name(),
        x,
        y,
        level.keys().into_iter().flat_map(lines),
    )
}

fn gains(results: &Results) -> Table {
    let shares = Share::ALL.map(|share| format!("{}% resumed", share.percent()));
    let mut table = Table::new(["Keys".into()].into_iter().chain(shares))
        .titled("The change in throughput from RSA to ECC");
    for level in LEVELS {
        let ours = Share::ALL.map(|share| gain(results, level, share).change());
        table.row([level.name()].into_iter().chain(ours));
    }
    table
}

fn rates(results: &Results) -> Table {
    let mut table = Table::new([
        "Key and share resumed",
        "Server CPU (µs)",
        "Requests a second, by the clock",
        "Formula's error",
    ]);
    for (key, share) in levels::keys().flat_map(|key| Share::ALL.map(|share| (key, share))) {
        let error = formula_error(results, key, share).estimate().change();
        table.row([
            format!("{}, {}%", key.name(), share.percent()),
            cost(results, key, share).estimate().to_string(),
            results.cell(Id(key, share)).marked_rate(),
            if MIDDLES.contains(&share) {
                error
            } else {
                "–".into()
            },
        ]);
    }
    table
}

fn more_requests(results: &Results) -> Claim {
    let gains = PUBLISHED.map(|(level, _)| MIDDLES.map(|share| gain(results, level, share)));
    let gains = gains.as_flattened().iter().copied();
    Claim {
        text: "ECC serves more requests, even when most sessions resume.",
        published: "+13% to +279%".into(),
        measured: range(gains.clone(), Estimate::change),
        test: "With 66% and 87.5% resumed, at the lowest and the highest level, a second of server \
               CPU serves more 30 KB pages.",
        verdict: Verdict::of(gains.map(|gain| Check::above(gain, 1.0))),
    }
}

fn as_published(results: &Results, index: usize, text: &'static str) -> Claim {
    let (level, theirs) = PUBLISHED[index];
    let ours = MIDDLES.map(|share| gain(results, level, share));
    let reaches = |i: usize| Check::above(ours[i], 1.0 + 0.75 * (theirs[i] - 1.0));
    Claim {
        text,
        published: range(theirs.map(Estimate::exactly), Estimate::change),
        measured: range(ours, Estimate::change),
        test: "The gain is at least three quarters of the published one, with 66% and with 87.5% \
               resumed.",
        verdict: Verdict::of([0, 1].map(reaches)),
    }
}

fn fades(results: &Results) -> Claim {
    let [cart, bank] = MIDDLES.map(|share| {
        let [rsa, ecc] = HIGHEST.keys().map(|key| cost(results, key, share));
        // How far apart the two are, whichever is ahead.
        rsa.zip(&ecc, |rsa, ecc| (rsa / ecc).ln().abs())
    });
    let [from, to] = MIDDLES.map(|share| gain(results, HIGHEST, share).change());
    Claim {
        text: "The more sessions resume, the less the key matters.",
        published: "+279% falls to +120%".into(),
        measured: format!("from {from} to {to}"),
        test: "ECC-224 and RSA-2048 are closer with 87.5% resumed than with 66%.",
        verdict: Verdict::of([Check::below(bank.minus(&cart), 0.0)]),
    }
}

fn formula_holds(results: &Results) -> Claim {
    let cases = levels::keys().flat_map(|key| MIDDLES.map(|share| (key, share)));
    let errors: Vec<Samples> = cases
        .map(|(key, share)| formula_error(results, key, share))
        .collect();
    let sum = (errors[1..].iter()).fold(errors[0].clone(), |sum, e| sum.zip(e, |a, b| a + b));
    let mean = sum.map(|sum| sum / errors.len() as f64).estimate();
    let is_close = |error| Check::near_one(error, 0.1);
    let each = errors.iter().map(|error| is_close(error.estimate()));
    let misses = each.filter(|check| *check == Check::False);
    Claim {
        text: "The paper's formula predicts throughput at any share of resumed sessions.",
        published: "verified at 66% and 87.5%".into(),
        measured: format!("off by {} on average", mean.change()),
        test: "The formula is within 10% on average over the six keys at 66% and 87.5%, and is \
               not clearly further off for any of them.",
        verdict: Verdict::of(misses.chain([is_close(mean)])),
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Fails, Holds};
    use super::*;
    use crate::results::Metric;
    use crate::study::known::Known;

    /// The costs with each key at each share.
    fn verdicts(rsa: [f64; 4], ecc: [f64; 4]) -> Vec<Verdict> {
        let mut known = Known::new();
        for level in LEVELS {
            for (index, share) in Share::ALL.into_iter().enumerate() {
                known.set(Id(level.rsa, share), Metric::ServerCpu, rsa[index]);
                known.set(Id(level.ecc, share), Metric::ServerCpu, ecc[index]);
            }
        }
        known.verdicts(report)
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        let rsa = [2450.0, 850.0, 350.0, 50.0];
        assert_eq!(verdicts(rsa, [290.0, 130.0, 80.0, 50.0]), [Holds; 5]);
        let bent = [100.0, 200.0, 200.0, 100.0];
        assert_eq!(verdicts(bent, [100.0, 300.0, 400.0, 100.0]), [Fails; 5]);
    }

    #[test]
    fn no_gain_at_all_does_not_reach_a_small_published_one() {
        assert_eq!(verdicts([100.0; 4], [100.0; 4])[1], Fails);
    }
}
