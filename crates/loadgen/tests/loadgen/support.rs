//! Running the command in a folder of its own.

use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;

use pki::{Authority, Identity, Profile};
use serde_json::Value;
use socket2::{Domain, Socket, Type};
use test_kit::Desk;
use tls_suites::catalogue::KeyType;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_loadgen");

/// The working folder and data folder of a test, with a CA's certificate in `ca.pem`.
#[derive(Clone)]
pub(crate) struct Folder {
    desk: Desk,
    pub(crate) authority: Arc<Authority>,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let authority = Arc::new(Authority::new("Test CA", KeyType::P256).unwrap());
        let desk = Desk::new(PROGRAM);
        desk.write("ca.pem", authority.certificate().to_pem());
        Self { desk, authority }
    }

    pub(crate) fn server_identity(&self) -> Identity {
        let hosts = ["localhost", "127.0.0.1", "::1", "a.test", "b.test"];
        self.authority
            .issue(&Profile::server(hosts), KeyType::P256)
            .unwrap()
    }

    /// Writes a client's key and certificate to `client.pem`.
    pub(crate) fn issue_client(&self) {
        let client = self
            .authority
            .issue(&Profile::client("tester"), KeyType::P256)
            .unwrap();
        self.write("client.pem", client.to_pem());
    }

    /// The result of a run that ends with `status`.
    #[track_caller]
    pub(crate) fn printed(&self, status: i32, line: &str) -> Value {
        self.expect(status, &format!("{line} --json -")).json()
    }

    /// The same with the test's CA trusted.
    #[track_caller]
    pub(crate) fn result(&self, status: i32, line: &str) -> Value {
        self.printed(status, &format!("{line} --cacert ca.pem"))
    }
}

impl Deref for Folder {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

/// The number at a path such as `fetches.ok`.
#[track_caller]
pub(crate) fn number(result: &Value, path: &str) -> f64 {
    let value = path.split('.').fold(result, |value, name| &value[name]);
    value
        .as_f64()
        .unwrap_or_else(|| panic!("no {path} in {}", result["warnings"]))
}

#[track_caller]
pub(crate) fn counts<const N: usize>(result: &Value, paths: [&str; N]) -> [u64; N] {
    paths.map(|path| number(result, path) as u64)
}

pub(crate) fn warns_of(result: &Value, kind: &str) -> bool {
    result["warning_kinds"]
        .as_array()
        .unwrap()
        .contains(&kind.into())
}

/// A free port that is held, and refuses connections until the socket listens.
pub(crate) fn held_port(address: &str) -> (Socket, u16) {
    let address: SocketAddr = address.parse().unwrap();
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None).unwrap();
    socket.bind(&address.into()).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();
    (socket, port)
}
