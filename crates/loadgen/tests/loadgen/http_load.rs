//! http_load's command line and output.

use crate::scripted::{Mode, Server};
use crate::support::Folder;

/// The lines with each number replaced by `N`.
fn shape(output: &str) -> Vec<String> {
    let word = |word: &str| {
        if word.parse::<f64>().is_ok() {
            "N".to_owned()
        } else {
            word.to_owned()
        }
    };
    output
        .lines()
        .map(|line| line.split(' ').map(word).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn the_old_command_gives_the_old_lines() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    folder.write("urls", format!("{server}/a/100\r\n{server}/b/100\r\n"));
    let ran = folder
        .expect(
            0,
            "-p 2 -fetch 60 -cipher ECDHE-ECDSA-AES128-GCM-SHA256 urls",
        )
        .says("not verified");
    let ran = ran
        .prints("60 fetches, ")
        .prints(" 6000 bytes, in ")
        .prints("\n100 mean bytes/connection\n")
        .prints("\n  code 200 -- 60\n");
    let expected = [
        "N fetches, N max parallel, N bytes, in N seconds",
        "N mean bytes/connection",
        "N fetches/sec, N bytes/sec",
        "msecs/connect: N mean, N max, N min",
        "msecs/first-response: N mean, N max, N min",
        "HTTP response codes:",
        "  code N -- N",
    ];
    assert_eq!(shape(&ran.stdout), expected);
    for start in ["GET /a/100 HTTP/1.0", "GET /b/100 HTTP/1.0"] {
        assert!(
            server
                .seen()
                .requests
                .iter()
                .any(|request| request.starts_with(start))
        );
    }
}

#[test]
fn troubles_get_their_lines_before_the_codes() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    for (path, flags, line) in [
        ("/hang", "-timeout 0.05", "3 timeouts"),
        ("/growing", "", "2 bad byte counts"),
        ("/cut", "", "3 bad byte counts"),
        ("/changing", "-checksum", "2 bad checksums"),
    ] {
        folder.write("urls", server.url(path));
        folder
            .expect(1, &format!("-parallel 1 -fetches 3 {flags} urls"))
            .prints(&format!("min\n{line}\nHTTP response codes:"));
    }
    folder.expect(0, "-rate 100 -jitter -fetches 3 urls");
}

#[test]
fn a_timed_run_does_not_wait_for_a_throttled_fetch() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write("urls", server.url("/1000000"));
    folder
        .expect(1, "-throttle -parallel 1 -seconds 0.5 urls")
        .prints("0 fetches, 1 max parallel");
}
