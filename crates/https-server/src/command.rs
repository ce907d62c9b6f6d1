//! The `https-server` command: what it prints, and what signals do.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tool_support::{Failure, note, warn};

use crate::server::Server;
use crate::settings::Settings;

/// The whole command.
pub fn main() -> ExitCode {
    // On `--help`, `--version` or a bad flag, this prints and exits.
    command_line().get_matches();
    let settings = Settings::from_args(std::env::args_os().skip(1));
    tool_support::exit_code(
        settings
            .map_err(Failure::from)
            .and_then(|settings| run(&settings)),
    )
}

/// The command line, for manual pages and completions.
pub fn command_line() -> clap::Command {
    Settings::command()
}

/// Serves until SIGTERM or SIGINT, and reloads on SIGHUP. With `--check` it only checks.
fn run(settings: &Settings) -> Result<(), Failure> {
    if settings.check {
        Server::check(settings)?.iter().for_each(warn);
        return tool_support::print("the settings are valid");
    }
    let no_signals = |error| Failure::usage(format!("cannot listen for signals: {error}"));
    let server = Server::start(settings)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .map_err(no_signals)?;
    let outcome = runtime.block_on(async {
        // Before the announcement, after which a supervisor may send one.
        let mut signals = Signals::new().map_err(no_signals)?;
        announce(&server, settings);
        while signals.next().await == Request::Reload {
            server.reload();
        }
        note("stopping; responses under way may finish, unless a second signal comes");
        let mut stopped = tokio::task::spawn_blocking(|| server.stop());
        loop {
            tokio::select! {
                _ = &mut stopped => return Ok(()),
                request = signals.next() => if request == Request::Stop {
                    return Err(Failure::failed("stopped before all responses had finished"));
                },
            }
        }
    });
    runtime.shutdown_background();
    outcome
}

#[derive(PartialEq, Eq)]
enum Request {
    Reload,
    Stop,
}

struct Signals {
    hangup: Signal,
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    fn new() -> io::Result<Self> {
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) -> Request {
        tokio::select! {
            _ = self.hangup.recv() => Request::Reload,
            _ = self.interrupt.recv() => Request::Stop,
            _ = self.terminate.recv() => Request::Stop,
        }
    }
}

fn announce(server: &Server, settings: &Settings) {
    server.warnings().iter().for_each(warn);
    let addresses = &server.addresses;
    let kinds = [
        ("listening on https://", &addresses.https, ""),
        ("serving without TLS on http://", &addresses.plain, ""),
        ("redirecting from http://", &addresses.redirect, ""),
        ("metrics on http://", &addresses.metrics, "/metrics"),
    ];
    let mut lines = Vec::new();
    for (before, addresses, after) in kinds {
        lines.extend((addresses.iter()).map(|address| format!("{before}{address}{after}")));
    }
    let host = settings
        .sites
        .iter()
        .flat_map(|site| &site.hosts)
        .find(|host| host.is_local());
    let host = host.map_or("localhost".to_owned(), |host| {
        host.to_string().replace('*', "www")
    });
    lines.extend(
        server
            .ca_path()
            .map(|ca| curl_line(ca, &host, server.addr())),
    );
    // Serving matters more than saying so.
    if let Err(failure) = tool_support::print(lines.join("\n")) {
        warn(failure);
    }
}

fn curl_line(ca: &Path, host: &str, address: SocketAddr) -> String {
    let (ip, port) = (address.ip(), address.port());
    let route = match ip.is_unspecified() || ip == std::net::Ipv4Addr::LOCALHOST {
        true => String::new(),
        // The certificate is for localhost, wherever the server listens.
        false => format!("--connect-to {} ", shell_word(&format!("::{address}"))),
    };
    let ca = shell_word(&ca.to_string_lossy());
    format!("curl --cacert {ca} {route}https://{host}:{port}/")
}

fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-:".contains(c);
    match text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
