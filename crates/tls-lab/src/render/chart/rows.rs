//! Draws bars, stacks, boxes and spans. They lie on their side, so that long names fit on a phone.

use super::axis::{Axis, tick};
use super::svg::{Drawing, Width, text_width};
use super::{Chart, Row, Shape};
use crate::render::text::wrap;
use crate::results::figure;

const BAR: f64 = 14.0;
const GAP: f64 = 5.0;
const TEXT_LINE: f64 = 16.0;

pub(super) fn draw(chart: &Chart, rows: &[Row], width: Width) -> Drawing {
    let axis = Axis::covering(chart.values().into_iter(), chart.logarithmic);
    // The pixels that may go to text beside the bars, and the characters that fit on a line.
    let (margins, line) = match width {
        Width::Narrow => (170.0, 42),
        Width::Wide => (400.0, 80),
    };
    let labels = rows.iter().map(|row| text_width(&row.label));
    let label_width = labels.fold(0.0, f64::max) + 8.0;
    // A caption after a short bar needs less of the margin.
    let overhang = |row: &Row| text_width(&row.caption()) - (100.0 - axis.percent(row.end()));
    let right = rows.iter().map(overhang).fold(8.0, f64::max) + 8.0;
    let beside = label_width + right <= margins;
    let mut out = Drawing {
        left: if beside { label_width } else { 6.0 },
        right,
        ..Drawing::default()
    };
    for group in rows.chunk_by(|a, b| a.group == b.group) {
        if !group[0].group.is_empty() {
            out.height += 7.0;
            write_above(&mut out, "strong", &group[0].group, line);
            out.height += 2.0;
        }
        let baseline = group.iter().find(|row| row.is_baseline).map(Row::value);
        for row in group {
            if beside {
                out.text("end", (0.0, out.height + BAR - 3.0), -6.0, &row.label);
            } else {
                write_above(&mut out, "", &row.label, line);
            }
            draw_row(&mut out, chart, &axis, row, baseline);
            out.height += BAR + GAP;
        }
    }
    draw_axis(&mut out, &axis, &chart.value_axis, line);
    out
}

fn write_above(out: &mut Drawing, class: &str, text: &str, characters: usize) {
    for line in wrap(text, characters) {
        out.height += TEXT_LINE;
        out.text(class, (0.0, out.height - 5.0), -out.left, &line);
    }
}

fn draw_row(out: &mut Drawing, chart: &Chart, axis: &Axis, row: &Row, baseline: Option<f64>) {
    let (top, middle, bottom) = (out.height, out.height + BAR / 2.0, out.height + BAR);
    let x = |value| axis.percent(value);
    let legend = chart.legend();
    let ink = row.series.ink(&legend);
    let tip = format!("{}: {}", row.label, row.caption());
    let rule = |out: &mut Drawing, class, value| {
        out.line(class, (x(value), top - 2.0), (x(value), bottom + GAP - 2.0));
    };
    for value in axis.ticks() {
        rule(out, "grid", value);
    }
    match &row.shape {
        Shape::Bar(value) if chart.logarithmic => out.marker(&ink, (x(*value), middle), &tip),
        Shape::Bar(value) => out.rectangle(&ink, (0.0, top), (x(*value), bottom), &tip),
        Shape::Span(from, to) => {
            // What takes no time still has to be seen.
            let end = x(*to).max(x(*from) + 0.5);
            out.rectangle(&ink, (x(*from), top), (end, bottom), &tip);
        }
        Shape::Stack(parts) => {
            let mut sum = 0.0;
            for (series, value) in parts {
                let (from, to) = ((x(sum), top), (x(sum + value), bottom));
                let tip = format!("{}: {}", series.name, figure(*value));
                out.rectangle(&series.ink(&legend), from, to, &tip);
                sum += value;
            }
        }
        Shape::Box(percentiles) => {
            let [p10, p25, p50, p75, p90] = percentiles.map(x);
            let all = percentiles.map(figure).join("; ");
            draw_whisker(out, p10, p90, middle);
            let tip = format!("10, 25, 50, 75, 90%: {all}");
            out.rectangle(&ink, (p25, top), (p75, bottom), &tip);
            out.line("median", (p50, top - 1.0), (p50, bottom + 1.0));
        }
    }
    if let Some(value) = baseline {
        rule(out, "baseline", value);
    }
    if let Some((low, high)) = row.interval {
        draw_whisker(out, x(low), x(high), middle);
    }
    let shift = if chart.logarithmic { 8.0 } else { 5.0 };
    let place = (x(row.end()), bottom - 3.0);
    out.text("figure", place, shift, &row.caption());
}

fn draw_whisker(out: &mut Drawing, low: f64, high: f64, y: f64) {
    out.line("error", (low, y), (high, y));
    for x in [low, high] {
        out.line("error", (x, y - 3.5), (x, y + 3.5));
    }
}

fn draw_axis(out: &mut Drawing, axis: &Axis, name: &str, characters: usize) {
    let y = out.height;
    out.line("axis", (0.0, y), (100.0, y));
    for value in axis.ticks() {
        let place = (axis.percent(value), y + 15.0);
        out.text("quiet middle", place, 0.0, &tick(value));
    }
    out.height += 17.0;
    let to_centre = (out.right - out.left) / 2.0;
    for line in wrap(&axis.label(name), characters) {
        out.height += TEXT_LINE;
        out.text("quiet middle", (50.0, out.height), to_centre, &line);
    }
    out.height += 7.0;
}
