//! Results as people read them.

use tool_support::{format_size, printable, text_table};

use super::metric::{Metric, Unit};
use super::saved::Results;
use crate::result::STATISTICS;
use crate::{Latency, RunResult};

const HISTOGRAM_ROWS: usize = 10;
const BAR_WIDTH: f64 = 40.0;

pub(super) fn render(results: &Results) -> String {
    match results.runs.as_slice() {
        [run] if !results.sweep => {
            let parts = [facts(run), times(run), histogram(&run.first_response_ms)];
            parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n")
        }
        _ => sweep(results),
    }
}

/// What sets one run of a sweep apart.
pub(super) fn label(run: &RunResult, results: &Results) -> String {
    match (run.settings.rate, run.settings.size) {
        (Some(rate), _) if results.search.is_some() => format!("{rate}/s"),
        (_, size) => size.map(format_size).unwrap_or_default(),
    }
}

fn facts(run: &RunResult) -> String {
    let mebibytes = run.body_bytes as f64 / f64::from(1 << 20);
    let mut lines = vec![
        ("Target", target(run)),
        ("Load", load(run)),
        ("Fetches", fetches(run)),
        (
            "Bodies",
            format!(
                "{} bytes, {:.1} MiB a second",
                run.body_bytes,
                mebibytes / run.seconds.max(1e-9)
            ),
        ),
        ("Handshakes", handshakes(run)),
    ];
    lines.extend(negotiated(run).into_iter().map(|line| ("Negotiated", line)));
    lines.push(("Status", counts(&run.status_codes)));
    lines.push(("Errors", counts(&run.errors)));
    lines.extend(
        run.server_cpu_us_per_fetch
            .map(|time| ("Server CPU", format!("{time:.1} µs a fetch"))),
    );
    lines.extend(run.client.cpu_us_per_fetch.map(|time| {
        (
            "Client CPU",
            format!(
                "{time:.1} µs a fetch; threads: {}, the busiest {:.0}% busy",
                run.client.threads,
                run.client.busy * 100.0
            ),
        )
    }));
    lines.push(("Verdict", verdict(run).to_owned()));
    lines.retain(|(_, text)| !text.is_empty());
    lines
        .iter()
        .map(|(name, text)| format!("{name:<12}{}", printable(text)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn target(run: &RunResult) -> String {
    let settings = &run.settings;
    match (settings.urls.saturating_sub(1), settings.page) {
        (0, _) => settings.url.clone(),
        (more, true) => format!("{} and its {more} resources", settings.url),
        (more, false) => format!("{} and {more} more URLs", settings.url),
    }
}

fn load(run: &RunResult) -> String {
    let settings = &run.settings;
    let shards = run.shards.first().map(|first| match run.shards.len() {
        1 => format!("shard {first}"),
        present => format!("{present} of {} shards", first.count()),
    });
    let parts = [
        settings
            .parallel
            .map(|clients| format!("closed loop of {clients}")),
        settings
            .rate
            .map(|rate| format!("open loop at {rate} a second")),
        settings
            .fetches_per_connection
            .map_or(Some("keep-alive".to_owned()), |n| {
                (n > 1).then(|| format!("{n} fetches a connection"))
            }),
        settings
            .engine
            .as_ref()
            .map(|engine| format!("{engine} engine")),
        settings.light_client.then(|| "light client".to_owned()),
        shards,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn fetches(run: &RunResult) -> String {
    let fetches = run.fetches;
    let others = [
        (fetches.unfinished, "unfinished"),
        (fetches.missed, "never started"),
        (fetches.retried, "retried"),
    ];
    let others: String = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"))
        .collect();
    format!(
        "{:.1} a second: {} ok, {} failed{others} in {:.2} s",
        fetches.per_second, fetches.ok, fetches.failed, run.seconds
    )
}

fn handshakes(run: &RunResult) -> String {
    let handshakes = run.handshakes;
    let refused = match handshakes.resumption_refused {
        0 if handshakes.full == 0 && handshakes.resumed == 0 => return String::new(),
        0 => String::new(),
        refused => format!(", {refused} resumptions refused"),
    };
    let (reached, asked) = (
        handshakes.resumed_share() * 100.0,
        run.settings.reuse * 100.0,
    );
    format!(
        "{} full, {} resumed ({reached:.1}%; {asked:.1}% asked for){refused}",
        handshakes.full, handshakes.resumed
    )
}

fn negotiated(run: &RunResult) -> Vec<String> {
    let describe = |agreed: &crate::Negotiated| {
        let resuming = match agreed.version {
            _ if run.handshakes.resumed == 0 => "",
            tls_suites::catalogue::Version::Tls13 => "; resuming still does a key exchange",
            _ => "; resuming does no key exchange",
        };
        format!("{agreed} ({}){resuming}", agreed.count)
    };
    run.negotiated.iter().map(describe).collect()
}

fn counts<K: std::fmt::Display>(counts: &std::collections::BTreeMap<K, u64>) -> String {
    let seen = counts.iter().filter(|(_, count)| **count > 0);
    seen.map(|(key, count)| format!("{key} ({count})"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn verdict(run: &RunResult) -> &'static str {
    match (run.valid, run.client.saturated, run.warnings.is_empty()) {
        (false, ..) => "NOT VALID",
        (true, true, _) => "valid; client-bound",
        (true, false, false) => "valid, with warnings",
        (true, false, true) => "valid",
    }
}

fn times(run: &RunResult) -> String {
    let (full, resumed) = (&run.full, &run.resumed);
    let stages = [
        (
            "first response",
            &run.first_response_ms,
            &full.first_response_ms,
            &resumed.first_response_ms,
        ),
        ("total", &run.total_ms, &full.total_ms, &resumed.total_ms),
        (
            "connect",
            &run.connect_ms,
            &full.connect_ms,
            &resumed.connect_ms,
        ),
        (
            "handshake",
            &run.handshake_ms,
            &full.handshake_ms,
            &resumed.handshake_ms,
        ),
    ];
    let shown = || STATISTICS.iter().filter(|(name, _)| *name != "p95");
    let row = |name: &str, times: &Latency| {
        let figures = shown().map(|(_, statistic)| format!("{:.3}", statistic(times)));
        (times.count() > 0).then(|| std::iter::once(name.to_owned()).chain(figures).collect())
    };
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (name, all, full, resumed) in stages {
        rows.extend(row(name, all));
        if full.count() > 0 && resumed.count() > 0 {
            rows.extend(
                [row("  full", full), row("  resumed", resumed)]
                    .into_iter()
                    .flatten(),
            );
        }
    }
    rows.extend(row("schedule lag", &run.schedule_lag_ms));
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(
        0,
        std::iter::once("ms")
            .chain(shown().map(|(name, _)| *name))
            .map(String::from)
            .collect(),
    );
    text_table(rows, |column| column > 0)
}

/// Rows of equal ratio, since times spread over orders of magnitude.
fn histogram(times: &Latency) -> String {
    let (low, high) = (times.min().max(0.001), times.max());
    if high <= low {
        return String::new();
    }
    let step = (high / low).ln() / HISTOGRAM_ROWS as f64;
    let mut counts = [0u64; HISTOGRAM_ROWS];
    for (micros, count) in times.buckets() {
        let row = (micros as f64 / 1e3 / low).ln() / step;
        counts[(row as usize).min(HISTOGRAM_ROWS - 1)] += count;
    }
    let tallest = counts.into_iter().max().unwrap_or(1) as f64;
    let rows = counts.into_iter().zip(1..).map(|(count, row)| {
        let bar = "#".repeat((count as f64 / tallest * BAR_WIDTH).ceil() as usize);
        format!(
            "\n  up to {:>9.3} ms {count:>9} {bar}",
            low * (step * f64::from(row)).exp()
        )
        .trim_end()
        .to_owned()
    });
    format!("First response{}", rows.collect::<String>())
}

fn sweep(results: &Results) -> String {
    let columns = [
        ("rate", "fetches"),
        ("failed", "failed"),
        ("mean", "mean"),
        ("p50", "p50"),
        ("p90", "p90"),
        ("p99", "p99"),
        ("total_p50", "total p50"),
        ("reuse", "resumed"),
        ("server_cpu", "server CPU"),
    ];
    let metrics: Vec<Metric> = columns
        .iter()
        .filter_map(|(name, _)| Metric::named(name).ok())
        .collect();
    let varied = if results.search.is_some() {
        "rate"
    } else {
        "size"
    };
    let mut rows = vec![
        [varied]
            .into_iter()
            .chain(columns.map(|(_, title)| title))
            .chain(["verdict"])
            .map(String::from)
            .collect(),
    ];
    for run in &results.runs {
        let figures = metrics
            .iter()
            .map(|metric| metric.unit.show(metric.of(run)));
        let verdict = match results.search {
            Some(search) if search.is_met_by(run) => "met",
            Some(_) => "not met",
            None => verdict(run),
        };
        rows.push(
            [label(run, results)]
                .into_iter()
                .chain(figures)
                .chain([verdict.to_owned()])
                .collect(),
        );
    }
    let mut text = format!(
        "First response against {varied}\n{}",
        text_table(rows, |column| column > 0)
    );
    if let Some(agreed) = results.runs.first().and_then(|run| run.negotiated.first()) {
        text += &format!("\n\nNegotiated: {agreed}");
    }
    if let Some(search) = results.search {
        let limit = Unit::Millis.show(Some(search.p99_limit_ms));
        let caveat = if search.lower_bound {
            ", a lower bound: the client or the search gave out before the server"
        } else {
            ""
        };
        text += &match search.max_rate {
            Some(rate) => {
                format!("\nHighest rate with p99 under {limit}: {rate} fetches a second{caveat}")
            }
            None => format!("\nNo rate had p99 under {limit} with no failure"),
        };
    }
    text
}
