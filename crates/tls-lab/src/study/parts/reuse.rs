//! Part 4: throughput against session reuse (figure 6), and the paper's formula for it.

use super::levels::{self, HIGHEST, Key, LEVELS, LOWEST, Level, MEDIAN_PAGE};
use crate::render::{CLIENT_BOUND_NOTE, Chart, Check, Finding, Line, Page, Table, listed};
use crate::results::{Cell, Estimate, Results, Samples};
use crate::rig::{Fetch, Job, Stage};

/// Resumed connections, out of how many.
type Share = (u64, u64);

const NONE: Share = (0, 1);
const CART: Share = (2, 3);
const BANK: Share = (7, 8);
const ALL: Share = (1, 1);
const SHARES: [Share; 4] = [NONE, CART, BANK, ALL];
/// The paper's throughput with ECC over that with RSA.
const PUBLISHED: [(Level, Share, f64); 4] = [
    (LOWEST, CART, 1.31),
    (LOWEST, BANK, 1.13),
    (HIGHEST, CART, 3.79),
    (HIGHEST, BANK, 2.2),
];
/// How near a figure has to come to count as right.
const CLOSE: f64 = 0.15;
const CAPACITY: &str = "Fetches a second on one server core";

pub(super) fn plan() -> Vec<Stage> {
    let job = |key: Key, share| {
        Job::fetch(
            id(key, share),
            Fetch {
                reuse: levels::reuse(share),
                ..key.fetch(MEDIAN_PAGE)
            },
        )
    };
    vec![
        levels::keys()
            .flat_map(|key| SHARES.map(|share| job(key, share)))
            .collect(),
    ]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    page.paragraph(format!(
        "{} The pages are 30 KB, and sessions resume by ID, with no public-key work. Points are \
         measured. Each dashed curve is the paper's formula, T(r) = 1 / ((1 − r) / T(0) + r / T(1)), \
         through the two measured ends.",
        levels::SETTING
    ));
    page.chart(chart(results));
    page.subheading("The change in throughput from RSA to ECC")
        .table(gains(results));
    page.subheading("Measured against the formula")
        .table(cells(results))
        .note(CLIENT_BOUND_NOTE);
    vec![
        more_requests(results),
        as_published(results),
        fades(results),
        formula_holds(results),
    ]
}

/// The papers' main result, on this machine.
pub(crate) fn headline(results: &Results) -> Chart {
    let bars = |(share, name): (Share, &'static str)| {
        levels::keys().map(move |key| {
            capacity(results, key, share)
                .estimate()
                .bar(key.name())
                .series(key.family())
                .group(name)
        })
    };
    let rows = [
        (NONE, "Every handshake is a full one"),
        (CART, "Two of three connections resume"),
    ];
    let title = "RSA against ECC at equal strength: 30 KB pages over the papers' suites";
    Chart::rows(title, CAPACITY, rows.into_iter().flat_map(bars))
}

fn id(key: Key, share: Share) -> String {
    format!("reuse/{}/{}", key.key_type(), percent(share))
}

/// As the paper writes it.
fn percent(share: Share) -> String {
    if share == CART {
        "66".into()
    } else {
        (100.0 * fraction(share)).to_string()
    }
}

fn fraction((resumed, of): Share) -> f64 {
    resumed as f64 / of as f64
}

fn cell(results: &Results, key: Key, share: Share) -> &Cell {
    results.cell(id(key, share))
}

fn capacity(results: &Results, key: Key, share: Share) -> Samples {
    cell(results, key, share).server_cpu().per_second()
}

fn formula(results: &Results, key: Key, reuse: f64) -> Samples {
    let (none, all) = (capacity(results, key, NONE), capacity(results, key, ALL));
    none.zip(&all, |none, all| 1.0 / ((1.0 - reuse) / none + reuse / all))
}

/// The formula's throughput as a share of the measured one.
fn formula_error(results: &Results, key: Key, share: Share) -> Estimate {
    formula(results, key, fraction(share)).over(&capacity(results, key, share))
}

fn gain(results: &Results, level: Level, share: Share) -> Estimate {
    capacity(results, level.ecc, share).over(&capacity(results, level.rsa, share))
}

fn chart(results: &Results) -> Chart {
    let lines = |key: Key| {
        let curve = (0..=61).map(|step| f64::from(step) / 61.0);
        let curve = curve.map(|reuse| formula(results, key, reuse).estimate().at(100.0 * reuse));
        let points = SHARES.map(|share| {
            capacity(results, key, share)
                .estimate()
                .at(100.0 * fraction(share))
        });
        [
            Line::new(key.name(), curve).model(),
            Line::new(key.name(), points).points_only(),
        ]
    };
    Chart::lines(
        "Throughput against session reuse",
        "Session reuse (%)",
        CAPACITY,
        levels::keys().flat_map(lines),
    )
}

fn gains(results: &Results) -> Table {
    let mut table = Table::new([
        "RSA/ECC bits",
        "0% reuse",
        "66%",
        "Published",
        "87.5%",
        "Published",
        "100%",
    ]);
    for (level, [cart, bank]) in
        LEVELS
            .into_iter()
            .zip([["+31%", "+13%"], ["–", "–"], ["+279%", "+120%"]])
    {
        let ours = |share| gain(results, level, share).change();
        table.row([
            level.name(),
            ours(NONE),
            ours(CART),
            cart.into(),
            ours(BANK),
            bank.into(),
            ours(ALL),
        ]);
    }
    table
}

fn cells(results: &Results) -> Table {
    let mut table = Table::new([
        "Key and reuse",
        "Server CPU (µs)",
        "Fetches/s a core",
        "Formula's error",
        "Wall clock (fetches/s)",
    ]);
    for (key, share) in levels::keys().flat_map(|key| SHARES.map(|share| (key, share))) {
        let is_middle = [CART, BANK].contains(&share);
        table.row([
            format!("{}, {}%", key.name(), percent(share)),
            cell(results, key, share)
                .server_cpu()
                .estimate()
                .to_string(),
            capacity(results, key, share).estimate().to_string(),
            if is_middle {
                formula_error(results, key, share).change()
            } else {
                "–".into()
            },
            cell(results, key, share).marked_rate(),
        ]);
    }
    table
}

fn more_requests(results: &Results) -> Finding {
    let gains = PUBLISHED.map(|(level, share, _)| gain(results, level, share));
    let [low_cart, low_bank, high_cart, high_bank] = gains.map(Estimate::change);
    let evidence = format!(
        "At 66% and 87.5% reuse, ECC-160 against RSA-1024 gives {low_cart} and {low_bank} \
         (published: +31% and +13%). ECC-224 against RSA-2048 gives {high_cart} and {high_bank} \
         (published: +279% and +120%)."
    );
    let claim = "ECC serves more requests, even when most sessions are reused.";
    Finding::judge(claim, gains.map(|gain| Check::above(gain, 1.0)), evidence)
}

fn as_published(results: &Results) -> Finding {
    let reached =
        PUBLISHED.map(|(level, share, theirs)| gain(results, level, share).scaled(1.0 / theirs));
    let evidence = format!(
        "We reach {} percent of the published ratio of throughputs, at 66% and 87.5% reuse \
         for 1024/160 bits and then for 2048/224. From {:.0} percent counts as reached.",
        listed(reached.map(|share| share.scaled(100.0))),
        100.0 * (1.0 - CLOSE)
    );
    let claim = "ECC's gain is 13% to 31% at the lower level, and 120% to 279% at the higher.";
    Finding::judge(
        claim,
        reached.map(|share| Check::above(share, 1.0 - CLOSE)),
        evidence,
    )
}

fn fades(results: &Results) -> Finding {
    let lead = |share| {
        capacity(results, HIGHEST.ecc, share)
            .zip(&capacity(results, HIGHEST.rsa, share), |e, r| e / r)
    };
    let evidence = format!(
        "ECC-224 against RSA-2048 gives {} at {}% reuse.",
        listed(SHARES.map(|share| gain(results, HIGHEST, share).change())),
        listed(SHARES.map(percent))
    );
    let check = Check::below(lead(BANK).over(&lead(NONE)), 1.0);
    Finding::judge(
        "Reuse makes the choice of key matter less.",
        [check],
        evidence,
    )
}

fn formula_holds(results: &Results) -> Finding {
    let errors: Vec<Estimate> = levels::keys()
        .flat_map(|key| [CART, BANK].map(|share| formula_error(results, key, share)))
        .collect();
    let sizes: Samples = errors
        .iter()
        .map(|error| 100.0 * (error.mean - 1.0).abs())
        .collect();
    let worst = errors
        .iter()
        .map(|error| 100.0 * (error.mean - 1.0).abs())
        .fold(0.0, f64::max);
    let evidence = format!(
        "At the {} measured middles it is off by {:.1}% on average, and by {worst:.1}% at worst. \
         An average under {:.0}% counts as right.",
        errors.len(),
        sizes.mean(),
        100.0 * CLOSE
    );
    let check = Check::below(sizes.estimate(), 100.0 * CLOSE);
    Finding::judge(
        "Throughput at any reuse follows from the two ends.",
        [check],
        evidence,
    )
}
