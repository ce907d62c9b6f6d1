//! Times the emulator from outside, with datagrams, and fails if it misses a target. It needs an
//! idle machine. The tests use this program as their helper.

use std::error::Error;
use std::net::UdpSocket;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use net_emulator::{Report, Testbed};
use socket2::SockRef;

type Fallible<T> = Result<T, Box<dyn Error>>;

const IP_AND_UDP_HEADERS: usize = 28;
const PAYLOAD: usize = 1500 - IP_AND_UDP_HEADERS;

fn main() -> Fallible<ExitCode> {
    net_emulator::run_if_requested();
    let testbed = Testbed::create()?;
    let mut all_met = true;
    let mut judge = |met: bool, figure: String| {
        println!("{:6} {figure}", if met { "met" } else { "MISSED" });
        all_met &= met;
    };

    let stream = Stream::send(&testbed, "rtt=80ms", 1, 500, 2500)?;
    let mut added: Vec<f64> = stream
        .times
        .iter()
        .map(|(sent, at)| (at - sent) * 1e3 - 40.0)
        .collect();
    added.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| added[added.len() * percent / 100]);
    judge(
        p99 <= 0.5,
        format!("added delay: median {median:.3} ms, p99 {p99:.3} ms (target 0.5)"),
    );

    for mbit in [1.0, 10.0, 100.0] {
        let a_second = (1.2 * mbit * 1e6 / 8.0 / 1500.0) as u32;
        let stream = Stream::send(
            &testbed,
            &format!("rtt=20ms,up={mbit}mbit"),
            1,
            a_second,
            a_second,
        )?;
        let measured = stream.packets_a_second() * 1500.0 * 8e-6;
        let met = (measured / mbit - 1.0).abs() <= 0.03;
        judge(
            met,
            format!("rate: {measured:.3} of {mbit} Mbit/s (target within 3%)"),
        );
    }

    let stream = Stream::send(&testbed, "rtt=80ms", 100, 55_000, 165_000)?;
    let (carried, report) = (stream.packets_a_second(), &stream.report);
    let cores = report.cpu_seconds / report.up.packets as f64 * carried;
    let late = report.lateness.p99_ms;
    judge(
        carried >= 50_000.0 && cores <= 1.0 && report.fault().is_none(),
        format!(
            "load: {carried:.0} packets a second on {cores:.2} cores, p99 {late:.3} ms late \
             (target 50,000 on one)"
        ),
    );
    Ok(ExitCode::from(u8::from(!all_met)))
}

struct Stream {
    /// When each datagram that arrived was sent and received, in seconds.
    times: Vec<(f64, f64)>,
    report: Report,
}

impl Stream {
    fn send(
        testbed: &Testbed,
        network: &str,
        clients: usize,
        a_second: u32,
        count: u32,
    ) -> Fallible<Self> {
        let link = testbed.link(&network.parse()?)?;
        let server = testbed.udp_socket()?;
        server.set_read_timeout(Some(Duration::from_millis(500)))?;
        SockRef::from(&server).set_recv_buffer_size(8 << 20)?;
        let address = server.local_addr()?;
        let clients = (0..clients).map(|client| link.udp_socket(client).map(UdpSocket::from));
        let clients = clients.collect::<Result<Vec<_>, _>>()?;
        let start = Instant::now();
        let receiver = thread::spawn(move || {
            let (mut times, mut stamp) = (Vec::new(), [0; 8]);
            while server.recv(&mut stamp).is_ok() {
                times.push((f64::from_ne_bytes(stamp), start.elapsed().as_secs_f64()));
            }
            times
        });
        let mut datagram = [0; PAYLOAD];
        for (number, client) in (0..count).zip(clients.iter().cycle()) {
            thread::sleep(
                (Duration::from_secs(number.into()) / a_second).saturating_sub(start.elapsed()),
            );
            datagram[..8].copy_from_slice(&start.elapsed().as_secs_f64().to_ne_bytes());
            client.send_to(&datagram, address)?;
        }
        let times = receiver.join().ok().filter(|times| times.len() > 1);
        Ok(Self {
            times: times.ok_or("no datagrams arrived")?,
            report: link.take_report()?,
        })
    }

    fn packets_a_second(&self) -> f64 {
        let last = self.times.len() - 1;
        last as f64 / (self.times[last].1 - self.times[0].1)
    }
}
