//! Certificate signing requests (PKCS#10, RFC 2986).

use const_oid::AssociatedOid;
use const_oid::db::{rfc3280::EMAIL_ADDRESS, rfc4519::COMMON_NAME};
use der::{Decode, Encode};
use tls_suites::keys::{PrivateKey, PublicKey};
use x509_cert::SubjectPublicKeyInfo;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq, Version};

use crate::certificate::extension;
use crate::pem;
use crate::signature::{Algorithm, Signed, oid_name};
use crate::{Error, Profile, names};

/// A request for a certificate, signed with the key to be certified.
#[derive(Clone, Debug)]
pub struct Request {
    der: Vec<u8>,
    parsed: CertReq,
    alt_names: Vec<GeneralName>,
}

impl Request {
    /// Asks for the subject and names of `profile`. Purposes and lifetime are the CA's to choose.
    pub fn new(profile: &Profile, key: &PrivateKey) -> Result<Self, Error> {
        let alt_names = profile.alt_names()?;
        let subject = profile.subject_name(&alt_names)?;
        let mut attributes = Vec::new();
        if !alt_names.is_empty() {
            let names = extension(subject.is_empty(), &SubjectAltName(alt_names))?;
            attributes.push(ExtensionReq(vec![names]).try_into()?);
        }
        let info = CertReqInfo {
            version: Version::V1,
            subject,
            public_key: SubjectPublicKeyInfo::from_der(&key.public_key().to_spki_der())?,
            attributes: attributes.try_into()?,
        };
        Self::from_der(&Signed::create(&info.to_der()?, key)?)
    }

    /// Parses a request. Its signature is checked by [`Self::verified_key`].
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let damaged = |error| Error::damaged("signing request", error);
        let parsed = CertReq::from_der(der).map_err(damaged)?;
        Ok(Self {
            der: der.to_vec(),
            alt_names: requested_names(&parsed.info).map_err(damaged)?,
            parsed,
        })
    }

    /// The bytes of the request.
    pub fn der(&self) -> &[u8] {
        &self.der
    }

    /// One `CERTIFICATE REQUEST` block.
    pub fn to_pem(&self) -> String {
        pem::encode("CERTIFICATE REQUEST", &self.der).to_string()
    }

    /// The subject, in the form of RFC 4514.
    pub fn subject(&self) -> String {
        names::printable(&self.parsed.info.subject.to_string())
    }

    /// The alternative names that it asks for.
    pub fn names(&self) -> Vec<String> {
        self.alt_names.iter().filter_map(names::display).collect()
    }

    /// Its host names and IP addresses; with no alternative names, a common name that is one.
    pub fn hosts(&self) -> Vec<String> {
        if self.alt_names.is_empty() {
            let common = names::attributes(&self.parsed.info.subject, COMMON_NAME);
            return common.filter(|n| names::parse_host(n).is_ok()).collect();
        }
        self.names_where(|name| matches!(name, GeneralName::DnsName(_) | GeneralName::IpAddress(_)))
    }

    /// Its mail addresses; with no alternative names, those in the subject.
    pub fn emails(&self) -> Vec<String> {
        if self.alt_names.is_empty() {
            return names::attributes(&self.parsed.info.subject, EMAIL_ADDRESS).collect();
        }
        self.names_where(|name| matches!(name, GeneralName::Rfc822Name(_)))
    }

    /// A profile with its subject alone. The CA adds the names and purposes that it grants, and
    /// any other host or mail address is left out of the subject.
    pub fn profile(&self) -> Profile {
        Profile::empty().with_requested_subject(self.parsed.info.subject.clone())
    }

    /// The key to be certified, once the signature has shown that the requester holds it.
    pub fn verified_key(&self) -> Result<PublicKey, Error> {
        let key = PublicKey::from_spki_der(&self.parsed.info.public_key.to_der()?)
            .map_err(|e| Error::Unsupported(format!("the request's key cannot be used: {e}")))?;
        if Algorithm::from_identifier(&self.parsed.algorithm).is_none() {
            return Err(Error::Unsupported(format!(
                "the request's signature ({}) is not supported; make it again with SHA-256",
                oid_name(self.parsed.algorithm.oid)
            )));
        }
        if !Signed::verifies(&self.der, &key) {
            return Err(Error::damaged("signing request", "its signature is wrong"));
        }
        Ok(key)
    }

    fn names_where(&self, wanted: fn(&GeneralName) -> bool) -> Vec<String> {
        let chosen = self.alt_names.iter().filter(|name| wanted(name));
        chosen.filter_map(names::display).collect()
    }
}

fn requested_names(info: &CertReqInfo) -> der::Result<Vec<GeneralName>> {
    let mut names = Vec::new();
    let requests = info.attributes.iter();
    let requests = requests.filter(|attribute| attribute.oid == ExtensionReq::OID);
    for value in requests.flat_map(|attribute| attribute.values.iter()) {
        for extension in value.decode_as::<Vec<Extension>>()? {
            if extension.extn_id == SubjectAltName::OID {
                names.extend(SubjectAltName::from_der(extension.extn_value.as_bytes())?.0);
            }
        }
    }
    Ok(names)
}
