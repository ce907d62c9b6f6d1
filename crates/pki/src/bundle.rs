//! The contents of a file, recognised by their structure and not by a name or label.

use std::path::Path;

use const_oid::db::rfc5912::ID_DSA;
use der::asn1::{Any, AnyRef};
use der::{Decode, Encode, Tag, Tagged};
use tls_suites::keys::PrivateKey;
use x509_cert::AlgorithmIdentifier;
use zeroize::Zeroizing;

use crate::formats::password::{self, Unlocker};
use crate::formats::signed_data::SignedData;
use crate::formats::{Secret, ber, elements, jks, pfx};
use crate::{Certificate, Error, Request, pem};

/// Many times the size of a system's whole bundle of roots.
const MAX_FILE_LEN: u64 = 4 << 20;
const MAX_WARNINGS: usize = 16;
/// Checking a key takes a public-key operation or more, so their number is bounded.
const MAX_KEYS: usize = 32;
/// The ends of the PEM labels that are read. Other blocks are passed over.
const LABELS: [&str; 6] = [
    "CERTIFICATE",
    "REQUEST",
    "PRIVATE KEY",
    "PKCS7",
    "CMS",
    "PKCS12",
];

/// Loads every certificate in a file, for example to trust them. There is at least one.
///
/// Private keys in a PEM file are passed over, even if encrypted. So is a certificate that cannot
/// be parsed; [`Bundle::load_trusted`] says which.
pub fn load_certificates(path: impl AsRef<Path>) -> Result<Vec<Certificate>, Error> {
    Ok(Bundle::load_trusted(path.as_ref())?.certificates)
}

/// The keys, certificates and signing requests of one file, each kind in the file's order.
///
/// It reads PEM, DER, bare base64, PKCS#7, PKCS#12 and JKS. A key may be PKCS#8, SEC1, PKCS#1 or
/// OpenSSL's DSA form, encrypted or not.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bundle {
    /// The certificates.
    pub certificates: Vec<Certificate>,
    /// The private keys.
    pub keys: Vec<PrivateKey>,
    /// The certificate signing requests.
    pub requests: Vec<Request>,
    /// Which certificates were left out because they cannot be parsed, and why.
    pub warnings: Vec<String>,
    saw_public_key: bool,
    saw_private_key: bool,
}

impl Bundle {
    /// Reads a file of at most 4 MiB.
    pub fn load(path: &Path, password: Option<&str>) -> Result<Self, Error> {
        Self::parse(&file_io::read(path, MAX_FILE_LEN)?, password).map_err(|e| e.in_file(path))
    }

    /// Like [`Self::load`], but leaves private keys unread, so that they need no password.
    pub fn load_certificates(path: &Path, password: Option<&str>) -> Result<Self, Error> {
        let parser = Parser::new(password, false);
        parser
            .file(&file_io::read(path, MAX_FILE_LEN)?)
            .map_err(|e| e.in_file(path))
    }

    /// What [`load_certificates`] loads, with the warnings.
    pub fn load_trusted(path: &Path) -> Result<Self, Error> {
        let bundle = Self::load_certificates(path, None)?;
        bundle.require_certificates().map_err(|e| e.in_file(path))?;
        Ok(bundle)
    }

    /// Reads the bytes of a file.
    pub fn parse(bytes: &[u8], password: Option<&str>) -> Result<Self, Error> {
        Parser::new(password, true).file(bytes)
    }

    /// Whether it has no certificate, private key or request.
    pub fn is_empty(&self) -> bool {
        self.certificates.is_empty() && self.keys.is_empty() && self.requests.is_empty()
    }

    /// The only private key, or an error that says what is there instead.
    pub fn key(&self) -> Result<&PrivateKey, Error> {
        match self.require_keys()? {
            [key] => Ok(key),
            keys => Err(Error::Unusable(format!(
                "it holds {} private keys; give a file with only one",
                keys.len()
            ))),
        }
    }

    /// Writes the keys as PKCS#8, encrypted if there is a password, and then all the rest.
    pub fn to_pem(&self, password: Option<&str>) -> Result<Zeroizing<String>, Error> {
        let label = password.map_or("PRIVATE KEY", |_| "ENCRYPTED PRIVATE KEY");
        let mut blocks = Vec::new();
        for key in &self.keys {
            blocks.push(pem::encode(label, &key_der(key, password)?));
        }
        blocks.extend(self.certificates.iter().map(|c| c.to_pem().into()));
        blocks.extend(self.requests.iter().map(|r| r.to_pem().into()));
        let blocks: Vec<&str> = blocks.iter().map(|block| block.as_str()).collect();
        Ok(blocks.concat().into())
    }

    /// Writes the only item, since DER has no room for a second.
    pub fn to_der(&self, password: Option<&str>) -> Result<Zeroizing<Vec<u8>>, Error> {
        match (&self.keys[..], &self.certificates[..], &self.requests[..]) {
            ([key], [], []) => key_der(key, password),
            ([], [certificate], []) => Ok(certificate.der().to_vec().into()),
            ([], [], [request]) => Ok(request.der().to_vec().into()),
            _ => Err(Error::Unsupported(
                "a DER file holds exactly one key, certificate or request".into(),
            )),
        }
    }

    pub(crate) fn require_certificates(&self) -> Result<&[Certificate], Error> {
        let instead = match self {
            _ if !self.certificates.is_empty() => return Ok(&self.certificates),
            _ if !self.requests.is_empty() => "a signing request, which a CA must sign first",
            _ if self.saw_private_key => "a private key; name the certificate's file instead",
            _ if self.saw_public_key => "a public key; name the certificate's file instead",
            _ => return Err(nothing_known("certificate")),
        };
        let message = format!("it holds no certificate, only {instead}");
        Err(Error::Missing(message))
    }

    pub(crate) fn require_keys(&self) -> Result<&[PrivateKey], Error> {
        let instead = match self {
            _ if !self.keys.is_empty() => return Ok(&self.keys),
            _ if self.saw_public_key => "a public key",
            _ if !self.certificates.is_empty() => "a certificate",
            _ if !self.requests.is_empty() => "a signing request",
            _ => return Err(nothing_known("private key")),
        };
        Err(Error::Missing(format!(
            "it holds no private key, only {instead}; name the private key's file with --key"
        )))
    }
}

struct Parser<'a> {
    bundle: Bundle,
    unlocker: Unlocker<'a>,
    wants_keys: bool,
    certificates_seen: usize,
}

impl<'a> Parser<'a> {
    fn new(password: Option<&'a str>, wants_keys: bool) -> Self {
        Self {
            bundle: Bundle::default(),
            unlocker: Unlocker::new(password),
            wants_keys,
            certificates_seen: 0,
        }
    }

    fn file(mut self, bytes: &[u8]) -> Result<Bundle, Error> {
        if bytes.starts_with(&jks::JCEKS_MAGIC) {
            return Err(Error::Unsupported(
                "JCEKS keystores are not supported; convert it with \
                 `keytool -importkeystore -deststoretype PKCS12`"
                    .into(),
            ));
        } else if bytes.starts_with(&jks::MAGIC) {
            let items = jks::read(bytes, &self.unlocker)?;
            items.iter().try_for_each(|der| self.item(der))?;
        } else if is_binary(bytes) {
            self.binary(bytes)?;
        } else {
            let why = "it is neither DER, PKCS#12 nor JKS, nor text in UTF-8; check that it is the \
                       right file, or save it as UTF-8";
            self.text(&pem::text(bytes).ok_or_else(|| Error::Malformed(why.into()))?)?;
        }
        match self.bundle.warnings.first() {
            Some(why) if self.bundle.certificates.is_empty() => Err(Error::Malformed(why.clone())),
            _ => Ok(self.bundle),
        }
    }

    fn text(&mut self, text: &str) -> Result<(), Error> {
        let blocks = pem::blocks(text)?;
        if blocks.is_empty()
            && let Some(bytes) = pem::decode_base64(text.as_bytes())
            && is_binary(&bytes)
        {
            return self.binary(&bytes);
        }
        (blocks.iter().zip(1..)).try_for_each(|(block, number)| match self.block(block) {
            Err(Error::Malformed(why)) if blocks.len() > 1 => {
                Err(Error::Malformed(format!("in block {number}, {why}")))
            }
            outcome => outcome,
        })
    }

    fn block(&mut self, block: &pem::Block<'_>) -> Result<(), Error> {
        let label = block.label.trim().to_ascii_uppercase();
        self.bundle.saw_public_key |= label.ends_with("PUBLIC KEY");
        self.bundle.saw_private_key |= label.ends_with("PRIVATE KEY");
        let unwanted = label.ends_with("PRIVATE KEY") && !self.wants_keys;
        if unwanted || !LABELS.iter().any(|known| label.ends_with(known)) {
            return Ok(());
        }
        if label.starts_with("OPENSSH") {
            return Err(Error::Unsupported(
                "it is an OpenSSH key; convert a copy with `ssh-keygen -p -m PKCS8 -f COPY`".into(),
            ));
        }
        let bytes = block.decode()?;
        match block.encryption() {
            Some(header) => self.item(&self.unlocker.traditional(header, &bytes)?),
            None => self.container(&to_der(&bytes)?),
        }
    }

    /// DER files are sometimes joined end to end, or given a final newline.
    fn binary(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        while is_binary(bytes) {
            let Ok(value) = crate::formats::first_value(bytes) else {
                return self.container(&to_der(bytes)?);
            };
            self.container(&to_der(value)?)?;
            bytes = &bytes[value.len()..];
        }
        Ok(())
    }

    fn container(&mut self, der: &[u8]) -> Result<(), Error> {
        let items: Vec<Secret> = match Shape::of(der)? {
            Shape::Pkcs12 => pfx::read(der, &mut self.unlocker)?,
            Shape::Pkcs7 => {
                let certificates = SignedData::unwrap_from(der)?.certificates()?;
                certificates.into_iter().map(Secret::from).collect()
            }
            Shape::EncryptedKey if self.wants_keys => vec![self.unlocker.private_key(der)?],
            _ => return self.item(der),
        };
        items.iter().try_for_each(|der| self.item(der))
    }

    fn item(&mut self, der: &[u8]) -> Result<(), Error> {
        let shape = Shape::of(der)?;
        let bundle = &mut self.bundle;
        match shape {
            Shape::Certificate => {
                self.certificates_seen += 1;
                match Certificate::from_der(der) {
                    Ok(certificate) => bundle.certificates.push(certificate),
                    Err(_) if bundle.warnings.len() == MAX_WARNINGS => {}
                    Err(error) => {
                        let number = self.certificates_seen;
                        (bundle.warnings)
                            .push(format!("certificate {number} is left out: {error}"));
                    }
                }
            }
            Shape::Request => bundle.requests.push(Request::from_der(der)?),
            Shape::PublicKey => bundle.saw_public_key = true,
            Shape::Key | Shape::DsaKey | Shape::EncryptedKey if !self.wants_keys => {
                bundle.saw_private_key = true;
            }
            Shape::Key => self.key(der)?,
            Shape::DsaKey => self.key(&dsa_to_pkcs8(der)?)?,
            _ => return Err(nothing_known("key or certificate")),
        }
        Ok(())
    }

    fn key(&mut self, der: &[u8]) -> Result<(), Error> {
        if self.bundle.keys.len() == MAX_KEYS {
            let message = format!("it holds over {MAX_KEYS} private keys; give a file with one");
            return Err(Error::Unsupported(message));
        }
        let key = PrivateKey::from_der(der)
            .map_err(|e| Error::Unsupported(format!("its private key cannot be used: {e}")))?;
        self.bundle.saw_private_key = true;
        self.bundle.keys.push(key);
        Ok(())
    }
}

/// What a SEQUENCE is, going by the tags of its fields.
enum Shape {
    Certificate,
    Request,
    Key,
    DsaKey,
    EncryptedKey,
    PublicKey,
    Pkcs7,
    Pkcs12,
    Unknown,
}

impl Shape {
    fn of(der: &[u8]) -> der::Result<Self> {
        use Tag::{BitString, Integer, ObjectIdentifier, OctetString, Sequence};
        let fields = fields(der)?;
        let tags: Vec<Tag> = fields.iter().map(Tagged::tag).collect();
        Ok(match tags[..] {
            [Sequence, Sequence, BitString] if elements(fields[0].value())?.len() <= 4 => {
                Self::Request
            }
            [Sequence, Sequence, BitString] => Self::Certificate,
            [Sequence, OctetString] => Self::EncryptedKey,
            [Sequence, BitString] | [Integer, Integer] => Self::PublicKey,
            [ObjectIdentifier, ..] => Self::Pkcs7,
            [Integer, Sequence] | [Integer, Sequence, Sequence] => Self::Pkcs12,
            [Integer, Integer, _, _, _, _] => Self::DsaKey,
            [Integer, ..] => Self::Key,
            _ => Self::Unknown,
        })
    }
}

fn fields(sequence: &[u8]) -> der::Result<Vec<AnyRef<'_>>> {
    elements(AnyRef::from_der(sequence)?.value())
}

/// A SEQUENCE starts with the digit 0, but no text follows that with a long length or a tag.
fn is_binary(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x30, 0x80..=0x84, ..] | [0x30, _, 0x02 | 0x06, ..] | [0x30, _, 0x30, 0..0x60, 0x06, ..]
    )
}

fn to_der(bytes: &[u8]) -> Result<Secret, Error> {
    ber::to_der(bytes).ok_or_else(|| Error::damaged("ASN.1 data", "it is cut short or altered"))
}

/// OpenSSL's own DSA form is the integers 0, p, q, g, y and x.
fn dsa_to_pkcs8(der: &[u8]) -> der::Result<Secret> {
    let fields = fields(der)?;
    let algorithm = AlgorithmIdentifier {
        oid: ID_DSA,
        parameters: Some(Any::encode_from(&fields[1..4].to_vec())?),
    };
    let (algorithm, x) = (algorithm.to_der()?, Zeroizing::new(fields[5].to_der()?));
    let info = [
        fields[0],
        AnyRef::from_der(&algorithm)?,
        AnyRef::new(Tag::OctetString, &x)?,
    ];
    info.to_der().map(Zeroizing::new)
}

fn key_der(key: &PrivateKey, password: Option<&str>) -> Result<Secret, Error> {
    let pkcs8 = key.to_pkcs8_der();
    match password {
        Some(password) => password::encrypt_private_key(&pkcs8, password).map(Secret::from),
        None => Ok(pkcs8),
    }
}

fn nothing_known(wanted: &str) -> Error {
    Error::Missing(format!(
        "it holds no {wanted} in PEM, DER, PKCS#12 or JKS form; check that it is the right file"
    ))
}
