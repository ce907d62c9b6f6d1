//! `cert convert`.

use std::path::{Path, PathBuf};

use file_io::Access;
use pki::Bundle;
use tool_support::{Failure, Outcome, warn};
use zeroize::Zeroizing;

use super::output::{Files, KeyOutput};
use crate::options::{KeyPassword, as_str, warn_of};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Keys, certificates or requests, in any form
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// File to write; - is stdout
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Format to write [default: der for .der and .cer, pkcs12 for .p12 and .pfx, otherwise pem]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Format>,
    /// Write just this part
    #[arg(long, value_name = "PART", ignore_case = true)]
    only: Option<Part>,
    #[command(flatten)]
    password: KeyPassword,
    #[command(flatten)]
    key_output: KeyOutput,
    /// Replace a file that already exists
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Pem,
    Der,
    #[value(aliases = ["p12", "pfx"])]
    Pkcs12,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The private key
    Key,
    /// Every certificate
    Chain,
    /// The first certificate that is not a CA's
    Leaf,
}

pub(super) fn run(args: Args) -> Outcome {
    let (old_password, new_password) = (args.password.read()?, args.key_output.password()?);
    let (old, new) = (as_str(&old_password), as_str(&new_password));
    let bundle = gather(&args, old)?;
    let format = args.to.unwrap_or_else(|| format_of(&args.out));
    let contents = encode(&bundle, format, old, new)?;
    let access = match bundle.keys.is_empty() {
        true => Access::Public,
        false => Access::Private,
    };
    let mut files = Files::new(args.force);
    files.add(args.out, &contents, access);
    files.write()?;
    if access == Access::Private && format != Format::Pkcs12 && old.is_some() && new.is_none() {
        warn("the key was written unencrypted; --out-password-file would encrypt it");
    }
    Ok(())
}

fn gather(args: &Args, password: Option<&str>) -> Result<Bundle, Failure> {
    let load = match args.only {
        None | Some(Part::Key) => Bundle::load,
        Some(Part::Chain | Part::Leaf) => Bundle::load_certificates,
    };
    let mut all = Bundle::default();
    for path in &args.files {
        let bundle = load(path, password).map_err(Failure::usage)?;
        if args.only.is_none() && bundle.is_empty() {
            return Err(super::show::nothing_in(path));
        }
        warn_of(path, &bundle);
        all.keys.extend(bundle.keys);
        if args.only != Some(Part::Key) {
            all.certificates.extend(bundle.certificates);
        }
        if args.only.is_none() {
            all.requests.extend(bundle.requests);
        }
    }
    if args.only == Some(Part::Leaf) {
        let chain = std::mem::take(&mut all.certificates);
        let leaf = chain.iter().find(|c| !c.is_ca()).or(chain.first());
        all.certificates.extend(leaf.cloned());
    }
    if all.is_empty() {
        return Err(Failure::usage(
            "the input lacks the part that --only asks for",
        ));
    }
    Ok(all)
}

fn encode(
    bundle: &Bundle,
    format: Format,
    old_password: Option<&str>,
    password: Option<&str>,
) -> Result<Zeroizing<Vec<u8>>, Failure> {
    match format {
        Format::Pem => {
            let pem = bundle.to_pem(password).map_err(Failure::usage)?;
            Ok(pem.as_bytes().to_vec().into())
        }
        Format::Der => bundle.to_der(password).map_err(|error| {
            Failure::usage(format!(
                "{error}; choose one with --only key or --only leaf"
            ))
        }),
        Format::Pkcs12 => {
            let password = password.or(old_password).ok_or_else(|| {
                Failure::usage("PKCS#12 needs a password; give one with --out-password-file FILE")
            })?;
            let encoded = bundle.to_pkcs12(password);
            let encoded = encoded.map_err(|e| Failure::usage(format!("the input is unfit: {e}")));
            encoded.map(Zeroizing::new)
        }
    }
}

fn format_of(path: &Path) -> Format {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("der" | "cer") => Format::Der,
        Some("p12" | "pfx") => Format::Pkcs12,
        _ => Format::Pem,
    }
}
