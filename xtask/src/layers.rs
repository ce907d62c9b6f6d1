//! Checks that dependencies point the way that docs/architecture.md says.

use std::collections::BTreeSet;
use std::path::Path;

use crate::{Stop, cargo, folders};

/// Each crate may depend on those before it.
const LAYERS: [&str; 16] = [
    "limbs",
    "pk-common",
    "ecc-core",
    "rsa-core",
    "pq-core",
    "file-io",
    "tls-suites",
    "tool-support",
    "net-emulator",
    "pki",
    "tls-classic",
    "tls-endpoint",
    "https-server",
    "loadgen",
    "tls-scan",
    "tls-lab",
];

/// Other people's public-key mathematics, which is for benchmarks and tests only.
const NEVER_IN_A_PRODUCT: [&str; 12] = [
    "aws-lc-rs",
    "crypto-bigint",
    "curve25519-dalek",
    "elliptic-curve",
    "graviola",
    "ml-dsa",
    "ml-kem",
    "num-bigint",
    "openssl",
    "openssl-sys",
    "rsa",
    "rustls-graviola",
];

/// What the cores must do without when their default features are off.
const NEEDS_AN_OS: [&str; 3] = ["getrandom", "libc", "ring"];

pub(crate) fn check() -> Result<(), Stop> {
    let mut faults = Vec::new();
    let mut forbid = |package: &str, flags: &[&str], names: &[&str]| {
        let linked = dependencies(package, flags)?;
        let found = names.iter().filter(|&&name| linked.contains(name));
        faults.extend(found.map(|name| format!("{package} {} depends on {name}", flags.join(" "))));
        Ok(())
    };
    for (position, package) in LAYERS.iter().enumerate() {
        forbid(
            package,
            &["--all-features"],
            &[&LAYERS[position + 1..], &NEVER_IN_A_PRODUCT].concat(),
        )?;
    }
    for core in ["ecc-core", "rsa-core", "pq-core"] {
        forbid(core, &["--no-default-features"], &NEEDS_AN_OS)?;
    }
    forbid("net-emulator", &["--all-features"], &["rustls"])?;
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates");
    for package in LAYERS {
        let sources = crates.join(package).join("src");
        faults.extend(folders::faults(package, &sources).map_err(Stop::cannot_start)?);
    }
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Stop(1))
    }
}

fn dependencies(package: &str, flags: &[&str]) -> Result<BTreeSet<String>, Stop> {
    let mut tree = cargo(&[
        "tree", "--edges", "normal", "--prefix", "none", "-p", package,
    ]);
    let output = tree.args(flags).output().map_err(Stop::cannot_start)?;
    if !output.status.success() {
        return Err(Stop::cannot_start(String::from_utf8_lossy(&output.stderr)));
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    Ok(listing
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.0.to_owned()))
        .collect())
}
