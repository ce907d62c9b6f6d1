//! Responses that the server makes up itself.

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use tool_support::{escape_html, format_size, parse_size};

use crate::body::{Content, Piece, Source};
use tls_endpoint::Negotiated;

pub(super) const HTML: &str = "text/html; charset=utf-8";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

pub(super) fn response(
    status: StatusCode,
    headers: HeaderMap,
    content: Content,
) -> Response<Content> {
    let mut response = Response::new(content);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

/// A response that no cache should keep.
pub(super) fn generated(
    status: StatusCode,
    content_type: &'static str,
    piece: Piece,
) -> Response<Content> {
    let content = Content::from(piece);
    let mut headers = HeaderMap::with_capacity(4);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(CONTENT_LENGTH, content.len().into());
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response(status, headers, content)
}

pub(crate) fn text(status: StatusCode, text: impl Into<Bytes>) -> Response<Content> {
    generated(status, TEXT, Piece::from_memory(text))
}

pub(super) fn status(status: StatusCode) -> Response<Content> {
    text(status, format!("{status}\n"))
}

/// A redirect to `location`, with the request's query.
pub(super) fn redirect(
    code: StatusCode,
    mut location: String,
    query: Option<&str>,
) -> Response<Content> {
    if let Some(query) = query {
        let end = location.find('#').unwrap_or(location.len());
        let joint = if location[..end].contains('?') {
            '&'
        } else {
            '?'
        };
        location.insert_str(end, &format!("{joint}{query}"));
    }
    let mut response = status(code);
    response.headers_mut().remove(CACHE_CONTROL);
    (response.headers_mut()).insert(LOCATION, header_value(location));
    response
}

/// `/bytes/<size>`.
pub(super) fn bytes(size: &[u8], limit: u64) -> Response<Content> {
    let problem = match parse_size(&String::from_utf8_lossy(size)) {
        Ok(size) if size <= limit => {
            return generated(StatusCode::OK, TEXT, Piece::new(Source::Filler, 0..size));
        }
        Ok(_) => format!(
            "the largest size is {}; the server's --max-bytes raises it\n",
            format_size(limit)
        ),
        Err(_) => "expected a size, as in /bytes/30k or /bytes/1048576\n".to_owned(),
    };
    text(StatusCode::BAD_REQUEST, problem)
}

/// Shows visitors their own connection.
pub(super) fn welcome(http: http::Version, tls: Option<&Negotiated>) -> Response<Content> {
    let mut rows = vec![("HTTP", crate::access_log::protocol_name(http).to_owned())];
    match tls {
        None => rows.push(("Protocol", "plain TCP, without TLS".to_owned())),
        Some(tls) => {
            let group = tls.group.map(|group| group.to_string());
            let handshake = if tls.resumed { "resumed" } else { "full" };
            rows.extend([
                ("Protocol", format!("TLS {}", tls.version)),
                ("Cipher suite", tls.suite.to_string()),
                ("Group", group.unwrap_or("none in this handshake".into())),
                ("Handshake", handshake.to_owned()),
                ("Engine", tls.engine.to_string()),
            ]);
        }
    }
    let rows: String = (rows.iter())
        .map(|(name, value)| format!("<tr><th scope=row>{name}<td><code>{value}</code>\n"))
        .collect();
    let body = include_str!("welcome.html").replace("{rows}", &rows);
    let page = Piece::from_memory(document("https-server is running", &body));
    generated(StatusCode::OK, HTML, page)
}

/// Wraps `body`, which is HTML, under the heading `title`, which is text.
pub(super) fn document(title: &str, body: &str) -> String {
    let (title, style) = (escape_html(title), include_str!("style.css"));
    format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
         <link rel=icon href=\"data:,\">\n<title>{title}</title>\n<style>\n{style}</style>\n\
         <main>\n<h1>{title}</h1>\n{body}</main>\n</html>\n"
    )
}

/// For text that the server spelled, or that arrived in a header or a URL, so it is valid.
pub(super) fn header_value(text: String) -> HeaderValue {
    HeaderValue::from_maybe_shared(Bytes::from(text)).unwrap_or(HeaderValue::from_static(""))
}
