//! Resumption by ID and by ticket, and the cases in which it must not happen.

use std::sync::Arc;
use std::time::Duration;

use tls_classic::{AcceptAnyCertificate, Alert};
use tls_suites::catalogue::Version;
use tls_suites::{SessionCache, Ticketer};

use crate::support::{Setup, encode, feed};

pub(crate) fn by_id(mut setup: Setup) -> Setup {
    setup.server.session_store = Some(Arc::new(SessionCache::default()));
    setup
}

pub(crate) fn by_ticket(mut setup: Setup) -> Setup {
    setup.server.ticketer = Some(Arc::new(Ticketer::new(Duration::from_secs(3600)).unwrap()));
    setup
}

#[test]
fn resuming_takes_three_flights_and_no_public_key_operation() {
    for keep in [by_id, by_ticket] {
        for version in [Version::Tls10, Version::Tls12] {
            let setup = keep(
                Setup::new("ECDH-ECDSA-AES128-SHA")
                    .version(version)
                    .mutual(),
            );
            let mut session = setup.connect(None).client.session();
            for _ in 0..3 {
                let mut pair = setup.connect(session);
                assert!(pair.resumed());
                for trace in [pair.client.trace().unwrap(), pair.server.trace().unwrap()] {
                    assert_eq!((trace.flights(), trace.operations.len()), (3, 0));
                }
                assert_eq!(
                    pair.server.peer_certificates(),
                    setup.issued.client.chain_der()
                );
                assert_eq!(
                    pair.client.peer_certificates(),
                    setup.issued.server.chain_der()
                );
                pair.check_data(100);
                session = pair.client.session();
            }
        }
    }
}

#[test]
fn a_server_that_keeps_nothing_gives_no_session() {
    let mut setup = Setup::new("RC4-SHA");
    assert!(setup.connect(None).client.session().is_none());
    setup.client.tickets = false;
    let setup = by_ticket(setup);
    assert!(setup.connect(None).client.session().is_none());
    assert!(by_id(setup).connect(None).client.session().is_some());
}

#[test]
fn a_changed_setting_brings_a_full_handshake() {
    type Change = fn(&mut Setup);
    let changes: [(&str, Change); 7] = [
        ("other identity", |setup| {
            setup.client.identity = Some(setup.issued.client.clone())
        }),
        ("expired", |setup| {
            setup.server.session_lifetime = Duration::ZERO
        }),
        ("other verifier", |setup| {
            setup.client.verifier = Arc::new(AcceptAnyCertificate)
        }),
        ("certificate now needed", |setup| {
            *setup = setup.clone().mutual()
        }),
        ("new keys and store", |setup| {
            *setup = by_id(by_ticket(setup.clone()))
        }),
        ("suite withdrawn", |setup| _ = setup.server.suites.remove(0)),
        ("other version", |setup| {
            setup.server.versions = vec![Version::Tls10]
        }),
    ];
    for keep in [by_id, by_ticket] {
        for (why, change) in changes {
            let mut setup = keep(Setup::new("RC4-SHA"));
            setup.client.versions.push(Version::Tls10);
            setup.client.suites.push("AES128-SHA".parse().unwrap());
            setup.server.suites = setup.client.suites.clone();
            let session = setup.connect(None).client.session();
            assert!(setup.connect(session.clone()).resumed());
            change(&mut setup);
            assert!(!setup.connect(session).resumed(), "{why}");
        }
    }
}

#[test]
fn a_session_belongs_to_its_name() {
    let mut setup = by_ticket(Setup::new("RC4-SHA"));
    setup.client.verifier = Arc::new(AcceptAnyCertificate);
    let session = setup.connect(None).client.session();
    let mut pair = setup.start_for("other.test", session);
    pair.handshake().unwrap();
    assert!(!pair.resumed());
}

#[test]
fn a_failed_connection_takes_its_session_with_it() {
    let setup = by_id(Setup::new("RC4-SHA"));
    let mut pair = setup.connect(None);
    let session = pair.client.session();
    let error = feed(
        &mut pair.server,
        &encode(Version::Tls12, &[(23, vec![0; 40])]),
    )
    .unwrap_err();
    assert_eq!(error.alert(), Some(Alert::BAD_RECORD_MAC));
    assert!(!setup.connect(session).resumed());
}
