//! Making and checking the SignerInfos of a SignedData (RFC 5652, sections 5.3 to 5.6).

use cms::content_info::{CmsVersion, ContentInfo};
use cms::signed_data::EncapsulatedContentInfo;
use const_oid::ObjectIdentifier;
use const_oid::db::rfc5911::{
    ID_CONTENT_TYPE, ID_DATA, ID_MESSAGE_DIGEST, ID_SIGNED_DATA, ID_SIGNING_TIME,
};
use der::asn1::{Any, Int, OctetString};
use der::{Decode, Encode, Sequence, Tag, Tagged};
use tls_suites::catalogue::oid;
use tls_suites::keys::HashAlgorithm;
use x509_cert::attr::{Attribute, Attributes};
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::{Rejection, Verifying};
use crate::formats::signed_data::{SignedData, SignerInfo, attribute};
use crate::signature::{Algorithm, hash_identifier, oid_name};
use crate::{Certificate, Error, Identity, Purpose, Strength, VerifyError, verify_chain};

const MAX_SIGNERS: usize = 8;
const MAX_CERTIFICATES: usize = 31;

/// Returns a ContentInfo in DER, with `content` inside it if `embed` is set.
pub(super) fn sign(identity: &Identity, content: &[u8], embed: bool) -> Result<Vec<u8>, Error> {
    let signer = signer_info(identity, content)?;
    let chain = identity.chain().iter();
    let certificates: der::Result<_> = chain.map(|c| Any::from_der(c.der())).collect();
    let embedded = embed.then(|| Any::new(Tag::OctetString, content));
    let signed = SignedData {
        version: CmsVersion::V1,
        digest_algorithms: vec![signer.digest_algorithm.clone()].try_into()?,
        content: EncapsulatedContentInfo {
            econtent_type: ID_DATA,
            econtent: embedded.transpose()?,
        },
        certificates: Some(certificates?),
        revocation_lists: None,
        signers: vec![signer].try_into()?,
    };
    let info = ContentInfo {
        content_type: ID_SIGNED_DATA,
        content: Any::encode_from(&signed)?,
    };
    Ok(info.to_der()?)
}

/// Returns the certificate of each signer.
pub(super) fn verify(
    settings: &Verifying<'_>,
    signed: &SignedData,
    content: &[u8],
) -> Result<Vec<Certificate>, Rejection> {
    let included = signed.certificates().map_err(Error::from)?;
    if !(1..=MAX_SIGNERS).contains(&signed.signers.len()) || included.len() > MAX_CERTIFICATES {
        return Err(Rejection::Unreadable(format!(
            "it must have 1 to {MAX_SIGNERS} signers and at most {MAX_CERTIFICATES} certificates"
        )));
    }
    if signed.content.econtent_type != ID_DATA {
        let kind = oid_name(signed.content.econtent_type);
        return Err(unsupported(&format!("content of type {kind}")));
    }
    let mut pool = settings.certificates.to_vec();
    // One that cannot be parsed matters only if no other leads to a root.
    let mut damage = None;
    for der in included {
        match Certificate::from_der(&der) {
            Ok(certificate) => pool.push(certificate),
            Err(error) => damage = damage.or(Some(error)),
        }
    }
    let verify_one = |info| {
        let mut known = pool.iter().chain(settings.roots);
        let signer = known.find(|c| identifies(info, c)).ok_or_else(|| {
            let why = "the message leaves out the signer's certificate; supply it with --cert";
            Rejection::Untrusted(VerifyError::UnknownIssuer(why.into()))
        })?;
        let is_weak = check_signature(info, signer, content)?;
        check_trust(settings, signer, &pool, is_weak).map_err(Rejection::Untrusted)?;
        Ok(signer.clone())
    };
    match (signed.signers.iter().map(verify_one).collect(), damage) {
        (Err(Rejection::Untrusted(VerifyError::UnknownIssuer(why))), Some(damage)) => {
            let why = format!("{why}. Also, {damage}");
            Err(Rejection::Untrusted(VerifyError::UnknownIssuer(why)))
        }
        (outcome, _) => outcome,
    }
}

fn signer_info(identity: &Identity, content: &[u8]) -> Result<SignerInfo, Error> {
    let algorithm = Algorithm::for_key(identity.key());
    let digest = OctetString::new(&*algorithm.hash().digest(&[content]))?;
    let attributes = Attributes::try_from(vec![
        attribute(ID_CONTENT_TYPE, &ID_DATA)?,
        attribute(ID_SIGNING_TIME, &Time::now()?)?,
        attribute(ID_MESSAGE_DIGEST, &digest)?,
    ])?;
    let signature = algorithm.sign(identity.key(), &attributes.to_der()?)?;
    let attributes: der::Result<_> = attributes.iter().map(Any::encode_from).collect();
    Ok(SignerInfo {
        version: CmsVersion::V1,
        signer: Any::encode_from(&IssuerAndSerial::of(identity.certificate()))?,
        digest_algorithm: hash_identifier(algorithm.hash()),
        signed_attributes: Some(attributes?),
        signature_algorithm: algorithm.identifier()?,
        signature: OctetString::new(signature)?,
        unsigned_attributes: None,
    })
}

#[derive(PartialEq, Sequence)]
struct IssuerAndSerial {
    issuer: Name,
    serial: Int,
}

impl IssuerAndSerial {
    fn of(certificate: &Certificate) -> Self {
        Self {
            issuer: certificate.body().issuer.clone(),
            serial: certificate.body().serial.clone(),
        }
    }
}

fn identifies(info: &SignerInfo, certificate: &Certificate) -> bool {
    match info.signer.tag() {
        Tag::Sequence => (info.signer.decode_as().ok()) == Some(IssuerAndSerial::of(certificate)),
        _ => (certificate.key_id()).is_some_and(|id| id.0.as_bytes() == info.signer.value()),
    }
}

/// Returns whether the signature rests on SHA-1.
fn check_signature(
    info: &SignerInfo,
    signer: &Certificate,
    content: &[u8],
) -> Result<bool, Rejection> {
    let named = |oid| unsupported(&format!("this form of {}", oid_name(oid)));
    let hash = info.digest_algorithm.oid;
    let hash = oid::hash(hash).ok_or_else(|| named(hash))?;
    let algorithm = Algorithm::from_cms(&info.signature_algorithm, hash)
        .ok_or_else(|| named(info.signature_algorithm.oid))?;
    let key = signer.public_key()?;
    let verifies = |message: &[u8]| algorithm.verifies(key, message, info.signature.as_bytes());
    let is_right = match &info.signed_attributes {
        None => verifies(content) && !is_signed_attributes(content),
        Some(attributes) => {
            let digest = hash.digest(&[content]);
            // They are signed as a SET, not under the tag that they travel with.
            let mut set = attributes.to_der().map_err(Error::from)?;
            set[0] = 0x31;
            only_value(attributes, ID_CONTENT_TYPE).as_deref() == Some(ID_DATA.as_bytes())
                && only_value(attributes, ID_MESSAGE_DIGEST).as_deref() == Some(&*digest)
                && verifies(&set)
        }
    };
    let is_weak = algorithm.is_weak() || hash.algorithm() == HashAlgorithm::Sha1;
    is_right.then_some(is_weak).ok_or(Rejection::Changed)
}

/// Anyone can strip a signer's attributes and offer their encoding as the content. The signature
/// would match, though the signer never meant those bytes as a message.
fn is_signed_attributes(content: &[u8]) -> bool {
    Attributes::from_der(content).is_ok_and(|set| set.iter().any(|a| a.oid == ID_MESSAGE_DIGEST))
}

/// The contents of the attribute `oid`, if it occurs once and has one value.
fn only_value(attributes: &[Any], oid: ObjectIdentifier) -> Option<Vec<u8>> {
    let parsed = attributes
        .iter()
        .flat_map(|any| any.decode_as::<Attribute>());
    let values = parsed.filter(|a| a.oid == oid);
    let values: Vec<Any> = values.flat_map(|a| a.values.into_vec()).collect();
    match &values[..] {
        [only] => Some(only.value().to_vec()),
        _ => None,
    }
}

fn check_trust(
    settings: &Verifying<'_>,
    signer: &Certificate,
    pool: &[Certificate],
    is_weak: bool,
) -> Result<(), VerifyError> {
    if is_weak && settings.strength == Strength::Modern {
        let why = "the message is signed with SHA-1, which has collisions; it needs --legacy";
        return Err(VerifyError::Weak(why.into()));
    }
    let chain = std::iter::once(signer).chain(pool.iter().filter(|c| c.is_ca()));
    let chain: Vec<_> = chain.map(|c| c.der().clone()).collect();
    let Verifying {
        roots,
        strength,
        now,
        ..
    } = *settings;
    verify_chain(&chain, roots, Purpose::Email, strength, now).map(drop)
}

fn unsupported(what: &str) -> Rejection {
    Rejection::Unreadable(format!("{what} is not supported"))
}

#[cfg(test)]
mod tests {
    use tls_suites::catalogue::KeyType;

    use super::*;
    use crate::{Authority, Profile};

    #[test]
    fn signed_attributes_cannot_pose_as_content() {
        let ca = Authority::new("CA", KeyType::P256).unwrap();
        let author = ca
            .issue(&Profile::email("a@b.test"), KeyType::P256)
            .unwrap();
        let mut info = signer_info(&author, b"Hello").unwrap();
        assert_eq!(
            check_signature(&info, author.certificate(), b"Hello"),
            Ok(false)
        );

        let mut posing = info.signed_attributes.take().unwrap().to_der().unwrap();
        posing[0] = 0x31;
        let outcome = check_signature(&info, author.certificate(), &posing);
        assert_eq!(outcome, Err(Rejection::Changed));
    }
}
