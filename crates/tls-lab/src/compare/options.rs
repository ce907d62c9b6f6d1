//! The command line. Each of the [`Options`] is also a key of the TOML file.

use std::path::PathBuf;

use clap::ValueEnum;
use loadgen::Reuse;
use tls_suites::catalogue::{Group, KeyType, Suite, Version};
use tool_support::parse_size;

use crate::rig::{Delivery, Effort};

const LARGEST_PAGE: u64 = 64 << 20;

#[derive(clap::Args)]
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
    #[command(flatten)]
    pub(super) delivery: Delivery,
    #[command(flatten)]
    pub(super) options: Options,
}

#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
pub(super) struct Options {
    /// Your server, in place of ours. {size} stands for the page size in bytes
    pub(super) url: Option<String>,
    /// Types of the server's key [default: rsa2048,p256; by URL, the server's choice]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    pub(super) key_type: Vec<KeyType>,
    /// Key exchange groups [default: x25519]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) group: Vec<Group>,
    /// Protocol versions [default: 1.3, or what --suite needs]
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',')]
    pub(super) tls: Vec<Version>,
    /// Cipher suites [default: AES-128-GCM; by URL, the server's choice]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) suite: Vec<Suite>,
    /// Shares of connections that resume: 0.66, 66%, 2/3, cart or bank [default: 0]
    #[arg(long, value_name = "SHARE,...", value_delimiter = ',')]
    pub(super) reuse: Vec<Reuse>,
    /// Page sizes, up to 64m [default: 30k]
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = parse_page_size)]
    pub(super) size: Vec<u64>,
    /// Whether clients show a certificate [default: off, or on with --cert]
    #[arg(long, value_name = "off,on", value_delimiter = ',', ignore_case = true, visible_alias = "client-certs", num_args = 0..=1, default_missing_value = "on")]
    pub(super) client_cert: Vec<Switch>,
    /// Count the cores for this many fetches a second [default: 10000]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    pub(super) rate: Option<f64>,
    /// Connections at once [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(super) parallel: Option<u32>,
    #[command(flatten)]
    pub(super) effort: Effort,
    /// Allow weak cryptography
    #[arg(long)]
    pub(super) legacy: bool,
    /// Verify your server against the CAs in this file
    #[arg(long, value_name = "FILE", help_heading = "By URL")]
    pub(super) cacert: Option<PathBuf>,
    /// Accept any certificate from your server
    #[arg(long, help_heading = "By URL")]
    pub(super) insecure: bool,
    /// The client's certificate
    #[arg(long, value_name = "FILE", help_heading = "By URL")]
    pub(super) cert: Option<PathBuf>,
    /// Its key, if that is in another file
    #[arg(long, value_name = "FILE", help_heading = "By URL")]
    pub(super) key: Option<PathBuf>,
    /// Read the CPU time of this process and its children
    #[arg(long, value_name = "PID", help_heading = "By URL")]
    pub(super) server_pid: Option<u32>,
    /// Read the CPU time from process_cpu_seconds_total at this Prometheus endpoint
    #[arg(long, value_name = "URL", help_heading = "By URL")]
    pub(super) server_metrics: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Switch {
    #[value(alias = "false", alias = "no")]
    Off,
    #[value(alias = "true", alias = "yes")]
    On,
}

fn parse_page_size(text: &str) -> Result<u64, String> {
    let size = Some(parse_size(text)?).filter(|size| *size <= LARGEST_PAGE);
    size.ok_or_else(|| "a page is at most 64m".into())
}

fn parse_rate(text: &str) -> Result<f64, String> {
    let rate = text
        .trim()
        .parse()
        .ok()
        .filter(|rate| (1.0..=1e9).contains(rate));
    rate.ok_or_else(|| "give from 1 to 1000000000 fetches a second".into())
}
