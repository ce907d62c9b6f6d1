//! Keys and certificates, made by OpenSSL so that none of our code vouches for itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use interop::Result;
use test_kit::Peer::OpenSsl36;
use tls_suites::catalogue::{Group, KeyExchange, KeyType};

use crate::case::{Case, RSA};
use crate::peers::ask;

/// No two blocks are alike, so a record out of place shows.
pub(crate) fn body() -> Vec<u8> {
    let block = |index: u32| index.wrapping_mul(0x9e37_79b9).to_be_bytes();
    (0..70 * 1024 / 4).flat_map(block).collect()
}

pub(crate) struct Credentials(Mutex<PathBuf>);

impl Credentials {
    pub(crate) fn new(root: &Path) -> Self {
        Self(root.to_owned().into())
    }

    /// A folder as [`interop::configurations`] wants it, which has the file `body` too.
    pub(crate) fn of(&self, case: &Case) -> Result<PathBuf> {
        const CA: &str = "-subj /CN=interop-ca -keyout ca-key.pem -out ca.pem";
        const LEAF: &str = "-subj /CN=localhost -keyout key.pem -out cert.pem \
            -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=critical,CA:FALSE \
            -addext subjectAltName=DNS:localhost -addext extendedKeyUsage=serverAuth,clientAuth";
        let by_rsa = (case.suite).is_some_and(|suite| suite.key_exchange() == KeyExchange::EcdhRsa);
        let issuer = if by_rsa { RSA } else { case.key };
        let root = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = root.join(format!("{issuer}-{}", case.key));
        if folder.join("body").exists() {
            return Ok(folder);
        }
        fs::create_dir_all(&folder)?;
        let openssl = |line: String| ask(&OpenSsl36.path()?, &line, &folder);
        for (key, role) in [(issuer, CA), (case.key, LEAF)] {
            let algorithm = match key {
                KeyType::Ec(curve) => {
                    format!("ec -pkeyopt group:{}", Group::Ec(curve).openssl_name())
                }
                KeyType::Rsa(bits) => format!("rsa:{bits}"),
                KeyType::RsaPss(bits) => format!("rsa-pss -pkeyopt bits:{bits}"),
                KeyType::Dsa(bits) => {
                    let order = if bits == 1024 { 160 } else { 256 };
                    openssl(format!("dsaparam -out parameters {bits} {order}"))?;
                    "dsa:parameters".into()
                }
                KeyType::Ed25519 | KeyType::MlDsa(_) => key.to_string(),
            };
            openssl(format!(
                "req -x509 -days 2 -noenc -newkey {algorithm} {role}"
            ))?;
        }
        fs::write(folder.join("body"), body())?;
        Ok(folder)
    }
}
