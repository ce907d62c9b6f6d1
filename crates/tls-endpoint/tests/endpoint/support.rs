//! A CA, and settings under it.

use std::io::{self, IoSlice};
use std::sync::{Arc, LazyLock};

use pki::{Authority, Identity, Profile};
use tls_endpoint::{
    Client, ClientAuth, ClientSettings, Connection, Negotiated, Server, ServerSettings, Sessions,
    Site, Trust, handshake_in_memory,
};
use tls_suites::Ticketer;
use tls_suites::catalogue::{Engine, KeyType, Version};
use tokio::io::ReadBuf;

pub(crate) static CA: LazyLock<Authority> =
    LazyLock::new(|| Authority::new("Test CA", KeyType::P256).unwrap());

/// Each engine with each of its safe versions.
pub(crate) const ENGINES: [(Engine, Version); 3] = [
    (Engine::Rustls, Version::Tls13),
    (Engine::Rustls, Version::Tls12),
    (Engine::Classic, Version::Tls12),
];

pub(crate) fn identity(host: &str, key_type: KeyType) -> Identity {
    CA.issue(&Profile::server([host]), key_type).unwrap()
}

pub(crate) fn client_identity(key_type: KeyType) -> Option<Arc<Identity>> {
    Some(
        CA.issue(&Profile::client("a client"), key_type)
            .unwrap()
            .into(),
    )
}

pub(crate) fn demand_certificate(ca: &Authority) -> Option<ClientAuth> {
    Some(ClientAuth {
        roots: vec![ca.certificate().clone()],
        required: true,
    })
}

/// For `localhost`, with both ways to resume.
pub(crate) fn server_settings(key_types: &[KeyType]) -> ServerSettings {
    let identities = key_types
        .iter()
        .map(|key| identity("localhost", *key))
        .collect();
    let mut settings = ServerSettings {
        sites: vec![Site {
            identities,
            ..Site::default()
        }],
        ..ServerSettings::default()
    };
    settings.sessions.cache = Some(Arc::default());
    settings.sessions.ticketer = Some(Ticketer::new(Ticketer::DEFAULT_LIFETIME).unwrap().into());
    settings
}

pub(crate) fn client_settings() -> ClientSettings {
    ClientSettings {
        trust: Trust::Roots(vec![CA.certificate().der().clone()]),
        ..ClientSettings::default()
    }
}

pub(crate) fn client_on((engine, version): (Engine, Version)) -> ClientSettings {
    ClientSettings {
        engine: Some(engine),
        versions: vec![version],
        ..client_settings()
    }
}

/// A client with its memory of one server.
pub(crate) struct Visitor {
    pub(crate) client: Client,
    pub(crate) sessions: Sessions,
    pub(crate) host: String,
}

impl Visitor {
    pub(crate) fn new(settings: &ClientSettings) -> Self {
        Self {
            client: Client::new(settings, &[], false).unwrap(),
            sessions: Sessions::default(),
            host: "localhost".into(),
        }
    }

    pub(crate) fn start(&mut self, resume: bool) -> Connection {
        let name = self.host.clone().try_into().unwrap();
        self.client
            .connect(name, &mut self.sessions, resume)
            .unwrap()
    }

    /// The client's and the server's view, or the error that the client sees.
    pub(crate) fn visit(&mut self, server: &Server, resume: bool) -> io::Result<[Negotiated; 2]> {
        let (mut near, mut far) = (self.start(resume), server.accept());
        match handshake_in_memory(&mut near, &mut far) {
            Ok(agreed) => Ok([agreed, far.negotiated().unwrap()]),
            Err(error) => Err(far.deliver_to(&mut near).err().unwrap_or(error)),
        }
    }
}

/// The client's view of one full handshake.
pub(crate) fn shake(client: &ClientSettings, server: &ServerSettings) -> io::Result<Negotiated> {
    Ok(Visitor::new(client).visit(&Server::new(server).unwrap(), false)?[0])
}

pub(crate) fn write(connection: &mut Connection, data: &[u8]) {
    assert_eq!(
        connection.write_plaintext(&[IoSlice::new(data)]).unwrap(),
        data.len()
    );
}

/// All the plaintext that has come.
pub(crate) fn read(connection: &mut Connection) -> Vec<u8> {
    let mut space = [0; 4096];
    let mut buffer = ReadBuf::new(&mut space);
    while connection.read_plaintext(&mut buffer).is_ok() {}
    buffer.filled().to_vec()
}

#[track_caller]
pub(crate) fn assert_says<T, E: ToString>(result: Result<T, E>, words: &str) {
    let message = result.err().expect("it succeeded").to_string();
    assert!(message.contains(words), "{message}");
}
