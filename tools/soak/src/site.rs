//! A scratch folder with files to serve and certificates, in which the programs run.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use pki::{Authority, Identity, Profile};
use tempfile::TempDir;
use tls_suites::catalogue::KeyType;

use crate::Result;

pub(crate) const PAGE: &str = "page.html";
pub(crate) const PAGE_LEN: usize = 30 * 1024;

pub(crate) struct Site {
    folder: TempDir,
    pub(crate) ca: Authority,
}

impl Site {
    pub(crate) fn new() -> Result<Self> {
        let site = Self {
            folder: TempDir::new()?,
            ca: Authority::new("Soak CA", KeyType::P256)?,
        };
        fs::create_dir(site.path("www"))?;
        site.write(&format!("www/{PAGE}"), vec![b'x'; PAGE_LEN])?;
        site.write("ca.pem", site.ca.certificate().to_pem())?;
        site.issue("ecdsa.pem", KeyType::P256)?;
        site.issue("rsa.pem", KeyType::Rsa(2048))?;
        Ok(site)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces the file in one step.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path("draft"), contents)?;
        Ok(fs::rename(self.path("draft"), self.path(name))?)
    }

    pub(crate) fn read_json(&self, name: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&fs::read(self.path(name))?)?)
    }

    /// Writes a new key with its certificate.
    pub(crate) fn issue(&self, name: &str, key: KeyType) -> Result<Identity> {
        let profile = Profile::server(["localhost", "127.0.0.1"]);
        let identity = self.ca.issue(&profile, key)?;
        self.write(name, identity.to_pem().as_bytes())?;
        Ok(identity)
    }

    /// A command line of one of our programs, split at spaces, with this folder as its home.
    pub(crate) fn command(&self, line: &str) -> Result<Command> {
        let mut words = line.split_whitespace();
        let program = env::current_exe()?.with_file_name(words.next().unwrap_or_default());
        let mut command = Command::new(program);
        command.args(words).current_dir(self.folder.path());
        command.envs(["HOME", "XDG_DATA_HOME", "TMPDIR"].map(|name| (name, self.folder.path())));
        Ok(command)
    }
}
