//! The same settings over QUIC.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use pki::{Authority, Profile};
use tls_endpoint::quic::{self, Route};
use tls_endpoint::quinn::{Endpoint, TokioRuntime};
use tls_endpoint::{
    Client, ClientSettings, EarlyData, Fault, Negotiated, Protocol, Server, ServerSettings, Trust,
};
use tls_suites::catalogue::{Group, KeyType, Version};

use crate::sites::three_sites;
use crate::support::*;

/// A server that echoes one stream on each connection, and a visitor.
struct Pair {
    server: Server,
    ends: [Endpoint; 2],
    visitor: Visitor,
    validates_addresses: bool,
    /// Which of the server's full packets a relay drops.
    loses: Option<usize>,
}

impl Pair {
    fn new(client: &ClientSettings, settings: &mut ServerSettings) -> Self {
        settings.protocols = vec![Protocol::Http3];
        let server = Server::new(settings).unwrap();
        let ends = [
            None,
            Some(quic::server_config(&server, quic::transport().into())),
        ]
        .map(|config| {
            let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
            Endpoint::new(
                quic::endpoint_config(),
                config,
                socket,
                Arc::new(TokioRuntime),
            )
            .unwrap()
        });
        let mut visitor = Visitor::new(client);
        visitor.client = Client::new(client, &[Protocol::Http3], false).unwrap();
        Self {
            server,
            ends,
            visitor,
            validates_addresses: false,
            loses: None,
        }
    }

    /// The client's and the server's view.
    async fn visit(&mut self, resume: bool) -> io::Result<[Negotiated; 2]> {
        let (far, validates) = (self.ends[1].clone(), self.validates_addresses);
        let serving = tokio::spawn(async move {
            let mut incoming = far.accept().await?;
            while validates && !incoming.remote_address_validated() {
                incoming.retry().ok()?;
                incoming = far.accept().await?;
            }
            let connection = incoming.await.ok()?;
            let (mut send, mut receive) = connection.accept_bi().await.ok()?;
            send.write_all(&receive.read_to_end(100).await.ok()?)
                .await
                .ok()?;
            drop(send);
            connection.closed().await;
            quic::negotiated(&connection)
        });
        let route = Route {
            endpoint: &self.ends[0],
            address: match self.loses {
                Some(index) => relay(self.ends[1].local_addr()?, index).await?,
                None => self.ends[1].local_addr()?,
            },
            name: &self.visitor.host.clone().try_into().unwrap(),
            transport: &quic::transport().into(),
        };
        let (connecting, handshake) = quic::connect(
            &self.visitor.client,
            route,
            &mut self.visitor.sessions,
            resume,
        )?;
        let connection = match connecting.into_0rtt() {
            Ok((early, _)) => early,
            Err(connecting) => connecting.await.map_err(|error| handshake.explain(error))?,
        };
        let echo = async || -> io::Result<Vec<u8>> {
            let (mut send, mut receive) = connection.open_bi().await?;
            send.write_all(b"a request").await?;
            drop(send);
            receive.read_to_end(100).await.map_err(io::Error::other)
        };
        let echoed = match echo().await {
            Ok(echoed) => echoed,
            Err(_) => match connection.close_reason() {
                Some(error) => return Err(handshake.explain(error)),
                None => echo().await?,
            },
        };
        assert_eq!(echoed, b"a request");
        connection.close(0u8.into(), b"");
        let ours = handshake.outcome.get().unwrap().1;
        assert_eq!(quic::negotiated(&connection), Some(ours));
        Ok([ours, serving.await?.unwrap()])
    }
}

async fn relay(server: SocketAddr, lost: usize) -> io::Result<SocketAddr> {
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await?;
    let address = socket.local_addr()?;
    tokio::spawn(async move {
        let (mut packet, mut client, mut full) = ([0; 2048], server, 0..);
        while let Ok((len, from)) = socket.recv_from(&mut packet).await {
            if from != server {
                client = from;
            } else if len >= 1200 && full.next() == Some(lost) {
                continue;
            }
            let _ = socket
                .send_to(&packet[..len], if from == server { client } else { server })
                .await;
        }
    });
    Ok(address)
}

#[tokio::test]
async fn sessions_resume_and_a_full_handshake_forgets_the_group() {
    let mut settings = server_settings(&[KeyType::P256]);
    settings.choice.groups = vec![Group::P256];
    let mut pair = Pair::new(&client_settings(), &mut settings);
    for (resume, validates) in [(false, false), (true, false), (false, true), (true, true)] {
        pair.validates_addresses = validates;
        let [ours, theirs] = pair.visit(resume).await.unwrap();
        for side in [ours, theirs] {
            assert_eq!(
                (side.resumed, side.hello_retried, side.early_data),
                (resume, !resume, EarlyData::NotSent)
            );
            assert_eq!(
                (side.protocol, side.group),
                (Some(Protocol::Http3), Some(Group::P256))
            );
        }
        assert_eq!(ours.key_type, Some(KeyType::P256));
        assert_eq!(
            (ours.bytes.sent, ours.bytes.received),
            (theirs.bytes.received, theirs.bytes.sent)
        );
    }
}

#[tokio::test]
async fn early_data_is_accepted_until_a_reload_turns_it_off() {
    let mut settings = ServerSettings {
        early_data: true,
        ..server_settings(&[KeyType::P256])
    };
    let mut pair = Pair::new(
        &ClientSettings {
            early_data: true,
            ..client_settings()
        },
        &mut settings,
    );
    let visit = async |pair: &mut Pair| pair.visit(true).await.unwrap().map(|side| side.early_data);
    assert_eq!(visit(&mut pair).await, [EarlyData::NotSent; 2]);
    assert_eq!(visit(&mut pair).await, [EarlyData::Accepted; 2]);
    settings.early_data = false;
    pair.server.replace(&settings).unwrap();
    assert_eq!(
        visit(&mut pair).await,
        [EarlyData::Refused, EarlyData::NotSent]
    );
}

#[tokio::test]
async fn a_large_chain_survives_the_loss_of_any_first_packet() {
    let root = Authority::new("Root", KeyType::MLDSA87).unwrap();
    let issuer = root.intermediate("Issuer", KeyType::MLDSA87).unwrap();
    let identity = issuer
        .issue(&Profile::server(["localhost"]), KeyType::MLDSA87)
        .unwrap();
    let client = ClientSettings {
        trust: Trust::Roots(vec![root.certificate().der().clone()]),
        ..client_settings()
    };
    let mut pair = Pair::new(&client, &mut ServerSettings::with_identity(identity));
    for lost in [None, Some(0), Some(1), Some(2)] {
        pair.loses = lost;
        let visit = tokio::time::timeout(test_kit::PATIENCE, pair.visit(false));
        let [ours, _] = visit.await.expect("the handshake stalled").unwrap();
        assert!(ours.key_type == Some(KeyType::MLDSA87) && ours.bytes.received > 20_000);
    }
}

#[tokio::test]
async fn a_short_hello_earns_three_times_its_padded_length() {
    let identity = CA.issue(&Profile::server(["localhost"]), KeyType::MLDSA44);
    let mut client = client_settings();
    client.groups = vec![Group::X25519];
    let mut pair = Pair::new(
        &client,
        &mut ServerSettings::with_identity(identity.unwrap()),
    );
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let route = Route {
        endpoint: &pair.ends[0],
        address: socket.local_addr().unwrap(),
        name: &"localhost".try_into().unwrap(),
        transport: &quic::transport().into(),
    };
    let _client = quic::connect(
        &pair.visitor.client,
        route,
        &mut pair.visitor.sessions,
        false,
    );
    let (mut packet, server) = ([0; 2048], pair.ends[1].local_addr().unwrap());
    let len = socket.recv(&mut packet).await.unwrap();
    // The server hears nothing but this.
    socket.send_to(&packet[..len], server).await.unwrap();
    let _server = pair.ends[1].accept().await.unwrap().accept().unwrap();
    let mut answered = 0;
    while answered < 3 {
        let next = tokio::time::timeout(test_kit::PATIENCE, socket.recv_from(&mut packet));
        answered += usize::from(next.await.expect("too few packets").unwrap().1 == server);
    }
}

#[tokio::test]
async fn each_site_has_its_rules() {
    let mut settings = three_sites();
    for identity in [None, client_identity(KeyType::P256)] {
        let is_known = identity.is_some();
        let mut pair = Pair::new(
            &ClientSettings {
                identity,
                ..client_settings()
            },
            &mut settings,
        );
        pair.visitor.host = "locked.test".into();
        match pair.visit(false).await {
            Ok([_, theirs]) => {
                assert!(is_known && theirs.client_rules == settings.sites[2].client_rules())
            }
            refused => assert_says(refused, "wants a client certificate"),
        }
    }
}

#[tokio::test]
async fn failures_are_explained_as_over_tcp() {
    let mut settings = server_settings(&[KeyType::P256]);
    let mut visit = async |client| Pair::new(&client, &mut settings).visit(false).await;
    let error = visit(ClientSettings {
        trust: Trust::Pinned([0; 32]),
        ..client_settings()
    })
    .await
    .unwrap_err();
    assert!(
        matches!(Fault::of(&error), Some(Fault::Certificate(_))),
        "{error}"
    );
    let client = ClientSettings {
        key_type: Some(KeyType::Rsa(2048)),
        ..client_settings()
    };
    assert_says(visit(client).await, "no RSA certificate");
    settings.choice.versions = vec![Version::Tls12];
    assert_says(Server::new(&settings), "HTTP/3 needs TLS 1.3");
}
