//! A server that counts what it sees, and stalls or cuts a response when the path asks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::sign::SingleCertAndKey;
use rustls::{HandshakeKind, RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use tls_suites::{SessionCache, Ticketer};

use crate::support::{Folder, held_port};

/// How long `/stall` holds every request, from the first one on.
pub(crate) const STALL: Duration = Duration::from_millis(500);
/// How long `/straggler` holds the third request.
pub(crate) const STRAGGLE: Duration = Duration::from_secs(6);
const PAGE: &str =
    r#"<img src="/bytes/100"><img src=bytes/20><script src="//b.test:PORT/bytes/3"></script>"#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Tickets,
    SessionIds,
    /// Issues no session.
    NoResumption,
    /// Issues sessions and then knows nothing of them.
    Forgetful,
    ClientCertificates,
    /// Has only P-384, for which no client sends a share unasked.
    OtherGroup,
    /// Allows early data in its tickets, and then knows nothing of them.
    RefusesEarlyData,
    Plain,
}

pub(crate) struct Server {
    pub(crate) port: u16,
    folder: Folder,
    shared: Arc<Shared>,
}

struct Shared {
    tls: Option<ServerConfig>,
    mode: Mode,
    port: u16,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) connections: u64,
    pub(crate) full: u64,
    pub(crate) resumed: u64,
    /// The head of each request.
    pub(crate) requests: Vec<String>,
    pub(crate) sources: Vec<IpAddr>,
    pub(crate) server_names: Vec<Option<String>>,
    /// The key share of each ClientHello that has one for X25519 alone.
    pub(crate) key_shares: Vec<Vec<u8>>,
    stall_ends: Option<Instant>,
    busy_until: Option<Instant>,
}

impl Server {
    /// With a folder of its own.
    pub(crate) fn alone(mode: Mode) -> Self {
        Self::start(&Folder::new(), mode)
    }

    pub(crate) fn start(folder: &Folder, mode: Mode) -> Self {
        Self::start_on("127.0.0.1:0", folder, mode)
    }

    pub(crate) fn start_on(address: &str, folder: &Folder, mode: Mode) -> Self {
        tool_support::raise_descriptor_limit();
        let (socket, port) = held_port(address);
        socket.listen(4096).unwrap();
        let tls = (mode != Mode::Plain).then(|| config(folder, mode));
        let shared = Arc::new(Shared {
            tls,
            mode,
            port,
            seen: Mutex::default(),
        });
        let server = Self {
            port,
            folder: folder.clone(),
            shared: Arc::clone(&shared),
        };
        thread::spawn(move || {
            for stream in TcpListener::from(socket).incoming().flatten() {
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.serve(stream));
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{self}{path}")
    }

    /// The result of a run that ends with `status`. `line` is a path, and then flags.
    #[track_caller]
    pub(crate) fn load(&self, status: i32, line: &str) -> serde_json::Value {
        self.folder.result(status, &self.url(line))
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.shared.seen()
    }

    /// Full and resumed handshakes.
    pub(crate) fn handshakes(&self) -> [u64; 2] {
        let seen = self.seen();
        [seen.full, seen.resumed]
    }
}

/// Its URL without a path.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let secure = if self.shared.tls.is_some() { "s" } else { "" };
        write!(f, "http{secure}://localhost:{}", self.port)
    }
}

impl Shared {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        self.seen().connections += 1;
        self.seen().sources.push(stream.peer_addr()?.ip());
        let Some(mut config) = self.tls.clone() else {
            let is_reset = self.answer_all(&mut stream)? == Then::Vanish;
            return socket2::SockRef::from(&stream).set_linger(is_reset.then_some(Duration::ZERO));
        };
        if matches!(self.mode, Mode::Forgetful | Mode::RefusesEarlyData) {
            config.session_storage = Arc::new(SessionCache::default());
        }
        let mut hello = [0; 4096];
        let length = stream.peek(&mut hello)?;
        self.seen()
            .key_shares
            .extend(x25519_share(&hello[..length]));
        let mut tls = ServerConnection::new(Arc::new(config)).unwrap();
        while tls.is_handshaking() {
            tls.complete_io(&mut stream)?;
        }
        let mut seen = self.seen();
        *if tls.handshake_kind() == Some(HandshakeKind::Resumed) {
            &mut seen.resumed
        } else {
            &mut seen.full
        } += 1;
        seen.server_names.push(tls.server_name().map(String::from));
        drop(seen);
        let mut stream = StreamOwned::new(tls, stream);
        if self.answer_all(&mut stream)? != Then::Vanish {
            stream.conn.send_close_notify();
        }
        stream.flush()
    }

    fn answer_all(&self, stream: &mut (impl Read + Write)) -> io::Result<Then> {
        let mut reader = BufReader::new(stream);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if reader.read_line(&mut head)? == 0 {
                    return Ok(Then::Close);
                }
            }
            self.seen().requests.push(head.clone());
            if head.starts_with("GET /hints ") {
                reader
                    .get_mut()
                    .write_all(b"HTTP/1.1 103 Early Hints\r\n\r\n")?;
                reader.get_mut().flush()?;
                thread::sleep(STALL);
            }
            let (response, then) = self.answer(&head);
            reader.get_mut().write_all(response.as_bytes())?;
            reader.get_mut().flush()?;
            if then != Then::Listen {
                return Ok(then);
            }
        }
    }

    fn answer(&self, head: &str) -> (String, Then) {
        let closes = head.contains("Connection: close")
            || (head.contains("HTTP/1.0") && !head.contains("keep-alive"));
        let (connection, then) = if closes {
            ("close", Then::Close)
        } else {
            ("keep-alive", Then::Listen)
        };
        let whole = |status: u16, body: &str| {
            let sent = if head.starts_with("HEAD") { "" } else { body };
            (
                format!(
                    "HTTP/1.1 {status} X\r\nConnection: {connection}\r\nContent-Length: {}\r\n\r\n{sent}",
                    body.len()
                ),
                then,
            )
        };
        let turn = self.seen().requests.len();
        match head.split(' ').nth(1).unwrap() {
            "/hang" => (String::new(), Then::Listen),
            "/silence" => (String::new(), Then::Close),
            "/garbage" => ("no\r\n\r\n".into(), Then::Close),
            "/cut" => (
                "HTTP/1.1 200 X\r\nContent-Length: 100\r\n\r\nshort".into(),
                Then::Close,
            ),
            "/unframed" => ("HTTP/1.1 200 X\r\n\r\nwhole".into(), Then::Close),
            "/unframed-cut" => ("HTTP/1.1 200 X\r\n\r\nshort".into(), Then::Vanish),
            "/closes-unannounced" => (whole(200, "x").0, Then::Close),
            "/missing" => whole(404, "x"),
            "/changing" => whole(200, &format!("{turn:08}")),
            "/growing" => whole(200, &"x".repeat(turn)),
            "/page" => whole(200, &PAGE.replace("PORT", &self.port.to_string())),
            "/metrics" => whole(200, &format!("process_cpu_seconds_total {}\n", turn * 3)),
            "/flat-metrics" => whole(200, "process_cpu_seconds_total 7.5\n"),
            "/restarting-metrics" => whole(
                200,
                &format!("process_cpu_seconds_total {turn}\nprocess_start_time_seconds {turn}00\n"),
            ),
            "/resets" if turn.is_multiple_of(10) => (String::new(), Then::Vanish),
            "/straggler" if turn == 3 => {
                thread::sleep(STRAGGLE);
                whole(200, "x")
            }
            "/fifty-a-second" => {
                let mut seen = self.seen();
                let start = seen.busy_until.max(Some(Instant::now())).unwrap();
                let end = *seen.busy_until.insert(start + Duration::from_millis(20));
                drop(seen);
                thread::sleep(end.saturating_duration_since(Instant::now()));
                whole(200, "x")
            }
            "/stall" => {
                let end = *self.seen().stall_ends.get_or_insert(Instant::now() + STALL);
                thread::sleep(end.saturating_duration_since(Instant::now()));
                whole(200, "x")
            }
            path => whole(
                200,
                &"x".repeat(path.rsplit('/').next().unwrap().parse().unwrap_or(1)),
            ),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Then {
    Listen,
    Close,
    /// Close with no close_notify, or without TLS with a reset.
    Vanish,
}

fn config(folder: &Folder, mode: Mode) -> ServerConfig {
    let mut provider = tls_suites::default_provider();
    provider
        .kx_groups
        .retain(|group| mode != Mode::OtherGroup || group.name() == rustls::NamedGroup::secp384r1);
    let provider = Arc::new(provider);
    let builder = ServerConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .unwrap();
    let builder = if mode == Mode::ClientCertificates {
        let mut roots = RootCertStore::empty();
        roots
            .add(folder.authority.certificate().der().clone())
            .unwrap();
        builder.with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider)
                .build()
                .unwrap(),
        )
    } else {
        builder.with_no_client_auth()
    };
    let identity = folder.server_identity();
    folder.write("server.pem", identity.certificate().to_pem());
    let mut config = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(
        identity.certified_key().unwrap(),
    )));
    config.session_storage = Arc::new(NoServerSessionStorage {});
    match mode {
        Mode::Tickets | Mode::ClientCertificates | Mode::OtherGroup => {
            config.ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME).unwrap())
        }
        Mode::SessionIds => {
            config.session_storage = Arc::new(SessionCache::new(100_000, Duration::from_secs(3600)))
        }
        Mode::RefusesEarlyData => config.max_early_data_size = 1000,
        _ => {}
    }
    config
}

/// Finds a key_share extension that holds one X25519 share.
fn x25519_share(hello: &[u8]) -> Option<Vec<u8>> {
    const START: [u8; 10] = [0, 51, 0, 38, 0, 36, 0, 29, 0, 32];
    let extension = hello
        .windows(START.len() + 32)
        .find(|bytes| bytes.starts_with(&START))?;
    Some(extension[START.len()..].to_vec())
}
