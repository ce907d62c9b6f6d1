//! Writes the generated assembly and curve tables. With `--check`, reports drift instead.

mod curve25519;
mod prime;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

/// A file that is committed, but written by this program.
struct Generated {
    /// From the root of the workspace.
    path: String,
    content: Vec<u8>,
}

fn main() -> ExitCode {
    let check = match env::args().nth(1).as_deref() {
        None => false,
        Some("--check") => true,
        Some(_) => {
            eprintln!("usage: cargo xtask codegen [--check]");
            return ExitCode::from(2);
        }
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut status = ExitCode::SUCCESS;
    for file in [prime::files(), curve25519::files()].iter().flatten() {
        let path = root.join(&file.path);
        if fs::read(&path).is_ok_and(|committed| committed == file.content) {
            continue;
        }
        if check {
            eprintln!("{} is out of date: run `cargo xtask codegen`", file.path);
            status = ExitCode::FAILURE;
        } else if let Err(error) = fs::write(&path, &file.content) {
            eprintln!("cannot write {}: {error}", file.path);
            status = ExitCode::FAILURE;
        } else {
            println!("wrote {}", file.path);
        }
    }
    status
}
