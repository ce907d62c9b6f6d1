//! One direction of one client's link: a queue, a rate, loss and delay, in that order.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use crate::network::Network;
use crate::trace::Direction;

/// Times count from when the link was opened.
pub(super) struct Pipe {
    mbit: Option<f64>,
    /// When each waiting packet will have left.
    queue: VecDeque<Duration>,
    last_departure: Duration,
    losses: Rng,
    jitter_seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Arrives { at: Duration, queued: Duration },
    Lost,
    QueueFull,
}

impl Pipe {
    pub(super) fn new(network: &Network, client: usize, direction: Direction) -> Self {
        let own = 2 * client as u64 + direction as u64;
        let mut losses = Rng::with_seed(scramble(scramble(network.seed) ^ own));
        Self {
            mbit: match direction {
                Direction::Up => network.up_mbit,
                Direction::Down => network.down_mbit,
            },
            queue: VecDeque::new(),
            last_departure: Duration::ZERO,
            jitter_seed: losses.u64(..),
            losses,
        }
    }

    pub(super) fn admit(&mut self, network: &Network, sent: Duration, bytes: usize) -> Fate {
        let mut departure = self.last_departure.max(sent);
        if let Some(mbit) = self.mbit {
            self.queue
                .drain(..self.queue.partition_point(|&left| left <= sent));
            if self.queue.len() >= network.queue_packets as usize {
                return Fate::QueueFull;
            }
            departure += Duration::from_secs_f64(bytes as f64 * 8e-6 / mbit);
            self.queue.push_back(departure);
        }
        self.last_departure = departure;
        if self.losses.f64() * 100.0 < network.loss_percent {
            return Fate::Lost;
        }
        let one_way_ms = (network.rtt_ms + self.jitter_ms(network.jitter_ms, departure)) / 2.0;
        Fate::Arrives {
            at: departure + Duration::from_secs_f64(one_way_ms.max(0.0) / 1e3),
            queued: departure - sent,
        }
    }

    /// Straight lines between random points within ±`most`. They are too shallow to reorder
    /// packets, which a fresh draw for each would do, and TCP would take that for loss.
    fn jitter_ms(&self, most: f64, time: Duration) -> f64 {
        if most == 0.0 {
            return 0.0;
        }
        let position = time.as_secs_f64() * 1e3 / (4.0 * most);
        let point = |number| Rng::with_seed(scramble(self.jitter_seed ^ number)).f64() * 2.0 - 1.0;
        let (before, after) = (point(position as u64), point(position as u64 + 1));
        most * (before + (after - before) * position.fract())
    }
}

/// Makes neighbouring seeds unrelated.
fn scramble(seed: u64) -> u64 {
    Rng::with_seed(seed).u64(..)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When each of `count` packets of 1,250 bytes arrives, in milliseconds.
    fn arrivals(network: &str, client: usize, count: u32, gap: Duration) -> Vec<Option<f64>> {
        let network = network.parse().unwrap();
        let mut pipe = Pipe::new(&network, client, Direction::Down);
        let arrival = |number| match pipe.admit(&network, gap * number, 1250) {
            Fate::Arrives { at, .. } => Some(at.as_nanos() as f64 / 1e6),
            Fate::Lost | Fate::QueueFull => None,
        };
        (0..count).map(arrival).collect()
    }

    #[test]
    fn a_burst_leaves_at_the_rate_until_the_queue_is_full() {
        let network = "rtt=20ms,down=10mbit,up=1mbit,queue=3";
        let burst = arrivals(network, 0, 4, Duration::ZERO);
        assert_eq!(burst, [Some(11.0), Some(12.0), Some(13.0), None]);
        let at_twice_the_rate = arrivals(network, 0, 2000, Duration::from_micros(500));
        assert_eq!(at_twice_the_rate.iter().flatten().count(), 1002);
    }

    #[test]
    fn losses_have_their_share_and_follow_the_seed_and_the_client() {
        let run = |network, client| arrivals(network, client, 100_000, Duration::ZERO);
        let first = run("loss=5%", 0);
        let lost = first.iter().filter(|arrival| arrival.is_none()).count();
        assert!((4750..5250).contains(&lost), "{lost}");
        assert!(first == run("loss=5%", 0));
        assert!(first != run("loss=5%", 1) && first != run("loss=5%,seed=2", 0));
        // The first packet is a SYN, whose loss makes the tail.
        let first_lost = |&client: &usize| arrivals("loss=5%", client, 1, Duration::ZERO) == [None];
        let unlucky = (0..20_000).filter(first_lost).count();
        assert!((900..1100).contains(&unlucky), "{unlucky}");
    }

    #[test]
    fn jitter_keeps_the_order_the_mean_and_its_bounds() {
        let times = arrivals("rtt=80ms,jitter=10ms", 0, 100_000, Duration::from_millis(1));
        let times: Vec<f64> = times.into_iter().flatten().collect();
        assert!(times.is_sorted());
        let delays = times.iter().enumerate().map(|(sent, at)| at - sent as f64);
        let mean = delays.clone().sum::<f64>() / 100_000.0;
        let (least, most) = (
            delays.clone().fold(99.0, f64::min),
            delays.fold(0.0, f64::max),
        );
        assert!((mean - 40.0).abs() < 0.2, "{mean}");
        assert!((35.0..35.5).contains(&least) && (44.5..=45.0).contains(&most));
    }
}
