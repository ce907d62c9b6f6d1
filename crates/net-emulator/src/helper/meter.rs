//! Counting what happens to packets, for the report.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::frame::{Flow, Frame};
use super::pipe::Fate;
use crate::protocol::LinkPlan;
use crate::report::{Report, ServerTcp, Traffic};
use crate::trace::{Direction, Packet, PacketKind, Trace};

const TRACED_FLOWS: usize = 4;
const TRACED_PACKETS: usize = 1000;

/// A packet may be late by this share of the round trip...
const TOLERATED_SHARE: f64 = 0.1;
/// ...or by one of the scheduler's turns, which a busy core may finish before the emulator runs.
const TOLERATED_MS: f64 = 3.0;

pub(super) struct Meter {
    report: Report,
    lateness_us: Histogram<u64>,
    /// What each of the report's traces follows, and when that began.
    traced: Vec<((usize, Flow), Duration)>,
    cpu_at_start: Duration,
}

impl Meter {
    pub(super) fn new(plan: &LinkPlan) -> Self {
        let mut report = Report {
            congestion_control: plan.network.cc,
            ..Report::default()
        };
        if !plan.relays.is_empty() {
            report.server_tcp = ServerTcp::Relay;
        }
        report.lateness.tolerance_ms = (plan.network.rtt_ms * TOLERATED_SHARE).max(TOLERATED_MS);
        Self {
            report,
            lateness_us: Histogram::new_with_max(60_000_000, 2).expect("the bounds are valid"),
            traced: Vec::new(),
            cpu_at_start: tool_support::own_cpu_time(),
        }
    }

    pub(super) fn sent(&mut self, frame: &Frame, sent: Duration, fate: Fate) {
        let traffic = self.traffic(frame.direction);
        traffic.packets += 1;
        traffic.bytes += frame.size() as u64;
        traffic.lost += u64::from(fate == Fate::Lost);
        traffic.queue_drops += u64::from(fate == Fate::QueueFull);
        self.trace(frame, sent, fate);
    }

    pub(super) fn delivered(
        &mut self,
        direction: Direction,
        delay: Duration,
        queued: Duration,
        late: Duration,
    ) {
        self.traffic(direction)
            .add_deliveries(1, ms(delay), ms(queued));
        self.lateness_us.saturating_record(late.as_micros() as u64);
        let lateness = &mut self.report.lateness;
        lateness.max_ms = lateness.max_ms.max(ms(late));
        lateness.late_packets += u64::from(ms(late) > lateness.tolerance_ms);
    }

    pub(super) fn dropped_by_accident(&mut self, packets: u32) {
        self.report.dropped_by_accident += u64::from(packets);
    }

    pub(super) fn finish(self) -> Report {
        let mut report = self.report;
        let p99_ms = self.lateness_us.value_at_quantile(0.99) as f64 / 1e3;
        report.lateness.p99_ms = p99_ms.min(report.lateness.max_ms);
        report.cpu_seconds = (tool_support::own_cpu_time() - self.cpu_at_start).as_secs_f64();
        report.sum_directions();
        report
    }

    fn traffic(&mut self, direction: Direction) -> &mut Traffic {
        match direction {
            Direction::Up => &mut self.report.up,
            Direction::Down => &mut self.report.down,
        }
    }

    fn trace(&mut self, frame: &Frame, sent: Duration, fate: Fate) {
        let Some(segment) = frame.segment else { return };
        let flow = (frame.client, segment.flow);
        let opens = frame.direction == Direction::Up
            && (segment.kind == PacketKind::Open || !segment.flow.is_tcp);
        let index = match self.traced.iter().position(|(known, _)| *known == flow) {
            Some(index) => index,
            None if opens && self.traced.len() < TRACED_FLOWS => {
                self.traced.push((flow, sent));
                self.report.traces.push(Trace::default());
                self.traced.len() - 1
            }
            None => return,
        };
        let since_start = |time: Duration| ms(time.saturating_sub(self.traced[index].1));
        let packets = &mut self.report.traces[index].packets;
        if packets.len() < TRACED_PACKETS {
            packets.push(Packet {
                sent_ms: since_start(sent),
                arrived_ms: match fate {
                    Fate::Arrives { at, .. } => Some(since_start(at)),
                    Fate::Lost | Fate::QueueFull => None,
                },
                direction: frame.direction,
                kind: segment.kind,
                bytes: segment.payload as u32,
            });
        }
    }
}

fn ms(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}
