//! What a connection costs the server, and where the time goes: figure 4 of the web transactions
//! paper.

use std::fmt;

use tls_suites::catalogue::Suite;
use tool_support::format_size;

use super::levels::{self, Key, LEVELS, Level, MEDIAN_PAGE, Share};
use crate::render::{Chart, Check, Claim, Colour, Page, Row, Table, Verdict, figure, range};
use crate::results::{CellId, Estimate, Results, Samples};
use crate::rig::{Job, Operation, RECORD_BYTES, Stage};

const SMALL: u64 = 10 << 10;
const USUAL: [u64; 3] = [SMALL, MEDIAN_PAGE, 70 << 10];
const HUGE: u64 = 1 << 20;
const SIZES: [u64; 5] = [0, USUAL[0], USUAL[1], USUAL[2], HUGE];

enum Id {
    Fetch(Key, u64),
    PublicKey(Key),
    Cipher,
    Mac,
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetch(key, size) => write!(f, "cost/{}/{}", key.key_type(), format_size(*size)),
            Self::PublicKey(key) => write!(f, "cost/{}/public-key", key.key_type()),
            Self::Cipher => f.write_str("cost/cipher"),
            Self::Mac => f.write_str("cost/mac"),
        }
    }
}

pub(super) fn plan() -> Vec<Stage> {
    let suite = Suite::TLS_RSA_WITH_RC4_128_SHA;
    let mut jobs = vec![
        Job::operation(Id::Cipher, Operation::Cipher(suite)),
        Job::operation(Id::Mac, Operation::Mac(suite)),
    ];
    for key in levels::keys() {
        jobs.push(Job::operation(Id::PublicKey(key), key.operation()));
        jobs.extend(
            SIZES.map(|size| Job::fetch(Id::Fetch(key, size), key.fetch(size, Share::None))),
        );
    }
    vec![jobs]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Figure 4: where the server's time goes");
    page.paragraph(
        "Every connection has a full handshake. As in the paper, the public-key, cipher and MAC \
         shares come from timing those operations alone. The rest is TCP, HTTP and the other \
         work of the handshake.",
    );
    let charts = SIZES[..4].iter().map(|size| chart(results, *size));
    page.panels("Server CPU for one connection", charts);
    page.table(savings(results));
    page.folded_table("Each share, in microseconds", breakdown(results));
    vec![cheaper(results), dominant(results), comparable(results)]
}

fn cost(results: &Results, key: Key, size: u64) -> Samples {
    results.cell(Id::Fetch(key, size)).server_cpu()
}

/// ECC's cost as a share of RSA's.
fn ratio(results: &Results, level: Level, size: u64) -> Estimate {
    cost(results, level.ecc, size).over(&cost(results, level.rsa, size))
}

/// Microseconds that add up to the measured total.
fn split(results: &Results, key: Key, size: u64) -> [(&'static str, Colour, f64); 4] {
    let time = |id| results.cell(id).operation().mean();
    let records = size as f64 / RECORD_BYTES as f64;
    let [cipher, mac] = [Id::Cipher, Id::Mac].map(|id| records * time(id));
    let public = time(Id::PublicKey(key));
    let (total, known) = (cost(results, key, size).mean(), public + cipher + mac);
    // Noise can put the separately timed parts above the whole.
    let fit = if known <= total { 1.0 } else { total / known };
    let operation = match key {
        Key::Rsa(_) => "RSA",
        Key::Ecc(_) => "ECDH",
    };
    [
        (operation, key.colour(), public * fit),
        ("Cipher", Colour::Spare(0), cipher * fit),
        ("MAC", Colour::Spare(1), mac * fit),
        ("The rest", Colour::Grey, total - known * fit),
    ]
}

fn page_name(size: u64) -> String {
    match size {
        HUGE => "1 MB".into(),
        _ => format!("{} KB", size >> 10),
    }
}

fn chart(results: &Results, size: u64) -> Chart {
    let rows = levels::keys().map(|key| {
        let interval = cost(results, key, size).estimate().interval();
        Row::stack(key.name(), split(results, key, size)).interval(interval)
    });
    Chart::rows(&format!("{} page", page_name(size)), "Microseconds", rows)
}

fn savings(results: &Results) -> Table {
    let header = ["Keys".into()].into_iter().chain(SIZES.map(page_name));
    let mut table = Table::new(header).titled("The change in server CPU from RSA to ECC");
    for level in LEVELS {
        let changes = SIZES.map(|size| ratio(results, level, size).change());
        table.row([level.name()].into_iter().chain(changes));
    }
    table
}

fn breakdown(results: &Results) -> Table {
    let mut table = Table::new(["Key and page", "Public key", "Cipher", "MAC", "The rest"]);
    for size in SIZES {
        for key in levels::keys() {
            let name = format!("{}, {}", key.name(), page_name(size));
            let parts = split(results, key, size).map(|(.., time)| figure(time));
            table.row([name].into_iter().chain(parts));
        }
    }
    table
}

fn cheaper(results: &Results) -> Claim {
    let ratios = LEVELS.map(|level| USUAL.map(|size| ratio(results, level, size)));
    let ratios = ratios.as_flattened().iter().copied();
    Claim {
        text: "ECC lowers the cost of a new session, for pages of 10 to 70 KB.",
        published: "-85% to -29%".into(),
        measured: range(ratios.clone(), Estimate::change),
        test: "Server CPU is lower at all three levels and all three sizes, with no resumption.",
        verdict: Verdict::of(ratios.map(|ratio| Check::below(ratio, 1.0))),
    }
}

fn dominant(results: &Results) -> Claim {
    let shares = LEVELS.map(|Level { rsa, .. }| {
        let decryption = results.cell(Id::PublicKey(rsa)).operation();
        decryption.over(&cost(results, rsa, SMALL))
    });
    Claim {
        text: "RSA decryption is most of the cost of a small page.",
        published: "63% to 88% of it".into(),
        measured: range(shares, |share| format!("{:.0}%", 100.0 * share.mean)) + " of it",
        test: "It is over half of the server's CPU for 10 KB, at each of the three sizes of key.",
        verdict: Verdict::of(shares.map(|share| Check::above(share, 0.5))),
    }
}

fn comparable(results: &Results) -> Claim {
    let ratios = LEVELS.map(|level| ratio(results, level, HUGE));
    Claim {
        text: "For a 1 MB page, ECC and RSA cost about the same.",
        published: "comparable".into(),
        measured: range(ratios, Estimate::change),
        test: "Server CPU differs by under 15% at each level. The paper's link filled up at this \
               size, which levels any difference; loopback does not.",
        verdict: Verdict::of(ratios.map(|ratio| Check::near_one(ratio, 0.15))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Metric;
    use crate::study::known::Known;

    fn verdicts(rsa: f64, ecc: f64) -> Vec<Verdict> {
        let mut known = Known::new();
        for level in LEVELS {
            for (key, public) in [(level.rsa, rsa), (level.ecc, ecc)] {
                known.set(Id::PublicKey(key), Metric::Operation, public);
                for size in SIZES {
                    let total = public + 100.0 + 5.0 * (size >> 10) as f64;
                    known.set(Id::Fetch(key, size), Metric::ServerCpu, total);
                }
            }
        }
        known.verdicts(report)
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        assert_eq!(verdicts(500.0, 100.0), [Verdict::Holds; 3]);
        assert_eq!(verdicts(100.0, 5000.0), [Verdict::Fails; 3]);
    }
}
