//! A page as one HTML file, with no script and nothing to fetch.

use tool_support::escape_html;

use super::chart::CHART_STYLE;
use super::{Block, Chart, Page, Table, Tone};

const PAGE_STYLE: &str = include_str!("page.css");
/// The characters that fit across a phone, a tablet and the widest page, and the class of a table
/// that needs more. Below that width the style sheet stacks its rows as cards.
const WIDTHS: [(usize, &str); 3] = [(122, "over-page"), (78, "over-tablet"), (42, "over-phone")];
/// The narrowest column in which prose still reads.
const PROSE_COLUMN: usize = 18;

impl Page {
    pub(crate) fn to_html(&self) -> String {
        let title = escape_html(&self.title);
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{CHART_STYLE}{PAGE_STYLE}</style>
</head>
<body>
<h1>{title}</h1>
{}
</body>
</html>
"#,
            blocks(&self.blocks)
        )
    }
}

fn blocks(all: &[Block]) -> String {
    let block = |(id, block): (usize, &Block)| match block {
        Block::Heading(text) => format!(r#"<h2 id="s{id}">{}</h2>"#, escape_html(text)),
        Block::Subheading(text) => format!("<h3>{}</h3>", escape_html(text)),
        Block::Paragraph(text) => paragraph("", text),
        Block::Note(text) => paragraph("note", text),
        Block::Warning(text) => format!(
            r#"<p class="warning" role="alert"><strong>Warning:</strong> {}</p>"#,
            escape_html(text)
        ),
        Block::Answer(sentences) => {
            let item = |text: &String| format!("<li>{}</li>", escape_html(text));
            let items: String = sentences.iter().map(item).collect();
            format!(r#"<ul class="answer">{items}</ul>"#)
        }
        Block::Finding {
            tone,
            badge: word,
            claim,
            text,
        } => format!(
            r#"<p class="finding {}">{} <strong>{}</strong> {}</p>"#,
            tone_class(*tone),
            badge(*tone, word),
            escape_html(claim),
            escape_html(text)
        ),
        Block::Contents => links(all),
        Block::Table(rows) => table(rows),
        Block::Folded(summary, rows) => details(summary, &table(rows)),
        Block::Code(summary, text) => {
            details(summary, &format!("<pre>{}</pre>", escape_html(text)))
        }
        Block::Details(summary, inner) => details(summary, &blocks(inner)),
        Block::Chart(chart) => chart.to_html(),
        Block::Panels(title, charts) => format!(
            r#"{}<div class="panels">{}</div>"#,
            paragraph("caption", title),
            charts.iter().map(Chart::to_html).collect::<String>()
        ),
    };
    let html: Vec<String> = all.iter().enumerate().map(block).collect();
    html.join("\n")
}

fn paragraph(class: &str, text: &str) -> String {
    format!(r#"<p class="{class}">{}</p>"#, escape_html(text))
}

fn details(summary: &str, html: &str) -> String {
    let summary = escape_html(summary);
    format!("<details><summary>{summary}</summary>{html}</details>")
}

fn links(blocks: &[Block]) -> String {
    let link = |(id, block): (usize, &Block)| match block {
        Block::Heading(text) => Some(format!(r##"<a href="#s{id}">{}</a>"##, escape_html(text))),
        _ => None,
    };
    let links: String = blocks.iter().enumerate().filter_map(link).collect();
    format!(r#"<nav aria-label="Contents">{links}</nav>"#)
}

fn badge(tone: Tone, text: &str) -> String {
    let (class, text) = (tone_class(tone), escape_html(text));
    format!(r#"<span class="badge {class}">{text}</span>"#)
}

fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Mixed => "mixed",
        Tone::Neutral => "neutral",
    }
}

fn table(table: &Table) -> String {
    let classes: Vec<&str> = (table.numeric_columns().into_iter().enumerate())
        .map(|(column, is_numeric)| match is_numeric {
            true => "number",
            false if table.has_prose(column) || table.header.len() == 2 => "long",
            false => "short",
        })
        .collect();
    let mut html = String::from("<thead><tr>");
    for (name, class) in table.header.iter().zip(&classes) {
        html += &format!(r#"<th class="{class}">{}</th>"#, escape_html(name));
    }
    html += "</tr></thead><tbody>";
    for (row, tone) in table.rows.iter().zip(&table.tones) {
        html += "<tr>";
        for (column, cell) in row.iter().enumerate() {
            let content = match tone {
                Some(tone) if column + 1 == row.len() => badge(*tone, cell),
                _ => escape_html(cell),
            };
            let (class, name) = (classes[column], escape_html(&table.header[column]));
            html += &format!(r#"<td class="{class}" data-name="{name}">{content}</td>"#);
        }
        html += "</tr>\n";
    }
    let needed: usize = (0..classes.len()).map(|c| least_width(table, c)).sum();
    // A name and its value read better wrapped than as a card.
    let is_pairs = classes.len() == 2;
    let exceeded = WIDTHS
        .iter()
        .find(|(width, _)| needed > *width && !is_pairs);
    let title = match table.title.as_str() {
        "" => String::new(),
        title => paragraph("caption", title),
    };
    format!(
        r#"{title}<div class="table {}"><table>{html}</tbody></table></div>"#,
        exceeded.map_or("", |(_, class)| class)
    )
}

/// In characters, with its padding. Headers and prose wrap, and other cells do not.
fn least_width(table: &Table, column: usize) -> usize {
    let cells = table.rows.iter().map(|row| row[column].as_str());
    let unbroken = cells.chain(table.header[column].split(' '));
    2 + match table.has_prose(column) {
        true => PROSE_COLUMN,
        false => unbroken.map(|text| text.chars().count()).max().unwrap_or(0),
    }
}
