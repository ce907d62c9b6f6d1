//! A page as one HTML file, with no script and nothing to fetch.

use tool_support::escape_html;

use super::svg::CHART_STYLE;
use super::{Block, Page, Table, Tone};

const PAGE_STYLE: &str = include_str!("page.css");
/// Cells of up to this many characters stay on one line.
const SHORT_CELL: usize = 28;

impl Page {
    pub(crate) fn to_html(&self) -> String {
        let title = escape_html(&self.title);
        let blocks = self.blocks.iter().enumerate();
        let body: Vec<String> = blocks.map(|(id, block)| self.block(id, block)).collect();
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
            body.join("\n")
        )
    }

    fn block(&self, id: usize, block: &Block) -> String {
        match block {
            Block::Heading(text) => format!(r#"<h2 id="s{id}">{}</h2>"#, escape_html(text)),
            Block::Subheading(text) => format!("<h3>{}</h3>", escape_html(text)),
            Block::Paragraph(text) => format!("<p>{}</p>", escape_html(text)),
            Block::Note(text) => format!(r#"<p class="note">{}</p>"#, escape_html(text)),
            Block::Finding {
                tone,
                badge,
                claim,
                text,
            } => format!(
                r#"<p class="finding {}"><span class="badge">{}</span> <strong>{}</strong> {}</p>"#,
                tone_class(*tone),
                escape_html(badge),
                escape_html(claim),
                escape_html(text)
            ),
            Block::Contents => self.links(),
            Block::Table(rows) => table(rows),
            Block::Folded(summary, rows) => format!(
                "<details><summary>{}</summary>{}</details>",
                escape_html(summary),
                table(rows)
            ),
            Block::Chart(chart) => chart.to_html(),
        }
    }

    fn links(&self) -> String {
        let link = |(id, block): (usize, &Block)| match block {
            Block::Heading(text) => {
                Some(format!(r##"<a href="#s{id}">{}</a>"##, escape_html(text)))
            }
            _ => None,
        };
        let links: String = self.blocks.iter().enumerate().filter_map(link).collect();
        format!("<nav>{links}</nav>")
    }
}

fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Neutral => "neutral",
    }
}

fn table(table: &Table) -> String {
    let numeric = table.numeric_columns();
    let row = |tag: &str, cells: &[String]| {
        let mut out = String::from("<tr>");
        for (cell, numeric) in cells.iter().zip(&numeric) {
            let class = match (numeric, cell.chars().count()) {
                (true, _) => "number",
                (false, ..=SHORT_CELL) => "short",
                (false, _) => "long",
            };
            out += &format!(r#"<{tag} class="{class}">{}</{tag}>"#, escape_html(cell));
        }
        out + "</tr>\n"
    };
    let body: String = table.rows.iter().map(|cells| row("td", cells)).collect();
    format!(
        r#"<div class="scroll" tabindex="0"><table><thead>{}</thead><tbody>{body}</tbody></table></div>"#,
        row("th", &table.header)
    )
}
