//! One process's part of a run that several share.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_SHARDS: u32 = 10_000;

/// Part `I` of `N`. Launchers count from 0 and people from 1; both work, since `N/N` is the
/// same shard as `0/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Part `index` of `count`, which is 10,000 at most.
    pub(crate) fn new(index: u32, count: u32) -> Result<Self, Error> {
        if !(1..=MAX_SHARDS).contains(&count) || index > count {
            return Err(Error::new(format!(
                "there is no shard {index}/{count}; in I/N, N is from 1 to {MAX_SHARDS} and I is at most N"
            )));
        }
        Ok(Self { index, count })
    }

    /// The number that the launcher or the user gave it.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many shards the run has.
    pub fn count(self) -> u32 {
        self.count
    }

    pub(crate) fn position(self) -> u32 {
        self.index % self.count
    }

    /// This shard's part of `total`. The parts add up to it exactly.
    pub(crate) fn part_of(self, total: u64) -> u64 {
        split(total, self.position().into(), self.count.into())
    }

    /// The shards that `present` lacks, counted from 0 or from 1 as it is.
    pub(crate) fn missing(present: &[Self]) -> Vec<String> {
        let count = present.first().map_or(0, |shard| shard.count);
        let uses = |index| present.iter().any(|shard| shard.index == index);
        let positions: BTreeSet<u32> = present.iter().map(|shard| shard.position()).collect();
        let name = |position| match position {
            0 if !uses(0) => format!("0/{count} (or {count}/{count}, if you count from 1)"),
            _ => format!("{position}/{count}"),
        };
        (0..count)
            .filter(|position| !positions.contains(position))
            .map(name)
            .collect()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (index, count) = text
            .split_once('/')
            .and_then(|(index, count)| {
                Some((index.trim().parse().ok()?, count.trim().parse().ok()?))
            })
            .ok_or_else(|| Error::new(format!("{text:?} is not a shard; write it like 0/4")))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

/// How many of `total` things go to `position` when they are dealt out to `parts` in turn.
pub(crate) fn split(total: u64, position: u64, parts: u64) -> u64 {
    total / parts + u64::from(position < total % parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_from_either_base() {
        for indices in [0..3, 1..4] {
            let shards: Vec<Shard> = indices.map(|index| Shard::new(index, 3).unwrap()).collect();
            assert_eq!(
                shards.iter().map(|shard| shard.part_of(100)).sum::<u64>(),
                100
            );
            assert!(Shard::missing(&shards).is_empty());
        }
        assert_eq!(Shard::missing(&["0/3".parse().unwrap()]), ["1/3", "2/3"]);
        for text in ["4/3", "0/0", "1", "-1/2", "1/99999"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
