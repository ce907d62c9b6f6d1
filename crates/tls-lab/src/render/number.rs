//! Numbers on charts.

use super::{Point, Row};
use crate::results::{Estimate, with_decimals};

/// Writes a round number as briefly as possible, for the ticks of an axis.
pub(super) fn tick(value: f64) -> String {
    let (scaled, suffix) = match value.abs() {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let digits = with_decimals(scaled, 6);
    format!(
        "{}{suffix}",
        digits.trim_end_matches('0').trim_end_matches('.')
    )
}

impl Estimate {
    pub(crate) fn bar(self, label: impl Into<String>) -> Row {
        Row::bar(label, self.mean).interval(self.interval())
    }

    pub(crate) fn at(self, x: f64) -> Point {
        Point {
            x,
            y: self.mean,
            interval: self.interval(),
        }
    }
}
