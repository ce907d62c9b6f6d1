//! The configuration file: TOML whose keys are the names of the flags.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory};
use toml::de::{DeTable, DeValue};
use tool_support::Failure;

use super::Flags;

const VERSION: &str = "1";
const MAX_FILE_SIZE: u64 = 1 << 20;

/// Flags that make no sense in the file.
const COMMAND_LINE_ONLY: [&str; 2] = ["config", "check"];

/// Spells the file as flags, leaving out those that `given` has from the command line.
pub(super) fn read_as_flags(path: &Path, given: &ArgMatches) -> Result<Vec<OsString>, Failure> {
    let text = tool_support::read_text(path, MAX_FILE_SIZE)?;
    let at = |offset: usize, problem: &str| {
        let line = 1 + text.bytes().take(offset).filter(|b| *b == b'\n').count();
        Failure::usage(format!("{}, line {line}: {problem}", path.display()))
    };
    let table = DeTable::parse(&text)
        .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
    let mut entries: Vec<_> = table.get_ref().iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);

    let file = File {
        command: Flags::command(),
        folder: path.parent().unwrap_or(Path::new("")),
        given,
    };
    let mut seen = Vec::new();
    let mut flags = Vec::new();
    for (key, value) in entries {
        let name = key.get_ref().to_ascii_lowercase().replace('_', "-");
        let here = |problem: String| at(key.span().start, &problem);
        if seen.contains(&name) {
            return Err(here(format!("`{name}` is set twice; keep one")));
        }
        flags.extend(file.entry(&name, value.get_ref()).map_err(here)?);
        seen.push(name);
    }
    Ok(flags)
}

struct File<'a> {
    command: Command,
    folder: &'a Path,
    given: &'a ArgMatches,
}

impl File<'_> {
    fn entry(&self, name: &str, value: &DeValue<'_>) -> Result<Vec<OsString>, String> {
        if name == "version" {
            return match scalar(value)? {
                version if version == VERSION => Ok(Vec::new()),
                other => Err(format!(
                    "this server reads version {VERSION} of the format, not {other}"
                )),
            };
        }
        let Some(arg) = self.keys().find(|arg| arg.get_long() == Some(name)) else {
            return Err(self.unknown(name));
        };
        let flags = self.spell(arg, name, value)?;
        super::parse(&flags).map_err(|error| super::usage(error).to_string())?;
        let overridden = self.is_given(arg.get_id().as_str())
            // The file's keys belong to the file's certificates.
            || (name == "key" && self.is_given("cert"));
        Ok(if overridden { Vec::new() } else { flags })
    }

    fn spell(&self, arg: &Arg, name: &str, value: &DeValue<'_>) -> Result<Vec<OsString>, String> {
        match (arg.get_action(), value) {
            (ArgAction::SetTrue, DeValue::Boolean(true)) => Ok(vec![format!("--{name}").into()]),
            (ArgAction::SetTrue, DeValue::Boolean(false)) => Ok(Vec::new()),
            (ArgAction::SetTrue, _) => Err(format!("`{name}` is true or false, without quotes")),
            (ArgAction::Append, DeValue::Array(items)) => (items.iter())
                .map(|item| self.flag(arg, name, item.get_ref()))
                .collect(),
            _ => Ok(vec![self.flag(arg, name, value)?]),
        }
    }

    fn flag(&self, arg: &Arg, name: &str, value: &DeValue<'_>) -> Result<OsString, String> {
        let text = scalar(value).map_err(|problem| format!("`{name}`: {problem}"))?;
        let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
        let mut flag = OsString::from(format!("--{name}="));
        // An empty path must stay empty to be refused; joined, it would name the file's folder.
        match is_path && !matches!(text.as_str(), "" | "-") {
            true => flag.push(self.folder.join(text)),
            false => flag.push(text),
        }
        Ok(flag)
    }

    fn keys(&self) -> impl Iterator<Item = &Arg> {
        (self.command.get_arguments())
            .filter(|arg| !COMMAND_LINE_ONLY.contains(&arg.get_id().as_str()))
    }

    fn is_given(&self, id: &str) -> bool {
        self.given.value_source(id) == Some(ValueSource::CommandLine)
    }

    fn unknown(&self, name: &str) -> String {
        let nearest = (self.keys().filter_map(Arg::get_long))
            .map(|key| (strsim::damerau_levenshtein(name, key), key))
            .min();
        match nearest {
            Some((..=3, key)) => format!("unknown key `{name}`; did you mean `{key}`?"),
            _ => format!("unknown key `{name}`; the keys are the flags that --help lists"),
        }
    }
}

fn scalar(value: &DeValue<'_>) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        other => Err(format!(
            "expected a string or a number, and found this {}",
            other.type_str()
        )),
    }
}
