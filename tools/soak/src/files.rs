//! Files that change or fail under a running server.

use std::fs::File;
use std::io::Read;
use std::thread;
use std::time::Duration;

use loadgen::{Length, Trust};
use rustix::process::Signal;
use tls_suites::catalogue::KeyType;
use tls_suites::keys::SHA256;

use crate::process::wait_until;
use crate::server::{Server, without_failure};
use crate::site::{PAGE, Site};
use crate::{Result, client};

pub(crate) fn reloads(site: &Site) -> Result<String> {
    let server = Server::start(site, "--access-log access.log")?;
    let mut plan = server.plan(site, PAGE, 0)?;
    (plan.length, plan.reuse) = (Length::Time(Duration::from_secs(10)), "2/3".parse()?);
    let result = thread::scope(|scope| {
        let load = scope.spawn(|| without_failure(&plan));
        for turn in (0..).take_while(|_| !load.is_finished()) {
            match turn % 4 {
                0 => site.write("ecdsa.pem", "-----BEGIN CERTIFICATE-----\n")?,
                _ => drop(site.issue("ecdsa.pem", KeyType::P256)?),
            }
            server.process.signal(Signal::HUP)?;
            thread::sleep(Duration::from_millis(25));
        }
        load.join().map_err(|_| "a thread panicked")?
    })?;
    let refused = result.handshakes.resumption_refused;
    ensure!(refused == 0, "{refused} sessions were lost");
    let good = server.metric("reloads_total{result=\"ok\"}")?;
    let bad = server.metric("reloads_total{result=\"failed\"}")?;
    ensure!(good > 10 && bad > 10, "{good} good and {bad} bad reloads");

    let last = site.issue("ecdsa.pem", KeyType::P256)?;
    let mut pinned = server.plan(site, PAGE, 1)?;
    pinned.tls.trust = Trust::Pinned(SHA256.digest(&[last.certificate().der()])[..].try_into()?);
    wait_until("the last certificate is served", || {
        Ok(loadgen::run(&pinned)?.fetches.ok == 1)
    })?;
    server.stop()?;
    let fetches = result.fetches.ok;
    Ok(format!(
        "{good} good and {bad} bad reloads in {fetches} fetches; no fetch or session lost"
    ))
}

pub(crate) fn changed_file(site: &Site) -> Result<String> {
    const LEN: usize = 64 << 20;
    let server = Server::start(site, "")?;
    site.write("www/big", vec![b'a'; LEN])?;
    let (mut download, mut body) = (client::get(server.address, site, "big")?, Vec::new());
    site.write("www/big", vec![b'b'; LEN / 2])?;
    download.read_to_end(&mut body)?;
    ensure!(body == vec![b'a'; LEN], "a replaced file arrived changed");

    let (mut download, mut body) = (client::get(server.address, site, "big")?, Vec::new());
    File::options()
        .write(true)
        .open(site.path("www/big"))?
        .set_len(1000)?;
    let ending = download.read_to_end(&mut body);
    ensure!(ending.is_err(), "a shortened file ended with close_notify");
    ensure!(
        body.iter().all(|&byte| byte == b'b'),
        "bytes from elsewhere"
    );
    server.serves(site, 10)?;
    server.stop()?;
    Ok("a replaced file arrives whole and old; a shortened one ends in an error".into())
}

pub(crate) fn full_disk(site: &Site) -> Result<String> {
    let server = Server::start(site, "--access-log /dev/full")?;
    let fetches = server.serves(site, 20_000)?.fetches.ok;
    wait_until("every lost line is counted", || {
        Ok(server.metric("log_lines_dropped_total")? == fetches)
    })?;
    let said = server.stop()?;
    let warnings = said.matches("No space left").count();
    ensure!((1..10).contains(&warnings), "it said: {said}");
    Ok(format!(
        "{fetches} fetches served, their lines counted as lost, {warnings} warning"
    ))
}
