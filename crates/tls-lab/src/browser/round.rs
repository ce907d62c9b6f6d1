//! What the page posts, and what is kept of it. No address and no text of a visitor's is kept.

use serde::Deserialize;

use crate::results::{Cell, Configuration, Metric, Results};

const MAX_SAMPLES: usize = 500_000;
const MAX_MILLISECONDS: f64 = 60_000.0;

/// One round: a connection to each configuration.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Batch {
    /// The browser had not connected to these ports before.
    cold: bool,
    /// The visit ends with this round.
    pub(super) last: bool,
    samples: Vec<Sample>,
    failed: Vec<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    configuration: usize,
    /// Missing in a browser without `secureConnectionStart`.
    tls_ms: Option<f64>,
    tcp_tls_ms: f64,
    hello_retry: bool,
}

impl Batch {
    /// `None` unless it is well formed and every number is in range.
    pub(super) fn parse(json: &[u8], configurations: usize) -> Option<Self> {
        let batch: Self = serde_json::from_slice(json).ok()?;
        let in_range = |sample: &Sample| {
            sample.configuration < configurations
                && (0.0..=MAX_MILLISECONDS).contains(&sample.tcp_tls_ms)
                && (sample.tls_ms).is_none_or(|tls| (0.0..=sample.tcp_tls_ms).contains(&tls))
        };
        let is_sound = batch.samples.len() + batch.failed.len() <= configurations
            && batch.samples.iter().all(in_range)
            && batch.failed.iter().all(|&index| index < configurations);
        is_sound.then_some(batch)
    }

    /// Returns false, and adds nothing, once `results` are full.
    pub(super) fn add_to(
        &self,
        results: &mut Results,
        browser: &str,
        all: &[Configuration],
    ) -> bool {
        let counts = results.cells.iter().map(Cell::connections);
        if counts.sum::<usize>() + self.samples.len() > MAX_SAMPLES {
            return false;
        }
        for (index, configuration) in all.iter().enumerate() {
            let cell = configuration.cell(results, browser, index);
            let [tls, tcp_tls] = Metric::browser_times(self.cold);
            for sample in self.samples.iter().filter(|s| s.configuration == index) {
                cell.extend(tls, sample.tls_ms.map(to_microsecond));
                cell.extend(tcp_tls, [to_microsecond(sample.tcp_tls_ms)]);
                cell.count(Metric::HelloRetries, sample.hello_retry.into());
            }
            cell.count(Metric::Failed, self.failed.contains(&index).into());
        }
        results.settings.repeats += usize::from(self.last);
        true
    }
}

/// Reduces a User-Agent to one of a few fixed names. Each also claims to be those after it.
pub(super) fn browser_name(user_agent: &str) -> String {
    const FAMILIES: [(&str, &str); 6] = [
        ("Edg/", "Edge"),
        ("OPR/", "Opera"),
        ("Firefox/", "Firefox"),
        ("HeadlessChrome/", "Headless Chromium"),
        ("Chrome/", "Chrome"),
        ("Safari/", "Safari"),
    ];
    const SYSTEMS: [(&str, &str); 6] = [
        ("Android", "Android"),
        ("like Mac OS X", "iOS"),
        ("CrOS", "ChromeOS"),
        ("Windows", "Windows"),
        ("Mac OS X", "macOS"),
        ("Linux", "Linux"),
    ];
    let first = |table: [(&str, &'static str); 6]| {
        let found = table
            .into_iter()
            .find(|(mark, _)| user_agent.contains(mark));
        found.map(|(_, name)| name)
    };
    let family = first(FAMILIES).unwrap_or("Another browser");
    first(SYSTEMS).map_or(family.into(), |system| format!("{family} on {system}"))
}

fn to_microsecond(milliseconds: f64) -> f64 {
    (milliseconds * 1000.0).round() / 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Kind, Settings};

    fn batch(samples: &str, failed: &str) -> Option<Batch> {
        let json =
            format!(r#"{{"cold":false,"last":false,"samples":[{samples}],"failed":[{failed}]}}"#);
        Batch::parse(json.as_bytes(), 2)
    }

    fn sample(configuration: i32, tls: &str, both: &str) -> String {
        format!(
            r#"{{"configuration":{configuration},"tls_ms":{tls},"tcp_tls_ms":{both},"hello_retry":false}}"#
        )
    }

    #[test]
    fn only_a_plausible_round_is_accepted() {
        let good = sample(1, "1.5", "2");
        assert!(batch(&good, "0").is_some());
        assert!(batch(&sample(1, "null", "2"), "").is_some());
        for bad in [
            (2, "1", "2"),
            (-1, "1", "2"),
            (0, "3", "2"),
            (0, "-1", "2"),
            (0, "1", "1e9"),
        ] {
            assert!(batch(&sample(bad.0, bad.1, bad.2), "").is_none(), "{bad:?}");
        }
        assert!(batch(&good, "2").is_none());
        assert!(batch(&good, "0,0").is_none());
    }

    #[test]
    fn full_results_take_no_more() {
        let (mut results, all) = (
            Results::new(Kind::Browser, Settings::default()),
            [Configuration::default()],
        );
        let cell = all[0].cell(&mut results, "b", 0);
        cell.extend(Metric::WarmTcpTls, vec![1.0; MAX_SAMPLES - 2]);
        let one = batch(&sample(0, "1", "2"), "").unwrap();
        let taken = (0..9).filter(|_| one.add_to(&mut results, "b", &all));
        assert_eq!(taken.count(), 2);
    }

    #[test]
    fn a_user_agent_is_reduced_to_a_fixed_name() {
        for (user_agent, name) in [
            (
                "(Linux; Android 14) Chrome/120.0 Mobile Safari/537.36",
                "Chrome on Android",
            ),
            (
                "(Windows NT 10.0) Chrome/120.0 Safari/537.36 Edg/120.0",
                "Edge on Windows",
            ),
            (
                "(iPhone; CPU iPhone OS 17_0 like Mac OS X) Safari/604.1",
                "Safari on iOS",
            ),
            ("<script>192.0.2.1</script>", "Another browser"),
        ] {
            assert_eq!(browser_name(user_agent), name);
        }
    }
}
