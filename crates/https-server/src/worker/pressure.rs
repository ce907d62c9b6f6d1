//! Who gives way when memory, descriptors or connections run out: the address that holds the most.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::Worker;
use super::connection::Connection;
use crate::crowd::Party;
use crate::metrics::Shortage;
use crate::settings::Limits;

/// A worker tells the others of a change this large, so that most requests touch nothing shared.
const GRAIN: u64 = 128 * 1024;

/// What one connection holds.
#[derive(Default)]
pub(super) struct Account {
    /// The memory of its requests, apart from the bytes of their bodies.
    requests: Cell<u64>,
    /// The part of that whose responses are over, but whose headers may not have left yet.
    finished: Cell<u64>,
    pub(super) files: Cell<u64>,
    /// As the ledger has it.
    booked: Cell<u64>,
    is_shed: Cell<bool>,
}

impl Account {
    pub(super) fn charge(&self, weight: u64) {
        self.requests.update(|held| held + weight);
    }

    pub(super) fn finish(&self, weight: u64) {
        self.finished.update(|held| held + weight);
    }

    pub(super) fn settle(&self) {
        self.requests.update(|held| held - self.finished.take());
    }

    pub(super) fn is_shed(&self) -> bool {
        self.is_shed.get()
    }
}

/// The sum of one worker's accounts.
#[derive(Default)]
pub(super) struct Ledger {
    held: Cell<u64>,
    /// The part of `held` whose connections have been told to end.
    leaving: Cell<u64>,
    /// This worker's part of the shared sum.
    published: Cell<u64>,
    is_tight: Cell<bool>,
}

impl Ledger {
    /// Whether connections should get by on less.
    pub(super) fn is_tight(&self) -> bool {
        self.is_tight.get()
    }

    pub(super) fn close(&self, account: &Account) {
        let booked = account.booked.take();
        self.held.update(|held| held - booked);
        if account.is_shed() {
            self.leaving.update(|leaving| leaving - booked);
        }
    }
}

impl Worker {
    /// Books a connection's requests and `buffers`, as it is about to wait. That may get it shed.
    pub(super) fn book(&self, connection: &Connection, buffers: u64) {
        let (account, ledger) = (&connection.account, &self.ledger);
        if account.is_shed() {
            return;
        }
        let weight = account.requests.get() + buffers;
        let before = account.booked.replace(weight);
        ledger.held.update(|held| held - before + weight);
        if ledger.held.get().abs_diff(ledger.published.get()) >= GRAIN {
            let view = self.view();
            let is_far_over =
                self.keep_budget(&view.setup.limits) / 9 * 8 > view.setup.limits.max_buffered;
            // Those that were shed let go only when their turn comes, after many that may grow.
            if is_far_over && weight >= before + GRAIN {
                self.shed(connection, Shortage::Memory);
            }
        }
    }

    pub(super) fn relieve(&self, limits: &Limits) {
        self.keep_budget(limits);
        let (descriptors, files) = (self.shared.descriptors, self.shared.store.open_files());
        if files > descriptors / 16 && self.crowd.open() + files > descriptors - descriptors / 16 {
            // One file for a download that is under way is fair use.
            self.shed_heaviest(Shortage::Descriptors, |connection| {
                match connection.account.files.get() {
                    1 if !connection.watch.is_stalled() => 0,
                    files => files,
                }
            });
        }
        if self.crowd.is_in_debt() {
            self.make_way();
        }
    }

    /// Returns what all workers hold.
    fn keep_budget(&self, limits: &Limits) -> u64 {
        let (ledger, held) = (&self.ledger, self.ledger.held.get());
        let change = held.wrapping_sub(ledger.published.replace(held));
        let total = self
            .shared
            .buffered
            .fetch_add(change, Relaxed)
            .wrapping_add(change);
        ledger.is_tight.set(total > limits.max_buffered / 4);
        let (leaving, share) = (
            ledger.leaving.get(),
            limits.max_buffered / self.shared.workers as u64,
        );
        if total.saturating_sub(leaving) > limits.max_buffered && held - leaving > share {
            self.shed_heaviest(Shortage::Memory, |connection| {
                connection.account.booked.get()
            });
        }
        total
    }

    /// Frees an eighth of what this worker's connections hold, so that the search is rare.
    fn shed_heaviest(&self, shortage: Shortage, weigh: impl Fn(&Connection) -> u64) {
        let connections = self.connections.borrow();
        let staying = connections
            .iter()
            .map(|(_, one)| one)
            .filter(|one| !one.account.is_shed());
        let mut holders: Vec<_> = staying
            .map(|one| (one, weigh(one)))
            .filter(|(_, weight)| *weight > 0)
            .collect();
        let mut by_party: HashMap<Party, u64> = HashMap::new();
        for (holder, weight) in &holders {
            *by_party.entry(holder.party).or_default() += weight;
        }
        holders.sort_by_cached_key(|(holder, weight)| {
            Reverse((by_party[&holder.party], holder.watch.is_stalled(), *weight))
        });
        let mut wanted = by_party.values().sum::<u64>().div_ceil(8);
        for (holder, weight) in holders {
            if wanted == 0 {
                break;
            }
            wanted = wanted.saturating_sub(weight);
            self.shed(holder, shortage);
        }
    }

    /// Gives up connections of the largest parties for those let in past the limit, idle ones first.
    fn make_way(&self) {
        let large = (self.crowd.most_held() / 4 * 3).max(2);
        let connections = self.connections.borrow();
        let mut candidates: Vec<_> = (connections.iter().map(|(_, one)| one))
            .filter(|one| !one.account.is_shed() && self.crowd.held_by(one.party) >= large)
            .collect();
        candidates.sort_by_cached_key(|one| {
            (!one.watch.is_stalled(), one.watch.is_sending(), one.serial)
        });
        for candidate in candidates.into_iter().take_while(|_| self.crowd.repay()) {
            self.shed(candidate, Shortage::Connections);
        }
    }

    fn shed(&self, connection: &Connection, shortage: Shortage) {
        if !connection.account.is_shed.replace(true) {
            self.ledger
                .leaving
                .update(|leaving| leaving + connection.account.booked.get());
            connection.watch.abort();
            self.count(|counters| counters.count_shed(shortage));
        }
    }
}
