//! The library's warm client for short turns.

use https_server::child::Child;
use loadgen::{Load, Plan, RunResult, ServerCpu, Trust, Turns};

use crate::scripted::{Mode, Server};
use crate::support::Folder;

fn plan(folder: &Folder, url: &str) -> Plan {
    let mut plan = Plan::new(url.parse().unwrap());
    plan.tls.trust = Trust::Roots(vec![folder.authority.certificate().der().clone()]);
    (plan.load, plan.threads) = (Load::Parallel(4), Some(2));
    plan.reuse = "2/3".parse().unwrap();
    plan
}

#[test]
fn each_turn_has_the_exact_mix() {
    let folder = Folder::new();
    for (per_connection, expected) in [(1, [8, 16]), (4, [2, 4]), (u64::MAX, [0, 0])] {
        let server = Server::start(&folder, Mode::Tickets);
        let mut plan = plan(&folder, &server.url("/10"));
        plan.http.fetches_per_connection = per_connection;
        let mut turns = Turns::new(&plan).unwrap();
        assert_eq!(server.handshakes(), [4, 0]);
        let mut all = RunResult::default();
        for _ in 0..3 {
            let turn = turns.take(24).unwrap();
            assert_eq!([turn.handshakes.full, turn.handshakes.resumed], expected);
            assert!(turn.valid && turn.client.cpu_seconds > 0.0);
            all.append(&turn);
        }
        assert_eq!(server.handshakes(), [4 + 3 * expected[0], 3 * expected[1]]);
        assert_eq!((all.body_bytes, all.total_ms.count()), (720, 72));
    }
}

#[test]
fn a_server_that_cannot_do_the_plan_is_an_error() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Tickets);
    let error = Turns::new(&plan(&folder, &server.url("/missing"))).unwrap_err();
    assert!(error.to_string().contains("status 404"), "{error}");
}

#[test]
fn a_child_server_tells_its_own_cpu_time() {
    let folder = Folder::new();
    let child = Child::spawn_command(folder.command(""), ["--workers", "1"]).unwrap();
    let mut plan = plan(&folder, &format!("https://{}/bytes/1", child.addr()));
    plan.tls.trust = Trust::Any;
    plan.server_cpu = Some(ServerCpu::Child(child.into()));
    let turn = Turns::new(&plan).unwrap().take(6).unwrap();
    assert!(turn.server_cpu_us_per_fetch.unwrap() > 20.0);
}
