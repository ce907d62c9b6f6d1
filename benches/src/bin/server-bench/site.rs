//! The files and certificates that every server gets.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use pki::{Authority, Profile};
use rustls::pki_types::CertificateDer;
use tempfile::TempDir;
use tls_suites::catalogue::KeyType;

use crate::Result;

pub(crate) const PAGE: &str = "page.html";
pub(crate) const PAGE_SIZE: usize = 30 * 1024;

pub(crate) struct Site {
    folder: TempDir,
    pub(crate) ca: CertificateDer<'static>,
}

impl Site {
    pub(crate) fn new() -> Result<Self> {
        let authority = Authority::new("Benchmark CA", KeyType::P256)?;
        let site = Self {
            folder: TempDir::new()?,
            ca: authority.certificate().der().clone(),
        };
        fs::create_dir(site.root())?;
        let text: Vec<u8> = (b'a'..=b'z').cycle().take(PAGE_SIZE).collect();
        fs::write(site.root().join(PAGE), text)?;
        // Started as root, h2o serves as `nobody`.
        for path in [site.path(""), site.root(), site.root().join(PAGE)] {
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        for key in [KeyType::P256, KeyType::Rsa(2048)] {
            let identity = authority.issue(&Profile::server(["localhost"]), key)?;
            fs::write(site.identity(key), identity.to_pem().as_bytes())?;
        }
        Ok(site)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.path("www")
    }

    /// A PEM file with a key and its certificate.
    pub(crate) fn identity(&self, key: KeyType) -> PathBuf {
        self.path(&format!("{key}.pem"))
    }
}
