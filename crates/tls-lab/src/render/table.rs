//! Rows of text under a header.

use std::ops::Range;

use super::Tone;

/// A longer cell is prose, whatever it starts with.
const SHORT_CELL: usize = 28;

/// A table. A column in which most cells start with a digit is aligned to the right.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(super) title: String,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    /// The columns that are prose however short.
    pub(super) prose: Range<usize>,
    /// For each row, the colour of its last cell, if that is a badge.
    pub(super) tones: Vec<Option<Tone>>,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            title: String::new(),
            header: header.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            prose: 0..0,
            tones: Vec::new(),
        }
    }

    pub(crate) fn titled(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Adds a row, padded or cut to the width of the header.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        let mut row: Vec<String> = cells.into_iter().map(Into::into).collect();
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
        self.tones.push(None);
        self
    }

    /// Makes the last cell of the last row a badge.
    pub(crate) fn toned(&mut self, tone: Tone) {
        if let Some(last) = self.tones.last_mut() {
            *last = Some(tone);
        }
    }

    pub(super) fn has_prose(&self, column: usize) -> bool {
        let is_long = |row: &Vec<String>| row[column].chars().count() > SHORT_CELL;
        self.rows.iter().any(is_long) || self.prose.contains(&column)
    }

    /// For each column, whether it holds numbers. The first names the row, so it never does.
    pub(super) fn numeric_columns(&self) -> Vec<bool> {
        let is_numeric = |column: usize| {
            let cells = self.rows.iter().map(|row| row[column].as_str());
            let (numbers, words): (Vec<_>, Vec<_>) = cells
                .filter(|cell| !matches!(*cell, "" | "–"))
                .partition(|cell| starts_with_number(cell));
            (numbers.len() > words.len() || words.is_empty()) && !self.has_prose(column)
        };
        (0..self.header.len())
            .map(|column| column > 0 && is_numeric(column))
            .collect()
    }
}

fn starts_with_number(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['+', '-']);
    digits.starts_with(|c: char| c.is_ascii_digit())
}
