//! Keys and certificates, made by OpenSSL so that none of our code vouches for itself.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use interop::Result;
use tls_suites::catalogue::{Group, KeyType};

use crate::process::Process;

pub(crate) struct Credentials {
    root: PathBuf,
    made: Mutex<HashMap<KeyType, PathBuf>>,
}

impl Credentials {
    pub(crate) fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            made: Mutex::default(),
        }
    }

    /// A folder as [`interop::Endpoint`] wants it, whose CA and leaf both have keys of this type.
    pub(crate) fn of(&self, key: KeyType) -> Result<PathBuf> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = made.get(&key) {
            return Ok(folder.clone());
        }
        let folder = self.root.join(key.to_string());
        issue(key, &folder)?;
        made.insert(key, folder.clone());
        Ok(folder)
    }
}

fn issue(key: KeyType, folder: &Path) -> Result {
    const CA: &str = "-subj /CN=interop-ca -keyout ca-key.pem -out ca.pem";
    const LEAF: &str = "-subj /CN=localhost -keyout key.pem -out cert.pem \
        -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=critical,CA:FALSE \
        -addext subjectAltName=DNS:localhost -addext extendedKeyUsage=serverAuth,clientAuth";
    let algorithm = match key {
        KeyType::Ec(curve) => format!("ec -pkeyopt group:{}", Group::Ec(curve).openssl_name()),
        KeyType::Rsa(bits) => format!("rsa:{bits}"),
        other => other.to_string(),
    };
    fs::create_dir_all(folder)?;
    for role in [CA, LEAF] {
        let arguments = format!("req -x509 -days 2 -noenc -newkey {algorithm} {role}");
        let mut command = Command::new("openssl");
        command.args(arguments.split(' ')).current_dir(folder);
        Process::start(command, "")?.finish()?;
    }
    Ok(())
}
