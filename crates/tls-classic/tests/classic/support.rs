//! Certificates, configurations, and a wire that a test can reach into.

use std::collections::HashMap;
use std::io::{ErrorKind, IoSlice};
use std::sync::{Arc, LazyLock, Mutex};

use pki::{Authority, Identity, Profile, Strength};
use tls_classic::{
    Alert, ClientConfig, Connection, Error, ServerConfig, Session, Side, TrustedRoots,
    handshake_in_memory,
};
use tls_suites::catalogue::{Group, KeyExchange, KeyType, Suite, Version};

pub(crate) const RSA: KeyType = KeyType::Rsa(1024);
pub(crate) const DSA: KeyType = KeyType::Dsa(1024);

pub(crate) struct Issued {
    pub(crate) roots: Arc<TrustedRoots>,
    pub(crate) server: Arc<Identity>,
    pub(crate) client: Arc<Identity>,
}

/// Certificates with `leaf` keys under a CA with an `issuer` key, made once for all tests.
pub(crate) fn issued(issuer: KeyType, leaf: KeyType) -> Arc<Issued> {
    type Cache = HashMap<(KeyType, KeyType), Arc<Issued>>;
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let make = || {
        let ca = Authority::new("Test CA", issuer).unwrap();
        Arc::new(Issued {
            roots: TrustedRoots::new(vec![ca.certificate().clone()], Strength::Legacy).into(),
            server: ca
                .issue(&Profile::server(["localhost"]), leaf)
                .unwrap()
                .into(),
            client: ca.issue(&Profile::client("client"), leaf).unwrap().into(),
        })
    };
    CACHE
        .lock()
        .unwrap()
        .entry((issuer, leaf))
        .or_insert_with(make)
        .clone()
}

#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) client: ClientConfig,
    pub(crate) server: ServerConfig,
    pub(crate) issued: Arc<Issued>,
}

impl Setup {
    /// `suite` in TLS 1.2, with the cheapest certificate that fits.
    pub(crate) fn new(suite: &str) -> Self {
        let suite: Suite = suite.parse().unwrap();
        let (issuer, leaf) = match suite.key_exchange() {
            KeyExchange::EcdheEcdsa | KeyExchange::EcdhEcdsa => (KeyType::P256, KeyType::P256),
            KeyExchange::EcdhRsa => (RSA, KeyType::P256),
            KeyExchange::DheDss => (DSA, DSA),
            _ => (RSA, RSA),
        };
        Self::with_keys(suite.name(), issuer, leaf)
    }

    pub(crate) fn with_keys(suite: &str, issuer: KeyType, leaf: KeyType) -> Self {
        let issued = issued(issuer, leaf);
        let mut client = ClientConfig::new(issued.roots.clone());
        let mut server = ServerConfig::new(Arc::new(vec![issued.server.clone()]));
        client.suites = vec![suite.parse().unwrap()];
        server.suites = client.suites.clone();
        if let KeyType::Ec(curve) = leaf {
            client.groups = vec![Group::Ec(curve)];
            server.groups = client.groups.clone();
        }
        (client.trace, server.trace) = (true, true);
        Self {
            client,
            server,
            issued,
        }
    }

    pub(crate) fn version(mut self, version: Version) -> Self {
        (self.client.versions, self.server.versions) = (vec![version], vec![version]);
        self
    }

    pub(crate) fn mutual(mut self) -> Self {
        self.client.identity = Some(self.issued.client.clone());
        self.server.client_verifier = Some(self.issued.roots.clone());
        self
    }

    pub(crate) fn start(&self, session: Option<Session>) -> Pair {
        self.start_for("localhost", session)
    }

    pub(crate) fn start_for(&self, name: &'static str, session: Option<Session>) -> Pair {
        let name = name.try_into().unwrap();
        Pair {
            client: Connection::client(self.client.clone().into(), name, session).unwrap(),
            server: Connection::server(self.server.clone().into()),
        }
    }

    pub(crate) fn connect(&self, session: Option<Session>) -> Pair {
        let mut pair = self.start(session);
        pair.handshake().unwrap();
        pair
    }

    pub(crate) fn failure(&self) -> Error {
        self.start(None).handshake().unwrap_err()
    }

    /// The alert with which the handshake fails.
    pub(crate) fn refusal(&self) -> Alert {
        self.failure().alert().unwrap()
    }
}

pub(crate) struct Pair {
    pub(crate) client: Connection,
    pub(crate) server: Connection,
}

impl Pair {
    pub(crate) fn handshake(&mut self) -> Result<(), Error> {
        handshake_in_memory(&mut self.client, &mut self.server)
    }

    /// Runs the handshake with each flight, numbered from 0, passed through `edit`.
    pub(crate) fn handshake_edited(
        &mut self,
        mut edit: impl FnMut(usize, Vec<u8>) -> Vec<u8>,
    ) -> Result<(), (Side, Error)> {
        for flight in 0.. {
            let (from, to, side) = match flight % 2 {
                0 => (&mut self.client, &mut self.server, Side::Server),
                _ => (&mut self.server, &mut self.client, Side::Client),
            };
            if !from.wants_write() {
                break;
            }
            feed(to, &edit(flight, output(from))).map_err(|error| (side, error))?;
        }
        Ok(())
    }

    pub(crate) fn resumed(&self) -> bool {
        assert_eq!(self.client.negotiated(), self.server.negotiated());
        self.client.negotiated().unwrap().resumed
    }

    /// Sends `len` bytes each way, and compares what arrives.
    pub(crate) fn check_data(&mut self, len: usize) {
        let data: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
        assert!(send(&mut self.client, &mut self.server, &data) == data);
        assert!(send(&mut self.server, &mut self.client, &data) == data);
    }
}

/// All that `from` has to send, which must come in one write.
pub(crate) fn output(from: &mut Connection) -> Vec<u8> {
    let mut bytes = Vec::new();
    from.write_tls(&mut bytes).unwrap();
    assert!(!from.wants_write());
    bytes
}

/// Gives `bytes` to `to`, and returns the plaintext in them.
pub(crate) fn feed(to: &mut Connection, mut bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut received = Vec::new();
    while !bytes.is_empty() {
        to.read_tls(&mut bytes).unwrap();
        loop {
            to.process()?;
            let count = match to.plaintext() {
                Ok([]) => return Ok(received),
                Ok(plaintext) => {
                    received.extend(plaintext);
                    plaintext.len()
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => panic!("{error}"),
            };
            to.consume(count);
        }
    }
    Ok(received)
}

fn send(from: &mut Connection, to: &mut Connection, mut data: &[u8]) -> Vec<u8> {
    let mut received = Vec::new();
    while !data.is_empty() {
        let (head, tail) = data.split_at(data.len() / 3);
        let parts = [head, &[], tail].map(IoSlice::new);
        data = &data[from.write_plaintext(&parts).unwrap()..];
        received.extend(feed(to, &output(from)).unwrap());
    }
    received
}

/// A record's type and payload.
pub(crate) type Record = (u8, Vec<u8>);

pub(crate) fn records(mut bytes: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    while let Some((&[kind, _, _, high, low], rest)) = bytes.split_first_chunk() {
        let (payload, rest) = rest.split_at(u16::from_be_bytes([high, low]).into());
        records.push((kind, payload.to_vec()));
        bytes = rest;
    }
    records
}

pub(crate) fn encode(version: Version, records: &[Record]) -> Vec<u8> {
    let record = |(kind, payload): &Record| {
        let len = (payload.len() as u16).to_be_bytes();
        [&[*kind][..], &version.id().to_be_bytes(), &len, payload].concat()
    };
    records.iter().flat_map(record).collect()
}

/// A flight with each handshake message in the clear in a record of its own.
pub(crate) fn messages(flight: &[u8]) -> Vec<Record> {
    let mut records = records(flight).into_iter().peekable();
    let mut messages = Vec::new();
    while let Some((kind, payload)) = records.next_if(|(kind, _)| *kind == 22) {
        let mut rest = &payload[..];
        while let [_, _, high, low, ..] = *rest {
            let len = 4 + usize::from(u16::from_be_bytes([high, low]));
            messages.push((kind, rest.split_off(..len).unwrap().to_vec()));
        }
    }
    messages.extend(records);
    messages
}

/// A record with one handshake message.
pub(crate) fn message(kind: u8, body: &[u8]) -> Record {
    let len = (body.len() as u32).to_be_bytes();
    (22, [&[kind], &len[1..], body].concat())
}
