//! Starts our own server.

use std::path::Path;

use https_server::child::Child;
use loadgen::HttpVersion;
use tls_suites::catalogue::Engine;
use tool_support::Failure;

use super::{Launch, Process, Running, Setup};
use crate::rig::Chain;

pub(super) fn start(program: Option<&Path>, launch: Launch<'_>) -> Result<Running, Failure> {
    let (setup, mut command) = (launch.setup, launch.command(program)?);
    let chain = setup.server_chain()?;
    let mut name_of = |chain, is_root| -> Result<String, Failure> {
        let issued = launch.keys.issue(chain)?;
        let file = if is_root {
            issued.root_file
        } else {
            issued.identity_file
        };
        Ok(file.file_name().unwrap_or_default().display().to_string())
    };
    let client_ca = setup
        .client_certificate
        .then(|| name_of(Chain::client(chain.key), true))
        .transpose()?;
    let named = [
        ("root", Some("site".into())),
        ("cert", Some(name_of(chain, false)?)),
        ("client-ca", client_ca),
        ("tls", Some(setup.version.to_string())),
        ("suite", setup.suite.map(|suite| suite.to_string())),
        ("group", setup.group.map(|group| group.to_string())),
        ("engine", setup.engine.map(|engine| engine.to_string())),
        ("pin", launch.core.map(|core| core.to_string())),
        (
            "ephemeral-reuse",
            setup.reuses_ephemeral_keys.then(|| "1h".into()),
        ),
        ("handshake-timeout", Some("2m".into())),
        ("header-timeout", Some("2m".into())),
        ("workers", Some("1".into())),
    ];
    let switches = [
        ("legacy", true),
        ("early-data", setup.early_data),
        ("http3", setup.http == HttpVersion::Http3),
    ];
    let flags: Vec<String> = (named.into_iter())
        .filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
        .chain(
            switches
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(flag, _)| format!("--{flag}")),
        )
        .collect();
    command.current_dir(launch.work);
    let child = Child::spawn_command(command, &flags)?;
    Ok(Running::new(
        child.addr(),
        Process::Ours(child.into()),
        flags.join("\n"),
    ))
}

pub(super) fn library(setup: Setup) -> &'static str {
    match setup.engine {
        Some(Engine::Classic) => "tls-classic",
        _ => "rustls with tls-suites",
    }
}
