//! Password-based encryption. Old schemes are read; only PBES2 with AES-256 is written.

use aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use const_oid::ObjectIdentifier;
use der::asn1::{Any, OctetString};
use der::{Decode, Encode};
use des::{Des, TdesEde2, TdesEde3};
use md5::Md5;
use pkcs5::pbes2;
use pkcs12::kdf::{self, Pkcs12KeyType};
use pkcs12::pbe_params::{EncryptedPrivateKeyInfo, Pkcs12PbeParams};
use rc2::Rc2;
use sha1::{Digest, Sha1};
use x509_cert::AlgorithmIdentifier;
use zeroize::Zeroizing;

use super::Secret;
use crate::Error;
use crate::random::random;

/// What is written. Windows and .NET refuse PKCS#12 files that ask for several times this. A
/// fuzzer would spend all its time hashing.
pub(crate) const ITERATIONS: u32 = if cfg!(fuzzing) { 2 } else { 100_000 };
/// The work that one file may demand in all, so that it cannot stall its reader.
const MAX_ITERATIONS: u64 = if cfg!(fuzzing) { 1000 } else { 10_000_000 };
/// Bounds scrypt's N·r·p, and with it the memory at 256 MiB.
const MAX_SCRYPT_COST: u64 = 1 << 21;

const PBE_MD5_DES: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.5.3");
const PBE_SHA1_DES: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.5.10");

/// Opens the encrypted parts of one file.
pub(crate) struct Unlocker<'a> {
    password: Option<&'a str>,
    /// PKCS#12 spells a password in UTF-16 with a terminator.
    wide: Secret,
    iterations_left: u64,
}

impl<'a> Unlocker<'a> {
    /// With no password, the empty one is tried.
    pub(crate) fn new(password: Option<&'a str>) -> Self {
        Self {
            password,
            wide: utf16(password.unwrap_or_default().encode_utf16().chain([0])),
            iterations_left: MAX_ITERATIONS,
        }
    }

    pub(crate) fn password(&self) -> Option<&'a str> {
        self.password
    }

    /// The error for data that did not decrypt.
    pub(crate) fn refusal(&self) -> Error {
        match self.password {
            Some(_) => Error::WrongPassword,
            None => Error::PasswordNeeded,
        }
    }

    /// Switches to the other spelling that writers of PKCS#12 have used, if there is one: no
    /// terminator for an empty password (Windows), or a character for each byte (OpenSSL 1.0).
    pub(crate) fn respell(&mut self) -> bool {
        match self.password.unwrap_or_default() {
            "" => self.wide.clear(),
            text if text.is_ascii() => return false,
            text => self.wide = utf16(text.bytes().chain([0]).map(u16::from)),
        }
        true
    }

    pub(crate) fn wide(&self) -> &[u8] {
        &self.wide
    }

    pub(crate) fn spend(&mut self, iterations: u64) -> Result<(), Error> {
        let left = self.iterations_left.checked_sub(iterations);
        self.iterations_left = left.ok_or_else(|| {
            Error::Unsupported(format!(
                "its password hashing is over the limit of {MAX_ITERATIONS} iterations or \
                 256 MiB; export it again with less"
            ))
        })?;
        Ok(())
    }

    /// Decrypts an EncryptedPrivateKeyInfo (RFC 5958) to PKCS#8.
    pub(crate) fn private_key(&mut self, der: &[u8]) -> Result<Secret, Error> {
        let info = EncryptedPrivateKeyInfo::from_der(der)?;
        self.decrypt(&info.encryption_algorithm, info.encrypted_data.as_bytes())
    }

    /// Decrypts an ASN.1 SEQUENCE.
    pub(crate) fn decrypt(
        &mut self,
        algorithm: &AlgorithmIdentifier,
        data: &[u8],
    ) -> Result<Secret, Error> {
        let parameters = algorithm.parameters.to_der()?;
        let plain = match algorithm.oid {
            pbes2::PBES2_OID => self.pbes2(&parameters, data)?,
            oid => self.pbes1(oid, &parameters, data)?,
        };
        self.accept(plain)
    }

    /// Decrypts a traditional PEM key, given its `DEK-Info` header.
    pub(crate) fn traditional(&self, header: &str, data: &[u8]) -> Result<Secret, Error> {
        let (name, iv) = header.split_once(',').unwrap_or((header, ""));
        let (key_len, decrypt): (usize, Cipher) = match name.to_ascii_uppercase().as_str() {
            "AES-128-CBC" => (16, cbc::<Aes128>),
            "AES-192-CBC" => (24, cbc::<Aes192>),
            "AES-256-CBC" => (32, cbc::<Aes256>),
            "DES-EDE3-CBC" => (24, cbc::<TdesEde3>),
            "DES-CBC" => (8, cbc::<Des>),
            _ => return Err(unsupported(name)),
        };
        let iv = hex::decode(iv.trim()).ok().filter(|iv| iv.len() >= 8);
        let iv = iv.ok_or_else(|| Error::damaged("DEK-Info header", "invalid IV"))?;
        // OpenSSL's EVP_BytesToKey, with MD5 and one round.
        let mut key = Zeroizing::new(Vec::with_capacity(32));
        while key.len() < key_len {
            let hash = Md5::new_with_prefix(&*key).chain_update(self.bytes());
            key.extend(hash.chain_update(&iv[..8]).finalize());
        }
        self.accept(decrypt(&key[..key_len], &iv, data))
    }

    fn bytes(&self) -> &[u8] {
        self.password.unwrap_or_default().as_bytes()
    }

    /// One wrong password in 256 gives valid padding, so the structure is checked as well.
    fn accept(&self, plain: Option<Secret>) -> Result<Secret, Error> {
        let der = plain.and_then(|plain| super::ber::to_der(&plain));
        der.filter(|der| der[0] == 0x30)
            .ok_or_else(|| self.refusal())
    }

    fn pbes2(&mut self, parameters: &[u8], data: &[u8]) -> Result<Option<Secret>, Error> {
        let scheme = pbes2::Parameters::from_der(parameters).map_err(unsupported)?;
        self.spend(match &scheme.kdf {
            pbes2::Kdf::Pbkdf2(kdf) => kdf.iteration_count.into(),
            pbes2::Kdf::Scrypt(kdf) => {
                let lanes = u64::from(kdf.block_size) * u64::from(kdf.parallelization);
                match kdf.cost_parameter.saturating_mul(lanes) {
                    // `pkcs5` panics on this.
                    0 => return Err(Error::damaged("encryption", "scrypt has a cost of 0")),
                    cost @ ..=MAX_SCRYPT_COST => cost,
                    _ => u64::MAX,
                }
            }
            other => return Err(unsupported(other.oid())),
        })?;
        let mut buffer = Zeroizing::new(data.to_vec());
        let plain = scheme.decrypt_in_place(self.bytes(), &mut buffer);
        Ok(plain.ok().map(|plain| Zeroizing::new(plain.to_vec())))
    }

    fn pbes1(
        &mut self,
        oid: ObjectIdentifier,
        parameters: &[u8],
        data: &[u8],
    ) -> Result<Option<Secret>, Error> {
        let (key_len, decrypt): (usize, Cipher) = match oid {
            PBE_MD5_DES | PBE_SHA1_DES => (8, cbc::<Des>),
            pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC => (24, cbc::<TdesEde3>),
            pkcs12::PKCS_12_PBE_WITH_SHAAND2_KEY_TRIPLE_DES_CBC => (16, cbc::<TdesEde2>),
            pkcs12::PKCS_12_PBE_WITH_SHAAND128_BIT_RC2_CBC => (16, cbc::<Rc2>),
            pkcs12::PKCS_12_PBEWITH_SHAAND40_BIT_RC2_CBC => (5, cbc::<Rc2>),
            _ => return Err(unsupported(oid)),
        };
        let Pkcs12PbeParams { salt, iterations } = Pkcs12PbeParams::from_der(parameters)?;
        let salt = salt.as_bytes();
        self.spend(2 * u64::from(iterations.unsigned_abs()))?;
        let derive = |purpose, len| {
            kdf::derive_key::<Sha1>(&self.wide, salt, purpose, iterations, len).map(Zeroizing::new)
        };
        let (key, iv) = match oid {
            PBE_MD5_DES => pbkdf1::<Md5>(self.bytes(), salt, iterations),
            PBE_SHA1_DES => pbkdf1::<Sha1>(self.bytes(), salt, iterations),
            _ => (
                derive(Pkcs12KeyType::EncryptionKey, key_len)?,
                derive(Pkcs12KeyType::Iv, 8)?,
            ),
        };
        Ok(decrypt(&key, &iv, data))
    }
}

/// Encrypts PKCS#8 to an EncryptedPrivateKeyInfo.
pub(crate) fn encrypt_private_key(pkcs8: &[u8], password: &str) -> Result<Vec<u8>, Error> {
    let salt = random::<16>()?;
    let scheme = pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(ITERATIONS, &salt, random()?)
        .map_err(Error::crypto)?;
    let info = EncryptedPrivateKeyInfo {
        encryption_algorithm: AlgorithmIdentifier {
            oid: pbes2::PBES2_OID,
            parameters: Some(Any::encode_from(&scheme)?),
        },
        encrypted_data: OctetString::new(scheme.encrypt(password, pkcs8).map_err(Error::crypto)?)?,
    };
    Ok(info.to_der()?)
}

pub(crate) fn utf16(units: impl Iterator<Item = u16>) -> Secret {
    let mut bytes = Zeroizing::new(Vec::with_capacity(2 * units.size_hint().1.unwrap_or(0)));
    bytes.extend(units.flat_map(u16::to_be_bytes));
    bytes
}

/// Decrypts with a key and an IV; `None` if the padding is wrong.
type Cipher = fn(&[u8], &[u8], &[u8]) -> Option<Secret>;

fn cbc<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], data: &[u8]) -> Option<Secret> {
    let mode = cbc::Decryptor::<C>::new_from_slices(key, iv).ok()?;
    mode.decrypt_padded_vec::<Pkcs7>(data)
        .ok()
        .map(Zeroizing::new)
}

/// The key and IV of RFC 8018, section 6.1.
fn pbkdf1<D: Digest>(password: &[u8], salt: &[u8], iterations: i32) -> (Secret, Secret) {
    let first = D::new_with_prefix(password).chain_update(salt).finalize();
    let hash = (1..iterations).fold(first, |hash, _| D::digest(hash));
    (hash[..8].to_vec().into(), hash[8..16].to_vec().into())
}

fn unsupported(scheme: impl std::fmt::Display) -> Error {
    Error::Unsupported(format!(
        "its encryption is not supported ({scheme}); encrypt it again with AES, for example \
         with `openssl pkey -aes256`"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absurd_costs_are_refused_before_any_work() {
        let base =
            pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(1, &[0; 8], [0; 16]).unwrap();
        let pbkdf2 = pbes2::Pbkdf2Params::hmac_sha256(20_000_000, &[0; 8]).unwrap();
        let scrypt = |cost_parameter| {
            pbes2::Kdf::Scrypt(pbes2::ScryptParams {
                salt: pbkdf2.salt,
                cost_parameter,
                block_size: 8,
                parallelization: 1,
                key_length: None,
            })
        };
        for (kdf, words) in [
            (scrypt(0), "damaged"),
            (scrypt(1 << 40), "over the limit"),
            (pbkdf2.into(), "over the limit"),
        ] {
            let parameters = pbes2::Parameters {
                kdf,
                ..base.clone()
            }
            .to_der()
            .unwrap();
            let error = Unlocker::new(Some("a"))
                .pbes2(&parameters, &[0; 16])
                .unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
