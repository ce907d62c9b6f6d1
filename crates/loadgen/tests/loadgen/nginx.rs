//! Against nginx, whose access log is the other side's count.

use test_kit::{assert_fields, eventually, free_address};

use crate::support::{Folder, counts, number};

struct Nginx<'a> {
    server: test_kit::Nginx,
    folder: &'a Folder,
}

impl<'a> Nginx<'a> {
    fn start(folder: &'a Folder, directives: &str) -> Self {
        folder.write("server.pem", folder.server_identity().to_pem());
        folder.write("file", vec![b'x'; 30 * 1024]);
        folder.write("access.log", "");
        let directives = format!(
            "log_format kinds '$connection_requests $ssl_session_reused $server_protocol $ssl_protocol $ssl_curve';
            access_log access.log kinds; root .;
            ssl_certificate server.pem; ssl_certificate_key server.pem;
            ssl_protocols TLSv1.2 TLSv1.3; {directives}"
        );
        let server =
            test_kit::Nginx::start("nginx", &folder.path(""), "ssl http2", &directives).unwrap();
        Self { server, folder }
    }

    fn url(&self) -> String {
        format!("https://localhost:{}/file", self.server.address.port())
    }

    /// nginx logs a request after it has answered it.
    fn log_of(&self, requests: usize) -> Vec<String> {
        let log = || self.folder.read("access.log");
        eventually("nginx's log", || log().matches('\n').count() >= requests);
        log().lines().map(String::from).collect()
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
            nginx.server.process.id()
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
    let port = free_address().port();
    let nginx = Nginx::start(
        &folder,
        &format!("server {{ listen 127.0.0.1:{port} http2; }}"),
    );
    let result = folder.result(
        0,
        &format!("http://localhost:{port}/file --http 2 --fetches 5"),
    );
    assert_fields!(result, "body_bytes": 5 * 30 * 1024, "handshakes.full": 0);
    assert!(nginx.log_of(5).iter().all(|line| line.contains("HTTP/2.0")));
}

#[test]
#[ignore = "needs nginx"]
fn what_nginx_declines_is_reported() {
    let folder = Folder::new();
    let nginx = Nginx::start(&folder, "ssl_session_tickets off;");
    let line = format!("{} --parallel 1 --fetches 9", nginx.url());
    let result = folder.result(0, &format!("{line} --reuse 2/3"));
    assert_fields!(result, "handshakes.full": 9, "handshakes.resumption_refused": 6);
    assert_eq!(
        folder.result(1, &format!("{line} --signature-scheme rsa_pss_rsae_sha256"))["errors"]["tls"],
        9
    );
    folder.result(
        0,
        &format!("{line} --signature-scheme ecdsa_secp256r1_sha256"),
    );
}
