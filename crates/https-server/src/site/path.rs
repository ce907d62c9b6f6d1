//! From a request's target to a path under the root.

use std::borrow::Cow;

use http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, percent_decode, percent_encode};

/// Everything but RFC 3986's unreserved characters and the separator.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');

/// The longest path that file systems take.
const MAX_PATH: usize = 4096;

/// Decodes a target's path and resolves its dot segments. The result starts with a slash, ends
/// with one if it names a folder, and has no empty, dot or hidden segment.
pub(super) fn decode(target: &str) -> Result<Cow<'_, [u8]>, StatusCode> {
    let Some(relative) = target.strip_prefix('/') else {
        return Err(StatusCode::BAD_REQUEST);
    };
    let is_plain = |pair: &[u8]| !matches!(pair, b"//" | b"/." | [_, b'%' | 0]);
    let path = match target.as_bytes().windows(2).all(is_plain) {
        true => Cow::Borrowed(target.as_bytes()),
        false => Cow::Owned(normalise(relative)?),
    };
    match path.len() {
        ..MAX_PATH => Ok(path),
        _ => Err(StatusCode::URI_TOO_LONG),
    }
}

/// Spells a decoded path for a URL. The result is also safe in HTML and in a header.
pub(super) fn encode(path: &[u8]) -> PercentEncode<'_> {
    percent_encode(path, ESCAPED)
}

/// Dot files are hidden, except the folder of RFC 8615.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".") && name != b".well-known"
}

/// Kubernetes mounts a volume as links into `..data`, itself a link to a folder such as
/// `..2030_01_01.1`. A link may lead through these, though no URL can name them.
pub(super) fn is_volume_folder(name: &[u8]) -> bool {
    matches!(name, b"..data" | [b'.', b'.', b'0'..=b'9', ..])
}

fn normalise(relative: &str) -> Result<Vec<u8>, StatusCode> {
    let mut names: Vec<Cow<'_, [u8]>> = Vec::new();
    let mut is_folder = true;
    for segment in relative.split('/') {
        let name: Cow<'_, [u8]> = percent_decode(segment.as_bytes()).into();
        is_folder = matches!(&*name, b"" | b"." | b"..");
        match &*name {
            b"" | b"." => {}
            b".." => drop(names.pop().ok_or(StatusCode::BAD_REQUEST)?),
            _ if name.contains(&0) => return Err(StatusCode::BAD_REQUEST),
            _ => names.push(name),
        }
    }
    let mut path = Vec::with_capacity(relative.len() + 1);
    for name in names {
        // An encoded slash is part of a name, and no file has such a name.
        if is_hidden(&name) || name.contains(&b'/') {
            return Err(StatusCode::NOT_FOUND);
        }
        path.push(b'/');
        path.extend_from_slice(&name);
    }
    if is_folder {
        path.push(b'/');
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn resolves_segments() {
        for (target, path) in [
            ("/", "/"),
            ("//a///b", "/a/b"),
            ("/a/./b/../c", "/a/c"),
            ("/a/%2e%2E", "/"),
            ("/a/.", "/a/"),
            ("/%252e%252e/a", "/%2e%2e/a"),
            ("/100%.txt", "/100%.txt"),
            ("/.well-known/a+b", "/.well-known/a+b"),
        ] {
            assert_eq!(decode(target).unwrap(), path.as_bytes(), "{target}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_target_climbs_or_shows_a_dot_file(target in r"/(/|\.|\.\.|%2e|%2F|%00|%25|%|\\|a){0,9}") {
            if let Ok(path) = decode(&target) {
                prop_assert!(path.starts_with(b"/") && !path.contains(&0));
                prop_assert!(!path.windows(2).any(|pair| pair == b"/." || pair == b"//"));
            }
        }

        #[test]
        fn every_name_survives_encoding(name in prop::collection::vec(1u8.., 1..20)) {
            prop_assume!(!name.contains(&b'/') && !is_hidden(&name));
            let path = [b"/", &name[..]].concat();
            let target = encode(&path).to_string();
            prop_assert_eq!(decode(&target).unwrap(), path);
        }
    }
}
