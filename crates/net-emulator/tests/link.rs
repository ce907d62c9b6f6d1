//! Real sockets over real links. A busy machine only makes packets later, so times are lower bounds
//! or are read from the trace in whole round trips.
#![cfg(target_os = "linux")]

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use net_emulator::{Direction, Fault, Link, PacketKind, Report, ServerTcp, Testbed};
use rustix::process::{Pid, Signal, kill_process};
use socket2::SockRef;
use test_kit::{PATIENCE, Process, Ran, assert_says, eventually};

const HELPER: &str = env!("CARGO_BIN_EXE_link-bench");

fn open(network: &str) -> (Testbed, Link) {
    let testbed = Testbed::create_with(HELPER).unwrap();
    let link = testbed.link(&network.parse().unwrap()).unwrap();
    (testbed, link)
}

fn connect(link: &Link, client: usize, server: SocketAddr) -> io::Result<TcpStream> {
    let socket = link.tcp_socket(client)?;
    socket.connect_timeout(&link.address(server).into(), PATIENCE)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(socket.into())
}

fn udp_client(link: &Link, client: usize, server: SocketAddr) -> UdpSocket {
    let socket = UdpSocket::from(link.udp_socket(client).unwrap());
    socket.set_nonblocking(false).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.connect(link.address(server)).unwrap();
    socket
}

fn body(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251) as u8).collect()
}

/// Answers each connection's first byte with a body.
fn serve(listener: TcpListener, length: usize) -> SocketAddr {
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            thread::spawn(move || {
                stream
                    .read(&mut [0])
                    .and_then(|_| stream.write_all(&body(length)))
            });
        }
    });
    address
}

fn fetch(link: &Link, client: usize, server: SocketAddr) -> Vec<u8> {
    let mut stream = connect(link, client, server).unwrap();
    stream.write_all(b"?").unwrap();
    let mut received = Vec::new();
    stream.read_to_end(&mut received).unwrap();
    received
}

/// Adds reports up until they are `enough`.
fn report_when(link: &Link, enough: impl Fn(&Report) -> bool) -> Report {
    let mut report = Report::default();
    eventually("the packets pass", || {
        report.merge(&link.take_report().unwrap());
        enough(&report)
    });
    report
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[test]
#[ignore = "needs user namespaces"]
fn the_first_flight_is_the_initial_window_of_each_link() {
    let testbed = Testbed::create_with(HELPER).unwrap();
    let server = serve(testbed.tcp_listener().unwrap(), 160_000);
    let links = [("", 10), (",initcwnd=4", 4), (",initcwnd=100", 100)].map(|(setting, window)| {
        let network = format!("rtt=400ms{setting}").parse().unwrap();
        (testbed.link(&network).unwrap(), window)
    });
    thread::scope(|scope| {
        for (link, window) in &links {
            scope.spawn(move || {
                let start = Instant::now();
                assert!(fetch(link, 0, server) == body(160_000));
                assert!(start.elapsed() >= Duration::from_millis(3 * 400));
                let report = link.take_report().unwrap();
                assert!(report.rtt_ms >= 400.0 && report.loss_percent == 0.0);
                let flights = report.traces[0].flights();
                let start: Vec<_> = flights[..4]
                    .iter()
                    .map(|f| (f.direction, f.kind, f.bytes))
                    .collect();
                let expected = [
                    (Direction::Up, PacketKind::Open, 0),
                    (Direction::Down, PacketKind::Open, 0),
                    (Direction::Up, PacketKind::Data, 1),
                    (Direction::Down, PacketKind::Data, window * 1448),
                ];
                assert_eq!(start, expected);
                assert!((flights[0].arrived_ms.unwrap() - 200.0).abs() < 1e-3);
            });
        }
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn both_ends_run_the_congestion_control_that_is_reported() {
    for (network, name) in [("lan", "cubic"), ("lan,cc=reno", "reno")] {
        let (testbed, link) = open(network);
        let listener = testbed.tcp_listener().unwrap();
        let client = connect(&link, 0, listener.local_addr().unwrap()).unwrap();
        for end in [client, listener.accept().unwrap().0] {
            assert!(
                SockRef::from(&end)
                    .tcp_congestion()
                    .unwrap()
                    .starts_with(name.as_bytes())
            );
        }
        assert_eq!(link.take_report().unwrap().congestion_control.name(), name);
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_body_survives_loss_jitter_and_a_short_queue() {
    let (testbed, link) = open("rtt=10ms,jitter=3ms,loss=3%,down=8mbit,queue=5");
    let server = serve(testbed.tcp_listener().unwrap(), 300_000);
    let start = Instant::now();
    assert!(fetch(&link, 0, server) == body(300_000));
    assert!(start.elapsed() >= Duration::from_millis(300));
    let report = link.take_report().unwrap();
    assert!(
        report.down.lost > 0 && report.down.queue_drops > 0,
        "{report:?}"
    );
    assert_eq!(report.dropped_by_accident, 0);
}

#[test]
#[ignore = "needs user namespaces"]
fn the_seed_chooses_the_lost_datagrams_and_the_report_counts_them() {
    let survivors = |network| {
        let (testbed, link) = open(network);
        let server = testbed.udp_socket().unwrap();
        let client = udp_client(&link, 3, server.local_addr().unwrap());
        for number in 0..100 {
            client.send(&[number]).unwrap();
        }
        let report = report_when(&link, |report| report.up.delivered + report.up.lost == 100);
        server.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut numbers = vec![0; report.up.delivered as usize];
        for number in numbers.chunks_mut(1) {
            server.recv(number).unwrap();
        }
        assert_eq!(report.loss_percent.round(), (100 - numbers.len()) as f64);
        numbers
    };
    let first = survivors("loss=30%");
    assert!((55..85).contains(&first.len()), "{first:?}");
    assert_eq!(first, survivors("loss=30%"));
    assert_ne!(first, survivors("loss=30%,seed=2"));
}

#[test]
#[ignore = "needs user namespaces"]
fn each_client_has_a_queue_of_its_own() {
    let (testbed, link) = open("up=8kbit,queue=2");
    let server = testbed.udp_socket().unwrap();
    let burst = |client| {
        let client = udp_client(&link, client, server.local_addr().unwrap());
        for _ in 0..3 {
            client.send(&[0; 1400]).unwrap();
        }
    };
    [0, 1, 300, Link::MAX_CLIENTS - 1]
        .into_iter()
        .for_each(burst);
    let report = report_when(&link, |report| report.up.packets == 12);
    assert_eq!(report.up.queue_drops, 4);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_server_outside_is_reached_through_a_relay_that_says_so() {
    let server = serve(TcpListener::bind("127.0.0.1:0").unwrap(), 100_000);
    let echo = UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp_only = echo.local_addr().unwrap();
    let testbed = Testbed::create_with(HELPER).unwrap();
    let link = testbed
        .link_to_host(&"lan".parse().unwrap(), &[server, udp_only])
        .unwrap();

    assert!(fetch(&link, 0, server) == body(100_000));
    let client = udp_client(&link, 1, udp_only);
    client.send(b"a").unwrap();
    echo.set_read_timeout(Some(PATIENCE)).unwrap();
    let (_, relay) = echo.recv_from(&mut [0]).unwrap();
    echo.send_to(b"bc", relay).unwrap();
    assert_eq!(client.recv(&mut [0; 9]).unwrap(), 2);
    assert_eq!(
        connect(&link, 0, udp_only).unwrap_err().kind(),
        ErrorKind::ConnectionRefused
    );
    assert_eq!(link.take_report().unwrap().server_tcp, ServerTcp::Relay);
}

#[test]
#[ignore = "needs user namespaces"]
fn another_machine_is_refused() {
    test_kit::in_own_network!();
    let testbed = Testbed::create_with(HELPER).unwrap();
    let refusal =
        testbed.link_to_host(&"lan".parse().unwrap(), &["192.0.2.1:443".parse().unwrap()]);
    assert_says(refusal, "another machine");
}

#[test]
#[ignore = "needs user namespaces"]
fn an_emulator_that_was_held_up_says_so() {
    let (testbed, link) = open("rtt=20ms");
    let server = testbed.udp_socket().unwrap();
    let client = udp_client(&link, 0, server.local_addr().unwrap());
    let send_while_stopped = |count| {
        signal(link.pid(), Signal::STOP);
        let stat = format!("/proc/{}/stat", link.pid());
        eventually("it stops", || {
            fs::read_to_string(&stat).unwrap().contains(") T ")
        });
        for _ in 0..count {
            client.send(&[0; 1400]).unwrap();
        }
        thread::sleep(Duration::from_millis(100));
        signal(link.pid(), Signal::CONT);
    };

    send_while_stopped(10);
    let report = report_when(&link, |report| report.up.delivered == 10);
    assert!(
        matches!(report.fault(), Some(Fault::Late { .. })),
        "{report:?}"
    );
    assert!(report.lateness.max_ms >= 90.0 && report.up.delay_ms >= 100.0);

    send_while_stopped(50_000);
    // The kernel tells of drops with the next packet that it does take.
    let report = report_when(&link, |report| {
        client.send(b"?").is_ok() && report.dropped_by_accident > 0
    });
    assert!(matches!(report.fault(), Some(Fault::Dropped { .. })));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_dead_emulator_is_an_error() {
    let (_testbed, link) = open("lan");
    signal(link.pid(), Signal::KILL);
    eventually("it is missed", || link.tcp_socket(0).is_err());
    assert_says(link.take_report(), "has stopped");
}

#[test]
#[ignore = "needs user namespaces"]
fn programs_keep_their_id_and_end_with_the_testbed() {
    let (testbed, link) = open("lan");
    let mut programs = [testbed.command("sh"), link.command("sh")].map(|mut command| {
        let mut process =
            Process::logged(command.args(["-c", "echo pid $$; exec sleep 600"])).unwrap();
        assert_eq!(
            process.wait_for_line("pid ").unwrap(),
            process.id().to_string()
        );
        process
    });
    Ran::of(&mut testbed.command("/no/such/program")).says("cannot run /no/such/program");
    drop((testbed, link));
    for program in &mut programs {
        assert!(!program.wait_for_exit().unwrap().success());
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn links_may_follow_each_other_without_end() {
    let testbed = Testbed::create_with(HELPER).unwrap();
    let server = serve(testbed.tcp_listener().unwrap(), 10);
    // More than there are subnets.
    for _ in 0..260 {
        assert_eq!(
            fetch(&testbed.link(&Default::default()).unwrap(), 0, server),
            body(10)
        );
    }
}

#[test]
#[ignore = "needs unshare"]
fn forbidden_namespaces_are_explained() {
    // The limit is that of the new user namespace, and the program has no capabilities there.
    let script =
        "echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all \"$0\"";
    Ran::of(Command::new("unshare").args(["-Ur", "sh", "-c", script, HELPER]))
        .says("sudo sysctl user.max_user_namespaces=");
}

#[test]
fn a_program_that_cannot_be_its_own_helper_is_told_why() {
    assert_says(Testbed::create(), "run_if_requested");
}
