//! A private key with its certificate chain.

use std::path::Path;
use std::time::SystemTime;

use rustls::pki_types::CertificateDer;
use rustls::sign::CertifiedKey;
use tls_suites::keys::PrivateKey;
use zeroize::Zeroizing;

use crate::formats::pfx;
use crate::{Bundle, Certificate, Error, KeyUse, names, pem, verify};

const MAX_CHAIN_LEN: usize = 16;

/// A private key and the chain that certifies it, leaf first.
#[derive(Clone, Debug)]
pub struct Identity {
    pub(crate) chain: Vec<Certificate>,
    pub(crate) key: PrivateKey,
    warnings: Vec<String>,
}

impl Identity {
    /// Loads a chain and its key, in any form that [`Bundle`] reads.
    ///
    /// Without `key`, the file `cert` holds both. The checks are those of [`Self::new`].
    pub fn load(cert: &Path, key: Option<&Path>, password: Option<&str>) -> Result<Self, Error> {
        let identity = load_pair(cert, key, password)?;
        identity.checked().map_err(|e| e.in_file(cert))
    }

    /// Finds the certificate of `key` and puts its issuers in order after it.
    ///
    /// It is an error if that certificate is out of date, or is a CA's that names no host.
    pub fn new(certificates: Vec<Certificate>, key: PrivateKey) -> Result<Self, Error> {
        pair(&certificates, &[key])?.checked()
    }

    /// The leaf certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.chain[0]
    }

    /// The leaf, then its issuers.
    pub fn chain(&self) -> &[Certificate] {
        &self.chain
    }

    /// The chain as TLS sends it.
    pub fn chain_der(&self) -> Vec<CertificateDer<'static>> {
        self.chain.iter().map(|c| c.der().clone()).collect()
    }

    /// The private key.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// The chain and key as rustls uses them.
    pub fn certified_key(&self) -> Result<CertifiedKey, Error> {
        if let PrivateKey::Dsa(_) = self.key {
            let message = "rustls cannot use a DSA key; choose a DHE_DSS suite or another key";
            return Err(Error::Unsupported(message.into()));
        }
        Ok(CertifiedKey::new(self.chain_der(), self.key.signing_key()))
    }

    /// The unencrypted key and then the chain.
    pub fn to_pem(&self) -> Zeroizing<String> {
        let key = pem::encode("PRIVATE KEY", &self.key.to_pkcs8_der());
        let chain: String = self.chain.iter().map(Certificate::to_pem).collect();
        [key.as_str(), &chain].concat().into()
    }

    /// What some peers will object to. Show these to the user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Why a key or signature in the chain is below today's safe minimum, if one is.
    pub fn legacy_reason(&self) -> Option<String> {
        self.chain.iter().find_map(Certificate::legacy_reason)
    }

    fn checked(mut self) -> Result<Self, Error> {
        let (leaf, now) = (self.certificate().clone(), SystemTime::now());
        verify::check_validity(&leaf, now).map_err(|e| Error::Unusable(e.to_string()))?;
        if leaf.version() < 3 {
            self.warnings.push(format!(
                "{leaf} is of X.509 version {}, which browsers and rustls refuse; issue it again \
                 with a subjectAltName, for example with `tls-lab cert sign`",
                leaf.version()
            ));
        }
        if leaf.is_ca() {
            self.warnings.push(ca_as_leaf(&leaf)?);
        }
        let stale = self.chain[1..].iter();
        let stale = stale.filter_map(|issuer| verify::check_validity(issuer, now).err());
        self.warnings.extend(stale.map(|error| error.to_string()));
        Ok(self)
    }
}

impl Bundle {
    /// Writes PKCS#12 with AES-256 and SHA-256: a key with its chain, or certificates to trust.
    pub fn to_pkcs12(&self, password: &str) -> Result<Vec<u8>, Error> {
        self.require_certificates()?;
        if self.keys.is_empty() {
            return pfx::write(None, &self.certificates, password);
        }
        let pair = pair(&self.certificates, &self.keys)?;
        pfx::write(Some(&pair.key.to_pkcs8_der()), &pair.chain, password)
    }
}

/// Loads a key and its chain without judging what the certificate is good for.
pub(crate) fn load_pair(
    cert: &Path,
    key: Option<&Path>,
    password: Option<&str>,
) -> Result<Identity, Error> {
    let key_path = key.unwrap_or(cert);
    let in_cert = match key {
        Some(_) => Bundle::load_certificates(cert, password)?,
        None => Bundle::load(cert, password)?,
    };
    let certificates = in_cert.require_certificates();
    let certificates = certificates.map_err(|e| e.in_file(cert))?;
    let in_key = key.map(|path| Bundle::load(path, password)).transpose()?;
    let keys = in_key.as_ref().unwrap_or(&in_cert).require_keys();
    match (
        keys.and_then(|keys| pair(certificates, keys)),
        in_cert.warnings.first(),
    ) {
        // The key's own certificate is probably the one that was left out.
        (Err(Error::KeyMismatch(_)), Some(why)) => Err(Error::Malformed(why.clone()).in_file(cert)),
        (Err(error), _) => Err(error.in_file(key_path)),
        (Ok(mut identity), _) => {
            identity.warnings.extend_from_slice(&in_cert.warnings);
            Ok(identity)
        }
    }
}

/// Matches a key to a certificate. Neither list may be empty.
fn pair(certificates: &[Certificate], keys: &[PrivateKey]) -> Result<Identity, Error> {
    let mut pairs: Vec<_> = keys
        .iter()
        .filter_map(|key| Some((certificate_of(key, certificates)?, key)))
        .collect();
    if pairs.iter().any(|(leaf, _)| !leaf.is_ca()) {
        pairs.retain(|(leaf, _)| !leaf.is_ca());
    }
    pairs.dedup_by_key(|(leaf, _)| *leaf);
    let (leaf, key) = match pairs[..] {
        [only] => only,
        [] => return Err(mismatch(certificates, &keys[0])),
        [(first, _), (second, _), ..] => {
            return Err(Error::Unusable(format!(
                "it holds keys for both {first} and {second}; export the one you want to a \
                 file of its own"
            )));
        }
    };
    let chain = chain_from(leaf, certificates);
    let left_out = certificates.iter().filter(|c| !chain.contains(c));
    let warnings = left_out
        .take(MAX_CHAIN_LEN)
        .map(|stray| format!("{stray} is not part of the chain of {leaf}, so it is left out"))
        .collect();
    Ok(Identity {
        chain,
        key: key.clone(),
        warnings,
    })
}

/// A renewed certificate often shares its key with the old one, so the one in force wins.
fn certificate_of<'a>(key: &PrivateKey, all: &'a [Certificate]) -> Option<&'a Certificate> {
    let (public, now) = (key.public_key(), SystemTime::now());
    all.iter()
        .filter(|c| c.public_key().is_ok_and(|found| *found == public))
        .rev()
        .max_by_key(|c| (verify::check_validity(c, now).is_ok(), c.not_after()))
}

/// Breadth first, so that a cross-signed issuer stays beside the one that it stands in for.
fn chain_from(leaf: &Certificate, all: &[Certificate]) -> Vec<Certificate> {
    let mut chain = vec![leaf.clone()];
    let mut next = 0;
    while let Some(child) = chain.get(next).cloned() {
        let issuers = all.iter().filter(|c| c.is_ca() || c.version() == 1);
        for issuer in issuers.filter(|issuer| child.names_as_issuer(issuer)) {
            if chain.len() < MAX_CHAIN_LEN && !chain.contains(issuer) {
                chain.push(issuer.clone());
            }
        }
        next += 1;
    }
    chain
}

fn mismatch(certificates: &[Certificate], key: &PrivateKey) -> Error {
    let leaf = certificates.iter().find(|c| !c.is_ca());
    let Some(leaf) = leaf.or(certificates.first()) else {
        return Error::Missing("there is no certificate for the key".into());
    };
    if let Err(unsupported) = leaf.public_key() {
        return unsupported;
    }
    Error::KeyMismatch(format!(
        "the private key ({}) does not match {leaf} ({}); give the key with which that \
         certificate was requested",
        key.key_type(),
        leaf.key_description()
    ))
}

/// `openssl req -x509` marks a server's own certificate as a CA, and many clients put up with
/// that. A real CA's certificate, which names no host or may not sign handshakes, never works.
fn ca_as_leaf(leaf: &Certificate) -> Result<String, Error> {
    let names_a_host =
        !leaf.names().is_empty() || !names::common_hosts(&leaf.body().subject).is_empty();
    if names_a_host && leaf.allows(KeyUse::Signature) {
        return Ok(format!(
            "{leaf} is a CA certificate used as a leaf, which Firefox and rustls clients refuse; \
             make it again with `-addext basicConstraints=CA:FALSE`, or use `tls-lab cert new`"
        ));
    }
    Err(Error::Unusable(format!(
        "{leaf} is a CA certificate and cannot be used as a leaf; use a certificate that this \
         CA has issued, for example with `tls-lab cert new --ca FILE`"
    )))
}
