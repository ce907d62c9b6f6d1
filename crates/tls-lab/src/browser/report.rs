//! The times as a page.

use crate::render::{Chart, Colour, Page, Row, Table, figure, group_name, key_name};
use crate::results::{Cell, Metric, Results};

const PERCENTILES: [f64; 5] = [0.10, 0.25, 0.50, 0.75, 0.90];
const TIMES: [(Metric, &str); 4] = [
    (Metric::WarmTls, "TLS set-up, warm"),
    (Metric::WarmTcpTls, "TCP + TLS set-up, warm"),
    (Metric::ColdTls, "TLS set-up, cold"),
    (Metric::ColdTcpTls, "TCP + TLS set-up, cold"),
];

pub(crate) fn page(results: &Results) -> Page {
    let mut page = Page::new("TLS set-up times in the browser");
    if results.chains_unverified {
        page.warning(
            "The browser was given the servers' keys to accept, because NSS's certutil is not \
             installed. Cold times therefore leave out verifying the chain.",
        );
    }
    page.paragraph(
        "Each time is that of a new connection with a full handshake, as the browser reports it. \
         A cold connection is its first, when it has yet to verify the certificate. A first visit \
         gives just one, so cold times need many visits to settle.",
    );
    for cells in (results.cells).chunk_by(|a, b| a.labels.browser == b.labels.browser) {
        page.heading(cells[0].labels.browser.to_string())
            .table(table(cells));
        for pair in TIMES.chunks(2) {
            let title =
                "Boxes span the 25th to the 75th percentile, and whiskers the 10th to the 90th";
            page.panels(title, pair.iter().map(|time| chart(cells, *time)));
        }
    }
    page.note(
        "A retry is a HelloRetryRequest: the browser had sent no key for that group, which costs \
         a round trip. With False Start, a browser counts TLS 1.2 as set up after one round trip.",
    );
    page
}

/// The certificate, the key exchange and their colour. Unknown names stay as they were saved.
fn names(cell: &Cell) -> (String, String, Colour) {
    let labels = &cell.labels;
    let (key, group) = (labels.key_type.value(), labels.group.value().copied());
    (
        key.map_or(labels.key_type.to_string(), |&key| key_name(key)),
        group.map_or(labels.group.to_string(), group_name),
        key.map_or(Colour::Grey, |&key| Colour::of_handshake(key, group)),
    )
}

fn table(cells: &[Cell]) -> Table {
    let mut table = Table::new([
        "Certificate",
        "TLS",
        "Key exchange",
        "Warm TLS",
        "Warm TCP + TLS",
        "Cold TLS",
        "Cold TCP + TLS",
        "Count",
        "Notes",
    ])
    .titled("Medians, in milliseconds");
    for cell in cells {
        let (key, group, _) = names(cell);
        let medians = TIMES.map(|(metric, _)| {
            figure(percentiles(cell.values(metric)).map_or(f64::NAN, |all| all[2]))
        });
        let [retries, failed] = [Metric::HelloRetries, Metric::Failed].map(|m| cell.get(m).mean());
        let notes = [
            (retries > 0.0).then(|| "retry".to_owned()),
            (failed > 0.0).then(|| format!("failed {failed}")),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        let start = [key, cell.labels.version.to_string(), group].into_iter();
        table.row(
            start
                .chain(medians)
                .chain([cell.connections().to_string(), notes.join(", ")]),
        );
    }
    table
}

fn chart(cells: &[Cell], (metric, title): (Metric, &str)) -> Chart {
    let rows = cells.iter().filter_map(|cell| {
        let (key, group, colour) = names(cell);
        let row = Row::box_plot(group, percentiles(cell.values(metric))?).colour(colour);
        Some(row.group(format!("{key}, TLS {}", cell.labels.version)))
    });
    Chart::rows(title, "Milliseconds", rows)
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
