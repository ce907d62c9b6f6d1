//! The conditions of `--fail-if`.

use std::fmt;
use std::str::FromStr;

use super::values::time_with_unit;
use crate::RunResult;
use crate::result::{Metric, Unit};

type Comparison = fn(&f64, &f64) -> bool;

/// Longer signs come first, since the shorter ones are their prefixes.
const COMPARISONS: [(&str, Comparison); 4] = [
    (">=", f64::ge),
    ("<=", f64::le),
    (">", f64::gt),
    ("<", f64::lt),
];

#[derive(Clone)]
pub(super) struct Threshold {
    text: String,
    condition: Condition,
}

#[derive(Clone)]
enum Condition {
    Invalid,
    Saturated,
    Beyond(Metric, Comparison, f64),
    /// The limit is a ratio of the newer figure to the older.
    Changed(Metric, Comparison, f64),
}

/// How a pair of runs stands to a threshold.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    Passed,
    /// Past the limit, but by less than the runs vary within themselves.
    Inconclusive(String),
    Failed(String),
}

impl Threshold {
    /// Says how `run` fails this threshold, if it does. A figure that was not measured fails.
    pub(super) fn breach(&self, run: &RunResult) -> Option<String> {
        let how = match &self.condition {
            Condition::Invalid => (!run.valid).then(|| "the run is not valid".to_owned()),
            Condition::Saturated => run
                .client
                .saturated
                .then(|| "the client was saturated".to_owned()),
            Condition::Beyond(metric, beyond, limit) => match metric.of(run) {
                None => Some(format!("{} was not measured", metric.name)),
                Some(value) => beyond(&value, limit)
                    .then(|| format!("{} is {}", metric.name, metric.unit.show(Some(value)))),
            },
            Condition::Changed(..) => Some("there is no earlier result".to_owned()),
        };
        Some(format!("{self}: {}", how?))
    }

    /// Judges the change from `before`, or `after` alone if the limit is not a relative one.
    pub(super) fn compare(&self, before: &RunResult, after: &RunResult) -> Finding {
        let Condition::Changed(metric, beyond, limit) = &self.condition else {
            return self.breach(after).map_or(Finding::Passed, Finding::Failed);
        };
        let name = &metric.name;
        let Some((old, new)) = metric.of(before).zip(metric.of(after)) else {
            return Finding::Failed(format!("{self}: {name} was not measured in both runs"));
        };
        if !(before.valid && after.valid) {
            return Finding::Failed(format!(
                "{self}: a run that is not valid cannot be compared"
            ));
        }
        let ratio = if old == new { 1.0 } else { new / old };
        let noise = noise(metric, before, after);
        let factor = 1.0 + noise.unwrap_or(0.0);
        let change = format!("{self}: {name} changed by {:+.1}%", (ratio - 1.0) * 100.0);
        let noise = noise.map_or("are too short to show their spread".to_owned(), |noise| {
            format!("vary by {:.1}% within themselves", noise * 100.0)
        });
        if beyond(&(ratio / factor), limit) && beyond(&(ratio * factor), limit) {
            Finding::Failed(format!("{change}, and the runs {noise}"))
        } else if beyond(&ratio, limit) {
            Finding::Inconclusive(format!(
                "{change}, which is inconclusive, as the runs {noise}; use a quieter machine, or tls-lab compare old=URL new=URL"
            ))
        } else {
            Finding::Passed
        }
    }

    pub(super) fn is_relative(&self) -> bool {
        matches!(self.condition, Condition::Changed(..))
    }

    /// Whether it says how many failed fetches are too many, in place of the usual none.
    pub(super) fn limits_failures(&self) -> bool {
        matches!(&self.condition, Condition::Beyond(metric, ..) if metric.name == "failed" || metric.name == "error_rate")
    }
}

/// The share by which `metric` may differ between two runs by chance: their spreads together.
///
/// A machine's speed drifts, so a run's slices are not independent and their mean is known little
/// better than one of them. Hence a deviation and not a standard error.
pub(super) fn noise(metric: &Metric, before: &RunResult, after: &RunResult) -> Option<f64> {
    let (old, new) = (metric.spread_in(before), metric.spread_in(after));
    Some(old.or(new)?.hypot(new.or(old)?))
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--fail-if '{}'", self.text)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let condition = match text.trim().to_ascii_lowercase().as_str() {
            "invalid" => Condition::Invalid,
            "saturated" => Condition::Saturated,
            _ => {
                let ((name, limit), comparison) = COMPARISONS
                    .into_iter()
                    .find_map(|(sign, comparison)| Some((text.split_once(sign)?, comparison)))
                    .ok_or(
                        "write a condition in quotes, like 'p99>50ms', 'rate<1000' or 'invalid'",
                    )?;
                parse_condition(name, comparison, limit.trim())?
            }
        };
        Ok(Self {
            text: text.to_owned(),
            condition,
        })
    }
}

fn parse_condition(name: &str, comparison: Comparison, limit: &str) -> Result<Condition, String> {
    let metric = Metric::named(name)?;
    let percent = limit.strip_suffix('%');
    if limit.starts_with(['+', '-']) {
        let change = percent.and_then(|percent| percent.trim().parse::<f64>().ok());
        let ratio = change.map(|percent| 1.0 + percent / 100.0);
        let ratio = ratio.filter(|ratio| ratio.is_finite() && *ratio >= 0.0);
        let ratio = ratio.ok_or("write a change like 'server_cpu>+10%' or 'rate<-5%'")?;
        return Ok(Condition::Changed(metric, comparison, ratio));
    }
    let metric = match (percent, metric.unit) {
        (None, _) | (_, Unit::Share) => metric,
        _ if metric.name == "failed" => Metric::named("error_rate")?,
        _ if metric.name == "retried" => Metric::named("retry_rate")?,
        _ => {
            return Err(format!(
                "a change needs its sign; write +{limit} or -{limit}, with loadgen diff"
            ));
        }
    };
    let limit = parse_limit(limit, metric.unit)?;
    Ok(Condition::Beyond(metric, comparison, limit))
}

fn parse_limit(text: &str, unit: Unit) -> Result<f64, String> {
    let number = |digits: &str| {
        digits
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number >= 0.0)
    };
    match unit {
        Unit::Millis => Ok(time_with_unit(text)?.as_secs_f64() * 1e3),
        Unit::Micros => Ok(time_with_unit(text)?.as_secs_f64() * 1e6),
        Unit::Count | Unit::PerSecond => {
            number(text.trim_end_matches("/s")).ok_or_else(|| format!("{text:?} is not a number"))
        }
        Unit::Share => text
            .strip_suffix('%')
            .map_or(number(text), |percent| Some(number(percent)? / 100.0))
            .filter(|share| *share <= 1.0)
            .ok_or_else(|| format!("{text:?} is not a share; write it like 1% or 0.01")),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_change_must_pass_its_limit_by_more_than_the_spread() {
        let run = |cpu: f64, spread: f64| RunResult {
            valid: true,
            server_cpu_us_per_fetch: Some(cpu),
            spread: [("server_cpu".to_owned(), spread)].into(),
            ..RunResult::default()
        };
        let judge = |text: &str, after: &RunResult| {
            let finding = text
                .parse::<Threshold>()
                .unwrap()
                .compare(&run(100.0, 0.03), after);
            format!("{finding:?}")
        };
        for (text, cpu, spread, expected) in [
            ("server_cpu>+10%", 109.0, 0.0, "Passed"),
            ("server_cpu>+10%", 115.0, 0.04, "Inconclusive"),
            ("server_cpu>+10%", 116.0, 0.04, "Failed"),
            ("server_cpu>+10%", 131.0, 0.2, "Inconclusive"),
            ("server_cpu<-10%", 88.0, 0.04, "Inconclusive"),
            ("server_cpu<-10%", 80.0, 0.04, "Failed"),
            ("server_cpu>90us", 100.0, 0.0, "Failed"),
            ("p99>+10%", 100.0, 0.0, "Failed"),
        ] {
            assert!(
                judge(text, &run(cpu, spread)).starts_with(expected),
                "{text} {cpu}"
            );
        }
        let invalid = RunResult {
            valid: false,
            ..run(100.0, 0.0)
        };
        assert!(judge("server_cpu>+10%", &invalid).starts_with("Failed"));
        for text in ["server_cpu>10%", "rate<-5", "rate<-200%", "p99>+inf%"] {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }

    #[test]
    fn conditions_hold_or_not() {
        let mut run = RunResult {
            seconds: 1.0,
            ..RunResult::default()
        };
        (run.fetches.ok, run.fetches.failed) = (98, 2);
        run.first_response_ms.record(Duration::from_millis(60));
        run.conclude();
        let fails = |text: &str| text.parse::<Threshold>().unwrap().breach(&run).is_some();
        for text in [
            "p99>50ms",
            "P99.9 >= 60ms",
            "rate<100",
            "errors>1%",
            "failed>1",
            "server-cpu>1s",
            "total.p50>1s",
        ] {
            assert!(fails(text), "{text}");
        }
        for text in [
            "p99>60ms",
            "first-response-p50>0.1s",
            "rate<98/s",
            "error_rate>0.02",
            "invalid",
            "saturated",
        ] {
            assert!(!fails(text), "{text}");
        }
        for text in ["p99", "p99>50", "p98>1ms", "rate<nan", "reuse<66", ">1"] {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }
}
