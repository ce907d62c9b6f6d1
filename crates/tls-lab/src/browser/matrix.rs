//! The configurations to time: each certificate with each version and group.

use std::path::PathBuf;
use std::sync::Arc;

use pki::{DevelopmentCa, Identity, Profile};
use rustls::ServerConfig;
use rustls::server::NoServerSessionStorage;
use rustls::sign::SingleCertAndKey;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Group, KeyType, Version};
use tool_support::{Failure, Outcome, warn};

use super::results::{Configuration, MAX_CONFIGURATIONS};
use crate::options::{KeyPassword, as_str};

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
    password: KeyPassword,
}

pub(super) struct Matrix {
    pub(super) ports: Vec<Port>,
    /// The development CAs that a browser must trust. None with the user's own certificates.
    pub(super) roots: Vec<DevelopmentCa>,
}

pub(super) struct Port {
    pub(super) facts: Configuration,
    pub(super) identity: Identity,
    pub(super) tls: Arc<ServerConfig>,
}

impl Matrix {
    pub(super) fn new(args: &Args, host: &str) -> Result<Self, Failure> {
        let exchanges = args.exchanges()?;
        let mut matrix = Self {
            ports: Vec::new(),
            roots: Vec::new(),
        };
        for identity in args.own_identities(host)? {
            for &exchange in &exchanges {
                matrix.add(identity.clone(), exchange)?;
            }
        }
        for key_type in distinct(&args.key_type).filter(|_| args.cert.is_empty()) {
            refuse_weak(key_type, key_type.legacy_reason())?;
            let ca = DevelopmentCa::open_for(host, key_type).map_err(Failure::usage)?;
            let localhost = ca.localhost(key_type).map_err(Failure::usage)?;
            for &exchange in &exchanges {
                matrix.add(reissue(&ca, &localhost, host)?, exchange)?;
            }
            matrix.roots.push(ca);
        }
        Ok(matrix)
    }

    fn add(&mut self, identity: Identity, (version, group): (Version, Group)) -> Outcome {
        if self.ports.len() == MAX_CONFIGURATIONS {
            let message =
                format!("that makes over {MAX_CONFIGURATIONS} configurations; choose fewer");
            return Err(Failure::usage(message));
        }
        let tls = server_config(&identity, version, group).map_err(Failure::usage)?;
        let facts = Configuration {
            key_type: identity.key().key_type().to_string(),
            version: version.to_string(),
            group: group.to_string(),
            chain_bytes: identity.chain().iter().map(|c| c.der().len()).sum(),
        };
        self.ports.push(Port {
            facts,
            identity,
            tls: tls.into(),
        });
        Ok(())
    }
}

impl Args {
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
        if pairs.is_empty() {
            return Err(Failure::usage(
                "no --group works with that --tls; add TLS 1.3",
            ));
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

fn server_config(
    identity: &Identity,
    version: Version,
    group: Group,
) -> Result<ServerConfig, Box<dyn std::error::Error>> {
    let provider = ProviderBuilder::new().groups([group]).build()?;
    let resolver = SingleCertAndKey::from(identity.certified_key()?);
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(version.to_rustls().as_slice())?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(resolver));
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    // Real servers have ALPN, without which browsers do not use False Start in TLS 1.2.
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config)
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
