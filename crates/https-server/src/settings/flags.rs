//! The command line. Each flag is also a key of the configuration file.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum, value_parser};
use http::{HeaderName, HeaderValue};
use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};
use tool_support::{parse_duration, parse_size};

use super::values::{
    parse_address, parse_file_name, parse_header, parse_header_size, parse_loopback_address,
    parse_timeout,
};

/// Serves files over HTTPS.
///
/// With no flags it serves a welcome page and /bytes/SIZE on https://localhost:8443, with a
/// certificate from a development CA.
#[derive(Clone, Debug, Parser)]
#[command(name = "https-server", version, args_override_self = true)]
#[allow(rustdoc::bare_urls, reason = "this is the text of --help")]
pub(crate) struct Flags {
    /// Serve HTTPS on this address: HOST:PORT, or PORT for loopback. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address, default_value = "127.0.0.1:8443")]
    pub(crate) listen: Vec<SocketAddr>,

    /// Serve the same content without TLS on this address. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub(crate) listen_plain: Vec<SocketAddr>,

    /// Redirect plain HTTP on this address to HTTPS. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub(crate) redirect_http: Vec<SocketAddr>,

    /// Read settings from a TOML file whose keys are these flags' names; flags win
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// Check the settings and the files they name, then exit
    #[arg(long)]
    pub(crate) check: bool,

    #[command(flatten)]
    pub(crate) content: ContentFlags,

    #[command(flatten)]
    pub(crate) tls: TlsFlags,

    #[command(flatten)]
    pub(crate) operation: OperationFlags,

    #[command(flatten)]
    pub(crate) limits: Limits,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Content")]
pub(crate) struct ContentFlags {
    /// Serve the files in this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) root: Option<PathBuf>,

    /// The files that stand for their folder, in order of preference
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = parse_file_name, default_value = "index.html,index.htm")]
    pub(crate) index: Vec<String>,

    /// List the folders that have no index file
    #[arg(long)]
    pub(crate) listing: bool,

    /// Send this file under the root with each 404
    #[arg(long, value_name = "PATH")]
    pub(crate) not_found: Option<String>,

    /// Answer unknown pages with the root's index file, for a single-page app
    #[arg(long)]
    pub(crate) spa: bool,

    /// Add a header to every response. Repeatable
    #[arg(long, value_name = "NAME: VALUE", value_parser = parse_header)]
    pub(crate) header: Vec<(HeaderName, HeaderValue)>,

    /// Serve /bytes/SIZE beside the files of --root
    #[arg(long)]
    pub(crate) bench_pages: bool,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "TLS")]
pub(crate) struct TlsFlags {
    /// A certificate chain, or a PEM or PKCS#12 file with both chain and key. Repeatable
    #[arg(long, value_name = "FILE")]
    pub(crate) cert: Vec<PathBuf>,

    /// The private key of the --cert before it
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Vec<PathBuf>,

    /// A file whose first line is the password of the keys
    #[arg(long, value_name = "FILE")]
    pub(crate) key_password_file: Option<PathBuf>,

    /// The key of the development certificate: a curve, ed25519, rsaBITS or dsaBITS
    /// [default: p256, or what --suite needs]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    pub(crate) key_type: Vec<KeyType>,

    /// Protocol versions [default: 1.2,1.3]
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',')]
    pub(crate) tls: Vec<Version>,

    /// Cipher suites in order of preference, by IANA or OpenSSL name
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) suite: Vec<Suite>,

    /// Key exchange groups: curves, x25519, X25519MLKEM768, ffdhe2048 and larger
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) group: Vec<Group>,

    /// Use a finite-field group of this size for DHE suites; 1024 needs --legacy
    #[arg(long, value_name = "BITS")]
    pub(crate) dh_bits: Option<usize>,

    /// Allow weak cryptography, for measurement and for old clients
    #[arg(long)]
    pub(crate) legacy: bool,

    /// rustls or classic [default: chosen by suite and version]
    #[arg(long, value_name = "ENGINE")]
    pub(crate) engine: Option<Engine>,

    /// Ask clients for a certificate issued by a CA in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) client_ca: Option<PathBuf>,

    /// Whether a client may go without a certificate [default: required]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub(crate) client_auth: Option<ClientAuth>,

    /// How clients may resume a session
    #[arg(long, value_name = "MODE", ignore_case = true, default_value = "both")]
    pub(crate) resumption: Resumption,

    /// Seal tickets with the secret in this file, so that every server that has it resumes them
    #[arg(long, value_name = "FILE")]
    pub(crate) ticket_keys: Option<PathBuf>,

    /// Use each ephemeral key for this long instead of once, which weakens forward secrecy
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub(crate) ephemeral_reuse: Option<Duration>,

    /// Make single-use ephemeral keys ahead of need, in batches
    #[arg(long)]
    pub(crate) ephemeral_pool: bool,

    /// Offer HTTP/1 only
    #[arg(long)]
    pub(crate) no_http2: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ClientAuth {
    Required,
    Optional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Resumption {
    /// By ticket, or by session ID for clients without tickets
    Both,
    /// By ticket: the server stores nothing
    #[value(alias = "tickets")]
    Ticket,
    /// By session ID: the server stores each session
    #[value(alias = "ids")]
    Id,
    /// Every handshake is a full one
    #[value(alias = "none")]
    Off,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Operation")]
pub(crate) struct OperationFlags {
    /// Threads that serve connections [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) workers: Option<u16>,

    /// Run on these cores only
    #[arg(long, value_name = "CORE,...", value_delimiter = ',')]
    pub(crate) pin: Vec<usize>,

    /// Append a line for each request to this file, or to stdout for -
    #[arg(long, value_name = "FILE")]
    pub(crate) access_log: Option<PathBuf>,

    /// The form of the access log
    #[arg(
        long,
        value_name = "FORM",
        ignore_case = true,
        default_value = "combined"
    )]
    pub(crate) log_format: LogFormat,

    /// Serve /metrics and /health on this loopback address
    #[arg(long, value_name = "ADDR", value_parser = parse_loopback_address)]
    pub(crate) metrics: Option<SocketAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    Combined,
    Json,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// Time for a TLS handshake
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "10s")]
    pub(crate) handshake_timeout: Duration,

    /// Time for a request's headers
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "10s")]
    pub(crate) header_timeout: Duration,

    /// Time between requests
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "60s")]
    pub(crate) idle_timeout: Duration,

    /// Time that a response may make no progress
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "30s")]
    pub(crate) write_timeout: Duration,

    /// Time that responses get to finish when the server stops
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "30s")]
    pub(crate) drain_timeout: Duration,

    /// Size of a request's line and headers, 1k to 1m
    #[arg(long, value_name = "SIZE", value_parser = parse_header_size, default_value = "32k")]
    pub(crate) max_header_size: u32,

    /// Open connections; further ones are closed at once
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), default_value = "20000")]
    pub(crate) max_connections: u32,

    /// Concurrent streams of one HTTP/2 connection
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000), default_value = "100")]
    pub(crate) max_streams: u32,

    /// Memory for cached files; 0 turns the cache off
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "128m")]
    pub(crate) cache_size: u64,

    /// Sessions stored for resumption by ID
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000), default_value = "65536")]
    pub(crate) max_sessions: u32,

    /// The largest /bytes/SIZE
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "1g")]
    pub(crate) max_bytes: u64,
}
