//! Lists of hosts, as people and spreadsheets save them.

use csv::{ReaderBuilder, StringRecord, Trim};

const HOST_TITLES: [&str; 5] = ["host", "hostname", "domain", "url", "site"];
const RANK_TITLES: [&str; 3] = ["rank", "globalrank", "#"];
/// What a spreadsheet writes for a value that it lacks. These start no comment.
const MISSING_VALUES: [&str; 8] = [
    "#N/A", "#NV", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#DIV/0!",
];
const SEPARATORS: [char; 3] = ['\t', ';', ','];
/// The rows that may hold a title or a header, and that show the layout.
const LEADING_ROWS: usize = 20;

/// One host of a list. Text that names no host becomes a failed host in the results.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its rank, if the list has ranks.
    pub rank: Option<u64>,
    /// A [`Target`](crate::Target), as it was written.
    pub text: String,
}

/// Reads plain lines, URLs or `rank,host` rows, and passes over blanks and comments.
///
/// A header says which column is which, and what stands above it is a title, not a host.
pub fn parse_list(text: &str) -> Vec<Entry> {
    let lines = text.split(['\n', '\r']).map(|line| line.trim_matches(' '));
    let lines: Vec<_> = lines.filter(|line| is_row(line)).collect();
    let leading = || lines.iter().take(LEADING_ROWS);
    let uses = |separator: &char| leading().filter(|line| line.contains(*separator)).count();
    let separator = SEPARATORS.into_iter().max_by_key(uses).unwrap_or(',');
    let text = lines.join("\n");
    let rows = || {
        let mut reader = ReaderBuilder::new();
        reader.has_headers(false).flexible(true).trim(Trim::All);
        let reader = reader
            .delimiter(separator as u8)
            .from_reader(text.as_bytes());
        // Text in memory, with rows of any length, gives no error.
        reader.into_records().flatten()
    };

    let header = (rows().take(LEADING_ROWS).enumerate()).find_map(|(index, row)| {
        Some((
            index,
            column(&row, &HOST_TITLES)?,
            column(&row, &RANK_TITLES),
        ))
    });
    let has_rank = |row: &StringRecord| row.len() > 1 && parse_rank(&row[0]).is_some();
    let is_ranked = rows().take(LEADING_ROWS).any(|row| has_rank(&row));
    let entry = |row: StringRecord| {
        let first = field(&row, 0)?;
        let lacks_rank =
            first.is_empty() || is_missing(first) || is_ranked && !first.contains(['.', ':']);
        let (host, rank) = match header {
            Some((_, host, rank)) => (host, rank),
            None if has_rank(&row) || row.len() > 1 && lacks_rank => (1, Some(0)),
            None => (0, None),
        };
        Some(Entry {
            rank: rank.and_then(|rank| parse_rank(field(&row, rank)?)),
            text: field(&row, host).filter(|host| !host.is_empty())?.into(),
        })
    };
    let rows = rows().skip(header.map_or(0, |(index, ..)| index + 1));
    rows.filter_map(entry).collect()
}

fn is_row(line: &str) -> bool {
    let first = line.split(SEPARATORS).next().unwrap_or(line).trim();
    let is_header = || {
        line.split(SEPARATORS)
            .any(|field| is_among(field.trim(), &HOST_TITLES))
    };
    match line.trim_start().starts_with('#') {
        true => is_missing(first) || first == "#" && is_header(),
        false => !(line.is_empty() || line.starts_with("```") || line.starts_with("sep=")),
    }
}

/// A field without its comment, and without the quotes that a space before them left in it.
fn field(row: &StringRecord, index: usize) -> Option<&str> {
    let text = row.get(index)?.split(" #").next()?;
    Some(text.trim().trim_matches('"'))
}

fn column(header: &StringRecord, titles: &[&str]) -> Option<usize> {
    (0..header.len()).find(|&index| field(header, index).is_some_and(|text| is_among(text, titles)))
}

fn is_missing(text: &str) -> bool {
    is_among(text, &MISSING_VALUES)
}

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// A spreadsheet may have made `1.0` of `1`.
fn parse_rank(text: &str) -> Option<u64> {
    let rank = text.parse::<f64>().ok()?;
    (rank >= 0.0 && rank.fract() == 0.0).then_some(rank as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_may_have_ranks_headers_and_comments() {
        for text in [
            "# mine\n1, a.test\n\n,\n\"2.0\", \"b.test\"\nc.test # old\n",
            "sep=;\r\n1;a.test\r\n\"2.0\";\"b.test\"\r\n#3;gone.test\r\n#N/A;c.test\r\n",
            "Our servers\nOwner,Host,Rank\nx,a.test,1\ny,b.test,2\nz,c.test,n/a\n",
            "Owner,Host,Rank\n\"Doe, J\",a.test,1\n\"two\nlines\",b.test,2\n#REF!,c.test,#N/A\n",
            "#\tDomain\n1\ta.test\n2\tb.test\n\tc.test\n",
            "1,a.test\n2,b.test\nn/a,c.test\n",
        ] {
            let entries = parse_list(text);
            let found = Vec::from_iter(entries.iter().map(|entry| (entry.rank, &*entry.text)));
            let expected = [(Some(1), "a.test"), (Some(2), "b.test"), (None, "c.test")];
            assert_eq!(found, expected, "{text}");
        }
    }
}
