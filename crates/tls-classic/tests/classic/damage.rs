//! Seeded damage to real handshakes and records. A failure names its seed.

use std::io::{self, IoSlice};

use pk_common::SeededRandom;
use tls_classic::{Alert, Error, Session, Side};
use tls_suites::catalogue::Version;

use crate::resumption::{by_id, by_ticket};
use crate::support::{Pair, Record, Setup, encode, feed, messages, output, records};

const ROUNDS: u64 = 600;

struct Scenario {
    setup: Setup,
    session: Option<Session>,
}

/// Runs `check` with each seed, a scenario, and the flight to damage.
fn for_each_seed(check: impl Fn(&mut SeededRandom, Pair, Version, usize) -> Result<(), String>) {
    let full = |setup| Scenario {
        setup,
        session: None,
    };
    let resumed = |setup: Setup| Scenario {
        session: setup.connect(None).client.session(),
        setup,
    };
    let scenarios = [
        full(by_id(Setup::new("RC4-SHA").version(Version::Tls10))),
        full(
            Setup::new("ECDH-ECDSA-AES128-SHA")
                .version(Version::Tls11)
                .mutual(),
        ),
        full(by_ticket(
            Setup::new("ECDHE-RSA-AES128-GCM-SHA256").mutual(),
        )),
        full(Setup::new("DHE-DSS-AES256-SHA")),
        resumed(by_ticket(Setup::new("AES128-SHA"))),
    ];
    for seed in 0..ROUNDS {
        let rng = &mut SeededRandom(seed);
        let Scenario { setup, session } = &scenarios[below(rng, scenarios.len())];
        let flight = below(rng, if session.is_some() { 3 } else { 4 });
        let checked = check(
            rng,
            setup.start(session.clone()),
            setup.client.versions[0],
            flight,
        );
        assert_eq!(checked, Ok(()), "seed {seed}, flight {flight}");
    }
}

fn below(rng: &mut SeededRandom, bound: usize) -> usize {
    (rng.word() % bound as u64) as usize
}

/// Damages one flight, and demands that a side gives up with an alert that reaches the other.
fn must_fail(
    mut pair: Pair,
    target: usize,
    mut damage: impl FnMut(Vec<u8>) -> Vec<u8>,
) -> Result<(), String> {
    let outcome = pair.handshake_edited(|flight, bytes| {
        if flight == target {
            damage(bytes)
        } else {
            bytes
        }
    });
    // A side left waiting for more must give up when the wire ends.
    let (side, error) = match outcome {
        Err(failure) => failure,
        Ok(()) => [
            (Side::Client, &mut pair.client),
            (Side::Server, &mut pair.server),
        ]
        .into_iter()
        .find_map(|(side, connection)| {
            connection.read_tls(&mut io::empty()).unwrap();
            Some((side, connection.process().err()?))
        })
        .ok_or("the damage went unnoticed")?,
    };
    let failed = if side == Side::Client {
        &mut pair.client
    } else {
        &mut pair.server
    };
    let last_record = records(&output(failed)).pop();
    match error {
        Error::Local(_) => Err(format!("the peer's fault was taken for ours: {error}")),
        Error::AlertReceived(_) => Ok(()),
        _ if matches!(last_record, Some((21, _))) => Ok(()),
        _ => Err(format!("no alert for: {error}")),
    }
}

fn edit_messages(version: Version, flight: &[u8], edit: impl FnOnce(&mut Vec<Record>)) -> Vec<u8> {
    let mut messages = messages(flight);
    edit(&mut messages);
    encode(version, &messages)
}

#[test]
fn a_changed_byte_ends_in_an_alert() {
    for_each_seed(|rng, pair, version, target| {
        must_fail(pair, target, |flight| {
            edit_messages(version, &flight, |messages| {
                let index = below(rng, messages.len());
                let payload = &mut messages[index].1;
                // Lengths and types cluster at the start of a message.
                let reach = [8, 80, usize::MAX][below(rng, 3)].min(payload.len());
                payload[below(rng, reach)] ^= 1 + below(rng, 255) as u8;
            })
        })
    });
}

#[test]
fn a_flight_cut_short_ends_in_an_alert() {
    for_each_seed(|rng, pair, _, target| {
        must_fail(pair, target, |flight| {
            flight[..below(rng, flight.len())].to_vec()
        })
    });
}

#[test]
fn a_message_cut_or_stretched_within_its_frame_ends_in_an_alert() {
    for_each_seed(|rng, pair, version, target| {
        must_fail(pair, target, |flight| {
            edit_messages(version, &flight, |messages| {
                let index = below(rng, messages.len());
                let (kind, payload) = &mut messages[index];
                let len = below(rng, payload.len() + 8);
                payload.resize(len + usize::from(len >= payload.len()), 0);
                if let (22, Some(body_len)) = (*kind, payload.len().checked_sub(4)) {
                    payload[1..4].copy_from_slice(&(body_len as u32).to_be_bytes()[1..]);
                }
            })
        })
    });
}

#[test]
fn messages_swapped_dropped_or_repeated_end_in_an_alert() {
    for_each_seed(|rng, pair, version, target| {
        must_fail(pair, target, |flight| {
            edit_messages(version, &flight, |messages| {
                let [first, second] = [(); 2].map(|()| below(rng, messages.len()));
                match below(rng, 3) {
                    0 if first != second => messages.swap(first, second),
                    1 => messages.insert(second, messages[first].clone()),
                    _ => _ = messages.remove(first),
                }
            })
        })
    });
}

#[test]
fn messages_split_and_joined_anyhow_still_work() {
    for_each_seed(|rng, mut pair, version, _| {
        let outcome = pair.handshake_edited(|_, flight| {
            let mut records = records(&flight);
            if records[0].0 == 22 {
                let (_, joined) = records.remove(0);
                let longest = [1, 7, 300][below(rng, 3)];
                let mut rest = &joined[..];
                let pieces = std::iter::from_fn(|| {
                    let len = rest.len().min(1 + below(rng, longest));
                    (len > 0).then(|| (22, rest.split_off(..len).unwrap().to_vec()))
                });
                records.splice(..0, pieces);
            }
            encode(version, &records)
        });
        outcome.map_err(|(_, error)| error.to_string())?;
        pair.check_data(below(rng, 300));
        Ok(())
    });
}

#[test]
fn bytes_that_arrive_one_at_a_time_still_work() {
    let Pair {
        mut client,
        mut server,
    } = Setup::new("ECDHE-RSA-AES128-SHA").mutual().start(None);
    let (mut from, mut to) = (&mut client, &mut server);
    while from.wants_write() {
        output(from)
            .chunks(1)
            .for_each(|byte| _ = feed(to, byte).unwrap());
        (from, to) = (to, from);
    }
    Pair { client, server }.check_data(10);
}

#[test]
fn any_damage_to_a_record_of_data_is_a_bad_record_mac() {
    for_each_seed(|rng, mut pair, version, _| {
        pair.handshake().unwrap();
        let data = vec![7; 1 + below(rng, 400)];
        pair.client.write_plaintext(&[IoSlice::new(&data)]).unwrap();
        let mut records = records(&output(&mut pair.client));
        let payload = &mut records[0].1;
        let position = below(rng, payload.len());
        match below(rng, 4) {
            0 => payload.truncate(position),
            1 => payload.extend([0; 16]),
            2 => payload[position] ^= 1 << below(rng, 8),
            _ => records.insert(0, records[0].clone()),
        }
        match feed(&mut pair.server, &encode(version, &records)) {
            Err(error) if error.alert() == Some(Alert::BAD_RECORD_MAC) => Ok(()),
            other => Err(format!("{other:?}")),
        }
    });
}
