//! What a chart shows. `rows` and `lines` draw it.

/// A chart, with a title and labelled axes.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    pub(super) title: String,
    pub(super) value_axis: String,
    pub(super) logarithmic: bool,
    pub(super) plot: Plot,
}

/// One bar, stack or box of a chart.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(super) group: String,
    pub(super) label: String,
    pub(super) series: String,
    pub(super) shape: Shape,
    pub(super) interval: Option<(f64, f64)>,
}

/// Points joined by a line. Lines of one name share a colour and an entry in the legend.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(super) name: String,
    pub(super) points: Vec<Point>,
    pub(super) joined: bool,
    pub(super) marked: bool,
}

/// A point of a line, with its error bar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) interval: Option<(f64, f64)>,
}

#[derive(Clone, Debug)]
pub(super) enum Plot {
    Rows(Vec<Row>),
    Lines { x_axis: String, lines: Vec<Line> },
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Bar(f64),
    Stack(Vec<(String, f64)>),
    Box([f64; 5]),
}

impl Chart {
    /// Horizontal bars, stacks or boxes. `value_axis` names the quantity and its unit.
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

    /// The names in the legend, in order of appearance. A name's place is its colour.
    pub(super) fn legend(&self) -> Vec<&str> {
        let all: Vec<&str> = match &self.plot {
            Plot::Rows(rows) => rows.iter().flat_map(Row::series_names).collect(),
            Plot::Lines { lines, .. } => lines.iter().map(|line| line.name.as_str()).collect(),
        };
        let mut names = Vec::new();
        for name in all {
            if !name.is_empty() && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub(super) fn colour_of(&self, series: &str) -> usize {
        let place = self.legend().iter().position(|name| *name == series);
        place.unwrap_or(0)
    }

    fn new(title: &str, value_axis: &str, plot: Plot) -> Self {
        Self {
            title: title.into(),
            value_axis: value_axis.into(),
            logarithmic: false,
            plot,
        }
    }
}

impl Row {
    pub(crate) fn bar(label: impl Into<String>, value: f64) -> Self {
        Self::new(label.into(), Shape::Bar(value))
    }

    /// A bar in named parts, each with its own colour.
    pub(crate) fn stack<'a>(
        label: impl Into<String>,
        parts: impl IntoIterator<Item = (&'a str, f64)>,
    ) -> Self {
        let parts = parts.into_iter().map(|(name, value)| (name.into(), value));
        Self::new(label.into(), Shape::Stack(parts.collect()))
    }

    /// A box plot of the 10th, 25th, 50th, 75th and 90th percentiles.
    pub(crate) fn box_plot(label: impl Into<String>, percentiles: [f64; 5]) -> Self {
        Self::new(label.into(), Shape::Box(percentiles))
    }

    /// Neighbouring rows of one group stand under its name.
    pub(crate) fn group(mut self, group: impl Into<String>) -> Self {
        self.group = group.into();
        self
    }

    /// Rows of one series share a colour and an entry in the legend.
    pub(crate) fn series(mut self, series: impl Into<String>) -> Self {
        self.series = series.into();
        self
    }

    /// Adds an error bar.
    pub(crate) fn interval(mut self, interval: Option<(f64, f64)>) -> Self {
        self.interval = interval.filter(|(low, high)| low.is_finite() && high.is_finite());
        self
    }

    /// The figure that is written beside the row.
    pub(super) fn value(&self) -> f64 {
        match &self.shape {
            Shape::Bar(value) => *value,
            Shape::Stack(parts) => parts.iter().map(|(_, value)| value).sum(),
            Shape::Box(percentiles) => percentiles[2],
        }
    }

    pub(super) fn start(&self) -> f64 {
        match &self.shape {
            Shape::Box(percentiles) => percentiles[0],
            _ => self.value(),
        }
    }

    /// How far the drawing reaches, error bar included.
    pub(super) fn end(&self) -> f64 {
        match (&self.shape, self.interval) {
            (Shape::Box(percentiles), _) => percentiles[4],
            (_, Some((_, high))) if high > self.value() => high,
            _ => self.value(),
        }
    }

    fn series_names(&self) -> Vec<&str> {
        match &self.shape {
            Shape::Stack(parts) => parts.iter().map(|(name, _)| name.as_str()).collect(),
            _ => vec![&self.series],
        }
    }

    fn new(label: String, shape: Shape) -> Self {
        Self {
            group: String::new(),
            label,
            series: String::new(),
            shape,
            interval: None,
        }
    }
}

impl Line {
    pub(crate) fn new(name: impl Into<String>, points: impl IntoIterator<Item = Point>) -> Self {
        let is_finite = |point: &Point| point.x.is_finite() && point.y.is_finite();
        Self {
            name: name.into(),
            points: points.into_iter().filter(is_finite).collect(),
            joined: true,
            marked: true,
        }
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
