//! Settings, from a program, from flags and from a configuration file.

mod checks;
mod file;
mod flags;
mod hosts;
mod rules;
mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use tool_support::Failure;

pub use self::flags::{
    CertificateFiles, ClientAuth, ContentSettings, Credentials, Limits, LogFormat, Operation,
    Resumption, Settings, Site, TlsSettings,
};
pub use self::hosts::HostName;
pub(crate) use self::hosts::Names;
pub(crate) use self::rules::Pattern;
pub use self::rules::{MediaType, PathHeader, Redirect};
use crate::error::Error;

impl Default for Settings {
    fn default() -> Self {
        Self::parse_from(["https-server"])
    }
}

impl Settings {
    /// Reads flags, without the program's name, and the file that `--config` names.
    pub fn from_args(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, Error> {
        let arguments: Vec<OsString> = args.into_iter().map(Into::into).collect();
        let given = parse(&arguments).map_err(Error::settings)?;
        let settings = match given.get_one::<PathBuf>("config") {
            Some(path) => file::read(path, &arguments, &given),
            None => Self::from_matches(&given),
        };
        let settings = Self {
            arguments,
            ..settings.map_err(Error::settings)?
        };
        settings
            .validate()
            .map_err(|error| settings.locate(error))?;
        Ok(settings)
    }

    /// Adds a site that starts as a copy of [`content`](Self::content) and
    /// [`credentials`](Self::credentials), and returns it for changes.
    pub fn add_site(&mut self, hosts: impl IntoIterator<Item = HostName>) -> &mut Site {
        let position = self.sites.len();
        self.sites.push(Site {
            hosts: hosts.into_iter().collect(),
            default: false,
            content: self.content.clone(),
            credentials: self.credentials.clone(),
        });
        &mut self.sites[position]
    }

    /// The settings as the configuration file has them now, if there is one that can be read twice.
    pub(crate) fn read_again(&self) -> Option<Result<Self, Error>> {
        self.config_to_reread()
            .map(|_| Self::from_args(&self.arguments))
    }

    /// Adds the line of the configuration file that is at fault.
    pub(crate) fn locate(&self, error: Error) -> Error {
        match self
            .config_to_reread()
            .and_then(|path| file::locate(path, &self.arguments, &error))
        {
            Some(failure) => error.reworded(failure),
            None => error,
        }
    }

    /// Each site's position and settings; without sites, those of the top level.
    pub(crate) fn served(
        &self,
    ) -> impl Iterator<Item = (Option<usize>, &ContentSettings, &Credentials)> {
        let top_level = (None, &self.content, &self.credentials);
        let sites = self.sites.iter().enumerate();
        (sites.map(|(index, site)| (Some(index), &site.content, &site.credentials)))
            .chain(self.sites.is_empty().then_some(top_level))
    }

    /// The top level's, then each site's.
    pub(crate) fn all_credentials(&self) -> impl Iterator<Item = &Credentials> {
        let of_sites = self.sites.iter().map(|site| &site.credentials);
        [&self.credentials].into_iter().chain(of_sites)
    }

    /// The files from which handshakes are set up.
    pub(crate) fn tls_files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.tls.ticket_keys.iter().cloned().collect();
        for credentials in self.all_credentials() {
            for pair in &credentials.certificates {
                files.extend([&pair.cert].into_iter().chain(&pair.key).cloned());
            }
            files.extend(
                credentials
                    .key_password_file
                    .iter()
                    .chain(&credentials.client_ca)
                    .cloned(),
            );
        }
        files.sort_unstable();
        files.dedup();
        files
    }

    /// A pipe, such as /dev/stdin, can be read only once.
    fn config_to_reread(&self) -> Option<&Path> {
        self.config
            .as_deref()
            .filter(|path| path.is_file() || !path.exists())
    }

    fn from_matches(matches: &ArgMatches) -> Result<Self, Failure> {
        let mut settings = Self::from_arg_matches(matches)?;
        settings.credentials.pair_keys(matches)?;
        let tls = &mut settings.tls;
        tls.suite = tls.suite_lists.drain(..).flat_map(|list| list.0).collect();
        tls.cert_compression = tls
            .compression_lists
            .drain(..)
            .flat_map(|list| list.0)
            .collect();
        Ok(settings)
    }
}

impl Credentials {
    /// Equally many keys and certificates pair in order; otherwise a key follows its certificate.
    fn pair_keys(&mut self, matches: &ArgMatches) -> Result<(), Failure> {
        let (certs, keys) = (
            std::mem::take(&mut self.cert),
            std::mem::take(&mut self.key),
        );
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let in_order = keys.len() == certs.len();
        let alone = |cert| CertificateFiles { cert, key: None };
        self.certificates = certs.into_iter().map(alone).collect();
        for (index, (key, position)) in keys.into_iter().zip(positions("key")).enumerate() {
            let owner = match in_order {
                true => Some(index),
                false => (positions("cert").filter(|cert| *cert < position).count()).checked_sub(1),
            };
            match owner.map(|owner| &mut self.certificates[owner].key) {
                Some(slot @ None) => *slot = Some(key),
                _ => {
                    return Err(Failure::usage(format!(
                        "--key needs --cert: the key {} has no certificate before it",
                        key.display()
                    )));
                }
            }
        }
        Ok(())
    }
}

fn parse(args: &[OsString]) -> Result<ArgMatches, Failure> {
    Ok(Settings::command()
        .no_binary_name(true)
        .try_get_matches_from(args)?)
}
