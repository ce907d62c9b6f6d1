//! The configuration file: TOML whose keys are the names of the flags, and `[[site]]` tables.

use std::ffi::OsString;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};
use tool_support::{Failure, FlagFile, Section};

use super::{Settings, Site, parse};
use crate::error::Error;

const VERSION: u32 = 1;

/// Flags that make no sense in the file.
const COMMAND_LINE_ONLY: [&str; 2] = ["config", "check"];

/// `given` is `arguments`, parsed. They replace the file's keys of the same names.
pub(super) fn read(
    path: &Path,
    arguments: &[OsString],
    given: &ArgMatches,
) -> Result<Settings, Failure> {
    let file = FlagFile::read(path)?;
    let mut top_level = file.top_level()?;
    top_level.take_version("version", VERSION)?;
    let sites = top_level.take_tables("site")?;

    let mut all = Vec::new();
    // On the command line a later value wins, but a list for a single value is a mistake.
    let mut strict = Settings::command().args_override_self(false);
    for setting in top_level.settings(&mut strict, &COMMAND_LINE_ONLY)? {
        // The file's keys belong to the file's certificates.
        let is_replaced =
            is_given(given, &setting.id) || (setting.id == "key" && is_given(given, "cert"));
        if !is_replaced {
            all.extend(setting.arguments);
        }
    }
    all.extend_from_slice(arguments);
    let mut settings = Settings::from_matches(&parse(&all)?)
        .map_err(|failure| top_level.failure("key", failure))?;

    let mut command = Site::command().no_binary_name(true);
    for section in &sites {
        settings
            .sites
            .push(read_site(section, &mut command, &settings)?);
    }
    Ok(settings)
}

fn read_site(
    section: &Section<'_>,
    command: &mut Command,
    top_level: &Settings,
) -> Result<Site, Failure> {
    let own = section.settings(command, &[]).map_err(|failure| {
        // TOML puts a key that follows a table into that table.
        let top_level_key = Settings::command()
            .get_arguments()
            .filter_map(Arg::get_long)
            .find_map(|key| {
                failure
                    .to_string()
                    .contains(&format!("unknown key `{key}`"))
                    .then(|| key.to_owned())
            });
        top_level_key.map_or(failure, |key| {
            section.failure(
                &key,
                format!("`{key}` is for the whole server; move it above the first [[site]]"),
            )
        })
    })?;
    let matches =
        command.try_get_matches_from_mut(own.iter().flat_map(|setting| &setting.arguments))?;
    let mut site = Site::from_arg_matches(&matches)?;
    (site.credentials.pair_keys(&matches)).map_err(|failure| section.failure("key", failure))?;

    let is_left_out = |id: &str| !own.iter().any(|setting| setting.id == id);
    macro_rules! inherit {
        ($group:ident: $($field:ident),*) => {$(
            if is_left_out(stringify!($field)) {
                site.$group.$field.clone_from(&top_level.$group.$field);
            }
        )*};
    }
    inherit!(content: root, index, listing, not_found, spa, clean_urls, compress, header);
    inherit!(content: path_header, redirect, media_type, bench_pages);
    inherit!(credentials: key_password_file, client_ca, client_auth);
    if is_left_out("cert") {
        site.credentials
            .certificates
            .clone_from(&top_level.credentials.certificates);
    }
    Ok(site)
}

/// `error` with its line, unless the command line is at fault.
pub(super) fn locate(path: &Path, arguments: &[OsString], error: &Error) -> Option<Failure> {
    let file = FlagFile::read(path).ok()?;
    let mut top_level = file.top_level().ok()?;
    let (sites, key) = (top_level.take_tables("site").ok()?, error.setting());
    if let Some(site) = error.site() {
        return Some(sites.get(site)?.failure(key.unwrap_or_default(), error));
    }
    top_level.take_version("version", VERSION).ok()?;
    let id = key?.replace('-', "_");
    let in_file = top_level
        .settings(&mut Settings::command(), &COMMAND_LINE_ONLY)
        .ok()?;
    let is_from_file =
        in_file.iter().any(|setting| setting.id == id) && !is_given(&parse(arguments).ok()?, &id);
    is_from_file.then_some(top_level.failure(key?, error))
}

fn is_given(given: &ArgMatches, id: &str) -> bool {
    given.value_source(id) == Some(ValueSource::CommandLine)
}
