//! Flags that the commands which read or make keys share.

use std::path::{Path, PathBuf};

use pki::{Bundle, Strength};
use tls_suites::catalogue::KeyType;
use tool_support::{Failure, Outcome, read_password, warn};
use zeroize::Zeroizing;

pub(crate) type Password = Option<Zeroizing<String>>;

#[derive(clap::Args)]
pub(crate) struct KeyPassword {
    /// File whose first line is the password of an encrypted key, PKCS#12 file or keystore
    #[arg(long, value_name = "FILE")]
    pub(crate) key_password_file: Option<PathBuf>,
}

impl KeyPassword {
    pub(crate) fn read(&self) -> Result<Password, Failure> {
        read_password(self.key_password_file.as_deref())
    }
}

#[derive(clap::Args)]
pub(crate) struct Legacy {
    /// Allow keys and signatures below today's safe minimum
    #[arg(long)]
    legacy: bool,
}

impl Legacy {
    /// Refuses what is weak for `reason`, or with the flag warns of it.
    pub(crate) fn permit(&self, reason: Option<String>) -> Outcome {
        match reason {
            Some(reason) if self.legacy => warn(reason),
            Some(reason) => return Err(Failure::usage(format!("{reason}; it needs --legacy"))),
            None => {}
        }
        Ok(())
    }

    pub(crate) fn permit_key(&self, key_type: KeyType) -> Outcome {
        let reason = key_type.legacy_reason();
        self.permit(reason.map(|reason| format!("{key_type} is weak: {reason}")))
    }

    pub(crate) fn strength(&self) -> Strength {
        match self.legacy {
            true => Strength::Legacy,
            false => Strength::Modern,
        }
    }
}

pub(crate) fn as_str(password: &Password) -> Option<&str> {
    password.as_ref().map(|password| password.as_str())
}

pub(crate) fn key_type_help() -> String {
    let names = |legacy: bool| {
        let chosen = KeyType::all().filter(|key| key.legacy_reason().is_some() == legacy);
        let names: Vec<String> = chosen.map(|key| key.to_string()).collect();
        names.join(", ")
    };
    let (safe, weak) = (names(false), names(true));
    format!("Type of the new key: {safe}; with --legacy also {weak}")
}

/// Says which certificates of a file were left out.
pub(crate) fn warn_of(path: &Path, bundle: &Bundle) {
    for warning in &bundle.warnings {
        warn(format_args!("{}: {warning}", path.display()));
    }
}
