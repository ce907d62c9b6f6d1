//! Part 3: first response against request rate (figure 5), and against page size.

use tool_support::format_size;

use super::levels::{self, HIGHEST, Key, LEVELS, LOWEST, Level, MEDIAN_PAGE, published};
use crate::render::{CLIENT_BOUND_NOTE, Chart, Check, Finding, Line, Page, Table, figure, listed};
use crate::results::{Cell, Estimate, Metric, Results, Samples};
use crate::rig::{Fetch, Job, Load, Stage};

/// Offered rates, in percent of the rate at saturation.
const LOADS: [u32; 6] = [15, 40, 65, 85, 100, 120];
const SIZES: [u64; 4] = [0, 10 << 10, MEDIAN_PAGE, 70 << 10];
/// How near two waits have to be to count as comparable.
const COMPARABLE: f64 = 0.25;

pub(super) fn plan() -> Vec<Stage> {
    let cart = |key: Key| Fetch {
        reuse: levels::cart(),
        ..key.fetch(MEDIAN_PAGE)
    };
    let saturation = levels::keys().map(|key| Job::fetch(saturation_id(key), cart(key)));
    let at_rate = |percent: u32| {
        levels::keys().map(move |key| {
            let load = Load::ShareOf(saturation_id(key), f64::from(percent) / 100.0);
            Job::fetch(rate_id(key, percent), Fetch { load, ..cart(key) })
        })
    };
    let alone = |size| {
        levels::keys().map(move |key| {
            Job::fetch(
                size_id(key, size),
                Fetch {
                    load: Load::OneUser,
                    ..key.fetch(size)
                },
            )
        })
    };
    vec![
        saturation.collect(),
        LOADS.into_iter().flat_map(at_rate).collect(),
        SIZES.into_iter().flat_map(alone).collect(),
    ]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    page.paragraph(format!(
        "{} First response runs from when a connection was due until the first byte of the \
         response, so it includes any queue. The pages are 30 KB with 66% reuse, offered at \
         {}% of the rate at saturation. Past saturation the wait grows with the length of the run.",
        levels::SETTING,
        listed(LOADS)
    ));
    page.chart(rate_chart(results))
        .table(saturation_table(results))
        .note(CLIENT_BOUND_NOTE);
    page.folded_table("Every rate", rate_table(results));
    page.subheading("First response against page size")
        .paragraph(
            "One user on an idle server, with a full handshake each time. This client verifies the \
         certificate and makes a new key, so its own work is part of the wait. The paper has no \
         figures for this.",
        );
    page.chart(size_chart(results)).table(size_table(results));
    vec![
        saturates_later(results),
        comparable_when_idle(results),
        quicker_when_idle(results),
    ]
}

fn saturation_id(key: Key) -> String {
    format!("latency/{}/saturation", key.key_type())
}

fn rate_id(key: Key, percent: u32) -> String {
    format!("latency/{}/load-{percent}", key.key_type())
}

fn size_id(key: Key, size: u64) -> String {
    format!("latency/{}/alone-{}", key.key_type(), format_size(size))
}

fn wait(results: &Results, id: &str) -> Samples {
    results.cell(id).get(Metric::FirstResponse)
}

fn saturated(results: &Results, key: Key) -> &Cell {
    results.cell(saturation_id(key))
}

/// One user's wait with ECC, as a share of that with RSA.
fn wait_ratio(results: &Results, level: Level) -> Estimate {
    let [rsa, ecc] = level
        .keys()
        .map(|key| wait(results, &size_id(key, MEDIAN_PAGE)));
    ecc.over(&rsa)
}

fn rate_chart(results: &Results) -> Chart {
    let line = |key: Key| {
        let point = |percent| {
            let id = rate_id(key, percent);
            wait(results, &id)
                .estimate()
                .at(results.cell(id).get(Metric::Offered).mean())
        };
        let mark = if saturated(results, key).is_client_bound() {
            " †"
        } else {
            ""
        };
        Line::new(key.name() + mark, LOADS.map(point))
    };
    let (x, y) = ("Requests a second", "Median first response, ms");
    Chart::lines(
        "First response against request rate",
        x,
        y,
        levels::keys().map(line),
    )
    .logarithmic()
}

fn saturation_table(results: &Results) -> Table {
    let mut table = Table::new([
        "Key",
        "Saturation, wall clock (fetches/s)",
        "Published",
        "Server CPU (µs)",
        "First response at low load (ms)",
        "Published (ms)",
    ]);
    for key in levels::keys() {
        let (rate, wait_ms) = match key.bits() {
            1024 => (Some(110.0), None),
            2048 => (Some(40.0), Some(90.0)),
            224 => (Some(140.0), Some(35.0)),
            _ => (None, None),
        };
        let cell = saturated(results, key);
        table.row([
            key.name(),
            cell.marked_rate(),
            published(rate),
            cell.server_cpu().estimate().to_string(),
            wait(results, &rate_id(key, LOADS[0]))
                .estimate()
                .to_string(),
            published(wait_ms),
        ]);
    }
    table
}

fn rate_table(results: &Results) -> Table {
    let mut table = Table::new([
        "Key",
        "Offered (/s)",
        "Served (/s)",
        "Median (ms)",
        "99th percentile (ms)",
    ]);
    for key in levels::keys() {
        for percent in LOADS {
            let cell = results.cell(rate_id(key, percent));
            let start = [
                key.name(),
                figure(cell.get(Metric::Offered).mean()),
                cell.marked_rate(),
            ];
            let waits = [Metric::FirstResponse, Metric::FirstResponseP99]
                .map(|m| cell.get(m).estimate().to_string());
            table.row(start.into_iter().chain(waits));
        }
    }
    table
}

fn size_chart(results: &Results) -> Chart {
    let line = |key: Key| {
        let point = |size| {
            wait(results, &size_id(key, size))
                .estimate()
                .at((size >> 10) as f64)
        };
        Line::new(key.name(), SIZES.map(point))
    };
    let (x, y) = ("Page (KB)", "Median first response, ms");
    Chart::lines(
        "First response against page size",
        x,
        y,
        levels::keys().map(line),
    )
}

fn size_table(results: &Results) -> Table {
    let sizes = SIZES.map(|size| format!("{} KB (ms)", size >> 10));
    let mut table = Table::new(["Key".into()].into_iter().chain(sizes));
    for key in levels::keys() {
        let waits = SIZES.map(|size| wait(results, &size_id(key, size)).estimate().to_string());
        table.row([key.name()].into_iter().chain(waits));
    }
    table
}

fn saturates_later(results: &Results) -> Finding {
    let gains = LEVELS.map(|level| {
        saturated(results, level.rsa)
            .server_cpu()
            .over(&saturated(results, level.ecc).server_cpu())
    });
    let evidence = format!(
        "With ECC, the rate that one core can serve changes by {} at the three levels. Published: \
         +30% to +270%.",
        listed(gains.map(Estimate::change))
    );
    Finding::judge(
        "An ECC server saturates later.",
        gains.map(|gain| Check::above(gain, 1.0)),
        evidence,
    )
}

fn comparable_when_idle(results: &Results) -> Finding {
    let ratio = wait_ratio(results, LOWEST);
    let evidence = format!(
        "With ECC-160, one user's wait for a full handshake and 30 KB changes by {}. Within {:.0}% \
         counts as comparable. Loopback has no network delay to hide the difference.",
        ratio.change(),
        100.0 * COMPARABLE
    );
    let claim = "At low load, users wait about as long with ECC-160 as with RSA-1024.";
    Finding::judge(claim, [Check::near_one(ratio, COMPARABLE)], evidence)
}

fn quicker_when_idle(results: &Results) -> Finding {
    let ratio = wait_ratio(results, HIGHEST);
    let evidence = format!(
        "For a full handshake and 30 KB, the wait with ECC-224 is {} percent of that with \
         RSA-2048. Published: 35 ms against 90, or 39 percent.",
        ratio.scaled(100.0)
    );
    let claim = "At low load, ECC-224 answers in under 40% of the time of RSA-2048.";
    Finding::judge(claim, [Check::below(ratio, 0.4)], evidence)
}
