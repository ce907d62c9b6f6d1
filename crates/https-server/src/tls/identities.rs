//! Certificates and client CAs, from their files or from the development CA.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use pki::{Certificate, DevelopmentCa, Identity, Profile};
use tls_endpoint::Choice;
use tls_suites::catalogue::{KeyExchange, KeyType};

use crate::error::{Error, ErrorKind};
use crate::settings::{CertificateFiles, Credentials};

/// What each file held when it last loaded.
#[derive(Default)]
pub(super) struct Loaded {
    pub(super) identities: HashMap<CertificateFiles, Identity>,
    client_cas: HashMap<PathBuf, Vec<Certificate>>,
}

/// One reading of the files, each once however many sites name it. A file that no longer loads
/// keeps its last good version, and holds back no other.
pub(super) struct Reading<'a> {
    pub(super) earlier: &'a Loaded,
    pub(super) loaded: Loaded,
    pub(super) stale: Vec<Error>,
    pub(super) allows_weak: bool,
}

impl Reading<'_> {
    pub(super) fn identities(&mut self, credentials: &Credentials) -> Result<Vec<Identity>, Error> {
        // Read when first needed, and only once, as it may be a pipe.
        let password = std::cell::LazyCell::new(|| {
            tool_support::read_password(credentials.key_password_file.as_deref())
                .map_err(|failure| Error::file("key-password-file", failure))
        });
        let mut identities = Vec::new();
        for pair in &credentials.certificates {
            let load = || {
                let password = password.as_ref().map_err(Error::clone)?;
                load_pair(
                    pair,
                    password.as_ref().map(|text| text.as_str()),
                    self.allows_weak,
                )
            };
            identities.push(once(
                pair,
                &mut self.loaded.identities,
                &self.earlier.identities,
                &mut self.stale,
                load,
            )?);
        }
        Ok(identities)
    }

    pub(super) fn client_cas(&mut self, path: &Path) -> Result<Vec<Certificate>, Error> {
        let load = || pki::load_certificates(path).map_err(|error| Error::file("client-ca", error));
        once(
            &path.to_owned(),
            &mut self.loaded.client_cas,
            &self.earlier.client_cas,
            &mut self.stale,
            load,
        )
    }
}

fn once<K: Clone + Eq + Hash, V: Clone>(
    key: &K,
    loaded: &mut HashMap<K, V>,
    earlier: &HashMap<K, V>,
    stale: &mut Vec<Error>,
    load: impl FnOnce() -> Result<V, Error>,
) -> Result<V, Error> {
    if let Some(value) = loaded.get(key) {
        return Ok(value.clone());
    }
    let value = match (load(), earlier.get(key)) {
        (Err(error), Some(last_good)) => {
            stale.push(error);
            last_good.clone()
        }
        (outcome, _) => outcome?,
    };
    loaded.insert(key.clone(), value.clone());
    Ok(value)
}

fn load_pair(
    pair: &CertificateFiles,
    password: Option<&str>,
    allows_weak: bool,
) -> Result<Identity, Error> {
    let identity = Identity::load(&pair.cert, pair.key.as_deref(), password)
        .map_err(|error| Error::file("cert", error))?;
    match identity.legacy_reason() {
        Some(reason) if !allows_weak => Err(Error::file(
            "cert",
            format!(
                "{} is weak: {reason}; replace it, or add --legacy to use it anyway",
                pair.cert.display()
            ),
        )),
        _ => Ok(identity),
    }
}

/// Certificates for `localhost` and for `subdomains` of it, and the file of the CA that issued them.
pub(super) fn development(
    mut choice: Choice,
    subdomains: &[String],
) -> Result<(Vec<Identity>, PathBuf), Error> {
    if choice.key_types.is_empty() {
        choice.key_types = choice.default_key_types();
    }
    // Refuse a weak or impossible choice before any key is made for it.
    choice.offers().map_err(Error::settings)?;
    // These suites are named for the key that signed the certificate.
    let needs_rsa =
        (choice.suites.iter()).any(|suite| suite.key_exchange() == KeyExchange::EcdhRsa);
    let ca_key = match needs_rsa {
        true => KeyType::Rsa(2048),
        false => choice.key_types[0],
    };
    let unusable = |error| {
        Error::new(
            ErrorKind::File,
            format!("{error} (--cert needs no development CA)"),
        )
    };
    let ca = DevelopmentCa::open(ca_key).map_err(unusable)?;
    let hosts = || {
        ["localhost", "127.0.0.1", "::1"]
            .into_iter()
            .chain(subdomains.iter().map(String::as_str))
    };
    let issue = |&key: &KeyType| match subdomains {
        [] => ca.localhost(key),
        _ => ca.authority().issue(&Profile::server(hosts()), key),
    };
    let identities = choice.key_types.iter().map(issue).collect::<Result<_, _>>();
    Ok((identities.map_err(unusable)?, ca.ca_path().to_owned()))
}
