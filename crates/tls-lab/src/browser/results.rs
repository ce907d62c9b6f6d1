//! What the page posts, and what is kept of it. No address and no text of a visitor's is kept.

use serde::{Deserialize, Serialize};

pub(super) const SCHEMA: u32 = 1;
pub(super) const KIND: &str = "browser";
pub(super) const MAX_CONFIGURATIONS: usize = 64;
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Configuration {
    pub(super) key_type: String,
    pub(super) version: String,
    pub(super) group: String,
    pub(super) chain_bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Results {
    pub(super) schema: u32,
    pub(super) kind: String,
    pub(super) visits: u32,
    /// False if the browser was told to accept the keys without verifying their chains.
    pub(super) chains_verified: bool,
    pub(super) browsers: Vec<Browser>,
    #[serde(skip)]
    blank: Vec<Timings>,
    #[serde(skip)]
    samples: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Browser {
    pub(super) name: String,
    pub(super) configurations: Vec<Timings>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Timings {
    #[serde(flatten)]
    pub(super) configuration: Configuration,
    pub(super) failed: u32,
    pub(super) hello_retries: u32,
    pub(super) cold: Times,
    pub(super) warm: Times,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Times {
    pub(super) tls_ms: Vec<f64>,
    pub(super) tcp_tls_ms: Vec<f64>,
}

impl Results {
    pub(super) fn new(configurations: impl Iterator<Item = Configuration>) -> Self {
        let blank = configurations.map(|configuration| Timings {
            configuration,
            failed: 0,
            hello_retries: 0,
            cold: Times::default(),
            warm: Times::default(),
        });
        Self {
            schema: SCHEMA,
            kind: KIND.into(),
            visits: 0,
            chains_verified: true,
            browsers: Vec::new(),
            blank: blank.collect(),
            samples: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples == 0
    }

    /// Adds a batch from [`Batch::parse`]. Returns false, and adds nothing, once it is full.
    pub(super) fn add(&mut self, browser: &str, batch: &Batch) -> bool {
        if self.samples + batch.samples.len() > MAX_SAMPLES {
            return false;
        }
        self.samples += batch.samples.len();
        self.visits = self.visits.saturating_add(batch.last.into());
        let all = self.timings_of(browser);
        for &index in &batch.failed {
            all[index].failed = all[index].failed.saturating_add(1);
        }
        for sample in &batch.samples {
            let timings = &mut all[sample.configuration];
            timings.hello_retries += u32::from(sample.hello_retry);
            let times = if batch.cold {
                &mut timings.cold
            } else {
                &mut timings.warm
            };
            times.tls_ms.extend(sample.tls_ms.map(to_microsecond));
            times.tcp_tls_ms.push(to_microsecond(sample.tcp_tls_ms));
        }
        true
    }

    fn timings_of(&mut self, browser: &str) -> &mut [Timings] {
        let index = self.browsers.iter().position(|b| b.name == browser);
        let index = index.unwrap_or_else(|| {
            self.browsers.push(Browser {
                name: browser.into(),
                configurations: self.blank.clone(),
            });
            self.browsers.len() - 1
        });
        &mut self.browsers[index].configurations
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
        let configuration = Configuration {
            key_type: String::new(),
            version: String::new(),
            group: String::new(),
            chain_bytes: 0,
        };
        let mut results = Results::new([configuration].into_iter());
        let one = batch(&sample(0, "1", "2"), "").unwrap();
        let taken = (0..2 * MAX_SAMPLES).filter(|_| results.add("b", &one));
        assert_eq!(taken.count(), MAX_SAMPLES);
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
