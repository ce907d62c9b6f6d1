//! The loop that holds each frame until its time.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU64;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use std::{io, mem};

use super::frame::Frame;
use super::meter::Meter;
use super::pipe::{Fate, Pipe};
use super::tap::Tap;
use crate::protocol::LinkPlan;
use crate::report::Report;
use crate::trace::Direction;

/// A delivered acknowledgement sets several segments free at once, so a turn reads more than it sends.
const READS_A_TURN: usize = 128;
const SENDS_A_TURN: usize = 16;
/// About 400 MB. Further frames count as dropped by accident.
const MAX_HELD: usize = 250_000;
/// The kernel may prolong a sleep by a thousandth.
const LONGEST_SLEEP: Duration = Duration::from_millis(10);
const FLUSH_TIME: Duration = Duration::from_millis(100);

pub(super) struct Wire<'a> {
    tap: Tap,
    plan: &'a LinkPlan,
    opened: Instant,
    pipes: HashMap<usize, [Pipe; 2]>,
    /// By the time of arrival, and then by the order of sending.
    held: BTreeMap<(Duration, u64), Held>,
    frames_seen: u64,
    meter: Meter,
}

struct Held {
    frame: Frame,
    sent: Duration,
    queued: Duration,
}

impl<'a> Wire<'a> {
    pub(super) fn new(tap: Tap, plan: &'a LinkPlan) -> Self {
        // Without it, sleeps end 50 µs later.
        let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
        Self {
            tap,
            plan,
            opened: Instant::now(),
            pipes: HashMap::new(),
            held: BTreeMap::new(),
            frames_seen: 0,
            meter: Meter::new(plan),
        }
    }

    pub(super) fn carry_until_readable(&mut self, control: impl AsFd) -> io::Result<()> {
        loop {
            let next = self.held.first_key_value();
            let sleep = next.map(|((due, _), _)| due.saturating_sub(self.opened.elapsed()));
            let sleep = sleep.map(|sleep| sleep.min(LONGEST_SLEEP));
            let is_asked = self.tap.wait(sleep, Some(control.as_fd()))?;
            self.take_in()?;
            self.deliver_due();
            if is_asked {
                return Ok(());
            }
        }
    }

    pub(super) fn take_report(&mut self) -> Report {
        self.meter.dropped_by_accident(self.tap.take_overflows());
        mem::replace(&mut self.meter, Meter::new(self.plan)).finish()
    }

    /// Passes on what is under way without delay, so that servers see their connections close.
    pub(super) fn flush(&mut self) {
        let deadline = Instant::now() + FLUSH_TIME;
        while Instant::now() < deadline {
            let _ = self
                .tap
                .wait(Some(Duration::ZERO), None)
                .and_then(|_| self.take_in());
            let Some((_, held)) = self.held.pop_first() else {
                return;
            };
            let _ = self.tap.send(&held.frame);
        }
    }

    fn take_in(&mut self) -> io::Result<()> {
        for _ in 0..READS_A_TURN {
            let Some((bytes, sent)) = self.tap.receive()? else {
                break;
            };
            match Frame::parse(bytes, self.plan.subnet) {
                Some(frame) if self.held.len() < MAX_HELD => self.admit(frame, sent - self.opened),
                _ => self.meter.dropped_by_accident(1),
            }
        }
        Ok(())
    }

    fn admit(&mut self, frame: Frame, sent: Duration) {
        let network = &self.plan.network;
        let pipes = self.pipes.entry(frame.client).or_insert_with(|| {
            [Direction::Up, Direction::Down].map(|way| Pipe::new(network, frame.client, way))
        });
        let fate = pipes[frame.direction as usize].admit(network, sent, frame.size());
        self.meter.sent(&frame, sent, fate);
        self.frames_seen += 1;
        if let Fate::Arrives { at, queued } = fate {
            self.held.insert(
                (at, self.frames_seen),
                Held {
                    frame,
                    sent,
                    queued,
                },
            );
        }
    }

    fn deliver_due(&mut self) {
        for _ in 0..SENDS_A_TURN {
            let now = self.opened.elapsed();
            let Some(next) = self.held.first_entry().filter(|next| next.key().0 <= now) else {
                return;
            };
            let (
                (due, _),
                Held {
                    frame,
                    sent,
                    queued,
                },
            ) = next.remove_entry();
            match self.tap.send(&frame) {
                Ok(()) => {
                    self.meter
                        .delivered(frame.direction, now - sent - queued, queued, now - due)
                }
                Err(_) => self.meter.dropped_by_accident(1),
            }
        }
    }
}
