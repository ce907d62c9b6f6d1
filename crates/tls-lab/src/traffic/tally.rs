//! Counts requests in tables of a fixed size, in whatever order they come.

use std::cmp::Reverse;
use std::fmt::Display;

use tls_suites::catalogue::{Group, Version};

use super::Traffic;
use super::line::Request;
use crate::results::size_in_words;

/// Twelve days of seconds, or as many connections that are open at once.
const SLOTS: usize = 1 << 20;
/// After this many idle seconds, the same address and port are another connection. It is Caddy's
/// own limit.
const IDLE_LIMIT: u64 = 300;
/// The largest body of each class of sizes but the last.
const SIZE_CLASSES: [u64; 4] = [1 << 10, 10 << 10, 100 << 10, 1 << 20];

#[derive(Default)]
pub(super) struct Tally {
    /// The requests and their bytes.
    sizes: [(u64, u128); SIZE_CLASSES.len() + 1],
    seconds: Busiest,
    minutes: Busiest,
    /// A connection and the time of its latest request.
    recent: Vec<(u64, i64)>,
    /// The requests that say whether they opened their connection, and those that did.
    placed: u64,
    connections: u64,
    by_connection: Handshakes,
    by_request: Handshakes,
}

impl Tally {
    pub(super) fn add(&mut self, request: &Request) {
        let class = &mut self.sizes[SIZE_CLASSES.partition_point(|&most| most < request.bytes)];
        *class = (class.0 + 1, class.1 + u128::from(request.bytes));
        self.seconds.add(request.time);
        self.minutes.add(request.time / 60);
        self.by_request.add(request);
        let is_first =
            (request.is_first).or_else(|| Some(self.is_new(request.connection?, request.time)));
        self.placed += u64::from(is_first.is_some());
        if is_first == Some(true) {
            self.connections += 1;
            self.by_connection.add(request);
        }
    }

    pub(super) fn requests(&self) -> u64 {
        self.sizes.iter().map(|class| class.0).sum()
    }

    pub(super) fn summary(&self, unreadable_lines: u64) -> Traffic {
        let requests = self.requests();
        let mean = |&(count, bytes): &(u64, u128)| (bytes as f64 / count as f64).round() as u64;
        let classes = self.sizes.iter().filter(|class| class.0 > 0);
        let (handshakes, unit) = match self.connections {
            0 => (&self.by_request, "requests"),
            _ => (&self.by_connection, "connections"),
        };
        let resumption = handshakes.resumed.shares();
        let resumed = resumption.iter().filter(|(is_resumed, _)| *is_resumed);
        let mut traffic = Traffic {
            requests,
            unreadable_lines,
            peak_rate: self.seconds.most as f64,
            sizes: Counts(classes.map(|class| (mean(class), class.0)).collect()).shares(),
            mean_size: mean(&(requests, self.sizes.iter().map(|class| class.1).sum())),
            requests_per_connection: (self.connections > 0)
                .then(|| self.placed as f64 / self.connections as f64),
            resumed: (!resumption.is_empty()).then(|| resumed.fold(0.0, |_, kind| kind.1)),
            versions: handshakes.versions.shares(),
            groups: handshakes.groups.shares(),
            found: Vec::new(),
        };
        traffic.found = self.sentences(&traffic, unit);
        traffic
    }

    fn sentences(&self, traffic: &Traffic, unit: &str) -> Vec<String> {
        let mut sizes = traffic.sizes.clone();
        sizes.sort_by_key(|class| class.0);
        let sizes: Vec<(String, f64)> = (sizes.into_iter())
            .map(|(bytes, share)| (format!("about {}", size_in_words(bytes)), share))
            .collect();
        let sentences = [
            Some(format!(
                "The log has {} requests: {} in its busiest second, and {} in its busiest minute.",
                traffic.requests, self.seconds.most, self.minutes.most
            )),
            Some(format!(
                "The mean response is {}.",
                size_in_words(traffic.mean_size)
            )),
            mix("Response sizes", &sizes).filter(|_| sizes.len() > 1),
            (traffic.requests_per_connection)
                .map(|count| format!("A connection carries {count:.1} requests on average.")),
            (traffic.resumed)
                .map(|share| format!("{:.0}% of the {unit} use a resumed session.", share * 100.0)),
            mix(&format!("TLS versions of the {unit}"), &traffic.versions),
            mix(&format!("Key exchanges of the {unit}"), &traffic.groups),
        ];
        sentences.into_iter().flatten().collect()
    }

    fn is_new(&mut self, connection: u64, time: i64) -> bool {
        self.recent.resize(SLOTS, (0, i64::MIN));
        let slot = &mut self.recent[connection as usize % SLOTS];
        let (earlier, seen) = std::mem::replace(slot, (connection, time));
        earlier != connection || time.abs_diff(seen) > IDLE_LIMIT
    }
}

/// The most requests in any one period, such as a second.
#[derive(Default)]
struct Busiest {
    /// A period's number and its requests.
    periods: Vec<(u32, u32)>,
    most: u32,
}

impl Busiest {
    fn add(&mut self, period: i64) {
        self.periods.resize(SLOTS, (0, 0));
        let slot = &mut self.periods[period as usize % SLOTS];
        let earlier = if slot.0 == period as u32 { slot.1 } else { 0 };
        *slot = (period as u32, earlier.saturating_add(1));
        self.most = self.most.max(slot.1);
    }
}

#[derive(Default)]
struct Handshakes {
    resumed: Counts<bool>,
    versions: Counts<Version>,
    groups: Counts<Group>,
}

impl Handshakes {
    fn add(&mut self, request: &Request) {
        self.resumed.add(request.resumed);
        self.versions.add(request.version);
        self.groups.add(request.group);
    }
}

struct Counts<T>(Vec<(T, u64)>);

impl<T> Default for Counts<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + PartialEq> Counts<T> {
    fn add(&mut self, value: Option<T>) {
        let Some(value) = value else { return };
        match self.0.iter_mut().find(|(known, _)| *known == value) {
            Some((_, count)) => *count += 1,
            None => self.0.push((value, 1)),
        }
    }

    fn shares(&self) -> Vec<(T, f64)> {
        let total: u64 = self.0.iter().map(|(_, count)| count).sum();
        let mut counts = self.0.clone();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let share = |(value, count): (T, u64)| (value, count as f64 / total as f64);
        counts.into_iter().map(share).collect()
    }
}

fn mix(subject: &str, shares: &[(impl Display, f64)]) -> Option<String> {
    let parts: Vec<String> = (shares.iter())
        .map(|(value, share)| format!("{value} ({:.0}%)", share * 100.0))
        .collect();
    (!parts.is_empty()).then(|| format!("{subject}: {}.", parts.join(", ")))
}
