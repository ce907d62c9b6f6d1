//! Installs the peers that Debian lacks, from conda-forge into `target/peers`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use crate::{Stop, run, target_folder};

/// The variable through which tests find each peer, and its conda package.
const PEERS: [(&str, &str); 2] = [
    ("OPENSSL_1_0_2", "openssl=1.0.2u"),
    ("OPENSSL_4", "openssl=4"),
];

/// Each peer's variable and program. A variable that is already set is left to stand.
pub(crate) fn install() -> Result<Vec<(&'static str, PathBuf)>, Stop> {
    let locate = |(variable, package)| match env::var_os(variable) {
        Some(program) => Ok((variable, program.into())),
        None => Ok((variable, install_package(variable, package)?)),
    };
    PEERS.into_iter().map(locate).collect()
}

fn install_package(variable: &str, package: &str) -> Result<PathBuf, Stop> {
    let prefix = target_folder().join("peers").join(variable.to_lowercase());
    let program = prefix.join("bin/openssl");
    if !program.exists() {
        let mut create = Command::new("micromamba");
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "-c",
            "conda-forge",
            "-p",
        ]);
        run(create.arg(&prefix).arg(package).stdout(io::stderr())).map_err(|_| {
            Stop::cannot_start(format!(
                "cannot install {package}: put micromamba on PATH, or set {variable} to that `openssl`"
            ))
        })?;
    }
    Ok(program)
}
