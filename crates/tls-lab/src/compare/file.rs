//! The TOML file. It is turned into flags, so that both are checked by the same code.

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use toml::Value;
use tool_support::{Failure, read_text};

use super::options::Options;
use crate::render::listed;
use crate::rig::Effort;

const SCHEMA: i64 = 1;
const LARGEST_FILE: u64 = 1 << 20;

/// `flags`, with what they leave open taken from the file at `path`.
pub(super) fn merged(flags: Options, path: Option<&Path>) -> Result<Options, Failure> {
    let Some(path) = path else {
        return Ok(flags);
    };
    let file = parse(&read_text(path, LARGEST_FILE)?)
        .map_err(|cause| Failure::usage(format!("{}: {cause}", path.display())))?;
    let beside = |name: Option<PathBuf>| Some(path.parent()?.join(name?));
    Ok(Options {
        url: flags.url.or(file.url),
        key_type: either(flags.key_type, file.key_type),
        group: either(flags.group, file.group),
        tls: either(flags.tls, file.tls),
        suite: either(flags.suite, file.suite),
        reuse: either(flags.reuse, file.reuse),
        size: either(flags.size, file.size),
        client_cert: either(flags.client_cert, file.client_cert),
        rate: flags.rate.or(file.rate),
        parallel: flags.parallel.or(file.parallel),
        effort: Effort {
            repeats: flags.effort.repeats.or(file.effort.repeats),
            seconds: flags.effort.seconds.or(file.effort.seconds),
        },
        legacy: flags.legacy || file.legacy,
        cacert: flags.cacert.or(beside(file.cacert)),
        insecure: flags.insecure || file.insecure,
        cert: flags.cert.or(beside(file.cert)),
        key: flags.key.or(beside(file.key)),
        server_pid: flags.server_pid.or(file.server_pid),
        server_metrics: flags.server_metrics.or(file.server_metrics),
    })
}

fn either<T>(flags: Vec<T>, file: Vec<T>) -> Vec<T> {
    if flags.is_empty() { file } else { flags }
}

fn parse(text: &str) -> Result<Options, String> {
    let table: toml::Table = text
        .parse()
        .map_err(|error: toml::de::Error| error.to_string())?;
    let mut flags = vec![String::from("compare")];
    for (key, value) in &table {
        flags.extend(flags_for(key, value)?);
    }
    if flags.len() == 1 {
        return Err(
            "it sets nothing; write lines such as key-type = [\"rsa2048\", \"p256\"]".into(),
        );
    }
    Options::try_parse_from(flags).map_err(|error| {
        let text = error.to_string();
        text.lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .into()
    })
}

fn flags_for(key: &str, value: &Value) -> Result<Vec<String>, String> {
    let name = key.trim().to_ascii_lowercase().replace('_', "-");
    if name == "schema" {
        let is_known = value.as_integer() == Some(SCHEMA);
        return is_known
            .then(Vec::new)
            .ok_or(format!("this tls-lab reads schema {SCHEMA} only"));
    }
    let command = Options::command();
    let name_of = |argument: &clap::Arg| argument.get_id().as_str().replace('_', "-");
    // A list reads naturally under a plural.
    let is_meant = |argument: &&clap::Arg| {
        [name.as_str(), name.trim_end_matches('s')].contains(&name_of(argument).as_str())
    };
    let argument = command.get_arguments().find(is_meant).ok_or_else(|| {
        format!(
            "`{key}` is not a key; the keys are {}",
            listed(command.get_arguments().map(name_of))
        )
    })?;
    let flag = format!("--{}", name_of(argument));
    if !argument.get_action().takes_values() {
        let is_on = value.as_bool().ok_or(format!("`{key}` is true or false"))?;
        return Ok(is_on.then_some(flag).into_iter().collect());
    }
    let values = match value {
        Value::Array(values) if values.is_empty() => {
            return Err(format!("`{key}` is empty; give a value or leave it out"));
        }
        Value::Array(values) => values.as_slice(),
        value => std::slice::from_ref(value),
    };
    let written = |value: &Value| {
        let text = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => value.to_string(),
            _ => return Err(format!("`{key}` takes text, numbers, or a list of them")),
        };
        Ok(if argument.is_positional() {
            text
        } else {
            format!("{flag}={text}")
        })
    };
    values.iter().map(written).collect()
}

#[cfg(test)]
mod tests {
    use tls_suites::catalogue::{KeyType, Version};

    use super::*;

    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "Key_Types = ['RSA2048', 'P-256']\ntls = [1.0, '1.3']\nsize = ['30KB', 512]\n\
                    reuse = [0, 0.5, 'cart']\nclient-cert = [false, true]\nlegacy = true\nrepeats = 3";
        let options = parse(text).unwrap();
        assert_eq!(options.key_type, [KeyType::Rsa(2048), KeyType::P256]);
        assert_eq!(options.tls, [Version::Tls10, Version::Tls13]);
        assert_eq!(options.size, [30720, 512]);
        assert_eq!(
            (options.reuse[1].share(), options.client_cert.len()),
            (0.5, 2)
        );
        assert_eq!((options.legacy, options.effort.repeats), (true, Some(3)));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("keytipe = 'p256'", "`keytipe` is not a key"),
            ("key-type = 'p265'", "p265"),
            ("size = []", "`size` is empty"),
            ("schema = 2", "schema 1"),
            ("legacy = 'maybe'", "true or false"),
            ("# nothing", "sets nothing"),
        ] {
            let error = parse(text).err().unwrap();
            assert!(error.contains(cause), "{error}");
        }
    }
}
