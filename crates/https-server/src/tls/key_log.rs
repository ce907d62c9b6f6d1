//! `SSLKEYLOGFILE`, in the NSS format that Wireshark reads.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use tool_support::OutputKind;
use zeroize::Zeroizing;

use crate::error::{Error, ErrorKind};

/// Browsers and curl may share the file.
pub(crate) const KEY_LOG: OutputKind = OutputKind {
    name: "key log",
    is_earlier: |head| {
        let text = String::from_utf8_lossy(head);
        let first = text
            .lines()
            .find(|line| !line.is_empty() && !line.starts_with('#'));
        first.is_none_or(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [_label, random, _secret] => {
                random.len() >= 16 && random.bytes().all(|byte| byte.is_ascii_hexdigit())
            }
            _ => false,
        })
    },
};

pub(crate) fn key_log_path() -> Option<PathBuf> {
    std::env::var_os("SSLKEYLOGFILE")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

/// Unlike rustls's own, it keeps the file from other users and reports one that it cannot open.
#[derive(Debug)]
pub(super) struct KeyLog {
    file: File,
}

impl KeyLog {
    pub(super) fn from_environment() -> Result<Option<Self>, Error> {
        let Some(path) = key_log_path() else {
            return Ok(None);
        };
        match (File::options().append(true).create(true).mode(0o600)).open(&path) {
            Ok(file) => Ok(Some(Self { file })),
            Err(error) => Err(Error::new(
                ErrorKind::File,
                format!(
                    "cannot write {}: {error}; change or unset SSLKEYLOGFILE",
                    path.display()
                ),
            )),
        }
    }
}

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let mut line = Zeroizing::new(String::with_capacity(256));
        line.push_str(label);
        for field in [client_random, secret] {
            line.push(' ');
            for byte in field {
                let _ = write!(line, "{byte:02x}");
            }
        }
        line.push('\n');
        // One appending write, so lines of several workers do not mix. A failure must not fail
        // the handshake.
        let _ = (&self.file).write_all(line.as_bytes());
    }
}
