//! CPU time and memory at ten times the usual size.

use std::fs::{self, File};
use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};

use crate::Result;
use crate::process::{Process, Usage};
use crate::server::{Server, without_failure};
use crate::site::{PAGE, Site};

/// Ten times the work, with room for noise and for caches that no longer hold it. Quadratic growth
/// would be a hundred.
const MOST_GROWTH: f64 = 20.0;

type Work = fn(&Site, usize) -> Result<Usage>;

const KINDS: [(&str, usize, Work); 5] = [
    ("server's connections", 1000, |site, count| {
        Ok(connections(site, count)?[0])
    }),
    ("loadgen's connections", 1000, |site, count| {
        Ok(connections(site, count)?[1])
    }),
    ("URLs", 10_000, urls),
    ("files in a folder", 2000, files),
    ("hosts", 2000, hosts),
];

pub(crate) fn tenfold(site: &Site) -> Result<String> {
    let mut findings = Vec::new();
    for (name, usual, work) in KINDS {
        let (small, large) = (work(site, usual)?, work(site, 10 * usual)?);
        let time = large.cpu.div_duration_f64(small.cpu);
        let memory = large.peak_memory as f64 / small.peak_memory as f64;
        let finding = format!(
            "{} {name}: time {time:.1}×, memory {memory:.1}×",
            10 * usual
        );
        ensure!(time < MOST_GROWTH && memory < 10.0, "{finding}");
        findings.push(finding);
    }
    Ok(findings.join("; "))
}

/// What the server and loadgen use.
fn connections(site: &Site, count: usize) -> Result<[Usage; 2]> {
    let server = Server::start(site, "--handshake-timeout 60s --header-timeout 60s")?;
    let (url, fetches) = (server.url(PAGE), 3 * count);
    let load = format!("--parallel {count} --fetches {fetches} --keep-alive --timeout 60");
    let ended = Process::run(site, &format!("loadgen {url} --cacert ca.pem {load}"), 0)?;
    Ok([server.process.usage()?, ended.usage])
}

fn urls(site: &Site, count: usize) -> Result<Usage> {
    let server = Server::start(site, "")?;
    let lines = (0..count).map(|number| server.url(&format!("bytes/0?{number}\n")));
    site.write("urls.txt", String::from_iter(lines))?;
    let line = format!("loadgen --urls urls.txt --cacert ca.pem --keep-alive --fetches {count}");
    Ok(Process::run(site, &line, 0)?.usage)
}

fn files(site: &Site, count: usize) -> Result<Usage> {
    let folder = site.path(&format!("www/{count}"));
    fs::create_dir(&folder)?;
    let server = Server::start(site, "--listing")?;
    let mut plan = server.plan(site, "", count as u64 + 1)?;
    let mut urls = vec![server.url(&format!("{count}/")).parse()?];
    for number in 0..count {
        File::create(folder.join(number.to_string()))?;
        urls.push(server.url(&format!("{count}/{number}")).parse()?);
    }
    plan.workload = loadgen::Workload::InTurn(urls);
    plan.http.fetches_per_connection = u64::MAX;
    without_failure(&plan)?;
    server.process.usage()
}

/// One in a hundred answers. The rest are a port of ours that refuses.
fn hosts(site: &Site, count: usize) -> Result<Usage> {
    let server = Server::start(site, "")?;
    let refusing = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    refusing.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())?;
    let refusing_address = refusing.local_addr()?.as_socket().ok_or("no address")?;
    let rows = (0..count).map(|rank| match rank % 100 {
        0 => format!("{rank},{}\n", server.address),
        _ => format!("{rank},{refusing_address}\n"),
    });
    site.write("hosts.csv", String::from_iter(rows))?;
    let ended = Process::run(
        site,
        "tls-lab scan --hosts hosts.csv --rate 10000 --out scan",
        1,
    )?;
    let scanned = site.read_json("scan/results.json")?["hosts"]
        .as_array()
        .map(Vec::len);
    ensure!(scanned == Some(count), "{scanned:?} of {count} hosts");
    Ok(ended.usage)
}
