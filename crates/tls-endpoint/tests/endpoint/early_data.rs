//! Early data over TCP.

use std::net::{TcpListener, TcpStream};

use tls_endpoint::{
    ClientSettings, EarlyData, Server, ServerSettings, Socket, TlsStream, Transport,
    handshake_in_memory,
};
use tls_suites::catalogue::KeyType;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

fn returning_visitor() -> (Server, ServerSettings, Visitor) {
    let settings = ServerSettings {
        early_data: true,
        ..server_settings(&[KeyType::P256])
    };
    let server = Server::new(&settings).unwrap();
    let mut visitor = Visitor::new(&ClientSettings {
        early_data: true,
        ..client_settings()
    });
    assert!(!visitor.start(true).can_write_early());
    visitor.visit(&server, false).unwrap();
    (server, settings, visitor)
}

#[test]
fn the_answer_comes_in_the_first_flight_and_a_replay_is_not_read() {
    let (server, _, mut visitor) = returning_visitor();
    let (mut near, mut far) = (visitor.start(true), server.accept());
    write(&mut near, b"a request");
    let flight = near.deliver_to(&mut far).unwrap();
    assert!(far.is_handshaking() && far.negotiated().unwrap().early_data == EarlyData::Accepted);
    assert_eq!(read(&mut far), b"a request");
    write(&mut far, b"an answer");
    far.deliver_to(&mut near).unwrap();
    assert_eq!(read(&mut near), b"an answer");
    let last = near.deliver_to(&mut far).unwrap();
    let agreed = near.negotiated().unwrap();
    assert_eq!(agreed.early_data, EarlyData::Accepted);
    assert_eq!(
        agreed.bytes.sent,
        flight.len() + last.len() - (b"a request".len() + 22)
    );

    let mut again = server.accept();
    again.read_tls(&mut &flight[..]).unwrap();
    again.process().unwrap();
    assert!(again.negotiated().is_none() && read(&mut again).is_empty());
}

#[test]
fn refused_early_data_is_sent_again_once() {
    let (server, mut settings, mut visitor) = returning_visitor();
    settings.early_data = false;
    server.replace(&settings).unwrap();
    let (mut near, mut far) = (visitor.start(true), server.accept());
    write(&mut near, b"a ");
    write(&mut near, b"request");
    assert_eq!(
        handshake_in_memory(&mut near, &mut far).unwrap().early_data,
        EarlyData::Refused
    );
    assert_eq!(read(&mut far), b"a request");
    assert!(!visitor.start(true).can_write_early());
}

#[test]
fn early_data_needs_stored_sessions() {
    let (_, mut settings, _) = returning_visitor();
    settings.sessions.cache = None;
    assert_says(Server::new(&settings), "to stop replays");
}

#[tokio::test]
async fn a_stream_sends_early_what_fits_and_leaves_a_new_ticket() {
    let (server, _, mut visitor) = returning_visitor();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for len in [10, 40_000, 10] {
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let [near, far] = [near, listener.accept().unwrap().0].map(|tcp| {
            tcp.set_nonblocking(true).unwrap();
            Socket::new(tcp)
        });
        let request: Vec<_> = (0..len).map(|n| n as u8).collect();
        let serve = async {
            let (mut stream, mut seen) = (TlsStream::new(server.accept(), far), vec![0; len]);
            stream.handshake().await.unwrap();
            assert!(stream.is_handshaking());
            stream.read_exact(&mut seen).await.unwrap();
            stream.write_all(&seen).await.unwrap();
            stream.shutdown().await.unwrap();
        };
        let mut connection = visitor.start(true);
        let outcome = connection.outcome();
        let fetch = async {
            let (mut stream, mut answer) = (TlsStream::new(connection, near), Vec::new());
            stream.write_all(&request).await.unwrap();
            stream.read_to_end(&mut answer).await.unwrap();
            assert!(answer == request);
        };
        tokio::join!(serve, fetch);
        assert_eq!(outcome.get().unwrap().1.early_data, EarlyData::Accepted);
    }
}
