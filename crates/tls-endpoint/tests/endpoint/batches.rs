//! Hellos that a server has read before it answers any.

use ecc_core::{BATCH, Backend};
use tls_endpoint::{ClientSettings, Connection, Server, handshake_in_memory};
use tls_suites::catalogue::{Group, KeyType, Suite};

use crate::support::{Visitor, client_settings, server_settings};

fn with_hello(server: &Server, client: &mut Connection) -> Connection {
    let (mut hello, mut connection) = (Vec::new(), server.accept());
    client.flush(&mut hello).unwrap();
    connection.read_tls(&mut &hello[..]).unwrap();
    connection
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn the_first_hello_does_the_curve_work_of_all() {
    for group in [Group::X25519, Group::P256] {
        let mut settings = server_settings(&[KeyType::P256]);
        settings.choice.groups = vec![group];
        // AES-GCM has a kernel too.
        settings.choice.suites = vec![Suite::TLS_CHACHA20_POLY1305_SHA256];
        let server = Server::new(&settings).unwrap();
        // The share that the server takes need not be the client's first.
        let groups = match group {
            Group::X25519 => vec![Group::X25519MlKem768, group],
            _ => vec![group],
        };
        let settings = ClientSettings {
            groups,
            ..client_settings()
        };
        let pairs = [(); BATCH].map(|()| {
            let mut visitor = Visitor::new(&settings);
            visitor.visit(&server, false).unwrap();
            let mut near = visitor.start(true);
            let mut far = with_hello(&server, &mut near);
            assert!(far.join_batch());
            (near, far)
        });
        for (index, (mut near, mut far)) in pairs.into_iter().enumerate() {
            // A resumed handshake signs nothing, so only its key exchange asks for a kernel.
            let (_, used) = Backend::best().limit(|| far.process().unwrap());
            assert_eq!(used > Backend::Portable, index == 0);
            let agreed = handshake_in_memory(&mut near, &mut far).unwrap();
            assert!(agreed.resumed && agreed.group == Some(group));
        }
    }
}

#[test]
fn a_hello_that_is_cut_short_joins_no_batch() {
    let server = Server::new(&server_settings(&[KeyType::P256])).unwrap();
    let mut hello = Vec::new();
    let mut near = Visitor::new(&client_settings()).start(false);
    near.flush(&mut hello).unwrap();
    for len in 0..hello.len() {
        let mut far = server.accept();
        far.read_tls(&mut &hello[..len]).unwrap();
        assert!(!far.join_batch(), "{len}");
    }
}
