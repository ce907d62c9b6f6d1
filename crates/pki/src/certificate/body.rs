//! RFC 5280's TBSCertificate.
//!
//! `x509-cert` has one, but it refuses dates before 1970 and long serial numbers, which real CAs
//! have issued and other libraries accept, and it can be built only through its own signing traits.

use std::time::SystemTime;

use chrono::{DateTime, NaiveDateTime, Utc};
use const_oid::{AssociatedOid, ObjectIdentifier};
use der::asn1::{Any, BitString, Int, OctetString};
use der::{DecodeOwned, Encode, Sequence, Tag, Tagged};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::time::Time;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

const MAX_NAME_ATTRIBUTES: usize = 64;
const MAX_EXTENSIONS: usize = 64;

#[derive(Sequence)]
pub(crate) struct Body {
    #[asn1(context_specific = "0", default = "Default::default")]
    pub(crate) version: Version,
    pub(crate) serial: Int,
    pub(crate) algorithm: AlgorithmIdentifier,
    pub(crate) issuer: Name,
    pub(crate) validity: Validity,
    pub(crate) subject: Name,
    pub(crate) key: SubjectPublicKeyInfo,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) issuer_id: Option<BitString>,
    #[asn1(context_specific = "2", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) subject_id: Option<BitString>,
    #[asn1(context_specific = "3", optional = "true")]
    pub(crate) extensions: Option<Vec<Extension>>,
}

impl Body {
    pub(crate) fn extensions(&self) -> &[Extension] {
        self.extensions.as_deref().unwrap_or_default()
    }

    pub(crate) fn extension<T>(&self) -> der::Result<Option<T>>
    where
        T: DecodeOwned<Error = der::Error> + AssociatedOid,
    {
        let found = self.extensions().iter().find(|e| e.extn_id == T::OID);
        found
            .map(|e| T::from_der(e.extn_value.as_bytes()))
            .transpose()
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let all = self.extensions();
        let is_repeat = |at: usize| all[..at].iter().any(|e| e.extn_id == all[at].extn_id);
        let is_long = |name: &Name| name.iter().count() > MAX_NAME_ATTRIBUTES;
        if self.extensions.is_some() && self.version != Version::V3 {
            Err("only version 3 may have extensions")
        } else if all.len() > MAX_EXTENSIONS {
            Err("it has too many extensions")
        } else if (0..all.len()).any(is_repeat) {
            Err("it repeats an extension")
        } else if is_long(&self.subject) || is_long(&self.issuer) {
            Err("a name in it has too many attributes")
        } else {
            Ok(())
        }
    }
}

#[derive(Sequence)]
pub(crate) struct Validity {
    not_before: Any,
    not_after: Any,
}

impl Validity {
    pub(crate) fn new(start: SystemTime, end: SystemTime) -> der::Result<Self> {
        Ok(Self {
            not_before: Any::encode_from(&Time::try_from(start)?)?,
            not_after: Any::encode_from(&Time::try_from(end)?)?,
        })
    }

    pub(super) fn dates(&self) -> Option<[DateTime<Utc>; 2]> {
        Some([date(&self.not_before)?, date(&self.not_after)?])
    }
}

pub(crate) fn extension<T: AssociatedOid + Encode>(
    critical: bool,
    value: &T,
) -> der::Result<Extension> {
    extension_as(T::OID, critical, value)
}

pub(crate) fn extension_as(
    extn_id: ObjectIdentifier,
    critical: bool,
    value: &impl Encode,
) -> der::Result<Extension> {
    Ok(Extension {
        extn_id,
        critical,
        extn_value: OctetString::new(value.to_der()?)?,
    })
}

/// Section 4.1.2.5: a year of two digits lies from 1950 to 2049.
fn date(time: &Any) -> Option<DateTime<Utc>> {
    let text = str::from_utf8(time.value()).ok()?;
    let century = match (time.tag(), text.len()) {
        (Tag::UtcTime, 13) if text >= "50" => "19",
        (Tag::UtcTime, 13) => "20",
        (Tag::GeneralizedTime, 15) => "",
        _ => return None,
    };
    let date = NaiveDateTime::parse_from_str(&format!("{century}{text}"), "%Y%m%d%H%M%SZ");
    Some(date.ok()?.and_utc())
}
