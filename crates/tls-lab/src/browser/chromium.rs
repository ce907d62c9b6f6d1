//! A headless Chromium with a profile and a trust store of its own, both thrown away afterwards.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use base64ct::{Base64, Encoding};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tempfile::TempDir;
use tls_suites::keys::SHA256;
use tool_support::{Failure, Outcome, printable};

use super::matrix::Matrix;

const NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
];
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
];
const LOG_FILE: &str = "log";

pub(super) fn find(chosen: Option<&Path>) -> Result<PathBuf, Failure> {
    let found = match chosen {
        Some(path) if path.is_file() => std::path::absolute(path).ok(),
        Some(name) => on_path(name),
        None => NAMES.iter().find_map(on_path),
    };
    found.ok_or_else(|| {
        let sought = chosen.map_or(NAMES.join(", "), |name| name.display().to_string());
        Failure::usage(format!(
            "cannot find a browser ({sought}); install Chromium, name it with --chromium, or \
             leave out --headless and open the page yourself"
        ))
    })
}

/// Dropping it ends the browser and all its helpers, as does the end of this process.
pub(super) struct Chromium {
    child: Child,
    watchdog: Child,
    home: TempDir,
    verifies_chains: bool,
}

impl Chromium {
    pub(super) fn start(
        program: &Path,
        url: &str,
        host: &str,
        matrix: &Matrix,
    ) -> Result<Self, Failure> {
        Self::spawn(program, url, host, matrix)
            .map_err(|error| Failure::usage(format!("cannot start {}: {error}", program.display())))
    }

    pub(super) fn verifies_chains(&self) -> bool {
        self.verifies_chains
    }

    pub(super) fn check_running(&mut self) -> Outcome {
        match self.child.try_wait() {
            Ok(Some(status)) => Err(self.failure(&format!("ended early ({status})"))),
            _ => Ok(()),
        }
    }

    pub(super) fn failure(&self, what: &str) -> Failure {
        let log = fs::read_to_string(self.home.path().join(LOG_FILE)).unwrap_or_default();
        let last = printable(log.lines().last().unwrap_or("nothing"));
        Failure::failed(format!(
            "the browser {what}; the last that it said was: {last}"
        ))
    }

    fn spawn(program: &Path, url: &str, host: &str, matrix: &Matrix) -> io::Result<Self> {
        let home = tempfile::tempdir()?;
        let verifies_chains = trust_roots(home.path(), matrix);
        let mut command = Command::new(program);
        command
            .args(FLAGS)
            .arg(format!("--user-data-dir={}/profile", home.path().display()))
            // It has no business with any other host.
            .arg(format!(
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}"
            ))
            .args((!verifies_chains).then(|| pinned_keys(matrix)))
            // Chromium refuses to start its sandbox as root.
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .arg(url);
        for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env_remove(name);
        }
        // Its input closes however this process ends, and then it ends the group that it leads.
        let watchdog = Command::new("sh")
            .args(["-c", "read -r _; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let child = command
            .envs([("HOME", home.path()), ("TMPDIR", home.path())])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(home.path().join(LOG_FILE))?)
            .process_group(Pid::from_child(&watchdog).as_raw_pid())
            .spawn()?;
        Ok(Self {
            child,
            watchdog,
            home,
            verifies_chains,
        })
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        let _ = (self.child.wait(), self.watchdog.wait());
    }
}

/// Puts the roots in an NSS database under `home`, where Chromium looks. False without `certutil`.
fn trust_roots(home: &Path, matrix: &Matrix) -> bool {
    let database = home.join(".pki/nssdb");
    let certutil = |args: &[&str], file: Option<&Path>| {
        let mut command = Command::new("certutil");
        command.arg("-d").arg(format!("sql:{}", database.display()));
        let output = command.args(args).args(file).output();
        output.is_ok_and(|output| output.status.success())
    };
    fs::create_dir_all(&database).is_ok()
        && certutil(&["-N", "--empty-password"], None)
        && matrix.roots.iter().all(|root| {
            let name = root.certificate().subject();
            certutil(
                &["-A", "-t", "C,,", "-n", &name, "-i"],
                Some(root.ca_path()),
            )
        })
}

/// The flag that accepts these servers' keys, and no others, without verifying a chain.
fn pinned_keys(matrix: &Matrix) -> String {
    let pin = |port: &super::matrix::Port| {
        let spki = port.identity.key().public_key().to_spki_der();
        Base64::encode_string(&SHA256.digest(&[&spki]))
    };
    let mut pins: Vec<String> = matrix.ports.iter().map(pin).collect();
    pins.dedup();
    format!("--ignore-certificate-errors-spki-list={}", pins.join(","))
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(&name));
    candidates.find(|candidate| candidate.is_file())
}
