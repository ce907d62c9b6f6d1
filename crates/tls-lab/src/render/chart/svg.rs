//! SVG drawing. Horizontal places are percentages and text has a fixed size, so a chart takes the
//! width of its page without shrinking its labels.

use std::fmt::Write;

use tool_support::escape_html;

use super::colour::Ink;
use super::{Chart, Plot, lines, rows};
use crate::render::text::wrap;

pub(in crate::render) const CHART_STYLE: &str = include_str!("chart.css");

/// A drawing, and the room that its labels need on each side.
#[derive(Default, PartialEq)]
pub(super) struct Drawing {
    pub(super) body: String,
    pub(super) height: f64,
    pub(super) left: f64,
    pub(super) right: f64,
}

/// The room that a drawing gets: that of a phone, or more.
#[derive(Clone, Copy)]
pub(super) enum Width {
    Narrow,
    Wide,
}

/// A horizontal place in percent and a vertical one in pixels.
pub(super) type Place = (f64, f64);

impl Chart {
    /// The chart as a file of its own. It paints its background, so it reads on any page.
    pub(crate) fn to_svg(&self) -> String {
        const WIDTH: f64 = 720.0;
        const MARGIN: f64 = 20.0;
        const TITLE_CHARACTERS: usize = 70;
        let drawing = self.draw(Width::Wide);
        let (mut heading, mut y) = (String::new(), 10.0);
        for line in wrap(&self.title, TITLE_CHARACTERS) {
            y += 20.0;
            let line = escape_html(&line);
            let _ = write!(
                heading,
                r#"<text class="title" x="{MARGIN}" y="{y}">{line}</text>"#
            );
        }
        let mut legend = String::new();
        let mut x = MARGIN;
        for (marker, name) in self.legend_entries() {
            let _ = write!(
                legend,
                r#"<g transform="translate({},{})">{marker}<text x="11" y="4">{name}</text></g>"#,
                x + 5.0,
                y + 22.0,
            );
            x += 32.0 + text_width(&name);
        }
        let top = y + if legend.is_empty() { 14.0 } else { 38.0 };
        let height = top + drawing.height + 12.0;
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<title>{title}</title><style>{CHART_STYLE}</style>
<rect class="paper" width="100%" height="100%" rx="8"/>
{heading}{legend}
<svg x="{x:.0}" y="{top}" width="{width:.0}" height="{inner}" overflow="visible">{body}</svg>
</svg>
"#,
            title = escape_html(&self.title),
            x = MARGIN + drawing.left,
            width = WIDTH - 2.0 * MARGIN - drawing.left - drawing.right,
            inner = drawing.height,
            body = drawing.body,
        )
    }

    /// Where a phone needs another layout, both are written, and the style sheet shows one.
    pub(in crate::render) fn to_html(&self) -> String {
        let title = escape_html(&self.title);
        let mut out = format!(r#"<figure><figcaption>{title}</figcaption><div class="legend">"#);
        for (marker, name) in self.legend_entries() {
            let _ = write!(
                out,
                r#"<span><svg class="chart" viewBox="-6 -6 12 12" width="12" height="12" aria-hidden="true">{marker}</svg>{name}</span>"#,
            );
        }
        out += "</div>";
        let layouts = match [Width::Narrow, Width::Wide].map(|width| self.draw(width)) {
            [narrow, wide] if narrow == wide => vec![("", wide)],
            [narrow, wide] => vec![("narrow", narrow), ("wide", wide)],
        };
        for (class, drawing) in layouts {
            let _ = write!(
                out,
                r#"<div class="{class}" style="padding:0 {:.0}px 0 {:.0}px"><svg class="chart" role="img" aria-label="{title}" width="100%" height="{}">{}</svg></div>"#,
                drawing.right, drawing.left, drawing.height, drawing.body
            );
        }
        out + "</figure>"
    }

    /// Each marker and its escaped name.
    fn legend_entries(&self) -> Vec<(String, String)> {
        let legend = self.legend();
        let entries = legend.iter();
        entries
            .map(|series| (series.ink(&legend).marker(), escape_html(&series.name)))
            .collect()
    }

    fn draw(&self, width: Width) -> Drawing {
        match &self.plot {
            Plot::Rows(rows) => rows::draw(self, rows, width),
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

    pub(super) fn rectangle(&mut self, ink: &Ink, from: Place, to: Place, tip: &str) {
        let _ = write!(
            self.body,
            r#"<rect class="{}" x="{:.2}%" y="{:.1}" width="{:.2}%" height="{:.1}"><title>{}</title></rect>"#,
            ink.class,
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
            r#"<text class="{class}" x="{:.2}%" y="{:.1}" dx="{shift:.0}">{}</text>"#,
            at.0,
            at.1,
            escape_html(text)
        );
    }

    pub(super) fn marker(&mut self, ink: &Ink, at: Place, tip: &str) {
        let _ = write!(
            self.body,
            r#"<svg x="{:.2}%" y="{:.1}" overflow="visible"><title>{}</title>{}</svg>"#,
            at.0,
            at.1,
            escape_html(tip),
            ink.marker()
        );
    }
}

/// A generous guess, in pixels.
pub(super) fn text_width(text: &str) -> f64 {
    let width = |c: char| match c {
        ' ' | ',' | '.' | '(' | ')' | '-' | 'i' | 'l' | 't' => 4.8,
        'A'..='Z' | '%' | '+' | '±' | 'm' | 'w' => 9.6,
        _ => 7.6,
    };
    text.chars().map(width).sum()
}
