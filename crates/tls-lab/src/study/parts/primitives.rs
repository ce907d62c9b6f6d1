//! RSA decryption against ECDH: table 4 of the web transactions paper.

use std::fmt;

use ecc_core::Curve;

use super::levels::{self, Key, LOWEST, Level};
use crate::render::{Chart, Check, Claim, Colour, Page, Row, Table, Verdict, figure, range};
use crate::results::{CellId, Estimate, Results, Samples, Settings};
use crate::rig::{Job, OpenSsl, Stage, Task};

/// Each level, with table 4's RSA and ECDH operations a second and its ratio.
const LEVELS: [(Level, Option<[f64; 3]>); 6] = [
    (levels::LEVELS[0], Some([114.3, 271.3, 2.4])),
    (levels::LEVELS[1], Some([36.4, 258.1, 7.1])),
    (levels::LEVELS[2], Some([17.8, 195.5, 11.0])),
    (Level::new(3072, Curve::P256), None),
    (Level::new(7680, Curve::P384), None),
    (Level::new(15360, Curve::P521), None),
];

#[derive(Clone, Copy)]
enum Library {
    Ours,
    OpenSsl,
}

struct Id(Key, Library);

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let library = match self.1 {
            Library::Ours => "ours",
            Library::OpenSsl => "openssl",
        };
        write!(f, "primitives/{}/{library}", self.0.key_type())
    }
}

pub(super) fn plan(settings: &Settings) -> Vec<Stage> {
    // The two largest RSA keys take from many seconds to many minutes to make.
    let count = LEVELS.len() - if settings.quick { 2 } else { 0 };
    let levels = || LEVELS[..count].iter().map(|(level, _)| *level);
    let ours = |key: Key| Job::operation(Id(key, Library::Ours), key.operation());
    let mut stages = vec![levels().flat_map(Level::keys).map(ours).collect()];
    if let Some(openssl) = (!settings.miniature).then(OpenSsl::find).flatten() {
        let job = |key: Key| {
            let name = match key {
                Key::Rsa(bits) => format!("rsa{bits}"),
                Key::Ecc(_) => format!("ecdhp{}", key.bits()),
            };
            let task = Task::OpenSsl(openssl.clone(), name);
            Job::new(Id(key, Library::OpenSsl), task)
        };
        // `openssl speed` has no RSA-1536.
        let known = levels().filter(|level| level.rsa != Key::Rsa(1536));
        stages.push(known.flat_map(Level::keys).map(job).collect());
    }
    stages
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Table 4: RSA decryption against ECDH")
        .paragraph("This is the server's one public-key operation in a full handshake.");
    page.chart(chart(results)).table(table(results));
    let openssl = results.cell(Id(LOWEST.rsa, Library::OpenSsl));
    page.note(match openssl.labels.backend.value() {
        None => "OpenSSL was not measured.".into(),
        Some(version) => format!(
            "The last column comes from the speed command of {version}, which times RSA signing \
             and has no RSA-1536. Where it differs from ours, that is tuning, not mathematics."
        ),
    });
    vec![faster(results), growing(results)]
}

fn time(results: &Results, key: Key, library: Library) -> Samples {
    results.cell(Id(key, library)).operation()
}

/// How many times as fast ECDH is.
fn lead(results: &Results, level: Level, library: Library) -> Estimate {
    time(results, level.rsa, library).over(&time(results, level.ecc, library))
}

fn chart(results: &Results) -> Chart {
    let rows = LEVELS.into_iter().flat_map(|(level, paper)| {
        let ours = lead(results, level, Library::Ours).bar("here");
        let theirs = Row::bar("published", paper.map_or(f64::NAN, |row| row[2]));
        [ours.colour(Colour::Ecc), theirs.colour(Colour::Grey)].map(|row| row.group(level.name()))
    });
    Chart::rows(
        "ECDH's lead at equal strength",
        "Times as fast as RSA",
        rows,
    )
    .logarithmic()
}

fn table(results: &Results) -> Table {
    let mut table = Table::new([
        "Keys",
        "RSA a second",
        "Published",
        "ECDH a second",
        "Published",
        "ECDH's lead (times)",
        "Published",
        "In OpenSSL",
    ]);
    for (level, paper) in LEVELS {
        let rate = |key| time(results, key, Library::Ours).per_second().estimate();
        let paper = |column: usize| paper.map_or("–".into(), |row| row[column].to_string());
        if rate(level.rsa).is_measured() {
            table.row([
                level.name(),
                rate(level.rsa).to_string(),
                paper(0),
                rate(level.ecc).to_string(),
                paper(1),
                lead(results, level, Library::Ours).to_string(),
                paper(2),
                figure(lead(results, level, Library::OpenSsl).mean),
            ]);
        }
    }
    table
}

fn faster(results: &Results) -> Claim {
    let leads = levels::LEVELS.map(|level| lead(results, level, Library::Ours));
    Claim {
        text: "ECDH is faster than RSA decryption of equal strength.",
        published: "2.4 to 11 times".into(),
        measured: range(leads, |lead| lead.to_string()) + " times",
        test: "ECDH is faster at each of the paper's three levels.",
        verdict: Verdict::of(leads.map(|lead| Check::above(lead, 1.0))),
    }
}

fn growing(results: &Results) -> Claim {
    let leads = |level: Level| {
        let [rsa, ecc] = level.keys().map(|key| time(results, key, Library::Ours));
        rsa.zip(&ecc, |rsa, ecc| rsa / ecc)
    };
    let grows = |low, high| Check::above(leads(high).over(&leads(low)), 1.0);
    let mut measured: Vec<Level> = LEVELS.iter().map(|(level, _)| *level).collect();
    measured.retain(|level| leads(*level).mean().is_finite());
    let top = measured.last().filter(|top| top.rsa != LOWEST.rsa);
    let top = *top.unwrap_or(&levels::HIGHEST);
    let steps = measured.windows(2).map(|pair| grows(pair[0], pair[1]));
    let falls = steps.filter(|step| *step == Check::False);
    let [first, last] = [LOWEST, top].map(|level| figure(lead(results, level, Library::Ours).mean));
    Claim {
        text: "ECC's lead grows with the level of security.",
        published: "from 2.4 times to 11 at RSA-2048".into(),
        measured: format!("from {first} times to {last} at {}", top.rsa.name()),
        test: "The lead is larger at the highest level measured than at the lowest, and does not \
               clearly fall at any step between.",
        verdict: Verdict::of(falls.chain([grows(LOWEST, top)])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Metric;
    use crate::study::known::Known;

    fn verdicts(leads: &[(f64, f64)]) -> Vec<Verdict> {
        let mut known = Known::new();
        for ((level, _), (lead, noise)) in LEVELS.iter().zip(leads) {
            known.set(Id(level.ecc, Library::Ours), Metric::Operation, 1.0);
            known.noisy(
                Id(level.rsa, Library::Ours),
                Metric::Operation,
                *lead,
                *noise,
            );
        }
        known.verdicts(report)
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        use Verdict::{Fails, Holds, Partly};
        let exact = |leads: [f64; 3]| verdicts(&leads.map(|lead| (lead, 0.0)));
        assert_eq!(exact([2.4, 7.1, 11.0]), [Holds, Holds]);
        assert_eq!(exact([0.9, 0.5, 0.2]), [Fails, Fails]);
        assert_eq!(exact([2.0, 0.5, 11.0]), [Partly, Partly]);
    }

    #[test]
    fn a_noisy_step_does_not_hide_a_fortyfold_rise() {
        let leads = [
            (3.6, 0.1),
            (5.0, 0.3),
            (6.0, 0.3),
            (36.0, 0.1),
            (153.0, 0.0),
        ];
        assert_eq!(verdicts(&leads)[1], Verdict::Holds);
    }
}
