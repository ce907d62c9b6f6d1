//! SVG drawing. Horizontal places are percentages and text has a fixed size, so a chart takes the
//! width of its page without shrinking its labels.

use std::fmt::Write;

use tool_support::escape_html;

use super::chart::{Chart, Plot};
use super::{lines, rows};

pub(super) const CHART_STYLE: &str = include_str!("chart.css");
const COLOURS: usize = 8;

/// A drawing, and the room that its labels need on each side.
#[derive(Default)]
pub(super) struct Drawing {
    pub(super) body: String,
    pub(super) height: f64,
    pub(super) left: f64,
    pub(super) right: f64,
}

/// A horizontal place in percent and a vertical one in pixels.
pub(super) type Place = (f64, f64);

impl Chart {
    /// The chart as a file of its own. It paints its background, so it reads on any page.
    pub(crate) fn to_svg(&self) -> String {
        const WIDTH: f64 = 720.0;
        const MARGIN: f64 = 20.0;
        let drawing = self.draw();
        let mut legend = String::new();
        let mut x = MARGIN;
        for (index, name) in self.legend().into_iter().enumerate() {
            let _ = write!(
                legend,
                r#"<g transform="translate({},52)">{}<text x="11" y="4">{}</text></g>"#,
                x + 5.0,
                marker(index),
                escape_html(name)
            );
            x += 32.0 + text_width(name);
        }
        let height = drawing.height + 80.0;
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<title>{title}</title><style>{CHART_STYLE}</style>
<rect class="paper" width="100%" height="100%" rx="8"/>
<text class="title" x="{MARGIN}" y="30">{title}</text>{legend}
<svg x="{x}" y="68" width="{width}" height="{inner}" overflow="visible">{body}</svg>
</svg>
"#,
            title = escape_html(&self.title),
            x = MARGIN + drawing.left,
            width = WIDTH - 2.0 * MARGIN - drawing.left - drawing.right,
            inner = drawing.height,
            body = drawing.body,
        )
    }

    pub(super) fn to_html(&self) -> String {
        let drawing = self.draw();
        let title = escape_html(&self.title);
        let mut out = format!(r#"<figure><figcaption>{title}</figcaption><div class="legend">"#);
        for (index, name) in self.legend().into_iter().enumerate() {
            let _ = write!(
                out,
                r#"<span><svg class="chart" viewBox="-6 -6 12 12" width="12" height="12" aria-hidden="true">{}</svg>{}</span>"#,
                marker(index),
                escape_html(name)
            );
        }
        let _ = write!(
            out,
            r#"</div><div style="padding:0 {}px 0 {}px"><svg class="chart" role="img" aria-label="{title}" width="100%" height="{}">{}</svg></div></figure>"#,
            drawing.right, drawing.left, drawing.height, drawing.body
        );
        out
    }

    fn draw(&self) -> Drawing {
        match &self.plot {
            Plot::Rows(rows) => rows::draw(self, rows),
            Plot::Lines { x_axis, lines } => lines::draw(self, x_axis, lines),
        }
    }
}

impl Drawing {
    pub(super) fn line(&mut self, class: &str, from: Place, to: Place) {
        let _ = write!(
            self.body,
            r#"<line class="{class}" x1="{:.2}%" y1="{:.1}" x2="{:.2}%" y2="{:.1}"/>"#,
            from.0, from.1, to.0, to.1
        );
    }

    pub(super) fn rectangle(&mut self, colour: usize, from: Place, to: Place, tip: &str) {
        let _ = write!(
            self.body,
            r#"<rect class="{}" x="{:.2}%" y="{:.1}" width="{:.2}%" height="{:.1}"><title>{}</title></rect>"#,
            colour_class(colour),
            from.0,
            from.1,
            (to.0 - from.0).max(0.0),
            to.1 - from.1,
            escape_html(tip)
        );
    }

    /// Writes `text` on the baseline at `at`, moved right by `shift` pixels.
    pub(super) fn text(&mut self, class: &str, at: Place, shift: f64, text: &str) {
        let _ = write!(
            self.body,
            r#"<text class="{class}" x="{:.2}%" y="{:.1}" dx="{shift}">{}</text>"#,
            at.0,
            at.1,
            escape_html(text)
        );
    }

    pub(super) fn marker(&mut self, colour: usize, at: Place, tip: &str) {
        let _ = write!(
            self.body,
            r#"<svg x="{:.2}%" y="{:.1}" overflow="visible"><title>{}</title>{}</svg>"#,
            at.0,
            at.1,
            escape_html(tip),
            marker(colour)
        );
    }
}

pub(super) fn colour_class(colour: usize) -> String {
    format!("c{}", colour % COLOURS)
}

/// A generous guess, in pixels.
pub(super) fn text_width(text: &str) -> f64 {
    let width = |c: char| if c.is_uppercase() { 8.5 } else { 7.2 };
    text.chars().map(width).sum()
}

/// Each colour has a shape too, for readers who cannot tell the colours apart.
fn marker(colour: usize) -> String {
    const SHAPES: [&str; 4] = [
        "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
        "M-4-4h8v8h-8z",
        "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
        "M0-5l5.5 9.5h-11z",
    ];
    let shape = SHAPES[colour % SHAPES.len()];
    format!(r#"<path class="{}" d="{shape}"/>"#, colour_class(colour))
}
