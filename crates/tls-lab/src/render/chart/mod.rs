//! What a chart shows. `rows` and `lines` draw it.

mod axis;
mod colour;
mod lines;
mod rows;
mod svg;

pub(crate) use colour::Colour;
pub(super) use svg::CHART_STYLE;

use self::colour::Series;
use crate::results::{Estimate, figure};

/// A chart, with a title and labelled axes.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    title: String,
    value_axis: String,
    logarithmic: bool,
    /// Values that the axis covers though the chart lacks them.
    also_covers: Vec<f64>,
    plot: Plot,
}

/// One bar, stack, box or span of a chart.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    group: String,
    label: String,
    series: Series,
    shape: Shape,
    interval: Option<(f64, f64)>,
    note: String,
    is_baseline: bool,
}

/// Points joined by a line.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    series: Series,
    points: Vec<Point>,
    joined: bool,
    marked: bool,
}

/// A point of a line, with its error bar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) interval: Option<(f64, f64)>,
}

#[derive(Clone, Debug)]
enum Plot {
    Rows(Vec<Row>),
    Lines { x_axis: String, lines: Vec<Line> },
}

#[derive(Clone, Debug)]
enum Shape {
    Bar(f64),
    Stack(Vec<(Series, f64)>),
    Box([f64; 5]),
    Span(f64, f64),
}

impl Chart {
    /// Horizontal bars, stacks, boxes or spans. `value_axis` names the quantity and its unit.
    pub(crate) fn rows(title: &str, value_axis: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        let rows = rows.into_iter().filter(|row| row.end().is_finite());
        Self::new(title, value_axis, Plot::Rows(rows.collect()))
    }

    pub(crate) fn lines(
        title: &str,
        x_axis: &str,
        y_axis: &str,
        lines: impl IntoIterator<Item = Line>,
    ) -> Self {
        let lines = lines.into_iter().filter(|line| !line.points.is_empty());
        let plot = Plot::Lines {
            x_axis: x_axis.into(),
            lines: lines.collect(),
        };
        Self::new(title, y_axis, plot)
    }

    /// Makes the value axis logarithmic. Bars become dots, since their length would mean nothing.
    pub(crate) fn logarithmic(mut self) -> Self {
        self.logarithmic = true;
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        match &self.plot {
            Plot::Rows(rows) => rows.is_empty(),
            Plot::Lines { lines, .. } => lines.is_empty(),
        }
    }

    /// Gives all of `charts` one value axis, so that the eye can compare them.
    pub(super) fn align(charts: &mut [Self]) {
        let values: Vec<f64> = charts.iter().flat_map(Self::values).collect();
        for chart in charts {
            chart.also_covers.clone_from(&values);
        }
    }

    /// What the value axis has to cover. No error bar may stretch a logarithmic one towards zero.
    fn values(&self) -> Vec<f64> {
        let ends: Vec<[f64; 2]> = match &self.plot {
            Plot::Rows(rows) => rows.iter().map(|row| [row.start(), row.end()]).collect(),
            Plot::Lines { lines, .. } => (lines.iter().flat_map(|line| &line.points))
                .map(|point| [point.y, point.interval.map_or(point.y, |(_, high)| high)])
                .collect(),
        };
        [ends.as_flattened(), &self.also_covers].concat()
    }

    /// The first series of each name.
    fn legend(&self) -> Vec<&Series> {
        let all: Vec<&Series> = match &self.plot {
            Plot::Rows(rows) => rows.iter().flat_map(Row::every_series).collect(),
            Plot::Lines { lines, .. } => lines.iter().map(|line| &line.series).collect(),
        };
        let mut legend: Vec<&Series> = Vec::new();
        for series in all {
            if !series.name.is_empty() && legend.iter().all(|known| known.name != series.name) {
                legend.push(series);
            }
        }
        legend
    }

    fn new(title: &str, value_axis: &str, plot: Plot) -> Self {
        Self {
            title: title.into(),
            value_axis: value_axis.into(),
            logarithmic: false,
            also_covers: Vec::new(),
            plot,
        }
    }
}

impl Row {
    pub(crate) fn bar(label: impl Into<String>, value: f64) -> Self {
        Self::new(label.into(), Shape::Bar(value))
    }

    /// A bar in named parts.
    pub(crate) fn stack<'a>(
        label: impl Into<String>,
        parts: impl IntoIterator<Item = (&'a str, Colour, f64)>,
    ) -> Self {
        let parts = parts.into_iter().map(|(name, colour, value)| {
            let series = Series {
                name: name.into(),
                colour: Some(colour),
                pale: false,
            };
            (series, value)
        });
        Self::new(label.into(), Shape::Stack(parts.collect()))
    }

    /// A box plot of the 10th, 25th, 50th, 75th and 90th percentiles.
    pub(crate) fn box_plot(label: impl Into<String>, percentiles: [f64; 5]) -> Self {
        Self::new(label.into(), Shape::Box(percentiles))
    }

    /// A bar that starts past zero, as on a timeline.
    pub(crate) fn span(label: impl Into<String>, from: f64, to: f64) -> Self {
        Self::new(label.into(), Shape::Span(from, to))
    }

    /// Neighbouring rows of one group stand under its name.
    pub(crate) fn group(mut self, group: impl Into<String>) -> Self {
        self.group = group.into();
        self
    }

    /// Rows of one series share an entry in the legend, and a colour unless they name their own.
    pub(crate) fn series(mut self, series: impl Into<String>) -> Self {
        self.series.name = series.into();
        self
    }

    pub(crate) fn colour(mut self, colour: Colour) -> Self {
        self.series.colour = Some(colour);
        self
    }

    /// Sets the row apart from others of its colour.
    pub(crate) fn pale(mut self, is_pale: bool) -> Self {
        self.series.pale = is_pale;
        self
    }

    /// Adds an error bar.
    pub(crate) fn interval(mut self, interval: Option<(f64, f64)>) -> Self {
        self.interval = interval.filter(|(low, high)| low.is_finite() && high.is_finite());
        self
    }

    /// A few words after the row's figure, such as its change from the baseline.
    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.note = note.into();
        self
    }

    /// Says that this is the baseline, and rules a line at its value through its group.
    pub(crate) fn baseline(mut self) -> Self {
        self.is_baseline = true;
        self.note("baseline")
    }

    fn value(&self) -> f64 {
        match &self.shape {
            Shape::Bar(value) | Shape::Span(_, value) => *value,
            Shape::Stack(parts) => parts.iter().map(|(_, value)| value).sum(),
            Shape::Box(percentiles) => percentiles[2],
        }
    }

    /// What is written after the row.
    fn caption(&self) -> String {
        match self.note.as_str() {
            "" => figure(self.value()),
            note => format!("{} ({note})", figure(self.value())),
        }
    }

    fn start(&self) -> f64 {
        match &self.shape {
            Shape::Box(percentiles) => percentiles[0],
            _ => self.value(),
        }
    }

    /// How far the drawing reaches, error bar included.
    fn end(&self) -> f64 {
        match (&self.shape, self.interval) {
            (Shape::Box(percentiles), _) => percentiles[4],
            (_, Some((_, high))) if high > self.value() => high,
            _ => self.value(),
        }
    }

    fn every_series(&self) -> Vec<&Series> {
        match &self.shape {
            Shape::Stack(parts) => parts.iter().map(|(series, _)| series).collect(),
            _ => vec![&self.series],
        }
    }

    fn new(label: String, shape: Shape) -> Self {
        Self {
            group: String::new(),
            label,
            series: Series::default(),
            shape,
            interval: None,
            note: String::new(),
            is_baseline: false,
        }
    }
}

impl Line {
    /// Lines of one name share a colour and an entry in the legend.
    pub(crate) fn new(name: impl Into<String>, points: impl IntoIterator<Item = Point>) -> Self {
        let is_finite = |point: &Point| point.x.is_finite() && point.y.is_finite();
        Self {
            series: Series {
                name: name.into(),
                ..Series::default()
            },
            points: points.into_iter().filter(is_finite).collect(),
            joined: true,
            marked: true,
        }
    }

    pub(crate) fn colour(mut self, colour: Colour) -> Self {
        self.series.colour = Some(colour);
        self
    }

    /// Sets the line apart from another of its colour.
    pub(crate) fn pale(mut self, is_pale: bool) -> Self {
        self.series.pale = is_pale;
        self
    }

    /// Draws the points alone.
    pub(crate) fn points_only(mut self) -> Self {
        self.joined = false;
        self
    }

    /// Draws a dashed curve without points: a model, not a measurement.
    pub(crate) fn model(mut self) -> Self {
        self.marked = false;
        self
    }
}

impl Point {
    /// A point without an error bar.
    pub(crate) fn new(x: f64, y: f64) -> Self {
        let interval = None;
        Self { x, y, interval }
    }
}

impl Estimate {
    pub(crate) fn bar(self, label: impl Into<String>) -> Row {
        Row::bar(label, self.mean).interval(self.interval())
    }

    pub(crate) fn at(self, x: f64) -> Point {
        Point {
            interval: self.interval(),
            ..Point::new(x, self.mean)
        }
    }
}
