//! The results as a page, as text and as CSV.

use tool_support::Failure;

use super::results::{Browser, KIND, Results, SCHEMA, Timings};
use crate::render::{Chart, Page, Row, Table, figure};

const PERCENTILES: [f64; 5] = [0.10, 0.25, 0.50, 0.75, 0.90];

/// One of the four kinds of time that a configuration has.
struct Series {
    cache: &'static str,
    measure: &'static str,
    title: &'static str,
    times: fn(&Timings) -> &[f64],
}

#[rustfmt::skip]
const SERIES: [Series; 4] = [
    Series { cache: "warm", measure: "tls", title: "TLS", times: |t| &t.warm.tls_ms },
    Series { cache: "warm", measure: "tcp_tls", title: "TCP + TLS", times: |t| &t.warm.tcp_tls_ms },
    Series { cache: "cold", measure: "tls", title: "TLS", times: |t| &t.cold.tls_ms },
    Series { cache: "cold", measure: "tcp_tls", title: "TCP + TLS", times: |t| &t.cold.tcp_tls_ms },
];

/// The page for a saved `results.json`, or `None` if it holds another command's results.
pub(crate) fn from_json(json: &str) -> Option<Result<Page, Failure>> {
    let value: serde_json::Value = serde_json::from_str(json).ok()?;
    (value["kind"] == KIND).then(|| {
        if value["schema"] != SCHEMA {
            let message =
                format!("these browser results are not of schema {SCHEMA}; update tls-lab");
            return Err(Failure::usage(message));
        }
        let results = serde_json::from_value(value)
            .map_err(|error| Failure::usage(format!("the browser results are damaged: {error}")))?;
        Ok(page(&results))
    })
}

pub(super) fn page(results: &Results) -> Page {
    let mut page = Page::new("TLS set-up times in the browser");
    page.paragraph(
        "Each time is that of a new connection with a full handshake, as the browser's Resource \
         Timing API reports it. A box spans the 25th to the 75th percentile, its line is the \
         median, and its whiskers reach the 10th and the 90th.",
    );
    page.paragraph(
        "A cold connection is a browser's first to a configuration, when it has yet to verify \
         the certificate. Each first visit gives just one, and the very first also starts the \
         browser's verifier, so cold times need many visits to settle. All later connections are \
         warm.",
    );
    if !results.chains_verified {
        page.paragraph(UNVERIFIED);
    }
    for browser in &results.browsers {
        page.heading(&browser.name).table(table(browser));
        page.note(
            "Times are medians in milliseconds. A retry is a HelloRetryRequest: the browser had \
             sent no key for that group, which costs a round trip. A browser that uses False \
             Start counts TLS 1.2 as set up after one round trip.",
        );
        for series in &SERIES {
            page.chart(chart(browser, series));
        }
    }
    page
}

pub(super) fn text(results: &Results) -> String {
    let section = |b: &Browser| format!("{}, median set-up in ms\n{}", b.name, table(b).to_text());
    let mut sections: Vec<String> = results.browsers.iter().map(section).collect();
    sections.extend((!results.chains_verified).then(|| UNVERIFIED.into()));
    sections.join("\n\n")
}

/// No cell can need quoting: names come from fixed lists, and the rest are numbers.
pub(super) fn csv(results: &Results) -> String {
    let mut csv = String::from(
        "browser,key_type,version,group,cache,measure,count,p10_ms,p25_ms,p50_ms,p75_ms,p90_ms\n",
    );
    for Browser {
        name,
        configurations,
    } in &results.browsers
    {
        for (timings, series) in configurations
            .iter()
            .flat_map(|t| SERIES.iter().map(move |s| (t, s)))
        {
            let (c, times) = (&timings.configuration, (series.times)(timings));
            let Some(cells) = percentiles(times) else {
                continue;
            };
            csv += &format!(
                "{name},{},{},{},{},{},{},{}\n",
                c.key_type,
                c.version,
                c.group,
                series.cache,
                series.measure,
                times.len(),
                cells.map(|ms| format!("{ms:.3}")).join(",")
            );
        }
    }
    csv
}

const UNVERIFIED: &str = "The browser was given the servers' keys to accept, because NSS's certutil \
                          is not installed. Cold times therefore leave out verifying the chain.";

fn table(browser: &Browser) -> Table {
    let times = SERIES
        .iter()
        .map(|s| format!("{} {}", s.cache, s.title.replace(' ', "")));
    let header = ["certificate", "TLS", "group"]
        .map(String::from)
        .into_iter();
    let mut table = Table::new(header.chain(times).chain(["count".into(), "notes".into()]));
    for timings in &browser.configurations {
        let c = &timings.configuration;
        let median =
            |s: &Series| figure(percentiles((s.times)(timings)).map_or(f64::NAN, |p| p[2]));
        let count = timings.cold.tcp_tls_ms.len() + timings.warm.tcp_tls_ms.len();
        let notes = [
            (timings.hello_retries > 0).then(|| "retry".to_owned()),
            (timings.failed > 0).then(|| format!("failed {}", timings.failed)),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        let names = [&c.key_type, &c.version, &c.group].into_iter().cloned();
        let ending = [count.to_string(), notes.join(", ")];
        table.row(names.chain(SERIES.iter().map(median)).chain(ending));
    }
    table
}

fn chart(browser: &Browser, series: &Series) -> Chart {
    let rows = browser.configurations.iter().filter_map(|timings| {
        let (c, times) = (&timings.configuration, (series.times)(timings));
        let row = Row::box_plot(
            format!("{} (n = {})", c.group, times.len()),
            percentiles(times)?,
        );
        Some(
            row.group(format!("{} certificate, TLS {}", c.key_type, c.version))
                .series(&c.key_type),
        )
    });
    let title = format!("{} set-up, {}", series.title, series.cache);
    Chart::rows(&title, "set-up time (ms)", rows)
}

/// Interpolates between the nearest ranks, as spreadsheets do.
fn percentiles(times: &[f64]) -> Option<[f64; 5]> {
    let last = times.len().checked_sub(1)?;
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(PERCENTILES.map(|share| {
        let rank = share * last as f64;
        let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
        low + (high - low) * rank.fract()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_interpolate() {
        assert_eq!(percentiles(&[]), None);
        assert_eq!(percentiles(&[7.0]), Some([7.0; 5]));
        assert_eq!(
            percentiles(&[100.0, 0.0]),
            Some([10.0, 25.0, 50.0, 75.0, 90.0])
        );
    }
}
