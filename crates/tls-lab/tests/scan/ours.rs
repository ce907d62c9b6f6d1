//! Our own two engines.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pki::{Authority, Identity, Profile};
use serde_json::json;
use test_kit::assert_fields;
use tls_classic::{Connection, ServerConfig, dh_1024};
use tls_suites::catalogue::{Group, KeyType, Version};
use tls_suites::{ProviderBuilder, SessionCache, Ticketer};

use crate::{attempt, desk, findings, scan, serve, sorted};

pub(crate) fn identity(key: KeyType, subject: &str) -> Identity {
    let profile = Profile::server(["localhost"]).subject(subject);
    Authority::new("Scan CA", KeyType::P256)
        .unwrap()
        .issue(&profile, key)
        .unwrap()
}

pub(crate) fn classic(
    identity: Identity,
    suites: &[&str],
    edit: impl FnOnce(&mut ServerConfig),
) -> SocketAddr {
    let mut config = ServerConfig::new(Arc::new(vec![Arc::new(identity)]));
    config.suites = suites.iter().map(|name| name.parse().unwrap()).collect();
    edit(&mut config);
    let config = Arc::new(config);
    serve(move |socket| _ = answer(Connection::server(config.clone()), socket))
}

fn answer(mut connection: Connection, mut socket: TcpStream) -> io::Result<()> {
    while connection.is_handshaking() {
        connection.read_tls(&mut socket)?;
        let outcome = connection.process();
        while connection.wants_write() {
            connection.write_tls(&mut socket)?;
        }
        outcome?;
    }
    Ok(())
}

#[test]
fn weak_dh_under_a_strong_key_is_found() {
    let suites = ["AES128-SHA", "DHE-RSA-AES128-SHA", "RC4-SHA"];
    let host = scan(classic(
        identity(KeyType::Rsa(2048), "CN=old"),
        &suites,
        |config| {
            config.versions = vec![Version::Tls10, Version::Tls12];
            config.dh_parameters = Some(dh_1024());
            config.session_store = Some(Arc::new(SessionCache::default()));
        },
    ));
    assert_eq!(host["versions"], json!(["1.0", "1.2"]));
    let order = [
        "TLS_RSA_WITH_AES_128_CBC_SHA",
        "TLS_DHE_RSA_WITH_AES_128_CBC_SHA",
        "TLS_RSA_WITH_RC4_128_SHA",
    ];
    assert_fields!(host,
        "by_version.1": {"version": "1.2", "suites": order, "preference": "server"},
        "dh_bits": [1024],
        "groups": [],
        "certificates.0.key_type": "rsa2048",
        "resumption": {"id": true, "ticket": false, "tls13": null},
    );
    assert_eq!(
        findings(&host),
        [
            "forward_secrecy_not_preferred",
            "static_key_exchange",
            "dh_weaker_than_key",
            "weak_dh",
            "weak_version",
            "weak_suite",
            "cbc_suite",
            "no_post_quantum"
        ]
    );
    let (finding, address) = (&host["findings"][2], host["host"].as_str().unwrap());
    let flags = "--legacy --tls 1.2 --key-type rsa2048 --suite \
        TLS_DHE_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
    // The certificate is not for the address.
    assert_fields!(finding,
        "compare": format!("tls-lab compare https://{address}/ --insecure {flags}"),
        "compare_builtin": format!("tls-lab compare {flags}"),
    );
    assert_fields!(host, "client_certificate": "not_requested", "http3": false);
}

#[test]
fn a_reused_key_and_curves_beside_the_certificates_are_found() {
    let suites = [
        "ECDHE-ECDSA-AES128-GCM-SHA256",
        "ECDH-ECDSA-AES128-GCM-SHA256",
    ];
    let identity = identity(KeyType::P256, "CN=thrifty");
    let not_after = pki::Certificate::from_der(&identity.chain_der()[0])
        .unwrap()
        .validity()[1]
        .clone();
    let chain_bytes: usize = identity.chain_der().iter().map(|der| der.len()).sum();
    let host = scan(classic(identity, &suites, |config| {
        config.groups = vec![Group::P256, Group::P521, "secp160r1".parse().unwrap()];
        config.prefer_client_order = true;
        config.ephemeral_key_lifetime = Some(Duration::from_secs(3600));
        config.ticketer = Some(Arc::new(Ticketer::new(Ticketer::DEFAULT_LIFETIME).unwrap()));
    }));
    assert_eq!(
        sorted(&host["groups"]),
        ["secp160r1", "secp256r1", "secp521r1"]
    );
    assert_fields!(host,
        "by_version.0.preference": "client",
        "certificates.0.chain_bytes": chain_bytes,
        "certificates.0.not_after": not_after,
        "resumption": {"id": false, "ticket": true, "tls13": null},
    );
    assert_eq!(
        findings(&host),
        [
            "static_key_exchange",
            "weak_group",
            "ephemeral_key_reuse",
            "no_post_quantum"
        ]
    );
}

#[test]
fn the_papers_own_suite_has_no_forward_secrecy() {
    let identity = identity("secp160r1".parse().unwrap(), "CN=paper");
    let host = scan(classic(identity, &["ECDH-ECDSA-RC4-SHA"], |_| {}));
    assert_eq!(
        findings(&host),
        [
            "no_forward_secrecy",
            "static_key_exchange",
            "weak_suite",
            "weak_key",
            "no_post_quantum"
        ]
    );
}

#[test]
fn tls_1_3_shows_its_post_quantum_groups_and_its_certificate() {
    for reuse in [false, true] {
        let identity = identity(KeyType::Ed25519, "CN=new");
        let mut provider = ProviderBuilder::new().groups([Group::X25519MlKem768, Group::X25519]);
        if reuse {
            provider = provider.reuse_ephemeral_keys(Duration::from_secs(3600));
        }
        let resolver = rustls::sign::SingleCertAndKey::from(identity.certified_key().unwrap());
        let config = rustls::ServerConfig::builder_with_provider(provider.build().unwrap().into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(resolver));
        let config = Arc::new(config);
        let host = scan(serve(move |mut socket| {
            let mut connection = rustls::ServerConnection::new(config.clone()).unwrap();
            // The second round sends the tickets.
            _ = connection
                .complete_io(&mut socket)
                .and_then(|_| connection.complete_io(&mut socket));
        }));
        assert_eq!(host["versions"], json!(["1.3"]));
        assert_eq!(sorted(&host["suites"]).len(), 3);
        assert_eq!(sorted(&host["groups"]), ["X25519MLKEM768", "x25519"]);
        assert_eq!(host["certificates"][0]["key_type"], "ed25519");
        assert_eq!(host["resumption"]["tls13"], true);
        assert_eq!(host["reuses_ephemeral_keys"], reuse);
        assert_eq!(findings(&host).len(), usize::from(reuse));
    }
}

#[test]
fn the_rate_limit_spaces_connections() {
    let address = classic(
        identity(KeyType::P256, "CN=slow"),
        &["ECDH-ECDSA-RC4-SHA"],
        |_| {},
    );
    let started = Instant::now();
    let host = attempt(address, "--rate 10 --timeout 60");
    let gaps = host["connections"].as_u64().unwrap() - 1;
    assert!(gaps > 5 && started.elapsed() >= Duration::from_millis(100 * gaps));
}

#[test]
fn https_server_has_no_findings_by_default() {
    let desk = desk();
    desk.write(
        "server.pem",
        identity(KeyType::P256, "CN=localhost").to_pem(),
    );
    let flags = ["--cert", "server.pem", "--workers", "1"];
    let server = https_server::child::Child::spawn_command(desk.command(""), flags).unwrap();
    let host = scan(server.addr());
    assert_eq!(host["versions"], json!(["1.2", "1.3"]));
    assert!(sorted(&host["groups"]).contains(&"X25519MLKEM768"));
    assert_fields!(host,
        "resumption": {"id": true, "ticket": true, "tls13": true},
        "post_quantum.key_exchange": "preferred",
        "findings": [],
    );
}
