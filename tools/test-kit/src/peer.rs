//! The programs that `cargo xtask peers` installs. Debian's are simply found on PATH.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

/// A peer that a variable names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Every suite and curve in the papers. Its server listens on every interface.
    OpenSsl102,
    /// ML-KEM and ML-DSA.
    OpenSsl36,
    /// ML-KEM, ML-DSA and DHE.
    OpenSsl4,
    /// nginx on OpenSSL 3.6.
    NginxCurrent,
    /// Caddy, which has HTTP/3.
    Caddy,
}

impl Peer {
    /// The program, or an error that says how to get it.
    pub fn path(self) -> io::Result<PathBuf> {
        let variable = match self {
            Self::OpenSsl102 => "OPENSSL_1_0_2",
            Self::OpenSsl36 => "OPENSSL_3_6",
            Self::OpenSsl4 => "OPENSSL_4",
            Self::NginxCurrent => "NGINX_CURRENT",
            Self::Caddy => "CADDY",
        };
        let missing = || io::Error::other(format!("set {variable} as `cargo xtask peers` says"));
        env::var_os(variable).map(Into::into).ok_or_else(missing)
    }

    /// A command for the program. Panics if it is missing, so that the test fails.
    #[track_caller]
    pub fn command(self) -> Command {
        Command::new(self.path().unwrap())
    }
}
