//! Checks that dependencies point the way that docs/architecture.md says.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use crate::{Stop, cargo, folders};

/// Each crate may depend on those before it.
const LAYERS: [&str; 15] = [
    "limbs",
    "pk-common",
    "ecc-core",
    "rsa-core",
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
const NEVER_IN_A_PRODUCT: [&str; 9] = [
    "aws-lc-rs",
    "crypto-bigint",
    "curve25519-dalek",
    "elliptic-curve",
    "num-bigint",
    "openssl",
    "openssl-sys",
    "rsa",
    "rustls-graviola",
];

/// The provider takes ML-KEM from it. The cores must do without it.
const GRAVIOLA: &str = "graviola";

/// It has curves and RSA too, so a product may name only these parts of it.
const GRAVIOLA_PARTS: [&str; 2] = ["::key_agreement::mlkem768::", "::util::"];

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
    for core in ["ecc-core", "rsa-core"] {
        forbid(core, &["--no-default-features"], &NEEDS_AN_OS)?;
        forbid(core, &["--all-features"], &[GRAVIOLA])?;
    }
    forbid("net-emulator", &["--all-features"], &["rustls"])?;
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates");
    for package in LAYERS {
        let sources = crates.join(package).join("src");
        find_graviola(&sources, &mut faults).map_err(Stop::cannot_start)?;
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

fn find_graviola(sources: &Path, faults: &mut Vec<String>) -> io::Result<()> {
    for path in folders::rust_files(sources)? {
        for (line, number) in fs::read_to_string(&path)?.lines().zip(1..) {
            if names_more_than_ml_kem(line) {
                let path = path.display();
                faults.push(format!(
                    "{path}:{number} takes more than ML-KEM from graviola"
                ));
            }
        }
    }
    Ok(())
}

fn names_more_than_ml_kem(line: &str) -> bool {
    let is_allowed = |rest: &str| GRAVIOLA_PARTS.iter().any(|part| rest.starts_with(part));
    !line.trim_start().starts_with("//") && !line.split(GRAVIOLA).skip(1).all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ml_kem_may_come_from_graviola() {
        for (line, is_fault) in [
            ("use graviola::key_agreement::mlkem768::DecapKey;", false),
            ("    // graviola is faster", false),
            ("use graviola::key_agreement::x25519;", true),
            ("use graviola::key_agreement::{mlkem768, p256};", true),
            ("use graviola as other;", true),
            ("graviola::util::f(); graviola::signing::g();", true),
        ] {
            assert_eq!(names_more_than_ml_kem(line), is_fault, "{line}");
        }
    }
}
