//! `--fail-if`: limits on a paired change.

use std::fmt;
use std::str::FromStr;

use super::view::{Pair, View};
use crate::results::{Estimate, Metric, listed};

const METRICS: [(&str, Metric); 6] = [
    ("server_cpu", Metric::ServerCpu),
    ("client_cpu", Metric::ClientCpu),
    ("rate", Metric::Rate),
    ("first_response", Metric::FirstResponse),
    ("last_byte", Metric::LastByte),
    ("handshake_bytes", Metric::HandshakeReceived),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    name: &'static str,
    metric: Metric,
    is_upper: bool,
    percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Broken,
    /// A limit that could not be checked is not kept.
    Unmeasured,
    /// The change is not known to be past the limit, nor to be within it.
    Open,
    Kept,
}

impl Verdict {
    pub(super) fn fails(self) -> bool {
        self <= Self::Unmeasured
    }
}

impl Limit {
    fn judge(self, ratio: Estimate) -> Verdict {
        let limit = 1.0 + self.percent / 100.0;
        let is_past = (ratio.mean > limit) == self.is_upper && ratio.mean != limit;
        match ratio.exceeds(limit) {
            _ if !ratio.is_measured() => Verdict::Unmeasured,
            Some(_) if is_past => Verdict::Broken,
            Some(_) => Verdict::Kept,
            // Noise must not excuse a change that is surely real and most likely too large.
            None if is_past && ratio.exceeds(1.0) == Some(self.is_upper) => Verdict::Broken,
            None if ratio.margin() == Some(0.0) => Verdict::Kept,
            None => Verdict::Open,
        }
    }
}

impl<'a> View<'a> {
    /// The verdict on each limit and pair, the worst first, with a sentence.
    pub(super) fn verdicts(&self) -> Vec<(Verdict, String)> {
        if !self.comparison.fail_if.is_empty() && self.baseline != self.comparison.baseline {
            let name = self.name(&self.comparison.baseline);
            return vec![(
                Verdict::Unmeasured,
                format!("The baseline, {name}, was not measured, so no limit could be checked."),
            )];
        }
        let verdict = |(limit, pair): (Limit, Pair<'_>)| {
            let ratio = pair.ratio(self.results);
            let name = match self.comparison.workloads.len() {
                1 => self.name(pair.choice),
                _ => pair.to,
            };
            let (verdict, change) = (limit.judge(ratio), ratio.change());
            let sentence = match verdict {
                Verdict::Broken => {
                    format!("{name} breaks the limit {limit}: the change is {change}.")
                }
                Verdict::Unmeasured => {
                    format!("{name} cannot be held to {limit}, since that was not measured.")
                }
                Verdict::Open => format!(
                    "{name} is inconclusive against {limit}: the change is {change}. A longer run would settle it."
                ),
                Verdict::Kept => {
                    format!("{name} is within the limit {limit}: the change is {change}.")
                }
            };
            (verdict, sentence)
        };
        let mut verdicts: Vec<_> = self.limited().map(verdict).collect();
        verdicts.sort_by_key(|(verdict, _)| *verdict);
        verdicts
    }

    /// The cells of each change whose interval still holds its limit.
    pub(super) fn undecided(&self) -> impl Iterator<Item = Vec<String>> {
        let is_open = |(limit, pair): &(Limit, Pair<'_>)| {
            let ratio = pair.ratio(self.results);
            ratio.margin() > Some(0.0) && ratio.exceeds(1.0 + limit.percent / 100.0).is_none()
        };
        self.limited().filter(is_open).map(|(_, pair)| pair.cells())
    }

    fn limited(&self) -> impl Iterator<Item = (Limit, Pair<'a>)> {
        let limits = self
            .comparison
            .fail_if
            .iter()
            .filter_map(|text| text.parse().ok());
        limits.flat_map(|limit: Limit| {
            let pairs = self
                .pairs()
                .into_iter()
                .filter(move |pair| pair.metric == limit.metric);
            pairs.map(move |pair| (limit, pair))
        })
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage =
            || String::from("write a change in percent, such as 'server_cpu>+10%' or 'rate<-5%'");
        let (name, change) = text.split_once(['>', '<']).ok_or_else(usage)?;
        let percent = change
            .trim()
            .strip_suffix('%')
            .and_then(|number| number.trim().parse().ok());
        let percent = percent
            .filter(|percent: &f64| (-100.0..=1e6).contains(percent))
            .ok_or_else(usage)?;
        let name = name.trim().to_lowercase().replace('-', "_");
        let known = METRICS
            .into_iter()
            .find(|(short, metric)| [*short, metric.name()].contains(&name.as_str()));
        let (name, metric) = known
            .ok_or_else(|| format!("the metrics are {}", listed(METRICS.map(|(name, _)| name))))?;
        let is_upper = text.contains('>');
        // "Less than 10%" would fail two servers that are alike.
        if !is_upper && percent > 0.0 && !change.contains('+') {
            return Err(format!("a fall is written '{name}<-{percent}%'"));
        }
        Ok(Self {
            name,
            metric,
            is_upper,
            percent,
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{:+}%",
            self.name,
            if self.is_upper { '>' } else { '<' },
            self.percent
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Broken, Kept, Open, Unmeasured};
    use super::*;

    #[test]
    fn a_limit_allows_for_noise_but_is_not_hidden_by_it() {
        let judge = |limit: &str, mean, margin| {
            limit
                .parse::<Limit>()
                .unwrap()
                .judge(Estimate::around(mean, margin))
        };
        let cases = [
            (1.2, 0.02),
            (1.12, 0.05),
            (1.12, 0.2),
            (1.08, 0.05),
            (1.0, 0.02),
            (f64::NAN, 0.0),
        ];
        let verdicts = cases.map(|(mean, margin)| judge("Server-CPU > 10%", mean, margin));
        assert_eq!(verdicts, [Broken, Broken, Open, Open, Kept, Unmeasured]);
        assert_eq!(
            [0.8, 1.2].map(|mean| judge("rate<-5%", mean, 0.02)),
            [Broken, Kept]
        );
        for text in ["server_cpu>1ms", "cpu>+1%", "rate<5%", "rate", "rate>nan%"] {
            assert!(text.parse::<Limit>().is_err(), "{text}");
        }
    }
}
