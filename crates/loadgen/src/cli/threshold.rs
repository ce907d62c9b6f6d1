//! The conditions of `--fail-if`.

use std::str::FromStr;

use super::metric::{Metric, Unit};
use super::values::time_with_unit;
use crate::RunResult;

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
        };
        Some(format!("--fail-if '{}': {}", self.text, how?))
    }

    /// Whether it says how many failed fetches are too many, in place of the usual none.
    pub(super) fn limits_failures(&self) -> bool {
        matches!(&self.condition, Condition::Beyond(metric, ..) if metric.name == "failed" || metric.name == "error_rate")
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
                let share_of_errors =
                    limit.trim().ends_with('%') && Metric::named(name)?.name == "failed";
                let metric = Metric::named(if share_of_errors { "error_rate" } else { name })?;
                let limit = parse_limit(limit.trim(), metric.unit)?;
                Condition::Beyond(metric, comparison, limit)
            }
        };
        Ok(Self {
            text: text.to_owned(),
            condition,
        })
    }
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
