//! The page of loadgen's own results: one run, a sweep of sizes, or a search for the highest rate.

use loadgen::{Latency, RunResult, Saved, Search};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tool_support::{OutputKind, format_size};

use crate::render::{Chart, Colour, Line, Page, Point, Row, Table, Tone, figure};

const PERCENTILES: [(&str, f64); 6] = [
    ("median", 50.0),
    ("p90", 90.0),
    ("p95", 95.0),
    ("p99", 99.0),
    ("p99.9", 99.9),
    ("slowest", 100.0),
];
pub(super) const TABLE: OutputKind = OutputKind {
    name: "table of load tests",
    is_earlier: |csv| csv.starts_with(b"schema,url,size,"),
};

const WAIT: &str = "milliseconds";

/// Whether `json` sets out to be a result of loadgen, be it sound or not.
pub(super) fn is_loadgens(json: &str) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        runs: Option<IgnoredAny>,
        fetches: Option<IgnoredAny>,
    }
    serde_json::from_str(json).is_ok_and(|Outline { runs, fetches }| runs.or(fetches).is_some())
}

/// The page and its main chart.
pub(super) fn draw(saved: &Saved) -> (Page, Chart) {
    let (mut page, headline) = match (saved.search, saved.runs.as_slice()) {
        (Some(search), steps) => search_page(search, steps),
        (None, [run]) => run_page(run),
        (None, runs) => sweep_page(runs),
    };
    if let Some(run) = saved.runs.first() {
        page.heading("What was measured")
            .table(conditions(run, saved.runs.len() == 1));
    }
    (page, headline)
}

fn run_page(run: &RunResult) -> (Page, Chart) {
    let mut page = Page::new("One load test");
    page.answer(run_answer(run));
    warn(&mut page, run, "");

    let waits = [
        ("To the first byte", &run.first_response_ms),
        ("To the last byte", &run.total_ms),
    ];
    let bars = waits
        .into_iter()
        .filter(|(_, times)| times.count() > 0)
        .flat_map(|(name, times)| {
            PERCENTILES
                .map(|(label, percent)| Row::bar(label, times.percentile(percent)).group(name))
        });
    let headline = Chart::rows("How long fetches took", WAIT, bars);
    page.chart(headline.clone());

    let mut stages = vec![
        ("TCP connect", &run.connect_ms),
        ("Full handshake", &run.full.handshake_ms),
        ("Resumed handshake", &run.resumed.handshake_ms),
        ("First byte", &run.first_response_ms),
        ("Last byte", &run.total_ms),
    ];
    let alone = run
        .one_user
        .as_ref()
        .map(|alone| &alone.all.first_response_ms);
    stages.extend(alone.map(|times| ("First byte, one user alone", times)));
    stages.retain(|(_, times)| times.count() > 0);
    let header = ["stage", "count"]
        .into_iter()
        .chain(PERCENTILES.map(|(label, _)| label));
    let mut table = Table::new(header).titled("Times in milliseconds");
    for (name, times) in &stages {
        let figures = PERCENTILES.map(|(_, percent)| at(times, percent));
        table.row(
            [name.to_string(), times.count().to_string()]
                .into_iter()
                .chain(figures),
        );
    }
    let boxes = stages.iter().map(|(name, times)| {
        Row::box_plot(
            *name,
            [10.0, 25.0, 50.0, 75.0, 90.0].map(|percent| times.percentile(percent)),
        )
    });
    page.heading("Where the time went")
        .chart(Chart::rows(
            "Each stage, from its 10th to its 90th percentile",
            WAIT,
            boxes,
        ))
        .table(table);
    (page, headline)
}

fn run_answer(run: &RunResult) -> Vec<String> {
    if run.fetches.ok == 0 {
        return vec!["No fetch succeeded.".into()];
    }
    let (rate, first) = (figure(run.fetches.per_second), &run.first_response_ms);
    let mut sentences = vec![
        format!("Under this load the server answered {rate} fetches a second."),
        format!(
            "Half of them had their first byte within {} ms, and 99% within {} ms.",
            at(first, 50.0),
            at(first, 99.0)
        ),
    ];
    let cpu = run.server_cpu_us_per_fetch.map(figure);
    sentences.extend(cpu.map(|cpu| format!("Each cost the server {cpu} µs of CPU time.")));
    sentences
}

fn sweep_page(runs: &[RunResult]) -> (Page, Chart) {
    let size = |run: &RunResult| run.settings.size.map_or("–".into(), format_size);
    let answered = || runs.iter().filter(|run| run.fetches.ok > 0);
    let mut page = Page::new("A load test for each size of response");
    let by_size = |run: &&RunResult| run.settings.size;
    let ends = [
        answered().min_by_key(by_size),
        answered().max_by_key(by_size),
    ];
    page.answer(
        ends.into_iter()
            .flatten()
            .take(answered().count())
            .map(|run| {
                format!(
                    "At {}, the server answered {} fetches a second, half of them within {} ms.",
                    size(run),
                    figure(run.fetches.per_second),
                    at(&run.total_ms, 50.0)
                )
            }),
    );
    let mut table = runs_table("size");
    for run in runs {
        warn(&mut page, run, &format!("At {}: ", size(run)));
        add_run(&mut table, size(run), run, run.valid, ["valid", "invalid"]);
    }
    let bars = |title, axis, value: fn(&RunResult) -> Option<f64>| {
        Chart::rows(
            title,
            axis,
            answered().filter_map(|run| Some(Row::bar(size(run), value(run)?))),
        )
    };
    let headline = bars("Throughput by size", "fetches a second", |run| {
        Some(run.fetches.per_second)
    });
    let waits = answered().flat_map(|run| {
        let waits = [
            ("first byte", &run.first_response_ms),
            ("last byte", &run.total_ms),
        ];
        waits.map(|(name, times)| {
            Row::bar(name, times.percentile(50.0))
                .series(name)
                .group(size(run))
        })
    });
    page.chart(headline.clone())
        .chart(Chart::rows("Median wait by size", WAIT, waits))
        .chart(bars("Server CPU by size", "µs a fetch", |run| {
            run.server_cpu_us_per_fetch
        }))
        .table(table);
    (page, headline)
}

fn search_page(search: Search, steps: &[RunResult]) -> (Page, Chart) {
    let asked = |run: &RunResult| run.settings.rate.unwrap_or_default();
    let goal = format!(
        "99% of the first bytes within {} ms",
        figure(search.p99_limit_ms)
    );
    let mut page = Page::new("The highest rate that the server keeps");
    match search.max_rate.map(figure) {
        Some(rate) if search.lower_bound => page.answer([
            format!("The server kept at least {rate} fetches a second, with {goal}."),
            "It may do more: the client gave out first, or the search was stopped.".into(),
        ]),
        Some(rate) => page.answer([format!(
            "The server kept {rate} fetches a second, with {goal}."
        )]),
        None => page.answer([format!(
            "At no rate did the server answer every fetch, with {goal}."
        )]),
    };
    // The other steps overload the server on purpose.
    let best = steps
        .iter()
        .rfind(|run| run.settings.rate == search.max_rate);
    best.or(steps.last())
        .into_iter()
        .for_each(|run| warn(&mut page, run, ""));

    let points = |name, met| {
        let timed = steps.iter().filter(|run| run.first_response_ms.max() > 0.0);
        let steps = timed.filter(|run| search.is_met_by(run) == met);
        let points =
            steps.map(|run| Point::new(asked(run), run.first_response_ms.percentile(99.0)));
        Line::new(name, points).points_only()
    };
    let highest = steps.iter().map(asked).fold(0.0, f64::max);
    let limit = Line::new(
        "the limit",
        [0.0, highest].map(|rate| Point::new(rate, search.p99_limit_ms)),
    );
    let lines = [
        points("kept", true),
        points("not kept", false),
        limit.model().colour(Colour::Grey),
    ];
    let title = "The first byte's 99th percentile at each rate";
    let headline = Chart::lines(title, "fetches a second asked for", WAIT, lines).logarithmic();
    let mut table = runs_table("rate asked for").titled("The steps, in order");
    for run in steps {
        add_run(
            &mut table,
            figure(asked(run)),
            run,
            search.is_met_by(run),
            ["kept", "not kept"],
        );
    }
    page.chart(headline.clone()).table(table);
    (page, headline)
}

fn runs_table(first_column: &str) -> Table {
    Table::new([
        first_column,
        "fetches a second",
        "first byte, median ms",
        "first byte, p99 ms",
        "last byte, median ms",
        "server CPU, µs",
        "failed",
        "verdict",
    ])
}

fn add_run(
    table: &mut Table,
    label: String,
    run: &RunResult,
    is_good: bool,
    [good, bad]: [&str; 2],
) {
    let (verdict, tone) = if is_good {
        (good, Tone::Good)
    } else {
        (bad, Tone::Bad)
    };
    let cells = [
        label,
        figure(run.fetches.per_second),
        at(&run.first_response_ms, 50.0),
        at(&run.first_response_ms, 99.0),
        at(&run.total_ms, 50.0),
        run.server_cpu_us_per_fetch.map_or("–".into(), figure),
        run.fetches.failed.to_string(),
        verdict.into(),
    ];
    table.row(cells).toned(tone);
}

fn conditions(run: &RunResult, is_only_run: bool) -> Table {
    let settings = &run.settings;
    let mut table = Table::new(["setting", "value"]);
    table.row([if is_only_run { "URL" } else { "first URL" }, &settings.url]);
    if let Some(clients) = settings.parallel {
        table.row([
            "load".into(),
            format!("{clients} clients, each fetching again when it is done"),
        ]);
    }
    if let Some(rate) = settings.rate.filter(|_| is_only_run) {
        table.row([
            "load".into(),
            format!("{} fetches a second asked for", figure(rate)),
        ]);
    }
    if let Some(network) = &settings.network {
        table.row(["emulated network".into(), network.to_string()]);
    }
    if let Some(report) = run.network.as_ref().filter(|_| is_only_run) {
        table.row(["on that network".into(), report.to_string()]);
    }
    for agreed in &run.negotiated {
        table.row(["negotiated".into(), agreed.to_string()]);
    }
    if !run.negotiated.is_empty() {
        table.row([
            "session resumption asked for".into(),
            format!("{:.0}%", 100.0 * settings.reuse),
        ]);
    }
    table
}

fn warn(page: &mut Page, run: &RunResult, prefix: &str) {
    if !run.valid {
        page.warning(format!(
            "{prefix}The run is invalid: it did not do what was asked."
        ));
    }
    for warning in &run.warnings {
        page.warning(format!("{prefix}{warning}"));
    }
}

fn at(times: &Latency, percent: f64) -> String {
    match times.count() {
        0 => "–".into(),
        _ => figure(times.percentile(percent)),
    }
}
