//! The response for a file: whole, in part, or not at all.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG};
use http::header::{RANGE, VARY};
use http::request::Parts;
use http::{HeaderMap, Method, Response, StatusCode};

use super::lookup::Representation;
use super::{conditional, encoding, pages, range};
use crate::body::{Content, Piece};

pub(super) fn respond(request: &Parts, all: &[Representation]) -> Response<Content> {
    let file = encoding::choose(all, &request.headers);
    let mut response = match conditional::verdict(&request.headers, file) {
        Some(StatusCode::NOT_MODIFIED) => {
            let headers = HeaderMap::from_iter([(ETAG, file.etag.clone())]);
            pages::response(StatusCode::NOT_MODIFIED, headers, Content::default())
        }
        Some(status) => pages::status(status),
        None => match wanted_ranges(request, file).as_deref() {
            None => return whole(file),
            Some([]) => unsatisfiable(file),
            Some([one]) => return part(file, one),
            // Content-Encoding would claim that the multipart wrapping is compressed too.
            Some(_) if file.headers.contains_key(CONTENT_ENCODING) => return whole(file),
            Some(several) => return multipart(file, several),
        },
    };
    if let Some(vary) = file.headers.get(VARY) {
        response.headers_mut().insert(VARY, vary.clone());
    }
    response
}

pub(super) fn whole(file: &Representation) -> Response<Content> {
    let content = Piece::new(file.source.clone(), 0..file.len).into();
    pages::response(StatusCode::OK, file.headers.clone(), content)
}

fn wanted_ranges(request: &Parts, file: &Representation) -> Option<Vec<Range<u64>>> {
    let header = super::only_value(&request.headers, RANGE)?;
    let applies =
        request.method == Method::GET && conditional::allows_range(&request.headers, file);
    applies.then(|| range::parse(header, file.len))?
}

fn unsatisfiable(file: &Representation) -> Response<Content> {
    let mut response = pages::status(StatusCode::RANGE_NOT_SATISFIABLE);
    let extent = pages::header_value(format!("bytes */{}", file.len));
    response.headers_mut().insert(CONTENT_RANGE, extent);
    response
}

fn part(file: &Representation, range: &Range<u64>) -> Response<Content> {
    let mut headers = file.headers.clone();
    headers.insert(CONTENT_RANGE, pages::header_value(spell(range, file.len)));
    partial(
        headers,
        Piece::new(file.source.clone(), range.clone()).into(),
    )
}

fn multipart(file: &Representation, ranges: &[Range<u64>]) -> Response<Content> {
    // Unpredictable, so that no file can be made to contain it.
    let boundary = format!("{:016x}", RandomState::new().hash_one(()));
    let mut headers = file.headers.clone();
    let wrapping = pages::header_value(format!("multipart/byteranges; boundary={boundary}"));
    let inner_type = headers.insert(CONTENT_TYPE, wrapping);
    let inner_type = inner_type.as_ref().and_then(|value| value.to_str().ok());
    let mut pieces = Vec::new();
    for range in ranges {
        pieces.push(Piece::from_memory(format!(
            "\r\n--{boundary}\r\nContent-Type: {}\r\nContent-Range: {}\r\n\r\n",
            inner_type.unwrap_or_default(),
            spell(range, file.len),
        )));
        pieces.push(Piece::new(file.source.clone(), range.clone()));
    }
    pieces.push(Piece::from_memory(format!("\r\n--{boundary}--\r\n")));
    partial(headers, pieces.into())
}

fn partial(mut headers: HeaderMap, content: Content) -> Response<Content> {
    headers.insert(CONTENT_LENGTH, content.len().into());
    pages::response(StatusCode::PARTIAL_CONTENT, headers, content)
}

fn spell(range: &Range<u64>, len: u64) -> String {
    format!("bytes {}-{}/{len}", range.start, range.end - 1)
}
