//! Judging the peer's certificate, in the same way for both sides and both engines.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::SystemTime;

use pki::{Certificate, DevelopmentCa, KeyUse, Purpose, Strength};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, OtherError, PeerMisbehaved,
};
use tls_classic::{Alert, VerifiesPeer};
use tls_suites::catalogue::{KeyType, SignatureScheme, Version};

use crate::{Error, notes};

/// Which server certificates to accept.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// Those under the system's roots and, for loopback hosts, under the development CA.
    #[default]
    System,
    /// Those under these roots.
    Roots(Vec<CertificateDer<'static>>),
    /// Only the certificate with this SHA-256 fingerprint, whatever its names and dates.
    Pinned([u8; 32]),
    /// Any. The handshake's own signature is still checked.
    Any,
}

/// The SHA-256 hash of a certificate.
pub fn fingerprint(certificate: &[u8]) -> [u8; 32] {
    let mut fingerprint = [0; 32];
    fingerprint.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
    fingerprint
}

/// Those that cannot be parsed are passed over, as every system has a few odd ones.
static SYSTEM_ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    let parsed = found.iter().map(|der| Certificate::from_der(der));
    parsed.flatten().collect()
});

#[derive(Debug)]
pub(crate) struct Verifier {
    rule: Rule,
    strength: Strength,
    /// What rustls offers for the handshake's signature. The classic engine has its own list.
    pub(crate) schemes: Vec<SignatureScheme>,
    authorities: Vec<DistinguishedName>,
    is_required: bool,
}

#[derive(Debug)]
enum Rule {
    Chain(Vec<Certificate>),
    Pinned([u8; 32]),
    Any,
    /// Remembers the key type of the first certificate, so as not to parse it again.
    Nothing(OnceLock<(Vec<u8>, Option<KeyType>)>),
}

type Verdict<T> = Result<T, tls_classic::Error>;

impl Verifier {
    /// Without `trust`, it checks nothing at all.
    pub(crate) fn of_servers(
        trust: Option<&Trust>,
        loopback: bool,
        legacy: bool,
    ) -> Result<Self, Error> {
        let rule = match trust {
            None => Rule::Nothing(OnceLock::new()),
            Some(Trust::Any) => Rule::Any,
            Some(Trust::Pinned(fingerprint)) => Rule::Pinned(*fingerprint),
            Some(Trust::Roots(roots)) => {
                let parsed = roots.iter().map(|der| Certificate::from_der(der));
                Rule::Chain(parsed.collect::<Result<_, _>>().map_err(Error::new)?)
            }
            Some(Trust::System) if loopback => {
                Rule::Chain([DevelopmentCa::roots(strength(legacy)), SYSTEM_ROOTS.clone()].concat())
            }
            Some(Trust::System) => Rule::Chain(SYSTEM_ROOTS.clone()),
        };
        Ok(Self {
            rule,
            strength: strength(legacy),
            schemes: Vec::new(),
            authorities: Vec::new(),
            is_required: true,
        })
    }

    pub(crate) fn of_clients(roots: &[Certificate], is_required: bool, legacy: bool) -> Self {
        let name = |root: &Certificate| root.subject_der().to_vec().into();
        Self {
            rule: Rule::Chain(roots.to_vec()),
            strength: strength(legacy),
            schemes: Vec::new(),
            authorities: roots.iter().map(name).collect(),
            is_required,
        }
    }

    /// Checks the chain of the server `name`, or else of a client, and returns its issuers' keys.
    fn judge(&self, chain: &[CertificateDer<'_>], name: Option<&str>) -> Verdict<Vec<KeyType>> {
        let leaf = chain.first().map_or(&[][..], |leaf| leaf);
        let mut path = match &self.rule {
            Rule::Chain(roots) => {
                let purpose = name.map_or(Purpose::Client, Purpose::Server);
                pki::verify_chain(chain, roots, purpose, self.strength, SystemTime::now())?
            }
            Rule::Pinned(pinned) if fingerprint(leaf) != *pinned => {
                let seen = hex::encode(fingerprint(leaf));
                return Err(refuse(format!(
                    "it is not the pinned one: its SHA-256 is {seen}"
                )));
            }
            Rule::Pinned(_) | Rule::Any => vec![self.parse(leaf)?],
            Rule::Nothing(first) => {
                let parse = || Certificate::from_der(leaf).ok()?.key_type();
                let (known, key_type) = first.get_or_init(|| (leaf.to_vec(), parse()));
                let key_type = if known == leaf { *key_type } else { parse() };
                notes::with(|notes| notes.peer.key_type = key_type);
                return Ok(Vec::new());
            }
        };
        let expiry = path.iter().map(Certificate::not_after).min();
        let leaf = path.remove(0);
        if name.is_none() && !leaf.allows(KeyUse::Signature) {
            return Err(refuse("its key may not sign"));
        }
        let issuers: Vec<_> = path.iter().filter_map(Certificate::key_type).collect();
        notes::with(|notes| {
            notes.peer.key_type = leaf.key_type();
            notes.verified.clone_from(&issuers);
            (notes.leaf, notes.peer_expiry) = (Some(leaf), expiry);
        });
        Ok(issuers)
    }

    fn parse(&self, leaf: &[u8]) -> Verdict<Certificate> {
        let leaf = Certificate::from_der(leaf).map_err(refuse)?;
        let key_type = leaf.public_key().map_err(refuse)?.key_type();
        match key_type.legacy_reason() {
            Some(why) if self.strength == Strength::Modern => {
                Err(refuse(format!("its key needs --legacy: {why}")))
            }
            _ => Ok(leaf),
        }
    }

    fn check_signature(
        &self,
        version: Version,
        message: &[u8],
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let scheme = SignatureScheme::from_id(signed.scheme.into());
        let leaf = notes::with(|notes| {
            notes.peer.scheme = scheme;
            notes.leaf.take()
        });
        if !self.checks_signatures() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let may_sign = leaf
            .as_ref()
            .is_some_and(|leaf| leaf.allows(KeyUse::Signature));
        if matches!(self.rule, Rule::Chain(_)) && !may_sign {
            let why = OtherError(Arc::new(refuse("its key may not sign")));
            return Err(CertificateError::Other(why).into());
        }
        let key = leaf.as_ref().and_then(|leaf| leaf.public_key().ok());
        let key = key.ok_or(CertificateError::BadEncoding)?;
        let scheme = scheme
            .filter(|one| self.schemes.contains(one) && one.accepts_key(key.key_type(), version))
            .ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
        (key.verify_scheme(scheme, message, signed.signature()))
            .map_err(|_| CertificateError::BadSignature)?;
        notes::with(|notes| notes.verified.push(key.key_type()));
        Ok(HandshakeSignatureValid::assertion())
    }
}

fn strength(legacy: bool) -> Strength {
    match legacy {
        true => Strength::Legacy,
        false => Strength::Modern,
    }
}

fn refuse(reason: impl ToString) -> tls_classic::Error {
    tls_classic::Error::Certificate {
        alert: Alert::BAD_CERTIFICATE,
        reason: reason.to_string(),
    }
}

fn whole_chain<'a>(
    leaf: &'a CertificateDer<'_>,
    others: &'a [CertificateDer<'_>],
) -> Vec<CertificateDer<'a>> {
    let chain = std::iter::once(leaf).chain(others);
    chain.map(|der| der[..].into()).collect()
}

impl VerifiesPeer for Verifier {
    fn verify(
        &self,
        chain: &[CertificateDer<'static>],
        name: Option<&ServerName<'_>>,
    ) -> Verdict<Vec<KeyType>> {
        self.judge(chain, name.map(ServerName::to_str).as_deref())
    }

    fn authorities(&self) -> Vec<Vec<u8>> {
        let names = self.authorities.iter();
        names.map(|name| name.as_ref().to_vec()).collect()
    }

    fn checks_signatures(&self) -> bool {
        !matches!(self.rule, Rule::Nothing(_))
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! signature_methods {
    ($($method:ident $version:ident),*) => {
        $(fn $method(
            &self,
            message: &[u8],
            _leaf: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            self.check_signature(Version::$version, message, signed)
        })*

        fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
            self.schemes.iter().map(|scheme| scheme.id().into()).collect()
        }
    };
}

impl ServerCertVerifier for Verifier {
    signature_methods!(verify_tls12_signature Tls12, verify_tls13_signature Tls13);

    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.judge(&whole_chain(leaf, others), Some(&name.to_str()))
            .map_err(|error| CertificateError::Other(OtherError(Arc::new(error))))?;
        Ok(ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for Verifier {
    signature_methods!(verify_tls12_signature Tls12, verify_tls13_signature Tls13);

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        // The client learns nothing but the alert, which rustls takes from the kind of error.
        let with_same_alert = |error: tls_classic::Error| match error.alert() {
            Some(Alert::UNKNOWN_CA) => CertificateError::UnknownIssuer,
            Some(Alert::CERTIFICATE_EXPIRED) => CertificateError::Expired,
            Some(Alert::UNSUPPORTED_CERTIFICATE) => CertificateError::InvalidPurpose,
            _ => CertificateError::BadEncoding,
        };
        (self.judge(&whole_chain(leaf, others), None)).map_err(with_same_alert)?;
        Ok(ClientCertVerified::assertion())
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.authorities
    }

    fn client_auth_mandatory(&self) -> bool {
        self.is_required
    }
}

/// The schemes with which `provider` lets a peer sign a handshake.
pub(crate) fn schemes_of(provider: &rustls::crypto::CryptoProvider) -> Vec<SignatureScheme> {
    let ids = provider
        .signature_verification_algorithms
        .supported_schemes();
    let known = ids
        .into_iter()
        .map(|id| SignatureScheme::from_id(id.into()));
    known.flatten().collect()
}
