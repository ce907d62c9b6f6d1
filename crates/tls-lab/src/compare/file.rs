//! The TOML file, whose keys are the flags.

use std::path::Path;

use clap::{CommandFactory, Parser};
use tool_support::{Failure, FlagFile};

use super::options::Options;

const SCHEMA: u32 = 1;

/// `flags`, with what they leave open taken from the file at `path`.
pub(super) fn merged(mut flags: Options, path: Option<&Path>) -> Result<Options, Failure> {
    let Some(path) = path else {
        return Ok(flags);
    };
    let file = read(path)?;
    macro_rules! take_where {
        ($is_open:ident: $($($field:ident).+),*) => {
            $(if flags.$($field).+.$is_open() {
                flags.$($field).+ = file.$($field).+;
            })*
        };
    }
    take_where!(is_empty: url, fail_if, server, key_type, chain, group, tls, suite, http, client_cert);
    take_where!(is_empty: early_data, cert_compression, reuse, size, requests_per_connection);
    take_where!(is_empty: network, server_pid, server_metrics);
    take_where!(is_none: baseline, traffic, rate, parallel, cacert, cert, key);
    take_where!(is_none: effort.precision, effort.time_limit, effort.repeats, effort.seconds);
    flags.legacy |= file.legacy;
    flags.insecure |= file.insecure;
    Ok(flags)
}

fn read(path: &Path) -> Result<Options, Failure> {
    let file = FlagFile::read(path)?;
    let mut keys = file.top_level()?;
    keys.take_version("schema", SCHEMA)?;
    let mut arguments = vec!["compare".into()];
    for setting in keys.settings(&mut Options::command(), &[])? {
        if setting.arguments.is_empty() && !["legacy", "insecure"].contains(&setting.id.as_str()) {
            let key = setting.id.replace('_', "-");
            return Err(keys.failure(
                &key,
                format!("`{key}` is empty; give a value or leave it out"),
            ));
        }
        arguments.extend(setting.arguments);
    }
    if arguments.len() == 1 {
        return Err(Failure::usage(format!(
            "{} sets nothing; write lines such as key-type = [\"rsa2048\", \"p256\"]",
            path.display()
        )));
    }
    let mut options = Options::try_parse_from(arguments)?;
    let folder = path.parent().unwrap_or(path);
    options
        .server
        .iter_mut()
        .for_each(|server| server.start_paths_at(folder));
    options
        .chain
        .iter_mut()
        .for_each(|chain| chain.start_path_at(folder));
    Ok(options)
}

#[cfg(test)]
mod tests {
    use tls_suites::catalogue::{KeyType, Version};

    use super::*;

    fn parse(text: &str) -> Result<Options, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let flags = Options::parse_from(["compare", "--rate=7"]);
        merged(flags, Some(file.path())).map_err(|failure| failure.to_string())
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "Key_Types = ['RSA2048', 'P-256']\ntls = [1.0, '1.3']\nsize = ['30KB', 512]\n\
                    reuse = [0, 0.5, 'cart']\nclient-cert = [false, true]\nlegacy = true\nrepeats = 3\n\
                    rate = 5\nurl = 'https://localhost'\nserver-pid = 4\nserver = 'mine.j2'";
        let options = parse(text).unwrap();
        assert_eq!(options.key_type, [KeyType::Rsa(2048), KeyType::P256]);
        assert_eq!(options.tls, [Version::Tls10, Version::Tls13]);
        assert_eq!(options.size, [30720, 512]);
        assert_eq!(
            (options.reuse[1].share(), options.client_cert.len()),
            (0.5, 2)
        );
        assert_eq!((options.legacy, options.effort.repeats), (true, Some(3)));
        assert_eq!((options.rate, options.url.len()), (Some(7.0), 1));
        assert!(options.server[0].template().unwrap().is_absolute());
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("keytipe = 'p256'", "did you mean `key-type`"),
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
