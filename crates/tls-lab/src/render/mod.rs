//! The document that every report is: headings, prose, tables and charts, written as one
//! self-contained HTML file, as Markdown or as text for a terminal.
//!
//! A page takes plain text only and escapes it on the way out, so no caller can inject markup.

pub(crate) mod anatomy;
mod chart;
mod claim;
mod html;
mod names;
mod sections;
mod table;
mod text;
mod timeline;

pub(crate) use crate::results::{figure, key_name};
pub(crate) use chart::{Chart, Colour, Line, Point, Row};
pub(crate) use claim::{Check, Claim, Verdict, more_or_less, range, tally};
pub(crate) use names::{group_name, operation_name};
pub(crate) use sections::{CLIENT_BOUND_NOTE, caveats, method};
pub(crate) use table::Table;

/// A document under construction.
#[derive(Clone, Debug)]
pub(crate) struct Page {
    title: String,
    blocks: Vec<Block>,
}

/// The colour of a badge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Mixed,
    Neutral,
}

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Subheading(String),
    Paragraph(String),
    Note(String),
    Warning(String),
    Answer(Vec<String>),
    Finding {
        tone: Tone,
        badge: String,
        claim: String,
        text: String,
    },
    Contents,
    Table(Table),
    Folded(String, Table),
    Code(String, String),
    Details(String, Vec<Block>),
    Chart(Chart),
    Panels(String, Vec<Chart>),
}

impl Page {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            blocks: Vec::new(),
        }
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub(crate) fn subheading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Subheading(text.into()))
    }

    pub(crate) fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    /// A remark in small print.
    pub(crate) fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Note(text.into()))
    }

    /// What makes the figures less trustworthy than they look.
    pub(crate) fn warning(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Warning(text.into()))
    }

    /// The few sentences that a reader came for.
    pub(crate) fn answer(
        &mut self,
        sentences: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        let sentences: Vec<String> = sentences.into_iter().map(Into::into).collect();
        if sentences.is_empty() {
            return self;
        }
        self.push(Block::Answer(sentences))
    }

    /// A badge of a word or two, a claim in bold, and the evidence.
    pub(crate) fn finding(
        &mut self,
        tone: Tone,
        badge: &str,
        claim: &str,
        text: &str,
    ) -> &mut Self {
        self.push(Block::Finding {
            tone,
            badge: badge.into(),
            claim: claim.into(),
            text: text.into(),
        })
    }

    /// Links to every heading. Only HTML shows them.
    pub(crate) fn contents(&mut self) -> &mut Self {
        self.push(Block::Contents)
    }

    /// One without rows is left out.
    pub(crate) fn table(&mut self, table: Table) -> &mut Self {
        if table.rows.is_empty() {
            return self;
        }
        self.push(Block::Table(table))
    }

    /// A table of detail that opens on a click. Markdown and text leave it out.
    pub(crate) fn folded_table(&mut self, summary: impl Into<String>, table: Table) -> &mut Self {
        if table.rows.is_empty() {
            return self;
        }
        self.push(Block::Folded(summary.into(), table))
    }

    /// The same for the lines of a file.
    pub(crate) fn folded_code(&mut self, summary: impl Into<String>, text: &str) -> &mut Self {
        self.push(Block::Code(summary.into(), text.into()))
    }

    /// All of `inner` but its title, opening on a click in HTML and Markdown. Text leaves it out.
    pub(crate) fn details(&mut self, summary: impl Into<String>, inner: Self) -> &mut Self {
        self.push(Block::Details(summary.into(), inner.blocks))
    }

    /// Small charts side by side, on one value axis, where a single chart would be a tangle.
    pub(crate) fn panels(
        &mut self,
        title: impl Into<String>,
        charts: impl IntoIterator<Item = Chart>,
    ) -> &mut Self {
        let mut charts: Vec<Chart> = charts.into_iter().filter(|c| !c.is_empty()).collect();
        if charts.is_empty() {
            return self;
        }
        Chart::align(&mut charts);
        self.push(Block::Panels(title.into(), charts))
    }

    /// Only HTML shows charts. One without data is left out.
    pub(crate) fn chart(&mut self, chart: Chart) -> &mut Self {
        if chart.is_empty() {
            return self;
        }
        self.push(Block::Chart(chart))
    }

    /// Adds all of `other` but its title.
    pub(crate) fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

#[cfg(test)]
mod tests;
