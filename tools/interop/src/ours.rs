//! Our side of a case, which checks what was really negotiated.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use interop::{Endpoint, Negotiated, Result};
use tls_suites::catalogue::{Group, Suite, Version};
use tls_suites::{ProviderBuilder, SessionCache, Ticketer};

use crate::case::Case;
use crate::peers::{Peer, Run};

/// Two roles, with and without a client certificate, full and resumed.
pub(crate) const HANDSHAKES_A_CASE: usize = 8;

pub(crate) fn run(peer: &dyn Peer, case: &Case, credentials: &Path) -> Result {
    for mutual in [false, true] {
        let run = Run {
            case,
            credentials,
            mutual,
        };
        let kind = if mutual { "mutual" } else { "one-way" };
        as_client(peer, run).map_err(|error| format!("as client, {kind}: {error}"))?;
        as_server(peer, run).map_err(|error| format!("as server, {kind}: {error}"))?;
    }
    Ok(())
}

fn as_client(peer: &dyn Peer, run: Run<'_>) -> Result {
    let config = Arc::new(endpoint(run)?.client_config()?);
    let mut server = peer.start_server(run)?;
    let port = server.port()?;
    for resumed in [false, true] {
        check(&interop::connect(&config, port)?, run.case, resumed, true)?;
    }
    server.finish().map(drop)
}

fn as_server(peer: &dyn Peer, run: Run<'_>) -> Result {
    let mut config = endpoint(run)?.server_config()?;
    // Both ways to resume get their turn.
    if run.mutual && (run.case.version == Version::Tls13 || peer.abilities().session_ids) {
        config.session_storage = Arc::new(SessionCache::default());
    } else {
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        config.ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?);
    }
    let config = Arc::new(config);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    thread::scope(|scope| {
        let client = scope.spawn(|| peer.connect_twice(run, port));
        let served = [false, true].into_iter().try_for_each(|resumed| {
            let socket = accept(&listener, || client.is_finished())?;
            check(
                &interop::answer(&config, socket)?,
                run.case,
                resumed,
                run.mutual,
            )
        });
        drop(listener);
        match (served, client.join().map_err(|_| "the client panicked")?) {
            (Err(ours), Err(theirs)) => Err(format!("{ours}; {theirs}").into()),
            (ours, theirs) => ours.and(theirs),
        }
    })
}

fn endpoint(run: Run<'_>) -> Result<Endpoint> {
    let case = run.case;
    let mut builder = ProviderBuilder::new();
    if let (Some(suite), Some(group)) = (case.suite, case.group) {
        builder = builder.suites([suite]).groups([group]);
        builder = builder.key_types([case.key]).allow_legacy(case.is_legacy());
    }
    if let Some(scheme) = case.scheme {
        builder = builder.signature_schemes([scheme]);
    }
    Ok(Endpoint {
        provider: Arc::new(builder.build()?),
        version: case.version.to_rustls().ok_or("rustls lacks the version")?,
        credentials: run.credentials.to_owned(),
        mutual: run.mutual,
    })
}

fn accept(listener: &TcpListener, client_gave_up: impl Fn() -> bool) -> Result<TcpStream> {
    while !client_gave_up() {
        match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                thread::sleep(Duration::from_millis(1));
            }
            accepted => return Ok(accepted?.0),
        }
    }
    Err("the client did not connect".into())
}

fn check(got: &Negotiated, case: &Case, resumed: bool, peer_authenticated: bool) -> Result {
    let agrees = |pinned: Option<u16>, got: Option<u16>| got.is_some() && pinned.or(got) == got;
    let group_agrees = match resumed && case.version == Version::Tls12 {
        true => got.group.is_none(),
        false => agrees(case.group.map(Group::id), got.group),
    };
    let as_asked = group_agrees
        && got.version == Some(case.version.id())
        && agrees(case.suite.map(Suite::id), got.suite)
        && got.resumed == resumed
        && got.peer_authenticated == peer_authenticated;
    let kind = if resumed { "resumed" } else { "full" };
    let mismatch = || format!("the {kind} handshake came out as {got:04x?}").into();
    as_asked.then_some(()).ok_or_else(mismatch)
}
