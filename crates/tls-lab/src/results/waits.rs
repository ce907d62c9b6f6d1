//! The visits of a comparison's users, on emulated networks.

use std::fmt;

use net_emulator::{Network, Preset};
use serde::{Deserialize, Serialize};
use tool_support::format_size;

use super::words::page_size_in_words;

/// `settings.comparison.waits` in the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waits {
    pub(crate) networks: Vec<Network>,
    /// The user's. `None` where the URL names one fixed page.
    pub(crate) sizes: Vec<Option<u64>>,
    /// Further ones, for the chart of the wait against the size.
    pub(crate) chart_sizes: Vec<u64>,
    /// Whether users who resume a session are measured too.
    pub(crate) has_returning: bool,
}

/// One new connection, and one page on it.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub(crate) network: &'a Network,
    pub(crate) size: Option<u64>,
    /// Whether it resumes a session.
    pub(crate) is_returning: bool,
}

impl Waits {
    /// Those that the user asked for.
    pub(crate) fn visits<'a>(&'a self, network: &'a Network) -> impl Iterator<Item = Visit<'a>> {
        let kinds = [false, true]
            .into_iter()
            .take(1 + usize::from(self.has_returning));
        kinds.flat_map(move |is_returning| {
            self.sizes.iter().map(move |&size| Visit {
                network,
                size,
                is_returning,
            })
        })
    }

    /// The cells of one choice.
    pub(crate) fn size(&self) -> usize {
        let each =
            self.sizes.len() * (1 + usize::from(self.has_returning)) + self.chart_sizes.len();
        self.networks.len().saturating_mul(each)
    }
}

impl<'a> Visit<'a> {
    pub(crate) fn first(network: &'a Network, size: Option<u64>) -> Self {
        Self {
            network,
            size,
            is_returning: false,
        }
    }

    pub(crate) fn describe(self) -> String {
        let user = match self.is_returning {
            true => "A returning user, who resumes a session",
            false => "A new user",
        };
        match self.size {
            Some(size) => format!("{user}, with {}", page_size_in_words(size)),
            None => user.into(),
        }
    }
}

impl fmt::Display for Visit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reuse = if self.is_returning { 100 } else { 0 };
        write!(
            f,
            "{reuse}%/{}/{}",
            self.size.map_or("page".into(), format_size),
            self.network
        )
    }
}

/// As it stands in a sentence.
pub(crate) fn network_name(network: &Network) -> String {
    match network
        .preset
        .filter(|preset| Network::from(*preset) == *network)
    {
        Some(Preset::Lan) => "a LAN".into(),
        Some(Preset::Mobile4g) => "4G".into(),
        Some(Preset::Mobile3g) => "3G".into(),
        Some(Preset::Broadband | Preset::Satellite) | None => network.to_string(),
    }
}
