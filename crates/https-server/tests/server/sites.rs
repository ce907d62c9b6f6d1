//! Several sites on one server.

use std::fmt::Write;

use pki::{Identity, Profile};
use tls_suites::catalogue::KeyType;

use crate::client::{Client, Connection, get_plain, provider};
use crate::harness::{Folder, Running};
use crate::protocol::{block_on, connect_http2, request};

/// The sites `a.test`, with `*.a.test`, and `b.test`, whose table ends with `more`.
pub(crate) fn two_sites(folder: &Folder, more: &str) -> [Identity; 2] {
    let identities = ["a", "b"].map(|name| {
        folder.write(format!("{name}/hello.txt"), name);
        folder.issue(
            &format!("{name}.pem"),
            &format!("{name}.test"),
            KeyType::P256,
        )
    });
    folder.write(
        "server.toml",
        format!(
            "header = 'X-From: top'\nlisting = true\n\
             [[site]]\nhosts = ['A.test.', '*.a.test', 'bücher.test']\nroot = 'a'\ncert = 'a.pem'\n\
             [[site]]\nhosts = 'b.test'\nroot = 'b'\ncert = 'b.pem'\n{more}\n"
        ),
    );
    identities
}

pub(crate) fn visitor(folder: &Folder) -> Identity {
    folder
        .authority
        .issue(&Profile::client("visitor"), KeyType::P256)
        .unwrap()
}

fn answer(connection: &mut Connection, host: &str) -> (u16, String) {
    let reply = connection.get_from(host, "/hello.txt");
    match reply.status {
        200 => (200, reply.text()),
        status => (status, String::new()),
    }
}

fn connect(server: &Running, client: &Client, host: &str) -> Connection {
    client.clone().host(host).connect(server.https).unwrap()
}

#[test]
fn each_name_gets_its_own_certificate_content_and_settings() {
    let folder = Folder::new();
    let identities = two_sites(&folder, "listing = false\nheader = 'X-From: b'");
    let server = folder.start("--config server.toml");
    for (name, identity, from, listing) in [
        ("a", &identities[0], "top", 200),
        ("b", &identities[1], "b", 404),
    ] {
        let host = format!("{name}.test");
        let mut connection = connect(&server, &server.client, &host);
        assert_eq!(connection.leaf, identity.certificate().der().to_vec());
        let reply = connection.get_from(&host, "/hello.txt");
        assert_eq!((&*reply.text(), reply.header("x-from")), (name, from));
        assert_eq!(connection.get_from(&host, "/").status, listing);
    }
    for (host, status, text) in [
        ("B.TEST.:8443", 200, "b"),
        ("www.a.test", 200, "a"),
        ("xn--bcher-kva.test", 200, "a"),
        ("x.www.a.test", 421, ""),
        (".a.test", 421, ""),
        ("xa.test", 421, ""),
        ("127.0.0.1", 421, ""),
    ] {
        for mut connection in [
            Connection::plain(server.plain),
            connect(&server, &server.client, "a.test"),
        ] {
            assert_eq!(
                answer(&mut connection, host),
                (status, text.to_owned()),
                "{host}"
            );
        }
    }
    let mut plain = Connection::plain(server.plain);
    assert_eq!(
        plain.get_from("a.test", "http://b.test/hello.txt").text(),
        "b"
    );
    assert_eq!(
        plain.send("GET /hello.txt HTTP/1.0\r\n\r\n").reply().status,
        421
    );
}

#[test]
fn a_default_site_takes_the_other_names() {
    let folder = Folder::new();
    two_sites(&folder, "default = true");
    let server = folder.start("--config server.toml");
    assert_eq!(
        answer(&mut Connection::plain(server.plain), "other.test"),
        (200, "b".to_owned())
    );
}

#[test]
fn no_other_handshake_gets_around_a_sites_client_certificates() {
    for (engine, version) in crate::tls::ENGINES {
        let folder = Folder::new();
        two_sites(&folder, "client-ca = 'ca.pem'");
        let mut server = folder.start(&format!("--config server.toml {engine}"));
        let anonymous = folder.client().version(version);
        let known = folder
            .client()
            .with(provider(), version, Some(&visitor(&folder)));
        for is_resumed in [false, true] {
            let mut connection = connect(&server, &anonymous, "a.test");
            assert_eq!(answer(&mut connection, "a.test").0, 200);
            assert_eq!(
                (connection.resumed, answer(&mut connection, "b.test").0),
                (is_resumed, 421)
            );
            let mut connection = connect(&server, &known, "b.test");
            assert_eq!(answer(&mut connection, "b.test"), (200, "b".to_owned()));
            assert_eq!(connection.resumed, is_resumed);
        }
        let refused = anonymous
            .clone()
            .host("b.test")
            .connect(server.https)
            .and_then(|mut connection| connection.rest());
        assert!(refused.is_err());
        assert_eq!(
            answer(&mut Connection::plain(server.plain), "b.test").0,
            403
        );
        server.client = anonymous.host("a.test");
        block_on(async {
            let mut sender = connect_http2(&server).await;
            for (host, status) in [("a.test", 200), ("b.test", 421)] {
                let mut request = request("GET", "/");
                *request.uri_mut() = format!("https://{host}/hello.txt").parse().unwrap();
                request
                    .headers_mut()
                    .insert("host", "a.test".parse().unwrap());
                assert_eq!(sender.send_request(request).await.unwrap().status(), status);
            }
        });
    }
}

#[test]
fn the_plain_ports_give_only_acme_proofs_from_behind_a_client_ca() {
    let folder = Folder::new();
    folder.write("www/.well-known/acme-challenge/token", "proof");
    let server = folder.serve("--client-ca ca.pem --listing");
    for (port, otherwise) in [(server.plain, 403), (server.redirect, 301)] {
        let get = |target: &str| get_plain(port, &format!("/.well-known/acme-challenge/{target}"));
        assert_eq!((&*get("token").text(), get("other").status), ("proof", 404));
        for target in ["", "../../hello.txt", "%2e%2e/%2e%2e/hello.txt"] {
            assert_eq!(get(target).status, otherwise, "{target}");
        }
        assert_eq!(get_plain(port, "/hello.txt").status, otherwise);
    }
    let server = folder.serve("--client-ca ca.pem --client-auth optional");
    assert_eq!(get_plain(server.plain, "/hello.txt").status, 200);
}

#[test]
fn a_site_may_drop_the_top_levels_client_ca() {
    let folder = Folder::new();
    two_sites(&folder, "client-auth = 'off'");
    let server = folder.start("--config server.toml --client-ca ca.pem");
    let mut connection = connect(&server, &server.client, "b.test");
    assert_eq!(
        [
            answer(&mut connection, "b.test").0,
            answer(&mut connection, "a.test").0
        ],
        [200, 421]
    );
}

#[test]
fn sites_under_localhost_get_a_development_certificate() {
    let folder = Folder::new();
    folder.write(
        "server.toml",
        "[[site]]\nhosts = 'blog.localhost'\nroot = 'www'",
    );
    let mut server = folder.start("--config server.toml");
    let client = Client::trusting(&server.development_ca());
    let mut connection = connect(&server, &client, "blog.localhost");
    assert_eq!(answer(&mut connection, "blog.localhost").0, 200);
}

#[test]
fn a_new_site_runs_before_it_has_a_certificate() {
    let folder = Folder::new();
    folder.write("c/.well-known/acme-challenge/token", "proof");
    two_sites(&folder, "[[site]]\nhosts = 'c.test'\nroot = 'c'");
    let server = folder.start("--config server.toml");
    crate::harness::assert_has(&server.stderr(), "browsers will refuse *.a.test and 2 more");
    let get = |host| {
        Connection::plain(server.redirect).get_from(host, "/.well-known/acme-challenge/token")
    };
    assert_eq!(
        ["c.test", "a.test", "d.test"].map(|host| get(host).status),
        [200, 404, 301]
    );
}

#[test]
fn a_sites_mistake_has_its_line() {
    let folder = Folder::new();
    for (more, cause) in [
        ("[[site]]\nroot = 'a'", "line 11: a site needs `hosts`"),
        (
            "[[site]]\nroot = 'a'\nhosts = 'a.TEST:443'",
            "line 13: an earlier site has a.test",
        ),
        ("[[site]]\nhosts = 'c.test'", "line 11: --root is missing"),
        (
            "[[site]]\nhosts = 'c.test'\nroot = 'none'",
            "line 13: cannot serve none",
        ),
        (
            "[[site]]\nhosts = 'c.test'\nroot = 'a'\ncert = 'none.pem'",
            "line 14: ",
        ),
        (
            "[[site]]\nhosts = 'https://c.test/'",
            "line 12: invalid value",
        ),
        (
            "default = true\n[[site]]\nroot = 'a'\ndefault = true",
            "line 14: an earlier site is the default",
        ),
        ("workers = 2", "line 11: `workers` is for the whole server"),
        (
            "redirect = '/old/* https://*.test/'",
            "line 11: invalid value",
        ),
    ] {
        two_sites(&folder, more);
        folder.refuses(
            "--check --config server.toml",
            &format!("server.toml, {cause}"),
        );
    }
}

#[test]
fn a_thousand_sites_each_find_their_root() {
    let folder = Folder::new();
    let mut config = String::from("cert = 'localhost.pem'\n");
    for number in 0..1000 {
        folder.write(format!("{number}/hello.txt"), number.to_string());
        writeln!(
            config,
            "[[site]]\nhosts = '{number}.test'\nroot = '{number}'"
        )
        .unwrap();
    }
    folder.write("server.toml", config);
    let server = folder.start("--config server.toml");
    let mut connection = Connection::plain(server.plain);
    for number in (0..1000).step_by(37) {
        assert_eq!(
            answer(&mut connection, &format!("{number}.test")),
            (200, number.to_string())
        );
    }
}
