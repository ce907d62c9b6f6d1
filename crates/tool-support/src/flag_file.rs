//! A TOML file whose keys are a command's flags. It is spelled as flags, so that the same code
//! checks both.

use std::any::TypeId;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use toml::de::{DeTable, DeValue};

use crate::{Failure, Outcome, read_text};

const MAX_FILE_SIZE: u64 = 1 << 20;

/// The text of such a file.
#[derive(Debug)]
pub struct FlagFile {
    path: PathBuf,
    text: String,
}

/// The top level of a file, or one of its `[[tables]]`.
#[derive(Debug)]
pub struct Section<'a> {
    file: &'a FlagFile,
    offset: usize,
    entries: Vec<Entry<'a>>,
}

/// One key, as arguments for the command.
#[derive(Debug)]
pub struct Setting {
    /// clap's id of the argument.
    pub id: String,
    /// One for each value. A relative path has been taken from the file's folder.
    pub arguments: Vec<OsString>,
}

#[derive(Debug)]
struct Entry<'a> {
    name: String,
    offset: usize,
    value: DeValue<'a>,
}

impl FlagFile {
    /// Reads a file of at most 1 MiB.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Ok(Self {
            path: path.to_owned(),
            text: read_text(path, MAX_FILE_SIZE)?,
        })
    }

    /// Parses it.
    pub fn top_level(&self) -> Result<Section<'_>, Failure> {
        let table = DeTable::parse(&self.text).map_err(|error| {
            self.failure(error.span().map_or(0, |span| span.start), error.message())
        })?;
        Ok(Section::new(self, 0, table.into_inner()))
    }

    fn failure(&self, offset: usize, problem: impl Display) -> Failure {
        let before = self.text.bytes().take(offset);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        Failure::usage(format!("{}, line {line}: {problem}", self.path.display()))
    }
}

impl<'a> Section<'a> {
    fn new(file: &'a FlagFile, offset: usize, table: DeTable<'a>) -> Self {
        let mut entries: Vec<Entry<'a>> = (table.into_iter())
            .map(|(key, value)| Entry {
                name: plain(key.get_ref()),
                offset: key.span().start,
                value: value.into_inner(),
            })
            .collect();
        entries.sort_by_key(|entry| entry.offset);
        Self {
            file,
            offset,
            entries,
        }
    }

    /// A failure that names the line of `key`, or else the line on which this section starts.
    pub fn failure(&self, key: &str, problem: impl Display) -> Failure {
        let entry = self.entries.iter().find(|entry| entry.name == key);
        (self.file).failure(entry.map_or(self.offset, |entry| entry.offset), problem)
    }

    /// Removes the optional key that holds the format's version, and refuses another version.
    pub fn take_version(&mut self, key: &str, version: u32) -> Outcome {
        let Some(entry) = self.take(key) else {
            return Ok(());
        };
        let problem = match scalar(&entry.value) {
            Ok(found) if found == version.to_string() => return Ok(()),
            Ok(found) => format!("this program reads {key} {version} of the format, not {found}"),
            Err(problem) => problem,
        };
        Err(self.file.failure(entry.offset, problem))
    }

    /// Removes and returns the tables `[[key]]`.
    pub fn take_tables(&mut self, key: &str) -> Result<Vec<Self>, Failure> {
        let Some(Entry { offset, value, .. }) = self.take(key) else {
            return Ok(Vec::new());
        };
        let section = |offset: usize, value: DeValue<'a>| match value {
            DeValue::Table(table) => Ok(Self::new(self.file, offset, table)),
            _ => Err((self.file).failure(offset, format!("start each {key} with [[{key}]]"))),
        };
        match value {
            DeValue::Array(items) => (items.into_iter())
                .map(|item| section(item.span().start, item.into_inner()))
                .collect(),
            value => Ok(vec![section(offset, value)?]),
        }
    }

    /// The remaining keys as arguments that `command` accepts, in the file's order. Arguments whose
    /// id is in `command_line_only` are not keys.
    pub fn settings(
        &self,
        command: &mut Command,
        command_line_only: &[&str],
    ) -> Result<Vec<Setting>, Failure> {
        let mut settings: Vec<Setting> = Vec::new();
        for entry in &self.entries {
            let here = |problem: String| self.file.failure(entry.offset, problem);
            let is_key = |arg: &&Arg| {
                let id = arg.get_id().as_str();
                !command_line_only.contains(&id) && !["help", "version"].contains(&id)
            };
            let arg = find(command.get_arguments().filter(is_key), &entry.name).map_err(here)?;
            let id = arg.get_id().to_string();
            if settings.iter().any(|earlier| earlier.id == id) {
                return Err(here(format!("`{}` is set twice; keep one", entry.name)));
            }
            let arguments = self.spell(arg, entry).map_err(here)?;
            check(command, &arguments).map_err(here)?;
            settings.push(Setting { id, arguments });
        }
        Ok(settings)
    }

    fn take(&mut self, key: &str) -> Option<Entry<'a>> {
        let position = self.entries.iter().position(|entry| entry.name == key)?;
        Some(self.entries.remove(position))
    }

    fn spell(&self, arg: &Arg, entry: &Entry<'_>) -> Result<Vec<OsString>, String> {
        let name = &entry.name;
        let argument = |value: &DeValue<'_>| {
            let text = scalar(value).map_err(|problem| format!("`{name}`: {problem}"))?;
            Ok(self.argument(arg, &text))
        };
        match (arg.get_action(), &entry.value) {
            (ArgAction::SetTrue, &DeValue::Boolean(is_on)) => Ok(Vec::from_iter(
                is_on.then(|| format!("--{}", key_of(arg)).into()),
            )),
            (ArgAction::SetTrue, _) => Err(format!("`{name}` is true or false, without quotes")),
            (_, DeValue::Array(items)) => {
                items.iter().map(|item| argument(item.get_ref())).collect()
            }
            (_, value) => Ok(vec![argument(value)?]),
        }
    }

    fn argument(&self, arg: &Arg, text: &str) -> OsString {
        let flag = arg.get_long().map(|long| format!("--{long}="));
        let mut argument = OsString::from(flag.unwrap_or_default());
        let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
        // An empty path must stay empty to be refused; joined, it would name the file's folder.
        match self.file.path.parent() {
            Some(folder) if is_path && !matches!(text, "" | "-") => {
                argument.push(folder.join(text))
            }
            _ => argument.push(text),
        }
        argument
    }
}

fn plain(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace('_', "-")
}

fn key_of(arg: &Arg) -> String {
    plain(arg.get_long().unwrap_or(arg.get_id().as_str()))
}

fn find<'c>(keys: impl Iterator<Item = &'c Arg>, name: &str) -> Result<&'c Arg, String> {
    let distance = |arg: &Arg| match key_of(arg) {
        key if key == name => 0,
        // A list reads naturally under a plural.
        key if name.strip_suffix('s') == Some(&key) => 1,
        key if key.strip_suffix('s') == Some(name) && arg.is_positional() => 1,
        key => 1 + strsim::damerau_levenshtein(name, &key),
    };
    match keys
        .map(|arg| (distance(arg), arg))
        .min_by_key(|near| near.0)
    {
        Some((..=1, arg)) => Ok(arg),
        Some((..=4, arg)) => Err(format!(
            "unknown key `{name}`; did you mean `{}`?",
            key_of(arg)
        )),
        _ => Err(format!(
            "unknown key `{name}`; the keys are the flags that --help lists"
        )),
    }
}

/// Parses one key alone, so that a bad value is reported with its line.
fn check(command: &mut Command, arguments: &[OsString]) -> Result<(), String> {
    let program = (!command.is_no_binary_name_set()).then(OsString::new);
    match command.try_get_matches_from_mut(program.iter().chain(arguments)) {
        Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
            Err(Failure::from(error).to_string())
        }
        _ => Ok(()),
    }
}

fn scalar(value: &DeValue<'_>) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(truth) => Ok(truth.to_string()),
        other => Err(format!(
            "expected a string or a number, and found this {}",
            other.type_str()
        )),
    }
}

#[cfg(test)]
mod tests {
    use clap::{arg, value_parser};

    use super::*;

    fn spelled(text: &str) -> Result<Vec<String>, String> {
        let file = FlagFile {
            path: "etc/a.toml".into(),
            text: text.into(),
        };
        let mut command = Command::new("test").args([
            arg!([url]),
            arg!(--legacy),
            arg!(--config <FILE>),
            arg!(--root <DIR>).value_parser(value_parser!(PathBuf)),
            arg!(--"key-size" <BITS>...).value_parser(value_parser!(u16)),
        ]);
        let mut read = || {
            let mut top = file.top_level()?;
            top.take_version("version", 1)?;
            let sites = top.take_tables("site")?;
            let mut all = Vec::new();
            for section in [&top].into_iter().chain(&sites) {
                for setting in section.settings(&mut command, &["config"])? {
                    all.extend(setting.arguments.iter().map(|a| a.display().to_string()));
                }
            }
            Ok(all)
        };
        read().map_err(|failure: Failure| failure.to_string())
    }

    #[test]
    fn keys_become_flags() {
        let text =
            "version = 1\nKey_Sizes = [1, '2']\nlegacy = true\nurl = 'x'\n[[site]]\nroot = 'www'";
        let flags = [
            "--key-size=1",
            "--key-size=2",
            "--legacy",
            "x",
            "--root=etc/www",
        ];
        assert_eq!(spelled(text).unwrap(), flags);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, cause) in [
            (
                "\nkey-sise = 1",
                "line 2: unknown key `key-sise`; did you mean `key-size`?",
            ),
            ("config = 'b'", "unknown key `config`"),
            (
                "key-size = 1\nkey_sizes = 2",
                "line 2: `key-sizes` is set twice",
            ),
            (
                "[[site]]\n\nkey-size = 'big'",
                "line 3: invalid value 'big'",
            ),
            ("site = 1", "[[site]]"),
            ("legacy = 'yes'", "true or false"),
            ("version = 2", "version 1 of the format, not 2"),
            ("\n\nroot =", "line 3"),
        ] {
            let error = spelled(text).unwrap_err();
            assert!(
                error.starts_with("etc/a.toml") && error.contains(cause),
                "{error}"
            );
        }
    }
}
