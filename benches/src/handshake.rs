//! Connections in memory, of which only the server's side is timed.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::server::NoServerSessionStorage;
use rustls::{
    ClientConfig, ClientConnection, ConnectionCommon, HandshakeKind, RootCertStore, ServerConfig,
    ServerConnection,
};
use tls_suites::catalogue::{Cipher, Group, KeyType, Suite, Version};

use crate::operations::cpu_time;
use crate::work::key_der;
use crate::{Keys, Library, Runner};

type Configs = (Arc<ClientConfig>, Arc<ServerConfig>);

pub(crate) fn server_side((client, server): Configs) -> Runner {
    Box::new(move |count| (0..count).map(|_| handshake(&client, &server).1).sum())
}

/// Full records on an open connection, which go nowhere.
pub(crate) fn records((client, server): Configs) -> Runner {
    let (mut server, text) = (handshake(&client, &server).0, vec![7; 1 << 14]);
    Box::new(move |count| {
        cpu_time(|| {
            for _ in 0..count {
                server.writer().write_all(&text).expect("room for a record");
                server.write_tls(&mut io::sink()).expect("writing nowhere");
            }
        })
    })
}

pub(crate) fn configs(
    provider: CryptoProvider,
    version: Version,
    group: Group,
    keys: &mut Keys,
    key: KeyType,
) -> Configs {
    let identity = keys.identity(key);
    let mut server = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(&[version.to_rustls().expect("TLS 1.2 or 1.3")])
        .expect("a group of that version")
        .with_no_client_auth()
        .with_single_cert(identity.chain_der(), key_der(identity))
        .expect("a key that every provider takes");
    server.session_storage = Arc::new(NoServerSessionStorage {});
    server.send_tls13_tickets = 0;
    (Arc::new(client(group, keys)), Arc::new(server))
}

/// The same client for every server, with one group and one cipher.
fn client(group: Group, keys: &Keys) -> ClientConfig {
    let mut provider = Library::AwsLc.provider_for(group).expect("a default group");
    provider.cipher_suites.retain(|suite| {
        Suite::from_id(suite.suite().into()).map(Suite::cipher) == Some(Cipher::Aes128GcmSha256)
    });
    let mut roots = RootCertStore::empty();
    let root = keys.authority.certificate().der().to_vec();
    roots.add(root.into()).expect("a CA certificate");
    let mut config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .expect("suites of both versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.resumption = Resumption::disabled();
    config
}

fn handshake(
    client: &Arc<ClientConfig>,
    config: &Arc<ServerConfig>,
) -> (ServerConnection, Duration) {
    let name = "localhost".try_into().expect("a DNS name");
    let mut client = ClientConnection::new(client.clone(), name).expect("a valid configuration");
    let mut server = None;
    let (mut wire, mut time) = (Vec::with_capacity(8192), Duration::ZERO);
    // Both versions take two flights from the client.
    for _ in 0..2 {
        step(&mut client, &mut wire);
        time += cpu_time(|| {
            let accept = || ServerConnection::new(config.clone()).expect("a valid configuration");
            step(server.get_or_insert_with(accept), &mut wire);
        });
    }
    step(&mut client, &mut wire);
    let server = server.expect("made above");
    assert!(!client.is_handshaking() && !server.is_handshaking());
    assert_eq!(server.handshake_kind(), Some(HandshakeKind::Full));
    (server, time)
}

/// Reads the peer's flight from `wire`, and leaves the answer there.
fn step<Side>(connection: &mut ConnectionCommon<Side>, wire: &mut Vec<u8>) {
    let mut unread = &wire[..];
    while !unread.is_empty() {
        connection.read_tls(&mut unread).expect("reading memory");
        connection.process_new_packets().expect("a good handshake");
    }
    wire.clear();
    while connection.wants_write() {
        connection.write_tls(wire).expect("writing memory");
    }
}
