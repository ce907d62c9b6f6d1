//! `cert show`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pki::{Bundle, Certificate, Request};
use serde::Serialize;
use tls_suites::keys::{PrivateKey, SHA256};
use tool_support::{Failure, Outcome, OutputKind, Outputs, print, warn};

use crate::options::{KeyPassword, as_str, warn_of};

const SCHEMA: u32 = 1;
const SUMMARY: OutputKind = OutputKind {
    name: "description",
    is_earlier: |contents| {
        let json: serde_json::Value = serde_json::from_slice(contents).unwrap_or_default();
        ["schema", "chain_bytes", "certificates", "keys", "requests"]
            .iter()
            .all(|field| json.get(field).is_some())
    },
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Certificates, keys or requests, in any form
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    password: KeyPassword,
    /// Also write the result as JSON; - makes it the only output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Let --json replace a file that is not an earlier description
    #[arg(long)]
    force: bool,
}

pub(super) fn run(args: Args) -> Outcome {
    let inputs = args.files.iter().chain(&args.password.key_password_file);
    let json = args
        .json
        .as_ref()
        .map(|path| Outputs::new(args.force, inputs).claim(path, SUMMARY))
        .transpose()?;
    let password = args.password.read()?;
    let mut all = Bundle::default();
    for path in &args.files {
        let bundle = load(path, as_str(&password))?;
        warn_of(path, &bundle);
        all.certificates.extend(bundle.certificates);
        all.keys.extend(bundle.keys);
        all.requests.extend(bundle.requests);
    }
    let summary = Summary::of(&all);
    if let Some(json) = &json {
        json.write_json(&summary)?;
    }
    match json {
        Some(json) if json.is_stdout() => Ok(()),
        _ => print(summary.paragraphs().join("\n\n")),
    }
}

pub(super) fn nothing_in(path: &Path) -> Failure {
    Failure::usage(format!(
        "{}: it holds no certificate, private key or signing request; check that it is the right \
         file",
        path.display()
    ))
}

/// A key that cannot be read is no reason to hide the certificates beside it.
fn load(path: &Path, password: Option<&str>) -> Result<Bundle, Failure> {
    match Bundle::load(path, password) {
        Ok(bundle) if bundle.is_empty() => Err(nothing_in(path)),
        Ok(bundle) => Ok(bundle),
        Err(error) => match Bundle::load_certificates(path, password) {
            Ok(bundle) if !bundle.is_empty() => {
                warn(format_args!("a private key is not shown: {error}"));
                Ok(bundle)
            }
            _ => Err(Failure::usage(error)),
        },
    }
}

#[derive(Serialize)]
struct Summary {
    schema: u32,
    chain_bytes: usize,
    certificates: Vec<CertificateFacts>,
    keys: Vec<KeyFacts>,
    requests: Vec<RequestFacts>,
}

impl Summary {
    fn of(bundle: &Bundle) -> Self {
        let chain = &bundle.certificates;
        let key_facts = |key| KeyFacts::of(key, chain);
        Self {
            schema: SCHEMA,
            chain_bytes: chain.iter().map(|c| c.der().len()).sum(),
            certificates: chain.iter().map(CertificateFacts::of).collect(),
            keys: bundle.keys.iter().map(key_facts).collect(),
            requests: bundle.requests.iter().map(RequestFacts::of).collect(),
        }
    }

    fn paragraphs(&self) -> Vec<String> {
        let numbered = self.certificates.iter().zip(1..);
        let mut all: Vec<String> = numbered.map(|(facts, n)| facts.text(n)).collect();
        all.extend(self.keys.iter().map(KeyFacts::text));
        all.extend(self.requests.iter().map(RequestFacts::text));
        if let count @ 2.. = self.certificates.len() {
            all.push(format!(
                "chain: {count} certificates, {} bytes",
                self.chain_bytes
            ));
        }
        all
    }
}

#[derive(Serialize)]
struct CertificateFacts {
    bytes: usize,
    subject: String,
    issuer: String,
    names: Vec<String>,
    key_type: String,
    security_bits: Option<u32>,
    signature: String,
    not_before: String,
    not_after: String,
    is_ca: bool,
    purposes: Vec<String>,
    serial: String,
    sha256: String,
    warnings: Vec<String>,
}

impl CertificateFacts {
    fn of(certificate: &Certificate) -> Self {
        let ([not_before, not_after], now) = (certificate.validity(), SystemTime::now());
        let problems = [
            (now > certificate.not_after(), "it has expired"),
            (now < certificate.not_before(), "it is not valid yet"),
            (certificate.version() == 1, "it is of X.509 version 1"),
        ];
        let problems = problems.into_iter().filter(|(holds, _)| *holds);
        let problems = problems.map(|(_, text)| text.to_owned());
        Self {
            bytes: certificate.der().len(),
            subject: certificate.subject(),
            issuer: certificate.issuer(),
            names: certificate.names(),
            key_type: certificate.key_description(),
            security_bits: certificate.key_type().map(|key| key.security_bits()),
            signature: certificate.signature_algorithm(),
            not_before,
            not_after,
            is_ca: certificate.is_ca(),
            purposes: certificate.purposes(),
            serial: hex::encode(certificate.serial()),
            sha256: hex::encode(SHA256.digest(&[certificate.der()])),
            warnings: problems.chain(certificate.legacy_reason()).collect(),
        }
    }

    fn text(&self, number: usize) -> String {
        let role = if self.is_ca { " (CA)" } else { "" };
        let security = self
            .security_bits
            .map(|bits| format!(", {bits}-bit security"));
        paragraph(
            format!("certificate {number}{role}: {} bytes", self.bytes),
            &[
                ("subject", &self.subject),
                ("names", &self.names.join(", ")),
                ("issuer", &self.issuer),
                (
                    "key",
                    &(self.key_type.clone() + &security.unwrap_or_default()),
                ),
                ("signature", &self.signature),
                (
                    "valid",
                    &format!("{} to {}", self.not_before, self.not_after),
                ),
                ("purposes", &self.purposes.join(", ")),
                ("serial", &self.serial),
                ("SHA-256", &self.sha256),
                ("warning", &self.warnings.join("; ")),
            ],
        )
    }
}

#[derive(Serialize)]
struct KeyFacts {
    key_type: String,
    /// The number, from 1, of the certificate that it belongs to.
    certificate: Option<usize>,
}

impl KeyFacts {
    fn of(key: &PrivateKey, chain: &[Certificate]) -> Self {
        let public = key.public_key();
        let is_its = |c: &Certificate| c.public_key().is_ok_and(|found| *found == public);
        Self {
            key_type: key.key_type().to_string(),
            certificate: chain.iter().position(is_its).map(|index| index + 1),
        }
    }

    fn text(&self) -> String {
        let owner = match self.certificate {
            Some(number) => format!("matches certificate {number}"),
            None => "no certificate here matches it".into(),
        };
        format!("private key: {}, {owner}", self.key_type)
    }
}

#[derive(Serialize)]
struct RequestFacts {
    bytes: usize,
    subject: String,
    names: Vec<String>,
    key_type: Option<String>,
    warnings: Vec<String>,
}

impl RequestFacts {
    fn of(request: &Request) -> Self {
        let key = request.verified_key();
        Self {
            bytes: request.der().len(),
            subject: request.subject(),
            names: request.names(),
            key_type: key.as_ref().ok().map(|key| key.key_type().to_string()),
            warnings: key.err().iter().map(ToString::to_string).collect(),
        }
    }

    fn text(&self) -> String {
        paragraph(
            format!("signing request: {} bytes", self.bytes),
            &[
                ("subject", &self.subject),
                ("names", &self.names.join(", ")),
                ("key", self.key_type.as_deref().unwrap_or_default()),
                ("warning", &self.warnings.join("; ")),
            ],
        )
    }
}

fn paragraph(heading: String, rows: &[(&str, &str)]) -> String {
    let filled = rows.iter().filter(|(_, value)| !value.is_empty());
    filled.fold(heading, |text, (name, value)| {
        format!("{text}\n  {name:<10} {value}")
    })
}
