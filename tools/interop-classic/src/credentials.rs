//! Certificates and the body, in memory for us and in files for the peers.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use pki::{Authority, Identity, Profile, Strength};
use tempfile::TempDir;
use tls_classic::TrustedRoots;
use tls_suites::catalogue::KeyType;

use crate::Result;
use crate::cases::Case;

const BODY_LEN: u32 = 70 * 1024;

pub(crate) struct Credentials {
    /// Holds all of this as files. The peers run in it.
    pub(crate) folder: PathBuf,
    pub(crate) roots: Arc<TrustedRoots>,
    pub(crate) server: Arc<Identity>,
    pub(crate) client: Arc<Identity>,
    pub(crate) body: Vec<u8>,
}

/// Makes the credentials for each pair of key types once.
pub(crate) struct Store {
    folder: TempDir,
    made: HashMap<(KeyType, KeyType), Credentials>,
}

impl Store {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            folder: tempfile::tempdir()?,
            made: HashMap::new(),
        })
    }

    pub(crate) fn credentials(&mut self, case: &Case) -> Result<&Credentials> {
        let (issuer, key) = (case.issuer(), case.key);
        Ok(match self.made.entry((issuer, key)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let folder = self.folder.path().join(format!("{issuer}-{key}"));
                entry.insert(issue(issuer, key, folder)?)
            }
        })
    }
}

fn issue(issuer: KeyType, key: KeyType, folder: PathBuf) -> Result<Credentials> {
    let authority = Authority::new("Interop CA", issuer)?;
    let credentials = Credentials {
        roots: TrustedRoots::new(vec![authority.certificate().clone()], Strength::Legacy).into(),
        server: authority
            .issue(&Profile::server(["localhost"]), key)?
            .into(),
        client: authority.issue(&Profile::client("client"), key)?.into(),
        // No two blocks are alike, so a record out of place shows.
        body: (0..BODY_LEN / 4)
            .flat_map(|index| index.wrapping_mul(0x9e37_79b9).to_be_bytes())
            .collect(),
        folder,
    };
    fs::create_dir_all(&credentials.folder)?;
    for (name, contents) in [
        ("ca.pem", authority.certificate().to_pem().as_bytes()),
        ("server.pem", credentials.server.to_pem().as_bytes()),
        ("client.pem", credentials.client.to_pem().as_bytes()),
        ("ca.key", &authority.key().to_pkcs8_der()),
        ("names", b"subjectAltName = DNS:localhost\n"),
        ("body", &credentials.body),
    ] {
        fs::write(credentials.folder.join(name), contents)?;
    }
    Ok(credentials)
}
