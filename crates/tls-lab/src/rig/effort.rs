//! The flags that say how long to measure.

use std::time::Duration;

use tool_support::parse_duration;

use crate::results::Settings;

/// A run that stops when its intervals look narrow must not stop on a lucky start.
pub(crate) const ROUNDS_BEFORE_STOPPING: usize = 24;
/// Two turns.
pub(crate) const SHORT_ROUND: f64 = 0.04;
const USUAL_TIME_LIMIT: f64 = 600.0;

#[derive(clap::Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "How long to measure")]
pub(crate) struct Effort {
    /// Go on until each change is known to within this many points, from 0.1% to 50%
    #[arg(long, value_name = "PERCENT", value_parser = parse_precision)]
    pub(crate) precision: Option<f64>,
    /// Start no round that would end after this time, up to 1d, once two are done
    #[arg(long, value_name = "TIME", value_parser = parse_time_limit)]
    pub(crate) time_limit: Option<Duration>,
    /// Take this many rounds, from 2 to 100; with --precision, at least this many
    #[arg(long, value_name = "N", value_parser = parse_repeats)]
    pub(crate) repeats: Option<usize>,
    /// The time that each thing measured gets in a round, from 1ms to 10m
    #[arg(long, value_name = "TIME", value_parser = parse_slice)]
    pub(crate) seconds: Option<Duration>,
}

impl Effort {
    /// The settings, given the command's defaults.
    pub(crate) fn or(self, repeats: usize, seconds: f64) -> Settings {
        let usual_limit = self.precision.map(|_| USUAL_TIME_LIMIT);
        let usual_rounds = self.precision.map_or(repeats, |_| ROUNDS_BEFORE_STOPPING);
        Settings {
            repeats: self.repeats.unwrap_or(usual_rounds),
            seconds: self.seconds.map_or(seconds, |time| time.as_secs_f64()),
            repeats_given: self.repeats.is_some(),
            seconds_given: self.seconds.is_some(),
            precision: self.precision,
            time_limit: self
                .time_limit
                .map(|time| time.as_secs_f64())
                .or(usual_limit),
            ..Settings::default()
        }
    }
}

fn parse_repeats(text: &str) -> Result<usize, String> {
    let repeats = text.trim().parse().ok().filter(|n| (2..=100).contains(n));
    repeats.ok_or_else(|| "give from 2 to 100 repeats".into())
}

fn parse_slice(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(600);
    let time = Some(parse_duration(text)?).filter(|time| allowed.contains(time));
    time.ok_or_else(|| "give a time from 1ms to 10m".into())
}

fn parse_time_limit(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(24 * 3600);
    let time = Some(parse_duration(text)?).filter(|time| allowed.contains(time));
    time.ok_or_else(|| "give a time from 1s to 1d".into())
}

fn parse_precision(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_start_matches('±').trim_end_matches('%');
    let percent = number
        .trim()
        .parse()
        .ok()
        .filter(|n: &f64| (0.1..=50.0).contains(n));
    percent
        .map(|percent| percent / 100.0)
        .ok_or_else(|| "give from 0.1% to 50%, such as 2%".into())
}
