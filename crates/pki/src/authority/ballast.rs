//! Extensions that give a certificate the size of a public one, and compress no better.

use std::time::{SystemTime, UNIX_EPOCH};

use const_oid::ObjectIdentifier;
use const_oid::db::rfc5280::ID_AD_CA_ISSUERS;
use const_oid::db::rfc6962::CT_PRECERT_SCTS;
use der::asn1::{Ia5String, OctetString};
use tls_suites::keys::PrivateKey;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::certpolicy::PolicyInformation;
use x509_cert::ext::pkix::crl::dp::DistributionPoint;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityInfoAccessSyntax, CertificatePolicies, CrlDistributionPoints,
};

use crate::Error;
use crate::certificate::{extension, extension_as};
use crate::random::{random, random_bytes};
use crate::signature::Algorithm;

/// The CA/Browser Forum's policy for a certificate whose domain has been validated.
const DOMAIN_VALIDATED: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.23.140.1.2.1");
/// Under the number that RFC 5612 keeps for examples, so that nothing acts on it.
const PADDING: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.32473.2");

/// What a public CA adds to a leaf: its policy, where to find the issuer and its revocations, and
/// the timestamps of `count` logs. The addresses can never resolve.
pub(super) fn of_public_ca(count: usize, signer: &PrivateKey) -> Result<[Extension; 4], Error> {
    let address = |text| Ia5String::new(text).map(GeneralName::UniformResourceIdentifier);
    let policy = PolicyInformation {
        policy_identifier: DOMAIN_VALIDATED,
        policy_qualifiers: None,
    };
    let issuer = AccessDescription {
        access_method: ID_AD_CA_ISSUERS,
        access_location: address("http://ca.invalid/issuer.der")?,
    };
    let revocations = DistributionPoint {
        distribution_point: Some(DistributionPointName::FullName(vec![address(
            "http://ca.invalid/revoked.crl",
        )?])),
        reasons: None,
        crl_issuer: None,
    };
    let timestamps: Result<Vec<_>, _> = (0..count).map(|_| timestamp(signer)).collect();
    let timestamps = OctetString::new(with_length(&timestamps?.concat()))?;
    Ok([
        extension(false, &CertificatePolicies(vec![policy]))?,
        extension(false, &AuthorityInfoAccessSyntax(vec![issuer]))?,
        extension(false, &CrlDistributionPoints(vec![revocations]))?,
        extension_as(CT_PRECERT_SCTS, false, &timestamps)?,
    ])
}

pub(super) fn padding(len: usize) -> Result<Extension, Error> {
    Ok(extension_as(
        PADDING,
        false,
        &OctetString::new(random_bytes(len)?)?,
    )?)
}

/// A SignedCertificateTimestamp (RFC 6962, section 3.2) of a log that does not exist. Its
/// signature is a real one, for the size and the statistics of its bytes, but vouches for nothing.
fn timestamp(signer: &PrivateKey) -> Result<Vec<u8>, Error> {
    let (algorithm, log) = (Algorithm::for_key(signer), random::<32>()?);
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let (version, no_extensions) = ([0], [0, 0]);
    let fields: [&[u8]; 6] = [
        &version,
        &log,
        &(now.as_millis() as u64).to_be_bytes(),
        &no_extensions,
        &algorithm.scheme.id().to_be_bytes(),
        &with_length(&algorithm.sign(signer, &log)?),
    ];
    Ok(with_length(&fields.concat()))
}

/// The profile's limit on timestamps keeps every length within two bytes.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}
