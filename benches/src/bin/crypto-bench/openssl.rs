//! `openssl speed`, the peer for small keys and binary curves.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use benches::{Runner, Work};
use tls_suites::catalogue::{Curve, Group, KeyType};
use tool_support::{allowed_cores, pin_to_cores, warn};

use crate::measure;

pub(crate) struct OpenSsl {
    version: String,
}

impl OpenSsl {
    pub(crate) fn find() -> Option<Self> {
        let Some(version) = run(&["version"]) else {
            warn("cannot run `openssl`, so its column stays empty; put it on the PATH");
            return None;
        };
        Some(Self {
            version: Vec::from_iter(version.split(' ').take(2)).join(" "),
        })
    }

    pub(crate) fn version(&self) -> &str {
        &self.version
    }

    /// Our microseconds for one operation and OpenSSL's, if `openssl speed` has it.
    ///
    /// That program cannot be asked to take turns. So it shares a core with `ours`, and the
    /// scheduler deals them out.
    pub(crate) fn race(&self, work: Work, ours: &mut Runner, time: Duration) -> Option<(f64, f64)> {
        let (algorithm, column) = match work {
            Work::Agree(curve) => (ecdh_name(curve)?, 0),
            Work::Sign(key @ KeyType::Rsa(_)) => (key.to_string(), 0),
            Work::Verify(key @ KeyType::Rsa(_)) => (key.to_string(), 1),
            _ => return None,
        };
        let cores = allowed_cores();
        pin_to_cores(cores.get(..1)?).ok()?;
        let times = beside_speed(&algorithm, column, ours, time);
        pin_to_cores(&cores).ok()?;
        times
    }
}

/// Runs `ours` for just as long as `openssl speed` works on one column of its report.
fn beside_speed(
    algorithm: &str,
    column: usize,
    ours: &mut Runner,
    time: Duration,
) -> Option<(f64, f64)> {
    let seconds = time.as_secs().max(1).to_string();
    let mut command = Command::new("openssl");
    command.args(["speed", "-mr", "-seconds", &seconds, algorithm]);
    let mut speed = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .ok()?;
    // It prints a line as it starts on a column, and another as it ends.
    let mut progress = BufReader::new(speed.stderr.as_mut()?)
        .lines()
        .map_while(Result::ok);
    let start = progress
        .by_ref()
        .filter(|line| line.starts_with("+DT"))
        .nth(column);
    let ours = start.map(|_| {
        thread::scope(|scope| {
            let end = scope.spawn(|| progress.next());
            measure::mean_until(ours, || end.is_finished())
        })
    });
    let report = speed.wait_with_output().ok()?.stdout;
    Some((ours?, 1e6 / rate(str::from_utf8(&report).ok()?, column)?))
}

/// `ecdhp192` for P-192, `ecdhk163` for K-163, and so on.
fn ecdh_name(curve: Curve) -> Option<String> {
    let mut names = Group::Ec(curve).names();
    let nist = names.find_map(|name| name.strip_prefix("nist"));
    let name = nist.or((curve == Curve::Secp160r1).then_some("p160"))?;
    Some(format!("ecdh{name}"))
}

/// Reads operations a second from a line of the form `+F2:index:bits:rate:rate`.
fn rate(report: &str, column: usize) -> Option<f64> {
    let line = report.lines().find(|line| line.starts_with("+F"))?;
    let rate: f64 = line.split(':').nth(3 + column)?.parse().ok()?;
    (rate > 0.0).then_some(rate)
}

fn run(arguments: &[&str]) -> Option<String> {
    let output = Command::new("openssl").args(arguments).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    output.status.success().then_some(text)
}
