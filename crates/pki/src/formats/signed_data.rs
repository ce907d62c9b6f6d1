//! CMS SignedData (RFC 5652), the container of both signed mail and `.p7b` files.
//!
//! The `cms` crate's own types sort and re-encode certificates and attributes. These keep the
//! bytes that were signed.

use cms::content_info::{CmsVersion, ContentInfo};
use cms::signed_data::EncapsulatedContentInfo;
use const_oid::ObjectIdentifier;
use const_oid::db::rfc5911::ID_SIGNED_DATA;
use der::asn1::{Any, OctetString, SetOfVec};
use der::{Decode, Encode, EncodeValue, Sequence, Tag, Tagged, ValueOrd};
use x509_cert::AlgorithmIdentifier;
use x509_cert::attr::Attribute;

use crate::Error;

#[derive(Sequence)]
pub(crate) struct SignedData {
    pub(crate) version: CmsVersion,
    pub(crate) digest_algorithms: SetOfVec<AlgorithmIdentifier>,
    pub(crate) content: EncapsulatedContentInfo,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) certificates: Option<Vec<Any>>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) revocation_lists: Option<Vec<Any>>,
    pub(crate) signers: SetOfVec<SignerInfo>,
}

#[derive(Sequence, ValueOrd)]
pub(crate) struct SignerInfo {
    pub(crate) version: CmsVersion,
    /// An issuer and a serial number, or a key identifier under the tag 0.
    pub(crate) signer: Any,
    pub(crate) digest_algorithm: AlgorithmIdentifier,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) signed_attributes: Option<Vec<Any>>,
    pub(crate) signature_algorithm: AlgorithmIdentifier,
    pub(crate) signature: OctetString,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) unsigned_attributes: Option<Vec<Any>>,
}

impl SignedData {
    /// Takes it out of its ContentInfo.
    pub(crate) fn unwrap_from(der: &[u8]) -> Result<Self, Error> {
        let info = ContentInfo::from_der(der)?;
        if info.content_type != ID_SIGNED_DATA {
            let message = "it holds encrypted or other CMS data; only signed data is supported";
            return Err(Error::Unsupported(message.into()));
        }
        Ok(info.content.decode_as()?)
    }

    /// The DER of each X.509 certificate. Other kinds have context-specific tags.
    pub(crate) fn certificates(&self) -> der::Result<Vec<Vec<u8>>> {
        let all = self.certificates.iter().flatten();
        let x509 = all.filter(|choice| choice.tag() == Tag::Sequence);
        x509.map(Encode::to_der).collect()
    }
}

/// An attribute with one value.
pub(crate) fn attribute(
    oid: ObjectIdentifier,
    value: &(impl EncodeValue + Tagged),
) -> der::Result<Attribute> {
    let values = vec![Any::encode_from(value)?].try_into()?;
    Ok(Attribute { oid, values })
}
