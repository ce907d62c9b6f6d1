//! `openssl speed`, the peer for small keys and binary curves.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use benches::Work;
use tls_suites::catalogue::{Curve, Group, KeyType};
use tool_support::warn;

pub(crate) struct OpenSsl {
    version: String,
    /// By algorithm, since one run of an RSA size times both signing and verifying.
    reports: HashMap<String, Option<String>>,
}

impl OpenSsl {
    pub(crate) fn find() -> Option<Self> {
        let Some(version) = run(&["version"]) else {
            warn("cannot run `openssl`, so its column stays empty; put it on the PATH");
            return None;
        };
        Some(Self {
            version: Vec::from_iter(version.split(' ').take(2)).join(" "),
            reports: HashMap::new(),
        })
    }

    pub(crate) fn version(&self) -> &str {
        &self.version
    }

    /// The time of one operation, if `openssl speed` has it.
    pub(crate) fn microseconds(&mut self, work: Work, time: Duration) -> Option<f64> {
        let (algorithm, column) = match work {
            Work::Agree(curve) => (ecdh_name(curve)?, 0),
            Work::Sign(key @ KeyType::Rsa(_)) => (key.to_string(), 0),
            Work::Verify(key @ KeyType::Rsa(_)) => (key.to_string(), 1),
            _ => return None,
        };
        let seconds = time.as_secs().max(1).to_string();
        let speed = |algorithm: &String| run(&["speed", "-mr", "-seconds", &seconds, algorithm]);
        let report = self.reports.entry(algorithm).or_insert_with_key(speed);
        Some(1e6 / rate(report.as_ref()?, column)?)
    }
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
