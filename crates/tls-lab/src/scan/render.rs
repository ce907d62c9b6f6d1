//! A scan's results as text, HTML and CSV.

use serde::Serialize;
use tool_support::{Failure, csv_cell};

use crate::render::{Page, Table, Tone};
use tls_scan::Host;
use tls_scan::summary::{self, Tally};

/// Past this many hosts, a page gives one line to each rather than a section.
const MOST_SECTIONS: usize = 50;
const COLUMNS: [&str; 17] = [
    "rank",
    "host",
    "address",
    "versions",
    "suites",
    "preference",
    "groups",
    "dh_bits",
    "key_types",
    "chain_bytes",
    "subjects",
    "reuses_ephemeral_keys",
    "resumes_by_id",
    "resumes_by_ticket",
    "resumes_in_tls13",
    "findings",
    "error",
];

#[derive(Serialize)]
pub(super) struct Report<'a> {
    schema: u32,
    /// False while hosts remain to be scanned.
    complete: bool,
    hosts: Vec<&'a Host>,
    summary: Vec<Tally>,
}

impl<'a> Report<'a> {
    pub(super) fn new(hosts: Vec<&'a Host>, complete: bool) -> Self {
        Self {
            schema: 1,
            complete,
            summary: summary::of(&hosts),
            hosts,
        }
    }

    pub(super) fn page(&self) -> Page {
        let mut page = Page::new("TLS scan");
        if !self.complete {
            page.note("The scan had not ended when this was written.");
        }
        if self.hosts.len() <= MOST_SECTIONS {
            self.hosts.iter().for_each(|host| add_host(&mut page, host));
        }
        if self.hosts.len() > 1 {
            self.add_summary(&mut page);
        }
        if self.hosts.len() > MOST_SECTIONS {
            let mut table = Table::new(["Host", "Versions", "Findings or error"]);
            for host in &self.hosts {
                let findings = || join(host.findings.iter().map(|finding| finding.id));
                table.row([
                    host.host.clone(),
                    join(&host.versions),
                    host.error.clone().unwrap_or_else(findings),
                ]);
            }
            page.folded_table("Every host", table);
        }
        page
    }

    pub(super) fn hosts_csv(&self) -> Result<Vec<u8>, Failure> {
        csv(
            COLUMNS,
            self.hosts.iter().map(|host| {
                let certificates = || host.certificates.iter();
                [
                    join(host.rank),
                    host.host.clone(),
                    join(&host.address),
                    join(&host.versions),
                    join(&host.suites),
                    join(
                        host.newest_before_tls13()
                            .or(host.by_version.last())
                            .and_then(|found| found.preference),
                    ),
                    join(&host.groups),
                    join(&host.dh_bits),
                    join(certificates().map(|facts| &facts.key_type)),
                    join(certificates().map(|facts| facts.chain_bytes)),
                    join(certificates().map(|facts| &facts.subject)),
                    join(host.reuses_ephemeral_keys),
                    join(host.resumption.id),
                    join(host.resumption.ticket),
                    join(host.resumption.tls13),
                    join(host.findings.iter().map(|finding| finding.id)),
                    join(&host.error),
                ]
            }),
        )
    }

    pub(super) fn summary_csv(&self) -> Result<Vec<u8>, Failure> {
        let rows = self.summary.iter().flat_map(|tally| {
            tally.rows.iter().map(|row| {
                [
                    tally.id.into(),
                    row.name.clone(),
                    row.hosts.to_string(),
                    format!("{:.1}", row.percent),
                ]
            })
        });
        csv(["table", "name", "hosts", "percent"], rows)
    }

    fn add_summary(&self, page: &mut Page) {
        page.heading(format!("Summary of {} hosts", self.hosts.len()));
        for tally in self.summary.iter().filter(|tally| !tally.rows.is_empty()) {
            let mut table = Table::new([
                tally.title.into(),
                "Hosts".into(),
                format!("Share of {}", tally.hosts),
            ]);
            for row in &tally.rows {
                table.row([
                    row.name.clone(),
                    row.hosts.to_string(),
                    format!("{:.1}%", row.percent),
                ]);
            }
            page.table(table);
        }
    }
}

fn add_host(page: &mut Page, host: &Host) {
    page.heading(&host.host);
    if let Some(error) = &host.error {
        page.finding(Tone::Bad, "error", "The scan did not finish.", error);
    } else if host.findings.is_empty() {
        page.finding(
            Tone::Good,
            "ok",
            "No findings.",
            "Its versions, suites, groups and keys are sound.",
        );
    }
    // A table, since a command must not be wrapped.
    let mut prices = Table::new(["Finding", "Price the remedy with"]);
    for finding in &host.findings {
        page.finding(
            Tone::Bad,
            finding.id,
            &format!("{}.", finding.message),
            finding.remedy,
        );
        if let Some(command) = &finding.compare {
            prices.row([finding.id, command]);
        }
    }
    if host
        .findings
        .iter()
        .any(|finding| finding.compare.is_some())
    {
        page.table(prices);
    }
    if host.by_version.is_empty() {
        return;
    }
    page.table(facts(host));
    let mut suites = Table::new(["Version", "Order", "Suite"]);
    for found in host.by_version.iter().rev() {
        let mut first = [found.version, found.preference.unwrap_or_default()];
        for suite in &found.suites {
            let [version, order] = std::mem::take(&mut first);
            suites.row([version, order, suite]);
        }
    }
    page.table(suites);
}

fn facts(host: &Host) -> Table {
    let answer = |known: Option<bool>| {
        known
            .map_or("", |yes| if yes { "yes" } else { "no" })
            .to_owned()
    };
    let mut rows = vec![
        ("Versions", join(&host.versions)),
        ("Groups", join(&host.groups)),
        ("DH parameter bits", join(&host.dh_bits)),
        ("Reuses ephemeral keys", answer(host.reuses_ephemeral_keys)),
        ("Resumes by ID", answer(host.resumption.id)),
        ("Resumes by ticket", answer(host.resumption.ticket)),
        ("Resumes in TLS 1.3", answer(host.resumption.tls13)),
    ];
    rows.extend(host.certificates.iter().map(|facts| {
        let (key, subject) = (&facts.key_type, &facts.subject);
        (
            "Certificate",
            format!(
                "{key}, chain of {} in {} bytes, {subject}",
                facts.chain_certificates, facts.chain_bytes
            ),
        )
    }));
    let mut table = Table::new(["Address".into(), join(&host.address)]);
    for (name, value) in rows.into_iter().filter(|(_, value)| !value.is_empty()) {
        table.row([name.into(), value]);
    }
    table
}

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

fn csv<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<Vec<u8>, Failure> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header).map_err(Failure::failed)?;
    for row in rows {
        writer
            .write_record(row.map(|cell| csv_cell(&cell).into_owned()))
            .map_err(Failure::failed)?;
    }
    writer.into_inner().map_err(Failure::failed)
}
