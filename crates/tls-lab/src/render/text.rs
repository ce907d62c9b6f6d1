//! A page as Markdown, or as text for a terminal. Neither has the charts or the folded tables.

use std::iter;

use tool_support::printable;

use super::{Block, Page, Table};

const TERMINAL_WIDTH: usize = 100;

impl Page {
    pub(crate) fn to_markdown(&self) -> String {
        let blocks = self.blocks.iter().filter_map(|block| match block {
            Block::Heading(text) => Some(format!("## {}", markdown(text))),
            Block::Subheading(text) => Some(format!("### {}", markdown(text))),
            Block::Paragraph(text) | Block::Note(text) => Some(markdown(text)),
            Block::Finding {
                badge, claim, text, ..
            } => {
                let [badge, claim, text] = [badge, claim, text].map(|text| markdown(text));
                Some(format!("- **{badge}: {claim}** {text}").trim_end().into())
            }
            Block::Table(table) => Some(table.to_markdown()),
            Block::Contents | Block::Folded(..) | Block::Chart(_) => None,
        });
        join(format!("# {}", markdown(&self.title)), blocks)
    }

    pub(crate) fn to_text(&self) -> String {
        let blocks = self.blocks.iter().filter_map(|block| match block {
            Block::Heading(text)
            | Block::Subheading(text)
            | Block::Paragraph(text)
            | Block::Note(text) => Some(wrap(text)),
            Block::Finding {
                badge, claim, text, ..
            } => Some(wrap(&format!("[{badge}] {claim} {text}"))),
            Block::Table(table) => Some(table.to_text()),
            Block::Contents | Block::Folded(..) | Block::Chart(_) => None,
        });
        join(wrap(&self.title), blocks)
    }
}

impl Table {
    /// Aligned columns, without a final newline.
    pub(crate) fn to_text(&self) -> String {
        let rows = || iter::once(&self.header).chain(&self.rows);
        let width = |column: usize| rows().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.header.len()).filter_map(width).collect();
        let numeric = self.numeric_columns();
        let line = |row: &Vec<String>| {
            let mut out = String::new();
            for (column, cell) in row.iter().enumerate() {
                let (cell, width) = (printable(cell), widths[column]);
                out += &if numeric[column] {
                    format!("{cell:>width$}  ")
                } else {
                    format!("{cell:width$}  ")
                };
            }
            out.trim_end().to_owned()
        };
        rows().map(line).collect::<Vec<_>>().join("\n")
    }

    fn to_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            let cells: Vec<String> = row.iter().map(|cell| markdown(cell)).collect();
            format!("| {} |", cells.join(" | "))
        };
        let rule = |numeric| String::from(if numeric { "---:" } else { "---" });
        let rules = self.numeric_columns().into_iter().map(rule).collect();
        let rows = [&self.header, &rules].into_iter().chain(&self.rows);
        rows.map(line).collect::<Vec<_>>().join("\n")
    }
}

fn join(title: String, blocks: impl Iterator<Item = String>) -> String {
    let blocks: Vec<String> = iter::once(title).chain(blocks).collect();
    blocks.join("\n\n") + "\n"
}

fn markdown(text: &str) -> String {
    let mut out = String::new();
    for character in printable(text).chars() {
        if r"\`*_[]<>|#&~$".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < TERMINAL_WIDTH => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
