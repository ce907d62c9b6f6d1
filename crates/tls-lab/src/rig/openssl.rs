//! Figures from the `openssl speed` on this machine.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use tool_support::Failure;

use super::Sample;
use crate::results::{Implementation, Label, Metric};

const PATIENCE: Duration = Duration::from_secs(60);

/// An `openssl` program.
#[derive(Clone, Debug)]
pub struct OpenSsl {
    program: OsString,
    version: String,
}

impl OpenSsl {
    /// The program that `OPENSSL` names, or else `openssl` on the path. LibreSSL is passed over,
    /// since its `speed` takes no time limit.
    pub fn find() -> Option<Self> {
        let program = std::env::var_os("OPENSSL").unwrap_or_else(|| "openssl".into());
        let output = Command::new(&program)
            .arg("version")
            .stdin(Stdio::null())
            .output()
            .ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text
            .split_whitespace()
            .take(2)
            .collect::<Vec<_>>()
            .join(" ");
        version
            .starts_with("OpenSSL")
            .then_some(Self { program, version })
    }

    /// Such as `OpenSSL 3.0.11`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The microseconds of the operation that `openssl speed NAME` does in this `place`. For RSA,
    /// 0 is the private one and 1 the public one. Builds leave algorithms out, which gives `None`.
    ///
    /// `beside` is called again and again for as long as OpenSSL works on that operation.
    pub fn speed(
        &self,
        name: &str,
        place: usize,
        seconds: u64,
        mut beside: impl FnMut(),
    ) -> Result<Option<f64>, Failure> {
        let mut child = Command::new(&self.program)
            .args(["speed", "-mr", "-seconds", &seconds.to_string(), name])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| Failure::failed(format!("cannot run openssl: {error}")))?;
        let (sender, receiver) = mpsc::channel();
        if let Some(pipe) = child.stderr.take() {
            let mut lines = BufReader::new(pipe).lines().map_while(Result::ok);
            thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        }
        // It prints a line as it starts on an operation, and another as it ends.
        let patience = PATIENCE + Duration::from_secs(seconds);
        let lines = std::iter::from_fn(|| receiver.recv_timeout(patience).ok());
        let start = lines.filter(|line| line.starts_with("+DT")).nth(place);
        let deadline = Instant::now() + patience;
        let time = start.and_then(|_| {
            loop {
                match receiver.try_recv() {
                    Err(TryRecvError::Empty) if Instant::now() < deadline => beside(),
                    line => break microseconds(&line.ok()?),
                }
            }
        });
        // It would go on to operations that we do not need. These fail only if it has ended.
        let _ = child.kill();
        let _ = child.wait();
        Ok(time)
    }

    pub(super) fn sample(&self, name: &str) -> Result<Sample, Failure> {
        let time = self.speed(name, 0, 1, || thread::sleep(Duration::from_millis(20)))?;
        let mut sample = Sample::of(time.map(|time| (Metric::Operation, time)));
        sample.labels.backend = Label::Is(Implementation::Other(self.version.clone()));
        Ok(sample)
    }
}

/// Reads `+R1:COUNT:BITS:SECONDS`.
fn microseconds(line: &str) -> Option<f64> {
    let mut fields = line.strip_prefix("+R")?.split(':');
    let count: f64 = fields.nth(1)?.parse().ok()?;
    let seconds: f64 = fields.next_back()?.trim().parse().ok()?;
    (count > 0.0 && seconds > 0.0).then(|| 1e6 * seconds / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_result_lines_are_read() {
        assert_eq!(microseconds("+R7:2000:160:0.50"), Some(250.0));
        assert_eq!(microseconds("+DTP:160::ecdh:1"), None);
        assert_eq!(microseconds("+R1:0:1024:1.00"), None);
    }

    #[test]
    #[ignore = "needs openssl"]
    fn openssl_gives_a_figure_for_what_it_has() {
        let openssl = OpenSsl::find().unwrap();
        assert!(openssl.sample("rsa2048").unwrap().values[&Metric::Operation] > 0.0);
        assert!(openssl.sample("no-such-thing").unwrap().values.is_empty());
    }
}
