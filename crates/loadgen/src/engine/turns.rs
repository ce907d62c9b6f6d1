//! A warm client for short turns.

use std::sync::Arc;

use super::Job;
use super::crew::Crew;
use super::phase::Purpose;
use super::server_cpu::Meter;
use crate::{Error, Length, Load, Plan, RunResult};

/// An open loop takes on more clients as it needs them.
const FIRST_CLIENTS_OF_AN_OPEN_LOOP: u64 = 16;

/// A client that keeps its threads, TLS configuration and sessions between short turns, so that
/// several servers can be measured side by side on a machine whose speed drifts.
///
/// ```no_run
/// use loadgen::{Plan, Turns};
///
/// let mut plan = Plan::new("https://localhost:8443/bytes/30k".parse()?);
/// plan.reuse = "2/3".parse()?;
/// let mut turns = Turns::new(&plan)?;
/// assert_eq!(turns.take(30)?.handshakes.resumed, 20);
/// # Ok::<(), loadgen::Error>(())
/// ```
pub struct Turns {
    job: Arc<Job>,
    crew: Crew,
    meter: Option<Meter>,
}

impl Turns {
    /// Gives each virtual client a session with one uncounted fetch, whose failure is an error.
    /// The plan's length, warm-up, shard and start time play no part.
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let job = Job::prepare(&Plan {
            shard: None,
            ..plan.clone()
        })?;
        let (meter, crew) = (Meter::new(plan)?, Crew::start(&job)?);
        let clients = match plan.load {
            Load::Parallel(_) => job.parallel,
            Load::Rate(..) => job.parallel.min(FIRST_CLIENTS_OF_AN_OPEN_LOOP),
        };
        crew.succeed(&job.phase(Purpose::FirstSessions, Length::Fetches(clients)))?;
        Ok(Self { job, crew, meter })
    }

    /// Makes this many fetches, and waits for the server to finish its work on them.
    ///
    /// A closed loop hands them out a connection at a time, and keeps connections for the next
    /// turn only if the plan keeps them for the whole run. Of the first *n* connections of all
    /// turns, *n* times the plan's reuse resume, rounded down; see [`crate::Reuse::period`].
    pub fn take(&mut self, fetches: u64) -> Result<RunResult, Error> {
        if fetches == 0 {
            return Err(Error::new("a turn needs at least one fetch"));
        }
        self.meter.iter_mut().for_each(Meter::begin);
        let phase = self.job.phase(Purpose::Turn, Length::Fetches(fetches));
        let mut result = self.crew.complete(&phase)?;
        if let Some(meter) = &mut self.meter {
            result.set_server_cpu(meter.end());
        }
        result.settings = self.job.settings();
        (result.settings.fetches, result.settings.seconds) = (Some(fetches), None);
        result.conclude();
        Ok(result)
    }
}

impl std::fmt::Debug for Turns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Turns").finish_non_exhaustive()
    }
}
