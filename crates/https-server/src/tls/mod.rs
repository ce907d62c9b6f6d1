//! The server's TLS settings: loading them, and replacing them under load.

mod key_log;
mod reload;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pki::{Certificate, DevelopmentCa, Identity};
use tls_endpoint::{
    Choice, Compression, Instruments, Protocol, Server, ServerSettings, SessionStores, Site,
};
use tls_suites::catalogue::{KeyExchange, KeyType};
use tls_suites::{SessionCache, Ticketer};
use tool_support::{Failure, read_password};

use self::key_log::KeyLog;
pub(crate) use self::reload::Reloader;
use self::reload::Stamps;
use crate::Settings;
use crate::settings::{CertificateFiles, ClientAuth, Flags, Resumption, TlsFlags};

/// What is in use, and where it came from.
pub(crate) struct Tls {
    material: Material,
    engines: Server,
    pairs: Vec<CertificateFiles>,
    ca_path: Option<PathBuf>,
    files: Vec<PathBuf>,
    /// `files` as they were just before they were last read.
    stamps: Stamps,
}

/// Everything that the engines are built from.
#[derive(Clone)]
struct Material {
    flags: TlsFlags,
    identities: Vec<Identity>,
    client_cas: Vec<Certificate>,
    stores: SessionStores,
    key_log: Option<Arc<KeyLog>>,
}

impl Tls {
    pub(crate) fn load(settings: &Settings) -> Result<Self, Failure> {
        let (flags, pairs) = (&settings.flags.tls, &settings.certificates);
        let stores = stores(&settings.flags)?;
        let files = files_of(flags);
        let stamps = Stamps::of(&files);
        let (identities, ca_path) = match pairs.is_empty() {
            true => development_identities(flags).map(|(all, ca)| (all, Some(ca)))?,
            false => {
                let password = read_password(flags.key_password_file.as_deref())?;
                let load = |pair| load_pair(pair, password.as_deref(), flags.legacy);
                (pairs.iter().map(load).collect::<Result<_, _>>()?, None)
            }
        };
        let material = Material {
            flags: flags.clone(),
            identities,
            client_cas: load_client_cas(flags)?,
            stores,
            key_log: KeyLog::from_environment()?.map(Arc::new),
        };
        Ok(Self {
            engines: Server::new(&material.settings())?,
            material,
            pairs: pairs.clone(),
            ca_path,
            files,
            stamps,
        })
    }

    pub(crate) fn engines(&self) -> Server {
        self.engines.clone()
    }

    pub(crate) fn ca_path(&self) -> Option<&Path> {
        self.ca_path.as_deref()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let Material { flags, key_log, .. } = &self.material;
        let mut warnings = self.material.settings().full_choice().warnings();
        if flags.legacy {
            warnings.push("--legacy allows weak cryptography; protect nothing real with it".into());
        }
        if let Some(time) = flags.ephemeral_reuse.filter(|time| !time.is_zero()) {
            warnings.push(format!(
                "--ephemeral-reuse: one stolen key opens every connection of {time:?}"
            ));
        }
        if let Some(log) = key_log {
            warnings.push(format!(
                "SSLKEYLOGFILE is set: whoever reads {} can decrypt this server's traffic",
                log.path.display()
            ));
        }
        let identities = self.material.identities.iter();
        warnings.extend(identities.flat_map(|identity| identity.warnings().to_vec()));
        warnings
    }

    /// Reads every file again. Each that fails keeps what it had, and holds back no other.
    fn reload(&mut self) -> Vec<Failure> {
        self.stamps = Stamps::of(&self.files);
        let mut next = self.material.clone();
        let flags = &self.material.flags;
        let mut failures = self.reload_identities(&mut next.identities);
        match load_client_cas(flags) {
            Ok(cas) => next.client_cas = cas,
            Err(failure) => failures.push(failure),
        }
        // A missing file would be created, with a secret that the other servers lack.
        if let Some(path) = flags.ticket_keys.as_deref().filter(|path| path.is_file()) {
            match ticketer(Some(path)) {
                Ok(ticketer) => next.stores.ticketer = Some(ticketer),
                Err(failure) => failures.push(failure),
            }
        }
        match self.engines.replace(&next.settings()) {
            Ok(()) => self.material = next,
            Err(error) => failures.push(error.into()),
        }
        failures
    }

    fn reload_identities(&self, identities: &mut Vec<Identity>) -> Vec<Failure> {
        let flags = &self.material.flags;
        if self.pairs.is_empty() {
            let renewed = development_identities(flags).map(|(all, _)| *identities = all);
            return renewed.err().into_iter().collect();
        }
        let reload = |(pair, identity): (_, &mut Identity)| {
            *identity = load_pair(
                pair,
                read_password(flags.key_password_file.as_deref())?.as_deref(),
                flags.legacy,
            )?;
            identity.warnings().iter().for_each(tool_support::warn);
            Ok(())
        };
        let outcomes = self.pairs.iter().zip(identities).map(reload);
        outcomes.filter_map(Result::err).collect()
    }
}

impl Material {
    fn settings(&self) -> ServerSettings {
        let flags = &self.flags;
        let client_auth = (!self.client_cas.is_empty()).then(|| tls_endpoint::ClientAuth {
            roots: self.client_cas.clone(),
            required: flags.client_auth != Some(ClientAuth::Optional),
        });
        let http2 = (!flags.no_http2).then_some(Protocol::Http2);
        ServerSettings {
            choice: choice(flags, Vec::new()),
            sites: vec![Site {
                hosts: Vec::new(),
                identities: self.identities.clone(),
                client_auth,
            }],
            protocols: http2
                .into_iter()
                .chain([Protocol::Http11, Protocol::Http10])
                .collect(),
            sessions: self.stores.clone(),
            cert_compression: Compression::ALL.into(),
            ephemeral_reuse: flags.ephemeral_reuse,
            ephemeral_pool: flags.ephemeral_pool,
            instruments: Instruments {
                key_log: self.key_log.clone().map(|log| log as _),
                ..Instruments::default()
            },
            ..ServerSettings::default()
        }
    }
}

fn stores(flags: &Flags) -> Result<SessionStores, Failure> {
    let (mode, mut stores) = (flags.tls.resumption, SessionStores::default());
    if matches!(mode, Resumption::Both | Resumption::Id) {
        let capacity = flags.limits.max_sessions as usize;
        stores.cache = Some(Arc::new(SessionCache::new(capacity, stores.lifetime)));
    }
    if matches!(mode, Resumption::Both | Resumption::Ticket) {
        stores.ticketer = Some(ticketer(flags.tls.ticket_keys.as_deref())?);
    }
    Ok(stores)
}

fn ticketer(key_file: Option<&Path>) -> Result<Arc<Ticketer>, Failure> {
    let ticketer = match key_file {
        Some(path) => Ticketer::from_file(path, Ticketer::DEFAULT_LIFETIME),
        None => Ticketer::new(Ticketer::DEFAULT_LIFETIME),
    };
    Ok(Arc::new(ticketer.map_err(Failure::usage)?))
}

fn choice(flags: &TlsFlags, key_types: Vec<KeyType>) -> Choice {
    Choice {
        versions: flags.tls.clone(),
        suites: flags.suite.clone(),
        groups: flags.group.clone(),
        key_types,
        dh_bits: flags.dh_bits,
        engine: flags.engine,
        legacy: flags.legacy,
    }
}

fn files_of(flags: &TlsFlags) -> Vec<PathBuf> {
    let single = [
        &flags.key_password_file,
        &flags.client_ca,
        &flags.ticket_keys,
    ];
    let files = flags.cert.iter().chain(&flags.key);
    files.chain(single.into_iter().flatten()).cloned().collect()
}

/// `localhost` certificates, and the file of the CA that issued them.
fn development_identities(flags: &TlsFlags) -> Result<(Vec<Identity>, PathBuf), Failure> {
    let mut choice = choice(flags, flags.key_type.clone());
    if choice.key_types.is_empty() {
        choice.key_types = choice.default_key_types();
    }
    // Refuse a weak or impossible choice before any key is made for it.
    choice.offers()?;
    // These suites are named for the key that signed the certificate.
    let needs_rsa = (flags.suite.iter()).any(|suite| suite.key_exchange() == KeyExchange::EcdhRsa);
    let ca_key = match needs_rsa {
        true => KeyType::Rsa(2048),
        false => choice.key_types[0],
    };
    let unusable = |error| Failure::usage(format!("{error} (--cert needs no development CA)"));
    let ca = DevelopmentCa::open(ca_key).map_err(unusable)?;
    let issued = choice.key_types.iter().map(|key| ca.localhost(*key));
    let identities = issued.collect::<Result<_, _>>().map_err(unusable)?;
    Ok((identities, ca.ca_path().to_owned()))
}

fn load_pair(
    pair: &CertificateFiles,
    password: Option<&String>,
    legacy: bool,
) -> Result<Identity, Failure> {
    let password = password.map(String::as_str);
    let identity =
        Identity::load(&pair.cert, pair.key.as_deref(), password).map_err(Failure::usage)?;
    match identity.legacy_reason() {
        Some(reason) if !legacy => Err(Failure::usage(format!(
            "{} is weak: {reason}; replace it, or add --legacy to use it anyway",
            pair.cert.display()
        ))),
        _ => Ok(identity),
    }
}

fn load_client_cas(flags: &TlsFlags) -> Result<Vec<Certificate>, Failure> {
    let loaded = flags.client_ca.as_ref().map(pki::load_certificates);
    loaded.unwrap_or(Ok(Vec::new())).map_err(Failure::usage)
}
