//! What a fuzzer checks of the readers of responses, pages and URL lists.

use crate::Url;
use crate::cli::{page, urls};
use crate::net::{Parser, Receiver};

/// Reads a response at once and in pieces of `piece_len`, and then its body as a page. Says
/// whether the response was whole.
///
/// # Panics
/// If the cutting changes a whole response.
pub fn check_response(bytes: &[u8], piece_len: usize) -> bool {
    let (at_once, in_pieces) = (read(bytes, usize::MAX), read(bytes, piece_len));
    assert_eq!(at_once, in_pieces);
    let Some(response) = at_once else {
        return false;
    };
    let document = "https://a.test/b/c".parse().expect("it is a URL");
    let html = String::from_utf8_lossy(&response.body);
    (page::resources_in(&html, &document).iter()).for_each(check_url);
    true
}

/// Reads a list of URLs, and counts the valid ones.
///
/// # Panics
/// If a URL does not read back as it is written, or could break a request's line.
pub fn check_url_list(text: &str) -> usize {
    let entries = urls::parse_list(text, "the list", "URL").unwrap_or_default();
    let urls: Vec<Url> = entries
        .iter()
        .flat_map(|entry| entry.text.parse())
        .collect();
    urls.iter().for_each(check_url);
    urls.len()
}

fn check_url(url: &Url) {
    let text = url.to_string();
    assert!(text.bytes().all(|byte| byte.is_ascii_graphic()), "{text:?}");
    // Escaping may have taken a long one past the limit.
    if text.len() < 1000 {
        assert_eq!(text.parse::<Url>().ok().as_ref(), Some(url));
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Response {
    status: u16,
    body: Vec<u8>,
}

impl Receiver for Response {
    fn begin(&mut self) {}

    fn status(&mut self, code: u16) {
        self.status = code;
    }

    fn body(&mut self, bytes: &[u8]) {
        self.body.extend(bytes);
    }
}

fn read(bytes: &[u8], piece_len: usize) -> Option<Response> {
    let (mut parser, mut response) = (Parser::new(false), Response::default());
    for piece in bytes.chunks(piece_len) {
        if parser.feed(piece, &mut response).ok()?.is_some() {
            return Some(response);
        }
    }
    parser.close().ok().map(|_| response)
}
