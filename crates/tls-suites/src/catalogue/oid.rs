//! The object identifiers of keys and hashes. Those of signatures are in the table of schemes.

use der::asn1::ObjectIdentifier as Oid;
use pk_common::{Hash, SHA1, SHA224, SHA256, SHA384, SHA512};

/// `id-ecPublicKey`.
pub const EC: Oid = Oid::new_unwrap("1.2.840.10045.2.1");
/// `rsaEncryption`.
pub const RSA: Oid = Oid::new_unwrap("1.2.840.113549.1.1.1");
/// `id-dsa`.
pub const DSA: Oid = Oid::new_unwrap("1.2.840.10040.4.1");
/// `id-RSASSA-PSS`, for keys and signatures alike.
pub const RSA_PSS: Oid = super::SignatureScheme::RsaPssPssSha256.oid();
pub(crate) const ED25519: Oid = super::SignatureScheme::Ed25519.oid();
pub(crate) const MGF1: Oid = Oid::new_unwrap("1.2.840.113549.1.1.8");

static HASHES: [(&dyn Hash, &str, Oid); 5] = [
    (SHA1, "SHA-1", Oid::new_unwrap("1.3.14.3.2.26")),
    (SHA224, "SHA-224", Oid::new_unwrap("2.16.840.1.101.3.4.2.4")),
    (SHA256, "SHA-256", Oid::new_unwrap("2.16.840.1.101.3.4.2.1")),
    (SHA384, "SHA-384", Oid::new_unwrap("2.16.840.1.101.3.4.2.2")),
    (SHA512, "SHA-512", Oid::new_unwrap("2.16.840.1.101.3.4.2.3")),
];

/// The hash with this identifier.
pub fn hash(oid: Oid) -> Option<&'static dyn Hash> {
    Some(HASHES.iter().find(|row| row.2 == oid)?.0)
}

/// The name and the identifier of a hash.
pub fn of_hash(hash: &dyn Hash) -> (&'static str, Oid) {
    let row = HASHES
        .iter()
        .find(|row| row.0.algorithm() == hash.algorithm());
    let &(_, name, oid) = row.expect("the table has every hash of the cores");
    (name, oid)
}
