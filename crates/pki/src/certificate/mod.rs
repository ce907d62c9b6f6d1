//! A parsed X.509 certificate that keeps its original bytes.

mod body;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use const_oid::db::rfc5280 as oids;
use const_oid::{AssociatedOid, ObjectIdentifier};
use der::asn1::{AnyRef, UintRef};
use der::{Decode, Encode, Tag, Tagged};
use rustls::pki_types::CertificateDer;
use tls_suites::catalogue::{KeyType, oid};
use tls_suites::keys::PublicKey;
use x509_cert::Version;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages, NameConstraints, SubjectAltName,
    SubjectKeyIdentifier,
};
use x509_cert::name::Name;

pub(crate) use self::body::{Body, Validity, extension, extension_as};
use crate::signature::{Algorithm, Signed, Signer, oid_name};
use crate::{Error, names, pem};

/// More than TLS peers accept for a whole chain.
const MAX_LEN: usize = 128 << 10;

/// An X.509 certificate. Clones are cheap. Text from it has its control characters escaped.
#[derive(Clone)]
pub struct Certificate(Arc<Parsed>);

/// What a protocol does with a certificate's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyUse {
    /// Signing a handshake or a message.
    Signature,
    /// RSA key transport.
    KeyTransport,
    /// Static ECDH.
    KeyAgreement,
}

impl Certificate {
    /// Parses a certificate. Its key and signature may be of types that are not supported.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        if der.len() > MAX_LEN {
            let message = format!("a certificate is over the limit of {MAX_LEN} bytes");
            return Err(Error::Unsupported(message));
        }
        let parsed = Parsed::new(der).map_err(|error| {
            let named = subject_of(der).map(|subject| format!("certificate \"{subject}\""));
            Error::damaged(named.as_deref().unwrap_or("certificate"), error)
        })?;
        Ok(Self(Arc::new(parsed)))
    }

    /// The bytes that were parsed.
    pub fn der(&self) -> &CertificateDer<'static> {
        &self.0.der
    }

    /// One `CERTIFICATE` block.
    pub fn to_pem(&self) -> String {
        pem::encode("CERTIFICATE", self.der()).to_string()
    }

    /// The subject's key. It is parsed and validated on first use.
    pub fn public_key(&self) -> Result<&PublicKey, Error> {
        let key = self.0.key.get_or_init(|| {
            let spki = self.body().key.to_der();
            PublicKey::from_spki_der(&spki.map_err(|e| e.to_string())?).map_err(|e| e.to_string())
        });
        key.as_ref()
            .map_err(|why| Error::Unsupported(format!("the key of {self} cannot be used: {why}")))
    }

    /// The type of the subject's key, if it is supported.
    pub fn key_type(&self) -> Option<KeyType> {
        self.public_key().ok().map(PublicKey::key_type)
    }

    /// The type of the subject's key, or the name of its algorithm if that is not supported.
    pub fn key_description(&self) -> String {
        match self.key_type() {
            Some(key_type) => key_type.to_string(),
            None => oid_name(self.body().key.algorithm.oid),
        }
    }

    /// The key's algorithm, as [`KeyType::algorithm_name`] gives it, and the bits of its modulus or
    /// curve. This works for keys that are too weak to load, such as RSA-512 and secp160k1.
    /// ML-DSA, which has no such size, gives its security level.
    pub fn key_size(&self) -> Option<(&'static str, usize)> {
        if let Some(key_type) = self.key_type() {
            let bits = match key_type {
                KeyType::Ec(curve) => curve.field_bits(),
                KeyType::Ed25519 => 255,
                KeyType::Rsa(bits) | KeyType::RsaPss(bits) | KeyType::Dsa(bits) => bits,
                KeyType::MlDsa(_) => key_type.security_bits() as usize,
            };
            return Some((key_type.algorithm_name(), bits));
        }
        let info = &self.body().key;
        let key = info.subject_public_key.as_bytes()?;
        let modulus_bits = |sequence: &[u8]| {
            let integers = Vec::<UintRef<'_>>::from_der(sequence).ok()?;
            let modulus = integers.first()?.as_bytes();
            Some(8 * modulus.len() - modulus.first()?.leading_zeros() as usize)
        };
        Some(match info.algorithm.oid {
            oid::RSA => ("RSA", modulus_bits(key)?),
            oid::RSA_PSS => ("RSA-PSS", modulus_bits(key)?),
            oid::DSA => (
                "DSA",
                modulus_bits(&info.algorithm.parameters.as_ref()?.to_der().ok()?)?,
            ),
            // A point is a byte for its form, then one coordinate or both.
            oid::EC => match key.split_first()? {
                (2 | 3, x) => ("ECDSA", 8 * x.len()),
                (_, both) => ("ECDSA", 4 * both.len()),
            },
            _ => return None,
        })
    }

    /// The subject, in the form of RFC 4514.
    pub fn subject(&self) -> String {
        names::printable(&self.body().subject.to_string())
    }

    /// The issuer, in the form of RFC 4514.
    pub fn issuer(&self) -> String {
        names::printable(&self.body().issuer.to_string())
    }

    /// The subject in DER, as a CertificateRequest message lists it.
    pub fn subject_der(&self) -> &[u8] {
        &self.0.subject_der
    }

    /// The serial number, big-endian.
    pub fn serial(&self) -> &[u8] {
        self.body().serial.as_bytes()
    }

    /// The X.509 version: 1, 2 or 3.
    pub fn version(&self) -> u8 {
        self.body().version as u8 + 1
    }

    /// The start of its validity.
    pub fn not_before(&self) -> SystemTime {
        self.0.dates[0].into()
    }

    /// The end of its validity.
    pub fn not_after(&self) -> SystemTime {
        self.0.dates[1].into()
    }

    /// The start and end of its validity in RFC 3339 form.
    pub fn validity(&self) -> [String; 2] {
        (self.0.dates).map(|date| date.to_rfc3339_opts(SecondsFormat::Secs, true))
    }

    /// The host names, IP addresses, mail addresses and URIs among its alternative names.
    pub fn names(&self) -> Vec<String> {
        self.alt_names().iter().filter_map(names::display).collect()
    }

    /// Whether it is for this host name or IP address. As in browsers, the subject does not count,
    /// unless the certificate is of version 1 and so has nowhere else to name a host.
    pub fn matches_host(&self, host: &str) -> bool {
        let mut names = self.alt_names().iter();
        names.any(|name| names::matches_host(name, host))
    }

    /// Whether its basic constraints make it a certificate authority.
    pub fn is_ca(&self) -> bool {
        self.0.basic.as_ref().is_some_and(|basic| basic.ca)
    }

    /// Whether `issuer` has the name of its issuer. No signature is checked.
    pub fn names_as_issuer(&self, issuer: &Self) -> bool {
        self.0.issuer == issuer.0.subject
    }

    /// Whether its key usage, if it states one, permits `key_use`.
    pub fn allows(&self, key_use: KeyUse) -> bool {
        self.has_usage(match key_use {
            KeyUse::Signature => KeyUsages::DigitalSignature,
            KeyUse::KeyTransport => KeyUsages::KeyEncipherment,
            KeyUse::KeyAgreement => KeyUsages::KeyAgreement,
        })
    }

    /// The purposes in its extended key usage, such as `serverAuth`. Empty means any.
    pub fn purposes(&self) -> Vec<String> {
        let listed = self.0.purposes.iter().flat_map(|usage| &usage.0);
        listed
            .map(|&oid| oid_name(oid).replace("id-kp-", ""))
            .collect()
    }

    /// How the issuer signed it, such as `ECDSA with SHA-256`.
    pub fn signature_algorithm(&self) -> String {
        match self.algorithm() {
            Some(algorithm) => algorithm.to_string(),
            None => oid_name(self.body().algorithm.oid),
        }
    }

    /// The kind of key that signed it, if the algorithm is supported.
    pub fn signer(&self) -> Option<Signer> {
        self.algorithm().map(Algorithm::signer)
    }

    /// Why its key or signature is below today's safe minimum, if either is.
    pub fn legacy_reason(&self) -> Option<String> {
        if let Some(key_type) = self.key_type()
            && let Some(reason) = key_type.legacy_reason()
        {
            return Some(format!("{self} has a {key_type} key: {reason}"));
        }
        // Nothing rests on a root's signature of itself.
        let weak = self.algorithm().is_some_and(Algorithm::is_weak) && !self.is_self_issued();
        weak.then(|| format!("{self} is signed with SHA-1, which has collisions"))
    }

    pub(crate) fn body(&self) -> &Body {
        &self.0.body
    }

    pub(crate) fn algorithm(&self) -> Option<Algorithm> {
        Algorithm::from_identifier(&self.body().algorithm)
    }

    pub(crate) fn is_signed_by(&self, key: &PublicKey) -> bool {
        Signed::verifies(self.der(), key)
    }

    pub(crate) fn is_self_issued(&self) -> bool {
        self.names_as_issuer(self)
    }

    pub(crate) fn alt_names(&self) -> &[GeneralName] {
        self.0.alt_names.as_ref().map_or(&[], |names| &names.0)
    }

    pub(crate) fn max_path_len(&self) -> Option<usize> {
        self.0.basic.as_ref()?.path_len_constraint.map(Into::into)
    }

    pub(crate) fn name_constraints(&self) -> Option<&NameConstraints> {
        self.0.constraints.as_ref()
    }

    pub(crate) fn key_id(&self) -> Option<SubjectKeyIdentifier> {
        self.body().extension().ok()?
    }

    /// A version 1 root has no extensions with which to say that it is a CA.
    pub(crate) fn may_issue_as_root(&self) -> bool {
        self.may_issue() || (self.version() == 1 && self.is_self_issued())
    }

    pub(crate) fn may_issue(&self) -> bool {
        self.is_ca() && self.has_usage(KeyUsages::KeyCertSign)
    }

    pub(crate) fn has_usage(&self, usage: KeyUsages) -> bool {
        self.0.usage.is_none_or(|stated| stated.0.contains(usage))
    }

    pub(crate) fn has_purpose(&self, purpose: ObjectIdentifier) -> bool {
        let fits = |oid: &ObjectIdentifier| [purpose, oids::ANY_EXTENDED_KEY_USAGE].contains(oid);
        let stated = self.0.purposes.as_ref();
        stated.is_none_or(|usage| usage.0.iter().any(fits))
    }

    pub(crate) fn unknown_critical_extension(&self) -> Option<ObjectIdentifier> {
        const KNOWN: [ObjectIdentifier; 9] = [
            BasicConstraints::OID,
            KeyUsage::OID,
            ExtendedKeyUsage::OID,
            SubjectAltName::OID,
            NameConstraints::OID,
            oids::ID_CE_CERTIFICATE_POLICIES,
            oids::ID_CE_POLICY_CONSTRAINTS,
            oids::ID_CE_POLICY_MAPPINGS,
            oids::ID_CE_INHIBIT_ANY_POLICY,
        ];
        let critical = self.body().extensions().iter().filter(|e| e.critical);
        critical.map(|e| e.extn_id).find(|id| !KNOWN.contains(id))
    }
}

/// Names the certificate for a message: `the certificate "CN=localhost"`.
impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = Some(self.subject()).filter(|subject| !subject.is_empty());
        let name = subject.or_else(|| self.names().into_iter().next());
        write!(f, "the certificate \"{}\"", name.unwrap_or_default())
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Certificate").field(&self.subject()).finish()
    }
}

impl PartialEq for Certificate {
    fn eq(&self, other: &Self) -> bool {
        self.der() == other.der()
    }
}

impl Eq for Certificate {}

struct Parsed {
    der: CertificateDer<'static>,
    body: Body,
    dates: [DateTime<Utc>; 2],
    key: OnceLock<Result<PublicKey, String>>,
    subject_der: Vec<u8>,
    subject: Vec<Vec<u8>>,
    issuer: Vec<Vec<u8>>,
    basic: Option<BasicConstraints>,
    usage: Option<KeyUsage>,
    purposes: Option<ExtendedKeyUsage>,
    alt_names: Option<SubjectAltName>,
    constraints: Option<NameConstraints>,
}

impl Parsed {
    fn new(der: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let signed = Signed::from_der(der)?;
        let body: Body = signed.body.decode_as()?;
        if body.algorithm != signed.algorithm {
            return Err("it names two signature algorithms".into());
        }
        body.check()?;
        Ok(Self {
            der: der.to_vec().into(),
            dates: body.validity.dates().ok_or("a date in it is invalid")?,
            key: OnceLock::new(),
            subject_der: body.subject.to_der()?,
            subject: names::canonical(&body.subject),
            issuer: names::canonical(&body.issuer),
            basic: body.extension()?,
            usage: body.extension()?,
            purposes: body.extension()?,
            alt_names: match body.version {
                Version::V3 => body.extension()?,
                Version::V1 | Version::V2 => {
                    Some(SubjectAltName(names::common_hosts(&body.subject)))
                }
            },
            constraints: body.extension()?,
            body,
        })
    }
}

/// The subject of a certificate that cannot be parsed as a whole, to say which one it is.
fn subject_of(der: &[u8]) -> Option<String> {
    let fields: Vec<AnyRef<'_>> = Signed::from_der(der).ok()?.body.decode_as().ok()?;
    // Before it come the algorithm, the issuer and the validity.
    let subject = fields
        .iter()
        .filter(|field| field.tag() == Tag::Sequence)
        .nth(3)?;
    let subject = subject.decode_as::<Name>().ok()?.to_string();
    Some(names::printable(&subject).chars().take(200).collect())
}
