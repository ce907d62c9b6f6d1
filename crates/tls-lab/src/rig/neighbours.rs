//! Whether other programs are using this machine. Between rounds all that the rig runs is idle,
//! so any work in a pause is somebody else's.

use std::thread::sleep;
use std::time::{Duration, Instant};

use tool_support::busy_time_of_cores;

use crate::results::Samples;

/// The kernel counts in steps of 10 ms.
const PAUSE: Duration = Duration::from_millis(100);
const BETWEEN_PAUSES: Duration = Duration::from_secs(4);

pub(super) struct Neighbours {
    cores: Vec<usize>,
    last_look: Option<Instant>,
    shares: Vec<f64>,
}

impl Neighbours {
    pub(super) fn on(cores: Vec<usize>) -> Self {
        Self {
            cores,
            last_look: None,
            shares: Vec::new(),
        }
    }

    pub(super) fn look_now_and_then(&mut self) {
        if self
            .last_look
            .is_some_and(|last| last.elapsed() < BETWEEN_PAUSES)
        {
            return;
        }
        let (started, read) = (Instant::now(), || busy_time_of_cores(&self.cores).ok());
        let share = read().and_then(|before| {
            sleep(PAUSE);
            let whole = started.elapsed().as_secs_f64() * self.cores.len() as f64;
            Some((read()?.saturating_sub(before).as_secs_f64() / whole).min(1.0))
        });
        self.shares.extend(share);
        self.last_look = Some(Instant::now());
    }

    /// The share of the cores' time that others took, where the system tells.
    pub(super) fn share(&self) -> Option<f64> {
        let mean = Samples::from_iter(self.shares.iter().copied()).mean();
        mean.is_finite().then(|| (100.0 * mean).round() / 100.0)
    }
}
