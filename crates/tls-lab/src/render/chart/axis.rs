//! Round ticks, and where a value falls between them.

use crate::results::with_decimals;

/// As many as fit side by side on a phone.
const MOST_STEPS: f64 = 5.0;

pub(super) struct Axis {
    logarithmic: bool,
    low: f64,
    high: f64,
}

impl Axis {
    /// An axis that covers `values`. A linear one starts at zero.
    pub(super) fn covering(values: impl Iterator<Item = f64>, logarithmic: bool) -> Self {
        let (least, most) = values
            .filter(|value| (1e-12..1e18).contains(value))
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((1.0, 1.0));
        let (low, high) = if logarithmic {
            let low = least.log10().floor();
            (low, most.log10().ceil().max(low + 1.0))
        } else {
            let step = round_step(most);
            (0.0, (most / step).ceil() * step)
        };
        Self {
            logarithmic,
            low,
            high,
        }
    }

    /// The place of `value`, from 0 to 100.
    pub(super) fn percent(&self, value: f64) -> f64 {
        let place = if self.logarithmic {
            value.log10()
        } else {
            value
        };
        let percent = 100.0 * (place - self.low) / (self.high - self.low);
        if percent.is_nan() {
            0.0
        } else {
            percent.clamp(0.0, 100.0)
        }
    }

    pub(super) fn ticks(&self) -> Vec<f64> {
        let span = self.high - self.low;
        let step = if self.logarithmic {
            (span / (MOST_STEPS + 1.0)).ceil()
        } else {
            round_step(span)
        };
        let steps = (span / step + 1e-9).floor() as u32;
        (0..=steps)
            .map(|index| self.low + f64::from(index) * step)
            .map(|place| {
                if self.logarithmic {
                    10f64.powf(place)
                } else {
                    place
                }
            })
            .collect()
    }

    pub(super) fn label(&self, name: &str) -> String {
        let scale = if self.logarithmic { " (log scale)" } else { "" };
        format!("{name}{scale}")
    }
}

/// Writes a round number as briefly as possible.
pub(super) fn tick(value: f64) -> String {
    let (scaled, suffix) = match value.abs() {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let digits = with_decimals(scaled, 6);
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    format!("{digits}{suffix}")
}

fn round_step(span: f64) -> f64 {
    let least = span / MOST_STEPS * (1.0 - 1e-9);
    let decade = 10f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * decade);
    steps.find(|step| *step >= least).unwrap_or(10.0 * decade)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        let ticks = |values: &[f64], logarithmic| -> Vec<String> {
            let axis = Axis::covering(values.iter().copied(), logarithmic);
            axis.ticks().into_iter().map(tick).collect()
        };
        assert_eq!(ticks(&[7300.0], false), ["0", "2k", "4k", "6k", "8k"]);
        assert_eq!(ticks(&[100.0], false), ["0", "20", "40", "60", "80", "100"]);
        assert_eq!(ticks(&[0.3, 42.0], true), ["0.1", "1", "10", "100"]);
    }
}
