//! `tls-lab scan`: the command line, the files and the report of `tls-scan`.

mod csv;
mod files;
mod page;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::ProgressBar;
use tls_scan::{Entry, FindingId, Host, Options, Report, Scanner, Target};
use tool_support::{Failure, Outcome};

use self::files::Files;
use crate::render::Page;

const MAX_LIST_BYTES: u64 = 64 << 20;

type Findings = &'static [FindingId];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Your servers, each as HOST, HOST:PORT or a URL
    #[arg(value_name = "HOST:PORT", required_unless_present = "hosts")]
    targets: Vec<Target>,
    /// Read hosts from a file of plain lines, URLs or `rank,host` rows
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Try www.HOST when HOST gives no TLS answer
    #[arg(long)]
    www: bool,
    /// Ask for this name instead of the host's own
    #[arg(long, value_name = "NAME")]
    sni: Option<Target>,
    /// Hosts to scan at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..=512))]
    parallel: u16,
    /// Connections a second to one address [default: 20, or 1000 on loopback]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    rate: Option<u32>,
    /// Time allowed for one connection
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_limit)]
    timeout: Duration,
    /// Time allowed for one host
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_limit)]
    host_timeout: Duration,
    /// Write the results as JSON; `-` is stdout
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one row for each host as CSV; `-` is stdout
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write the report as a web page; `-` is stdout
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write results.json, results.csv, summary.csv and report.html into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Exit with status 1 if a host has one of these findings, such as no_post_quantum, or `any`
    #[arg(long, value_name = "ID,...", value_delimiter = ',', value_parser = parse_findings)]
    fail_if: Vec<Findings>,
    /// Replace files that are not earlier outputs of the same kind
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let entries = entries(&args)?;
    let mut files = Files::claim(&args)?;
    tool_support::raise_descriptor_limit();
    let scanner = Scanner::new(Options {
        www: args.www,
        sni: args.sni,
        parallel: args.parallel.into(),
        rate: args.rate,
        timeout: args.timeout,
        host_timeout: args.host_timeout,
    });
    let progress = ProgressBar::new(entries.len() as u64);
    let (mut saved, mut next_save) = (0, Instant::now());
    let hosts = scanner.scan_all(&entries, |done| {
        progress.set_position(done.len() as u64);
        let started = Instant::now();
        if saved < done.len() && started >= next_save {
            // The last write reports a failure that lasts.
            let _ = progress
                .suspend(|| files.write(&Report::new(done.values().cloned().collect(), false)));
            // However long the list, saving takes a tenth of the time at most.
            (saved, next_save) = (done.len(), started + 10 * started.elapsed());
        }
    });
    progress.finish_and_clear();

    let report = Report::new(hosts, true);
    // Neither a closed pipe nor a full disk may cost the other its copy.
    let printed = match files.has_stdout() {
        true => Ok(()),
        false => tool_support::print(page::of(&report).to_text()),
    };
    files.write(&report).and(printed)?;
    verdict(&report.hosts, &args.fail_if.concat())
}

/// The page of saved results, if they are a scan's.
pub(crate) fn page_from_json(json: &str) -> Option<Result<Page, Failure>> {
    let report = serde_json::from_str(json).ok()?;
    Some(Ok(page::of(&report)))
}

fn entries(args: &Args) -> Result<Vec<Entry>, Failure> {
    let entry = |target: &Target| Entry {
        rank: None,
        text: target.to_string(),
    };
    let mut entries = Vec::from_iter(args.targets.iter().map(entry));
    if let Some(path) = &args.hosts {
        entries.extend(tls_scan::parse_list(&file_io::read_text(
            path,
            MAX_LIST_BYTES,
        )?));
        if entries.is_empty() {
            let path = path.display();
            return Err(Failure::usage(format!(
                "{path} lists no hosts; write one on each line"
            )));
        }
    }
    Ok(entries)
}

fn verdict(hosts: &[Host], fail_if: &[FindingId]) -> Outcome {
    let count = |what: String, test: &dyn Fn(&Host) -> bool| {
        let found = hosts.iter().filter(|host| test(host)).count();
        (found > 0).then(|| format!("{found} of {} hosts {what}", hosts.len()))
    };
    let forbidden = FindingId::ALL.iter().filter(|id| fail_if.contains(id));
    let reasons: Vec<_> = (count("could not be scanned".into(), &|host| host.error.is_some())
        .into_iter())
    .chain(forbidden.filter_map(|&id| count(format!("had {id}"), &|host| host.has_finding(id))))
    .collect();
    Failure::if_any(&reasons)
}

fn parse_findings(text: &str) -> Result<Findings, String> {
    let name = text.trim().to_lowercase().replace('-', "_");
    let one = FindingId::ALL.chunks(1).find(|id| id[0].name() == name);
    (one.or((name == "any").then_some(FindingId::ALL)))
        .ok_or_else(|| format!("use `any`, or some of: {}", join(FindingId::ALL)))
}

fn parse_limit(text: &str) -> Result<Duration, String> {
    let limit = tool_support::parse_duration(text)?;
    (!limit.is_zero())
        .then_some(limit)
        .ok_or_else(|| "give a time above zero".into())
}

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}
