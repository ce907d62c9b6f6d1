//! Settings, from flags and from a configuration file.

mod file;
mod flags;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use tool_support::Failure;

pub(crate) use flags::{ClientAuth, ContentFlags, Flags, Limits, LogFormat, Resumption, TlsFlags};

/// Everything that a [`Server`](crate::Server) can be told.
///
/// Settings are made from the flags of the `https-server` command, so that the library, the
/// command and the configuration file share one vocabulary and one set of checks.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) flags: Flags,
    pub(crate) certificates: Vec<CertificateFiles>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CertificateFiles {
    pub(crate) cert: PathBuf,
    pub(crate) key: Option<PathBuf>,
}

impl Settings {
    /// Reads flags, without the program's name, and the file that `--config` names.
    pub fn from_args(args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, Failure> {
        let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
        let mut matches = parse(&args).map_err(usage)?;
        if let Some(path) = matches.get_one::<PathBuf>("config") {
            let mut all = file::read_as_flags(path, &matches)?;
            all.extend(args);
            matches = parse(&all).map_err(usage)?;
        }
        let flags = Flags::from_arg_matches(&matches).map_err(usage)?;
        check_companions(&flags)?;
        let certificates = pair_keys(&flags.tls, &matches)?;
        Ok(Self {
            flags,
            certificates,
        })
    }

    /// Reads this process's arguments. On `--help`, `--version` or a bad flag it prints and exits.
    pub fn from_command_line() -> Result<Self, Failure> {
        Flags::command().get_matches();
        Self::from_args(std::env::args_os().skip(1))
    }
}

fn parse(args: &[OsString]) -> Result<ArgMatches, clap::Error> {
    Flags::command()
        .no_binary_name(true)
        .try_get_matches_from(args)
}

/// clap's message without its prefix and its advice on `--help`.
fn usage(error: clap::Error) -> Failure {
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default();
    Failure::usage(message.trim_start_matches("error: "))
}

/// Refuses a flag that would be silently without effect. clap cannot, because the companion may
/// come from the file.
fn check_companions(flags: &Flags) -> Result<(), Failure> {
    let (content, tls) = (&flags.content, &flags.tls);
    let rootless = content.root.is_none();
    let without_tickets = matches!(tls.resumption, Resumption::Id | Resumption::Off);
    let problems = [
        (content.listing && rootless, "--listing needs --root"),
        (content.spa && rootless, "--spa needs --root"),
        (
            content.not_found.is_some() && rootless,
            "--not-found needs --root",
        ),
        (
            !tls.key.is_empty() && tls.cert.is_empty(),
            "--key needs --cert",
        ),
        (
            tls.key_password_file.is_some() && tls.cert.is_empty(),
            "--key-password-file needs --cert",
        ),
        (
            !tls.key_type.is_empty() && !tls.cert.is_empty(),
            "--key-type is for the development certificate; leave it out with --cert",
        ),
        (
            tls.client_auth.is_some() && tls.client_ca.is_none(),
            "--client-auth needs --client-ca",
        ),
        (
            tls.ticket_keys.is_some() && without_tickets,
            "--ticket-keys needs --resumption ticket or both",
        ),
    ];
    match problems.into_iter().find(|(found, _)| *found) {
        Some((_, message)) => Err(Failure::usage(message)),
        None => Ok(()),
    }
}

/// Equally many keys and certificates pair in order; otherwise a key follows its certificate.
fn pair_keys(tls: &TlsFlags, matches: &ArgMatches) -> Result<Vec<CertificateFiles>, Failure> {
    let positions = |id| matches.indices_of(id).into_iter().flatten();
    let mut pairs: Vec<_> = (tls.cert.iter().cloned())
        .map(|cert| CertificateFiles { cert, key: None })
        .collect();
    for (index, (key, position)) in tls.key.iter().zip(positions("key")).enumerate() {
        let owner = match tls.key.len() == tls.cert.len() {
            true => Some(index),
            false => (positions("cert").filter(|cert| *cert < position).count()).checked_sub(1),
        };
        match owner.map(|owner| &mut pairs[owner].key) {
            Some(slot @ None) => *slot = Some(key.clone()),
            _ => {
                return Err(Failure::usage(format!(
                    "the key {} has no certificate; give each --key after its --cert",
                    key.display()
                )));
            }
        }
    }
    Ok(pairs)
}
