//! The parts of the study. Each file plans its cells, holds the published figures, and reports.

mod accelerators;
mod cost;
mod engines;
mod latency;
mod levels;
mod primitives;
mod reuse;
mod secrecy;
mod today;

use clap::ValueEnum;
use tool_support::Failure;

pub(crate) use reuse::headline;

use crate::render::{Finding, Page, Table, anatomy};
use crate::results::Results;
use crate::rig::{Stage, Store, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Part {
    /// RSA against ECDH, and named against generic curves
    Primitives,
    /// The server's cost of a fetch, by page size
    Cost,
    /// First response, by request rate and page size
    Latency,
    /// Throughput against session reuse
    Reuse,
    /// The cost of forward secrecy
    Secrecy,
    /// Messages, bytes and operations of each handshake
    Anatomy,
    /// A model of the hardware accelerator, and our kernels
    Accelerators,
    /// TLS 1.3
    Today,
    /// Our two TLS engines on one suite
    Engines,
}

impl Part {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Primitives => "1. Primitives",
            Self::Cost => "2. Server cost of a fetch",
            Self::Latency => "3. First response",
            Self::Reuse => "4. Throughput against reuse",
            Self::Secrecy => "5. Forward secrecy",
            Self::Anatomy => "6. Handshake anatomy",
            Self::Accelerators => "7. Accelerators",
            Self::Today => "8. Today: TLS 1.3",
            Self::Engines => "The two engines",
        }
    }

    pub(super) fn plan(self, results: &mut Results, store: &Store) -> Result<Vec<Stage>, Failure> {
        Ok(match self {
            Self::Primitives => primitives::plan(&results.settings),
            Self::Cost => cost::plan(),
            Self::Latency => latency::plan(),
            Self::Reuse => reuse::plan(),
            Self::Secrecy => secrecy::plan(&results.settings),
            Self::Anatomy => trace::plan(trace::Sizes::PAPER, results, store)?,
            Self::Accelerators => accelerators::plan(),
            Self::Today => today::plan(),
            Self::Engines => engines::plan(),
        })
    }

    pub(super) fn report(self, results: &Results, page: &mut Page) -> Vec<Finding> {
        let report = match self {
            Self::Primitives => primitives::report,
            Self::Cost => cost::report,
            Self::Latency => latency::report,
            Self::Reuse => reuse::report,
            Self::Secrecy => secrecy::report,
            Self::Anatomy => anatomy::report,
            Self::Accelerators => accelerators::report,
            Self::Today => today::report,
            Self::Engines => engines::report,
        };
        report(results, page)
    }
}

/// What the study adds to the method that every report states.
pub(super) fn method(results: &Results, page: &mut Page) {
    page.paragraph(
        "Verdicts on throughput rest on server CPU, since a client on a small machine often \
         saturates first. \"Fetches/s a core\" is one second divided by that time. To keep up, the \
         client skips verification and keeps its key share, except where one user's wait is \
         measured. Single operations are timed by their thread's CPU clock, for a quarter as long \
         as a fetch cell. A verdict needs the whole interval on one side of the claim.",
    );
    let flag = if results.settings.quick {
        " --quick"
    } else {
        ""
    };
    page.paragraph(format!(
        "To measure your own machine, run: tls-lab study{flag} --out DIR"
    ));
    if results.settings.quick {
        page.paragraph(
            "This was a quick study. It leaves out RSA-15360, runs OpenSSL once, and opens fewer \
             connections at once for the complex and multi-domain pages.",
        );
    }
    let mut sources = Table::new(["Parts", "Source of the published figures"]);
    sources.row([
        "Parts 1 to 4",
        "Gupta, Stebila, Fung, Chang Shantz, Gura and Eberle, Speeding up Secure Web Transactions \
         Using Elliptic Curve Cryptography; Gupta, Stebila and Chang Shantz, Integrating Elliptic \
         Curve Cryptography into the Web's Security Infrastructure. Apache 2.0 on a 900 MHz \
         UltraSPARC III, over 100 Mb Ethernet.",
    ]);
    sources.row([
        "Part 5",
        "A 2014 study of forward secrecy in TLS deployments. Apache 2.4 on a 2.1 GHz Opteron, over \
         40 Mb/s.",
    ]);
    sources.row([
        "Part 6",
        "Performance Evaluation of the TLS Handshake in the Context of Embedded Devices.",
    ]);
    sources.row([
        "Parts 1 and 7",
        "Eberle, Gupta, Chang and Gura, Securing the Web with the Next-Generation Public-Key \
         Cryptosystem, a talk of 2003.",
    ]);
    page.table(sources);
}
