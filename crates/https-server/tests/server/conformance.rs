//! Other people's checks: h2spec, and a certificate authority.

use rustix::process::Signal;
use test_kit::Ran;
use tls_suites::catalogue::KeyType;

use crate::client::Client;
use crate::harness::{Folder, Process, assert_has};

#[test]
#[ignore = "needs h2spec, which the variable H2SPEC names"]
fn h2spec_finds_no_fault() {
    let folder = Folder::new();
    folder.write("www/index.html", "a page of some length\n");
    let server = folder.serve("");
    let program = std::env::var_os("H2SPEC").expect("H2SPEC");
    let flags = format!(
        "--tls --insecure --strict --timeout 30 --host 127.0.0.1 --port {}",
        server.https.port()
    );
    let report = Ran::of(&mut folder.command_for(program, &flags)).stdout;
    assert_has(
        report.rsplit("Failures:").next().unwrap(),
        " passed, 0 skipped, 0 failed",
    );
}

/// The manual's recipe: start without a certificate, get one, name it, and renew it.
#[test]
#[ignore = "needs pebble, lego and curl"]
fn lego_gets_and_renews_a_certificate_through_the_redirect_port() {
    // Pebble's ports are then free, and nothing can leave the machine.
    test_kit::in_own_network!();
    let folder = Folder::new();
    let site = "[[site]]\nhosts = 'localhost'\nroot = 'www'\n";
    folder.write("server.toml", site);
    let server = folder.start("--config server.toml");

    folder.issue("pebble.pem", "localhost", KeyType::P256);
    let config = serde_json::json!({ "pebble": {
        "listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
        "certificate": "pebble.pem", "privateKey": "pebble.pem",
        "httpPort": server.redirect.port(), "tlsPort": server.https.port(),
    }});
    folder.write("pebble.json", config.to_string());
    let mut command = folder.command_for("pebble", "-config pebble.json");
    command.envs([
        ("PEBBLE_VA_NOSLEEP", "1"),
        ("PEBBLE_WFE_NONCEREJECT", "0"),
        ("PEBBLE_AUTHZREUSE", "0"),
    ]);
    let mut pebble = Process::logged(&mut command).unwrap();
    for port in [14000, 15000] {
        pebble.wait_for_port(([127, 0, 0, 1], port).into()).unwrap();
    }
    let lego = |action: &str| {
        let line = format!(
            "--server https://localhost:14000/dir --accept-tos --email admin@example.test \
             --domains localhost --http --http.webroot www --path lego {action}"
        );
        let mut command = folder.command_for("lego", &line);
        command.env("LEGO_CA_CERTIFICATES", "ca.pem");
        test_kit::run(&mut command)
            .map_err(|error| pebble.explain(error))
            .unwrap();
        let chain = pki::load_certificates(folder.path("lego/certificates/localhost.crt")).unwrap();
        chain[0].der().to_vec()
    };
    let root = "--noproxy * --cacert ca.pem -o root.pem https://localhost:15000/roots/0";
    folder.ask("curl", root);
    let served = || {
        Client::trusting(&folder.path("root.pem"))
            .connect(server.https)
            .unwrap()
            .leaf
    };

    let first = lego("run");
    let pair =
        "cert = 'lego/certificates/localhost.crt'\nkey = 'lego/certificates/localhost.key'\n";
    folder.write("server.toml", format!("{site}{pair}"));
    server.signal(Signal::HUP);
    server.await_metric("reloads_total{result=\"ok\"}", 1);
    assert_eq!(served(), first);

    let second = lego("renew --days 9999 --no-random-sleep");
    crate::harness::eventually("the renewed certificate", || served() == second);
    assert_ne!(first, second);
}
