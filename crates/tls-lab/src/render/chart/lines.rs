//! Draws lines with their points and error bars.

use super::axis::{Axis, tick};
use super::colour::Ink;
use super::svg::Drawing;
use super::{Chart, Line, Point};
use crate::results::figure;

const TOP: f64 = 30.0;
const BOTTOM: f64 = 240.0;

pub(super) fn draw(chart: &Chart, x_name: &str, lines: &[Line]) -> Drawing {
    let points = || lines.iter().flat_map(|line| &line.points);
    let axes = Axes {
        x: Axis::covering(points().map(|point| point.x), false),
        y: Axis::covering(chart.values().into_iter(), chart.logarithmic),
    };
    let mut out = Drawing {
        left: 42.0,
        right: 16.0,
        height: BOTTOM + 42.0,
        ..Drawing::default()
    };
    axes.draw(&mut out, x_name, &chart.value_axis);
    for line in lines {
        axes.draw_line(&mut out, line, &line.series.ink(&chart.legend()));
    }
    out
}

struct Axes {
    x: Axis,
    y: Axis,
}

impl Axes {
    fn draw(&self, out: &mut Drawing, x_name: &str, y_name: &str) {
        out.text("quiet", (0.0, 14.0), -out.left, &self.y.label(y_name));
        for value in self.y.ticks() {
            let y = self.height_of(value);
            out.line("grid", (0.0, y), (100.0, y));
            out.text("quiet end", (0.0, y + 4.0), -8.0, &tick(value));
        }
        for value in self.x.ticks() {
            let x = self.x.percent(value);
            out.line("grid", (x, TOP), (x, BOTTOM));
            out.text("quiet middle", (x, BOTTOM + 18.0), 0.0, &tick(value));
        }
        out.line("axis", (0.0, BOTTOM), (100.0, BOTTOM));
        out.text(
            "quiet middle",
            (50.0, BOTTOM + 36.0),
            -12.0,
            &self.x.label(x_name),
        );
    }

    fn draw_line(&self, out: &mut Drawing, line: &Line, ink: &Ink) {
        let place = |point: &Point| (self.x.percent(point.x), self.height_of(point.y));
        let (class, name) = (&ink.class, &line.series.name);
        if line.joined {
            // The segments of a model are short, so leaving out every other one dashes it.
            let stride = if line.marked { 1 } else { 2 };
            for pair in line.points.windows(2).step_by(stride) {
                out.line(&format!("trace {class}"), place(&pair[0]), place(&pair[1]));
            }
        }
        for point in line.points.iter().filter(|_| line.marked) {
            let (x, y) = place(point);
            if let Some((low, high)) = point.interval {
                let (from, to) = ((x, self.height_of(low)), (x, self.height_of(high)));
                out.line(&format!("spread {class}"), from, to);
            }
            let tip = format!("{name}: {} at {}", figure(point.y), figure(point.x));
            out.marker(ink, (x, y), &tip);
        }
    }

    fn height_of(&self, value: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * self.y.percent(value) / 100.0
    }
}
