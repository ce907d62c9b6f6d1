//! Java's JKS keystores, which keytool wrote by default up to Java 8. Read only.

use ecc_core::SHA1;
use pkcs12::pbe_params::EncryptedPrivateKeyInfo;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::Secret;
use super::password::{Unlocker, utf16};
use crate::Error;

pub(crate) const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
pub(crate) const JCEKS_MAGIC: [u8; 4] = [0xce; 4];

const VERSION: usize = 2;
const KEY_ENTRY: usize = 1;
const CERTIFICATE_ENTRY: usize = 2;
const HASH_LEN: usize = 20;
/// The format puts these words between the password and the data in its checksum.
const CHECKSUM_SALT: &[u8] = b"Mighty Aphrodite";

/// Returns the DER of each private key and certificate in the store.
pub(crate) fn read(store: &[u8], unlocker: &Unlocker<'_>) -> Result<Vec<Secret>, Error> {
    let damaged = || Error::damaged("Java keystore", "it is cut short, or of an unknown version");
    let (body, checksum) = store.split_last_chunk::<HASH_LEN>().ok_or_else(damaged)?;
    let entries = Entries::parse(body).ok_or_else(damaged)?;
    let password = utf16(unlocker.password().unwrap_or_default().encode_utf16());
    // Like keytool, read a store of certificates alone without its password.
    if unlocker.password().is_some() {
        let expected = SHA1.digest(&[&password, CHECKSUM_SALT, body]);
        if !bool::from(expected.ct_eq(checksum)) {
            return Err(unlocker.refusal());
        }
    }
    let keys = entries.keys.iter();
    let keys = keys.map(|key| decrypt_key(key, &password).ok_or_else(|| unlocker.refusal()));
    let certificates = entries.certificates.iter();
    keys.chain(certificates.map(|der| Ok(der.to_vec().into())))
        .collect()
}

#[derive(Default)]
struct Entries<'a> {
    keys: Vec<&'a [u8]>,
    certificates: Vec<&'a [u8]>,
}

impl<'a> Entries<'a> {
    fn parse(body: &'a [u8]) -> Option<Self> {
        let input = &mut body.strip_prefix(&MAGIC)?;
        let mut entries = Self::default();
        if number(input, 4)? != VERSION {
            return None;
        }
        for _ in 0..number(input, 4)? {
            let kind = number(input, 4)?;
            let (_alias, _date) = (field(input, 2)?, input.split_off(..8)?);
            let chain_len = match kind {
                KEY_ENTRY => {
                    entries.keys.push(field(input, 4)?);
                    number(input, 4)?
                }
                CERTIFICATE_ENTRY => 1,
                _ => return None,
            };
            for _ in 0..chain_len {
                let _format = field(input, 2)?;
                entries.certificates.push(field(input, 4)?);
            }
        }
        Some(entries)
    }
}

fn number(input: &mut &[u8], width: usize) -> Option<usize> {
    let digits = input.split_off(..width)?.iter();
    Some(digits.fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

fn field<'a>(input: &mut &'a [u8], length_width: usize) -> Option<&'a [u8]> {
    let len = number(input, length_width)?;
    input.split_off(..len)
}

/// A key is a salt, then PKCS#8 XORed with a chain of SHA-1 hashes, then a checksum.
fn decrypt_key(der: &[u8], password: &[u8]) -> Option<Secret> {
    let info: EncryptedPrivateKeyInfo = der::Decode::from_der(der).ok()?;
    let (salt, rest) = info.encrypted_data.as_bytes().split_at_checked(HASH_LEN)?;
    let (encrypted, checksum) = rest.split_last_chunk::<HASH_LEN>()?;
    let mut key = Zeroizing::new(encrypted.to_vec());
    let mut stream = SHA1.digest(&[password, salt]);
    for chunk in key.chunks_mut(HASH_LEN) {
        chunk.iter_mut().zip(&*stream).for_each(|(a, b)| *a ^= b);
        stream = SHA1.digest(&[password, &stream]);
    }
    bool::from(SHA1.digest(&[password, &key]).ct_eq(checksum)).then_some(key)
}
