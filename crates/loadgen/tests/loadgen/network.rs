//! `--network`, counted in round trips. A busy machine only lengthens a fetch, so the round trip is
//! long and the quickest of a few fetches counts.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;

use https_server::child::Child;
use loadgen::{BodyCheck, Emulated, HttpVersion, Length, Load, Plan, Trust};
use net_emulator::Testbed;
use pki::{ChainShape, Profile};
use serde_json::Value;
use test_kit::{Process, Ran, eventually, words};
use tls_suites::catalogue::KeyType;

use crate::support::{Folder, PROGRAM, number};

const RTT_MS: f64 = 400.0;
const NOBODY: u32 = 65534;

/// Somebody without root, who has their own folder and their own copy of the program.
struct User(Folder);

impl User {
    fn new() -> Self {
        let folder = Folder::new();
        fs::set_permissions(folder.path(""), Permissions::from_mode(0o777)).unwrap();
        if fs::hard_link(PROGRAM, folder.path("loadgen")).is_err() {
            // A file that this process had open for writing might still be so in a forked child.
            test_kit::run(Command::new("cp").arg(PROGRAM).arg(folder.path("loadgen"))).unwrap();
        }
        Self(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.0.command_for(self.0.path("loadgen"), line);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line)).expect(0)
    }

    fn fetch(&self, settings: &str, flags: &str) -> Value {
        let load = "--parallel 2 --fetches 6 --timeout 2m --json -";
        self.run(&format!(
            "--network rtt={RTT_MS}ms{settings} {flags} {load}"
        ))
        .json()
    }

    /// Runs side by side, since each mostly waits.
    fn expect_round_trips(&self, cases: &[(&str, &str, u32)]) {
        let count = |&(settings, flags, _): &(&str, &str, u32)| {
            let kind = if flags.contains("--reuse") {
                "resumed."
            } else {
                ""
            };
            let result = self.fetch(settings, flags);
            round_trips(number(&result, &format!("{kind}first_response_ms.min")))
        };
        thread::scope(|scope| {
            let runs: Vec<_> = cases
                .iter()
                .map(|case| scope.spawn(move || count(case)))
                .collect();
            for (run, (settings, flags, expected)) in runs.into_iter().zip(cases) {
                assert_eq!(run.join().unwrap(), *expected, "{settings} {flags}");
            }
        });
    }
}

fn round_trips(milliseconds: f64) -> u32 {
    (milliseconds / RTT_MS) as u32
}

/// A server on this machine, whose certificate is padded with about `padding` bytes of names.
fn start_server(folder: &Folder, command: Command, padding: usize, flags: &str) -> Child {
    let names = (0..padding / 50).map(|number| format!("{number:043}.test"));
    let profile = Profile::server(names.chain(["localhost".into(), "127.0.0.1".into()]));
    let file = format!("server-{padding}.pem");
    let identity = folder.authority.issue(&profile, KeyType::P256).unwrap();
    folder.write(&file, identity.to_pem());
    let flags = format!(
        "--workers 1 --cert {} {flags}",
        folder.path(&file).display()
    );
    Child::spawn_command(command, flags.split_whitespace()).unwrap()
}

fn url_of(server: &Child, size: &str) -> String {
    format!("https://localhost:{}/bytes/{size}", server.addr().port())
}

#[test]
#[ignore = "needs user namespaces"]
fn each_handshake_takes_its_round_trips() {
    User::new().expect_round_trips(&[
        ("", "--plain", 2),
        ("", "--tls 1.3 --size 30k", 3),
        ("", "--tls 1.3 --reuse 1", 3),
        ("", "--tls 1.3 --http 2", 3),
        ("", "--tls 1.2", 4),
        ("", "--tls 1.2 --reuse 1", 3),
        ("", "--engine classic", 4),
        ("", "--engine classic --reuse 1", 3),
    ]);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_retry_or_a_flight_beyond_the_first_window_adds_one() {
    let user = User::new();
    let start = |padding, flags| {
        let flags = format!("--cert-compression off {flags}");
        let server = start_server(&user.0, Command::new(PROGRAM), padding, &flags);
        (format!("{} --cacert ca.pem", url_of(&server, "1k")), server)
    };
    let [picky, small, large] = [
        start(0, "--group p384"),
        start(11_000, ""),
        start(16_000, ""),
    ];
    user.expect_round_trips(&[
        ("", &format!("{} --group p384", picky.0), 3),
        ("", &format!("{} --group x25519,p384", picky.0), 4),
        ("", &small.0, 3),
        ("", &large.0, 4),
        (",initcwnd=20", &large.0, 3),
        (",initcwnd=4", "--key-type mldsa87", 4),
    ]);
}

#[test]
#[ignore = "needs user namespaces"]
fn the_result_says_what_was_asked_what_occurred_and_whose_tcp_it_was() {
    let user = User::new();
    let line = "--network lan,rtt=10ms,loss=2%,cc=reno,seed=5 --size 200k --parallel 8 --fetches 16 --timeout 2m";
    user.run(&format!("{line} --json own.json"))
        .prints("the server's own TCP, with reno");
    let result = user.0.json("own.json");
    let asked = ["rtt_ms", "loss_percent", "down_mbit", "seed"];
    assert_eq!(
        asked.map(|name| number(&result["settings"]["network"], name)),
        [10.0, 2.0, 1000.0, 5.0]
    );
    assert_eq!(result["network"]["congestion_control"], "reno");
    assert!(number(&result, "network.rtt_ms") >= 10.0);
    assert!((1.0..3.0).contains(&number(&result, "network.loss_percent")));
    assert!(number(&result, "network.down.bytes") > number(&result, "body_bytes"));

    let server = start_server(&user.0, Command::new(PROGRAM), 0, "");
    let line = format!(
        "{} --cacert ca.pem --network lan --fetches 2",
        url_of(&server, "1k")
    );
    user.run(&line).prints("relay");
}

#[test]
#[ignore = "needs curl and user namespaces"]
fn curl_on_the_same_link_agrees() {
    let folder = Folder::new();
    let testbed = Testbed::create_with(PROGRAM).unwrap();
    let server = start_server(&folder, testbed.command(PROGRAM), 0, "");
    // The body needs a second window, and the rate adds half a round trip to that.
    let (url, network) = (url_of(&server, "25k"), format!("rtt={RTT_MS}ms,down=1mbit"));

    let link = testbed.link(&network.parse().unwrap()).unwrap();
    let curl = |_| {
        let mut curl = link.command("curl");
        curl.args(words("-qsSf --http1.1 --noproxy * -o /dev/null"))
            .arg(&url);
        curl.args(words(
            "-w [%{time_connect},%{time_starttransfer},%{time_total}] --cacert",
        ));
        serde_json::from_slice::<[f64; 3]>(&test_kit::run(curl.arg(folder.path("ca.pem"))).unwrap())
            .unwrap()
    };
    let quickest = |a: [f64; 3], b: [f64; 3]| [0, 1, 2].map(|stage| a[stage].min(b[stage]));
    let theirs = (0..4)
        .map(curl)
        .reduce(quickest)
        .unwrap()
        .map(|seconds| seconds * 1e3);

    let mut plan = Plan::new(url.parse().unwrap());
    (plan.load, plan.length) = (Load::Parallel(2), Length::Fetches(6));
    plan.tls.trust = Trust::Roots(vec![folder.authority.certificate().der().clone()]);
    plan.network.emulated = Some(Emulated {
        network: network.parse().unwrap(),
        testbed: Some(testbed),
    });
    let run = loadgen::run(&plan).unwrap();
    let ours = [
        run.connect_ms.min(),
        run.first_response_ms.min(),
        run.total_ms.min(),
    ];

    assert_eq!(ours.map(round_trips), [1, 3, 4]);
    for (ours, theirs) in ours.into_iter().zip(theirs) {
        assert!(
            (ours - theirs).abs() < RTT_MS / 2.0,
            "{ours} ms, and curl {theirs} ms"
        );
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn nothing_outlives_sigkill() {
    let user = User::new();
    let copy = user.0.path("loadgen").canonicalize().unwrap();
    let processes = || {
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter(|entry| fs::read_link(entry.path().join("exe")).is_ok_and(|exe| exe == copy))
            .count()
    };
    let loadgen =
        Process::logged(&mut user.command("--network 3g --parallel 2 --seconds 2m")).unwrap();
    eventually("loadgen, its server, the testbed and the link run", || {
        processes() == 4
    });
    loadgen.signal(test_kit::Signal::KILL).unwrap();
    eventually("all have ended", || processes() == 0);
}

#[test]
#[ignore = "needs user namespaces"]
fn http3_and_early_data_each_save_one() {
    User::new().expect_round_trips(&[
        ("", "--http 3 --size 30k", 2),
        ("", "--http 3 --reuse 1", 2),
        ("", "--http 3 --reuse 1 --early-data --size 30k", 1),
        ("", "--reuse 1 --early-data --size 30k", 2),
        // More than three times what the client has sent, though within TCP's first window.
        ("", "--http 3 --key-type mldsa65", 3),
        ("", "--key-type mldsa65", 3),
    ]);
}

#[test]
#[ignore = "needs user namespaces"]
fn every_body_arrives_whole_through_loss_with_an_ml_dsa_87_chain() {
    let folder = Folder::new();
    let chain = ChainShape::web(KeyType::MLDSA87)
        .issue(&Profile::server(["localhost"]))
        .unwrap();
    folder.write("chain.pem", chain.identity.to_pem());

    let mut random = fastrand::Rng::with_seed(1);
    folder.write(
        "site/file",
        Vec::from_iter((0..20_000).map(|_| random.u8(..))),
    );
    let testbed = Testbed::create_with(PROGRAM).unwrap();
    let mut command = testbed.command(PROGRAM);
    command.current_dir(folder.path(""));
    let flags = "--http3 --workers 1 --cert chain.pem --root site --handshake-timeout 2m --header-timeout 2m";
    let server = Child::spawn_command(command, flags.split_whitespace()).unwrap();

    let url = format!("https://localhost:{}/file", server.addr().port());
    for version in [HttpVersion::Http11, HttpVersion::Http3] {
        let mut plan = Plan::new(url.parse().unwrap());
        // Enough for some to lose each part of the handshake, such as half of the server's hello.
        (plan.load, plan.length) = (Load::Parallel(20), Length::Fetches(60));
        plan.tls.trust = Trust::Roots(vec![chain.root.der().clone()]);
        (plan.http.version, plan.http.body_check) = (version, Some(BodyCheck::Checksum));
        plan.timeout = test_kit::PATIENCE;
        plan.network.emulated = Some(Emulated {
            network: "rtt=20ms,loss=5%".parse().unwrap(),
            testbed: Some(testbed.clone()),
        });
        let run = loadgen::run(&plan).unwrap();
        assert_eq!(
            (run.fetches.ok, run.body_bytes),
            (60, 60 * 20_000),
            "{:?}",
            run.error_examples
        );
        assert!(run.handshake_bytes.full.received > 25_000);
        assert!((3.0..7.0).contains(&run.network.unwrap().loss_percent));
    }
}
