//! Deciding whether to trust the peer's certificate.

use std::time::SystemTime;

use pki::{Certificate, Purpose, Strength, VerifyError};
use rustls::pki_types::{CertificateDer, ServerName};
use tls_suites::catalogue::KeyType;

use crate::error::{Alert, Error};

/// Judges the peer's chain.
pub trait VerifiesPeer: Send + Sync {
    /// Checks `chain`, which is never empty, as that of the server `name` or else of a client.
    ///
    /// Returns the type of each key whose signature it checked, for the [`Trace`](crate::Trace).
    /// A refusal should be an [`Error::Certificate`].
    fn verify(
        &self,
        chain: &[CertificateDer<'static>],
        name: Option<&ServerName<'_>>,
    ) -> Result<Vec<KeyType>, Error>;

    /// The DER names of the authorities that a server lists when it asks for a certificate.
    fn authorities(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    /// Whether a client checks the server's signature on its ephemeral key. Without that, anyone
    /// can pose as the server; a load generator may not mind. A server always checks its clients'.
    fn checks_signatures(&self) -> bool {
        true
    }
}

/// Accepts a chain that leads to one of its roots, is in date, and names the server.
#[derive(Clone, Debug)]
pub struct TrustedRoots {
    roots: Vec<Certificate>,
    strength: Strength,
}

impl TrustedRoots {
    /// Small keys, binary curves, DSA and SHA-1 in a chain need [`Strength::Legacy`].
    pub fn new(roots: Vec<Certificate>, strength: Strength) -> Self {
        Self { roots, strength }
    }
}

impl VerifiesPeer for TrustedRoots {
    fn verify(
        &self,
        chain: &[CertificateDer<'static>],
        name: Option<&ServerName<'_>>,
    ) -> Result<Vec<KeyType>, Error> {
        let name = name.map(ServerName::to_str);
        let purpose = name.as_deref().map_or(Purpose::Client, Purpose::Server);
        let path = pki::verify_chain(
            chain,
            &self.roots,
            purpose,
            self.strength,
            SystemTime::now(),
        )?;
        Ok(path
            .iter()
            .skip(1)
            .filter_map(Certificate::key_type)
            .collect())
    }

    fn authorities(&self) -> Vec<Vec<u8>> {
        (self.roots.iter().map(|root| root.subject_der().to_vec())).collect()
    }
}

/// Accepts any chain, so that the peer could be anyone. It must still hold the certificate's key.
#[derive(Clone, Copy, Debug)]
pub struct AcceptAnyCertificate;

impl VerifiesPeer for AcceptAnyCertificate {
    fn verify(
        &self,
        _: &[CertificateDer<'static>],
        _: Option<&ServerName<'_>>,
    ) -> Result<Vec<KeyType>, Error> {
        Ok(Vec::new())
    }
}

impl From<VerifyError> for Error {
    fn from(error: VerifyError) -> Self {
        let alert = match error {
            VerifyError::UnknownIssuer(_) => Alert::UNKNOWN_CA,
            VerifyError::Expired(_) | VerifyError::NotYetValid(_) => Alert::CERTIFICATE_EXPIRED,
            VerifyError::Unsupported(_) | VerifyError::NotAllowed(_) => {
                Alert::UNSUPPORTED_CERTIFICATE
            }
            _ => Alert::BAD_CERTIFICATE,
        };
        alert.for_certificate(error)
    }
}
