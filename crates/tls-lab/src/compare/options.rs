//! The command line. Each of the [`Options`] is also a key of the TOML file.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use loadgen::{HttpVersion, Reuse};
use net_emulator::Network;
use tls_suites::catalogue::{Group, KeyType, Suite, Version};
use tool_support::parse_size;

use super::chains::ChainOption;
use super::gate::Limit;
use super::servers::ServerOption;
use crate::rig::{Delivery, Effort};

pub(super) const LARGEST_PAGE: u64 = 64 << 20;
pub(super) const MOST_REQUESTS: f64 = 1000.0;

const CHOICES: &str = "Choices, of which every combination is measured";
const WORKLOAD: &str = "Workload";
const BY_URL: &str = "By URL";

#[derive(clap::Args)]
#[command(
    after_help = "By default it measures until each change is known to 2%, for at most 50 s or, with many choices, 2 s for each thing measured."
)]
pub(crate) struct Args {
    /// Read the matrix from a TOML file whose keys are these flags' names; flags win
    #[arg(long, value_name = "FILE", visible_alias = "matrix")]
    pub(super) config: Option<PathBuf>,
    /// Write report.html, results.json and results.csv here; an unfinished run in it goes on
    #[arg(long, value_name = "DIR", default_value = "tls-lab-compare")]
    pub(super) out: PathBuf,
    /// Start again, even if DIR holds an unfinished run
    #[arg(long)]
    pub(super) fresh: bool,
    /// Also write the report as Markdown to this file, or to stdout for -
    #[arg(long, value_name = "FILE")]
    pub(super) markdown: Option<PathBuf>,
    #[command(flatten)]
    pub(super) delivery: Delivery,
    #[command(flatten)]
    pub(super) options: Options,
}

#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
pub(super) struct Options {
    /// Servers of yours that are running. {size} stands for the page size in bytes
    #[arg(value_name = "[NAME=]URL")]
    pub(super) url: Vec<String>,
    /// What the others are compared with, by its values: p256, or nginx,rsa2048 [default: the first value of each list]
    #[arg(long, value_name = "CHOICE")]
    pub(super) baseline: Option<String>,
    /// Exit with 1 if a choice changes this much from the baseline: 'server_cpu>+10%'
    #[arg(long, value_name = "LIMIT,...", value_delimiter = ',')]
    pub(super) fail_if: Vec<Limit>,
    /// Allow weak cryptography
    #[arg(long)]
    pub(super) legacy: bool,

    /// Servers to start: builtin, nginx, haproxy, caddy, or the path of a template [default: builtin]
    #[arg(long, value_name = "NAME[=PROGRAM],...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) server: Vec<ServerOption>,
    /// Types of the server's key [default: rsa2048,p256; by URL, the server's choice]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) key_type: Vec<KeyType>,
    /// Certificate chains: bare, web, INTERMEDIATE/ROOT as key types, or a file of yours [default: bare]
    #[arg(long, value_name = "CHAIN,...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) chain: Vec<ChainOption>,
    /// Key exchange groups [default: x25519]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) group: Vec<Group>,
    /// Protocol versions [default: 1.3, or what --suite needs]
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) tls: Vec<Version>,
    /// Cipher suites [default: AES-128-GCM; by URL, the server's choice]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = CHOICES)]
    pub(super) suite: Vec<Suite>,
    /// Versions of HTTP: 1.1, 2 or 3 [default: 1.1]
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',', value_parser = parse_http, help_heading = CHOICES)]
    pub(super) http: Vec<HttpVersion>,
    /// Whether clients show a certificate [default: off, or on with --cert]
    #[arg(long, value_name = "off,on", value_delimiter = ',', ignore_case = true, visible_alias = "client-certs", num_args = 0..=1, default_missing_value = "on", help_heading = CHOICES)]
    pub(super) client_cert: Vec<Switch>,
    /// Whether a resumed connection sends its request as early data [default: off]
    #[arg(long, value_name = "off,on", value_delimiter = ',', ignore_case = true, num_args = 0..=1, default_missing_value = "on", help_heading = CHOICES)]
    pub(super) early_data: Vec<Switch>,
    /// Whether certificates are compressed [default: off]
    #[arg(long, value_name = "off,on", value_delimiter = ',', ignore_case = true, num_args = 0..=1, default_missing_value = "on", help_heading = CHOICES)]
    pub(super) cert_compression: Vec<Switch>,

    /// Take the workload from an access log; the other flags replace parts of it
    #[arg(long, value_name = "ACCESS_LOG", help_heading = WORKLOAD)]
    pub(super) traffic: Option<PathBuf>,
    /// Shares of connections that resume: 0.66, 66%, 2/3, cart (2/3) or bank (7/8) [default: 0; with --early-data, 2/3]
    #[arg(long, value_name = "SHARE,...", value_delimiter = ',', help_heading = WORKLOAD)]
    pub(super) reuse: Vec<Reuse>,
    /// Page sizes, up to 64m [default: 30k]
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = parse_page_size, help_heading = WORKLOAD)]
    pub(super) size: Vec<u64>,
    /// Mean requests on a connection, from 1 to 1000 [default: 1]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = parse_requests, help_heading = WORKLOAD)]
    pub(super) requests_per_connection: Vec<f64>,
    /// Count the cores for this many requests a second [default: 10000]
    #[arg(long, value_name = "N", value_parser = parse_rate, help_heading = WORKLOAD)]
    pub(super) rate: Option<f64>,
    /// Connections at once [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000), help_heading = WORKLOAD)]
    pub(super) parallel: Option<u32>,
    #[arg(long, value_name = "NETWORK", help = format!("Also measure what users wait; repeat it for each network. {}", Network::HELP), help_heading = WORKLOAD)]
    pub(super) network: Vec<Network>,

    /// Verify your server against the CAs in this file
    #[arg(long, value_name = "FILE", help_heading = BY_URL)]
    pub(super) cacert: Option<PathBuf>,
    /// Accept any certificate from your server
    #[arg(long, help_heading = BY_URL)]
    pub(super) insecure: bool,
    /// The client's certificate
    #[arg(long, value_name = "FILE", help_heading = BY_URL)]
    pub(super) cert: Option<PathBuf>,
    /// Its key, if that is in another file
    #[arg(long, value_name = "FILE", help_heading = BY_URL)]
    pub(super) key: Option<PathBuf>,
    /// Read a server's CPU time from this process and its children
    #[arg(long, value_name = "[NAME=]PID,...", value_delimiter = ',', help_heading = BY_URL)]
    pub(super) server_pid: Vec<String>,
    /// Read it from process_cpu_seconds_total at this Prometheus endpoint; repeat it for each server
    #[arg(long, value_name = "[NAME=]URL", help_heading = BY_URL)]
    pub(super) server_metrics: Vec<String>,

    #[command(flatten)]
    pub(super) effort: Effort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Switch {
    #[value(alias = "false", alias = "no")]
    Off,
    #[value(alias = "true", alias = "yes")]
    On,
}

impl Options {
    /// The files that the comparison reads.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.traffic, &self.cacert, &self.cert, &self.key];
        (files.into_iter().filter_map(Option::as_deref))
            .chain(self.server.iter().filter_map(ServerOption::template))
            .chain(self.chain.iter().filter_map(ChainOption::file))
    }
}

pub(super) fn parse_http(text: &str) -> Result<HttpVersion, String> {
    match text.trim().to_lowercase().trim_start_matches("http/") {
        "1" | "1.1" => Ok(HttpVersion::Http11),
        "2" | "2.0" | "h2" => Ok(HttpVersion::Http2),
        "3" | "3.0" | "h3" => Ok(HttpVersion::Http3),
        _ => Err("the versions are 1.1, 2 and 3".into()),
    }
}

fn parse_page_size(text: &str) -> Result<u64, String> {
    let size = Some(parse_size(text)?).filter(|size| *size <= LARGEST_PAGE);
    size.ok_or_else(|| "a page is at most 64m".into())
}

fn parse_requests(text: &str) -> Result<f64, String> {
    let requests = text
        .trim()
        .parse()
        .ok()
        .filter(|n| (1.0..=MOST_REQUESTS).contains(n));
    requests.ok_or_else(|| "give from 1 to 1000 requests".into())
}

fn parse_rate(text: &str) -> Result<f64, String> {
    let rate = text
        .trim()
        .parse()
        .ok()
        .filter(|rate| (1.0..=1e9).contains(rate));
    rate.ok_or_else(|| "give from 1 to 1000000000 requests a second".into())
}
