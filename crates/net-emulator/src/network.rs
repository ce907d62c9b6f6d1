//! What a link is like, and how that is written on a command line.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The path between one user and the server. The default has no delay, loss or limit.
///
/// Its text is a preset, settings, or a preset and then settings: `4g,loss=3%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    /// The preset that the settings started from.
    pub preset: Option<Preset>,
    /// The whole round trip. Each direction takes half.
    pub rtt_ms: f64,
    /// The most by which the round trip wanders either way. Packets stay in order.
    pub jitter_ms: f64,
    /// The chance of losing each packet, in each direction.
    pub loss_percent: f64,
    /// Towards the client, in millions of bits of IP packets a second. None is unlimited.
    pub down_mbit: Option<f64>,
    /// Towards the server.
    pub up_mbit: Option<f64>,
    /// How many packets may wait for the rate, in each direction. Further ones are dropped.
    pub queue_packets: u32,
    /// TCP's first congestion window in segments, at both ends.
    pub initcwnd: u32,
    /// TCP's congestion control, at both ends.
    pub cc: CongestionControl,
    /// Chooses the losses and the jitter.
    pub seed: u64,
}

/// A well-known kind of connection. The manual gives the values and their sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Gigabit Ethernet within a site.
    Lan,
    /// WebPageTest's "Cable".
    Broadband,
    /// WebPageTest's "LTE".
    #[serde(rename = "4g")]
    Mobile4g,
    /// WebPageTest's "3G".
    #[serde(rename = "3g")]
    Mobile3g,
    /// A geostationary satellite, as in draft-kuhn-quic-4-sat.
    Satellite,
}

/// One of Linux's congestion controls for TCP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CongestionControl {
    /// Linux's own default.
    #[default]
    Cubic,
    /// In every kernel.
    Reno,
    /// Paces its packets.
    Bbr,
}

impl Network {
    /// A description of the text form, for `--help`.
    pub const HELP: &str = "Emulate a network: lan, broadband, 4g, 3g or satellite, settings, or \
        both, as in 4g,loss=3%. Settings: rtt=80ms, jitter=5ms, loss=1%, down=10mbit, up=2mbit, \
        queue=1000, initcwnd=10, cc=cubic|reno|bbr, seed=1. Each client has its own link. Needs Linux";

    /// Refuses values that are out of range.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let within = |name, value: f64, range: RangeInclusive<f64>, unit| {
            range.contains(&value).then_some(()).ok_or_else(|| {
                let (low, high) = range.into_inner();
                Error::new(format!(
                    "{name}={value}{unit} is out of range; give {low}{unit} to {high}{unit}"
                ))
            })
        };
        within("rtt", self.rtt_ms, 0.0..=10_000.0, "ms")?;
        within("jitter", self.jitter_ms, 0.0..=self.rtt_ms, "ms")
            .map_err(|error| Error::new(format!("{error}, or a longer rtt")))?;
        within("loss", self.loss_percent, 0.0..=100.0, "%")?;
        for (name, rate) in [("down", self.down_mbit), ("up", self.up_mbit)] {
            rate.map_or(Ok(()), |rate| within(name, rate, 0.008..=100_000.0, "mbit"))?;
        }
        within("queue", self.queue_packets.into(), 1.0..=100_000.0, "")?;
        within("initcwnd", self.initcwnd.into(), 1.0..=200.0, "")
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let like = |example| {
            Error::new(format!(
                "cannot read {name}={value:?}; write it like {name}={example}"
            ))
        };
        match name {
            "rtt" => self.rtt_ms = milliseconds(value).ok_or_else(|| like("80ms"))?,
            "jitter" => self.jitter_ms = milliseconds(value).ok_or_else(|| like("5ms"))?,
            "loss" => self.loss_percent = percent(value).ok_or_else(|| like("1%"))?,
            "down" => self.down_mbit = rate(value).ok_or_else(|| like("10mbit"))?,
            "up" => self.up_mbit = rate(value).ok_or_else(|| like("768kbit"))?,
            "queue" => self.queue_packets = value.parse().map_err(|_| like("100, in packets"))?,
            "initcwnd" => self.initcwnd = value.parse().map_err(|_| like("10"))?,
            "seed" => self.seed = value.parse().map_err(|_| like("1"))?,
            "cc" => {
                self.cc = value
                    .parse()
                    .map_err(|_| like("cubic, cc=reno or cc=bbr"))?
            }
            _ => {
                let names = self.settings().map(|(name, _)| name).join(", ");
                return Err(Error::new(format!(
                    "{name:?} is not a network setting; the settings are {names}"
                )));
            }
        }
        Ok(())
    }

    fn settings(&self) -> [(&'static str, String); 9] {
        let rate = |mbit: Option<f64>| mbit.map_or(UNLIMITED.into(), |mbit| format!("{mbit}mbit"));
        [
            ("rtt", format!("{}ms", self.rtt_ms)),
            ("jitter", format!("{}ms", self.jitter_ms)),
            ("loss", format!("{}%", self.loss_percent)),
            ("down", rate(self.down_mbit)),
            ("up", rate(self.up_mbit)),
            ("queue", self.queue_packets.to_string()),
            ("initcwnd", self.initcwnd.to_string()),
            ("cc", self.cc.to_string()),
            ("seed", self.seed.to_string()),
        ]
    }
}

impl Default for Network {
    fn default() -> Self {
        Self {
            preset: None,
            rtt_ms: 0.0,
            jitter_ms: 0.0,
            loss_percent: 0.0,
            down_mbit: None,
            up_mbit: None,
            queue_packets: 1000,
            initcwnd: 10,
            cc: CongestionControl::default(),
            seed: 1,
        }
    }
}

impl From<Preset> for Network {
    fn from(preset: Preset) -> Self {
        let (rtt_ms, down, up) = match preset {
            Preset::Lan => (1.0, 1000.0, 1000.0),
            Preset::Broadband => (28.0, 5.0, 1.0),
            Preset::Mobile4g => (70.0, 12.0, 12.0),
            Preset::Mobile3g => (300.0, 1.6, 0.768),
            Preset::Satellite => (650.0, 50.0, 10.0),
        };
        Self {
            preset: Some(preset),
            rtt_ms,
            down_mbit: Some(down),
            up_mbit: Some(up),
            ..Self::default()
        }
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.to_lowercase();
        let mut network = Self::default();
        let mut given = Vec::new();
        for (place, item) in text.trim().trim_end_matches(',').split(',').enumerate() {
            match item.split_once('=') {
                Some((name, value)) => {
                    let name = name.trim();
                    network.set(name, value.trim())?;
                    if given.contains(&name) {
                        return Err(Error::new(format!("{name} is given twice; keep one")));
                    }
                    given.push(name);
                }
                None if place == 0 => network = Preset::named(item.trim())?.into(),
                None => {
                    return Err(Error::new(format!(
                        "{:?} is not a setting; a network is one preset at most and then settings, \
                         as in 4g,loss=3%",
                        item.trim()
                    )));
                }
            }
        }
        network.check()?;
        Ok(network)
    }
}

/// The shortest text that parses back to the same network.
impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usual = self.preset.map(Self::from).unwrap_or_default().settings();
        let changed = self
            .settings()
            .into_iter()
            .filter(|own| !usual.contains(own));
        let preset = self.preset.map(|preset| preset.name().to_owned());
        let items: Vec<_> = preset
            .into_iter()
            .chain(changed.map(|(name, value)| format!("{name}={value}")))
            .collect();
        match items.as_slice() {
            [] => f.pad("rtt=0ms"),
            items => f.pad(&items.join(",")),
        }
    }
}

impl Preset {
    /// From the shortest round trip to the longest.
    pub const ALL: [Self; 5] = [
        Self::Lan,
        Self::Broadband,
        Self::Mobile4g,
        Self::Mobile3g,
        Self::Satellite,
    ];

    /// As on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lan => "lan",
            Self::Broadband => "broadband",
            Self::Mobile4g => "4g",
            Self::Mobile3g => "3g",
            Self::Satellite => "satellite",
        }
    }

    fn named(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|preset| preset.name() == name);
        known.ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::new(format!(
                "{name:?} is not a network; give one of {names}, or settings like rtt=80ms,loss=1%"
            ))
        })
    }
}

impl CongestionControl {
    const ALL: [Self; 3] = [Self::Cubic, Self::Reno, Self::Bbr];

    /// As the kernel names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cubic => "cubic",
            Self::Reno => "reno",
            Self::Bbr => "bbr",
        }
    }
}

impl FromStr for CongestionControl {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|cc| cc.name() == name);
        known.ok_or_else(|| Error::new(format!("{name:?} is not cubic, reno or bbr")))
    }
}

impl fmt::Display for CongestionControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

const UNLIMITED: &str = "unlimited";

fn milliseconds(text: &str) -> Option<f64> {
    // A bare 80 is seconds in every other flag, and is never meant so here.
    let has_unit = text == "0" || text.ends_with(char::is_alphabetic);
    let duration = tool_support::parse_duration(text)
        .ok()
        .filter(|_| has_unit)?;
    Some(duration.as_nanos() as f64 / 1e6)
}

/// A bare 0.5 could be a share or a percentage.
fn percent(text: &str) -> Option<f64> {
    let number = text.strip_suffix('%').or((text == "0").then_some(text))?;
    number.trim().parse().ok()
}

fn rate(text: &str) -> Option<Option<f64>> {
    if text == UNLIMITED {
        return Some(None);
    }
    let mut units = ["bit", "bit/s", "bps"].into_iter();
    let amount = units.find_map(|unit| text.strip_suffix(unit))?;
    let (number, exponent) = [('k', -3), ('m', 0), ('g', 3)]
        .into_iter()
        .find_map(|(prefix, exponent)| Some((amount.strip_suffix(prefix)?, exponent)))
        .unwrap_or((amount, -6));
    // Scaled as text, so that 768kbit and 0.768mbit are the same number.
    format!("{}e{exponent}", number.trim())
        .parse()
        .ok()
        .map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Network {
        text.parse().unwrap()
    }

    #[test]
    fn settings_replace_those_of_a_preset() {
        let all =
            "rtt=80ms,jitter=5ms,loss=1%,down=10mbit,up=2mbit,queue=50,initcwnd=4,cc=reno,seed=7";
        let expected = Network {
            preset: None,
            rtt_ms: 80.0,
            jitter_ms: 5.0,
            loss_percent: 1.0,
            down_mbit: Some(10.0),
            up_mbit: Some(2.0),
            queue_packets: 50,
            initcwnd: 4,
            cc: CongestionControl::Reno,
            seed: 7,
        };
        assert_eq!(parse(all), expected);
        assert_eq!(expected.to_string(), all);
        let lossy = parse("4g,loss=3%");
        assert_eq!((lossy.rtt_ms, lossy.loss_percent), (70.0, 3.0));
    }

    #[test]
    fn spellings_agree_and_survive_text_and_json() {
        for (text, shortest) in [
            (" 4G , Loss = 3 % ,", "4g,loss=3%"),
            ("3g,up=768 Kbit/s,rtt=0.3s", "3g"),
            ("lan,down=unlimited,up=1Gbps", "lan,down=unlimited"),
            ("rtt=31.2ms,down=64000bit", "rtt=31.2ms,down=0.064mbit"),
            ("loss=0,jitter=0", "rtt=0ms"),
            ("satellite,rtt=500us", "satellite,rtt=0.5ms"),
        ] {
            let network = parse(text);
            assert_eq!(network.to_string(), shortest);
            assert_eq!(parse(shortest), network);
            let json = serde_json::to_string(&network).unwrap();
            assert_eq!(serde_json::from_str::<Network>(&json).unwrap(), network);
        }
    }

    #[test]
    fn a_mistake_is_refused_with_its_remedy() {
        for (text, remedy) in [
            ("", "one of lan"),
            ("5g", "one of lan"),
            ("4g,3g", "one preset"),
            ("loss=1%,4g", "one preset"),
            ("delay=5ms", "the settings are rtt"),
            ("rtt=80", "rtt=80ms"),
            ("rtt=-1ms", "rtt=80ms"),
            ("rtt=11s", "to 10000ms"),
            ("rtt=1ms,rtt=2ms", "twice"),
            ("jitter=5ms", "longer rtt"),
            ("loss=0.5", "loss=1%"),
            ("loss=101%", "to 100%"),
            ("loss=nan%", "to 100%"),
            ("down=10", "down=10mbit"),
            ("down=10mb", "down=10mbit"),
            ("up=0mbit", "0.008mbit to"),
            ("queue=0", "1 to"),
            ("initcwnd=0", "1 to 200"),
            ("cc=vegas", "cc=reno"),
        ] {
            let message = text.parse::<Network>().unwrap_err().to_string();
            assert!(message.contains(remedy), "{text}: {message}");
        }
    }
}
