//! The CPU time of [`TlsStream`] against tokio-rustls, as a server and as a client.
//!
//! Run it with `cargo run --release -p tls-endpoint --example stream_cost`. Both use the same
//! provider and the same peer, in short turns in the order A B B A.

use std::error::Error;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use pki::{Authority, Profile};
use rustix::time::{ClockId, clock_gettime};
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig};
use tls_endpoint::{Server, ServerSettings, Socket, TlsStream};
use tls_suites::Ticketer;
use tls_suites::catalogue::KeyType;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 60;
const PARALLEL: usize = 8;
const REQUEST: [u8; 100] = [b'r'; 100];
static PAGE: [u8; 1 << 20] = [b'p'; 1 << 20];

#[derive(Clone, Copy)]
struct Workload {
    /// For each of the parallel clients.
    connections: usize,
    requests: usize,
    bytes: usize,
}

struct Sides {
    ours: Server,
    acceptor: TlsAcceptor,
    client: Arc<ClientConfig>,
}

fn main() -> Result<()> {
    let sides = Arc::new(Sides::new()?);
    println!("CPU time of tokio-rustls over ours, with a 95% interval");
    for (name, connections, requests, bytes) in [
        ("resumed connection, 30 KB", 8, 1, 30_000),
        ("open connection, 1 KB", 1, 100, 1000),
        ("open connection, 30 KB", 1, 50, 30_000),
        ("open connection, 1 MiB", 1, 4, PAGE.len()),
    ] {
        let workload = Workload {
            connections,
            requests,
            bytes,
        };
        for (side, role) in ["server", "client"].into_iter().enumerate() {
            let mut logs = Vec::new();
            for _ in 0..ROUNDS {
                let mut seconds = [0.0; 2];
                for is_ours in [true, false, false, true] {
                    let mut choice = [true; 2];
                    choice[side] = is_ours;
                    seconds[usize::from(is_ours)] += turn(&sides, workload, choice)?[side];
                }
                logs.push(f64::ln(seconds[0] / seconds[1]));
            }
            let mean = logs.iter().sum::<f64>() / ROUNDS as f64;
            let variance =
                logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (ROUNDS - 1) as f64;
            let margin = 200.0 * (variance / ROUNDS as f64).sqrt() * mean.exp();
            println!(
                "{name:26} {role} {:+6.1}% ± {margin:.1}",
                100.0 * mean.exp_m1()
            );
        }
    }
    Ok(())
}

/// The server's and the client's CPU seconds. `is_ours` has the same order.
fn turn(sides: &Arc<Sides>, workload: Workload, is_ours: [bool; 2]) -> Result<[f64; 2]> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let serve = async {
        let (listener, mut tasks) = (
            tls_endpoint::register(listener, tokio::io::Interest::READABLE)?,
            JoinSet::new(),
        );
        for _ in 0..PARALLEL * workload.connections {
            let (tcp, _) = listener
                .async_io(tokio::io::Interest::READABLE, TcpListener::accept)
                .await?;
            tasks.spawn(sides.clone().serve(prepare(tcp)?, workload, is_ours[0]));
        }
        tasks.join_all().await.into_iter().collect()
    };
    let fetch = async {
        let clients = (0..PARALLEL).map(|_| sides.clone().fetch(address, workload, is_ours[1]));
        JoinSet::from_iter(clients)
            .join_all()
            .await
            .into_iter()
            .collect()
    };
    std::thread::scope(|scope| {
        let server = scope.spawn(|| cpu_seconds(serve));
        let client = cpu_seconds(fetch)?;
        Ok([server.join().map_err(|_| "the server panicked")??, client])
    })
}

fn cpu_seconds(work: impl Future<Output = Result<()>>) -> Result<f64> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let start = clock_gettime(ClockId::ThreadCPUTime);
    runtime.block_on(work)?;
    let spent = clock_gettime(ClockId::ThreadCPUTime) - start;
    Ok(spent.tv_sec as f64 + spent.tv_nsec as f64 / 1e9)
}

fn prepare(tcp: TcpStream) -> Result<TcpStream> {
    tcp.set_nonblocking(true)?;
    tcp.set_nodelay(true)?;
    Ok(tcp)
}

impl Sides {
    fn new() -> Result<Self> {
        let ca = Authority::new("Example CA", KeyType::P256)?;
        let identity = ca.issue(&Profile::server(["localhost"]), KeyType::P256)?;
        let provider = Arc::new(tls_suites::default_provider());
        let ticketer = Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME)?);
        let mut theirs = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.certified_key()?)));
        (theirs.ticketer, theirs.send_tls13_tickets) = (ticketer.clone(), 1);
        let mut ours = ServerSettings::with_identity(identity);
        ours.sessions.ticketer = Some(ticketer);
        let mut roots = RootCertStore::empty();
        roots.add(ca.certificate().der().clone())?;
        let client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self {
            ours: Server::new(&ours)?,
            acceptor: Arc::new(theirs).into(),
            client: client.into(),
        })
    }

    async fn serve(
        self: Arc<Self>,
        tcp: TcpStream,
        workload: Workload,
        is_ours: bool,
    ) -> Result<()> {
        if is_ours {
            return answer(
                TlsStream::new(self.ours.accept(), Socket::new(tcp)),
                workload,
            )
            .await;
        }
        answer(
            self.acceptor
                .accept(tokio::net::TcpStream::from_std(tcp)?)
                .await?,
            workload,
        )
        .await
    }

    /// The first connection is a full handshake, and the others resume.
    async fn fetch(
        self: Arc<Self>,
        address: SocketAddr,
        workload: Workload,
        is_ours: bool,
    ) -> Result<()> {
        let mut config = ClientConfig::clone(&self.client);
        config.resumption = rustls::client::Resumption::default();
        let (config, mut buffer) = (Arc::new(config), vec![0; 64 * 1024]);
        for _ in 0..workload.connections {
            let (tcp, name) = (
                prepare(TcpStream::connect(address)?)?,
                "localhost".try_into()?,
            );
            if is_ours {
                let connection = ClientConnection::new(config.clone(), name)?;
                ask(
                    TlsStream::new(connection, Socket::new(tcp)),
                    workload,
                    &mut buffer,
                )
                .await?;
            } else {
                let connecting = TlsConnector::from(config.clone())
                    .connect(name, tokio::net::TcpStream::from_std(tcp)?);
                ask(connecting.await?, workload, &mut buffer).await?;
            }
        }
        Ok(())
    }
}

async fn answer(mut stream: impl AsyncRead + AsyncWrite + Unpin, workload: Workload) -> Result<()> {
    for left in (0..workload.requests).rev() {
        stream.read_exact(&mut [0; REQUEST.len()]).await?;
        stream.write_all(&PAGE[..workload.bytes]).await?;
        if left > 0 {
            stream.flush().await?;
        }
    }
    Ok(stream.shutdown().await?)
}

async fn ask(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    workload: Workload,
    buffer: &mut [u8],
) -> Result<()> {
    for _ in 0..workload.requests {
        stream.write_all(&REQUEST).await?;
        stream.flush().await?;
        let mut left = workload.bytes;
        while left > 0 {
            match stream.read(buffer).await? {
                0 => return Err("the response was cut short".into()),
                count => left -= count,
            }
        }
    }
    stream.read_to_end(&mut Vec::new()).await?;
    Ok(())
}
