//! A page as Markdown, or as text for a terminal. Neither has the charts or the folded tables.

use std::iter;

use tool_support::{escape_html, printable, text_table};

use super::{Block, Page, Table};

const TERMINAL_WIDTH: usize = 100;

impl Page {
    pub(crate) fn to_markdown(&self) -> String {
        let title = format!("# {}", markdown(&self.title));
        join(iter::once(title).chain(self.blocks.iter().filter_map(Block::to_markdown))) + "\n"
    }

    pub(crate) fn to_text(&self) -> String {
        let title = fill(&self.title);
        join(iter::once(title).chain(self.blocks.iter().filter_map(Block::to_text))) + "\n"
    }
}

impl Block {
    fn to_markdown(&self) -> Option<String> {
        Some(match self {
            Self::Heading(text) => format!("## {}", markdown(text)),
            Self::Subheading(text) => format!("### {}", markdown(text)),
            Self::Paragraph(text) | Self::Note(text) => markdown(text),
            Self::Warning(text) => format!("> [!WARNING]\n> {}", markdown(text)),
            Self::Answer(sentences) => lines(sentences, |text| format!("- {}", markdown(text))),
            Self::Finding {
                badge, claim, text, ..
            } => {
                let [badge, claim, text] = [badge, claim, text].map(|text| markdown(text));
                format!("- **{badge}: {claim}** {text}").trim_end().into()
            }
            Self::Table(table) if table.title.is_empty() => table.to_markdown(),
            Self::Table(table) => {
                format!("**{}**\n\n{}", markdown(&table.title), table.to_markdown())
            }
            Self::Details(summary, inner) => format!(
                "<details><summary>{}</summary>\n\n{}\n\n</details>",
                escape_html(&printable(summary)),
                join(inner.iter().filter_map(Self::to_markdown))
            ),
            Self::Contents
            | Self::Code(..)
            | Self::Folded(..)
            | Self::Chart(_)
            | Self::Panels(..) => return None,
        })
    }

    fn to_text(&self) -> Option<String> {
        Some(match self {
            Self::Heading(text)
            | Self::Subheading(text)
            | Self::Paragraph(text)
            | Self::Note(text) => fill(text),
            Self::Warning(text) => fill(&format!("WARNING: {text}")),
            Self::Answer(sentences) => lines(sentences, fill),
            Self::Finding {
                badge, claim, text, ..
            } => fill(&format!("[{badge}] {claim} {text}")),
            Self::Table(table) if table.title.is_empty() => table.to_text(),
            Self::Table(table) => format!("{}\n{}", fill(&table.title), table.to_text()),
            Self::Contents
            | Self::Folded(..)
            | Self::Code(..)
            | Self::Details(..)
            | Self::Chart(_)
            | Self::Panels(..) => return None,
        })
    }
}

impl Table {
    /// Aligned columns, without a final newline.
    pub(crate) fn to_text(&self) -> String {
        let numeric = self.numeric_columns();
        text_table(iter::once(&self.header).chain(&self.rows), |column| {
            numeric[column]
        })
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

fn join(blocks: impl Iterator<Item = String>) -> String {
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn lines(texts: &[String], line: impl Fn(&str) -> String) -> String {
    let lines: Vec<String> = texts.iter().map(|text| line(text)).collect();
    lines.join("\n")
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

fn fill(text: &str) -> String {
    wrap(text, TERMINAL_WIDTH).join("\n")
}

/// Breaks `text` between words into lines of at most `width` characters.
pub(super) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines
}
