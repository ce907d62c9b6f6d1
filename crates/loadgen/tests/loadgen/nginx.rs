//! Against nginx, whose access log is the other side's count.

use std::net::TcpStream;
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, counts, held_port, number};

struct Nginx<'a> {
    process: Child,
    folder: &'a Folder,
    port: u16,
}

impl<'a> Nginx<'a> {
    fn start(folder: &'a Folder, directives: &str) -> Self {
        let port = held_port("127.0.0.1:0").1;
        folder.write("server.pem", folder.server_identity().to_pem());
        folder.write("file", vec![b'x'; 30 * 1024]);
        folder.write("access.log", "");
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path tmp;"))
            .concat();
        // A worker that root starts would run as a user who cannot read the folder.
        let user = if rustix::process::geteuid().is_root() {
            "user root;"
        } else {
            ""
        };
        let config = format!(
            "daemon off; pid nginx.pid; {user} events {{}}
            http {{
                log_format kinds '$connection_requests $ssl_session_reused $server_protocol $ssl_protocol $ssl_curve';
                access_log access.log kinds; {temporary}
                server {{
                    listen 127.0.0.1:{port} ssl http2; root .;
                    ssl_certificate server.pem; ssl_certificate_key server.pem;
                    ssl_protocols TLSv1.2 TLSv1.3; {directives}
                }}
            }}"
        );
        folder.write("nginx.conf", config);
        let mut command = folder.command("nginx", "-e error.log -c nginx.conf -p");
        let nginx = Self {
            process: command
                .arg(folder.path(""))
                .spawn()
                .expect("nginx is installed"),
            folder,
            port,
        };
        wait_for(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        nginx
    }

    fn url(&self) -> String {
        format!("https://localhost:{}/file", self.port)
    }

    /// nginx logs a request after it has answered it.
    fn log_of(&self, requests: usize) -> Vec<String> {
        wait_for(|| self.folder.read("access.log").matches('\n').count() >= requests);
        self.folder
            .read("access.log")
            .lines()
            .map(String::from)
            .collect()
    }
}

impl Drop for Nginx<'_> {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}

#[track_caller]
fn wait_for(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "nginx did not get there");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
#[ignore = "needs nginx"]
fn both_sides_count_the_same() {
    let folder = Folder::new();
    let cache = "ssl_session_tickets off; ssl_session_cache shared:sessions:1m;";
    for (directives, flags, logged) in [
        ("", "--tls 1.3 --group p384", "HTTP/1.1 TLSv1.3 secp384r1"),
        (cache, "--http 2", "HTTP/2.0 TLSv1.3"),
        ("", "--tls 1.2 --http 1.0", "HTTP/1.0 TLSv1.2"),
        (
            cache,
            "--tls 1.2 --group x25519 --key-type p256 --no-tickets",
            "HTTP/1.1 TLSv1.2",
        ),
        (cache, "--tls 1.2 --http 2", "HTTP/2.0 TLSv1.2"),
        ("", "--engine classic", "HTTP/1.1 TLSv1.2"),
        (
            cache,
            "--legacy --suite ECDHE-ECDSA-AES128-SHA",
            "HTTP/1.1 TLSv1.2",
        ),
    ] {
        let nginx = Nginx::start(&folder, directives);
        let load = format!(
            "--reuse 2/3 --parallel 4 --fetches 90 --server-pid {}",
            nginx.process.id()
        );
        let result = folder.result(0, &format!("{} {flags} {load}", nginx.url()));
        let log = nginx.log_of(90);
        let resumed = log.iter().filter(|line| line.starts_with("1 r ")).count() as u64;
        assert_eq!(
            counts(&result, ["handshakes.full", "handshakes.resumed"]),
            [90 - resumed, resumed],
            "{flags}"
        );
        assert_eq!(
            counts(&result, ["body_bytes", "handshakes.resumption_refused"]),
            [90 * 30 * 1024, 0],
            "{flags}"
        );
        assert!(resumed.abs_diff(60) <= 4, "{flags}: {resumed}");
        assert!(
            log.len() == 90 && log.iter().all(|line| line.contains(logged)),
            "{log:?}"
        );
        // The master process does none of this work; its worker does.
        assert!(number(&result, "server_cpu_us_per_fetch") > 20.0);
    }
}

#[test]
#[ignore = "needs nginx"]
fn connections_that_nginx_retires_are_replaced() {
    let folder = Folder::new();
    for http in ["1.1", "2"] {
        let nginx = Nginx::start(&folder, "keepalive_requests 5;");
        let line = format!("--http {http} --keep-alive --parallel 1");
        let result = folder.result(0, &format!("{} {line} --fetches 20", nginx.url()));
        assert_eq!(
            counts(&result, ["fetches.ok", "handshakes.full"]),
            [20, 4],
            "{http}"
        );
        assert_eq!(
            nginx
                .log_of(20)
                .iter()
                .filter(|line| line.starts_with("1 "))
                .count(),
            4
        );

        folder.write("page", format!("{}\n", nginx.url()).repeat(8));
        let result = folder.result(0, &format!("--urls page --page {line} --fetches 3"));
        assert_eq!(
            counts(&result, ["fetches.ok", "body_bytes"]),
            [3, 24 * 30 * 1024],
            "{http}"
        );
    }
}

#[test]
#[ignore = "needs nginx"]
fn http2_without_tls() {
    let folder = Folder::new();
    let port = held_port("127.0.0.1:0").1;
    let nginx = Nginx::start(&folder, &format!("listen 127.0.0.1:{port} http2;"));
    let result = folder.result(
        0,
        &format!("http://localhost:{port}/file --http 2 --fetches 5"),
    );
    assert_eq!(
        counts(&result, ["body_bytes", "handshakes.full"]),
        [5 * 30 * 1024, 0]
    );
    assert!(nginx.log_of(5).iter().all(|line| line.contains("HTTP/2.0")));
}

#[test]
#[ignore = "needs nginx"]
fn what_nginx_declines_is_reported() {
    let folder = Folder::new();
    let nginx = Nginx::start(&folder, "ssl_session_tickets off;");
    let line = format!("{} --parallel 1 --fetches 9", nginx.url());
    let result = folder.result(0, &format!("{line} --reuse 2/3"));
    assert_eq!(
        counts(
            &result,
            ["handshakes.full", "handshakes.resumption_refused"]
        ),
        [9, 6]
    );
    assert_eq!(
        folder.result(1, &format!("{line} --signature-scheme rsa_pss_rsae_sha256"))["errors"]["tls"],
        9
    );
    folder.result(
        0,
        &format!("{line} --signature-scheme ecdsa_secp256r1_sha256"),
    );
}
