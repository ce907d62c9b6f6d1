//! Results as people read them.

use std::iter::once;

use tls_suites::catalogue::Version;
use tool_support::{format_size, printable, text_table};

use crate::result::{Metric, STATISTICS, Unit};
use crate::{Latency, Negotiated, RunResult, Saved, Search, Timings, Traffic};

const HISTOGRAM_ROWS: usize = 10;
const BAR_WIDTH: f64 = 40.0;

/// The columns of a table of runs, as a metric and its title.
const ONE_USER_COLUMNS: [(&str, &str); 2] = [
    ("one_user_p50", "first byte"),
    ("one_user_total_p50", "last byte"),
];
const UNDER_LOAD_COLUMNS: [(&str, &str); 2] = [("p50", "first byte"), ("total_p50", "last byte")];
const OTHER_COLUMNS: [(&str, &str); 5] = [
    ("rate", "fetches"),
    ("p99", "first byte p99"),
    ("failed", "failed"),
    ("reuse", "resumed"),
    ("server_cpu", "server CPU"),
];

pub(super) fn render(results: &Saved) -> String {
    let parts = match results.runs.as_slice() {
        [run] if !results.sweep => vec![
            labelled(answer(run)),
            labelled(details(run)),
            times(run),
            histogram(&run.first_response_ms),
        ],
        runs => vec![
            results.search.map(highest_rate).unwrap_or_default(),
            sweep(results),
            labelled(runs.iter().take(1).flat_map(conditions).collect()),
        ],
    };
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

/// What sets one run of a sweep apart.
pub(super) fn label(run: &RunResult, results: &Saved) -> String {
    match (run.settings.rate, run.settings.size) {
        (Some(rate), _) if results.search.is_some() => format!("{rate}/s"),
        (_, size) => size.map(format_size).unwrap_or_default(),
    }
}

type Line = (&'static str, String);

fn labelled(lines: Vec<Line>) -> String {
    let lines = lines.iter().filter(|(_, text)| !text.is_empty());
    Vec::from_iter(lines.map(|(name, text)| format!("{name:<12}{}", printable(text)))).join("\n")
}

fn answer(run: &RunResult) -> Vec<Line> {
    let alone = run.one_user.as_ref().filter(|alone| alone.fetches.ok > 0);
    let alone = alone.map(|alone| {
        let (first, last) = (&alone.all.first_response_ms, &alone.all.total_ms);
        let (first, last) = (millis(first, 50.0), millis(last, 50.0));
        let count = alone.fetches.ok;
        format!(
            "first byte after {first}, last byte after {last} (medians of {count}, server idle)"
        )
    });
    let (first, rate) = (&run.first_response_ms, run.fetches.per_second);
    let bound = if run.client.saturated {
        "at least "
    } else {
        ""
    };
    let (median, tail) = (millis(first, 50.0), millis(first, 99.0));
    let under_load = (run.fetches.ok > 0).then(|| {
        format!("{bound}{rate:.1} fetches a second; first byte after {median}, 99% within {tail}")
    });
    let server_cpu = match (run.server_cpu_us_per_fetch, run.server_cpu_unmeasured) {
        (Some(time), _) => format!(
            "{time:.1} µs a fetch, or {:.0} fetches a second on one core",
            1e6 / time
        ),
        (None, Some(_)) => "not measured; see the warning".to_owned(),
        (None, None) => String::new(),
    };
    vec![
        ("Target", target(run)),
        ("One user", alone.unwrap_or_default()),
        ("Under load", under_load.unwrap_or_default()),
        ("Server CPU", server_cpu),
        ("Verdict", verdict(run).to_owned()),
    ]
}

/// A percentile, to about three digits.
fn millis(times: &Latency, percent: f64) -> String {
    let time = times.percentile(percent);
    let places = usize::from(time < 100.0) + usize::from(time < 10.0);
    format!("{time:.places$} ms")
}

/// What the runs of a sweep have in common.
fn conditions(run: &RunResult) -> Vec<Line> {
    let agreed = run.negotiated.iter();
    let mut lines = Vec::from_iter(agreed.map(|agreed| ("Negotiated", negotiated(run, agreed))));
    lines.push(("TLS bytes", handshake_bytes(run)));
    if let (Some(asked), Some(seen)) = (&run.settings.network, &run.network) {
        lines.extend([
            ("Network", asked.to_string()),
            ("  measured", seen.to_string()),
        ]);
    }
    lines
}

fn details(run: &RunResult) -> Vec<Line> {
    let mebibytes = run.body_bytes as f64 / f64::from(1 << 20) / run.seconds.max(1e-9);
    let client_cpu = run.client.cpu_us_per_fetch.map(|time| {
        let (threads, busy) = (run.client.threads, run.client.busy * 100.0);
        format!("{time:.1} µs a fetch; threads: {threads}, the busiest {busy:.0}% busy")
    });
    let before = [
        ("Load", load(run)),
        ("Fetches", fetches(run)),
        (
            "Bodies",
            format!("{} bytes, {mebibytes:.1} MiB a second", run.body_bytes),
        ),
        ("Handshakes", handshakes(run)),
    ];
    let after = [
        ("Status", counts(&run.status_codes)),
        ("Errors", counts(&run.errors)),
        ("Client CPU", client_cpu.unwrap_or_default()),
    ];
    before
        .into_iter()
        .chain(conditions(run))
        .chain(after)
        .collect()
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
        settings.parallel.map(|clients| match clients {
            1 => "1 client, fetching again when it is done".to_owned(),
            _ => format!("{clients} clients, each fetching again when it is done"),
        }),
        settings
            .rate
            .map(|rate| format!("{rate} fetches a second, whatever the server does")),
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
    let others = further_counts([
        (fetches.unfinished, "unfinished"),
        (fetches.missed, "never started"),
        (fetches.retried, "retried"),
    ]);
    format!(
        "{} ok, {} failed{others} in {:.2} s",
        fetches.ok, fetches.failed, run.seconds
    )
}

fn handshakes(run: &RunResult) -> String {
    let handshakes = run.handshakes;
    let (full, resumed) = (handshakes.full, handshakes.resumed);
    if full == 0 && resumed == 0 {
        return String::new();
    }
    let others = further_counts([
        (handshakes.resumption_refused, "resumptions refused"),
        (handshakes.hello_retries, "with a HelloRetryRequest"),
        (handshakes.early_data, "with early data"),
        (handshakes.early_data_refused, "with early data refused"),
    ]);
    let (reached, asked) = (
        handshakes.resumed_share() * 100.0,
        run.settings.reuse * 100.0,
    );
    format!("{full} full, {resumed} resumed ({reached:.1}%; {asked:.1}% asked for){others}")
}

fn further_counts<const N: usize>(counts: [(u64, &str); N]) -> String {
    let seen = counts.iter().filter(|(count, _)| *count > 0);
    seen.map(|(count, what)| format!(", {count} {what}"))
        .collect()
}

fn handshake_bytes(run: &RunResult) -> String {
    let bytes = run.handshake_bytes;
    let kinds = [("full", bytes.full), ("resumed", bytes.resumed)].into_iter();
    let seen = kinds.filter(|(_, traffic)| *traffic != Traffic::default());
    let describe = |(kind, Traffic { sent, received })| {
        format!("{kind} handshake {sent} sent, {received} received")
    };
    Vec::from_iter(seen.map(describe)).join("; ")
}

fn negotiated(run: &RunResult, agreed: &Negotiated) -> String {
    let resuming = match (run.handshakes.resumed, agreed.version == Version::Tls13) {
        (0, _) => "",
        (_, true) => "; resuming still does a key exchange",
        (_, false) => "; resuming does no key exchange",
    };
    let count = (run.negotiated.len() > 1).then(|| format!(" ({})", agreed.count));
    format!("{agreed}{}{resuming}", count.unwrap_or_default())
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
    let under_load = [
        &run.first_response_ms,
        &run.total_ms,
        &run.connect_ms,
        &run.handshake_ms,
    ];
    let mut rows = Vec::new();
    if let Some(alone) = &run.one_user {
        let all = alone.all.stages().map(|(_, times)| times);
        rows.extend(time_rows(
            "One user, ms",
            all,
            [&alone.full, &alone.resumed],
            None,
        ));
        rows.extend(rows.first().map(|_| Vec::new()));
    }
    let lag = Some(&run.schedule_lag_ms);
    rows.extend(time_rows(
        "Under load, ms",
        under_load,
        [&run.full, &run.resumed],
        lag,
    ));
    text_table(rows, |column| column > 0)
}

/// A row for each stage, and for each kind of handshake under those that depend on it.
fn time_rows(
    title: &str,
    all: [&Latency; 4],
    [full, resumed]: [&Timings; 2],
    lag: Option<&Latency>,
) -> Vec<Vec<String>> {
    let mut named = Vec::new();
    for (index, name) in ["first response", "total", "connect", "handshake"]
        .into_iter()
        .enumerate()
    {
        named.push((name, all[index]));
        let (full, resumed) = (full.stages()[index].1, resumed.stages()[index].1);
        if full.count() > 0 && resumed.count() > 0 && matches!(name, "first response" | "handshake")
        {
            named.extend([("  full", full), ("  resumed", resumed)]);
        }
    }
    named.extend(lag.map(|lag| ("schedule lag", lag)));
    named.retain(|(_, times)| times.count() > 0);
    let shown = || STATISTICS.iter().filter(|(name, _)| *name != "p95");
    let header = once(title)
        .chain(shown().map(|(name, _)| *name))
        .map(String::from);
    let rows = named.iter().map(|(name, times)| {
        let figures = shown().map(|(_, statistic)| format!("{:.3}", statistic(times)));
        once(name.to_string()).chain(figures).collect()
    });
    named
        .first()
        .map(|_| header.collect())
        .into_iter()
        .chain(rows)
        .collect()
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
    format!("First response under load{}", rows.collect::<String>())
}

fn sweep(results: &Saved) -> String {
    let (whose, waits) = match results.runs.iter().any(|run| run.one_user.is_some()) {
        true => (
            "first and last byte for one user on an idle server, the rest under load",
            ONE_USER_COLUMNS,
        ),
        false => ("under load", UNDER_LOAD_COLUMNS),
    };
    let columns = waits.iter().chain(&OTHER_COLUMNS);
    let metrics = Vec::from_iter(columns.clone().flat_map(|(name, _)| Metric::named(name)));
    let varied = results.search.map_or("size", |_| "rate");
    let header = once(varied)
        .chain(columns.map(|(_, title)| *title))
        .chain(["verdict"]);
    let rows = results.runs.iter().map(|run| {
        let figures = metrics
            .iter()
            .map(|metric| metric.unit.show(metric.of(run)));
        let verdict = match results.search {
            Some(search) if search.is_met_by(run) => "met",
            Some(_) => "not met",
            None => verdict(run),
        };
        Vec::from_iter(
            once(label(run, results))
                .chain(figures)
                .chain([verdict.to_owned()]),
        )
    });
    let rows = once(header.map(String::from).collect()).chain(rows);
    let table = text_table(rows, |column| (1..=metrics.len()).contains(&column));
    format!("First response against {varied} (medians; {whose})\n{table}")
}

fn highest_rate(search: Search) -> String {
    let limit = Unit::Millis.show(Some(search.p99_limit_ms));
    let caveat = match search.lower_bound {
        true => ", a lower bound: the client or the search gave out before the server",
        false => "",
    };
    match search.max_rate {
        Some(rate) => {
            format!("Highest rate with p99 under {limit}: {rate} fetches a second{caveat}")
        }
        None => format!("No rate had p99 under {limit} with no failure"),
    }
}
