//! Files: types, folders, validators, ranges, compressed copies, change.

use std::fs::{self, File};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tls_suites::catalogue::Version;

use crate::client::Connection;
use crate::harness::{Folder, assert_has, pattern};

fn set_modified(folder: &Folder, name: &str, time: SystemTime) {
    let file = File::options().write(true).open(folder.path(name));
    file.unwrap().set_modified(time).unwrap();
}

#[test]
fn every_size_arrives_whole_from_cache_and_from_disk() {
    let folder = Folder::new();
    let sizes = [
        0,
        1,
        16_384,
        65_536,
        65_537,
        1 << 20,
        (1 << 20) + 1,
        3_000_000,
    ];
    for size in sizes {
        folder.write(format!("www/{size}"), pattern(size));
    }
    let mut classic = folder.serve("--engine classic");
    classic.client = folder.client().version(Version::Tls12);
    for server in [folder.serve(""), folder.serve("--cache-size 0"), classic] {
        for mut connection in [server.connect(), Connection::plain(server.plain)] {
            for size in sizes {
                let body = connection.get(&format!("/{size}"), &[]).body;
                assert!(body == pattern(size), "{size} bytes");
            }
        }
    }
}

#[test]
fn types_follow_the_extension() {
    let folder = Folder::new();
    let server = folder.serve("");
    for (name, expected) in [
        ("a.html", "text/html; charset=utf-8"),
        ("a.CSS", "text/css; charset=utf-8"),
        ("a.js", "text/javascript; charset=utf-8"),
        ("a.mjs", "text/javascript; charset=utf-8"),
        ("a.json", "application/json"),
        ("a.svg", "image/svg+xml"),
        ("a.wasm", "application/wasm"),
        ("a.woff2", "font/woff2"),
        ("a.avif", "image/avif"),
        ("a", "application/octet-stream"),
    ] {
        folder.write(format!("www/{name}"), "x");
        assert_eq!(
            server.get(&format!("/{name}")).header("content-type"),
            expected
        );
    }
}

#[test]
fn folders_redirect_and_serve_their_index() {
    let folder = Folder::new();
    folder.write("www/a b/index.html", "index");
    let server = folder.serve("");
    for target in ["/a%20b?x=1", "//a%20b?x=1"] {
        let reply = server.get(target);
        assert_eq!(
            (reply.status, reply.header("location")),
            (301, "/a%20b/?x=1")
        );
    }
    assert_eq!(server.get("/a%20b?é").header("location"), "/a%20b/?é");
    assert_eq!(server.get("/a%20b/").text(), "index");
    for absent in ["/", "/hello.txt/", "/hello.txt/x", "/bytes/1k"] {
        assert_eq!(server.get(absent).status, 404, "{absent}");
    }
}

#[test]
fn preconditions_follow_their_order() {
    let folder = Folder::new();
    set_modified(
        &folder,
        "www/hello.txt",
        UNIX_EPOCH + Duration::from_millis(784_111_777_500),
    );
    let server = folder.serve("");
    let mut connection = server.connect();
    let first = connection.get("/hello.txt", &[]);
    let (tag, date) = (first.header("etag"), first.header("last-modified"));
    assert_eq!(date, "Sun, 06 Nov 1994 08:49:37 GMT");
    let before = "Sun, 06 Nov 1994 08:49:36 GMT";
    for (headers, status) in [
        (format!("If-None-Match: {tag}"), 304),
        (format!("If-None-Match: \"x\", W/{tag}"), 304),
        ("If-None-Match: *".to_owned(), 304),
        (
            format!("If-None-Match: \"x\"|If-Modified-Since: {date}"),
            200,
        ),
        (format!("If-Modified-Since: {date}"), 304),
        (
            "If-Modified-Since: Sun Nov  6 08:49:37 1994".to_owned(),
            304,
        ),
        (format!("If-Modified-Since: {before}"), 200),
        ("If-Modified-Since: yesterday".to_owned(), 200),
        (
            format!("If-Match: {tag}|If-Unmodified-Since: {before}"),
            200,
        ),
        (format!("If-Match: W/{tag}"), 412),
        (format!("If-Match: \"x\"|If-None-Match: {tag}"), 412),
        (format!("If-Unmodified-Since: {date}"), 200),
        (format!("If-Unmodified-Since: {before}"), 412),
        (format!("Range: bytes=0-1|If-None-Match: {tag}"), 304),
        (format!("Range: bytes=0-1|If-Range: {tag}"), 206),
        (format!("Range: bytes=0-1|If-Range: {date}"), 206),
        (format!("Range: bytes=0-1|If-Range: W/{tag}"), 200),
        (format!("Range: bytes=99-|If-Range: {before}"), 200),
    ] {
        let reply = connection.get("/hello.txt", &headers.split('|').collect::<Vec<_>>());
        assert_eq!(reply.status, status, "{headers}");
        assert!(status == 412 || reply.header("etag") == tag);
    }
}

#[test]
fn a_time_in_the_future_is_not_announced() {
    let folder = Folder::new();
    set_modified(
        &folder,
        "www/hello.txt",
        SystemTime::now() + Duration::from_secs(86_400),
    );
    let reply = folder.serve("").get("/hello.txt");
    assert!(httpdate::parse_http_date(reply.header("last-modified")).unwrap() <= SystemTime::now());
}

#[test]
fn ranges_of_small_and_large_files() {
    let folder = Folder::new();
    let server = folder.serve("");
    for len in [1000, 2_000_000] {
        let (data, target) = (pattern(len), format!("/{len}"));
        folder.write(format!("www{target}"), &data);
        let mut connection = server.connect();
        let mut get = |range: &str| connection.get(&target, &[&format!("Range: bytes={range}")]);

        let reply = get("10-");
        assert_eq!(
            reply.header("content-range"),
            format!("bytes 10-{}/{len}", len - 1)
        );
        assert!(reply.status == 206 && reply.body == data[10..]);

        let reply = get(&format!("{len}-"));
        assert_eq!(reply.status, 416);
        assert_eq!(reply.header("content-range"), format!("bytes */{len}"));

        let reply = get("1-2,-3");
        let (_, boundary) = reply
            .header("content-type")
            .split_once("; boundary=")
            .unwrap();
        let mut expected = Vec::new();
        for (first, last) in [(1, 2), (len - 3, len - 1)] {
            let head = format!(
                "\r\n--{boundary}\r\nContent-Type: application/octet-stream\r\n\
                 Content-Range: bytes {first}-{last}/{len}\r\n\r\n"
            );
            expected.extend([head.as_bytes(), &data[first..=last]].concat());
        }
        expected.extend(format!("\r\n--{boundary}--\r\n").bytes());
        assert_eq!(reply.body, expected);
    }
}

#[test]
fn a_range_may_lie_beyond_four_gigabytes() {
    let folder = Folder::new();
    folder.sparse("www/big", 5 << 30);
    let server = folder.serve("");
    let reply = server.get_with("/big", &["Range: bytes=-2"]);
    assert_eq!(
        reply.header("content-range"),
        "bytes 5368709118-5368709119/5368709120"
    );
    assert_eq!(reply.body, [0, 0]);
}

#[test]
fn compressed_copies_follow_accept_encoding() {
    let folder = Folder::new();
    for (suffix, name) in [("", ""), (".gz", "gzip"), (".zst", "zstd"), (".br", "br")] {
        folder.write(format!("www/a.css{suffix}"), name);
    }
    folder.write("www/hello.txt.gz", "stale");
    set_modified(&folder, "www/hello.txt.gz", UNIX_EPOCH);
    let server = folder.serve("");
    let mut connection = server.connect();
    let mut tags = std::collections::HashSet::new();
    for (accepted, chosen) in [
        ("", ""),
        ("deflate", ""),
        ("GZIP", "gzip"),
        ("gzip, zstd", "zstd"),
        ("gzip, deflate, br, zstd", "br"),
        ("br;q=0.5, gzip; q=0.8", "gzip"),
        ("*, br;q=0", "zstd"),
        ("gzip;q=0.1, identity", ""),
    ] {
        let header = format!("Accept-Encoding: {accepted}");
        let reply = connection.get("/a.css", &[&header]);
        assert_eq!(
            (reply.header("content-encoding"), &*reply.text()),
            (chosen, chosen)
        );
        assert_eq!(reply.header("content-type"), "text/css; charset=utf-8");
        assert_eq!(reply.header("vary"), "Accept-Encoding");
        let known = format!("If-None-Match: {}", reply.header("etag"));
        let again = connection.get("/a.css", &[&header, &known]);
        assert_eq!(
            (again.status, again.header("vary")),
            (304, "Accept-Encoding")
        );
        tags.insert(known);
    }
    assert_eq!(tags.len(), 4);
    let reply = connection.get("/hello.txt", &["Accept-Encoding: gzip"]);
    assert_eq!((&*reply.text(), reply.header("vary")), ("hello\n", ""));
}

#[test]
fn a_change_shows_within_a_second_even_with_size_and_time_kept() {
    let folder = Folder::new();
    folder.write("www/gone", "x");
    set_modified(&folder, "www/hello.txt", UNIX_EPOCH);
    let server = folder.serve("");
    let mut connection = server.connect();
    let statuses = |c: &mut Connection| ["/new", "/gone"].map(|path| c.get(path, &[]).status);
    let before = connection.get("/hello.txt", &[]);
    assert_eq!(statuses(&mut connection), [404, 200]);

    folder.write("www/hello.txt", "howdy\n");
    set_modified(&folder, "www/hello.txt", UNIX_EPOCH);
    fs::rename(folder.path("www/gone"), folder.path("www/new")).unwrap();
    std::thread::sleep(Duration::from_secs(1));

    let known = format!("If-None-Match: {}", before.header("etag"));
    assert_eq!(connection.get("/hello.txt", &[&known]).text(), "howdy\n");
    assert_eq!(statuses(&mut connection), [200, 404]);
}

#[test]
fn custom_404_fallback_and_extra_headers() {
    let folder = Folder::new();
    folder.write("www/index.html", "app");
    folder.write("www/errors/404.html", "lost");
    let server = folder.serve(
        "--spa --not-found errors/404.html --header Cache-Control:~no-cache --header A:1 --header A:é",
    );
    assert_eq!(server.get("/users/7").text(), "app");
    assert_eq!(
        server.get_with("/users/a.b", &["Accept: text/html"]).text(),
        "app"
    );
    let reply = server.get_with("/main.js", &["Range: bytes=0-0", "If-None-Match: *"]);
    assert_eq!((reply.status, &*reply.text()), (404, "lost"));
    assert_eq!(reply.header("content-type"), "text/html; charset=utf-8");
    assert_eq!(reply.header("cache-control"), "no-cache");
    assert_has(&reply.head, "a: 1\r\na: é\r\n");
}

#[test]
fn bytes_pages_have_a_limit() {
    let server = Folder::new().serve("--bench-pages --max-bytes 100k");
    for (size, len) in [
        ("0", 0),
        ("30k", 30_720),
        ("30KiB", 30_720),
        ("100k", 102_400),
    ] {
        assert_eq!(server.get(&format!("/bytes/{size}")).body.len(), len);
    }
    assert_has(&server.get("/bytes/102401").text(), "--max-bytes");
    for bad in ["102401", "-1", "", "lots", "99999999999999999999999"] {
        assert_eq!(server.get(&format!("/bytes/{bad}")).status, 400, "{bad}");
    }
}
