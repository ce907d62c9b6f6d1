//! Part 1: RSA decryption against ECDH (table 4), and named against generic binary curves.

use ecc_core::Curve;

use super::accelerators::ACCELERATOR;
use super::levels::{self, Key, Level, published};
use crate::render::{Chart, Check, Finding, Line, Page, Table, figure, listed};
use crate::results::{Estimate, Results, Samples, Settings};
use crate::rig::{Job, OpenSsl, Operation, Stage, Task};

/// Each level, with table 4's RSA and ECDH operations a second and its ratio.
const LEVELS: [(Level, Option<[f64; 3]>); 6] = [
    (levels::LEVELS[0], Some([114.3, 271.3, 2.4])),
    (levels::LEVELS[1], Some([36.4, 258.1, 7.1])),
    (levels::LEVELS[2], Some([17.8, 195.5, 11.0])),
    (Level::new(3072, Curve::P256), None),
    (Level::new(7680, Curve::P384), None),
    (Level::new(15360, Curve::P521), None),
];

pub(super) fn plan(settings: &Settings) -> Vec<Stage> {
    let count = LEVELS.len() - usize::from(settings.quick) - usize::from(settings.miniature);
    let levels = || LEVELS[..count].iter().map(|(level, _)| *level);
    let ours = levels()
        .flat_map(Level::keys)
        .map(|key| Job::operation(id(key, "ours"), key.operation()));
    let binary = ACCELERATOR.iter().flat_map(|row| {
        [
            Job::operation(binary_id(row.curve, "named"), Operation::ecdh(row.curve)),
            Job::operation(
                binary_id(row.curve, "generic"),
                Operation::GenericAgree(row.curve),
            ),
        ]
    });
    let mut stages = vec![ours.chain(binary).collect()];
    if let Some(openssl) = (!settings.miniature).then(OpenSsl::find).flatten() {
        let job = |key: Key| {
            let prefix = if matches!(key, Key::Rsa(_)) {
                "rsa"
            } else {
                "ecdhp"
            };
            let task = Task::OpenSsl(openssl.clone(), format!("{prefix}{}", key.bits()));
            Job::new(id(key, "openssl"), task)
        };
        // `openssl speed` has no RSA-1536.
        let known = levels().filter(|level| level.rsa != Key::Rsa(1536));
        stages.push(known.flat_map(Level::keys).map(job).collect());
    }
    stages
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    page.paragraph(
        "The server's public-key operation in each of the paper's two suites, at keys of equal \
         strength. The ratio is how many ECDH operations cost as much as one RSA decryption.",
    );
    page.chart(chart(results)).table(table(results));
    let openssl = results
        .cell(id(levels::LOWEST.rsa, "openssl"))
        .label("backend");
    page.note(match openssl {
        "–" => "OpenSSL was not measured.".into(),
        version => format!(
            "The last columns come from the speed command of {version}, which times RSA signing and \
             has no RSA-1536. Where its ratio differs from ours, the difference is tuning, not \
             mathematics."
        ),
    });
    let mut findings = vec![faster(results), growing(results)];
    findings.extend(tuning(results));
    findings.push(binary_curves(results, page));
    findings
}

fn id(key: Key, who: &str) -> String {
    format!("primitives/{}/{who}", key.key_type())
}

fn binary_id(curve: Curve, how: &str) -> String {
    format!("primitives/{}/{how}", curve.name())
}

fn time(results: &Results, key: Key, who: &str) -> Samples {
    results.cell(id(key, who)).operation()
}

fn ratio(results: &Results, level: Level, who: &str) -> Estimate {
    time(results, level.rsa, who).over(&time(results, level.ecc, who))
}

fn chart(results: &Results) -> Chart {
    let line = |name: &str, who| {
        let point = |(level, _): (Level, _)| ratio(results, level, who).at(level.rsa.bits() as f64);
        Line::new(name, LEVELS.map(point))
    };
    let point = |(level, paper): (Level, Option<[f64; 3]>)| {
        Some(Estimate::exactly(paper?[2]).at(level.rsa.bits() as f64))
    };
    let paper = Line::new("Published", LEVELS.into_iter().filter_map(point));
    let lines = [line("Ours", "ours"), line("OpenSSL", "openssl"), paper];
    Chart::lines(
        "ECDH's lead over RSA",
        "RSA key (bits)",
        "RSA time ÷ ECDH time",
        lines,
    )
    .logarithmic()
}

fn table(results: &Results) -> Table {
    let mut table = Table::new([
        "RSA/ECC bits",
        "Ratio",
        "Published ratio",
        "RSA (op/s)",
        "ECDH (op/s)",
        "Published RSA",
        "Published ECDH",
        "OpenSSL ratio",
        "OpenSSL RSA",
        "OpenSSL ECDH",
    ]);
    for (level, paper) in LEVELS {
        let rate = |key, who| time(results, key, who).per_second();
        let paper = |column: usize| published(paper.map(|row| row[column]));
        table.row([
            level.name(),
            ratio(results, level, "ours").to_string(),
            paper(2),
            rate(level.rsa, "ours").estimate().to_string(),
            rate(level.ecc, "ours").estimate().to_string(),
            paper(0),
            paper(1),
            ratio(results, level, "openssl").to_string(),
            figure(rate(level.rsa, "openssl").mean()),
            figure(rate(level.ecc, "openssl").mean()),
        ]);
    }
    table
}

fn faster(results: &Results) -> Finding {
    let ratios = levels::LEVELS.map(|level| ratio(results, level, "ours"));
    let evidence = format!(
        "At {} bits, one RSA decryption costs {} ECDH operations. Published: {}.",
        listed(levels::LEVELS.map(Level::name)),
        listed(ratios),
        listed(LEVELS.iter().filter_map(|(_, paper)| Some((*paper)?[2])))
    );
    let checks = ratios.map(|ratio| Check::above(ratio, 1.0));
    Finding::judge(
        "ECDH is faster than RSA decryption at equal strength.",
        checks,
        evidence,
    )
}

fn growing(results: &Results) -> Finding {
    let lead = |level: Level| {
        time(results, level.rsa, "ours").zip(&time(results, level.ecc, "ours"), |r, e| r / e)
    };
    let mut measured = LEVELS
        .iter()
        .map(|(level, _)| *level)
        .filter(|level| lead(*level).mean().is_finite());
    let (lowest, top) = (
        levels::LOWEST,
        measured.next_back().unwrap_or(levels::HIGHEST),
    );
    let steps = [(lowest, levels::HIGHEST), (lowest, top)];
    let checks = steps.map(|(low, high)| Check::above(lead(high).over(&lead(low)), 1.0));
    let evidence = format!(
        "The ratio goes from {} at {} bits to {} at {}.",
        ratio(results, lowest, "ours"),
        lowest.name(),
        ratio(results, top, "ours"),
        top.name()
    );
    Finding::judge(
        "ECC's lead grows with the level of security.",
        checks,
        evidence,
    )
}

fn tuning(results: &Results) -> Option<Finding> {
    let both = |(level, _): (Level, _)| {
        Some((level, ratio(results, level, "openssl"))).filter(|(_, r)| r.is_measured())
    };
    let theirs: Vec<(Level, Estimate)> = LEVELS.into_iter().filter_map(both).collect();
    let reverses = |(level, theirs): &&(Level, Estimate)| {
        (theirs.mean - 1.0) * (ratio(results, *level, "ours").mean - 1.0) < 0.0
    };
    let reversal = match listed(
        theirs
            .iter()
            .filter(reverses)
            .map(|(level, _)| level.name()),
    )
    .as_str()
    {
        "" => "Both have the same winner at every level.".into(),
        levels => format!("At {levels} they have different winners."),
    };
    let evidence = format!(
        "At {} bits, OpenSSL's RSA-to-ECDH ratios are {}, and ours are {}. {reversal}",
        listed(theirs.iter().map(|(level, _)| level.name())),
        listed(theirs.iter().map(|(_, ratio)| figure(ratio.mean))),
        listed(
            theirs
                .iter()
                .map(|(level, _)| figure(ratio(results, *level, "ours").mean))
        ),
    );
    Some(Finding::measured(
        "How much of the ratio is tuning.",
        theirs.first()?.1,
        evidence,
    ))
}

fn binary_curves(results: &Results, page: &mut Page) -> Finding {
    let time = |curve, how| results.cell(binary_id(curve, how)).operation();
    let gains = ACCELERATOR.map(|row| time(row.curve, "generic").over(&time(row.curve, "named")));
    let theirs = ACCELERATOR.map(|row| figure(row.named / row.generic));
    let mut table = Table::new([
        "Curve",
        "Named ÷ generic",
        "Published",
        "Named (op/s)",
        "Generic (op/s)",
        "Accelerator, named",
        "Accelerator, generic",
    ]);
    let mut bars = Vec::new();
    for ((row, gain), theirs) in ACCELERATOR.iter().zip(gains).zip(&theirs) {
        let [named, generic] =
            ["named", "generic"].map(|how| time(row.curve, how).per_second().estimate());
        table.row([
            row.curve.name().into(),
            gain.to_string(),
            theirs.clone(),
            named.to_string(),
            generic.to_string(),
            figure(row.named),
            figure(row.generic),
        ]);
        let pair = [("Named", named), ("Generic", generic)];
        bars.extend(pair.map(|(how, rate)| rate.bar(how).series(how).group(row.curve.name())));
    }
    page.subheading("Named against generic binary curves").paragraph(
        "The accelerator was tuned for its named curves. Our software reduces by Barrett's method \
         for any polynomial, so a curve takes the same path whether it comes by name or by its \
         parameters.",
    );
    page.chart(Chart::rows(
        "ECDH on binary curves",
        "Operations a second",
        bars,
    ))
    .table(table);
    let evidence = format!(
        "At 163, 193 and 233 bits a named curve is {} times as fast. Published, in hardware: {}. From 1.5 counts as about twice.",
        listed(gains),
        listed(theirs)
    );
    let checks = gains.map(|gain| Check::above(gain, 1.5));
    Finding::judge(
        "A named binary curve is about twice as fast as a generic one.",
        checks,
        evidence,
    )
}
