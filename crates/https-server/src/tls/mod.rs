//! The server's TLS settings: loading them, and replacing them under load.

mod identities;
mod key_log;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pki::Identity;
use tls_endpoint::{
    Choice, ClientRules, Instruments, Protocol, Server, ServerSettings, SessionStores, Site,
};
use tls_suites::{SessionCache, Ticketer};

use self::identities::{Loaded, Reading};
use self::key_log::KeyLog;
pub(crate) use self::key_log::{KEY_LOG, key_log_path};
use crate::error::Error;
use crate::metrics::Expiry;
use crate::settings::{ClientAuth, Credentials, Resumption, Settings};

/// What is in use, and where it came from.
pub(crate) struct Tls {
    pub(crate) server: Server,
    material: Material,
}

struct Material {
    offer: ServerSettings,
    loaded: Loaded,
    ca_path: Option<PathBuf>,
}

impl Tls {
    pub(crate) fn load(settings: &Settings) -> Result<Self, Error> {
        let lasting = ServerSettings {
            sessions: stores(settings)?,
            instruments: Instruments {
                key_log: KeyLog::from_environment()?.map(|log| Arc::new(log) as _),
                ..Instruments::default()
            },
            ..ServerSettings::default()
        };
        let (material, _) = Material::read(settings, &lasting, &Loaded::default())?;
        let server = Server::new(&material.offer).map_err(Error::settings)?;
        Ok(Self { server, material })
    }

    /// Reads every file again, and returns the errors of those that keep their last good version.
    pub(crate) fn reload(&mut self, settings: &Settings) -> Result<Vec<Error>, Error> {
        let (mut next, mut stale) =
            Material::read(settings, &self.material.offer, &self.material.loaded)?;
        // A missing file would be created, with a secret that the other servers lack.
        if let Some(path) = settings
            .tls
            .ticket_keys
            .as_deref()
            .filter(|path| path.is_file())
        {
            match ticketer(Some(path)) {
                Ok(ticketer) => next.offer.sessions.ticketer = Some(ticketer),
                Err(error) => stale.push(error),
            }
        }
        self.server.replace(&next.offer).map_err(Error::settings)?;
        self.material = next;
        Ok(stale)
    }

    pub(crate) fn ca_path(&self) -> Option<&Path> {
        self.material.ca_path.as_deref()
    }

    /// For each site that demands a client certificate, the rules that must have checked it.
    pub(crate) fn demands(&self) -> Vec<Option<ClientRules>> {
        let demands = |site: &Site| site.client_auth.as_ref().is_some_and(|auth| auth.required);
        let sites = self.material.offer.sites.iter();
        sites
            .map(|site| demands(site).then(|| site.client_rules()))
            .collect()
    }

    pub(crate) fn expiries(&self) -> Vec<Expiry> {
        let expiry = |file: String, identity: &Identity| Expiry {
            file,
            name: identity
                .certificate()
                .names()
                .into_iter()
                .next()
                .unwrap_or_default(),
            key_type: identity.key().key_type().to_string(),
            not_after: identity.certificate().not_after(),
        };
        let from_files = self.material.loaded.identities.iter();
        let mut all: Vec<_> = from_files
            .map(|(pair, one)| expiry(pair.cert.display().to_string(), one))
            .collect();
        if all.is_empty() {
            all.extend(
                self.material.offer.sites[0]
                    .identities
                    .iter()
                    .map(|one| expiry(String::new(), one)),
            );
        }
        all
    }

    pub(crate) fn warnings(&self, settings: &Settings) -> Vec<String> {
        let (tls, offer) = (&settings.tls, &self.material.offer);
        let mut warnings = offer.full_choice().warnings();
        if tls.legacy {
            warnings.push("--legacy allows weak cryptography; protect nothing real with it".into());
        }
        if let Some(time) = tls.ephemeral_reuse.filter(|time| !time.is_zero()) {
            warnings.push(format!(
                "--ephemeral-reuse: one stolen key opens every connection of {time:?}"
            ));
        }
        if tls.early_data && tls.ticket_keys.is_some() {
            warnings.push("--early-data keeps each session on one server, against replays, so --ticket-keys shares none".into());
        }
        let ticketer = offer.sessions.ticketer.as_ref();
        warnings.extend(
            ticketer
                .and_then(|ticketer| ticketer.file_problem())
                .map(str::to_owned),
        );
        warnings.extend(key_log_path().map(|path| {
            format!(
                "SSLKEYLOGFILE is set: whoever reads {} can decrypt this server's traffic",
                path.display()
            )
        }));
        let mut uncovered = offer.sites.iter().flat_map(|site| {
            let covers = |host: &str, one: &Identity| {
                one.certificate().matches_host(&host.replace('*', "any"))
            };
            (site.hosts.iter())
                .filter(move |host| !site.identities.iter().any(|one| covers(host, one)))
        });
        warnings.extend(uncovered.next().map(|host| {
            let others = match uncovered.count() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            format!("browsers will refuse {host}{others}: no certificate of its site has that name; set the site's `cert`")
        }));
        warnings.extend(
            self.material
                .loaded
                .identities
                .values()
                .flat_map(|one| one.warnings().to_vec()),
        );
        warnings
    }
}

impl Material {
    /// The session stores and the key log come from `lasting`.
    fn read(
        settings: &Settings,
        lasting: &ServerSettings,
        earlier: &Loaded,
    ) -> Result<(Self, Vec<Error>), Error> {
        let tls = &settings.tls;
        let mut reading = Reading {
            earlier,
            loaded: Loaded::default(),
            stale: Vec::new(),
            allows_weak: tls.legacy,
        };
        // First, so that an error in what a site inherits names the top level's line.
        let top_level = site(&settings.credentials, &mut reading)?;
        let mut sites = Vec::new();
        for (position, own) in settings.sites.iter().enumerate() {
            let hosts = own.hosts.iter().map(ToString::to_string).collect();
            let site = site(&own.credentials, &mut reading)
                .map_err(|error| error.in_site(Some(position)))?;
            sites.push(Site { hosts, ..site });
        }
        let default_site = settings
            .sites
            .iter()
            .position(|site| site.default)
            .unwrap_or_else(|| {
                sites.push(top_level);
                sites.len() - 1
            });
        let choice = Choice {
            versions: tls.tls.clone(),
            suites: tls.suite.clone(),
            groups: tls.group.clone(),
            key_types: tls.key_type.clone(),
            dh_bits: tls.dh_bits,
            engine: tls.engine,
            legacy: tls.legacy,
        };
        let ca_path = fill_gaps(&mut sites, &choice)?;
        let http2 = (!tls.no_http2).then_some(Protocol::Http2);
        let protocols = settings
            .http3
            .then_some(Protocol::Http3)
            .into_iter()
            .chain(http2);
        let offer = ServerSettings {
            choice,
            sites,
            default_site,
            protocols: protocols
                .chain([Protocol::Http11, Protocol::Http10])
                .collect(),
            sessions: lasting.sessions.clone(),
            early_data: tls.early_data,
            cert_compression: tls.cert_compression.clone(),
            ephemeral_reuse: tls.ephemeral_reuse,
            ephemeral_pool: tls.ephemeral_pool,
            instruments: lasting.instruments.clone(),
        };
        Ok((
            Self {
                offer,
                loaded: reading.loaded,
                ca_path,
            },
            reading.stale,
        ))
    }
}

fn site(credentials: &Credentials, reading: &mut Reading<'_>) -> Result<Site, Error> {
    let mode = credentials.client_auth.unwrap_or(ClientAuth::Required);
    let client_ca = credentials
        .client_ca
        .as_deref()
        .filter(|_| mode != ClientAuth::Off);
    let roots = client_ca.map(|path| reading.client_cas(path)).transpose()?;
    Ok(Site {
        hosts: Vec::new(),
        identities: reading.identities(credentials)?,
        client_auth: roots.map(|roots| tls_endpoint::ClientAuth {
            roots,
            required: mode == ClientAuth::Required,
        }),
    })
}

/// A site has to run before it can earn its first certificate. Until then it shows another site's,
/// or on this machine the development CA's, whose file this returns.
fn fill_gaps(sites: &mut [Site], choice: &Choice) -> Result<Option<PathBuf>, Error> {
    let is_local = |host: &&String| *host == "localhost" || host.ends_with(".localhost");
    let mut stand_in = sites
        .iter()
        .map(|site| &site.identities)
        .find(|some| !some.is_empty())
        .cloned();
    let bare = sites.iter().filter(|site| site.identities.is_empty());
    let mut local: Vec<String> = bare
        .flat_map(|site| &site.hosts)
        .filter(is_local)
        .cloned()
        .collect();
    let mut ca_path = None;
    if stand_in.is_none() || !local.is_empty() {
        local.retain(|host| host != "localhost");
        (stand_in, ca_path) = identities::development(choice.clone(), &local)
            .map(|(all, ca)| (Some(all), Some(ca)))?;
    }
    for site in sites.iter_mut().filter(|site| site.identities.is_empty()) {
        site.identities = stand_in.clone().unwrap_or_default();
    }
    Ok(ca_path)
}

fn stores(settings: &Settings) -> Result<SessionStores, Error> {
    let (tls, mut stores) = (&settings.tls, SessionStores::default());
    if matches!(tls.resumption, Resumption::Both | Resumption::Id) || tls.early_data {
        let capacity = settings.limits.max_sessions as usize;
        stores.cache = Some(Arc::new(SessionCache::new(capacity, stores.lifetime)));
    }
    if matches!(tls.resumption, Resumption::Both | Resumption::Ticket) {
        stores.ticketer = Some(ticketer(tls.ticket_keys.as_deref())?);
    }
    Ok(stores)
}

fn ticketer(key_file: Option<&Path>) -> Result<Arc<Ticketer>, Error> {
    let ticketer = match key_file {
        Some(path) => Ticketer::from_file(path, Ticketer::DEFAULT_LIFETIME),
        None => Ticketer::new(Ticketer::DEFAULT_LIFETIME),
    };
    Ok(Arc::new(
        ticketer.map_err(|error| Error::file("ticket-keys", error))?,
    ))
}
