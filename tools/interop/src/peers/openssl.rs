//! `openssl s_client` and `openssl s_server`, from 1.0.2 to 4.

use std::path::PathBuf;
use std::process::Command;

use interop::Result;
use tls_suites::catalogue::{Group, KeyType, Version};

use super::{Abilities, Kind, Peer, Run, ask, command, flag_if};
use crate::case;

pub(super) fn find(program: PathBuf, expected: &str) -> Result<Peer> {
    let ask = |line| ask(&program, line, &std::env::temp_dir());
    let name = Vec::from_iter(ask("version")?.split(' ').take(2)).join(" ");
    if !name.starts_with(expected) {
        return Err(format!("{} is {name}, not {expected}", program.display()).into());
    }
    let (kind, cases) = if name.starts_with("OpenSSL 1.0") {
        (Kind::OldOpenSsl, case::for_old_openssl())
    } else {
        // Before 3.5 there is no list of groups, and every curve works in TLS.
        let listed = ask("list -tls-groups -tls1_2")
            .and_then(|older| Ok(older + &ask("list -tls-groups -tls1_3")?));
        let groups: Vec<Group> = match listed {
            Ok(groups) => known_names(&groups),
            Err(_) => known_names(&(ask("ecparam -list_curves")? + " x25519")),
        };
        let has_key = |key: &KeyType| match key {
            KeyType::Ec(curve) => groups.contains(&Group::Ec(*curve)),
            // It came with ML-KEM.
            KeyType::MlDsa(_) => groups.contains(&Group::X25519MlKem768),
            KeyType::Ed25519 | KeyType::Rsa(_) | KeyType::RsaPss(_) | KeyType::Dsa(_) => true,
        };
        let abilities = Abilities {
            suites: known_names(&ask("ciphers -s")?),
            keys: KeyType::all()
                .chain([case::RSA_PSS])
                .filter(has_key)
                .collect(),
            groups,
            // A system's configuration may turn SHA-1 off, which no listing shows.
            sha1: program.is_absolute(),
            any_ecdsa_hash: true,
        };
        (Kind::OpenSsl, abilities.cases())
    };
    Ok(Peer {
        name,
        kind,
        program,
        cases,
    })
}

pub(super) fn server(run: Run<'_>) -> Command {
    let place = match run.case.group.filter(|_| run.peer.kind == Kind::OldOpenSsl) {
        Some(curve) => format!(
            "{} -named_curve {}",
            run.address.port(),
            curve.openssl_name()
        ),
        None => run.address.to_string(),
    };
    let task = match run.case.renegotiates {
        true => "-naccept 1 -msg",
        false => "-naccept 2 -WWW",
    };
    let mutual = flag_if(run.case.mutual, "-Verify 2");
    tool(run, &format!("s_server -accept {place} {task} {mutual}"))
}

pub(super) fn clients(run: Run<'_>) -> Vec<(Command, usize)> {
    let client = |task: &str| {
        let name = "-verify 2 -servername localhost -verify_hostname localhost";
        let line = format!("s_client -connect {} {name} {task}", run.address);
        (tool(run, &line), 1)
    };
    let with_session = |way| {
        client(&format!(
            "-quiet -sess_{way} session-{}",
            run.address.port()
        ))
    };
    match run.case.renegotiates {
        true => vec![client("-msg")],
        false => ["out", "in"].map(with_session).into(),
    }
}

/// Adds the options that client and server share.
fn tool(
    Run {
        peer, case, folder, ..
    }: Run<'_>,
    line: &str,
) -> Command {
    let is_old = peer.kind == Kind::OldOpenSsl;
    let version = case.version.name().replace(".0", "").replace('.', "_");
    let mut line = format!(
        "{line} -tls{version} -cert cert.pem -key key.pem -CAfile ca.pem -verify_return_error {} {}",
        flag_if(!is_old, "-no-CApath -no-CAstore"),
        // Without tickets, our client resumes by session ID.
        flag_if(
            !case.tickets && (is_old || line.starts_with("s_server")),
            "-no_ticket"
        ),
    );
    if let (Some(suite), Some(group)) = (case.suite, case.group) {
        let (suite, group) = (suite.openssl_name(), group.openssl_name());
        let level = flag_if(case.is_legacy() && !is_old, ":@SECLEVEL=0");
        line += &match case.version {
            Version::Tls13 => {
                format!(" -ciphersuites {suite} -cipher DEFAULT{level} -curves {group}")
            }
            _ => format!(" -cipher {suite}{level} -curves {group}"),
        };
    }
    command(&peer.program, &line, folder)
}

/// The words of a listing that the catalogue knows.
fn known_names<T: std::str::FromStr>(listing: &str) -> Vec<T> {
    let words = listing.split([':', ' ', '\n']);
    let names = words.filter(|word| word.len() > 4);
    names.filter_map(|word| word.parse().ok()).collect()
}
