//! What really happened on a link, and whether the emulator kept up.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::network::CongestionControl;
use crate::trace::Trace;

/// The share of packets that may be late. Fewer than this leave a 95th percentile of waits alone.
const LATE_SHARE: f64 = 0.02;

/// What happened on all the clients' links together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The one that TCP used, at both ends.
    pub congestion_control: CongestionControl,
    /// Whose TCP was at the server's end.
    pub server_tcp: ServerTcp,
    /// The mean round trip that packets met, without their wait for the rate.
    pub rtt_ms: f64,
    /// The share of packets that were lost, both ways together.
    pub loss_percent: f64,
    /// From the clients.
    pub up: Traffic,
    /// To the clients.
    pub down: Traffic,
    /// How well the emulator kept time.
    pub lateness: Lateness,
    /// Packets that the emulator lost without meaning to.
    pub dropped_by_accident: u64,
    /// The emulator's own CPU time, which includes the kernel's work on arriving packets.
    pub cpu_seconds: f64,
    /// The first four connections. They are left out of JSON.
    #[serde(skip)]
    pub traces: Vec<Trace>,
}

/// Whose TCP is at the server's end of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerTcp {
    /// The server's own, with its socket options.
    #[default]
    Server,
    /// That of a relay, which passes the bytes to a server outside the testbed.
    Relay,
}

/// The packets of one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    /// All that were sent.
    pub packets: u64,
    /// Their size, with IP headers.
    pub bytes: u64,
    /// Those lost to the `loss` setting.
    pub lost: u64,
    /// Those that met a full queue.
    pub queue_drops: u64,
    /// Those that arrived.
    pub delivered: u64,
    /// Their mean time on the way, with jitter and lateness.
    pub delay_ms: f64,
    /// Their mean wait for the rate, on top of that.
    pub queue_ms: f64,
}

/// How long after their time packets were delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lateness {
    /// The 99th percentile. In merged reports, the highest of them.
    pub p99_ms: f64,
    /// The worst.
    pub max_ms: f64,
    /// How late a packet may be on this network.
    pub tolerance_ms: f64,
    /// The packets that were later than that.
    pub late_packets: u64,
}

/// Why the figures from a link cannot be trusted. It prints as the cause and the remedy.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// The emulator lost packets that it should have carried.
    #[error(
        "the network emulator dropped {packets} packets by accident; use fewer clients or a lower \
         down= rate, or raise the sysctl net.core.rmem_max"
    )]
    Dropped {
        /// How many.
        packets: u64,
    },
    /// The emulator did not get a core when it needed one.
    #[error(
        "the network emulator ran late: {percent:.1}% of the packets were held over \
         {tolerance_ms:.1} ms too long; use fewer clients, or a machine with a core to spare"
    )]
    Late {
        /// The share of packets that were late.
        percent: f64,
        /// By more than this.
        tolerance_ms: f64,
    },
}

impl Report {
    /// The self-check: None if the link did what its settings say.
    pub fn fault(&self) -> Option<Fault> {
        let delivered = self.up.delivered + self.down.delivered;
        let late = share(self.lateness.late_packets, delivered);
        if self.dropped_by_accident > 0 {
            return Some(Fault::Dropped {
                packets: self.dropped_by_accident,
            });
        }
        (late > LATE_SHARE).then_some(Fault::Late {
            percent: 100.0 * late,
            tolerance_ms: self.lateness.tolerance_ms,
        })
    }

    /// Adds another stretch of time on the same network.
    pub fn merge(&mut self, other: &Self) {
        self.congestion_control = other.congestion_control;
        self.server_tcp = other.server_tcp;
        self.up.merge(&other.up);
        self.down.merge(&other.down);
        let (own, theirs) = (&mut self.lateness, &other.lateness);
        own.p99_ms = own.p99_ms.max(theirs.p99_ms);
        own.max_ms = own.max_ms.max(theirs.max_ms);
        own.tolerance_ms = theirs.tolerance_ms;
        own.late_packets += theirs.late_packets;
        self.dropped_by_accident += other.dropped_by_accident;
        self.cpu_seconds += other.cpu_seconds;
        if self.traces.is_empty() {
            self.traces.clone_from(&other.traces);
        }
        self.sum_directions();
    }

    pub(crate) fn sum_directions(&mut self) {
        let (up, down) = (&self.up, &self.down);
        self.rtt_ms = up.delay_ms + down.delay_ms;
        let on_the_wire = up.packets - up.queue_drops + down.packets - down.queue_drops;
        self.loss_percent = 100.0 * share(up.lost + down.lost, on_the_wire);
    }
}

/// One line for a summary.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let packets = self.up.packets + self.down.packets;
        let (rtt, loss) = (self.rtt_ms, self.loss_percent);
        write!(
            f,
            "{rtt:.1} ms round trip, {loss:.2}% of {packets} packets lost"
        )?;
        let queue_drops = self.up.queue_drops + self.down.queue_drops;
        if queue_drops > 0 {
            write!(f, ", {queue_drops} dropped by a full queue")?;
        }
        let whose = match self.server_tcp {
            ServerTcp::Server => "the server's own TCP",
            ServerTcp::Relay => "the TCP of a relay in front of the server",
        };
        write!(f, "; {whose}, with {}", self.congestion_control)
    }
}

impl Traffic {
    fn merge(&mut self, other: &Self) {
        self.packets += other.packets;
        self.bytes += other.bytes;
        self.lost += other.lost;
        self.queue_drops += other.queue_drops;
        self.add_deliveries(other.delivered, other.delay_ms, other.queue_ms);
    }

    pub(crate) fn add_deliveries(&mut self, count: u64, delay_ms: f64, queue_ms: f64) {
        self.delivered += count;
        let weight = share(count, self.delivered);
        self.delay_ms += weight * (delay_ms - self.delay_ms);
        self.queue_ms += weight * (queue_ms - self.queue_ms);
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(packets: u64, lost: u64, delay_ms: f64, late_packets: u64) -> Report {
        let mut report = Report::default();
        (report.down.packets, report.down.lost) = (packets, lost);
        report.down.add_deliveries(packets - lost, delay_ms, 0.0);
        report.lateness.late_packets = late_packets;
        report
    }

    #[test]
    fn merging_weighs_each_part_by_its_packets() {
        let mut merged = report(100, 0, 10.0, 5);
        assert!(matches!(merged.fault(), Some(Fault::Late { .. })));
        merged.merge(&report(400, 100, 30.0, 0));
        assert_eq!((merged.rtt_ms, merged.loss_percent), (25.0, 20.0));
        assert_eq!(merged.fault(), None);
        merged.merge(&Report {
            dropped_by_accident: 1,
            ..Report::default()
        });
        assert_eq!(merged.fault(), Some(Fault::Dropped { packets: 1 }));
    }
}
