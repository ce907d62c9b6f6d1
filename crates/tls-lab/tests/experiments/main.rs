//! `tls-lab study`, `compare`, `report`, `speed` and `anatomy`, run as a user runs them. The runs
//! are far too short to mean anything, so no test looks at how fast something was.

mod compare;
mod folders;
mod handshakes;
mod load;
mod network;
mod report;
mod servers;
mod study;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const LAB: &str = env!("CARGO_BIN_EXE_tls-lab");
const BRIEF: &str = "--repeats 2 --seconds 2ms";

struct Bench(TempDir);

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Bench {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    fn lab(&self, args: &str) -> Command {
        let mut command = Command::new(LAB);
        command
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .args(args.split_whitespace());
        command
    }

    #[track_caller]
    fn expect(&self, status: i32, args: &str) -> Ran {
        let output = self.lab(args).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let ran = Ran {
            status: output.status.code(),
            stdout,
            stderr,
        };
        assert_eq!(ran.status, Some(status), "{args}\n{}", ran.stderr);
        ran
    }

    /// Runs a command that must not start, and must say why.
    #[track_caller]
    fn refuses(&self, args: &str, cause: &str) {
        let stderr = self.expect(2, args).stderr;
        assert!(stderr.contains(cause), "{args}\n{stderr}");
    }
}

fn cells(results: &Value) -> &[Value] {
    results["cells"].as_array().unwrap()
}

#[track_caller]
fn cell<'a>(results: &'a Value, id: &str) -> &'a Value {
    cells(results)
        .iter()
        .find(|cell| cell["id"] == id)
        .expect(id)
}
