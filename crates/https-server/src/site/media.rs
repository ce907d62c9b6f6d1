//! What a file's name says about its contents.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use http::HeaderValue;

use super::pages;
use crate::settings::MediaType;

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// The last of `own` that fits, or else the usual type.
pub(super) fn content_type(path: &[u8], own: &[MediaType]) -> HeaderValue {
    if let Some(rule) = own.iter().rfind(|rule| ends_with(path, &rule.ending)) {
        return rule.value.clone();
    }
    let guess = mime_guess::from_path(Path::new(OsStr::from_bytes(path))).first_raw();
    match guess.unwrap_or("application/octet-stream") {
        _ if ends_with(path, ".cjs") || ends_with(path, ".mjs") => {
            HeaderValue::from_static(JAVASCRIPT)
        }
        _ if ends_with(path, ".m4s") => HeaderValue::from_static("video/iso.segment"),
        // An XML document names its own encoding.
        "text/xml" => HeaderValue::from_static("application/xml"),
        "application/javascript" => HeaderValue::from_static(JAVASCRIPT),
        "application/font-woff" => HeaderValue::from_static("font/woff"),
        text if text.starts_with("text/") => pages::header_value(format!("{text}; charset=utf-8")),
        other => HeaderValue::from_static(other),
    }
}

/// Its type is that of the text inside, so a browser shows it only if told to unpack it.
pub(super) fn is_gzipped(path: &[u8]) -> bool {
    ends_with(path, ".svgz")
}

pub(super) fn is_compressible(content_type: &HeaderValue) -> bool {
    let essence = content_type
        .to_str()
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default();
    let endings = [
        "/json",
        "+json",
        "/xml",
        "+xml",
        "/javascript",
        "/wasm",
        "/ttf",
        "/otf",
    ];
    essence.starts_with("text/") || endings.iter().any(|ending| essence.ends_with(ending))
}

fn ends_with(path: &[u8], ending: &str) -> bool {
    path[path.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
}
