//! Issuing certificates.

mod ballast;

use std::path::Path;
use std::time::{Duration, SystemTime};

use der::asn1::{Int, OctetString};
use der::{Decode, Encode};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::{PrivateKey, PublicKey, SHA256};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
    SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::{SubjectPublicKeyInfo, Version};

use crate::certificate::{Body, Validity, extension};
use crate::random::random;
use crate::signature::{Algorithm, Signed};
use crate::{Certificate, Error, Identity, Profile, identity, names, verify};

const CA_DAYS: u32 = 3650;
const MAX_DAYS: u32 = 36_500;
const PADDING_TRIALS: usize = 32;
/// Certificates start this long ago, for peers whose clocks are behind.
const BACKDATING: Duration = Duration::from_secs(3600);

/// A certificate authority: a root or an intermediate, with its private key.
#[derive(Clone, Debug)]
pub struct Authority {
    chain: Vec<Certificate>,
    key: PrivateKey,
}

impl Authority {
    /// Makes a root with this common name and a new key, valid for ten years.
    pub fn new(name: &str, key_type: KeyType) -> Result<Self, Error> {
        Self::root(name, key_type, Vec::new())
    }

    /// A common name such as `tls-lab root 0a1b2c3d`. Trust stores confuse CAs that share one.
    pub fn unique_name(role: &str) -> Result<String, Error> {
        Ok(format!("tls-lab {role} {}", hex::encode(random::<4>()?)))
    }

    /// Loads a CA's certificate and key, as [`Identity::load`] loads a leaf's.
    pub fn load(cert: &Path, key: Option<&Path>, password: Option<&str>) -> Result<Self, Error> {
        let Identity { chain, key, .. } = identity::load_pair(cert, key, password)?;
        let own = &chain[0];
        let unusable = |message| Error::Unusable(message).in_file(cert);
        if !own.may_issue_as_root() {
            return Err(unusable(format!(
                "{own} is not a CA's, so it cannot issue others; name the CA's certificate and key"
            )));
        }
        verify::check_validity(own, SystemTime::now()).map_err(|e| unusable(e.to_string()))?;
        Ok(Self { chain, key })
    }

    /// Its own certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.chain[0]
    }

    /// Its own certificate, then its issuers as far as they are known.
    pub fn chain(&self) -> &[Certificate] {
        &self.chain
    }

    /// Its private key.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// Makes a CA under this one that can issue leaves only.
    pub fn intermediate(&self, name: &str, key_type: KeyType) -> Result<Self, Error> {
        let is_full = |(below, ca): &(usize, &Certificate)| ca.max_path_len() == Some(*below);
        if let Some((_, ca)) = self.chain.iter().enumerate().find(is_full) {
            return Err(Error::Unusable(format!(
                "{ca} allows no further CA under it; issue a leaf, or use a CA higher up"
            )));
        }
        let key = generate(key_type)?;
        let own = self.sign(Draft::ca(name, &key, Some(0))?)?;
        let chain = [&[own], &self.chain[..]].concat();
        Ok(Self { chain, key })
    }

    /// Makes a new key and certifies it. The chain holds any intermediates, but not the root.
    pub fn issue(&self, profile: &Profile, key_type: KeyType) -> Result<Identity, Error> {
        profile.check()?;
        let key = generate(key_type)?;
        Identity::new(self.certify(profile, &key.public_key())?, key)
    }

    /// Certifies a key made elsewhere. Returns the leaf, then any intermediates.
    ///
    /// An EC key may sign and do static ECDH; an RSA key may sign and transport keys.
    pub fn certify(&self, profile: &Profile, key: &PublicKey) -> Result<Vec<Certificate>, Error> {
        let issuers = self.chain.iter().filter(|c| !c.is_self_issued());
        let mut draft = Draft::leaf(profile, key)?;
        if profile.timestamps > 0 {
            (draft.extensions).extend(ballast::of_public_ca(profile.timestamps, &self.key)?);
        }
        let others: usize = issuers.clone().map(|c| c.der().len()).sum();
        let leaf = self.sign_padded(draft, profile.padded_to.saturating_sub(others))?;
        for issuer in &self.chain {
            verify::check_name_constraints(issuer, &leaf)
                .map_err(|e| Error::InvalidProfile(e.to_string()))?;
        }
        Ok(std::iter::once(leaf).chain(issuers.cloned()).collect())
    }

    pub(crate) fn root(
        name: &str,
        key_type: KeyType,
        extra: Vec<Extension>,
    ) -> Result<Self, Error> {
        let key = generate(key_type)?;
        let mut draft = Draft::ca(name, &key, None)?;
        draft.extensions.extend(extra);
        let chain = vec![draft.sign(None, &key)?];
        Ok(Self { chain, key })
    }

    /// ECDSA's signatures and DER's headers vary in length, so the padding is found by trial.
    fn sign_padded(&self, draft: Draft, len: usize) -> Result<Certificate, Error> {
        let mut best = self.sign(draft.clone())?;
        let mut padding = len.saturating_sub(best.der().len());
        for _ in 0..PADDING_TRIALS {
            if padding == 0 || best.der().len() == len {
                break;
            }
            let mut padded = draft.clone();
            padded.extensions.push(ballast::padding(padding)?);
            let trial = self.sign(padded)?;
            padding = (padding + len).saturating_sub(trial.der().len());
            if trial.der().len().abs_diff(len) < best.der().len().abs_diff(len) {
                best = trial;
            }
        }
        Ok(best)
    }

    fn sign(&self, draft: Draft) -> Result<Certificate, Error> {
        draft.sign(Some(self.certificate()), &self.key)
    }
}

/// The parts of a certificate that do not depend on its issuer.
#[derive(Clone)]
pub(crate) struct Draft {
    subject: Name,
    key: SubjectPublicKeyInfo,
    days: u32,
    pub(crate) extensions: Vec<Extension>,
}

impl Draft {
    pub(crate) fn ca(
        name: &str,
        key: &PrivateKey,
        path_len_constraint: Option<u8>,
    ) -> Result<Self, Error> {
        let basic = BasicConstraints {
            ca: true,
            path_len_constraint,
        };
        let usage = KeyUsage(KeyUsages::KeyCertSign | KeyUsages::CRLSign);
        Ok(Self {
            subject: names::common_name(name)?,
            key: SubjectPublicKeyInfo::from_der(&key.public_key().to_spki_der())?,
            days: CA_DAYS,
            extensions: vec![extension(true, &basic)?, extension(true, &usage)?],
        })
    }

    pub(crate) fn leaf(profile: &Profile, key: &PublicKey) -> Result<Self, Error> {
        let alt_names = profile.alt_names()?;
        let subject = profile.subject_name(&alt_names)?;
        let basic = BasicConstraints {
            ca: false,
            path_len_constraint: None,
        };
        let usage = KeyUsage(match key {
            PublicKey::Ec(_) => KeyUsages::DigitalSignature | KeyUsages::KeyAgreement,
            PublicKey::Rsa(_) => KeyUsages::DigitalSignature | KeyUsages::KeyEncipherment,
            PublicKey::Ed25519(_)
            | PublicKey::RsaPss(_)
            | PublicKey::MlDsa(_)
            | PublicKey::Dsa(_) => KeyUsages::DigitalSignature.into(),
        });
        if profile.purposes.is_empty() {
            let message = "a certificate needs a purpose: servers, clients or mail";
            return Err(Error::InvalidProfile(message.into()));
        }
        let mut extensions = vec![
            extension(true, &basic)?,
            extension(true, &usage)?,
            extension(false, &ExtendedKeyUsage(profile.purposes.clone()))?,
        ];
        if !alt_names.is_empty() {
            extensions.push(extension(subject.is_empty(), &SubjectAltName(alt_names))?);
        }
        Ok(Self {
            subject,
            key: SubjectPublicKeyInfo::from_der(&key.to_spki_der())?,
            days: profile.days,
            extensions,
        })
    }

    /// With no `issuer` it is self-signed.
    pub(crate) fn sign(
        mut self,
        issuer: Option<&Certificate>,
        key: &PrivateKey,
    ) -> Result<Certificate, Error> {
        // RFC 7093, section 2, method 1.
        let digest = SHA256.digest(&[self.key.subject_public_key.raw_bytes()]);
        let own_id = SubjectKeyIdentifier(OctetString::new(&digest[..20])?);
        self.extensions.push(extension(false, &own_id)?);
        if let Some(issuer_id) = issuer.and_then(Certificate::key_id) {
            let link = AuthorityKeyIdentifier {
                key_identifier: Some(issuer_id.0),
                ..Default::default()
            };
            self.extensions.push(extension(false, &link)?);
        }
        let body = Body {
            version: Version::V3,
            serial: serial()?,
            algorithm: Algorithm::for_key(key).identifier()?,
            issuer: issuer.map_or(&self.subject, |c| &c.body().subject).clone(),
            validity: validity(self.days, issuer)?,
            subject: self.subject,
            key: self.key,
            issuer_id: None,
            subject_id: None,
            extensions: Some(self.extensions),
        };
        Certificate::from_der(&Signed::create(&body.to_der()?, key)?)
    }
}

fn generate(key_type: KeyType) -> Result<PrivateKey, Error> {
    PrivateKey::generate(key_type)
        .map_err(|e| Error::Crypto(format!("cannot generate a {key_type} key: {e}")))
}

/// 126 random bits, positive and of fixed length so that sizes can be compared.
fn serial() -> Result<Int, Error> {
    let mut bytes = random::<16>()?;
    bytes[0] = bytes[0] & 0x3f | 0x40;
    Ok(Int::new(&bytes)?)
}

fn validity(days: u32, issuer: Option<&Certificate>) -> Result<Validity, Error> {
    if !(1..=MAX_DAYS).contains(&days) {
        let message = format!("a certificate lasts 1 to {MAX_DAYS} days, not {days}");
        return Err(Error::InvalidProfile(message));
    }
    let start = SystemTime::now() - BACKDATING;
    let end = start + Duration::from_secs(u64::from(days) * 86_400);
    let end = issuer.map_or(end, |issuer| end.min(issuer.not_after()));
    Ok(Validity::new(start, end)?)
}
