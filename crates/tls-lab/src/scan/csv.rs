//! A scan's results as CSV.

use std::iter::once;

use tls_scan::{CertificateFacts, Host, Report};
use tool_support::{OutputKind, csv_table};

use super::join;

pub(super) const HOSTS: OutputKind = OutputKind {
    name: "table of hosts",
    is_earlier: |contents| contents.starts_with(b"rank,host,address,versions,suites,"),
};
pub(super) const SUMMARY: OutputKind = OutputKind {
    name: "summary",
    is_earlier: |contents| contents.starts_with(b"table,name,hosts,percent\n"),
};

type Column = (&'static str, fn(&Host) -> String);

/// New columns go at the end, since scripts count them.
const COLUMNS: &[Column] = &[
    ("rank", |host| join(host.rank)),
    ("host", |host| host.host.clone()),
    ("address", |host| join(&host.address)),
    ("versions", |host| join(&host.versions)),
    ("suites", |host| join(&host.suites)),
    ("preference", |host| {
        let found = host.newest_before_tls13().or(host.by_version.last());
        join(found.and_then(|found| found.preference))
    }),
    ("groups", |host| join(&host.groups)),
    ("dh_bits", |host| join(&host.dh_bits)),
    ("key_types", |host| each(host, |c| c.key_type.to_string())),
    ("chain_bytes", |host| {
        each(host, |c| c.chain_bytes.to_string())
    }),
    ("subjects", |host| each(host, |c| c.subject.clone())),
    ("reuses_ephemeral_keys", |host| {
        join(host.reuses_ephemeral_keys)
    }),
    ("resumes_by_id", |host| join(host.resumption.id)),
    ("resumes_by_ticket", |host| join(host.resumption.ticket)),
    ("resumes_in_tls13", |host| join(host.resumption.tls13)),
    ("findings", |host| {
        join(host.findings.iter().map(|finding| finding.id))
    }),
    ("error", |host| join(&host.error)),
    ("post_quantum", |host| {
        join(host.post_quantum.iter().map(|found| found.key_exchange))
    }),
    ("not_after", |host| each(host, |c| join(&c.not_after))),
    ("client_certificate", |host| join(host.client_certificate)),
    ("http3", |host| join(host.http3)),
];

pub(super) fn hosts(report: &Report) -> Vec<u8> {
    let row = |host| COLUMNS.iter().map(|column| column.1(host)).collect();
    let header = Vec::from_iter(COLUMNS.iter().map(|column| column.0.to_owned()));
    csv_table(once(header).chain(report.hosts.iter().map(row)))
}

pub(super) fn summary(report: &Report) -> Vec<u8> {
    let rows = report.summary.iter().flat_map(|tally| {
        tally.rows.iter().map(|row| {
            let (hosts, percent) = (row.hosts.to_string(), format!("{:.1}", row.percent));
            [tally.id.clone(), row.name.clone(), hosts, percent]
        })
    });
    let header = ["table", "name", "hosts", "percent"].map(String::from);
    csv_table(once(header).chain(rows))
}

fn each(host: &Host, fact: fn(&CertificateFacts) -> String) -> String {
    join(host.certificates.iter().map(fact))
}
