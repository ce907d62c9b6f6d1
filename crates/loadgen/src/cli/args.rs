//! The command line.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{ArgGroup, Args, Parser, Subcommand};
use http::{HeaderName, HeaderValue, Method};
use net_emulator::Network;
use tls_endpoint::{CompressionList, SuiteList};
use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Version};
use tool_support::{parse_duration, parse_size};

use super::threshold::Threshold;
use super::values;
use crate::{HttpVersion, Reuse, Shard, Url};

const EXAMPLES: &str = "\
Examples:
  loadgen --reuse 0.66 --size 30k                  start a server and measure it
  loadgen https://host/ --rate 500 --reuse cart    an open loop at 2/3 reuse
  loadgen https://host/ --find-max 50ms            the highest rate with p99 under 50 ms
  loadgen -parallel 10 -seconds 10 urls.txt        http_load's command line and output

Exit status: 0 success; 1 a fetch or a threshold failed; 2 it could not start.";

/// An HTTPS load generator that holds a session-reuse ratio and says when its own figures cannot
/// be trusted. One fetch is a new connection, a handshake and a whole response.
#[derive(Parser)]
#[command(name = "loadgen", bin_name = "loadgen", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, allow_negative_numbers = true)]
pub(super) struct Command {
    #[command(subcommand)]
    pub(super) tool: Option<Tool>,
    #[command(flatten)]
    pub(super) run: RunArgs,
}

#[derive(Subcommand)]
pub(super) enum Tool {
    /// Compare two saved results
    Diff(DiffArgs),
    /// Join the saved results of a run's shards
    Merge {
        /// One result for each shard
        #[arg(required = true, value_name = "FILE")]
        results: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputArgs,
    },
}

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The result to compare against
    pub(super) before: PathBuf,
    /// The newer result
    pub(super) after: PathBuf,
    /// Exit with status 1 if a change passes this by more than the runs' own spread, such as
    /// 'server_cpu>+10%' or 'rate<-5%'. Other conditions apply to the newer result
    #[arg(long, value_name = "CONDITION")]
    pub(super) fail_if: Vec<Threshold>,
    /// Write the comparison as JSON; - is stdout
    #[arg(long, value_name = "FILE")]
    pub(super) json: Option<PathBuf>,
    /// Replace any file that --json names
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(Args)]
pub(super) struct RunArgs {
    /// What to fetch. Without it, loadgen uses an https-server on port 8443 or starts one
    pub(super) url: Option<String>,
    /// A file with one URL a line, fetched in turn
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    pub(super) urls: Option<PathBuf>,
    /// Pick each URL at random
    #[arg(long, conflicts_with = "page")]
    pub(super) random: bool,
    /// Fills {size} in the URL, or asks for /bytes/SIZE. A list runs each size
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = parse_size)]
    pub(super) size: Vec<u64>,
    /// Fetch whole pages: the URL and the resources in its HTML, or all of --urls
    #[arg(long)]
    pub(super) page: bool,
    /// Another host whose resources belong to the page
    #[arg(
        long,
        value_name = "HOST,...",
        value_delimiter = ',',
        requires = "page"
    )]
    pub(super) page_host: Vec<String>,
    #[command(flatten)]
    pub(super) load: LoadArgs,
    #[command(flatten)]
    pub(super) tls: TlsArgs,
    #[command(flatten)]
    pub(super) http: HttpArgs,
    #[command(flatten)]
    pub(super) network: NetworkArgs,
    #[command(flatten)]
    pub(super) machines: MachineArgs,
    #[command(flatten)]
    pub(super) output: OutputArgs,
}

impl RunArgs {
    /// Every file that the run reads.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let tls = &self.tls;
        let files = [
            &self.urls,
            &self.network.source_file,
            &tls.cacert,
            &tls.pin,
            &tls.cert,
            &tls.key,
            &tls.key_password_file,
            &tls.client_ca,
        ];
        files.into_iter().flatten()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Load", group = ArgGroup::new("open_loop").multiple(true))]
pub(super) struct LoadArgs {
    /// The share of connections that resume: 0.66, 66%, 2/3, cart (2/3) or bank (7/8)
    #[arg(long, value_name = "SHARE", default_value = "0")]
    pub(super) reuse: Reuse,
    /// Closed loop: N virtual clients, each fetching again when it is done [default: one
    /// user alone, and then 8]
    #[arg(long, value_name = "N", conflicts_with = "open_loop")]
    pub(super) parallel: Option<u32>,
    /// Open loop: this many fetches a second, whatever the server does
    #[arg(long, value_name = "RATE", group = "open_loop")]
    pub(super) rate: Option<f64>,
    /// Vary each gap of an open loop by up to 10%
    #[arg(long, requires = "open_loop")]
    pub(super) jitter: bool,
    /// Give an open loop Poisson arrivals
    #[arg(long, requires = "open_loop", conflicts_with = "jitter")]
    pub(super) poisson: bool,
    /// The most fetches in flight in an open loop [default: 4096]
    #[arg(long, value_name = "N", requires = "open_loop")]
    pub(super) max_parallel: Option<u32>,
    /// Find the highest rate with a first-response p99 under this, such as 50ms
    #[arg(long, value_name = "P99", group = "open_loop", value_parser = values::p99_limit)]
    #[arg(conflicts_with_all = ["fetches", "shard", "shards"])]
    pub(super) find_max: Option<Duration>,
    /// Stop after N fetches
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    pub(super) fetches: Option<u64>,
    /// Start no fetch after this time [default: 5s, or 2s a step of --find-max]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub(super) seconds: Option<Duration>,
    /// Unmeasured load before the run
    #[arg(long, alias = "warmup", value_name = "TIME", value_parser = parse_duration, default_value = "0")]
    pub(super) warm_up: Duration,
    /// The longest that one fetch may take [default: 10s, or 60s with --network]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub(super) timeout: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "TLS")]
pub(super) struct TlsArgs {
    /// Versions to offer [default: 1.3,1.2]
    #[arg(long = "tls", value_name = "VERSION,...", value_delimiter = ',')]
    pub(super) versions: Vec<Version>,
    /// Suites to offer, by IANA or OpenSSL name
    #[arg(long, value_name = "NAME,...")]
    pub(super) suite: Vec<SuiteList>,
    /// Key-exchange groups to offer
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) group: Vec<Group>,
    /// Signature schemes to offer, such as rsa_pss_rsae_sha256
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) signature_scheme: Vec<SignatureScheme>,
    /// The key of loadgen's own server, or the one that a URL's server must use: a curve, ed25519,
    /// rsaBITS, mldsa44, mldsa65, mldsa87 or dsaBITS
    #[arg(long, value_name = "TYPE")]
    pub(super) key_type: Option<KeyType>,
    /// rustls or classic [default: what the suite and version need]
    #[arg(long, value_name = "ENGINE")]
    pub(super) engine: Option<Engine>,
    /// Allow cryptography below today's safe minimum
    #[arg(long)]
    pub(super) legacy: bool,
    /// Trust only these CA certificates
    #[arg(long, value_name = "FILE", group = "trust")]
    pub(super) cacert: Option<PathBuf>,
    /// Accept only this certificate: a file, or its SHA-256 fingerprint in hex
    #[arg(long, value_name = "CERT", group = "trust")]
    pub(super) pin: Option<PathBuf>,
    /// Accept any certificate
    #[arg(long, group = "trust")]
    pub(super) insecure: bool,
    /// Verify nothing and keep one key share, to cost less than the server
    #[arg(long)]
    pub(super) light_client: bool,
    /// The client's certificate, with its key unless --key is given
    #[arg(long, value_name = "FILE")]
    pub(super) cert: Option<PathBuf>,
    /// The client's private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub(super) key: Option<PathBuf>,
    /// A file with the key's password
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub(super) key_password_file: Option<PathBuf>,
    /// Make loadgen's own server demand a client certificate from this CA
    #[arg(long, value_name = "FILE", requires = "cert", conflicts_with_all = ["url", "urls"])]
    pub(super) client_ca: Option<PathBuf>,
    /// The name to send and verify, in place of the URL's host
    #[arg(long, value_name = "NAME")]
    pub(super) sni: Option<String>,
    /// Up to TLS 1.2, resume by session ID and not by ticket
    #[arg(long)]
    pub(super) no_tickets: bool,
    /// Certificate compression to offer: brotli, zlib, both, or off
    #[arg(long, value_name = "KIND,...", default_value = "off")]
    pub(super) cert_compression: CompressionList,
    /// Send a resumed connection's first request as early data (0-RTT)
    #[arg(long)]
    pub(super) early_data: bool,
    /// Fetch from loadgen's own server without TLS, as a baseline
    #[arg(long, conflicts_with_all = ["url", "urls"])]
    pub(super) plain: bool,
}

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub(super) struct HttpArgs {
    /// 1.0, 1.1, 2 or 3
    #[arg(long = "http", value_name = "VERSION", value_parser = values::http_version, default_value = "1.1")]
    pub(super) http_version: HttpVersion,
    /// GET or HEAD
    #[arg(long, value_parser = values::method, default_value = "GET")]
    pub(super) method: Method,
    /// An extra header; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = values::header)]
    pub(super) header: Vec<(HeaderName, HeaderValue)>,
    /// Keep each connection for the whole run
    #[arg(long)]
    pub(super) keep_alive: bool,
    /// Make N fetches on each connection
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "keep_alive",
        default_value = "1"
    )]
    pub(super) requests_per_connection: u64,
    /// Fail a fetch whose body differs from the first from its URL
    #[arg(long)]
    pub(super) checksum: bool,
    /// Read each response at no more than this many bytes a second
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub(super) throttle: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub(super) struct NetworkArgs {
    #[arg(long = "network", value_name = "NETWORK", help = Network::HELP)]
    pub(super) emulated: Option<Network>,
    /// Connect to this address for every URL
    #[arg(long, value_name = "IP[:PORT]", value_parser = values::address, conflicts_with = "proxy")]
    pub(super) connect_to: Option<SocketAddr>,
    /// An address for a host name; may be repeated
    #[arg(long, value_name = "HOST:IP", value_parser = values::host_address)]
    pub(super) resolve: Vec<(String, IpAddr)>,
    /// Use a name's IPv6 address
    #[arg(long)]
    pub(super) ipv6: bool,
    /// Source addresses, used in turn
    #[arg(long, value_name = "IP,...", value_delimiter = ',', value_parser = values::ip)]
    pub(super) source: Vec<IpAddr>,
    /// A file with one source address a line
    #[arg(long, value_name = "FILE")]
    pub(super) source_file: Option<PathBuf>,
    /// An HTTP proxy
    #[arg(long, value_name = "HOST:PORT", value_parser = values::proxy)]
    pub(super) proxy: Option<Url>,
}

#[derive(Args)]
#[command(next_help_heading = "Machines")]
pub(super) struct MachineArgs {
    /// Measure the CPU time of this process and its children
    #[arg(long, value_name = "PID")]
    pub(super) server_pid: Option<u32>,
    /// Read the server's CPU time from this Prometheus endpoint
    #[arg(long, value_name = "URL", conflicts_with = "server_pid")]
    pub(super) server_metrics: Option<Url>,
    /// Client threads [default: one a core, or half of them beside loadgen's own server]
    #[arg(long, value_name = "N")]
    pub(super) threads: Option<usize>,
    /// Pin the client's threads to these cores, and its own server to the others
    #[arg(long, value_name = "CORE,...", value_delimiter = ',')]
    pub(super) cores: Vec<usize>,
    /// Run part I of N [default: from mpirun or srun]
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,
    /// The number of shards in a Kubernetes Indexed Job
    #[arg(long, value_name = "N", conflicts_with = "shard")]
    pub(super) shards: Option<u32>,
    /// Start at this time: seconds since 1970, or 2030-01-31T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = values::start_time)]
    pub(super) start_at: Option<SystemTime>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write the result as JSON; - is stdout, and {shard} is the shard's number
    #[arg(long, value_name = "FILE")]
    pub(super) json: Option<PathBuf>,
    /// Write the result as CSV, one row a run
    #[arg(long, value_name = "FILE")]
    pub(super) csv: Option<PathBuf>,
    /// Let --json and --csv replace a file that is not an earlier result of the same kind
    #[arg(long)]
    pub(super) force: bool,
    /// Exit with status 1 if this holds, such as 'p99>50ms', 'rate<1000' or 'invalid'
    #[arg(long, value_name = "CONDITION")]
    pub(super) fail_if: Vec<Threshold>,
    /// Print progress every 5 s even off a terminal
    #[arg(long)]
    pub(super) verbose: bool,
}
