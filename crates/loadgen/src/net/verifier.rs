//! Judging the server's certificate, in the same way on both engines.

use std::sync::{Arc, LazyLock};

use pki::{Certificate, DevelopmentCa, Strength};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError};
use tls_classic::{Alert, TrustedRoots, VerifiesPeer};
use tls_suites::catalogue::KeyType;

use crate::{Error, TlsOptions, Trust};

/// Those that cannot be parsed are passed over, as every system has a few odd ones.
static SYSTEM_ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    found
        .iter()
        .filter_map(|der| Certificate::from_der(der).ok())
        .collect()
});

#[derive(Debug)]
pub(super) enum Verifier {
    Chain(TrustedRoots),
    Pinned([u8; 32]),
    /// Any certificate whose key the server holds, unless the key is too weak to be allowed.
    Any(Strength),
    Nothing,
}

/// The SHA-256 hash of a certificate.
pub(crate) fn fingerprint(certificate: &[u8]) -> [u8; 32] {
    let mut fingerprint = [0; 32];
    fingerprint.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
    fingerprint
}

impl Verifier {
    pub(super) fn new(options: &TlsOptions, loopback: bool) -> Result<Self, Error> {
        let strength = if options.legacy {
            Strength::Legacy
        } else {
            Strength::Modern
        };
        let roots = match &options.trust {
            _ if options.light_client => return Ok(Self::Nothing),
            Trust::Any => return Ok(Self::Any(strength)),
            Trust::Pinned(fingerprint) => return Ok(Self::Pinned(*fingerprint)),
            Trust::Roots(roots) => {
                let parsed = roots.iter().map(|der| Certificate::from_der(der));
                parsed.collect::<Result<_, _>>().map_err(Error::new)?
            }
            Trust::System if loopback => {
                [DevelopmentCa::roots(strength), SYSTEM_ROOTS.clone()].concat()
            }
            Trust::System => SYSTEM_ROOTS.clone(),
        };
        Ok(Self::Chain(TrustedRoots::new(roots, strength)))
    }

    pub(super) fn for_rustls(
        self,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Arc<dyn ServerCertVerifier> {
        Arc::new(ForRustls {
            verifier: self,
            algorithms,
        })
    }
}

impl VerifiesPeer for Verifier {
    fn verify(
        &self,
        chain: &[CertificateDer<'static>],
        name: Option<&ServerName<'_>>,
    ) -> Result<Vec<KeyType>, tls_classic::Error> {
        let leaf = chain.first().map_or(&[][..], |leaf| leaf);
        let refusal = match self {
            Self::Chain(roots) => return roots.verify(chain, name),
            Self::Pinned(pinned) => {
                Some(fingerprint(leaf))
                    .filter(|seen| seen != pinned)
                    .map(|seen| {
                        format!(
                            "it is not the pinned one: its SHA-256 is {}",
                            hex::encode(seen)
                        )
                    })
            }
            Self::Any(Strength::Modern) => {
                weakness(leaf).map(|why| format!("its key needs --legacy: {why}"))
            }
            Self::Any(_) | Self::Nothing => None,
        };
        match refusal {
            Some(reason) => Err(tls_classic::Error::Certificate {
                alert: Alert::BAD_CERTIFICATE,
                reason,
            }),
            None => Ok(Vec::new()),
        }
    }

    fn checks_signatures(&self) -> bool {
        !matches!(self, Self::Nothing)
    }
}

fn weakness(certificate: &[u8]) -> Option<&'static str> {
    Certificate::from_der(certificate)
        .ok()?
        .key_type()?
        .legacy_reason()
}

#[derive(Debug)]
struct ForRustls {
    verifier: Verifier,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ForRustls {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // Here the provider refuses a weak key, when it checks the handshake's signature.
        if !matches!(self.verifier, Verifier::Any(_) | Verifier::Nothing) {
            let chain: Vec<_> = [leaf]
                .into_iter()
                .chain(intermediates)
                .map(|der| der.clone().into_owned())
                .collect();
            let refused = |error| CertificateError::Other(OtherError(Arc::new(error)));
            self.verifier.verify(&chain, Some(name)).map_err(refused)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.verifier.checks_signatures() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.verifier.checks_signatures() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, leaf, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
