use super::*;

const MARKUP: &str = "<script>\"&|\x1b[2J";

fn page_of(text: &str, value: f64) -> Page {
    let mut table = Table::new([text, text]);
    table.row([text]).toned(Tone::Good);
    let table = table.titled(text);
    let rows = [
        Row::bar(text, value)
            .group(text)
            .series(text)
            .interval(Some((value, value))),
        Row::stack(text, [(text, Colour::Rsa, value)]).note(text),
        Row::span(text, value, value).baseline(),
        Row::box_plot(text, [value; 5]),
    ];
    let point = Point {
        x: value,
        y: value,
        interval: Some((value, value)),
    };
    let line = Line::new(text, [point, point]);
    let lines = [line.clone().model(), line.points_only()];
    let mut page = Page::new(text);
    page.contents()
        .heading(text)
        .subheading(text)
        .paragraph(text)
        .note(text)
        .warning(text)
        .answer([text]);
    page.details(text, page.clone()).folded_code(text, text);
    page.finding(Tone::Bad, text, text, text)
        .table(table.clone())
        .folded_table(text, table);
    page.panels(text, [Chart::rows(text, text, rows.clone())]);
    page.chart(Chart::rows(text, text, rows).logarithmic());
    page.chart(Chart::lines(text, text, text, lines).logarithmic());
    page
}

#[test]
fn text_stays_text_everywhere() {
    let page = page_of(MARKUP, 1.0);
    assert!(!page.to_html().contains("<script"));
    assert!(page.to_html().contains("&lt;script&gt;"));
    assert!(page.to_markdown().contains(r#"| \<script\>"\&\|"#));
    assert!(!page.to_text().contains('\x1b'));
    let chart = Chart::rows(MARKUP, MARKUP, [Row::bar(MARKUP, 1.0).series(MARKUP)]);
    assert!(!chart.to_svg().contains("<script"));
}

#[test]
fn no_value_breaks_a_chart() {
    for value in [0.0, -1.0, 1e-300, 1e300, f64::NAN, f64::INFINITY] {
        let html = page_of("x", value).to_html();
        assert!(!html.contains("NaN") && !html.contains("inf%"), "{value}");
    }
}

#[test]
fn figures_have_three_significant_digits() {
    let figures = [0.0, 0.012345, 9.996, 87.5, 999.7, 1234567.0, -1500.0].map(figure);
    assert_eq!(
        figures,
        [
            "0",
            "0.0123",
            "10.0",
            "87.5",
            "1,000",
            "1,234,567",
            "-1,500"
        ]
    );
}

#[test]
fn numbers_align_to_the_right() {
    let mut table = Table::new(["key", "rate"]);
    table.row(["P-256", "9"]).row(["RSA", "1,000"]);
    assert_eq!(table.to_text(), "key     rate\nP-256      9\nRSA    1,000");
}

#[test]
fn a_family_keeps_its_colour_and_no_other_series_gets_it() {
    let html = |rows: Vec<Row>| Chart::rows("", "", rows).to_svg();
    let ecc = Row::bar("b", 1.0).series("b").colour(Colour::Ecc);
    let others = (0..9).map(|index| Row::bar("a", 1.0).series(index.to_string()));
    for (rows, count) in [(vec![ecc.clone()], 1), (others.chain([ecc]).collect(), 1)] {
        assert_eq!(html(rows).matches(r#"<rect class="ecc""#).count(), count);
    }
}

#[test]
fn a_long_title_is_wrapped_in_a_chart_of_its_own() {
    let svg = Chart::rows(&"word ".repeat(20), "", [Row::bar("", 1.0)]).to_svg();
    assert_eq!(svg.matches(r#"<text class="title""#).count(), 2);
}

#[test]
fn markdown_folds_details_and_marks_warnings() {
    let mut detail = Page::new("");
    detail.paragraph("inside");
    let mut page = Page::new("t");
    page.warning("busy").answer(["One.", "Two."]);
    page.details("More", detail);
    assert_eq!(
        page.to_markdown(),
        "# t\n\n> [!WARNING]\n> busy\n\n- One.\n- Two.\n\n\
         <details><summary>More</summary>\n\ninside\n\n</details>\n"
    );
    assert_eq!(page.to_text(), "t\n\nWARNING: busy\n\nOne.\nTwo.\n");
}
