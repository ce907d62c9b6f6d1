//! Programs that are killed, or lose their output or their peer.

use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::Result;
use crate::process::{Process, is_running, wait_until};
use crate::server::Server;
use crate::site::{PAGE, Site};

pub(crate) fn closed_stdout(site: &Site) -> Result<String> {
    let mut server = Server::start(site, "--access-log -")?;
    server.stdout = None;
    server.serves(site, 2000)?;
    let (url, address) = (server.url(PAGE), server.address);
    for (line, result) in [
        (
            format!("loadgen {url} --cacert ca.pem --fetches 100 --json l.json"),
            "l.json",
        ),
        (format!("tls-lab scan {address} --json s.json"), "s.json"),
        (
            "tls-lab speed x25519 --seconds 20ms --json p.json".into(),
            "p.json",
        ),
    ] {
        let mut process = Process::start(site, &line)?;
        drop(process.take_stdout()?);
        let code = process.finish()?.code;
        ensure!(matches!(code, Some(0 | 1)), "`{line}` ended with {code:?}");
        ensure!(site.read_json(result).is_ok(), "`{line}` saved nothing");
    }
    server.stop()?;
    Ok("the server serves on; loadgen and tls-lab still save their results".into())
}

pub(crate) fn killed_server(site: &Site) -> Result<String> {
    for load in [
        "--parallel 16",
        "--rate 500",
        "--parallel 8 --keep-alive --http 2",
    ] {
        let server = Server::start(site, "")?;
        let url = server.url(PAGE);
        let line = format!("loadgen {url} --cacert ca.pem {load} --seconds 2 --json r.json");
        let loadgen = Process::start(site, &line)?;
        wait_until("the load has begun", || {
            Ok(server.metric("responses_total{class=\"2xx\"}")? > 100)
        })?;
        drop(server);
        let (code, result) = (loadgen.finish()?.code, site.read_json("r.json")?);
        let counted = |kind: &str| result["fetches"][kind].as_u64() > Some(0);
        let is_reported = code == Some(1) && counted("ok") && counted("failed");
        ensure!(is_reported, "{load}: {code:?}, {}", result["fetches"]);
    }
    Ok("loadgen reports the fetches before and the failures after, and exits with 1".into())
}

pub(crate) fn killed_study(site: &Site) -> Result<String> {
    const STUDY: &str = "tls-lab study --quick --only reuse,today --out study";
    const RESULTS: &str = "study/results.json";
    let study = Process::start(site, STUDY)?;
    wait_until("some cells are measured", || {
        Ok(site
            .read_json(RESULTS)
            .is_ok_and(|saved| samples(&saved).len() > 10))
    })?;
    end_without_orphans(study, Signal::KILL)?;
    let before = samples(&site.read_json(RESULTS)?);

    Process::run(site, STUDY, 0)?;
    let results = site.read_json(RESULTS)?;
    let after = samples(&results);
    ensure!(before.len() < after.len(), "it was killed too late");
    ensure!(
        before.iter().all(|one| after.contains(one)),
        "samples were lost"
    );
    let is_done = results["complete"] == true && site.path("study/report.html").is_file();
    ensure!(is_done, "the study did not finish");
    Ok(format!(
        "{} of {} samples kept through SIGKILL",
        before.len(),
        after.len()
    ))
}

/// Each sample of server CPU time, with its cell.
fn samples(results: &Value) -> Vec<(Value, Value)> {
    let mut all = Vec::new();
    for cell in results["cells"].as_array().into_iter().flatten() {
        let values = cell["samples"]["server_cpu_us"].as_array();
        all.extend((values.into_iter().flatten()).map(|value| (cell["id"].clone(), value.clone())));
    }
    all
}

pub(crate) fn no_orphans(site: &Site) -> Result<String> {
    let mut children = 0;
    for line in [
        "loadgen --key-type p256 --seconds 60",
        "tls-lab compare --seconds 10 --fresh",
        "tls-lab browser --headless --rounds 1000",
    ] {
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            let mut process = Process::start(site, line)?;
            thread::sleep(Duration::from_secs(3));
            let has_child = !process.descendants().is_empty();
            ensure!(has_child, "`{line}` has no child: {}", process.stderr()?);
            children += end_without_orphans(process, signal)
                .map_err(|error| format!("`{line}` after {signal:?}: {error}"))?;
        }
    }
    Ok(format!(
        "{children} children ended with their parents, on SIGINT, SIGTERM and SIGKILL"
    ))
}

fn end_without_orphans(process: Process, signal: Signal) -> Result<usize> {
    let children = process.descendants();
    process.signal(signal)?;
    process.finish()?;
    wait_until("its children end", || {
        Ok(!children.iter().copied().any(is_running))
    })?;
    Ok(children.len())
}
