//! `tls-lab scan` against servers on loopback whose configuration is known.

mod certificates;
mod files;
mod hostile;
mod ours;
mod peers;

use std::fmt::Display;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};

use serde_json::Value;
use test_kit::Desk;

const LAB: &str = env!("CARGO_BIN_EXE_tls-lab");

fn desk() -> Desk {
    Desk::new(LAB)
}

/// The result for one server. The exit status must say whether it has an error.
fn attempt(address: impl Display, flags: &str) -> Value {
    let ran = desk().run(&format!("scan {address} --json - {flags}"));
    let mut report = ran.json();
    assert_eq!(report["schema"], 1);
    let host = report["hosts"][0].take();
    ran.expect(host["error"].is_string().into());
    host
}

/// The same for one that must be scanned without error.
fn scan(address: impl Display) -> Value {
    let host = attempt(address, "--timeout 60");
    assert_eq!(host["error"], Value::Null);
    host
}

fn sorted(list: &Value) -> Vec<&str> {
    let items = list.as_array().unwrap().iter();
    let mut texts = Vec::from_iter(items.map(|text| text.as_str().unwrap()));
    texts.sort_unstable();
    texts
}

fn findings(host: &Value) -> Vec<&str> {
    let findings = host["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["id"].as_str().unwrap())
        .collect()
}

/// Gives each connection to `handle`, until the test ends.
fn serve(handle: impl Fn(TcpStream) + Clone + Send + 'static) -> SocketAddr {
    let (listener, udp) = std::iter::repeat_with(|| TcpListener::bind("127.0.0.1:0").unwrap())
        .find_map(|tcp| {
            UdpSocket::bind(tcp.local_addr().unwrap())
                .ok()
                .map(|udp| (tcp, udp))
        })
        .unwrap();
    let address = listener.local_addr().unwrap();
    // The scanner tries the port over UDP too. So held, it is closed and no other test's.
    udp.connect(address).unwrap();
    std::thread::spawn(move || {
        let _udp = udp;
        for socket in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(socket));
        }
    });
    address
}
