//! Another maker's server: a Jinja template of its configuration, which also says how to start it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use minijinja::{Environment, UndefinedBehavior, Value, context};
use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};
use tool_support::{Failure, read_text};

use super::Setup;
use crate::results::listed;
use crate::rig::Chain;
use crate::rig::site::Resource;

const SHIPPED: [(&str, &str); 3] = [
    ("nginx", include_str!("../../../templates/nginx.j2")),
    ("haproxy", include_str!("../../../templates/haproxy.j2")),
    ("caddy", include_str!("../../../templates/caddy.j2")),
];
const LARGEST_TEMPLATE: u64 = 1 << 20;
/// Steps of a template, so that a runaway loop is an error.
const FUEL: u64 = 1_000_000;
const VERSION_TIME: Duration = Duration::from_secs(20);
const TLS_LIBRARIES: [&str; 6] = [
    "OpenSSL",
    "LibreSSL",
    "BoringSSL",
    "AWS-LC",
    "QuicTLS",
    "wolfSSL",
];

/// The files in a server's folder. Paths are relative, so none needs quoting.
pub(super) const CONFIGURATION: &str = "server.conf";
pub(super) const CERTIFICATE: &str = "cert.pem";
pub(super) const KEY: &str = "key.pem";
pub(super) const IDENTITY: &str = "identity.pem";
pub(super) const CLIENT_CA: &str = "client-ca.pem";
const ROOT: &str = "../site";

#[derive(Debug)]
pub(crate) struct Template {
    name: String,
    text: String,
    program: PathBuf,
    pub(super) version: String,
    pub(super) tls_library: String,
}

struct Filled {
    configuration: String,
    /// What the template set.
    program: Option<String>,
    arguments: Vec<String>,
    version_arguments: Vec<String>,
    tls_library: Option<String>,
}

impl Template {
    /// One that comes with the lab.
    pub(crate) fn shipped(name: &str, program: Option<&Path>) -> Result<Self, Failure> {
        let found = SHIPPED
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (name, text) = found.ok_or_else(|| {
            Failure::usage(format!(
                "there is no server `{name}`; the names are builtin, {}, and any other needs the path of a template, such as ./{name}.j2",
                listed(SHIPPED.map(|(name, _)| name))
            ))
        })?;
        Self::new((*name).into(), (*text).into(), program)
    }

    pub(crate) fn read(path: &Path, program: Option<&Path>) -> Result<Self, Failure> {
        Self::new(
            path.display().to_string(),
            read_text(path, LARGEST_TEMPLATE)?,
            program,
        )
    }

    fn new(name: String, text: String, program: Option<&Path>) -> Result<Self, Failure> {
        let filled = fill(&name, &text, Setup::plainest(), 0, &[])?;
        let named = program
            .or(filled.program.as_deref().map(Path::new))
            .ok_or_else(|| {
                Failure::usage(format!(
                    "{name} names no program; add {{% set program = \"NAME\" %}}"
                ))
            })?;
        let program = find(named).ok_or_else(|| {
            Failure::usage(format!(
                "cannot find the program {}; install it on PATH, or give --server {name}=PROGRAM",
                named.display()
            ))
        })?;
        let about = about(&program, &filled.version_arguments).unwrap_or_default();
        Ok(Self {
            version: version_in(&about).unwrap_or_default(),
            tls_library: filled
                .tls_library
                .or(library_in(&about))
                .unwrap_or_default(),
            name,
            text,
            program,
        })
    }

    /// The configuration, and the command that serves it.
    pub(super) fn fill(
        &self,
        setup: Setup,
        port: u16,
        files: &[Resource],
    ) -> Result<(String, Command), Failure> {
        let filled = fill(&self.name, &self.text, setup, port, files)?;
        let mut command = Command::new(&self.program);
        command.args(filled.arguments);
        Ok((filled.configuration, command))
    }
}

impl Setup {
    /// What every server can do.
    pub(in crate::rig) fn plainest() -> Self {
        let (suite, chain) = (Suite::TLS_AES_128_GCM_SHA256, Chain::server(KeyType::P256));
        Self::new(
            Engine::Rustls,
            Version::Tls13,
            suite,
            chain,
            Some(Group::X25519),
        )
    }
}

fn fill(
    name: &str,
    text: &str,
    setup: Setup,
    port: u16,
    files: &[Resource],
) -> Result<Filled, Failure> {
    let failed = |error| Failure::usage(format!("the template is wrong: {error}"));
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    engine.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    engine.set_trim_blocks(true);
    engine.set_lstrip_blocks(true);
    engine.set_keep_trailing_newline(true);
    engine.set_fuel(Some(FUEL));
    let is_weak = [
        setup.version.legacy_reason(),
        setup.suite.and_then(Suite::legacy_reason),
        setup.group.and_then(Group::legacy_reason),
        setup.chain.and_then(|chain| chain.key.legacy_reason()),
    ];
    // Before TLS 1.3, OpenSSL takes a client's certificate only on a curve that it lists.
    let own_curve = match setup.chain.map(|chain| chain.key) {
        Some(KeyType::Ec(curve)) if setup.client_certificate => Some(Group::Ec(curve)),
        _ => None,
    };
    let groups = setup
        .group
        .into_iter()
        .chain(own_curve.filter(|curve| Some(*curve) != setup.group));
    let values = context! {
        port,
        root => ROOT,
        files => Value::from_iter(files.iter().map(|file| context! { name => file.name, bytes => file.bytes })),
        largest_file => files.iter().map(|file| file.bytes).max().unwrap_or(0),
        certificate => CERTIFICATE,
        key => KEY,
        identity => IDENTITY,
        client_ca => setup.client_certificate.then_some(CLIENT_CA),
        key_type => setup.chain.map(|chain| chain.key),
        tls => setup.version,
        suite => setup.suite.map(Suite::name),
        openssl_suite => setup.suite.map(Suite::openssl_name),
        group => setup.group.map(Group::name),
        openssl_groups => Vec::from_iter(groups.map(Group::openssl_name)).join(":"),
        http => setup.http,
        early_data => setup.early_data,
        cert_compression => setup.cert_compression,
        legacy => is_weak.iter().any(Option::is_some),
        is_root => rustix::process::geteuid().is_root(),
    };
    let template = engine.template_from_named_str(name, text).map_err(failed)?;
    let rendered = template.render_captured(values).map_err(failed)?;
    let set = |name| rendered.state().lookup(name);
    let list = |name| -> Result<Vec<String>, Failure> {
        match set(name) {
            None => Ok(Vec::new()),
            Some(text) if text.as_str().is_some() => Err(Failure::usage(format!(
                "the template is wrong: `{name}` is a list, such as [\"-c\", \"{CONFIGURATION}\"]"
            ))),
            Some(list) => Ok(list
                .try_iter()
                .map_err(failed)?
                .map(|item| item.to_string())
                .collect()),
        }
    };
    Ok(Filled {
        configuration: rendered.output().into(),
        program: set("program").map(|program| program.to_string()),
        arguments: list("arguments")?,
        version_arguments: list("version_arguments")?,
        tls_library: set("tls_library").map(|name| name.to_string()),
    })
}

/// A path, or a name on PATH or where Debian keeps servers, which is not on a user's PATH.
pub(super) fn find(program: &Path) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<PathBuf> = match program.components().count() {
        1 => env::split_paths(&path)
            .chain(["/usr/sbin".into()])
            .collect(),
        _ => vec![PathBuf::new()],
    };
    let runs = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = folders
        .iter()
        .map(|folder| folder.join(program))
        .find(runs)?;
    std::path::absolute(found).ok()
}

/// What the program says of itself.
fn about(program: &Path, arguments: &[String]) -> Option<String> {
    arguments.first()?;
    let log = tempfile::NamedTempFile::new().ok()?;
    let output = || log.as_file().try_clone().ok();
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_remove("SSLKEYLOGFILE")
        .stdin(Stdio::null());
    let mut child = command.stdout(output()?).stderr(output()?).spawn().ok()?;
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) && started.elapsed() < VERSION_TIME {
        thread::sleep(Duration::from_millis(5));
    }
    let _ = (child.kill(), child.wait());
    read_text(log.path(), LARGEST_TEMPLATE).ok()
}

fn version_in(text: &str) -> Option<String> {
    let words = text.split(|c: char| c.is_whitespace() || "/()".contains(c));
    let mut words = words.map(|word| word.trim_start_matches('v'));
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    words.find(is_version).map(Into::into)
}

/// Servers name the library that they were built with, and then the one that they run with.
fn library_in(text: &str) -> Option<String> {
    let mentions = TLS_LIBRARIES
        .iter()
        .flat_map(|name| text.match_indices(name));
    let versioned = mentions.filter_map(|(at, name)| {
        let next = text[at + name.len()..].split_whitespace().next()?;
        Some((at, format!("{name} {}", version_in(next)?)))
    });
    versioned.max().map(|(_, library)| library)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_running_library_is_named() {
        let text = "server version: server/1.31.1\nbuilt by gcc 14.3.0\n\
                    built with OpenSSL 3.5.6 7 Apr (running with OpenSSL 3.6.5 29 Sep)\nOpenSSL supports SNI";
        assert_eq!(version_in(text).unwrap(), "1.31.1");
        assert_eq!(library_in(text).unwrap(), "OpenSSL 3.6.5");
    }

    #[test]
    fn a_wrong_template_is_refused_with_its_line() {
        for (text, cause) in [
            ("\n{{ prot }}", "mine:2"),
            ("{% if %}", "mine:1"),
            ("{% set arguments = '-c x' %}", "is a list"),
            ("listen {{ port }}", "names no program"),
            (
                "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
                "fuel",
            ),
        ] {
            let error = Template::new("mine".into(), text.into(), None)
                .unwrap_err()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
