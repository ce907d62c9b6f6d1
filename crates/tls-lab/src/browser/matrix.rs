//! The configurations to time: each certificate with each version and group.

use std::fs;
use std::path::{Path, PathBuf};

use https_server::CertificateFiles;
use pki::{DevelopmentCa, Identity, Profile};
use tls_suites::catalogue::{Group, KeyType, Version};
use tool_support::{Failure, Outcome, warn};

use crate::options::{KeyPassword, as_str};
use crate::results::{Configuration, Label};

const MAX_CONFIGURATIONS: usize = 64;

#[derive(clap::Args)]
#[group(id = "matrix")]
pub(super) struct Args {
    /// Types of certificate, issued by the development CA
    #[arg(
        long,
        value_name = "TYPE",
        value_delimiter = ',',
        default_value = "p256,rsa2048"
    )]
    key_type: Vec<KeyType>,
    /// Versions of TLS
    #[arg(
        long,
        value_name = "VERSION",
        value_delimiter = ',',
        default_value = "1.3,1.2"
    )]
    tls: Vec<Version>,
    /// Groups for the key exchange
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(default_value = "X25519MLKEM768,x25519,p256,p384")]
    group: Vec<Group>,
    /// Use this certificate, which browsers already trust, instead; repeat it for each key type
    #[arg(long, value_name = "FILE", conflicts_with_all = ["key_type", "headless"])]
    cert: Vec<PathBuf>,
    /// The key of each --cert, in the same order [default: in the --cert file]
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) password: KeyPassword,
}

pub(super) struct Matrix {
    pub(super) ports: Vec<Port>,
    /// The development CAs that a browser must trust. None with the user's own certificates.
    pub(super) roots: Vec<DevelopmentCa>,
}

pub(super) struct Port {
    pub(super) identity: Identity,
    pub(super) files: CertificateFiles,
    pub(super) version: Version,
    pub(super) group: Group,
}

impl Matrix {
    /// Certificates that it issues go in `folder`, which must be private.
    pub(super) fn new(args: &Args, host: &str, folder: &Path) -> Result<Self, Failure> {
        let exchanges = args.exchanges()?;
        let (mut ports, mut roots) = (Vec::new(), Vec::new());
        let fitting = |key: KeyType| {
            let all = exchanges.iter().copied();
            all.filter(move |(version, _)| key.versions().contains(version))
        };
        for (index, identity) in args.own_identities(host)?.into_iter().enumerate() {
            ports.extend(
                fitting(identity.key().key_type()).map(|(version, group)| Port {
                    identity: identity.clone(),
                    files: CertificateFiles {
                        cert: args.cert[index].clone(),
                        key: args.key.get(index).cloned(),
                    },
                    version,
                    group,
                }),
            );
        }
        for key_type in distinct(&args.key_type).filter(|_| args.cert.is_empty()) {
            refuse_weak(key_type, key_type.legacy_reason())?;
            let ca = DevelopmentCa::open_for(host, key_type).map_err(Failure::usage)?;
            let localhost = ca.localhost(key_type).map_err(Failure::usage)?;
            for (version, group) in fitting(key_type) {
                let identity = reissue(&ca, &localhost, host)?;
                let file = folder.join(format!("{}.pem", ports.len()));
                fs::write(&file, identity.to_pem().as_bytes()).map_err(Failure::usage)?;
                ports.push(Port {
                    identity,
                    files: CertificateFiles {
                        cert: file,
                        key: None,
                    },
                    version,
                    group,
                });
            }
            roots.push(ca);
        }
        match ports.len() {
            0 => Err(Failure::usage(
                "nothing that was named works with that --tls; add TLS 1.3",
            )),
            1..=MAX_CONFIGURATIONS => Ok(Self { ports, roots }),
            _ => Err(Failure::usage(format!(
                "that makes over {MAX_CONFIGURATIONS} configurations; choose fewer"
            ))),
        }
    }
}

impl Port {
    pub(super) fn configuration(&self) -> Configuration {
        Configuration {
            key_type: Label::Is(self.identity.key().key_type()),
            version: Label::Is(self.version),
            group: Label::Is(self.group),
            chain_bytes: self.identity.chain().iter().map(|c| c.der().len()).sum(),
        }
    }
}

impl Args {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        let all = self
            .cert
            .iter()
            .chain(&self.key)
            .chain(&self.password.key_password_file);
        all.map(PathBuf::as_path).collect()
    }

    fn exchanges(&self) -> Result<Vec<(Version, Group)>, Failure> {
        let mut pairs = Vec::new();
        for version in distinct(&self.tls) {
            refuse_weak(format_args!("TLS {version}"), version.legacy_reason())?;
            for group in distinct(&self.group) {
                refuse_weak(group, group.legacy_reason())?;
                pairs.extend(
                    group
                        .versions()
                        .contains(&version)
                        .then_some((version, group)),
                );
            }
        }
        Ok(pairs)
    }

    fn own_identities(&self, host: &str) -> Result<Vec<Identity>, Failure> {
        if !self.key.is_empty() && self.key.len() != self.cert.len() {
            return Err(Failure::usage("give one --key for each --cert, or none"));
        }
        let password = self.password.read()?;
        let load = |(index, cert): (usize, &PathBuf)| {
            let key = self.key.get(index).map(PathBuf::as_path);
            let identity = Identity::load(cert, key, as_str(&password)).map_err(Failure::usage)?;
            identity.warnings().iter().for_each(warn);
            refuse_weak(cert.display(), identity.legacy_reason().as_deref())?;
            if !identity.certificate().matches_host(host) {
                let cert = cert.display();
                let message =
                    format!("{cert} is not for {host}; give one of its names with --host");
                return Err(Failure::usage(message));
            }
            Ok(identity)
        };
        self.cert.iter().enumerate().map(load).collect()
    }
}

/// A browser remembers each certificate that it has verified, so every port gets its own.
fn reissue(ca: &DevelopmentCa, model: &Identity, host: &str) -> Result<Identity, Failure> {
    let profile = Profile::server(["localhost", host]);
    let chain = ca.authority().certify(&profile, &model.key().public_key());
    let identity = chain.and_then(|chain| Identity::new(chain, model.key().clone()));
    identity.map_err(|error| {
        Failure::usage(format!(
            "{error}; give --host an IP address, or bring a --cert"
        ))
    })
}

fn refuse_weak(what: impl std::fmt::Display, reason: Option<&str>) -> Outcome {
    reason.map_or(Ok(()), |reason| {
        Err(Failure::usage(format!(
            "{what} is too weak to offer to a browser ({reason}); measure it with `tls-lab compare`"
        )))
    })
}

fn distinct<T: Copy + PartialEq>(items: &[T]) -> impl Iterator<Item = T> {
    let firsts = (0..items.len()).filter(|&index| !items[..index].contains(&items[index]));
    firsts.map(|index| items[index])
}
