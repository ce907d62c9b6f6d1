//! Throwaway keys and certificates. They are kept on disk, so that an interrupted run does not
//! wait for them twice.

use std::fs;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use file_io::{Access, Existing, StagedFile};
use pki::{Certificate, ChainShape, Identity, Profile};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, Outcome, note};
use zeroize::Zeroizing;

use super::{Fallible, site};

/// From this size an RSA key takes long enough to be worth a word.
const SLOW_RSA_BITS: usize = 7680;

/// A leaf certificate and what is above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Chain {
    pub(crate) key: KeyType,
    pub(crate) root: KeyType,
    /// The key of a CA that stands between the leaf and the root.
    pub(crate) intermediate: Option<KeyType>,
    /// Room for this many certificate-transparency timestamps in the leaf.
    pub(crate) timestamps: u8,
    /// The least bytes of the certificates that are sent.
    pub(crate) padded_to: usize,
    pub(crate) for_client: bool,
    /// Its place among the user's chains, if it is the likeness of one.
    pub(crate) likeness_of: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Issued {
    pub(crate) identity: Arc<Identity>,
    pub(crate) roots: Vec<Certificate>,
    pub(super) identity_file: PathBuf,
    pub(super) root_file: PathBuf,
}

#[derive(Default)]
pub(crate) struct Keys {
    folder: PathBuf,
    keys: Vec<PrivateKey>,
    chains: Vec<(Chain, Issued)>,
    time_spent: Duration,
    users_chains: Vec<Vec<Certificate>>,
}

impl Chain {
    /// A server's certificate, signed by a root with the same type of key.
    pub(crate) fn server(key: KeyType) -> Self {
        Self {
            key,
            root: key,
            intermediate: None,
            timestamps: 0,
            padded_to: 0,
            likeness_of: None,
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

    /// As the web has them: an intermediate and two timestamps, all with the same type of key.
    pub(crate) fn web(key: KeyType) -> Self {
        Self {
            intermediate: Some(key),
            timestamps: 2,
            ..Self::server(key)
        }
    }

    /// Whether it is more than one small certificate.
    pub(crate) fn is_large(self) -> bool {
        self != Self::server(self.key) || self.key.is_post_quantum()
    }

    fn file_name(self) -> String {
        let role = if self.for_client { "client" } else { "server" };
        let levels = [self.key]
            .into_iter()
            .chain(self.intermediate)
            .chain([self.root]);
        let levels = Vec::from_iter(levels.map(|key| key.to_string())).join("-");
        match self.likeness_of {
            Some(place) => format!("likeness-{place}"),
            None => format!("{role}-{levels}-{}-{}", self.timestamps, self.padded_to),
        }
    }

    fn make(self) -> Fallible<(Certificate, Identity)> {
        let profile = match self.for_client {
            true => Profile::client("tls-lab client"),
            false => Profile::server(site::certified_names(self.intermediate.is_some())),
        };
        let leaf = ChainShape::new(self.key)
            .timestamps(self.timestamps.into())
            .padded_to(self.padded_to);
        let shape = self.intermediate.map_or(leaf, |key| leaf.intermediate(key));
        let issued = shape.root(self.root).issue(&profile)?;
        Ok((issued.root, issued.identity))
    }
}

/// The user's certificates, with a throwaway key in the first. They keep their size and compress
/// alike, and the user's own key is never needed. The leaf's signature no longer holds.
fn likeness(certificates: &[Certificate], key_type: KeyType) -> Fallible<(Certificate, Identity)> {
    let key = PrivateKey::generate(key_type)?;
    let (old, new) = (
        certificates[0].public_key()?.to_spki_der(),
        key.public_key().to_spki_der(),
    );
    let mut der = certificates[0].der().to_vec();
    let place = der
        .windows(old.len())
        .position(|bytes| bytes == old)
        .filter(|_| old.len() == new.len());
    let place = place.ok_or(
        "its key is written in an unusual way; give the chain's shape as key types instead",
    )?;
    der[place..][..new.len()].copy_from_slice(&new);
    let chain = [&[Certificate::from_der(&der)?], &certificates[1..]].concat();
    Ok((chain[chain.len() - 1].clone(), Identity::new(chain, key)?))
}

impl Keys {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self::default().kept_in(folder)
    }

    pub(crate) fn kept_in(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// A chain that looks like the user's on the wire. No client can verify it.
    pub(crate) fn imitate(&mut self, mut certificates: Vec<Certificate>) -> Result<Chain, String> {
        let leaf = certificates
            .iter()
            .position(|certificate| !certificate.is_ca())
            .unwrap_or(0);
        certificates
            .get_mut(..=leaf)
            .ok_or("it has no certificate")?
            .rotate_right(1);
        let key = certificates[0]
            .public_key()
            .map_err(|error| error.to_string())?
            .key_type();
        self.users_chains.push(certificates);
        Ok(Chain {
            likeness_of: Some(self.users_chains.len() - 1),
            ..Chain::server(key)
        })
    }

    pub(crate) fn issue(&mut self, chain: Chain) -> Result<Issued, Failure> {
        if let Some((_, issued)) = self.chains.iter().find(|(known, _)| *known == chain) {
            return Ok(issued.clone());
        }
        let name = chain.file_name();
        let identity_file = self.folder.join(format!("{name}.pem"));
        let root_file = self.folder.join(format!("{name}-root.pem"));
        let model = chain
            .likeness_of
            .map(|place| self.users_chains[place].clone());
        if model.is_some() || !identity_file.exists() {
            let make = || model.map_or_else(|| chain.make(), |model| likeness(&model, chain.key));
            let (root, identity) = self.timed(make).map_err(Failure::failed)?;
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

pub(super) fn write_privately(path: &Path, bytes: &[u8]) -> Outcome {
    let staged = StagedFile::new(path, bytes, Access::Private);
    staged
        .and_then(|file| file.commit(Existing::Replace))
        .map_err(Failure::failed)
}
