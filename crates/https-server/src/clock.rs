//! Times in UTC, as logs, listings and headers spell them.

use std::cell::RefCell;
use std::time::UNIX_EPOCH;

use chrono::DateTime;
use http::HeaderValue;

/// `06/Nov/1994:08:49:37 +0000`
pub(crate) const COMMON_LOG: &str = "%d/%b/%Y:%H:%M:%S +0000";
/// `1994-11-06T08:49:37Z`
pub(crate) const RFC_3339: &str = "%Y-%m-%dT%H:%M:%SZ";
/// `Sun, 06 Nov 1994 08:49:37 GMT`
pub(crate) const HTTP: &str = "%a, %d %b %Y %H:%M:%S GMT";
/// `1994-11-06 08:49`
pub(crate) const MINUTE: &str = "%Y-%m-%d %H:%M";

/// The last second of the year 9999, beyond which HTTP has no dates.
const LAST_SECOND: i64 = 253_402_300_799;

pub(crate) fn spell(unix_time: i64, format: &str) -> String {
    let time = DateTime::from_timestamp(unix_time.clamp(0, LAST_SECOND), 0).unwrap_or_default();
    time.format(format).to_string()
}

/// The present in one format, spelled once a second.
pub(crate) struct Clock {
    format: &'static str,
    last: RefCell<(i64, HeaderValue)>,
}

impl Clock {
    pub(crate) fn new(format: &'static str) -> Self {
        let last = RefCell::new((i64::MIN, HeaderValue::from_static("")));
        Self { format, last }
    }

    pub(crate) fn now(&self) -> HeaderValue {
        let second = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64);
        let mut last = self.last.borrow_mut();
        if last.0 != second
            && let Ok(text) = spell(second, self.format).try_into()
        {
            *last = (second, text);
        }
        last.1.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        assert_eq!(spell(784_111_777, COMMON_LOG), "06/Nov/1994:08:49:37 +0000");
        assert_eq!(spell(784_111_777, RFC_3339), "1994-11-06T08:49:37Z");
        assert_eq!(spell(784_111_777, HTTP), "Sun, 06 Nov 1994 08:49:37 GMT");
        assert_eq!(spell(-5, MINUTE), "1970-01-01 00:00");
        assert_eq!(spell(i64::MAX, MINUTE), "9999-12-31 23:59");
    }
}
