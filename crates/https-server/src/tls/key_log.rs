//! `SSLKEYLOGFILE`, in the NSS format that Wireshark reads.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use tool_support::Failure;
use zeroize::Zeroizing;

/// Unlike rustls's own, it keeps the file from other users and reports one that it cannot open.
#[derive(Debug)]
pub(super) struct KeyLog {
    pub(super) path: PathBuf,
    file: File,
}

impl KeyLog {
    pub(super) fn from_environment() -> Result<Option<Self>, Failure> {
        let Some(path) = std::env::var_os("SSLKEYLOGFILE").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = PathBuf::from(path);
        match (File::options().append(true).create(true).mode(0o600)).open(&path) {
            Ok(file) => Ok(Some(Self { path, file })),
            Err(error) => Err(Failure::usage(format!(
                "cannot write {}: {error}; change or unset SSLKEYLOGFILE",
                path.display()
            ))),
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
