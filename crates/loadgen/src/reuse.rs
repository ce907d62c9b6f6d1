//! The share of connections that resume, and the schedule that holds it.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The share of connections that resume a session, as an exact fraction.
///
/// It parses from `0.66`, `66%`, `2/3`, `cart` (2/3) or `bank` (7/8).
#[derive(Clone, Copy, Debug)]
pub struct Reuse {
    resumed: u64,
    of: u64,
}

impl Reuse {
    /// Every handshake is a full one.
    pub const NONE: Self = Self { resumed: 0, of: 1 };

    /// `resumed` connections in every `of`.
    pub fn new(resumed: u64, of: u64) -> Result<Self, Error> {
        if of == 0 || resumed > of {
            return Err(Error::new(
                "reuse is a share of connections, from 0 to 1; write it like 0.66, 66% or 2/3",
            ));
        }
        Ok(Self { resumed, of })
    }

    /// The share, from 0 to 1.
    pub fn share(self) -> f64 {
        self.resumed as f64 / self.of as f64
    }

    /// The fewest connections of which an exact number resume: 3 for 2/3, and 50 for 0.66.
    pub fn period(self) -> u64 {
        let (mut divisor, mut rest) = (self.of, self.resumed);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self.of / divisor
    }

    /// Whether a virtual client's next connection is due to resume.
    ///
    /// The client stays within one connection of the ratio. Where that leaves a choice, it goes
    /// to keep `all` clients together on the ratio, so that their roundings do not add up.
    pub(crate) fn is_due(self, client: ReuseCount, all: ReuseCount) -> bool {
        let of = u128::from(self.of);
        let owed = |count: ReuseCount| u128::from(count.connections + 1) * u128::from(self.resumed);
        let behind = |count: ReuseCount| u128::from(count.resumptions) < owed(count) / of;
        let has_room = u128::from(client.resumptions) < owed(client).div_ceil(of);
        behind(client) || (has_room && behind(all))
    }
}

impl PartialEq for Reuse {
    fn eq(&self, other: &Self) -> bool {
        u128::from(self.resumed) * u128::from(other.of)
            == u128::from(other.resumed) * u128::from(self.of)
    }
}

impl Eq for Reuse {}

impl FromStr for Reuse {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim().to_ascii_lowercase();
        let fraction = if let Some((resumed, of)) = text.split_once('/') {
            resumed.trim().parse().ok().zip(of.trim().parse().ok())
        } else if let Some(percent) = text.strip_suffix('%') {
            decimal(percent.trim()).map(|(digits, scale)| (digits, scale * 100))
        } else {
            match text.as_str() {
                "cart" => Some((2, 3)),
                "bank" => Some((7, 8)),
                number => decimal(number),
            }
        };
        let (resumed, of) = fraction.ok_or_else(|| {
            Error::new("reuse is a share from 0 to 1; write it like 0.66, 66%, 2/3, cart or bank")
        })?;
        Self::new(resumed, of)
    }
}

impl fmt::Display for Reuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resumed, self.of)
    }
}

/// Connections started, and how many of them were meant to resume.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ReuseCount {
    connections: u64,
    resumptions: u64,
}

impl ReuseCount {
    pub(crate) fn after(self, resuming: bool) -> Self {
        Self {
            connections: self.connections + 1,
            resumptions: self.resumptions + u64::from(resuming),
        }
    }
}

/// `0.66` as 66 and 100. Places past the sixteenth are dropped.
fn decimal(text: &str) -> Option<(u64, u64)> {
    let (whole, places) = text.split_once('.').unwrap_or((text, ""));
    if !places.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let places = &places[..places.len().min(16)];
    Some((
        format!("{whole}{places}").parse().ok()?,
        10u64.pow(places.len() as u32),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        for (text, resumed, of) in [
            ("0.66", 33, 50),
            ("66%", 33, 50),
            ("CART", 2, 3),
            ("87.5 %", 7, 8),
            ("bank", 7, 8),
            (".5", 1, 2),
            ("1", 1, 1),
            ("2/3", 2, 3),
        ] {
            assert_eq!(
                text.parse::<Reuse>().unwrap(),
                Reuse::new(resumed, of).unwrap()
            );
        }
        let period = |text: &str| text.parse::<Reuse>().unwrap().period();
        assert_eq!(["0", "1", "cart", "0.66"].map(period), [1, 1, 3, 50]);
        for text in [
            "1.5", "66", "101%", "-0.1", "3/2", "0/0", "nan", "", ".", "0.é",
        ] {
            assert!(text.parse::<Reuse>().is_err(), "{text}");
        }
    }

    #[test]
    fn every_client_stays_within_one_connection() {
        let mut random = fastrand::Rng::with_seed(2);
        for text in ["0", "0.01", "0.5", "0.66", "2/3", "7/8", "1"] {
            for clients in [1, 7, 1000] {
                let reuse: Reuse = text.parse().unwrap();
                let mut counts = vec![ReuseCount::default(); clients];
                let mut all = ReuseCount::default();
                let error = |count: ReuseCount| {
                    (count.resumptions as f64 - reuse.share() * count.connections as f64).abs()
                };
                for _ in 0..30_000 {
                    let client = &mut counts[random.usize(..clients)];
                    let resuming = client.connections > 0 && reuse.is_due(*client, all);
                    (*client, all) = (client.after(resuming), all.after(resuming));
                    assert!(error(*client) <= 1.0, "{text}: {client:?}");
                }
                assert!(
                    text == "1" || error(all) <= 1.0 + clients as f64 / 20.0,
                    "{text}: {all:?}"
                );
            }
        }
    }
}
