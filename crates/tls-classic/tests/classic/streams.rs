//! The tokio adapter.

use std::io::ErrorKind;
use std::sync::Arc;

use tls_classic::{Acceptor, Alert, Connector, Error, TlsStream};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

use crate::support::Setup;

type Outcome = std::io::Result<TlsStream<DuplexStream>>;

async fn connect(setup: &Setup, name: &'static str, capacity: usize) -> (Outcome, Outcome) {
    let (near, far) = duplex(capacity);
    let connector = Connector::from(Arc::new(setup.client.clone()));
    let acceptor = Acceptor::from(Arc::new(setup.server.clone()));
    tokio::join!(
        connector.connect(name.try_into().unwrap(), None, near),
        acceptor.accept(far)
    )
}

#[tokio::test]
async fn data_flows_both_ways_at_once_through_any_pipe() {
    let data: Vec<u8> = (0..200_000).map(|index| (index % 241) as u8).collect();
    for capacity in [37, 4096, 1 << 20] {
        let (client, server) =
            connect(&Setup::new("AES128-GCM-SHA256"), "localhost", capacity).await;
        let exchange = async |stream: Outcome| {
            let (mut reader, mut writer) = tokio::io::split(stream.unwrap());
            let mut received = Vec::new();
            let send = async {
                writer.write_all(&data).await?;
                writer.shutdown().await
            };
            tokio::try_join!(send, reader.read_to_end(&mut received)).unwrap();
            assert!(received == data);
        };
        tokio::join!(exchange(client), exchange(server));
    }
}

#[tokio::test]
async fn both_sides_learn_why_a_handshake_failed() {
    let (client, server) = connect(&Setup::new("RC4-SHA"), "other.test", 4096).await;
    let cause = |outcome: Outcome| outcome.unwrap_err().downcast::<Error>().unwrap();
    assert!(cause(client).is_certificate_error());
    assert_eq!(cause(server), Error::AlertReceived(Alert::BAD_CERTIFICATE));
}

#[tokio::test]
async fn a_dropped_peer_is_not_a_clean_end() {
    let (client, server) = connect(&Setup::new("RC4-SHA"), "localhost", 4096).await;
    drop(server);
    let error = client.unwrap().read_u8().await.unwrap_err();
    assert!(error.kind() == ErrorKind::UnexpectedEof && error.to_string().contains("close_notify"));
}
