//! Certificates on both sides, and the light client.

use std::collections::HashSet;

use crate::scripted::{Mode, Server};
use crate::support::Folder;

#[test]
fn certificates_are_verified_unless_told_otherwise() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let der = pki::load_certificates(folder.path("server.pem")).unwrap()[0]
        .der()
        .clone();
    let by_hash = format!(
        "--pin {}",
        hex::encode(ring::digest::digest(&ring::digest::SHA256, &der))
    );
    for engine in ["rustls", "classic"] {
        let run = |flags: &str| {
            folder.run(&format!(
                "{server}/ --fetches 1 --engine {engine} --json - {flags}"
            ))
        };
        for flags in ["", "--cacert ca.pem --sni other.test", "--pin ca.pem"] {
            assert_eq!(
                run(flags).expect(1).json()["errors"]["certificate"],
                1,
                "{engine} {flags}"
            );
        }
        for (flags, recorded) in [
            ("--cacert ca.pem", "chain"),
            ("--insecure", "none"),
            ("--pin server.pem", "pin"),
            (&by_hash, "pin"),
        ] {
            assert_eq!(
                run(flags).expect(0).json()["settings"]["verification"],
                recorded
            );
        }
    }
}

#[test]
fn a_client_certificate_is_shown_and_sessions_still_resume() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::ClientCertificates);
    folder.issue_client();
    for flags in ["--tls 1.3", "--tls 1.2", "--engine classic"] {
        let line = format!("{server}/ {flags} --fetches 4 --parallel 1 --reuse 0.5");
        assert_eq!(folder.result(1, &line)["fetches"]["ok"], 0);
        assert_eq!(
            folder.result(0, &format!("{line} --cert client.pem"))["handshakes"]["resumed"],
            2
        );
    }
}

#[test]
fn a_page_shows_the_certificate_to_its_own_origin_only() {
    let folder = Folder::new();
    let [own, other] = [(); 2].map(|()| Server::start(&folder, Mode::ClientCertificates));
    folder.issue_client();
    folder.write("page", format!("{own}/\n{other}/"));
    folder.result(1, "--urls page --page --fetches 1 --cert client.pem");
    assert_eq!(own.seen().requests.len(), 1);
    assert!(other.seen().requests.is_empty());
    folder.result(0, "--urls page --fetches 2 --cert client.pem");
}

#[test]
fn only_the_light_client_keeps_its_key_share() {
    let folder = Folder::new();
    for (flags, shares) in [("--cacert ca.pem --group x25519", 6), ("--light-client", 1)] {
        let server = Server::start(&folder, Mode::Tickets);
        let result = folder.printed(0, &format!("{server}/ --fetches 6 {flags}"));
        assert_eq!(result["settings"]["light_client"], shares == 1);
        assert_eq!(result["negotiated"][0]["group"], "x25519");
        assert_eq!(
            HashSet::<&Vec<u8>>::from_iter(&server.seen().key_shares).len(),
            shares
        );
    }
}
