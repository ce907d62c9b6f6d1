//! The Range header (RFC 9110 14).

use std::ops::Range;

/// A request for more pieces than this gets the whole file.
const MAX_RANGES: usize = 64;

/// The satisfiable ranges of a file of `len` bytes, which may be none. `None` means that the
/// header is to be ignored: it is malformed, or asks for more than the whole file would cost.
pub(super) fn parse(header: &str, len: u64) -> Option<Vec<Range<u64>>> {
    let (unit, list) = header.split_once('=')?;
    let specs = || list.split(',').map(str::trim).filter(|s| !s.is_empty());
    if !unit.eq_ignore_ascii_case("bytes") || !(1..=MAX_RANGES).contains(&specs().count()) {
        return None;
    }
    let mut ranges = specs()
        .map(|spec| parse_one(spec, len))
        .collect::<Option<Vec<_>>>()?;
    ranges.retain(|range| !range.is_empty());
    let mut sizes = ranges.iter().map(|range| range.end - range.start);
    sizes.try_fold(len, u64::checked_sub)?;
    Some(ranges)
}

/// An unsatisfiable range comes back empty.
fn parse_one(spec: &str, len: u64) -> Option<Range<u64>> {
    match spec.split_once('-')? {
        ("", suffix) => match number(suffix)? {
            // The tail of an empty file is satisfiable, but Content-Range cannot spell it.
            1.. if len == 0 => None,
            suffix => Some(len.saturating_sub(suffix)..len),
        },
        (first, "") => Some(number(first)?..len),
        (first, last) => {
            let (first, last) = (number(first)?, number(last)?);
            (first <= last).then(|| first..last.saturating_add(1).min(len))
        }
    }
}

fn number(digits: &str) -> Option<u64> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(header: &str, len: u64) -> Option<Vec<(u64, u64)>> {
        parse(header, len).map(|all| all.into_iter().map(|r| (r.start, r.end)).collect())
    }

    #[test]
    fn satisfiable() {
        let huge = "9".repeat(30);
        assert_eq!(pairs("bytes=0-0", 10).unwrap(), [(0, 1)]);
        assert_eq!(pairs("BYTES=9-", 10).unwrap(), [(9, 10)]);
        assert_eq!(pairs(&format!("bytes=3-{huge}"), 10).unwrap(), [(3, 10)]);
        assert_eq!(pairs(&format!("bytes=-{huge}"), 10).unwrap(), [(0, 10)]);
        assert_eq!(pairs("bytes=-2, ,50-,1-2", 10).unwrap(), [(8, 10), (1, 3)]);
    }

    #[test]
    fn unsatisfiable() {
        for (header, len) in [("bytes=10-", 10), ("bytes=-0", 10), ("bytes=0-5", 0)] {
            assert_eq!(pairs(header, len).unwrap(), [], "{header}");
        }
    }

    #[test]
    fn ignored() {
        let many = format!("bytes={}", "0-0,".repeat(MAX_RANGES + 1));
        for header in [
            "bytes=",
            "bytes=-",
            "bytes=5-4",
            "bytes=+1-2",
            "lines=1-2",
            "bytes=0-,0-",
            &many,
        ] {
            assert_eq!(pairs(header, 1000), None, "{header}");
        }
        assert_eq!(pairs("bytes=-1", 0), None);
    }
}
