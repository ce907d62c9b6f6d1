//! A scratch folder in which a test runs programs as a user does.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Process, Ran};

/// These would make a program write elsewhere, or take itself for one shard of many.
const NOT_INHERITED: [&str; 4] = [
    "SSLKEYLOGFILE",
    "OMPI_COMM_WORLD_RANK",
    "SLURM_PROCID",
    "JOB_COMPLETION_INDEX",
];

/// The working folder and the data folder of one program under test. The last clone removes it.
///
/// A command line is split as [`words`] does. Whatever goes wrong is a panic.
#[derive(Clone)]
pub struct Desk {
    folder: Arc<TempDir>,
    program: OsString,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Desk {
    /// An empty folder for `program`.
    pub fn new(program: impl Into<OsString>) -> Self {
        let desk = Self {
            folder: Arc::new(TempDir::new().unwrap()),
            program: program.into(),
            variables: Vec::new(),
        };
        desk.with_variable("XDG_DATA_HOME", "data")
    }

    /// Makes `variable` name a file here, for every command.
    pub fn with_variable(mut self, variable: &'static str, name: &str) -> Self {
        self.variables.push((variable, self.path(name)));
        self
    }

    /// Where `name` is.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, and any folder that it needs.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A file's text.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// A file's JSON.
    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        self.read(name).parse().expect(name)
    }

    /// A file's permission bits.
    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().expect(name).permissions().mode() & 0o777
    }

    /// A command for the program, with no input.
    pub fn command(&self, line: &str) -> Command {
        self.command_for(&self.program, line)
    }

    /// The same for another program.
    pub fn command_for(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words(line)).current_dir(self.folder.path());
        command.envs(self.variables.clone()).stdin(Stdio::null());
        for variable in NOT_INHERITED {
            command.env_remove(variable);
        }
        command
    }

    /// Starts the program, with its output [logged](Process::logged).
    pub fn spawn(&self, line: &str) -> Process {
        Process::logged(&mut self.command(line)).unwrap()
    }

    /// Runs the program to its end.
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Runs the program, which must end with `status`.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> Ran {
        self.run(line).expect(status)
    }

    /// Runs the program, which must not start its work, and must give `cause` as the reason.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        self.expect(2, line).says(cause).prints_nothing();
    }

    /// The bytes that the program prints on its way to a successful end.
    #[track_caller]
    pub fn output(&self, line: &str) -> Vec<u8> {
        crate::run(&mut self.command(line)).expect(line)
    }

    /// The text that another program prints on its way to a successful end.
    #[track_caller]
    pub fn ask(&self, program: impl AsRef<OsStr>, line: &str) -> String {
        let output = crate::run(&mut self.command_for(program, line));
        String::from_utf8_lossy(&output.expect(line)).into()
    }

    /// The page that Chromium makes of the URL in `line`. It can reach only this machine.
    #[track_caller]
    pub fn chromium(&self, line: &str) -> String {
        let is_root = rustix::process::geteuid().is_root();
        let sandbox = if is_root { "--no-sandbox" } else { "" };
        let line = format!(
            "--headless --disable-gpu --no-first-run --disable-background-networking \
             --disable-component-update --disable-sync --no-proxy-server --user-data-dir=profile \
             --host-resolver-rules=MAP~*~^NOTFOUND,EXCLUDE~localhost,EXCLUDE~127.0.0.1 --dump-dom \
             {sandbox} {line}"
        );
        self.ask("chromium", &line)
    }
}

/// Splits at spaces; `~` stands for a space inside a word.
pub fn words(line: &str) -> impl Iterator<Item = String> {
    line.split_whitespace().map(|word| word.replace('~', " "))
}
