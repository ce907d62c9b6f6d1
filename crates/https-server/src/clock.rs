//! Times in UTC, as logs and listings spell them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The last second of the year 9999, beyond which HTTP has no dates.
const LAST_SECOND: i64 = 253_402_300_799;

const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";

/// A time, kept as HTTP's fixed-width date (`Sun, 06 Nov 1994 08:49:37 GMT`), whose fields the
/// other spellings rearrange.
pub(crate) struct Timestamp(String);

impl Timestamp {
    pub(crate) fn now() -> Self {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
        Self::from_unix(since_epoch.map_or(0, |time| time.as_secs() as i64))
    }

    pub(crate) fn from_unix(seconds: i64) -> Self {
        let since_epoch = Duration::from_secs(seconds.clamp(0, LAST_SECOND) as u64);
        Self(httpdate::fmt_http_date(UNIX_EPOCH + since_epoch))
    }

    /// `06/Nov/1994:08:49:37 +0000`
    pub(crate) fn to_common_log(&self) -> String {
        let [year, month, day, time] = self.fields();
        format!("{day}/{month}/{year}:{time} +0000")
    }

    /// `1994-11-06T08:49:37Z`
    pub(crate) fn to_rfc3339(&self) -> String {
        let [year, month, day, time] = self.fields();
        let month = 1 + MONTHS.find(month).unwrap_or(0) / 3;
        format!("{year}-{month:02}-{day}T{time}Z")
    }

    /// `1994-11-06 08:49`
    pub(crate) fn to_minute(&self) -> String {
        self.to_rfc3339()[..16].replace('T', " ")
    }

    fn fields(&self) -> [&str; 4] {
        [12..16, 8..11, 5..7, 17..25].map(|field| &self.0[field])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let time = Timestamp::from_unix(784_111_777);
        assert_eq!(time.to_common_log(), "06/Nov/1994:08:49:37 +0000");
        assert_eq!(time.to_rfc3339(), "1994-11-06T08:49:37Z");
        assert_eq!(Timestamp::from_unix(-5).to_minute(), "1970-01-01 00:00");
        assert_eq!(
            Timestamp::from_unix(i64::MAX).to_minute(),
            "9999-12-31 23:59"
        );
    }
}
