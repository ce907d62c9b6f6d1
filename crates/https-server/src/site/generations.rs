//! A map of bounded weight.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

/// Close to least-recently-used, with no bookkeeping on a hit: when the young generation is full,
/// the old one is dropped, except for the entries that a use has moved out of it.
pub(super) struct Generations<K, V> {
    young: HashMap<K, (V, u64)>,
    old: HashMap<K, (V, u64)>,
    young_weight: u64,
    /// For each generation.
    limit: u64,
}

impl<K: Hash + Eq, V: Clone> Generations<K, V> {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            young: HashMap::new(),
            old: HashMap::new(),
            young_weight: 0,
            limit,
        }
    }

    pub(super) fn get<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        if let Some((value, _)) = self.young.get(key) {
            return Some(value.clone());
        }
        let (key, (value, weight)) = self.old.remove_entry(key)?;
        self.insert(key, value.clone(), weight);
        Some(value)
    }

    pub(super) fn insert(&mut self, key: K, value: V, weight: u64) {
        self.remove(&key);
        if weight > self.limit {
            return;
        }
        if self.young_weight + weight > self.limit {
            self.old = std::mem::take(&mut self.young);
            self.young_weight = 0;
        }
        self.young_weight += weight;
        self.young.insert(key, (value, weight));
    }

    pub(super) fn remove(&mut self, key: &K) {
        self.old.remove(key);
        if let Some((_, weight)) = self.young.remove(key) {
            self.young_weight -= weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_evicts_the_unused_and_stays_within_the_limit() {
        let mut cache = Generations::new(10_000);
        for number in 0..1000 {
            cache.insert(number, (), 960);
            assert!(cache.get(&0).is_some());
            assert!(cache.young.len() + cache.old.len() <= 20);
        }
        assert!(cache.get(&1).is_none());
    }
}
