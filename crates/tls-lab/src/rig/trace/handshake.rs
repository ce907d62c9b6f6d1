//! One handshake between a client and a server in memory.

use std::sync::Arc;

use tls_classic::{Action, Algorithm};
use tls_endpoint::{
    Client, ClientAuth, ClientSettings, Connection, Instruments, Server, ServerSettings,
    SessionStores, Sessions, Trust,
};
use tls_suites::catalogue::{Engine, Suite, Version};

use super::records::Secrets;
use super::{Case, counting};
use crate::results::{Handshake, Message, Mode, Party, Side};
use crate::rig::{Chain, Exchange, Fallible, Keys, Operation};

/// One side of a finished handshake.
struct End {
    connection: Connection,
    flights: Vec<Vec<u8>>,
    exchanges: Vec<Operation>,
}

impl Case {
    /// The handshake, and the operations of both its sides.
    pub(super) fn trace(
        &self,
        mode: Mode,
        keys: &mut Keys,
    ) -> Fallible<(Handshake, Vec<Operation>)> {
        let secrets = Arc::new(Secrets::default());
        let (client, server) = self.configure(mode, keys, secrets.clone())?;
        let mut sessions = Sessions::default();
        let mut ends = shake_hands(&client, &server, &mut sessions)?;
        if mode == Mode::Resumed {
            ends = shake_hands(&client, &server, &mut sessions)?;
        }
        let is_as_asked = ends[1].connection.negotiated().is_some_and(|agreed| {
            (agreed.suite, agreed.resumed) == (self.suite, mode == Mode::Resumed)
                && ends[1].connection.peer_certificates().is_empty() == (mode != Mode::Mutual)
        });
        if !is_as_asked {
            return Err("it did not negotiate what was asked".into());
        }
        let work = [ends[0].operations()?, ends[1].operations()?];
        let parties = [0, 1].map(|side| Party {
            bytes_sent: ends[side].flights.iter().map(Vec::len).sum(),
            operations: work[side].iter().map(ToString::to_string).collect(),
        });
        let messages = messages(&ends, &secrets).ok_or("its records cannot be read")?;
        let handshake = Handshake::new(&self.name, mode, self.chain.key, messages, parties);
        Ok((handshake, work.concat()))
    }

    fn configure(
        &self,
        mode: Mode,
        keys: &mut Keys,
        secrets: Arc<Secrets>,
    ) -> Fallible<(Client, Server)> {
        let (version, engine) = match self.suite {
            Suite::TLS_AES_128_GCM_SHA256 => (Version::Tls13, Engine::Rustls),
            _ => (Version::Tls12, Engine::Classic),
        };
        let issued = keys.issue(self.chain)?;
        let mut client = ClientSettings {
            versions: vec![version],
            suites: vec![self.suite],
            groups: self.group.into_iter().collect(),
            engine: Some(engine),
            legacy: engine == Engine::Classic,
            trust: Trust::Roots(issued.roots.iter().map(|root| root.der().clone()).collect()),
            session_ids_only: engine == Engine::Classic,
            instruments: Instruments {
                key_log: Some(secrets),
                provider: Some(counting::provider),
                trace: true,
            },
            ..ClientSettings::default()
        };
        let mut server = ServerSettings::with_identity((*issued.identity).clone());
        server.choice = client.choice();
        server.choice.dh_bits = self.dh_bits;
        server.instruments = client.instruments.clone();
        if engine == Engine::Classic {
            server.sessions = SessionStores {
                cache: Some(Arc::default()),
                ..SessionStores::default()
            };
        }
        if mode == Mode::Mutual {
            // The client signs with the algorithm that the suite is named after.
            let issued = keys.issue(Chain::client(self.chain.root))?;
            client.identity = Some(issued.identity);
            server.sites[0].client_auth = Some(ClientAuth {
                roots: issued.roots,
                required: true,
            });
        }
        Ok((Client::new(&client, &[], false)?, Server::new(&server)?))
    }
}

impl End {
    fn operations(&self) -> Fallible<Vec<Operation>> {
        if let Some(trace) = self.connection.trace() {
            let done = trace.operations.iter();
            let known = done.map(|done| operation(done.action, done.algorithm));
            return Ok(known
                .collect::<Option<_>>()
                .ok_or("it did what cannot be timed")?);
        }
        let (signed, verified) = self.connection.signatures();
        let mut work = self.exchanges.clone();
        work.extend(signed.map(Operation::Sign));
        work.extend(verified.iter().copied().map(Operation::Verify));
        Ok(work)
    }
}

fn shake_hands(client: &Client, server: &Server, sessions: &mut Sessions) -> Fallible<[End; 2]> {
    counting::take();
    let near = client.connect("localhost".try_into()?, sessions, true)?;
    let mut ends = [near, server.accept()].map(|connection| End {
        connection,
        flights: Vec::new(),
        exchanges: counting::take(),
    });
    for (from, to) in [(0, 1), (1, 0), (0, 1), (1, 0)] {
        let [sender, receiver] = ends.get_disjoint_mut([from, to])?;
        let flight = sender.connection.deliver_to(&mut receiver.connection)?;
        receiver.exchanges.extend(counting::take());
        sender.flights.push(flight);
    }
    Ok(ends)
}

fn messages([client, server]: &[End; 2], secrets: &Secrets) -> Option<Vec<Message>> {
    if let Some(trace) = client.connection.trace() {
        let messages = trace.messages.iter().map(|message| Message {
            sender: match message.sender {
                tls_classic::Side::Client => Side::Client,
                tls_classic::Side::Server => Side::Server,
            },
            name: message.name.into(),
            bytes: message.bytes,
        });
        return Some(messages.collect());
    }
    let mut messages = Vec::new();
    for (out, back) in client.flights.iter().zip(&server.flights) {
        messages.extend(secrets.read_flight(Side::Client, out.clone())?);
        messages.extend(secrets.read_flight(Side::Server, back.clone())?);
    }
    Some(messages)
}

fn operation(action: Action, algorithm: Algorithm) -> Option<Operation> {
    let exchange = match algorithm {
        Algorithm::Group(group) => Some(Exchange::Group(group)),
        Algorithm::Dh(1024) => Some(Exchange::Dh1024),
        _ => None,
    };
    Some(match (action, algorithm) {
        (Action::Encrypt, Algorithm::Key(key)) => Operation::Encrypt(key),
        (Action::Decrypt, Algorithm::Key(key)) => Operation::Decrypt(key),
        (Action::Sign, Algorithm::Key(key)) => Operation::Sign(key),
        (Action::Verify | Action::VerifyCertificate, Algorithm::Key(key)) => Operation::Verify(key),
        (Action::GenerateKey, _) => Operation::GenerateKey(exchange?),
        (Action::Agree, _) => Operation::Agree(exchange?),
        _ => return None,
    })
}
