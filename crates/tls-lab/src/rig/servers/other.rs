//! Starts another maker's server from its template.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use tool_support::{Failure, printable, read_text};

use super::guard::Guarded;
use super::template::{CERTIFICATE, CLIENT_CA, CONFIGURATION, IDENTITY, KEY, Template};
use super::{Launch, Process, Running};
use crate::rig::Chain;
use crate::rig::keys::write_privately;
use crate::rig::site::Resource;

const START_TIME: Duration = Duration::from_secs(60);
const LOG: &str = "server.log";
const LONGEST_QUOTE: usize = 300;

pub(super) fn start(
    template: &Template,
    files: &[Resource],
    mut launch: Launch<'_>,
) -> Result<Running, Failure> {
    match attempt(template, files, &mut launch) {
        // Another program can take the port between our look and the server's.
        Err(failure) if failure.to_string().contains("already in use") => {
            attempt(template, files, &mut launch)
        }
        outcome => outcome,
    }
}

fn attempt(
    template: &Template,
    files: &[Resource],
    launch: &mut Launch<'_>,
) -> Result<Running, Failure> {
    let failed = |error: io::Error| Failure::failed(format!("cannot start the server: {error}"));
    let address = free_address(launch).map_err(failed)?;
    let folder = tempfile::tempdir_in(launch.work).map_err(failed)?.keep();
    let (configuration, server) = template.fill(launch.setup, address.port(), files)?;
    fs::write(folder.join(CONFIGURATION), &configuration).map_err(failed)?;
    write_keys(&folder, launch)?;

    let mut guard = launch.command(None)?;
    let log = File::create(folder.join(LOG)).map_err(failed)?;
    guard
        .stdout(log.try_clone().map_err(failed)?)
        .stderr(log)
        .current_dir(&folder);
    // Whatever it stores stays in its folder, and Go keeps to one worker.
    guard.envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, &folder)));
    guard.env("GOMAXPROCS", "1");
    let mut guarded = Guarded::spawn(guard, launch.core, &server).map_err(failed)?;

    let connect = || match launch.testbed {
        Some(testbed) => testbed.connect(address),
        None => TcpStream::connect(address),
    };
    let started = Instant::now();
    while connect().is_err() {
        if guarded.has_ended() {
            return Err(Failure::failed(format!(
                "it did not start: {}",
                complaint(&folder)
            )));
        }
        if started.elapsed() > START_TIME {
            return Err(Failure::failed(
                "it did not listen within a minute; it must stay in the foreground, on 127.0.0.1:{{ port }}",
            ));
        }
        sleep(Duration::from_millis(5));
    }
    Ok(Running::new(
        address,
        Process::Theirs(guarded),
        configuration,
    ))
}

fn free_address(launch: &Launch<'_>) -> io::Result<SocketAddr> {
    let listener = match launch.testbed {
        Some(testbed) => testbed.tcp_listener()?,
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
    };
    listener.local_addr()
}

fn write_keys(folder: &Path, launch: &mut Launch<'_>) -> Result<(), Failure> {
    let chain = launch.setup.server_chain()?;
    let identity = launch.keys.issue(chain)?.identity;
    let certificates: String = identity
        .chain()
        .iter()
        .map(pki::Certificate::to_pem)
        .collect();
    write_privately(&folder.join(CERTIFICATE), certificates.as_bytes())?;
    for name in [KEY, IDENTITY] {
        write_privately(&folder.join(name), identity.to_pem().as_bytes())?;
    }
    if launch.setup.client_certificate {
        let roots = launch.keys.issue(Chain::client(chain.key))?.roots;
        let roots: String = roots.iter().map(pki::Certificate::to_pem).collect();
        write_privately(&folder.join(CLIENT_CA), roots.as_bytes())?;
    }
    Ok(())
}

/// The first line of its log that sounds fatal, or else the last.
fn complaint(folder: &Path) -> String {
    let log = read_text(folder.join(LOG), 1 << 20).unwrap_or_default();
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_fatal = |line: &&str| {
        ["[emerg]", "[ALERT]", "Error"]
            .iter()
            .any(|mark| line.contains(mark))
    };
    let line = lines
        .clone()
        .find(is_fatal)
        .or(lines.next_back())
        .unwrap_or("it said nothing");
    // nginx starts with the time and its process id.
    let line = line.split_once("#0: ").map_or(line, |(_, rest)| rest);
    printable(&line.chars().take(LONGEST_QUOTE).collect::<String>())
}
