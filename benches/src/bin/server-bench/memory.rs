//! https-server's peak memory with many idle connections, and with one huge download.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use https_server::child::Child;
use pki::{Authority, Profile};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tls_suites::catalogue::KeyType;

use crate::Result;

const PAGE: &str = "page.html";
const PAGE_SIZE: u64 = 30 * 1024;
const IDLE_CONNECTIONS: usize = 10_000;
const DOWNLOAD: u64 = 4 << 30;

type Stream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

pub(crate) fn table(folder: &Path) -> Result<String> {
    let authority = Authority::new("Benchmark CA", KeyType::P256)?;
    let identity = authority.issue(&Profile::server(["localhost"]), KeyType::P256)?;
    let (root, pem) = (folder.join("www"), folder.join("server.pem"));
    fs::write(&pem, identity.to_pem().as_bytes())?;
    fs::create_dir(&root)?;
    // Sparse, so they need no disk.
    File::create(root.join(PAGE))?.set_len(PAGE_SIZE)?;
    File::create(root.join("huge"))?.set_len(DOWNLOAD)?;
    // The real program, with its own allocator.
    let program = std::env::current_exe()?.with_file_name("https-server");
    let (root, pem) = (root.to_string_lossy(), pem.to_string_lossy());
    let flags = [
        "--root",
        &root,
        "--cert",
        &pem,
        "--workers",
        "2",
        "--idle-timeout",
        "10m",
    ];
    let start = || Child::spawn_program(&program, flags);

    let mut roots = RootCertStore::empty();
    roots.add(authority.certificate().der().clone())?;
    let config = ClientConfig::builder_with_provider(tls_suites::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let config = Arc::new(config);
    let idle = idle(&start()?, &config)?;
    let server = start()?;
    fetch(&mut connect(&server, &config)?, "huge", DOWNLOAD)?;
    let download = peak_megabytes(&server)?;
    Ok(format!(
        "\n| https-server's peak resident memory | MB |\n| --- | ---: |\n\
         | 10,000 idle connections, each after one fetch | {idle:.0} |\n\
         | a 4 GB download | {download:.0} |"
    ))
}

fn idle(server: &Child, config: &Arc<ClientConfig>) -> Result<f64> {
    let mut open = Vec::new();
    for _ in 0..IDLE_CONNECTIONS {
        let mut stream = connect(server, config)?;
        fetch(&mut stream, PAGE, PAGE_SIZE)?;
        open.push(stream);
    }
    let peak = peak_megabytes(server)?;
    // The figure counts only if the server has kept them.
    for stream in open.iter_mut().step_by(100) {
        fetch(stream, PAGE, PAGE_SIZE)?;
    }
    Ok(peak)
}

fn connect(server: &Child, config: &Arc<ClientConfig>) -> Result<Stream> {
    let socket = TcpStream::connect(server.addr())?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(Duration::from_secs(30)))?;
    let session = ClientConnection::new(config.clone(), "localhost".try_into()?)?;
    Ok(BufReader::new(StreamOwned::new(session, socket)))
}

fn fetch(stream: &mut Stream, name: &str, len: u64) -> Result<()> {
    let request = format!("GET /{name} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    stream.get_mut().write_all(request.as_bytes())?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head)? > 0 {}
    if !head.starts_with("HTTP/1.1 200") || io::copy(&mut stream.take(len), &mut io::sink())? != len
    {
        return Err(format!("/{name} did not arrive whole: {head}").into());
    }
    Ok(())
}

fn peak_megabytes(server: &Child) -> Result<f64> {
    Ok(tool_support::peak_memory(server.pid())? as f64 / 1e6)
}
