//! The document that every report is: headings, prose, tables and charts, written as one
//! self-contained HTML file, as Markdown or as text for a terminal.
//!
//! A page takes plain text only and escapes it on the way out, so no caller can inject markup.

pub(crate) mod anatomy;
mod axis;
mod chart;
mod finding;
mod html;
mod lines;
mod number;
mod rows;
mod sections;
mod svg;
mod table;
mod text;

pub(crate) use crate::results::{figure, listed};
pub(crate) use chart::{Chart, Line, Point, Row};
pub(crate) use finding::{Check, Finding, more_or_less, tally};
pub(crate) use sections::{CLIENT_BOUND_NOTE, caveats, method, ranked};
pub(crate) use table::Table;

/// A document under construction.
#[derive(Clone, Debug)]
pub(crate) struct Page {
    title: String,
    blocks: Vec<Block>,
}

/// The colour of a finding's badge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Neutral,
}

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Subheading(String),
    Paragraph(String),
    Note(String),
    Finding {
        tone: Tone,
        badge: String,
        claim: String,
        text: String,
    },
    Contents,
    Table(Table),
    Folded(String, Table),
    Chart(Chart),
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

    pub(crate) fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    /// A table of detail that opens on a click. Markdown and text leave it out.
    pub(crate) fn folded_table(&mut self, summary: impl Into<String>, table: Table) -> &mut Self {
        self.push(Block::Folded(summary.into(), table))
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
