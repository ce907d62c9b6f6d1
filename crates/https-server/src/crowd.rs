//! Who holds the connections, so that no address can keep the others out.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// Addresses are counted in this many groups, by a secret hash, which takes no lock and no memory
/// that a client controls. Two addresses in a group only lose their advantage over each other.
const GROUPS: usize = 16_384;

/// An IPv4 address, or an IPv6 network, of which one client has a whole /64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Party(u16);

#[derive(Debug)]
pub(crate) struct Crowd {
    open: AtomicU64,
    /// Connections let in past the limit, for each of which another has to go.
    owed: AtomicU64,
    by_party: Box<[AtomicU32]>,
    hasher: RandomState,
}

impl Default for Crowd {
    fn default() -> Self {
        Self {
            open: AtomicU64::new(0),
            owed: AtomicU64::new(0),
            by_party: (0..GROUPS).map(|_| AtomicU32::new(0)).collect(),
            hasher: RandomState::new(),
        }
    }
}

impl Crowd {
    pub(crate) fn party(&self, address: IpAddr) -> Party {
        let network = match address {
            IpAddr::V4(address) => (4, u64::from(address.to_bits())),
            IpAddr::V6(address) => (6, (address.to_bits() >> 64) as u64),
        };
        Party((self.hasher.hash_one(network) % GROUPS as u64) as u16)
    }

    pub(crate) fn open(&self) -> u64 {
        self.open.load(Relaxed)
    }

    pub(crate) fn held_by(&self, party: Party) -> u32 {
        self.by_party[usize::from(party.0)].load(Relaxed)
    }

    pub(crate) fn most_held(&self) -> u32 {
        self.by_party
            .iter()
            .map(|count| count.load(Relaxed))
            .max()
            .unwrap_or(0)
    }

    /// Under the limit anyone enters. At it, a newcomer enters only at the cost of a party that
    /// would still hold as many as its own.
    pub(crate) fn enter(&self, party: Party, limit: u64) -> bool {
        let enters = self.open.fetch_add(1, Relaxed) < limit || {
            let borrow = |owed| (owed < 4 + limit / 64).then_some(owed + 1);
            self.most_held() > self.held_by(party) + 1
                && self.owed.fetch_update(Relaxed, Relaxed, borrow).is_ok()
        };
        match enters {
            true => self.by_party[usize::from(party.0)]
                .fetch_add(1, Relaxed)
                .into(),
            false => self.open.fetch_sub(1, Relaxed),
        };
        enters
    }

    pub(crate) fn leave(&self, party: Party) {
        self.open.fetch_sub(1, Relaxed);
        self.by_party[usize::from(party.0)].fetch_sub(1, Relaxed);
    }

    pub(crate) fn is_in_debt(&self) -> bool {
        self.owed.load(Relaxed) > 0
    }

    /// Takes on the duty of giving up one connection, if one is owed.
    pub(crate) fn repay(&self) -> bool {
        self.owed
            .fetch_update(Relaxed, Relaxed, |owed| owed.checked_sub(1))
            .is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_the_limit_only_a_smaller_party_enters() {
        let (crowd, hog, other) = (Crowd::default(), Party(1), Party(2));
        assert!((0..4).all(|_| crowd.enter(hog, 4)));
        assert!(!crowd.enter(hog, 4) && !crowd.is_in_debt());
        for _ in 0..2 {
            assert!(crowd.enter(other, 4) && crowd.repay() && !crowd.repay());
            crowd.leave(hog);
        }
        assert!(!crowd.enter(other, 4) && !crowd.enter(hog, 4));
        assert_eq!(crowd.open(), 4);
    }

    #[test]
    fn an_ipv6_network_is_one_party() {
        let crowd = Crowd::default();
        let party = |text: &str| crowd.party(text.parse().unwrap());
        assert_eq!(party("2001:db8::1"), party("2001:db8::ffff:2"));
        assert!((1..9).any(|n| party(&format!("2001:db8:0:{n}::1")) != party("2001:db8::1")));
    }
}
