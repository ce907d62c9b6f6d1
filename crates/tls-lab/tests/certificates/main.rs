//! `tls-lab cert`, `smime` and `browser`, run as a user runs them.

mod browser;
mod cert;
mod peers;
mod post_quantum;
mod smime;

use serde_json::Value;
use test_kit::{Desk, Peer};

/// It holds `pw`, a file with the password `secret`.
fn desk() -> Desk {
    let desk = Desk::new(env!("CARGO_BIN_EXE_tls-lab"));
    desk.write("pw", "secret\n");
    // Enough for every version of OpenSSL, whatever its own configuration says.
    desk.write("openssl.cnf", "[req]\ndistinguished_name=dn\n[dn]\n");
    desk.with_variable("OPENSSL_CONF", "openssl.cnf")
}

#[track_caller]
fn show(desk: &Desk, files: &str) -> Value {
    let line = format!("cert show {files} --key-password-file pw --json -");
    desk.expect(0, &line).json()
}

/// The system's OpenSSL, the oldest and the newest.
fn openssls() -> impl Iterator<Item = String> {
    [
        "openssl".into(),
        program(Peer::OpenSsl102),
        program(Peer::OpenSsl4),
    ]
    .into_iter()
}

fn program(peer: Peer) -> String {
    peer.path().unwrap().to_str().unwrap().into()
}
