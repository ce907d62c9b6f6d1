//! The settings as types. Each field is a flag and a key of the configuration file, and its comment
//! is the text of `--help`.

#![allow(
    rustdoc::bare_urls,
    rustdoc::broken_intra_doc_links,
    reason = "the text of --help"
)]

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum, value_parser};
use http::{HeaderName, HeaderValue};
use tls_endpoint::{Compression, CompressionList, SuiteList};
use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};
use tool_support::{parse_duration, parse_size};

use super::values::{
    parse_address, parse_file_name, parse_header, parse_header_size, parse_timeout,
};
use super::{HostName, MediaType, PathHeader, Redirect};

const ABOUT: &str = "Serves files over HTTPS.

With no flags it serves a welcome page and /bytes/SIZE on https://localhost:8443, with a \
certificate from a development CA.";

/// Everything that a [`Server`](crate::Server) can be told. The default is that of the command with
/// no flags, and each field is the flag of the same name.
#[derive(Clone, Debug, Parser)]
#[command(name = "https-server", version, args_override_self = true)]
#[command(about = "Serves files over HTTPS", long_about = ABOUT)]
#[non_exhaustive]
pub struct Settings {
    /// Serve HTTPS on this address: HOST:PORT, or PORT for loopback. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address, default_value = "127.0.0.1:8443")]
    pub listen: Vec<SocketAddr>,

    /// Also serve HTTP/3, on the same port numbers over UDP
    #[arg(long)]
    pub http3: bool,

    /// Serve the same content without TLS on this address. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub listen_plain: Vec<SocketAddr>,

    /// Redirect plain HTTP on this address to HTTPS. Repeatable
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub redirect_http: Vec<SocketAddr>,

    /// Read settings and [[site]] tables from a TOML file whose keys are these flags' names; flags win
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// Check the settings and the files they name, then exit
    #[arg(long)]
    pub(crate) check: bool,

    /// What is served when there are no [`sites`](Self::sites).
    #[command(flatten)]
    pub content: ContentSettings,

    /// The certificates for every name that is not a site's.
    #[command(flatten)]
    pub credentials: Credentials,

    /// The handshakes on offer, for all sites.
    #[command(flatten)]
    pub tls: TlsSettings,

    /// Threads, the log and metrics.
    #[command(flatten)]
    pub operation: Operation,

    /// Times, counts and sizes.
    #[command(flatten)]
    pub limits: Limits,

    /// Content and certificates by host name. [`Settings::add_site`] starts one.
    #[arg(skip)]
    pub sites: Vec<Site>,

    /// What these were read from, to read the configuration file again.
    #[arg(skip)]
    pub(super) arguments: Vec<OsString>,
}

/// Host names with content and certificates of their own.
#[derive(Clone, Debug, Parser)]
#[non_exhaustive]
pub struct Site {
    /// Its names.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub hosts: Vec<HostName>,

    /// Whether it also answers to the names that no site has.
    #[arg(long)]
    pub default: bool,

    /// What it serves.
    #[command(flatten)]
    pub content: ContentSettings,

    /// Its certificates, and what it asks of its clients.
    #[command(flatten)]
    pub credentials: Credentials,
}

/// What is served, and with which headers.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Content")]
#[non_exhaustive]
pub struct ContentSettings {
    /// Serve the files in this folder
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,

    /// The files that stand for their folder, in order of preference
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = parse_file_name, default_value = "index.html,index.htm")]
    pub index: Vec<String>,

    /// List the folders that have no index file
    #[arg(long)]
    pub listing: bool,

    /// Send this file under the root with each 404
    #[arg(long, value_name = "PATH")]
    pub not_found: Option<String>,

    /// Answer unknown pages with the root's index file, for a single-page app
    #[arg(long)]
    pub spa: bool,

    /// Answer /about with about.html
    #[arg(long)]
    pub clean_urls: bool,

    /// Compress text with Brotli and gzip, once for each file
    #[arg(long)]
    pub compress: bool,

    /// Add a header to responses. Repeatable
    #[arg(long, value_name = "NAME: VALUE", value_parser = parse_header)]
    pub header: Vec<(HeaderName, HeaderValue)>,

    /// Add a header where a path matches: '/assets/* Cache-Control: max-age=31536000'. Repeatable
    #[arg(long, value_name = "PATTERN NAME: VALUE")]
    pub path_header: Vec<PathHeader>,

    /// Redirect the paths that match: '/old/* /new/*', with 301 or another status after it. Repeatable
    #[arg(long, value_name = "PATTERN TARGET")]
    pub redirect: Vec<Redirect>,

    /// Give files with an extension this type: gmi=text/gemini. Repeatable
    #[arg(long, value_name = "EXTENSION=TYPE")]
    pub media_type: Vec<MediaType>,

    /// Serve /bytes/SIZE beside the files of --root
    #[arg(long)]
    pub bench_pages: bool,
}

/// The certificates that a server shows, and those that it asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Args)]
#[command(next_help_heading = "Certificates")]
#[non_exhaustive]
pub struct Credentials {
    /// `--cert` and `--key`. With none, the development CA issues one.
    #[arg(skip)]
    pub certificates: Vec<CertificateFiles>,

    /// A certificate chain, or a PEM or PKCS#12 file with both chain and key. Repeatable
    #[arg(long, value_name = "FILE")]
    pub(super) cert: Vec<PathBuf>,

    /// The private key of the --cert before it
    #[arg(long, value_name = "FILE")]
    pub(super) key: Vec<PathBuf>,

    /// A file whose first line is the password of the keys
    #[arg(long, value_name = "FILE")]
    pub key_password_file: Option<PathBuf>,

    /// Ask clients for a certificate issued by a CA in this file
    #[arg(long, value_name = "FILE")]
    pub client_ca: Option<PathBuf>,

    /// Whether a client may go without a certificate [default: required]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub client_auth: Option<ClientAuth>,
}

/// A certificate chain and its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CertificateFiles {
    /// The chain, or a PEM or PKCS#12 file with both.
    pub cert: PathBuf,
    /// The key, unless it is in `cert`.
    pub key: Option<PathBuf>,
}

/// The handshakes on offer. An empty list stands for the safe default.
#[derive(Clone, Debug, PartialEq, Args)]
#[command(next_help_heading = "TLS")]
#[non_exhaustive]
pub struct TlsSettings {
    /// The key of the development certificate: a curve, ed25519, mldsa44, mldsa65, mldsa87, rsaBITS or dsaBITS
    /// [default: p256, or what --suite needs]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    pub key_type: Vec<KeyType>,

    /// Protocol versions [default: 1.2,1.3]
    #[arg(long, value_name = "VERSION,...", value_delimiter = ',')]
    pub tls: Vec<Version>,

    /// Cipher suites in order of preference, by IANA or OpenSSL name
    #[arg(id = "suite", long = "suite", value_name = "NAME,...")]
    pub(super) suite_lists: Vec<SuiteList>,

    /// Cipher suites in order of preference
    #[arg(skip)]
    pub suite: Vec<Suite>,

    /// Key exchange groups: curves, x25519, X25519MLKEM768, ffdhe2048 and larger
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub group: Vec<Group>,

    /// Use a finite-field group of this size for DHE suites; 1024 needs --legacy
    #[arg(long, value_name = "BITS")]
    pub dh_bits: Option<usize>,

    /// Allow weak cryptography, for measurement and for old clients
    #[arg(long)]
    pub legacy: bool,

    /// rustls or classic [default: chosen by suite and version]
    #[arg(long, value_name = "ENGINE")]
    pub engine: Option<Engine>,

    /// How clients may resume a session
    #[arg(long, value_name = "MODE", ignore_case = true, default_value = "both")]
    pub resumption: Resumption,

    /// Seal tickets with the secret in this file, so that every server that has it resumes them
    #[arg(long, value_name = "FILE")]
    pub ticket_keys: Option<PathBuf>,

    /// Use each ephemeral key for this long instead of once, which weakens forward secrecy
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub ephemeral_reuse: Option<Duration>,

    /// Make single-use ephemeral keys ahead of need, in batches
    #[arg(long)]
    pub ephemeral_pool: bool,

    /// Compress the certificates for clients that offer it: brotli, zlib, both in order, or off
    #[arg(
        id = "cert_compression",
        long = "cert-compression",
        value_name = "NAME,...",
        default_value = "brotli,zlib"
    )]
    pub(super) compression_lists: Vec<CompressionList>,

    /// How to compress the certificates, in order of preference
    #[arg(skip = Compression::ALL)]
    pub cert_compression: Vec<Compression>,

    /// Answer GET and HEAD requests that come with a resumed handshake, a round trip sooner
    #[arg(long)]
    pub early_data: bool,

    /// Offer only HTTP/1 over TCP
    #[arg(long)]
    pub no_http2: bool,
}

/// What a client CA means for clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum ClientAuth {
    /// No content without a certificate
    Required,
    /// A certificate may be missing, but not bad
    Optional,
    /// Ask for none, for a site that leaves out the top level's --client-ca
    Off,
}

/// Where sessions are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Resumption {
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

/// Threads, the log and metrics.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Operation")]
#[non_exhaustive]
pub struct Operation {
    /// Threads that serve connections [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub workers: Option<u16>,

    /// Run on these cores only
    #[arg(long, value_name = "CORE,...", value_delimiter = ',')]
    pub pin: Vec<usize>,

    /// Append a line for each request to this file, or to stdout for -
    #[arg(long, value_name = "FILE")]
    pub access_log: Option<PathBuf>,

    /// The form of the access log
    #[arg(
        long,
        value_name = "FORM",
        ignore_case = true,
        default_value = "combined"
    )]
    pub log_format: LogFormat,

    /// Serve /metrics and /health on this address, without TLS or a password
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub metrics: Option<SocketAddr>,

    /// Append logs even to a file that holds something else
    #[arg(long)]
    pub force: bool,
}

/// The form of the access log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    /// The combined format, followed by the handshake
    Combined,
    /// One object a line
    Json,
}

/// Times, counts and sizes.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Limits")]
#[non_exhaustive]
pub struct Limits {
    /// Time for a TLS handshake
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "10s")]
    pub handshake_timeout: Duration,

    /// Time for a request's headers
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "10s")]
    pub header_timeout: Duration,

    /// Time between requests
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "60s")]
    pub idle_timeout: Duration,

    /// Time that a response may make no progress
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, default_value = "30s")]
    pub write_timeout: Duration,

    /// Time that responses get to finish when the server stops
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "30s")]
    pub drain_timeout: Duration,

    /// Size of a request's line and headers, 1k to 1m
    #[arg(long, value_name = "SIZE", value_parser = parse_header_size, default_value = "32k")]
    pub max_header_size: u32,

    /// Open connections; past it, the address that has the most gives way
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), default_value = "20000")]
    pub max_connections: u32,

    /// Concurrent streams of one HTTP/2 or HTTP/3 connection
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000), default_value = "100")]
    pub max_streams: u32,

    /// Memory for all requests and responses under way; past it, the address that holds the most
    /// loses connections
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "256m")]
    pub max_buffered: u64,

    /// Memory for cached files; 0 turns the cache off
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "128m")]
    pub cache_size: u64,

    /// Sessions stored for resumption by ID
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000), default_value = "65536")]
    pub max_sessions: u32,

    /// The largest /bytes/SIZE
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "1g")]
    pub max_bytes: u64,
}
