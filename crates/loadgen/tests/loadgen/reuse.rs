//! The reuse ratio, as both sides count it.

use test_kit::assert_fields;

use crate::scripted::{Mode, Server};
use crate::support::{counts, warns_of};

const KINDS: [&str; 2] = ["handshakes.full", "handshakes.resumed"];

#[test]
fn one_client_is_exact_in_every_way_of_resuming() {
    for (mode, flags) in [
        (Mode::Tickets, "--tls 1.3"),
        (Mode::SessionIds, "--tls 1.3"),
        (Mode::Tickets, "--tls 1.2"),
        (Mode::SessionIds, "--tls 1.2 --no-tickets"),
        (Mode::Tickets, "--tls 1.2 --engine classic"),
        (Mode::SessionIds, "--tls 1.2 --engine classic --no-tickets"),
    ] {
        for (reuse, expected) in [
            ("0", [24, 0]),
            ("cart", [8, 16]),
            ("bank", [3, 21]),
            ("100%", [1, 23]),
        ] {
            let server = Server::alone(mode);
            let result = server.load(
                0,
                &format!("/ {flags} --reuse {reuse} --parallel 1 --fetches 24"),
            );
            assert_eq!(counts(&result, KINDS), expected, "{flags} {reuse}");
            assert_eq!(server.handshakes(), expected, "{flags} {reuse}");
            assert_eq!(
                counts(&result, ["full.total_ms.count", "resumed.total_ms.count"]),
                expected
            );
            assert_fields!(result, "negotiated.0.count": 24, "valid": true);
        }
    }
}

#[test]
fn a_thousand_clients_stay_within_one_connection_each() {
    let server = Server::alone(Mode::Tickets);
    let flags = "--tls 1.2 --light-client --reuse 2/3 --parallel 1000 --fetches 3600 --timeout 2m --threads 1";
    let result = server.load(0, &format!("/ {flags}"));
    let [full, resumed] = counts(&result, KINDS);
    assert_eq!([full, resumed], server.handshakes());
    assert_fields!(result, "client.max_parallel": 1000, "handshakes.resumption_refused": 0);
    assert!(
        full + resumed == 3600 && resumed.abs_diff(2400) <= 1000,
        "{resumed}"
    );
}

#[test]
fn a_server_that_declines_is_reported() {
    for (mode, flags) in [
        (Mode::NoResumption, "--tls 1.3"),
        (Mode::Forgetful, "--tls 1.3"),
        (Mode::Forgetful, "--tls 1.2"),
        (Mode::Forgetful, "--engine classic"),
        (Mode::Tickets, "--tls 1.2 --no-tickets"),
    ] {
        let server = Server::alone(mode);
        let result = server.load(
            0,
            &format!("/ {flags} --reuse 2/3 --parallel 1 --fetches 12"),
        );
        assert_eq!(
            counts(
                &result,
                ["handshakes.resumed", "handshakes.resumption_refused"]
            ),
            [0, 8],
            "{flags}"
        );
        assert!(result["valid"] == false && warns_of(&result, "reuse_not_reached"));
    }
}

#[test]
fn too_few_connections_for_the_ratio_are_not_the_servers_fault() {
    let server = Server::alone(Mode::Tickets);
    let result = server.load(0, "/ --reuse 1 --parallel 8 --fetches 8 --threads 1");
    assert_eq!(result["handshakes"]["resumption_refused"], 0);
    assert!(result["valid"] == false && result["warnings"].to_string().contains("--warm-up"));
}

#[test]
fn a_warm_up_leaves_its_sessions_and_none_of_its_counts() {
    let server = Server::alone(Mode::Tickets);
    let result = server.load(0, "/ --reuse 1 --parallel 1 --fetches 10 --warm-up 500ms");
    assert_eq!(counts(&result, KINDS), [0, 10]);
    assert_eq!(server.handshakes()[0], 1);
}
