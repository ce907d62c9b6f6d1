//! The method: warm subjects take short turns, in a random order and then in its reverse. A drift
//! in the machine's speed falls on all alike, and no subject always follows the same one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tool_support::Failure;

use crate::results::{Labels, Metric, Samples};

/// Long enough to fill the caches again, and short beside a neighbour's bursts.
const TURN_SECONDS: f64 = 0.02;

/// Something that is ready to be measured.
pub(super) trait Subject {
    /// Works for one turn. What cannot be cut into turns does its work in [`Self::sample`].
    fn turn(&mut self) -> Result<(), Stop> {
        Ok(())
    }

    /// The figures of the round that has just ended.
    fn sample(&mut self) -> Result<Sample, Stop>;
}

/// One round of one cell.
#[derive(Default)]
pub(super) struct Sample {
    pub(super) values: BTreeMap<Metric, f64>,
    pub(super) labels: Labels,
    /// Why there is no [`Metric::ServerCpu`], if there should be.
    pub(super) cpu_unmeasured: Option<String>,
    pub(super) flights: Vec<net_emulator::Flight>,
}

/// Why a cell cannot go on.
#[derive(Clone)]
pub(super) enum Stop {
    Failed(String),
    /// Somebody else's server works, but cannot do this.
    Unsupported(String),
}

/// A subject that is measured in one piece.
pub(super) struct Whole<F>(pub(super) F);

impl<F: FnMut() -> Result<Sample, Stop>> Subject for Whole<F> {
    fn sample(&mut self) -> Result<Sample, Stop> {
        self.0()
    }
}

impl Sample {
    pub(super) fn of(values: impl IntoIterator<Item = (Metric, f64)>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into().to_string())
    }
}

/// The turns into which a cell's `seconds` of one round are cut. They come in pairs.
pub(super) fn turns_in(seconds: f64) -> usize {
    2 * ((seconds / (2.0 * TURN_SECONDS)).round() as usize).max(1)
}

/// Gives each subject `turns` turns, and returns its sample.
pub(super) fn round(
    subjects: &mut [&mut dyn Subject],
    turns: usize,
    random: &mut fastrand::Rng,
) -> Vec<Result<Sample, Stop>> {
    let mut order: Vec<usize> = (0..subjects.len()).collect();
    let mut outcomes: Vec<_> = order.iter().map(|_| Ok(Sample::default())).collect();
    for pass in 0..turns {
        match pass % 2 {
            0 => random.shuffle(&mut order),
            _ => order.reverse(),
        }
        for &place in &order {
            if outcomes[place].is_ok()
                && let Err(stop) = subjects[place].turn()
            {
                outcomes[place] = Err(stop);
            }
        }
    }
    for place in order {
        if outcomes[place].is_ok() {
            outcomes[place] = subjects[place].sample();
        }
    }
    outcomes
}

/// Does one turn of some work, and says what a unit of it cost.
pub type Turn<'a> = Box<dyn FnMut() -> Result<f64, Failure> + 'a>;

/// The method for work that the lab does not know: at least `rounds` rounds of two turns each,
/// and more until `time` has passed. Returns each rival's cost in each round.
pub fn interleave(
    rivals: Vec<Turn<'_>>,
    rounds: usize,
    time: Duration,
) -> Result<Vec<Samples>, Failure> {
    struct Rival<'a>(Turn<'a>, f64);
    impl Subject for Rival<'_> {
        fn turn(&mut self) -> Result<(), Stop> {
            self.1 += self.0()? / 2.0;
            Ok(())
        }

        fn sample(&mut self) -> Result<Sample, Stop> {
            Ok(Sample::of([(
                Metric::Operation,
                std::mem::take(&mut self.1),
            )]))
        }
    }
    let mut rivals: Vec<_> = rivals.into_iter().map(|turn| Rival(turn, 0.0)).collect();
    let mut costs = vec![Vec::new(); rivals.len()];
    let mut subjects: Vec<&mut dyn Subject> = rivals.iter_mut().map(|rival| rival as _).collect();
    let (started, mut random) = (Instant::now(), fastrand::Rng::new());
    for _ in (0..).take_while(|done| *done < rounds || started.elapsed() < time) {
        for (costs, outcome) in costs.iter_mut().zip(round(&mut subjects, 2, &mut random)) {
            match outcome {
                Ok(sample) => costs.extend(sample.values.into_values()),
                Err(Stop::Failed(why) | Stop::Unsupported(why)) => {
                    return Err(Failure::failed(why));
                }
            }
        }
    }
    Ok(costs.into_iter().map(Samples::from_iter).collect())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_steady_drift_cancels_within_a_round() {
        let clock = Cell::new(100.0);
        let rival = |work: f64| -> Turn<'_> {
            let clock = &clock;
            Box::new(move || Ok(work * clock.replace(clock.get() + 7.0)))
        };
        let costs = interleave(
            vec![rival(1.0), rival(1.05), rival(1.0)],
            10,
            Duration::ZERO,
        )
        .unwrap();
        assert_eq!(
            [1, 2].map(|other| costs[other].over(&costs[0]).change()),
            ["+5% ± 0", "+0% ± 0"]
        );
    }
}
