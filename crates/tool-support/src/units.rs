//! Sizes and durations as people type them. The parsers fit clap's `value_parser`.

use std::time::Duration;

const SIZE_UNITS: [(&str, u64); 3] = [("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10)];
const MAX_SIZE: u64 = 1 << 40;
const MAX_DURATION: Duration = Duration::from_secs(30 * 24 * 3600);

/// Reads a number of bytes, up to 1 TiB. `30k`, `30K`, `30KB`, `30KiB` and `30720` are the same.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let invalid = || format!("{text:?} is not a size; write it like 512, 30k or 1m");
    let (number, unit) = split_unit(text).ok_or_else(invalid)?;
    let scale = match unit.as_str() {
        "" | "b" => 1,
        unit => {
            let names = |prefix| matches!(unit.strip_prefix(prefix), Some("" | "b" | "ib"));
            let known = SIZE_UNITS.into_iter().find(|(prefix, _)| names(*prefix));
            known.ok_or_else(invalid)?.1
        }
    };
    if scale == 1 && number.fract() != 0.0 {
        return Err(invalid());
    }
    let bytes = (number * scale as f64).round();
    if bytes > MAX_SIZE as f64 {
        return Err(format!("{text:?} is too large; the limit is 1024g"));
    }
    Ok(bytes as u64)
}

/// The shortest exact spelling that [`parse_size`] reads back: `30k`, `1m`, `1245`.
pub fn format_size(bytes: u64) -> String {
    let divides = |(_, scale): &(&str, u64)| bytes > 0 && bytes.is_multiple_of(*scale);
    match SIZE_UNITS.into_iter().find(divides) {
        Some((unit, scale)) => format!("{}{unit}", bytes / scale),
        None => bytes.to_string(),
    }
}

/// Reads a duration, up to 30 days: `10` (seconds), `10s`, `500ms`, `250us`, `2m`, `1h`, `7d`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let invalid = || format!("{text:?} is not a duration; write it like 10, 10s, 500ms or 2m");
    let (number, unit) = split_unit(text).ok_or_else(invalid)?;
    let seconds = match unit.as_str() {
        "us" | "µs" => number / 1e6,
        "ms" => number / 1e3,
        "" | "s" | "sec" => number,
        "m" | "min" => number * 60.0,
        "h" => number * 3600.0,
        "d" => number * 86400.0,
        _ => return Err(invalid()),
    };
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or_else(|| format!("{text:?} is too long; the limit is 30 days"))
}

/// Splits `1.5 KB` into 1.5 and `kb`. Signs, exponents, `inf` and `nan` are not numbers here.
fn split_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = text.split_at(end.unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_size_agree() {
        for text in ["30k", "30K", "30KB", "30KiB", "30720", " 30 kb ", "30720B"] {
            assert_eq!(parse_size(text), Ok(30720), "{text}");
        }
        assert_eq!(parse_size("1m"), Ok(1_048_576));
        assert_eq!(parse_size("1.5k"), Ok(1536));
        for bytes in [0, 1, 1245, 30720, 1 << 20, 1 << 40] {
            assert_eq!(parse_size(&format_size(bytes)), Ok(bytes));
        }
    }

    #[test]
    fn durations_default_to_seconds() {
        for (text, millis) in [
            ("10", 10_000),
            ("0.5s", 500),
            ("500ms", 500),
            ("2m", 120_000),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)));
        }
    }

    #[test]
    fn nonsense_and_excess_are_refused() {
        let huge = "9".repeat(400);
        for text in [
            "", "-1", "nan", "inf", "1e3", "k", "1..2", "3x", "1,5", &huge,
        ] {
            assert!(parse_size(text).is_err(), "{text}");
            assert!(parse_duration(text).is_err(), "{text}");
        }
        assert!(parse_size("1.5").is_err());
    }
}
