//! What can go wrong in loading and issuing.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a key or certificate could not be read, made or written. The message gives the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, or is too large.
    #[error(transparent)]
    File(#[from] file_io::Error),
    /// Something is wrong with the contents of a file.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    InFile {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: Box<Error>,
    },
    /// The data is encrypted and no password was given.
    #[error("it is encrypted; give its password with --key-password-file FILE")]
    PasswordNeeded,
    /// The password does not decrypt the data.
    #[error("the password is wrong (or the file is damaged); check the password file")]
    WrongPassword,
    /// The data is damaged, or is not what it should be.
    #[error("{0}")]
    Malformed(String),
    /// The data uses an algorithm or a size that is not supported.
    #[error("{0}")]
    Unsupported(String),
    /// A key, certificate or request that is needed is not there.
    #[error("{0}")]
    Missing(String),
    /// The private key belongs to none of the certificates.
    #[error("{0}")]
    KeyMismatch(String),
    /// The certificate is well formed but cannot do the job, for example because it has expired.
    #[error("{0}")]
    Unusable(String),
    /// A name, subject or lifetime cannot go in a certificate.
    #[error("{0}")]
    InvalidProfile(String),
    /// Generating a key or signing failed.
    #[error("{0}")]
    Crypto(String),
}

impl Error {
    /// The error itself, without the name of the file in which it was found.
    pub fn cause(&self) -> &Self {
        match self {
            Self::InFile { cause, .. } => cause.cause(),
            other => other,
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::InFile {
            path: path.to_owned(),
            cause: Box::new(self),
        }
    }

    pub(crate) fn damaged(what: &str, detail: impl Display) -> Self {
        Self::Malformed(format!(
            "the {what} is damaged ({detail}); copy or export it again"
        ))
    }

    pub(crate) fn crypto(cause: impl Display) -> Self {
        Self::Crypto(cause.to_string())
    }
}

impl From<der::Error> for Error {
    fn from(error: der::Error) -> Self {
        Self::damaged("ASN.1 data", error)
    }
}
