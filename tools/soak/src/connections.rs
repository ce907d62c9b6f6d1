//! Very many connections, slow ones and cut ones.

use std::io::{IoSlice, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use loadgen::{HttpVersion, Load};
use rustls::version::{TLS12, TLS13};
use socket2::SockRef;
use tls_endpoint::Connection;

use crate::process::wait_until;
use crate::server::{Server, without_failure};
use crate::site::{PAGE, Site};
use crate::{Result, client};

/// Version, suite, group, reuse, HTTP and path.
const MIX: [(&str, &str, &str, &str, HttpVersion, &str); 5] = {
    use HttpVersion::{Http2, Http10, Http11};
    [
        (
            "1.3",
            "TLS_AES_128_GCM_SHA256",
            "X25519MLKEM768",
            "2/3",
            Http11,
            PAGE,
        ),
        (
            "1.3",
            "TLS_CHACHA20_POLY1305_SHA256",
            "x25519",
            "0",
            Http2,
            "bytes/1k",
        ),
        (
            "1.3",
            "TLS_AES_256_GCM_SHA384",
            "p256",
            "7/8",
            Http11,
            "bytes/70k",
        ),
        (
            "1.2",
            "ECDHE-ECDSA-AES128-GCM-SHA256",
            "p256",
            "2/3",
            Http10,
            PAGE,
        ),
        (
            "1.2",
            "ECDHE-RSA-AES128-GCM-SHA256",
            "x25519",
            "7/8",
            Http11,
            "bytes/0",
        ),
    ]
};

pub(crate) fn million(site: &Site) -> Result<String> {
    const ROUNDS: u64 = 20;
    const EACH: u64 = 1_000_000 / ROUNDS / MIX.len() as u64;
    // A small session cache is full early, so that what grows later is a leak.
    let server = Server::start(site, "--access-log /dev/null --max-sessions 4096")?;
    let mut peaks = Vec::new();
    for round in 0..ROUNDS {
        for (version, suite, group, reuse, http, path) in MIX {
            let mut plan = server.plan(site, path, EACH)?;
            (plan.load, plan.reuse, plan.http.version) = (Load::Parallel(32), reuse.parse()?, http);
            plan.tls.versions = vec![version.parse()?];
            plan.tls.suites = vec![suite.parse()?];
            plan.tls.groups = vec![group.parse()?];
            plan.tls.session_ids_only = version == "1.2" && round % 2 == 0;
            without_failure(&plan)?;
        }
        server.wait_until_idle()?;
        peaks.push(server.process.usage()?.peak_memory as f64 / 1e6);
    }
    let (early, late) = (peaks[peaks.len() / 4 - 1], peaks[peaks.len() - 1]);
    let memory = format!("peak memory {early:.1} MB after a quarter, {late:.1} MB at the end");
    ensure!(late < early * 1.1 + 2.0, "{memory}");
    let counted = server.metric("connections_total")?;
    ensure!(counted == 1_000_000, "the server counted {counted}");
    server.stop()?;
    Ok(format!("{counted} connections, none failed; {memory}"))
}

pub(crate) fn slow_clients(site: &Site) -> Result<String> {
    const CLIENTS: u64 = 10_000;
    let limits = "--handshake-timeout 20s --header-timeout 20s --write-timeout 20s";
    let server = Server::start(site, limits)?;
    let config = client::config(site, &TLS13)?;
    let (mut unsecured, mut secured) = (Vec::new(), Vec::new());
    for number in 0..CLIENTS {
        let send = |text: &str| client::send(server.address, &config, text);
        match number % 100 {
            // Each of these fills the kernel's buffers, so they are few.
            0 => secured.push(send(&client::request("bytes/1g"))?),
            1..34 => secured.push(send("GET / HTTP/1.1\r\nHost: loc")?),
            kind => {
                let mut socket = client::socket(server.address)?;
                socket.write_all(if kind < 67 {
                    b"\x16\x03\x01\x02\0\x01"
                } else {
                    b""
                })?;
                unsecured.push(socket);
            }
        }
    }
    wait_until("all are connected at once", || {
        Ok(server.metric("connections_open")? == CLIENTS)
    })?;
    let ordinary = server.serves(site, 1000)?.first_response_ms;
    let still_open = server.metric("connections_open")?;
    ensure!(still_open >= CLIENTS, "only {still_open} were still open");
    let megabytes = server.process.usage()?.peak_memory / 1_000_000;
    // The clients stay, so it is the server's limits that must free its descriptors.
    server.stop()?;
    Ok(format!(
        "beside {CLIENTS} of them, first response p99 {:.1} ms, in {megabytes} MB; all timed out",
        ordinary.percentile(99.0)
    ))
}

pub(crate) fn cut_handshakes(site: &Site) -> Result<String> {
    let server = Server::start(site, "")?;
    let mut cuts = 0;
    for version in [&TLS12, &TLS13] {
        let config = client::config(site, version)?;
        cuts += cut_everywhere(server.address, || client::session(&config))?;
    }
    server.serves(site, 10)?;
    server.stop()?;

    for suite in ["AES128-SHA", "ECDHE-ECDSA-AES128-SHA"] {
        let server = Server::start(site, &format!("--legacy --suite {suite}"))?;
        let mut config =
            tls_classic::ClientConfig::new(Arc::new(tls_classic::AcceptAnyCertificate));
        config.suites = vec![suite.parse()?];
        let config = Arc::new(config);
        cuts += cut_everywhere(server.address, || {
            Ok(tls_classic::Connection::client(
                config.clone(),
                "localhost".try_into()?,
                None,
            )?)
        })?;
        let served = server.metric("responses_total{class=\"2xx\"}")?;
        ensure!(served > 0, "the uncut request was not answered");
        server.stop()?;
    }
    Ok(format!(
        "{cuts} cuts on both engines, after each byte, by FIN and by reset"
    ))
}

/// Ends a connection after each count of bytes up to a whole request, and counts the cuts.
fn cut_everywhere<S: Into<Connection>>(
    address: SocketAddr,
    start: impl Fn() -> Result<S>,
) -> Result<usize> {
    for allowance in 0..10_000 {
        for reset in [false, true] {
            let mut socket = client::socket(address)?;
            if reset {
                SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
            }
            if send_at_most(allowance, start()?.into(), &mut socket)? {
                return Ok(2 * allowance);
            }
        }
    }
    Err("the handshake never ended".into())
}

/// Says whether the handshake and a request fitted, and then waits for the response.
fn send_at_most(mut left: usize, mut session: Connection, socket: &mut TcpStream) -> Result<bool> {
    loop {
        let is_last = !session.is_handshaking();
        if is_last {
            session.write_plaintext(&[IoSlice::new(client::request(PAGE).as_bytes())])?;
        }
        let mut flight = Vec::new();
        while session.wants_write() {
            session.write_tls(&mut flight)?;
        }
        socket.write_all(&flight[..left.min(flight.len())])?;
        match left.checked_sub(flight.len()) {
            None | Some(0) => return Ok(false),
            Some(_) if is_last => return Ok(std::io::copy(socket, &mut std::io::sink())? > 0),
            Some(rest) => left = rest,
        }
        ensure!(session.read_tls(socket)? > 0, "the server hung up");
        session.process()?;
    }
}
