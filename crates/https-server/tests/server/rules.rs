//! Headers, redirects, clean URLs, media types and compression.

use std::io::Read;

use crate::client::get_plain;
use crate::harness::{Folder, assert_has, pattern};

const YEAR: &str = "max-age=31536000";

#[test]
fn a_header_goes_only_where_it_is_right() {
    let folder = Folder::new();
    folder.write("www/sub/index.html", "");
    let server = folder.serve(&format!(
        "--header Strict-Transport-Security:{YEAR} --header Cache-Control:{YEAR} --header A:1"
    ));
    let found = server.get("/hello.txt");
    let unchanged = server.get_with(
        "/hello.txt",
        &[&format!("If-None-Match: {}", found.header("etag"))],
    );
    for (reply, status, caching) in [
        (found, 200, YEAR),
        (unchanged, 304, YEAR),
        (server.get("/none"), 404, "no-store"),
        (server.get("/sub"), 301, ""),
    ] {
        assert_eq!(
            (reply.status, reply.header("cache-control")),
            (status, caching)
        );
        assert_eq!(reply.header("strict-transport-security"), YEAR);
    }
    for (port, caching) in [(server.plain, YEAR), (server.redirect, "")] {
        let reply = get_plain(port, "/hello.txt");
        assert_eq!(
            ["strict-transport-security", "cache-control", "a"].map(|name| reply.header(name)),
            ["", caching, "1"]
        );
    }
    assert_eq!(server.health().header("cache-control"), "no-store");
}

#[test]
fn a_path_header_follows_the_url_and_the_file_behind_it() {
    let folder = Folder::new();
    for name in [
        "index.html",
        "about.html",
        "assets/app.js",
        "assets/demo.html",
    ] {
        folder.write(format!("www/{name}"), name);
    }
    let server = folder.serve(&format!(
        "--clean-urls --spa --header Cache-Control:max-age=60 --path-header /assets/*~Cache-Control:{YEAR} \
         --path-header /assets/*~Link:a --path-header /assets/*~Link:b --path-header *.html~Cache-Control:no-cache"
    ));
    for (target, caching) in [
        ("/hello.txt", "max-age=60"),
        ("/assets/app.js?v=2", YEAR),
        ("/x/../%61ssets//app.js", YEAR),
        ("/assets/demo.html", "no-cache"),
        ("/", "no-cache"),
        ("/about", "no-cache"),
        ("/assets/gone.js", "no-store"),
    ] {
        assert_eq!(
            server.get(target).header("cache-control"),
            caching,
            "{target}"
        );
    }
    assert_has(&server.get("/assets/app.js").head, "link: a\r\nlink: b\r\n");
    let fallback = server.get("/assets/gone");
    assert_eq!(
        (&*fallback.text(), fallback.header("link")),
        ("index.html", "")
    );
}

#[test]
fn redirects_keep_the_rest_of_the_path_and_the_query() {
    let folder = Folder::new();
    folder.write("www/.well-known/acme-challenge/token", "proof");
    let server = folder.serve(
        "--redirect /old/*~/new/* --redirect /cut*~/* --redirect /once~/page?a=1#top~307 \
         --redirect /*~https://example.test/*~308",
    );
    for (target, status, location) in [
        ("/old/a%20b/c?q", 301, "/new/a%20b/c?q"),
        ("/old/%0d%0aX:%5c", 301, "/new/%0D%0AX%3A%5C"),
        ("/cut/other.test", 301, "/other.test"),
        ("/once?b=2", 307, "/page?a=1&b=2#top"),
        ("/once/more", 308, "https://example.test/once/more"),
        ("/", 308, "https://example.test/"),
        ("/.well-known/acme-challenge/token", 200, ""),
    ] {
        let reply = server.get(target);
        assert_eq!((reply.status, reply.header("location")), (status, location));
    }
}

#[test]
fn a_clean_url_prefers_a_file_then_a_page_then_a_folder() {
    let folder = Folder::new();
    for name in ["a", "a.html", "b.html", "b/index.html", "c/index.html"] {
        folder.write(format!("www/{name}"), name);
    }
    let server = folder.serve("--clean-urls");
    assert_eq!(
        ["/a", "/b", "/b/"].map(|t| server.get(t).text()),
        ["a", "b.html", "b/index.html"]
    );
    assert_eq!(
        server.get("/b").header("content-type"),
        "text/html; charset=utf-8"
    );
    assert_eq!(["/c", "/d"].map(|t| server.get(t).status), [301, 404]);
    assert_eq!(folder.serve("").get("/b").status, 301);
}

#[test]
fn media_types_can_be_added_and_svgz_says_that_it_is_packed() {
    let folder = Folder::new();
    let server =
        folder.serve("--media-type .GMI=text/gemini --media-type txt=text/plain;charset=latin1");
    for (name, media_type, encoding) in [
        ("a.gmi", "text/gemini", ""),
        ("a.txt", "text/plain;charset=latin1", ""),
        ("a.svgz", "image/svg+xml", "gzip"),
        ("a.cjs", "text/javascript; charset=utf-8", ""),
        ("a.m4s", "video/iso.segment", ""),
    ] {
        folder.write(format!("www/{name}"), "x");
        let reply = server.get(&format!("/{name}"));
        assert_eq!(
            (
                reply.header("content-type"),
                reply.header("content-encoding")
            ),
            (media_type, encoding)
        );
    }
}

#[test]
fn text_is_compressed_with_a_tag_for_each_encoding() {
    let folder = Folder::new();
    let script = |lines: usize| {
        (0..lines)
            .map(|n| format!("let v{n} = {};\n", n * n))
            .collect::<String>()
    };
    let server = folder.serve("--compress");
    // The second is too large for the cache itself.
    for (name, text) in [
        ("app.js", script(2_000)),
        ("large.js", script(100) + &" ".repeat(1 << 20)),
    ] {
        folder.write(format!("www/{name}"), &text);
        let (target, mut tags) = (format!("/{name}"), Vec::new());
        for (accepted, encoding) in [("identity", ""), ("gzip", "gzip"), ("gzip, zstd, br", "br")] {
            let accept = format!("Accept-Encoding: {accepted}");
            let reply = server.get_with(&target, &[&accept]);
            assert_eq!(
                (reply.header("content-encoding"), reply.header("vary")),
                (encoding, "Accept-Encoding")
            );
            let (body, mut unpacked) = (&reply.body[..], String::new());
            match encoding {
                "gzip" => flate2::read::GzDecoder::new(body).read_to_string(&mut unpacked),
                "br" => brotli::Decompressor::new(body, 4096).read_to_string(&mut unpacked),
                _ => { body }.read_to_string(&mut unpacked),
            }
            .unwrap();
            assert!(unpacked == text && (encoding.is_empty() || body.len() < text.len() / 2));
            let tag = reply.header("etag").to_owned();
            let again = server.get_with(&target, &[&accept, &format!("If-None-Match: {tag}")]);
            assert_eq!(
                (again.status, again.header("vary")),
                (304, "Accept-Encoding")
            );
            assert!(!tags.contains(&tag));
            tags.push(tag);
        }
    }
    folder.write("www/photo.jpg", [0; 9000]);
    folder.write(
        "www/noise.txt",
        ring::digest::digest(&ring::digest::SHA512, &pattern(9)),
    );
    folder.write("www/made.css", script(100));
    folder.write("www/made.css.br", "ready-made");
    let get = |target| server.get_with(target, &["Accept-Encoding: br"]);
    assert_eq!(
        ["/photo.jpg", "/noise.txt"].map(|t| get(t).header("vary").to_owned()),
        ["", ""]
    );
    assert_eq!(get("/made.css").text(), "ready-made");
}
