//! Signed mail: S/MIME (RFC 8551) and bare CMS SignedData (RFC 5652).
//!
//! ```
//! use pki::smime::{Signing, Verifying};
//! use pki::{Authority, Profile};
//!
//! let ca = Authority::new("Example CA", "p256".parse()?)?;
//! let author = ca.issue(&Profile::email("author@example.test"), "p256".parse()?)?;
//!
//! let message = Signing::new(&author).sign(b"Hello\n")?;
//! let verified = Verifying::new(&[ca.certificate().clone()]).verify(&message)?;
//! assert_eq!(verified.content, b"Hello\r\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod mime;
mod sender;
mod signers;

use std::borrow::Cow;
use std::time::SystemTime;

use const_oid::db::rfc5280::ID_KP_EMAIL_PROTECTION;

use self::mime::Entity;
use crate::formats::ber;
use crate::formats::signed_data::SignedData;
use crate::signature::Algorithm;
use crate::{Certificate, Error, Identity, Strength, VerifyError, pem};

/// The most content that is signed, in bytes.
pub const MAX_CONTENT_LEN: usize = 32 << 20;
/// The largest message that is verified, in bytes. It leaves room for base64 and line endings.
pub const MAX_MESSAGE_LEN: usize = 3 * MAX_CONTENT_LEN;

/// How a signature is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// A mail message.
    #[default]
    Mime,
    /// CMS in a PEM block.
    Pem,
    /// CMS in DER.
    Der,
}

/// How to sign. The default is a `multipart/signed` message, which any mail program can show.
#[derive(Clone, Debug)]
#[must_use]
pub struct Signing<'a> {
    identity: &'a Identity,
    encoding: Encoding,
    opaque: bool,
    binary: bool,
}

impl<'a> Signing<'a> {
    /// Signs with this key, and includes its chain.
    pub fn new(identity: &'a Identity) -> Self {
        Self {
            identity,
            encoding: Encoding::Mime,
            opaque: false,
            binary: false,
        }
    }

    /// Sets how the result is written.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Puts the content inside the signature, where no mail server can alter it.
    pub fn opaque(self, opaque: bool) -> Self {
        Self { opaque, ..self }
    }

    /// Signs the bytes as they are. Otherwise text gets CRLF line endings first, as mail requires.
    /// Content with a NUL or a lone CR is always binary, and a binary mail message is opaque.
    pub fn binary(self, binary: bool) -> Self {
        Self { binary, ..self }
    }

    /// Why receivers will refuse the signature, if the certificate rules out signing mail.
    pub fn warning(&self) -> Option<String> {
        let own = self.identity.certificate();
        (!own.has_purpose(ID_KP_EMAIL_PROTECTION)).then(|| {
            format!(
                "{own} is not for mail, so receivers will refuse the signature; issue one with \
                 `tls-lab cert new --email ADDRESS`"
            )
        })
    }

    /// Signs `content`. If it is a whole mail message, its addressing headers are repeated outside.
    pub fn sign(&self, content: &[u8]) -> Result<Vec<u8>, Error> {
        if content.len() > MAX_CONTENT_LEN {
            return Err(Error::Unsupported(over_limit(MAX_CONTENT_LEN)));
        }
        let binary = self.binary || !mime::is_text(content);
        let content = match binary {
            true => Cow::Borrowed(content),
            false => Cow::Owned(mime::with_crlf(content)),
        };
        let opaque = self.opaque || (binary && self.encoding == Encoding::Mime);
        let cms = signers::sign(self.identity, &content, opaque)?;
        match self.encoding {
            Encoding::Der => Ok(cms),
            // `openssl smime` knows only this label, and `openssl cms` takes it too.
            Encoding::Pem => Ok(pem::encode("PKCS7", &cms).as_bytes().to_vec()),
            Encoding::Mime if opaque => Ok(mime::opaque(&content, &cms)),
            Encoding::Mime => {
                let algorithm = Algorithm::for_key(self.identity.key());
                mime::multipart(&content, &cms, algorithm.hash_name())
            }
        }
    }
}

/// How to verify.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verifying<'a> {
    roots: &'a [Certificate],
    certificates: &'a [Certificate],
    content: Option<&'a [u8]>,
    strength: Strength,
    now: SystemTime,
}

impl<'a> Verifying<'a> {
    /// Trusts signers whose chains lead to `roots` and are valid now.
    pub fn new(roots: &'a [Certificate]) -> Self {
        Self {
            roots,
            certificates: &[],
            content: None,
            strength: Strength::Modern,
            now: SystemTime::now(),
        }
    }

    /// Supplies signers' and intermediate certificates that the message leaves out.
    pub fn certificates(self, certificates: &'a [Certificate]) -> Self {
        Self {
            certificates,
            ..self
        }
    }

    /// Supplies the content to check the signature against, in place of any in the message.
    pub fn content(self, content: &'a [u8]) -> Self {
        let content = Some(content);
        Self { content, ..self }
    }

    /// Sets whether weak keys and SHA-1 are accepted.
    pub fn strength(self, strength: Strength) -> Self {
        Self { strength, ..self }
    }

    /// Verifies a message in any [`Encoding`]. Every signer must be right and trusted, and every
    /// address in a `From` header must be a signer's.
    pub fn verify(&self, message: &[u8]) -> Result<Verified, Rejection> {
        if message.len() > MAX_MESSAGE_LEN {
            return Err(Rejection::Unreadable(over_limit(MAX_MESSAGE_LEN)));
        }
        let message = mime::as_saved(message);
        let entity = Entity::parse(&message);
        let (attached, signed) = open(&entity)?;
        let embedded = signed.content.econtent.as_ref().map(|any| any.value());
        let (content, signers) = match (self.content.or(attached), embedded) {
            (Some(detached), _) => self.verify_detached(&signed, detached)?,
            (None, Some(inside)) => (inside.to_vec(), signers::verify(self, &signed, inside)?),
            (None, None) => return Err(Rejection::ContentNeeded),
        };
        // What looks like a header inside a bare signature is part of its content.
        let envelope: &[u8] = if mime::is_ber(&message) {
            b""
        } else {
            &message
        };
        sender::check(&Entity::parse(envelope), &content, &signers)?;
        Ok(Verified { content, signers })
    }

    /// Text was signed with CRLF, whatever became of it since. Binary content was signed as it is.
    fn verify_detached(
        &self,
        signed: &SignedData,
        content: &[u8],
    ) -> Result<(Vec<u8>, Vec<Certificate>), Rejection> {
        let text = mime::with_crlf(content);
        match signers::verify(self, signed, &text) {
            Err(Rejection::Changed) if text != content => {
                Ok((content.to_vec(), signers::verify(self, signed, content)?))
            }
            outcome => Ok((text, outcome?)),
        }
    }
}

/// A message whose signatures are right and whose signers are trusted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verified {
    /// Exactly the bytes that were signed.
    pub content: Vec<u8>,
    /// The certificate of each signer. There is at least one.
    pub signers: Vec<Certificate>,
}

/// Why a message did not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The signature is not one of this content.
    #[error("the message was changed after it was signed: the signature does not match it")]
    Changed,
    /// The signature is right, but its signer is not trusted.
    #[error("the signer is untrusted: {0}")]
    Untrusted(VerifyError),
    /// The signature is right and trusted, but a `From` header names somebody else.
    #[error(
        "the sender is false: the message claims to be from {claimed:?}, but was signed by {signers}"
    )]
    #[non_exhaustive]
    FalseSender {
        /// The address that is no signer's.
        claimed: String,
        /// The signers' addresses.
        signers: String,
    },
    /// The signature is detached and no content was given.
    #[error("the signature is detached; name the file that was signed with --content")]
    ContentNeeded,
    /// It is not a signed message, or it is damaged or of a kind that is not supported.
    #[error("the message cannot be verified: {0}")]
    Unreadable(String),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

/// The content of a `text/plain` entity without its headers, as `openssl smime -text` gives it.
pub fn text_body(entity: &[u8]) -> Option<&[u8]> {
    let entity = Entity::parse(entity);
    (entity.media_type() == "text/plain").then_some(entity.body)
}

/// Whether this is a signed message or a signature in any [`Encoding`]. Nothing is verified.
pub fn is_signed(message: &[u8]) -> bool {
    let message = mime::as_saved(message);
    open(&Entity::parse(&message)).is_ok_and(|(_, signed)| !signed.signers.is_empty())
}

/// The content, if it is beside the signature, and the signature.
fn open<'a>(entity: &Entity<'a>) -> Result<(Option<&'a [u8]>, SignedData), Rejection> {
    let (attached, cms) = entity.signed_parts()?;
    let damaged = || Rejection::Unreadable("its signature is damaged or cut short".into());
    let signed = SignedData::unwrap_from(&ber::to_der(&cms).ok_or_else(damaged)?)?;
    Ok((attached, signed))
}

fn over_limit(limit: usize) -> String {
    format!("it is over the limit of {} MiB", limit >> 20)
}
