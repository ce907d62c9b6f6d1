//! The servers, set up alike: one worker on one core, resumption on, no access log.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use https_server::child::Child;
use tls_suites::catalogue::KeyType;

use crate::site::{PAGE, Site};
use crate::{Result, minimal};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Contender {
    Ours,
    Nginx,
    H2o,
    Minimal,
}

/// A server process, which ends when this is dropped.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) pid: u32,
    _process: Box<dyn Send + Sync>,
}

impl Contender {
    pub(crate) const ALL: [Self; 4] = [Self::Ours, Self::Nginx, Self::H2o, Self::Minimal];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ours => "https-server",
            Self::Nginx => "nginx",
            Self::H2o => "h2o",
            Self::Minimal => "hyper + rustls + aws-lc-rs, from memory",
        }
    }

    pub(crate) fn start(self, site: &Site, key: KeyType) -> Result<Running> {
        // A process inherits the core of the thread that starts it.
        let pinned = || {
            if let Some(core) = tool_support::allowed_cores().first() {
                tool_support::pin_to_cores(&[*core])?;
            }
            let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
            let command = match self {
                Self::Ours => return ours(site, key, &["--workers", "1"]),
                Self::Nginx => nginx(site, key, address)?,
                Self::H2o => h2o(site, key, address)?,
                Self::Minimal => minimal(site, key, address)?,
            };
            launch(command, address, site).map_err(|e| format!("{}: {e}", self.name()).into())
        };
        thread::scope(|scope| scope.spawn(pinned).join()).map_err(|_| "a thread panicked")?
    }
}

/// https-server with its defaults, but for `flags`.
pub(crate) fn ours(site: &Site, key: KeyType, flags: &[&str]) -> Result<Running> {
    let mut args: Vec<OsString> = flags.iter().map(Into::into).collect();
    args.extend(["--root".into(), site.root().into()]);
    args.extend(["--cert".into(), site.identity(key).into()]);
    // The real program, with its own allocator.
    let program = env::current_exe()?.with_file_name("https-server");
    let child = Child::spawn_program(program, args).map_err(|failure| failure.to_string())?;
    Ok(Running {
        address: child.addr(),
        pid: child.pid(),
        _process: Box::new(child),
    })
}

fn nginx(site: &Site, key: KeyType, address: SocketAddr) -> Result<Command> {
    let (root, pem) = (site.root(), site.identity(key));
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let scratch = scratch
        .map(|name| format!("{name}_temp_path scratch;"))
        .join(" ");
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr;
         events {{ worker_connections 1024; }}
         http {{
           {scratch}
           access_log off; open_file_cache max=100; keepalive_requests 100000000;
           output_buffers 1 64k;
           server {{
             listen {address} ssl; root {root:?};
             ssl_certificate {pem:?}; ssl_certificate_key {pem:?};
             ssl_protocols TLSv1.2 TLSv1.3; ssl_session_cache shared:sessions:10m;
             ssl_conf_command NumTickets 1;
           }}
         }}"
    );
    fs::write(site.path("nginx.conf"), config)?;
    let mut command = Command::new("nginx");
    command
        .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
        .arg(site.path(""));
    Ok(command)
}

fn h2o(site: &Site, key: KeyType, address: SocketAddr) -> Result<Command> {
    let config = serde_json::json!({
        "num-threads": 1,
        "listen": {
            "host": address.ip(),
            "port": address.port(),
            "ssl": {
                "certificate-file": site.identity(key),
                "key-file": site.identity(key),
                // The others keep the key in the serving process too.
                "neverbleed": "OFF",
                "ocsp-update-interval": 0,
            },
        },
        "hosts": { "localhost": { "paths": { "/": { "file.dir": site.root() } } } },
    });
    fs::write(site.path("h2o.conf"), format!("{config:#}"))?;
    let mut command = Command::new("h2o");
    command.arg("-c").arg(site.path("h2o.conf"));
    Ok(command)
}

fn minimal(site: &Site, key: KeyType, address: SocketAddr) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args([minimal::MARKER, &address.to_string()]);
    command.args([site.identity(key), site.root().join(PAGE)]);
    Ok(command)
}

fn launch(mut command: Command, address: SocketAddr, site: &Site) -> Result<Running> {
    let log = site.path(&format!("{}.log", address.port()));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let spawned = command.stderr(File::create(&log)?).spawn();
    let mut process = Process(spawned.map_err(|e| format!("{e}; install it on the PATH"))?);
    for _ in 0..500 {
        if TcpStream::connect(address).is_ok() {
            return Ok(Running {
                address,
                pid: process.0.id(),
                _process: Box::new(process),
            });
        }
        if process.0.try_wait()?.is_some() {
            break;
        }
        thread::sleep(Duration::from_millis(20));
    }
    Err(format!("it did not start: {}", fs::read_to_string(log)?).into())
}

struct Process(process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
