//! An `https-server` under trial.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::ChildStdout;

use loadgen::{Length, Plan, RunResult, Trust};
use rustix::process::Signal;

use crate::Result;
use crate::process::{Process, wait_until};
use crate::site::{PAGE, Site};

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: SocketAddr,
    /// Dropping it closes the server's stdout.
    pub(crate) stdout: Option<BufReader<ChildStdout>>,
    metrics: SocketAddr,
    idle_descriptors: usize,
}

impl Server {
    /// Serves the site with both its certificates, and `flags`.
    pub(crate) fn start(site: &Site, flags: &str) -> Result<Self> {
        let usual = "--root www --cert ecdsa.pem --cert rsa.pem --bench-pages --workers 2";
        Self::start_with_only(site, &format!("{usual} {flags}"))
    }

    pub(crate) fn start_with_only(site: &Site, flags: &str) -> Result<Self> {
        let line = format!("https-server --listen 0 --metrics 0 {flags}");
        let mut process = Process::start(site, &line)?;
        let mut stdout = BufReader::new(process.take_stdout()?);
        let mut next_address = || -> Option<SocketAddr> {
            let line = (&mut stdout).lines().next()?.ok()?;
            line.split('/').nth(2)?.parse().ok()
        };
        let (Some(address), Some(metrics)) = (next_address(), next_address()) else {
            return Err(format!("it did not start: {}", process.finish()?.stderr).into());
        };
        Ok(Self {
            idle_descriptors: process.descriptors()?,
            process,
            address,
            stdout: Some(stdout),
            metrics,
        })
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("https://{}/{path}", self.address)
    }

    pub(crate) fn plan(&self, site: &Site, path: &str, fetches: u64) -> Result<Plan> {
        let mut plan = Plan::new(self.url(path).parse()?);
        plan.length = Length::Fetches(fetches);
        plan.tls.trust = Trust::Roots(vec![site.ca.certificate().der().clone()]);
        Ok(plan)
    }

    /// Fetches the page `count` times, as an ordinary client.
    pub(crate) fn serves(&self, site: &Site, count: u64) -> Result<RunResult> {
        without_failure(&self.plan(site, PAGE, count)?)
    }

    pub(crate) fn metric(&self, series: &str) -> Result<u64> {
        let mut stream = TcpStream::connect(self.metrics)?;
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        let text = std::io::read_to_string(stream)?;
        let prefix = format!("https_server_{series} ");
        let value = text.lines().find_map(|line| line.strip_prefix(&prefix));
        Ok(value.ok_or(format!("no series {series}"))?.parse()?)
    }

    pub(crate) fn wait_until_idle(&self) -> Result<()> {
        wait_until("the server gives its descriptors back", || {
            Ok(self.process.descriptors()? <= self.idle_descriptors)
        })
    }

    /// Checks that it holds nothing any more and stops cleanly, and gives what it said.
    pub(crate) fn stop(self) -> Result<String> {
        self.wait_until_idle()?;
        self.process.signal(Signal::TERM)?;
        let ended = self.process.finish()?;
        ensure!(ended.code == Some(0), "it ended with {:?}", ended.code);
        Ok(ended.stderr)
    }
}

pub(crate) fn without_failure(plan: &Plan) -> Result<RunResult> {
    let result = loadgen::run(plan)?;
    let all_arrived = result.fetches.ok > 0 && result.fetches.ok == result.fetches.due;
    ensure!(
        all_arrived,
        "{:?}: {:?}",
        result.fetches,
        result.error_examples
    );
    Ok(result)
}
