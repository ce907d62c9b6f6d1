//! PKCS#12 files (RFC 7292), also called PFX.

use cms::content_info::ContentInfo;
use const_oid::ObjectIdentifier;
use const_oid::db::rfc5911::{ID_DATA, ID_ENCRYPTED_DATA};
use der::asn1::{Any, AnyRef, BmpString, OctetString};
use der::{Decode, Encode, Sequence, Tagged};
use ecc_core::{Digest, Hash, HashAlgorithm, SHA1, SHA256};
use pkcs5::pbes2::Pbkdf2Params;
use pkcs12::kdf::{Pkcs12KeyType, derive_key};
use pkcs12::pfx::{Pfx, Version};
use pkcs12::{CertBag, DigestInfo, MacData, SafeBag};
use ring::pbkdf2;
use subtle::ConstantTimeEq;
use tls_suites::catalogue::oid;
use x509_cert::AlgorithmIdentifier;
use x509_cert::attr::Attributes;
use zeroize::Zeroizing;

use super::password::{self, ITERATIONS, Unlocker};
use super::signed_data::attribute;
use super::{Secret, ber, elements};
use crate::random::random;
use crate::signature::hash_identifier;
use crate::{Certificate, Error};

const FRIENDLY_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.20");
const LOCAL_KEY_ID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.21");
const PBMAC1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.5.14");
const JAVA_TRUSTED_USAGE: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("2.16.840.1.113894.746875.1.1");

/// Returns the DER of each private key and certificate in the file.
pub(crate) fn read(der: &[u8], unlocker: &mut Unlocker<'_>) -> Result<Vec<Secret>, Error> {
    let pfx = Pfx::from_der(der)?;
    let safes = pfx.auth_safe.content.value();
    if let Some(mac) = &pfx.mac_data {
        let authentic = mac_matches(mac, safes, unlocker)?
            || (unlocker.respell() && mac_matches(mac, safes, unlocker)?);
        if !authentic {
            return Err(unlocker.refusal());
        }
    }
    let mut found = Vec::new();
    for safe in Vec::<ContentInfo>::from_der(&normalised(safes)?)? {
        let bags = match safe.content_type {
            ID_DATA => normalised(safe.content.value())?,
            ID_ENCRYPTED_DATA => decrypt_safe(&safe.content, unlocker)?,
            _ => continue,
        };
        for bag in Vec::<Bag<'_>>::from_der(&bags)? {
            found.extend(bag.open(unlocker)?);
        }
    }
    Ok(found)
}

/// Writes a file whose key, if there is one, belongs to the first certificate.
pub(crate) fn write(
    pkcs8: Option<&[u8]>,
    certificates: &[Certificate],
    password: &str,
) -> Result<Vec<u8>, Error> {
    let mut bags = Vec::new();
    let link = certificates.first().map(link_attributes).transpose()?;
    for (index, certificate) in certificates.iter().enumerate() {
        let bag = CertBag {
            cert_id: pkcs12::PKCS_12_X509_CERT_OID,
            cert_value: OctetString::new(&certificate.der()[..])?,
        };
        bags.push(SafeBag {
            bag_id: pkcs12::PKCS_12_CERT_BAG_OID,
            bag_value: bag.to_der()?,
            bag_attributes: match pkcs8 {
                Some(_) => link.clone().filter(|_| index == 0),
                None => Some(trust_attributes()?),
            },
        });
    }
    if let Some(pkcs8) = pkcs8 {
        bags.push(SafeBag {
            bag_id: pkcs12::PKCS_12_PKCS8_KEY_BAG_OID,
            bag_value: password::encrypt_private_key(pkcs8, password)?,
            bag_attributes: link,
        });
    }
    let auth_safe = data(vec![data(bags.to_der()?)?].to_der()?)?;
    let pfx = Pfx {
        version: Version::V3,
        mac_data: Some(seal(auth_safe.content.value(), password)?),
        auth_safe,
    };
    Ok(pfx.to_der()?)
}

/// A SafeBag that borrows its value, which may be a key in the clear.
#[derive(Sequence)]
struct Bag<'a> {
    kind: ObjectIdentifier,
    #[asn1(context_specific = "0")]
    value: AnyRef<'a>,
    attributes: Option<Attributes>,
}

impl Bag<'_> {
    fn open(&self, unlocker: &mut Unlocker<'_>) -> Result<Option<Secret>, Error> {
        let value = Zeroizing::new(self.value.to_der()?);
        Ok(match self.kind {
            pkcs12::PKCS_12_KEY_BAG_OID => Some(value),
            pkcs12::PKCS_12_PKCS8_KEY_BAG_OID => Some(unlocker.private_key(&value)?),
            pkcs12::PKCS_12_CERT_BAG_OID => {
                let certificate = CertBag::from_der(&value)?.cert_value;
                Some(certificate.as_bytes().to_vec().into())
            }
            _ => None,
        })
    }
}

#[derive(Sequence)]
struct EncryptedData<'a> {
    version: u8,
    info: EncryptedContent<'a>,
}

/// The content is left as it is, because BER may hold it in pieces under its implicit tag.
#[derive(Sequence)]
struct EncryptedContent<'a> {
    kind: ObjectIdentifier,
    algorithm: AlgorithmIdentifier,
    content: AnyRef<'a>,
}

fn decrypt_safe(safe: &Any, unlocker: &mut Unlocker<'_>) -> Result<Secret, Error> {
    let info = safe.decode_as::<EncryptedData<'_>>()?.info;
    let pieces = match info.content.tag().is_constructed() {
        true => elements(info.content.value())?,
        false => vec![info.content],
    };
    let joined: Vec<u8> = pieces.iter().flat_map(|p| p.value()).copied().collect();
    unlocker.decrypt(&info.algorithm, &joined)
}

fn normalised(ber: &[u8]) -> Result<Secret, Error> {
    ber::to_der(ber).ok_or_else(|| Error::damaged("PKCS#12 file", "invalid BER"))
}

fn mac_matches(mac: &MacData, safes: &[u8], unlocker: &mut Unlocker<'_>) -> Result<bool, Error> {
    let expected = if mac.mac.algorithm.oid == PBMAC1 {
        pbmac1(&mac.mac.algorithm, safes, unlocker)?
    } else {
        let hash = oid::hash(mac.mac.algorithm.oid).ok_or_else(unsupported_mac)?;
        unlocker.spend(mac.iterations.unsigned_abs().into())?;
        let salt = mac.mac_salt.as_bytes();
        hash.hmac(&mac_key(hash, unlocker, salt, mac.iterations)?, &[safes])
    };
    Ok(expected.ct_eq(mac.mac.digest.as_bytes()).into())
}

fn mac_key(
    hash: &dyn Hash,
    unlocker: &Unlocker<'_>,
    salt: &[u8],
    iterations: i32,
) -> Result<Secret, Error> {
    let derive = match hash.algorithm() {
        HashAlgorithm::Sha1 => derive_key::<sha1::Sha1>,
        HashAlgorithm::Sha224 => derive_key::<sha2::Sha224>,
        HashAlgorithm::Sha256 => derive_key::<sha2::Sha256>,
        HashAlgorithm::Sha384 => derive_key::<sha2::Sha384>,
        HashAlgorithm::Sha512 => derive_key::<sha2::Sha512>,
        _ => return Err(unsupported_mac()),
    };
    let len = hash.algorithm().output_len();
    Ok(derive(unlocker.wide(), salt, Pkcs12KeyType::Mac, iterations, len)?.into())
}

/// The MAC of RFC 9579, which OpenSSL writes in FIPS mode.
fn pbmac1(
    algorithm: &AlgorithmIdentifier,
    safes: &[u8],
    unlocker: &mut Unlocker<'_>,
) -> Result<Digest, Error> {
    use pkcs5::pbes2::Pbkdf2Prf::{self, HmacWithSha256, HmacWithSha384, HmacWithSha512};
    let family = |prf: ObjectIdentifier| {
        [
            (HmacWithSha256, pbkdf2::PBKDF2_HMAC_SHA256, SHA256),
            (HmacWithSha384, pbkdf2::PBKDF2_HMAC_SHA384, ecc_core::SHA384),
            (HmacWithSha512, pbkdf2::PBKDF2_HMAC_SHA512, ecc_core::SHA512),
        ]
        .into_iter()
        .find(|(known, ..)| Pbkdf2Prf::oid(*known) == prf)
        .ok_or_else(unsupported_mac)
    };
    let parts = Vec::<AlgorithmIdentifier>::from_der(&algorithm.parameters.to_der()?)?;
    let [kdf, mac] = &parts[..] else {
        return Err(unsupported_mac());
    };
    let kdf = Pbkdf2Params::from_der(&kdf.parameters.to_der()?)?;
    let key_len = kdf.key_length.filter(|len| (20..=64).contains(len));
    let mut key = Zeroizing::new(vec![0; key_len.ok_or_else(unsupported_mac)?.into()]);
    unlocker.spend(kdf.iteration_count.into())?;
    pbkdf2::derive(
        family(kdf.prf.oid())?.1,
        kdf.iteration_count.try_into().or(Err(unsupported_mac()))?,
        kdf.salt.as_ref(),
        unlocker.password().unwrap_or_default().as_bytes(),
        &mut key,
    );
    Ok(family(mac.oid)?.2.hmac(&key, &[safes]))
}

fn unsupported_mac() -> Error {
    Error::Unsupported(
        "its integrity check is not supported; export it again with `-macalg sha256`".into(),
    )
}

fn seal(safes: &[u8], password: &str) -> Result<MacData, Error> {
    let (salt, iterations) = (random::<16>()?, ITERATIONS as i32);
    let key = mac_key(SHA256, &Unlocker::new(Some(password)), &salt, iterations)?;
    Ok(MacData {
        mac: DigestInfo {
            algorithm: hash_identifier(SHA256),
            digest: OctetString::new(&*SHA256.hmac(&key, &[safes]))?,
        },
        mac_salt: OctetString::new(salt)?,
        iterations,
    })
}

fn data(content: Vec<u8>) -> der::Result<ContentInfo> {
    Ok(ContentInfo {
        content_type: ID_DATA,
        content: Any::new(der::Tag::OctetString, content)?,
    })
}

/// Readers pair a key with its certificate by these, and Java takes the name as the alias.
fn link_attributes(leaf: &Certificate) -> der::Result<Attributes> {
    let id = OctetString::new(&*SHA1.digest(&[leaf.der()]))?;
    let name = leaf.names().into_iter().next();
    let name = BmpString::from_utf8(name.as_deref().unwrap_or("key"))?;
    vec![
        attribute(LOCAL_KEY_ID, &id)?,
        attribute(FRIENDLY_NAME, &name)?,
    ]
    .try_into()
}

/// Java ignores a certificate that has neither a key nor this mark.
fn trust_attributes() -> der::Result<Attributes> {
    let any_usage = const_oid::db::rfc5280::ANY_EXTENDED_KEY_USAGE;
    vec![attribute(JAVA_TRUSTED_USAGE, &any_usage)?].try_into()
}
