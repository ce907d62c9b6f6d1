//! Finds which versions, suites, groups and keys a TLS server accepts, and what to change.

#![allow(missing_docs)]

mod dialer;
mod findings;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod probe;
mod registry;
mod result;
mod resume;
pub mod summary;
mod survey;
mod targets;

use std::time::Duration;

use dialer::Pacer;
use result::Cause;
pub use result::Host;
pub use targets::{Entry, Target, parse_list};

/// The most characters kept of any text that a server or a list supplies.
const MAX_TEXT: usize = 300;

pub struct Options {
    pub www: bool,
    pub sni: Option<Target>,
    pub rate: Option<u32>,
    pub timeout: Duration,
    pub host_timeout: Duration,
}

pub struct Scanner {
    options: Options,
    pacer: Pacer,
}

impl Scanner {
    pub fn new(options: Options) -> Self {
        let pacer = Pacer::default();
        Self { options, pacer }
    }

    pub fn scan(&self, entry: &Entry) -> Host {
        let Self { options, pacer } = self;
        let host = match Target::parse(&entry.text) {
            Ok(target) => {
                let bare = survey::scan(&target, options, pacer);
                (target
                    .with_www()
                    .filter(|_| options.www && bare.suites.is_empty()))
                .map(|www| survey::scan(&www, options, pacer))
                .filter(|www| !www.suites.is_empty())
                .unwrap_or(bare)
            }
            Err(reason) => {
                let mut host = Host {
                    host: tame(&entry.text),
                    ..Host::default()
                };
                host.fail(Cause::InvalidHostname.because(reason));
                host
            }
        };
        Host {
            rank: entry.rank,
            ..host
        }
    }
}

/// Cuts another party's text short, and spells out its control characters.
fn tame(text: &str) -> String {
    tool_support::printable(&text.chars().take(MAX_TEXT).collect::<String>())
}
