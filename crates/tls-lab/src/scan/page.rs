//! A scan's results as a page.

use tls_scan::{ClientCertificate, Host, Readiness, Report};

use super::join;
use crate::render::{Page, Table, Tone};

/// Past this many hosts, the page has no section for each.
const MOST_SECTIONS: usize = 50;

pub(super) fn of(report: &Report) -> Page {
    let mut page = Page::new("TLS scan");
    let hosts = &report.hosts;
    if !report.complete {
        page.warning("The scan had not ended when this was written.");
    }
    if hosts.len() > 1 {
        page.answer(answer(hosts));
    }
    match hosts.len() {
        0 | 1 => {}
        2..=MOST_SECTIONS => _ = page.table(overview(hosts)),
        _ => _ = page.folded_table("Every host", overview(hosts)),
    }
    if hosts.len() <= MOST_SECTIONS {
        hosts.iter().for_each(|host| add_host(&mut page, host));
    }
    if hosts.len() > 1 {
        page.heading(format!("Summary of {} hosts", hosts.len()));
        for tally in &report.summary {
            let share = format!("Share of {}", tally.hosts);
            let mut table = Table::new([&*tally.title, "Hosts", &share]);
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
    page
}

fn answer(hosts: &[Host]) -> Vec<String> {
    let scanned = Vec::from_iter(hosts.iter().filter(|host| host.error.is_none()));
    let count = |test: fn(&Host) -> bool| scanned.iter().filter(|host| test(host)).count();
    let (whole, failed) = (scanned.len(), hosts.len() - scanned.len());
    let to_change = count(|host| !host.findings.is_empty());
    let ready = count(|host| readiness(host) >= Some(Readiness::Retry));
    let certified = count(|host| {
        host.post_quantum
            .as_ref()
            .is_some_and(|found| found.certificate)
    });
    // Older results say nothing of it.
    let is_audited = count(|host| host.post_quantum.is_some()) > 0;
    let sentences = [
        (
            whole > 0,
            format!("Hosts with something to change: {to_change} of {whole}."),
        ),
        (
            is_audited,
            format!("Hosts that pick a post-quantum key exchange: {ready} of {whole}."),
        ),
        (
            is_audited,
            format!("Hosts with a post-quantum certificate: {certified} of {whole}."),
        ),
        (
            failed > 0,
            format!("Hosts that could not be scanned: {failed}."),
        ),
    ];
    let sentences = sentences.into_iter().filter(|sentence| sentence.0);
    sentences.map(|sentence| sentence.1).collect()
}

fn readiness(host: &Host) -> Option<Readiness> {
    host.post_quantum.as_ref().map(|found| found.key_exchange)
}

fn overview(hosts: &[Host]) -> Table {
    let mut table = Table::new([
        "Host",
        "Versions",
        "Post-quantum",
        "Expires",
        "Findings or error",
    ]);
    for host in hosts {
        let expiry = host
            .certificates
            .iter()
            .filter_map(|facts| day(&facts.not_after))
            .min();
        let findings = || join(host.findings.iter().map(|finding| finding.id));
        table.row([
            host.host.clone(),
            join(&host.versions),
            join(readiness(host)),
            join(expiry),
            host.error.clone().unwrap_or_else(findings),
        ]);
    }
    table
}

fn add_host(page: &mut Page, host: &Host) {
    page.heading(&host.host);
    if let Some(error) = &host.error {
        page.finding(Tone::Bad, "error", "The scan did not finish.", error);
    } else if host.findings.is_empty() {
        let detail = match host.post_quantum {
            Some(_) => "The versions, suites, groups and keys that it showed are sound.",
            None => "An older tls-lab made this scan, and checked less. Scan again.",
        };
        page.finding(Tone::Good, "ok", "No findings.", detail);
    }
    // A table, since a command must not be wrapped.
    let mut prices = Table::new(["Finding", "When", "Price the remedy with"]);
    for finding in &host.findings {
        let id = finding.id.name();
        page.finding(
            Tone::Bad,
            id,
            &format!("{}.", finding.message),
            &finding.remedy,
        );
        match (&finding.compare, &finding.compare_builtin) {
            (Some(own), Some(builtin)) => {
                prices.row([id, "now, on the lab's server", builtin]);
                prices.row(["", "once yours accepts both", own]);
            }
            (Some(own), None) => _ = prices.row([id, "now", own]),
            (None, _) => {}
        }
    }
    page.table(prices);
    if host.by_version.is_empty() {
        return;
    }
    page.table(facts(host));
    let mut certificates = Table::new(["Certificate", "Expires", "Chain", "Bytes", "Subject"]);
    for facts in &host.certificates {
        certificates.row([
            facts.key_type.to_string(),
            join(day(&facts.not_after)),
            facts.chain_certificates.to_string(),
            facts.chain_bytes.to_string(),
            facts.subject.clone(),
        ]);
    }
    let mut suites = Table::new(["Version", "Whose order", "Suite"]);
    for found in host.by_version.iter().rev() {
        let mut first = [found.version.to_string(), join(found.preference)];
        for suite in &found.suites {
            let [version, order] = std::mem::take(&mut first);
            suites.row([version, order, suite.to_string()]);
        }
    }
    page.table(certificates).table(suites);
}

fn facts(host: &Host) -> Table {
    let answer = |known: Option<bool>| join(known.map(|yes| if yes { "yes" } else { "no" }));
    let post_quantum = host.post_quantum.as_ref();
    let key_exchange =
        post_quantum.map(
            |found| match (found.key_exchange, found.retries_classical_share) {
                (Readiness::None, _) => "no",
                (Readiness::Offered, _) => "offered, but not preferred",
                (Readiness::Retry, _) => "preferred, at the cost of a retry",
                (Readiness::Preferred, false) => "preferred",
                (Readiness::Preferred, true) => "preferred; a client that guesses X25519 retries",
            },
        );
    let client_certificate = host.client_certificate.map(|found| match found {
        ClientCertificate::NotRequested => "not asked for",
        ClientCertificate::Requested => "asked for",
        ClientCertificate::Required => "required",
    });
    let http3 = match host.http3 {
        Some(true) => "yes",
        Some(false) => "no",
        None if host.error.is_none() && post_quantum.is_some() => "unknown: no handshake over UDP",
        None => "",
    };
    let rows = [
        ("Versions", join(&host.versions)),
        ("Key exchange groups", join(&host.groups)),
        ("Post-quantum key exchange", join(key_exchange)),
        (
            "Post-quantum certificate",
            answer(post_quantum.map(|found| found.certificate)),
        ),
        ("HTTP/3", http3.into()),
        ("DH parameter bits", join(&host.dh_bits)),
        ("Client certificate", join(client_certificate)),
        ("Reuses ephemeral keys", answer(host.reuses_ephemeral_keys)),
        ("Resumes sessions by ID", answer(host.resumption.id)),
        ("Resumes sessions by ticket", answer(host.resumption.ticket)),
        ("Resumes sessions in TLS 1.3", answer(host.resumption.tls13)),
    ];
    let mut table = Table::new(["Address".into(), join(&host.address)]);
    for (name, value) in rows.into_iter().filter(|(_, value)| !value.is_empty()) {
        table.row([name.into(), value]);
    }
    table
}

fn day(time: &Option<String>) -> Option<&str> {
    time.as_ref()?.split('T').next()
}
