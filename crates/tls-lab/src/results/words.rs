//! Numbers and lists as people read them.

/// Writes `value` to three significant figures, with every digit before the point and commas
/// between thousands.
pub(crate) fn figure(value: f64) -> String {
    if !value.is_finite() {
        return "–".into();
    }
    if value == 0.0 {
        return "0".into();
    }
    // The small factor moves 9.996 up a decade, as rounding will.
    let magnitude = (value.abs() * 1.0005).log10().floor();
    with_decimals(value, (2.0 - magnitude).clamp(0.0, 6.0) as usize)
}

/// A [`figure`] without the zeros that end its fraction.
pub(super) fn trimmed(value: f64) -> String {
    let text = figure(value);
    match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').into(),
        false => text,
    }
}

/// "512 bytes", "22.5 KB".
pub(crate) fn size_in_words(size: u64) -> String {
    match size {
        ..1024 => format!("{size} bytes"),
        1024..0x10_0000 => format!("{} KB", trimmed(size as f64 / 1024.0)),
        _ => format!("{} MB", trimmed(size as f64 / 1024.0 / 1024.0)),
    }
}

/// "512-byte pages", "22.5 KB pages".
pub(super) fn page_size_in_words(size: u64) -> String {
    size_in_words(size).replace(" bytes", "-byte") + " pages"
}

/// "a, b and c".
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub(crate) fn with_decimals(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let mut out = String::from(if value < 0.0 { "-" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out + fraction
}
