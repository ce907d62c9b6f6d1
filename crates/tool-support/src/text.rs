//! Printing that never panics, and escaping that keeps users' text as text.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use crate::{Failure, Outcome};

/// Prints `text` and a newline on stdout. A reader that has gone away, as `head` does, is not a
/// failure; a full disk is.
pub fn print(text: impl Display) -> Outcome {
    write_stdout(format!("{text}\n").as_bytes())
}

/// Prints a line of progress on stderr.
pub fn note(text: impl Display) {
    // One write keeps the line whole, and with stderr closed nobody is left to tell.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Prints `warning: text` on stderr.
pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

/// Makes `text` safe as HTML content or as a quoted attribute.
pub fn escape_html(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            c => escaped.push(c),
        }
    }
    escaped
}

/// Rows of one length as CSV, in which a spreadsheet finds no formula to run.
pub fn csv_table<Row: IntoIterator<Item: AsRef<str>>>(
    rows: impl IntoIterator<Item = Row>,
) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        let cells = row.into_iter().map(|cell| csv_cell(cell.as_ref()));
        writer.write_record(cells).expect("rows have one length");
    }
    writer.into_inner().expect("memory takes any write")
}

fn csv_cell(text: &str) -> String {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text.into()
    }
}

/// Spells out control characters, so that a peer's or a file's text cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Rows in aligned columns, without a final newline. `is_flush_right` is asked for each column.
pub fn text_table<Row: AsRef<[String]>>(
    rows: impl IntoIterator<Item = Row>,
    is_flush_right: impl Fn(usize) -> bool,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    for row in rows {
        table.add_row(row.as_ref().iter().map(|cell| printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if is_flush_right(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub(crate) fn write_stdout(bytes: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(escape_html("<a b='&\">"), "&lt;a b=&#39;&amp;&quot;&gt;");
        assert_eq!(csv_cell("=1+1"), "'=1+1");
        assert_eq!(csv_cell("-1.5"), "-1.5");
        assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
    }

    #[test]
    fn columns_line_up_by_their_width_on_a_terminal() {
        let rows = [["名前", "ms"], ["a\tb", "1.25"]].map(|row| row.map(String::from));
        let table = text_table(rows, |column| column > 0);
        assert_eq!(table, "名前    ms\na\\tb  1.25");
    }
}
