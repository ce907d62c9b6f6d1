//! `tls-lab scan`: which versions, suites, groups and keys a server accepts, and what to change.

mod render;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::ProgressBar;
use tls_scan::{Entry, Host, Options, Scanner, Target};
use tool_support::{Failure, Outcome, write_output};

use self::render::Report;

const MAX_LIST_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Your servers, each as HOST, HOST:PORT or a URL
    #[arg(value_name = "HOST:PORT", value_parser = Target::parse, required_unless_present = "hosts")]
    targets: Vec<Target>,
    /// Read hosts from a file of plain lines, URLs or `rank,host` rows
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Try www.HOST when HOST gives no TLS answer
    #[arg(long)]
    www: bool,
    /// Ask for this name instead of the host's own
    #[arg(long, value_name = "NAME", value_parser = Target::parse)]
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
}

pub(crate) fn run(args: Args) -> Outcome {
    let entries = entries(&args)?;
    let outputs = outputs(&args)?;
    tool_support::raise_descriptor_limit();
    let scanner = Scanner::new(Options {
        www: args.www,
        sni: args.sni.clone(),
        rate: args.rate,
        timeout: args.timeout,
        host_timeout: args.host_timeout,
    });
    let next = AtomicUsize::new(0);
    let hosts = thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; entries.len().min(args.parallel.into())] {
            let (scanner, entries, next) = (&scanner, &entries, &next);
            scope.spawn(move || {
                let index = || {
                    Some(next.fetch_add(1, Ordering::Relaxed))
                        .filter(|&index| index < entries.len())
                };
                std::iter::from_fn(index)
                    .try_for_each(|index| sender.send((index, scanner.scan(&entries[index]))).ok())
            });
        }
        collect(receiver, entries.len(), &outputs)
    });

    let report = Report::new(hosts.values().collect(), true);
    if !outputs.iter().any(Output::is_stdout) {
        tool_support::print(report.page().to_text())?;
    }
    // One file that cannot be written must not cost the others.
    let written: Vec<_> = outputs.iter().map(|output| output.write(&report)).collect();
    written.into_iter().collect::<Outcome>()?;
    match hosts.values().filter(|host| host.error.is_some()).count() {
        0 => Ok(()),
        failed => Err(Failure::failed(format!(
            "{failed} of {} hosts could not be scanned",
            hosts.len()
        ))),
    }
}

fn entries(args: &Args) -> Result<Vec<Entry>, Failure> {
    let mut entries: Vec<_> = (args.targets.iter())
        .map(|target| Entry {
            rank: None,
            text: target.to_string(),
        })
        .collect();
    if let Some(path) = &args.hosts {
        entries.extend(tls_scan::parse_list(&tool_support::read_text(
            path,
            MAX_LIST_BYTES,
        )?));
        if entries.is_empty() {
            return Err(Failure::usage(format!(
                "{} lists no hosts; write one on each line",
                path.display()
            )));
        }
    }
    Ok(entries)
}

/// Gathers results in the list's order, and keeps the files up to date while they come.
fn collect(
    results: Receiver<(usize, Host)>,
    total: usize,
    outputs: &[Output],
) -> BTreeMap<usize, Host> {
    let progress = ProgressBar::new(total as u64);
    let mut hosts = BTreeMap::new();
    let (mut saved, mut next_save) = (0, Instant::now());
    while hosts.len() < total {
        if saved < hosts.len() && Instant::now() >= next_save {
            let started = Instant::now();
            let report = Report::new(hosts.values().collect(), false);
            for output in outputs.iter().filter(|output| output.can_be_replaced()) {
                // The last write reports a failure that lasts.
                let _ = output.write(&report);
            }
            // However long the list, saving takes a tenth of the time at most.
            (saved, next_save) = (hosts.len(), started + 10 * started.elapsed());
        }
        match results.recv_timeout(Duration::from_millis(200)) {
            Ok((index, host)) => _ = hosts.insert(index, host),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        progress.set_position(hosts.len() as u64);
    }
    progress.finish_and_clear();
    hosts
}

struct Output(Format, PathBuf);

#[derive(Clone, Copy)]
enum Format {
    Json,
    Csv,
    SummaryCsv,
    Html,
}

impl Output {
    fn is_stdout(&self) -> bool {
        self.1 == Path::new("-")
    }

    fn can_be_replaced(&self) -> bool {
        !self.is_stdout() && (self.1.is_file() || !self.1.exists())
    }

    fn write(&self, report: &Report<'_>) -> Outcome {
        match self.0 {
            Format::Json => tool_support::write_json(&self.1, report),
            Format::Csv => write_output(&self.1, report.hosts_csv()?),
            Format::SummaryCsv => write_output(&self.1, report.summary_csv()?),
            Format::Html => write_output(&self.1, report.page().to_html()),
        }
    }
}

fn outputs(args: &Args) -> Result<Vec<Output>, Failure> {
    let named = [
        (Format::Json, &args.json),
        (Format::Csv, &args.csv),
        (Format::Html, &args.html),
    ];
    let mut outputs: Vec<_> = (named.into_iter())
        .filter_map(|(format, path)| Some(Output(format, path.clone()?)))
        .collect();
    if let Some(folder) = &args.out {
        std::fs::create_dir_all(folder).map_err(|error| {
            Failure::usage(format!("cannot make {}: {error}", folder.display()))
        })?;
        let files = [
            (Format::Json, "results.json"),
            (Format::Csv, "results.csv"),
            (Format::SummaryCsv, "summary.csv"),
            (Format::Html, "report.html"),
        ];
        outputs.extend(files.map(|(format, name)| Output(format, folder.join(name))));
    }
    for (index, Output(_, path)) in outputs.iter().enumerate() {
        if args.hosts.as_ref() == Some(path)
            || outputs[..index].iter().any(|other| other.1 == *path)
        {
            return Err(Failure::usage(format!(
                "{} is named twice; give each output its own file",
                path.display()
            )));
        }
        tool_support::check_writable(path)?;
    }
    Ok(outputs)
}

fn parse_limit(text: &str) -> Result<Duration, String> {
    let limit = tool_support::parse_duration(text)?;
    (!limit.is_zero())
        .then_some(limit)
        .ok_or_else(|| "give a time above zero".into())
}
