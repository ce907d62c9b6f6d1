//! Throwaway keys and certificates. They are kept on disk, so that an interrupted run does not
//! wait for them twice.

use std::fs;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pki::{Authority, Certificate, Identity, Profile};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, Outcome, note};
use zeroize::Zeroizing;

use super::site;

/// From this size an RSA key takes long enough to be worth a word.
const SLOW_RSA_BITS: usize = 7680;

/// A leaf certificate and what is above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chain {
    pub(crate) key: KeyType,
    pub(crate) root: KeyType,
    /// The key of a CA that stands between the leaf and the root.
    pub(crate) intermediate: Option<KeyType>,
    pub(crate) for_client: bool,
}

#[derive(Clone)]
pub(crate) struct Issued {
    pub(crate) identity: Arc<Identity>,
    pub(crate) roots: Vec<Certificate>,
    pub(super) identity_file: PathBuf,
    pub(super) root_file: PathBuf,
}

pub(crate) struct Keys {
    folder: PathBuf,
    keys: Vec<PrivateKey>,
    chains: Vec<(Chain, Issued)>,
    time_spent: Duration,
}

impl Chain {
    /// A server's certificate, signed by a root with the same type of key.
    pub(crate) fn server(key: KeyType) -> Self {
        Self {
            key,
            root: key,
            intermediate: None,
            for_client: false,
        }
    }

    /// The same for a client.
    pub(crate) fn client(key: KeyType) -> Self {
        Self {
            for_client: true,
            ..Self::server(key)
        }
    }

    fn make(self) -> Result<(Certificate, Identity), pki::Error> {
        let root = Authority::new("tls-lab root", self.root)?;
        let profile = match self.for_client {
            true => Profile::client("tls-lab client"),
            false => Profile::server(site::certified_names(self.intermediate.is_some())),
        };
        let identity = match self.intermediate {
            Some(key) => root
                .intermediate("tls-lab issuer", key)?
                .issue(&profile, self.key)?,
            None => root.issue(&profile, self.key)?,
        };
        Ok((root.certificate().clone(), identity))
    }
}

impl Keys {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            keys: Vec::new(),
            chains: Vec::new(),
            time_spent: Duration::ZERO,
        }
    }

    pub(crate) fn issue(&mut self, chain: Chain) -> Result<Issued, Failure> {
        if let Some((_, issued)) = self.chains.iter().find(|(known, _)| *known == chain) {
            return Ok(issued.clone());
        }
        let role = if chain.for_client { "client" } else { "server" };
        let length = 1 + usize::from(chain.intermediate.is_some());
        let name = format!("{role}-{}-{}-{length}", chain.key, chain.root);
        let identity_file = self.folder.join(format!("{name}.pem"));
        let root_file = self.folder.join(format!("{name}-root.pem"));
        if !identity_file.exists() {
            let (root, identity) = self.timed(|| chain.make()).map_err(Failure::failed)?;
            write_privately(&root_file, root.to_pem().as_bytes())?;
            write_privately(&identity_file, identity.to_pem().as_bytes())?;
        }
        let issued = Issued {
            identity: Arc::new(
                Identity::load(&identity_file, None, None).map_err(Failure::failed)?,
            ),
            roots: pki::load_certificates(&root_file).map_err(Failure::failed)?,
            identity_file,
            root_file,
        };
        self.chains.push((chain, issued.clone()));
        Ok(issued)
    }

    pub(super) fn key(&mut self, key_type: KeyType) -> Result<PrivateKey, Failure> {
        if let Some(key) = self.keys.iter().find(|key| key.key_type() == key_type) {
            return Ok(key.clone());
        }
        let path = self.folder.join(format!("{key_type}.der"));
        let saved = fs::read(&path).ok().map(Zeroizing::new);
        let key = match saved.and_then(|der| PrivateKey::from_der(&der).ok()) {
            Some(key) => key,
            None => self.generate(key_type, &path)?,
        };
        self.keys.push(key.clone());
        Ok(key)
    }

    /// The time spent making keys since the last call.
    pub(super) fn take_time_spent(&mut self) -> Duration {
        std::mem::take(&mut self.time_spent)
    }

    fn generate(&mut self, key_type: KeyType, path: &Path) -> Result<PrivateKey, Failure> {
        if matches!(key_type, KeyType::Rsa(SLOW_RSA_BITS..)) {
            let below_the_bar = if std::io::stderr().is_terminal() {
                "\n"
            } else {
                ""
            };
            note(format_args!(
                "{below_the_bar}making an {key_type} key, which may take minutes"
            ));
        }
        let key = self
            .timed(|| PrivateKey::generate(key_type))
            .map_err(Failure::failed)?;
        write_privately(path, &key.to_pkcs8_der())?;
        Ok(key)
    }

    fn timed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let made = work();
        self.time_spent += started.elapsed();
        made
    }
}

/// A temporary file is readable by its owner alone, and keeps that mode when it is renamed.
fn write_privately(path: &Path, bytes: &[u8]) -> Outcome {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.persist(path).map_err(|failed| failed.error)
    };
    write()
        .map(drop)
        .map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))
}
