//! Part 2: what a fetch costs the server, and where the time goes (figure 4).

use tls_suites::catalogue::Suite;
use tool_support::format_size;

use super::levels::{self, HIGHEST, Key, LEVELS, LOWEST, Level};
use crate::render::{CLIENT_BOUND_NOTE, Chart, Check, Finding, Page, Row, Table, figure, listed};
use crate::results::{Cell, Estimate, Results, Samples};
use crate::rig::{Job, Operation, RECORD_BYTES, Stage};

const SMALL: u64 = 10 << 10;
const LARGE: u64 = 70 << 10;
const HUGE: u64 = 1 << 20;
const SIZES: [u64; 5] = [0, SMALL, levels::MEDIAN_PAGE, LARGE, HUGE];
const CIPHER: &str = "cost/cipher";
const MAC: &str = "cost/mac";
/// How near two costs have to be to count as comparable.
const COMPARABLE: f64 = 0.15;

pub(super) fn plan() -> Vec<Stage> {
    let suite = Suite::TLS_RSA_WITH_RC4_128_SHA;
    let mut jobs = vec![
        Job::operation(CIPHER, Operation::Cipher(suite)),
        Job::operation(MAC, Operation::Mac(suite)),
    ];
    jobs.extend(levels::keys().map(|key| Job::operation(operation_id(key), key.operation())));
    for size in SIZES {
        jobs.extend(levels::keys().map(|key| Job::fetch(id(key, size), key.fetch(size))));
    }
    vec![jobs]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    page.paragraph(format!(
        "{} Every fetch has a full handshake and reads a real file. As in the paper, the \
         public-key, cipher and MAC shares come from timing those operations alone. The rest is \
         what remains of the measured total: TCP, the other handshake work and HTTP.",
        levels::SETTING
    ));
    let (huge, usual) = (&SIZES[4..], &SIZES[..4]);
    page.chart(chart(results, "Server cost of a fetch", usual));
    page.chart(chart(results, "Server cost of a 1 MB fetch", huge));
    page.subheading("The change in server CPU from RSA to ECC")
        .table(savings(results));
    page.subheading("Where the time goes")
        .table(breakdown(results))
        .note(CLIENT_BOUND_NOTE);
    vec![cheaper(results), dominant(results), comparable(results)]
}

fn id(key: Key, size: u64) -> String {
    format!("cost/{}/{}", key.key_type(), format_size(size))
}

fn operation_id(key: Key) -> String {
    format!("cost/{}/public-key", key.key_type())
}

fn cell(results: &Results, key: Key, size: u64) -> &Cell {
    results.cell(id(key, size))
}

fn public_key(results: &Results, key: Key) -> Samples {
    results.cell(operation_id(key)).operation()
}

/// ECC's cost as a share of RSA's.
fn ratio(results: &Results, level: Level, size: u64) -> Estimate {
    cell(results, level.ecc, size)
        .server_cpu()
        .over(&cell(results, level.rsa, size).server_cpu())
}

/// Microseconds that add up to the measured total.
fn split(results: &Results, key: Key, size: u64) -> [(&'static str, f64); 4] {
    let records = size as f64 / RECORD_BYTES as f64;
    let [cipher, mac] = [CIPHER, MAC].map(|id| records * results.cell(id).operation().mean());
    let public = public_key(results, key).mean();
    let (total, known) = (
        cell(results, key, size).server_cpu().mean(),
        public + cipher + mac,
    );
    // Noise can put the separately timed parts above the whole.
    let fit = if known <= total { 1.0 } else { total / known };
    let rest = if known >= total { 0.0 } else { total - known };
    [
        ("Public key", public * fit),
        ("Cipher", cipher * fit),
        ("MAC", mac * fit),
        ("The rest", rest),
    ]
}

fn page_name(size: u64) -> String {
    if size == HUGE {
        "1 MB".into()
    } else {
        format!("{} KB", size >> 10)
    }
}

fn chart(results: &Results, title: &str, sizes: &[u64]) -> Chart {
    let row = |key: Key, size: u64| {
        Row::stack(
            key.name(),
            split(results, key, size).map(|(name, time)| (name, crate::render::Colour::Grey, time)),
        )
        .interval(cell(results, key, size).server_cpu().estimate().interval())
        .group(format!("{} page", page_name(size)))
    };
    let rows = sizes
        .iter()
        .flat_map(|size| levels::keys().map(move |key| row(key, *size)));
    Chart::rows(title, "Server CPU (µs a fetch)", rows)
}

fn savings(results: &Results) -> Table {
    let header = ["Page".into()]
        .into_iter()
        .chain(LEVELS.map(|level| format!("{} bits", level.name())));
    let mut table = Table::new(header.chain(["Published".into()]));
    for size in SIZES {
        let paper = match size {
            SMALL => "up to -85%, at 2048/224",
            LARGE => "from -29%, at 1024/160",
            HUGE => "comparable",
            _ => "–",
        };
        let changes = LEVELS.map(|level| ratio(results, level, size).change());
        table.row(
            [page_name(size)]
                .into_iter()
                .chain(changes)
                .chain([paper.into()]),
        );
    }
    table
}

fn breakdown(results: &Results) -> Table {
    let mut table = Table::new([
        "Key and page",
        "Server CPU (µs)",
        "Public key",
        "Cipher",
        "MAC",
        "The rest",
        "Wall clock (fetches/s)",
    ]);
    for (size, key) in SIZES
        .into_iter()
        .flat_map(|size| levels::keys().map(move |key| (size, key)))
    {
        let cell = cell(results, key, size);
        let start = [
            format!("{}, {}", key.name(), page_name(size)),
            cell.server_cpu().estimate().to_string(),
        ];
        let parts = split(results, key, size).map(|(_, time)| figure(time));
        table.row(start.into_iter().chain(parts).chain([cell.marked_rate()]));
    }
    table
}

fn cheaper(results: &Results) -> Finding {
    let all = LEVELS
        .iter()
        .flat_map(|level| SIZES[1..4].iter().map(|size| ratio(results, *level, *size)));
    let checks: Vec<Check> = all.map(|ratio| Check::below(ratio, 1.0)).collect();
    let evidence = format!(
        "ECC is clearly cheaper in {} of {} pairs. Server CPU changes by {} for 70 KB at 1024/160 \
         bits (published: -29%), and by {} for 10 KB at 2048/224 (published: -85%).",
        checks.iter().filter(|check| **check == Check::True).count(),
        checks.len(),
        ratio(results, LOWEST, LARGE).change(),
        ratio(results, HIGHEST, SMALL).change(),
    );
    Finding::judge(
        "ECC lowers the cost of a new connection for pages of 10 to 70 KB.",
        checks,
        evidence,
    )
}

fn dominant(results: &Results) -> Finding {
    let share = |level: Level| {
        public_key(results, level.rsa).over(&cell(results, level.rsa, SMALL).server_cpu())
    };
    let shares = LEVELS.map(|level| share(level).scaled(100.0));
    let evidence = format!(
        "With 1024, 1536 and 2048 bits it takes {} percent of a 10 KB fetch. Published: 63 to 88.",
        listed(shares)
    );
    let checks = shares.map(|share| Check::above(share, 50.0));
    Finding::judge(
        "RSA decryption is most of the cost of a small page.",
        checks,
        evidence,
    )
}

fn comparable(results: &Results) -> Finding {
    let ratios = LEVELS.map(|level| ratio(results, level, HUGE));
    let evidence = format!(
        "ECC changes server CPU by {} at the three levels. Within {:.0}% counts as comparable.",
        listed(ratios.map(Estimate::change)),
        100.0 * COMPARABLE
    );
    let checks = ratios.map(|ratio| Check::near_one(ratio, COMPARABLE));
    Finding::judge(
        "At 1 MB, ECC and RSA cost about the same.",
        checks,
        evidence,
    )
}
