//! One case in each role, with checks of what was really negotiated.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use interop::Result;
use test_kit::{Process, free_address, wait_for};
use tls_suites::catalogue::{Engine, Group, KeyType, Version};

use crate::case::Case;
use crate::credentials::body;
use crate::engines::{Ours, Stream};
use crate::peers::{Kind, Peer, Run};

pub(crate) fn run(peer: &Peer, case: &Case, folder: &Path) -> Result {
    let address = free_address();
    let run = Run {
        peer,
        case,
        folder,
        address,
    };
    let ours = Ours::new(run)?;
    as_client(run, &ours).map_err(|error| format!("as client: {error}"))?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    as_server(Run { address, ..run }, &ours, &listener)
        .map_err(|e| format!("as server: {e}").into())
}

fn as_client(run: Run<'_>, ours: &Ours) -> Result {
    let is_nss = run.peer.kind == Kind::Nss;
    // selfserv resumes no session that it made with a DSA key.
    let is_single = run.case.renegotiates || is_nss && matches!(run.case.key, KeyType::Dsa(_));
    with_peer(run.server()?.stdin(Stdio::piped()), |server| {
        let mut session = None;
        for resumed in [false, true]
            .into_iter()
            .take(if is_single { 1 } else { 2 })
        {
            let socket = while_running(server, || TcpStream::connect(run.address))?;
            let mut stream = check(ours.connect(socket, session)?, run, resumed, true)?;
            if run.case.renegotiates {
                return refuse_renegotiation(server, stream, "r", true);
            }
            let path = if is_nss { "body" } else { "/body" };
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.extend(read(&mut stream, 1)?);
            }
            expect_body(&mut stream)?;
            session = stream.close();
        }
        // selfserv runs until it is killed.
        if !is_nss {
            server.finish()?;
        }
        Ok(())
    })
}

fn as_server(run: Run<'_>, ours: &Ours, listener: &TcpListener) -> Result {
    listener.set_nonblocking(true)?;
    let mut resumed = false;
    for (mut command, connections) in run.clients()? {
        match run.case.renegotiates {
            true => command.stdin(Stdio::piped()),
            false => command.stdin(File::open(run.folder.join("body"))?),
        };
        with_peer(&mut command, |client| {
            for _ in 0..connections {
                let (socket, _) = while_running(client, || listener.accept())?;
                let mut stream = check(ours.accept(socket)?, run, resumed, run.case.mutual)?;
                if run.case.renegotiates {
                    return refuse_renegotiation(client, stream, "R", false);
                }
                expect_body(&mut stream)?;
                stream.write_all(&body())?;
                stream.close();
                resumed = true;
            }
            let is_same = client.finish()? == body().repeat(connections);
            demand(is_same, "the peer received another body")
        })?;
    }
    Ok(())
}

/// Types OpenSSL's `command` to renegotiate, and looks for our alert in its log of messages.
fn refuse_renegotiation(
    peer: &mut Process,
    mut stream: Stream,
    command: &str,
    survives: bool,
) -> Result {
    writeln!(peer.stdin.as_ref().ok_or("no input")?, "{command}")?;
    demand(read(&mut stream, 1).is_err(), "the peer sent data")?;
    drop(stream);
    demand(
        peer.wait_for_exit()?.success() == survives,
        "wrong exit status",
    )?;
    let is_refusal =
        |line: &str| line.starts_with("<<<") && line.contains("warning no_renegotiation");
    let was_refused = peer.stdout_text().lines().any(is_refusal);
    demand(was_refused, "the peer got no no_renegotiation alert")
}

fn check(stream: Stream, run: Run<'_>, resumed: bool, authenticated: bool) -> Result<Stream> {
    let (got, case) = (stream.agreed().ok_or("no handshake")?, run.case);
    let group_agrees = match (case.suite, case.group) {
        _ if resumed && case.version < Version::Tls13 => {
            case.engine == Engine::Classic || got.group.is_none()
        }
        (Some(suite), Some(group)) => {
            got.group == (suite.key_exchange().accepts_group(group)).then(|| Group::id(group))
        }
        _ => got.group.is_some(),
    };
    let has_extended_master_secret = run.peer.kind != Kind::OldOpenSsl;
    let as_asked = group_agrees
        && got.version == case.version.id()
        && case.suite.is_none_or(|suite| suite.id() == got.suite)
        && (got.resumed, got.peer_authenticated) == (resumed, authenticated)
        && got.extended_master_secret != Some(!has_extended_master_secret);
    let kind = if resumed { "resumed" } else { "full" };
    demand(as_asked, &format!("the {kind} handshake was {got:04x?}"))?;
    Ok(stream)
}

/// Adds the peer's own complaints to a failure.
fn with_peer(command: &mut Command, talk: impl FnOnce(&mut Process) -> Result) -> Result {
    let mut peer = Process::logged(command)?;
    talk(&mut peer).map_err(|error| format!("{error}; it said: {}", peer.stderr_text()).into())
}

fn while_running<T>(peer: &mut Process, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    wait_for("the peer is there", || {
        match (peer.try_wait()?, attempt()) {
            (Some(status), Err(_)) => {
                Err(io::Error::other(format!("the peer ended with {status}")))
            }
            (_, outcome) => Ok(outcome.ok()),
        }
    })
}

fn read(stream: &mut Stream, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn expect_body(stream: &mut Stream) -> Result {
    let body = body();
    demand(
        read(stream, body.len())? == body,
        "we received another body",
    )
}

fn demand(condition: bool, complaint: &str) -> Result {
    condition.then_some(()).ok_or_else(|| complaint.into())
}
