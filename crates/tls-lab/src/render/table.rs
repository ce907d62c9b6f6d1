//! Rows of text under a header.

/// A table. A column in which most cells start with a digit is aligned to the right.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row, padded or cut to the width of the header.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        let mut row: Vec<String> = cells.into_iter().map(Into::into).collect();
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
        self
    }

    /// For each column, whether it holds numbers. The first names the row, so it never does.
    pub(super) fn numeric_columns(&self) -> Vec<bool> {
        let is_numeric = |column: usize| {
            let cells = self.rows.iter().map(|row| row[column].as_str());
            let (numbers, words): (Vec<_>, Vec<_>) = cells
                .filter(|cell| !matches!(*cell, "" | "–"))
                .partition(|cell| starts_with_number(cell));
            numbers.len() > words.len()
        };
        (0..self.header.len())
            .map(|column| column > 0 && is_numeric(column))
            .collect()
    }
}

fn starts_with_number(cell: &str) -> bool {
    cell.trim_start_matches(['+', '-'])
        .starts_with(|c: char| c.is_ascii_digit())
}
