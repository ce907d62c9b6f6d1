//! Certificates and behaviour that only other programs produce.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pki::Identity;
use tempfile::TempDir;
use test_kit::{Peer, Process};
use tls_endpoint::{
    ClientAuth, ClientSettings, Connection, EarlyData, Negotiated, Server, ServerSettings, Trust,
};
use tls_suites::catalogue::{Engine, KeyType, Version};

use crate::support::*;

const NEW_CERTIFICATE: &str = "req -x509 -config /dev/null -noenc";
const P256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const CA_ONLY: &str =
    "-subj /CN=CA -addext basicConstraints=critical,CA:TRUE -keyout ca.key -out ca.pem";
const UNDER_CA: &str = "-subj /CN=localhost -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem";

struct Folder(TempDir);

impl Folder {
    /// With a CA in `ca.pem`, and a certificate under it in `cert.pem`.
    fn new(ca_flags: &str, leaf_flags: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for flags in [
            format!("{P256} {CA_ONLY} {ca_flags}"),
            format!("{UNDER_CA} {leaf_flags}"),
        ] {
            test_kit::run(&mut folder.openssl(&format!("{NEW_CERTIFICATE} {flags}"))).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn openssl(&self, arguments: &str) -> Command {
        let mut command = Peer::OpenSsl36.command();
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .stdin(Stdio::piped());
        command
    }

    fn serve(&self, flags: &str) -> (Process, SocketAddr) {
        let address = test_kit::free_address();
        let arguments = format!("s_server -accept {address} -cert cert.pem -key key.pem {flags}");
        let mut server = Process::logged(&mut self.openssl(&arguments)).unwrap();
        server.wait_for_line("ACCEPT").unwrap();
        (server, address)
    }

    fn certificate(&self, name: &str) -> pki::Certificate {
        pki::load_certificates(self.path(name)).unwrap().remove(0)
    }
}

fn tcp(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(test_kit::PATIENCE)).unwrap();
    socket
}

fn shake_with(address: SocketAddr, client: &ClientSettings) -> io::Result<Negotiated> {
    Visitor::new(client)
        .start(false)
        .complete(&mut tcp(address))
}

fn trusting_any(engine: (Engine, Version)) -> ClientSettings {
    ClientSettings {
        trust: Trust::Any,
        ..client_on(engine)
    }
}

fn await_ticket(visitor: &Visitor, connection: &mut Connection, socket: &mut TcpStream) {
    while !visitor.sessions.can_resume() {
        connection.receive(socket).unwrap();
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn a_version_1_certificate_works_with_every_kind_of_trust() {
    let folder = Folder::new("", &format!("{P256} -x509v1"));
    let leaf = folder.certificate("cert.pem");
    assert_eq!(leaf.version(), 1);
    let (_server, address) = folder.serve("-www");
    let roots = Trust::Roots(vec![folder.certificate("ca.pem").der().clone()]);
    for trust in [
        Trust::Any,
        Trust::Pinned(tls_endpoint::fingerprint(leaf.der())),
        roots,
    ] {
        for engine in ENGINES {
            shake_with(
                address,
                &ClientSettings {
                    trust: trust.clone(),
                    ..client_on(engine)
                },
            )
            .unwrap();
        }
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn a_server_with_an_rsa_pss_key_is_reached() {
    let folder = Folder::new("", "-newkey rsa-pss -addext subjectAltName=DNS:localhost");
    let (_server, address) = folder.serve("-www");
    let trust = Trust::Roots(vec![folder.certificate("ca.pem").der().clone()]);
    let [tls13, tls12, classic] = ENGINES.map(|engine| {
        shake_with(
            address,
            &ClientSettings {
                trust: trust.clone(),
                ..client_on(engine)
            },
        )
    });
    for agreed in [tls13, classic] {
        assert_eq!(agreed.unwrap().key_type, Some(KeyType::RsaPss(2048)));
    }
    assert_says(tls12, "--engine classic");
    let (_server, address) = folder.serve("-www -tls1_2");
    assert_says(
        shake_with(
            address,
            &ClientSettings {
                trust,
                ..client_settings()
            },
        ),
        "--engine classic",
    );
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn a_server_whose_key_may_not_sign_is_refused() {
    let usage = "-addext subjectAltName=DNS:localhost -addext keyUsage=keyEncipherment";
    let folder = Folder::new("", &format!("-newkey rsa:2048 {usage}"));
    let (_server, address) = folder.serve("-www");
    let trust = Trust::Roots(vec![folder.certificate("ca.pem").der().clone()]);
    for engine in ENGINES {
        let client = ClientSettings {
            trust: trust.clone(),
            ..client_on(engine)
        };
        assert_says(shake_with(address, &client), "certificate was refused");
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn an_expired_client_ca_is_refused_on_both_engines() {
    let leaf_flags = format!("{P256} -addext extendedKeyUsage=clientAuth");
    for (ca_flags, is_valid) in [
        ("", true),
        (
            "-not_before 20200101000000Z -not_after 20210101000000Z",
            false,
        ),
    ] {
        let folder = Folder::new(ca_flags, &leaf_flags);
        let own = Identity::load(
            &folder.path("cert.pem"),
            Some(&folder.path("key.pem")),
            None,
        )
        .unwrap();
        for engine in ENGINES {
            let mut server = server_settings(&[KeyType::P256]);
            let roots = vec![folder.certificate("ca.pem")];
            server.choice.engine = Some(engine.0);
            server.sites[0].client_auth = Some(ClientAuth {
                roots,
                required: true,
            });
            let client = ClientSettings {
                identity: Some(own.clone().into()),
                ..client_on(engine)
            };
            match shake(&client, &server) {
                Ok(_) => assert!(is_valid),
                refused => assert_says(
                    refused.map_err(|error| format!("{is_valid}: {error}")),
                    "false: the server sent the alert certificate_expired",
                ),
            }
        }
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn a_request_to_renegotiate_is_named_as_the_cause() {
    let folder = Folder::new("", P256);
    for engine in &ENGINES[1..] {
        let (server, address) = folder.serve("");
        let (mut near, mut socket) = (
            Visitor::new(&trusting_any(*engine)).start(false),
            tcp(address),
        );
        near.complete(&mut socket).unwrap();
        server.stdin.as_ref().unwrap().write_all(b"r\n").unwrap();
        let failure = loop {
            if let Err(error) = near
                .receive(&mut socket)
                .and_then(|()| near.flush(&mut socket))
            {
                break server.explain(error);
            }
        };
        assert_says(Err::<(), _>(failure), "asked to renegotiate");
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn openssl_takes_our_early_data() {
    let folder = Folder::new("", P256);
    let (mut server, address) = folder.serve("-early_data");
    let mut visitor = Visitor::new(&ClientSettings {
        early_data: true,
        ..trusting_any(ENGINES[0])
    });
    for expected in [EarlyData::NotSent, EarlyData::Accepted] {
        let (mut near, mut socket) = (visitor.start(true), tcp(address));
        if near.can_write_early() {
            write(&mut near, b"sent early\n");
        }
        assert_eq!(near.complete(&mut socket).unwrap().early_data, expected);
        await_ticket(&visitor, &mut near, &mut socket);
        near.close();
        near.flush(&mut socket).unwrap();
    }
    server.wait_for_line("sent early").unwrap();
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn we_take_openssls_early_data_once_for_each_ticket() {
    let folder = Folder(TempDir::new().unwrap());
    std::fs::write(folder.path("early"), "sent early").unwrap();
    let server = Server::new(&ServerSettings {
        early_data: true,
        ..server_settings(&[KeyType::P256])
    })
    .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let again = "-sess_in session -early_data early";
    for (flags, expected) in [
        ("-sess_out session", ""),
        (again, "sent early"),
        (again, ""),
    ] {
        let mut command = folder.openssl(&format!("s_client -quiet -connect {address} {flags}"));
        let mut client = Process::logged(&mut command).unwrap();
        let (mut far, mut socket) = (server.accept(), listener.accept().unwrap().0);
        while far.is_handshaking() {
            far.receive(&mut socket).unwrap();
            far.flush(&mut socket).unwrap();
        }
        assert_eq!(read(&mut far), expected.as_bytes());
        far.close();
        far.flush(&mut socket).unwrap();
        client.finish().unwrap();
    }
}

#[test]
#[ignore = "needs haproxy"]
fn haproxy_gives_whichever_of_its_two_certificates_is_asked_for() {
    let (folder, address) = (Folder(TempDir::new().unwrap()), test_kit::free_address());
    let keys = [KeyType::P256, KeyType::Rsa(2048)];
    for (name, key) in ["a.pem", "b.pem"].into_iter().zip(keys) {
        std::fs::write(folder.path(name), identity("localhost", key).to_pem()).unwrap();
    }
    let config = format!(
        "frontend both\n mode http\n timeout client 2m\n bind {address} ssl crt a.pem crt b.pem\n"
    );
    std::fs::write(folder.path("config"), config).unwrap();
    let mut haproxy = Process::logged(
        Command::new("haproxy")
            .args(["-db", "-f", "config"])
            .current_dir(&folder.0),
    )
    .unwrap();
    haproxy.wait_for_port(address).unwrap();
    for engine in ENGINES {
        for key_type in keys.map(Some) {
            let agreed = shake_with(
                address,
                &ClientSettings {
                    key_type,
                    ..client_on(engine)
                },
            );
            assert_eq!(agreed.unwrap().key_type, key_type, "{engine:?}");
        }
    }
}
