//! The classic engine in each role, and the scanner, which reads the same messages.
//!
//! An input damages one flight of a live handshake, since a recording would stop at the first
//! signature. It is a scenario, a flight, an [`Edit`], and the edit's bytes.

use std::io::{ErrorKind, IoSlice};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use pki::{Authority, Profile, Strength};
use tls_classic::{
    ClientConfig, Connection, Error, ServerConfig, Session, TrustedRoots, handshake_in_memory,
};
use tls_suites::catalogue::{Group, KeyType, Version};
use tls_suites::{SessionCache, Ticketer};

use crate::{Target, pick};

/// A client whose server's flights are damaged.
pub const CLASSIC_CLIENT: Target = Target {
    check: |input| check(input, 1),
    seeds: || seeds(1),
};

/// A server whose client's flights are damaged.
pub const CLASSIC_SERVER: Target = Target {
    check: |input| check(input, 0),
    seeds: || seeds(0),
};

/// The scanner's reader of a server's first flight.
pub const SCAN_READER: Target = Target {
    check: |input| tls_scan::fuzzing::check_answer(input) > 0,
    seeds: || {
        let full = SCENARIOS.iter().filter(|one| one.session.is_none());
        let ssl2 = b"\x80\x0f\x04\0\x01\0\x02\0\x01\0\x03\0\0c\x01\0\x80".to_vec();
        let flights = full.map(|scenario| scenario.recording().swap_remove(1));
        flights.chain([ssl2]).collect()
    },
};

/// Enough for a full handshake and data each way.
const FLIGHTS: usize = 6;
const MESSAGE: &[u8] = b"application data, longer than a block";

#[derive(Clone, Copy)]
enum Edit {
    Xor,
    Prepend,
    Append,
    Replace,
}

const EDITS: [Edit; 4] = [Edit::Xor, Edit::Prepend, Edit::Append, Edit::Replace];

impl Edit {
    fn apply(self, mut flight: Vec<u8>, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Xor => flight.iter_mut().zip(bytes).for_each(|(a, b)| *a ^= b),
            Self::Prepend => drop(flight.splice(..0, bytes.iter().copied())),
            Self::Append => flight.extend(bytes),
            Self::Replace => flight = bytes.to_vec(),
        }
        flight
    }
}

/// `sender` is 0 for the client and 1 for the server.
fn check(input: &[u8], sender: usize) -> bool {
    let [scenario, flight, edit, bytes @ ..] = input else {
        return false;
    };
    let target = usize::from(*flight) % (FLIGHTS / 2) * 2 + sender;
    let edit = *pick(&EDITS, *edit);
    let finished = pick(&SCENARIOS, *scenario).run(|number, flight| match number == target {
        true => edit.apply(flight, bytes),
        false => flight,
    });
    // A recorded flight is a good seed though it cannot finish a new handshake.
    finished || matches!(edit, Edit::Replace)
}

fn seeds(sender: usize) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (scenario, number) in SCENARIOS.iter().zip(0..) {
        let recording = scenario.recording();
        for (flight, place) in recording.iter().skip(sender).step_by(2).zip(0..) {
            let no_change = vec![0; flight.len()];
            seeds.push([&[number, place, Edit::Xor as u8], &no_change[..]].concat());
            seeds.push([&[number, place, Edit::Replace as u8], &flight[..]].concat());
        }
    }
    seeds
}

struct Scenario {
    client: Arc<ClientConfig>,
    server: Arc<ServerConfig>,
    session: Option<Session>,
}

#[derive(Clone, Copy, PartialEq)]
enum Twist {
    None,
    Mutual,
    ResumedById,
    ResumedByTicket,
}

/// The smallest keys, for the most handshakes a second.
static SCENARIOS: LazyLock<Vec<Scenario>> = LazyLock::new(|| {
    use Version::{Tls10, Tls11, Tls12};
    let scenarios = [
        ("RC4-SHA", "rsa1024", Tls10, Twist::None),
        ("AES256-SHA", "rsa1024", Tls12, Twist::Mutual),
        ("ECDH-ECDSA-AES128-SHA", "secp160r1", Tls11, Twist::Mutual),
        ("ECDHE-ECDSA-AES128-SHA", "sect163k1", Tls10, Twist::None),
        ("ECDHE-RSA-AES128-GCM-SHA256", "rsa1024", Tls12, Twist::None),
        ("DHE-DSS-AES128-SHA", "dsa1024", Tls12, Twist::None),
        ("AES128-SHA", "rsa1024", Tls10, Twist::ResumedById),
        (
            "AES128-GCM-SHA256",
            "rsa1024",
            Tls12,
            Twist::ResumedByTicket,
        ),
    ];
    let make = |(suite, key, version, twist)| Scenario::new(suite, key, version, twist);
    Vec::from(scenarios.map(|row| make(row).expect("a scenario that works")))
});

impl Scenario {
    fn new(
        suite: &str,
        key: &str,
        version: Version,
        twist: Twist,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let key: KeyType = key.parse()?;
        let ca = Authority::new("CA", key)?;
        let roots = TrustedRoots::new(vec![ca.certificate().clone()], Strength::Legacy);
        let roots = Arc::new(roots);
        let identity = ca.issue(&Profile::server(["localhost"]), key)?;
        let mut client = ClientConfig::new(roots.clone());
        let mut server = ServerConfig::new(Arc::new(vec![Arc::new(identity)]));
        (client.suites, server.suites) = (vec![suite.parse()?], vec![suite.parse()?]);
        (client.versions, server.versions) = (vec![version], vec![version]);
        if let KeyType::Ec(curve) = key {
            (client.groups, server.groups) = (vec![Group::Ec(curve)], vec![Group::Ec(curve)]);
        }
        server.session_store = Some(Arc::new(SessionCache::default()));
        if twist != Twist::ResumedById {
            server.ticketer = Some(Arc::new(Ticketer::new(Duration::from_secs(3600))?));
        }
        if twist == Twist::Mutual {
            client.identity = Some(ca.issue(&Profile::client("client"), key)?.into());
            server.client_verifier = Some(roots);
        }
        let mut scenario = Self {
            client: client.into(),
            server: server.into(),
            session: None,
        };
        if matches!(twist, Twist::ResumedById | Twist::ResumedByTicket) {
            let [mut client, mut server] = scenario.start();
            handshake_in_memory(&mut client, &mut server)?;
            scenario.session = client.session();
        }
        Ok(scenario)
    }

    fn start(&self) -> [Connection; 2] {
        let name = "localhost".try_into().expect("it is a name");
        let client = Connection::client(self.client.clone(), name, self.session.clone());
        let server = Connection::server(self.server.clone());
        [client.expect("a valid configuration"), server]
    }

    fn recording(&self) -> Vec<Vec<u8>> {
        let mut flights = Vec::new();
        let finished = self.run(|_, flight| {
            flights.push(flight.clone());
            flight
        });
        assert!(finished);
        flights
    }

    /// Passes each flight through `edit`, and says whether both sides got the other's data.
    fn run(&self, mut edit: impl FnMut(usize, Vec<u8>) -> Vec<u8>) -> bool {
        let [client, server] = &mut self.start();
        let (mut from, mut to) = (client, server);
        let mut received = [Vec::new(), Vec::new()];
        for number in 0..FLIGHTS {
            if number >= FLIGHTS - 2 && !from.is_handshaking() {
                let _ = from.write_plaintext(&[IoSlice::new(MESSAGE)]);
            }
            let mut flight = Vec::new();
            from.write_tls(&mut flight).expect("a vector takes all");
            let outcome = feed(to, &edit(number, flight), &mut received[number % 2]);
            assert!(MESSAGE.starts_with(&received[number % 2]), "forged data");
            match outcome {
                Err(error @ Error::Local(_)) => panic!("the peer's fault is ours: {error}"),
                Err(_) => return false,
                Ok(()) => (from, to) = (to, from),
            }
        }
        if let (Some(ours), Some(theirs)) = (from.negotiated(), to.negotiated()) {
            assert_eq!(ours, theirs);
        }
        received == [MESSAGE; 2]
    }
}

fn feed(to: &mut Connection, mut bytes: &[u8], received: &mut Vec<u8>) -> Result<(), Error> {
    while !bytes.is_empty() {
        to.read_tls(&mut bytes).expect("all input was processed");
        loop {
            to.process()?;
            let count = match to.plaintext() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok([]) | Err(_) => return Ok(()),
                Ok(plaintext) => {
                    received.extend(plaintext);
                    plaintext.len()
                }
            };
            to.consume(count);
        }
    }
    Ok(())
}
