//! Nothing outside the root, nothing hidden, and every visible name.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, RenameFlags, mknodat, renameat_with};

use crate::harness::{Folder, assert_has};

#[test]
fn no_spelling_leaves_the_root_or_shows_a_dot_file() {
    let folder = Folder::new();
    for name in [
        "secret",
        "www-old/secret",
        "www/.env",
        "www/.git/config",
        "www/.well-known/.x",
    ] {
        folder.write(name, "SECRET");
    }
    folder.write("www/.well-known/token", "public");
    let server = folder.serve("--listing");
    let absolute = format!("/{}", folder.path("secret").display());
    for target in [
        "/../secret",
        "/a/../../secret",
        "/%2e%2e/secret",
        "/.%2E/secret",
        "/..%2fsecret",
        "/%2e%2e%2fsecret",
        "/%252e%252e/secret",
        "/..%5csecret",
        "/%c0%ae%c0%ae/secret",
        "/../www-old/secret",
        "/hello.txt%00",
        "https://localhost/../secret",
        "/.env",
        "/%2eenv",
        "/.git/",
        "/.git/config",
        "/.well-known/../.env",
        "/.well-known/.x",
        &absolute,
        &format!("/{}", "a".repeat(300)),
    ] {
        let reply = server.get(target);
        assert!(matches!(reply.status, 400 | 404), "{target}: {reply:?}");
    }
    assert_eq!(server.get("/.well-known/token").text(), "public");
    assert!(!server.get("/").text().contains(".env"));
}

#[test]
fn symlinks_are_followed_only_inside_the_root() {
    let folder = Folder::new();
    folder.write("outside/secret", "SECRET");
    folder.write("www/.env", "SECRET");
    folder.write("www/sub/file", "hello\n");
    let link = |target: &Path, name: &str| symlink(target, folder.path("www").join(name)).unwrap();
    link("hello.txt".as_ref(), "relative");
    link(&folder.path("www/hello.txt"), "absolute");
    link("sub".as_ref(), "folder");
    link("../outside".as_ref(), "bad-folder");
    link("../outside/secret".as_ref(), "bad-relative");
    link(&folder.path("outside/secret"), "bad-absolute");
    link(".env".as_ref(), "bad-hidden");
    link("bad-loop".as_ref(), "bad-loop");
    link("../../outside/secret".as_ref(), "sub/index.html");
    link("../../outside/secret".as_ref(), "sub/file.gz");
    let server = folder.serve("--listing");
    for target in ["/relative", "/absolute", "/folder/file", "/sub/file"] {
        let reply = server.get_with(target, &["Accept-Encoding: gzip"]);
        assert_eq!(reply.text(), "hello\n", "{target}");
    }
    for name in [
        "folder",
        "folder/",
        "folder/secret",
        "relative",
        "absolute",
        "hidden",
        "loop",
    ] {
        assert_eq!(server.get(&format!("/bad-{name}")).status, 404, "{name}");
    }
    assert!(!server.get("/sub/").text().contains("SECRET"));
    let listing = server.get("/").text();
    assert_has(&listing, "href=\"folder/\"");
    assert!(!listing.contains("bad-"), "{listing}");
}

#[test]
fn a_folder_swapped_for_a_symlink_leaks_nothing() {
    let folder = Folder::new();
    folder.write("outside/file", "SECRET");
    folder.write("www/moving/file", "public");
    symlink("../outside", folder.path("www/other")).unwrap();
    let server = folder.serve("--cache-size 0");
    let (moving, other) = (folder.path("www/moving"), folder.path("www/other"));
    let mut connection = server.connect();
    for _ in 0..200 {
        connection.ask("GET", "/moving/file", &[]);
        for _ in 0..51 {
            renameat_with(CWD, &moving, CWD, &other, RenameFlags::EXCHANGE).unwrap();
        }
        let reply = connection.reply();
        assert!(reply.status == 404 || reply.text() == "public", "{reply:?}");
    }
}

#[test]
fn the_root_itself_may_be_a_symlink_that_moves() {
    let folder = Folder::new();
    folder.write("next/hello.txt", "next");
    symlink("www", folder.path("current")).unwrap();
    let server = folder.serve("--root current --cache-size 0");
    assert_eq!(server.get("/hello.txt").text(), "hello\n");
    fs::remove_file(folder.path("current")).unwrap();
    symlink("next", folder.path("current")).unwrap();
    assert_eq!(server.get("/hello.txt").text(), "next");
}

#[test]
fn a_kubernetes_volume_is_served_through_its_links_alone() {
    let folder = Folder::new();
    let link = |target: &str, name: &str| symlink(target, folder.path("www").join(name)).unwrap();
    for name in ["..2030_01_01.1/.env", ".git/config", "..private/file"] {
        folder.write(format!("www/{name}"), "SECRET");
    }
    folder.write("www/..2030_01_01.1/index.html", "first");
    folder.write("www/..2030_01_01.1/css/a.css", "style");
    link("..2030_01_01.1", "..data");
    link("..data/index.html", "index.html");
    link("..data/css", "css");
    link("..data/.env", "env");
    link(".git", "git");
    link("..private", "private");
    let server = folder.serve("--listing");
    assert_eq!(
        ["/", "/css/a.css"].map(|t| server.get(t).text()),
        ["first", "style"]
    );
    for target in [
        "/..data/index.html",
        "/%2e.2030_01_01.1/",
        "/env",
        "/git/config",
        "/private/file",
    ] {
        assert_eq!(server.get(target).status, 404, "{target}");
    }

    folder.write("www/..2030_01_02.2/index.html", "later");
    link("..2030_01_02.2", "..data_tmp");
    fs::rename(folder.path("www/..data_tmp"), folder.path("www/..data")).unwrap();
    crate::harness::eventually("the update", || server.get("/").text() == "later");
}

#[test]
fn pipes_and_sockets_are_not_files() {
    let folder = Folder::new();
    mknodat(CWD, folder.path("www/pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let _socket = UnixListener::bind(folder.path("www/socket")).unwrap();
    let server = folder.serve("");
    assert_eq!(["/pipe", "/socket"].map(|t| server.get(t).status), [404; 2]);
}

#[test]
fn every_name_is_listed_as_text_and_its_link_works() {
    let folder = Folder::new();
    let mut names: Vec<Vec<u8>> = [
        "<script>alert(1)<",
        "a b+c&amp;d",
        "100%25 #1?.txt",
        "\"quoted' \\",
        "javascript:alert(1)",
        "line\r\nbreak\t",
        "naïve 日本語 🔑",
        "trailing..",
        &"n".repeat(255),
    ]
    .map(Vec::from)
    .into();
    names.push(b"latin-\xe9\xff".to_vec());
    for name in &names {
        folder.write(Path::new("www/<b>").join(OsStr::from_bytes(name)), name);
    }
    let server = folder.serve("--listing");
    let page = server.get("/%3Cb%3E/").text();
    assert!(!page.contains("<script") && !page.contains("<b>"), "{page}");
    assert_has(&page, "naïve 日本語 🔑");
    assert_has(&page, "a b+c&amp;amp;d");
    let links = page
        .split("<a href=\"")
        .skip(2)
        .map(|rest| rest.split('"').next().unwrap());
    let served: Vec<_> = links
        .inspect(|link| assert!(!link.contains(':'), "{link} would be a scheme"))
        .map(|link| server.get(&format!("/%3Cb%3E/{link}")).body)
        .collect();
    names.sort();
    assert_eq!(served, names);
}
