//! Draws bars, stacks and boxes. They lie on their side, so that long names fit on a phone.

use super::axis::Axis;
use super::chart::{Chart, Row, Shape};
use super::figure;
use super::number::tick;
use super::svg::{Drawing, text_width};

const BAR: f64 = 14.0;
const GAP: f64 = 5.0;
const TEXT_LINE: f64 = 17.0;
/// Wider labels go above their bars, not beside them.
const WIDEST_MARGIN: f64 = 125.0;

pub(super) fn draw(chart: &Chart, rows: &[Row]) -> Drawing {
    let values = rows.iter().flat_map(|row| [row.start(), row.end()]);
    let axis = Axis::covering(values, chart.logarithmic);
    let widest = |text: fn(&Row) -> String| {
        let widths = rows.iter().map(|row| text_width(&text(row)));
        widths.fold(0.0, f64::max) + 8.0
    };
    let label_width = widest(|row| row.label.clone());
    let beside = label_width <= WIDEST_MARGIN;
    let mut out = Drawing {
        left: if beside { label_width } else { 6.0 },
        right: widest(|row| figure(row.value())),
        ..Drawing::default()
    };
    let mut group = "";
    for row in rows {
        if row.group != group {
            group = &row.group;
            out.height += TEXT_LINE + 8.0;
            out.text("strong", (0.0, out.height - 6.0), -out.left, group);
        }
        if beside {
            out.text("end", (0.0, out.height + BAR - 3.0), -6.0, &row.label);
        } else {
            out.height += TEXT_LINE;
            out.text("", (0.0, out.height - 5.0), 0.0, &row.label);
        }
        draw_row(&mut out, chart, &axis, row);
        out.height += BAR + GAP;
    }
    draw_axis(&mut out, &axis, &chart.value_axis);
    out
}

fn draw_row(out: &mut Drawing, chart: &Chart, axis: &Axis, row: &Row) {
    let (top, middle, bottom) = (out.height, out.height + BAR / 2.0, out.height + BAR);
    let x = |value| axis.percent(value);
    let colour = chart.colour_of(&row.series);
    let tip = format!("{}: {}", row.label, figure(row.value()));
    for value in axis.ticks() {
        out.line(
            "grid",
            (x(value), top - 2.0),
            (x(value), bottom + GAP - 2.0),
        );
    }
    match &row.shape {
        Shape::Bar(value) if chart.logarithmic => out.marker(colour, (x(*value), middle), &tip),
        Shape::Bar(value) => out.rectangle(colour, (0.0, top), (x(*value), bottom), &tip),
        Shape::Stack(parts) => {
            let mut sum = 0.0;
            for (name, value) in parts {
                let (from, to) = ((x(sum), top), (x(sum + value), bottom));
                let tip = format!("{name}: {}", figure(*value));
                out.rectangle(chart.colour_of(name), from, to, &tip);
                sum += value;
            }
        }
        Shape::Box(percentiles) => {
            let [p10, p25, p50, p75, p90] = percentiles.map(x);
            let tip = format!(
                "10, 25, 50, 75, 90%: {}",
                percentiles.map(figure).join("; ")
            );
            draw_whisker(out, p10, p90, middle);
            out.rectangle(colour, (p25, top), (p75, bottom), &tip);
            out.line("median", (p50, top - 1.0), (p50, bottom + 1.0));
        }
    }
    if let Some((low, high)) = row.interval {
        draw_whisker(out, x(low), x(high), middle);
    }
    let shift = if chart.logarithmic { 8.0 } else { 5.0 };
    out.text(
        "",
        (x(row.end()), bottom - 3.0),
        shift,
        &figure(row.value()),
    );
}

fn draw_whisker(out: &mut Drawing, low: f64, high: f64, y: f64) {
    out.line("error", (low, y), (high, y));
    for x in [low, high] {
        out.line("error", (x, y - 3.5), (x, y + 3.5));
    }
}

fn draw_axis(out: &mut Drawing, axis: &Axis, name: &str) {
    let y = out.height;
    out.line("axis", (0.0, y), (100.0, y));
    for value in axis.ticks() {
        out.text(
            "quiet middle",
            (axis.percent(value), y + 15.0),
            0.0,
            &tick(value),
        );
    }
    let to_centre = (out.right - out.left) / 2.0;
    out.text(
        "quiet middle",
        (50.0, y + 33.0),
        to_centre,
        &axis.label(name),
    );
    out.height += 40.0;
}
