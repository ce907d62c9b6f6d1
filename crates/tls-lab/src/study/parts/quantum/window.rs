//! The round trip that a chain costs once it outgrows TCP's first window, and what wins it back.

use std::fmt;

use loadgen::HttpVersion;
use net_emulator::{Network, Preset};

use super::{HYBRID, STEPS, Step};
use crate::render::{Chart, Colour, Line, Page, Table, figure};
use crate::results::{CellId, Metric, Results};
use crate::rig::{Chain, Content, Fetch, Job};
use crate::study::parts::Planning;
use crate::study::parts::levels::Share;

/// Linux's own first window, and one that holds any ML-DSA chain, in packets.
const WINDOWS: [u32; 2] = [10, 32];
/// Close together around the 14 KB that ten packets hold.
const CHAIN_KB: [usize; 8] = [2, 6, 10, 12, 14, 18, 24, 30];

#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    LargerWindow,
    Resumption,
    Compression,
    Http3,
}

#[derive(Clone, Copy)]
enum Id {
    Sweep { kilobytes: usize, window: u32 },
    Changed(Step, Change),
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sweep { kilobytes, window } => {
                write!(f, "post-quantum/chain-{kilobytes}k/window-{window}")
            }
            Self::Changed(Step(key, group), change) => {
                write!(f, "post-quantum/{key}/{group}/{}", change.names()[0])
            }
        }
    }
}

impl Change {
    const ALL: [Self; 5] = [
        Self::None,
        Self::LargerWindow,
        Self::Resumption,
        Self::Compression,
        Self::Http3,
    ];

    /// In a cell's id, and for readers.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::None => ["unchanged", "As it is"],
            Self::LargerWindow => ["larger-window", "First window of 32 packets"],
            Self::Resumption => ["resumed", "Resumed session"],
            Self::Compression => ["compressed", "Compressed chain"],
            Self::Http3 => ["http3", "Over HTTP/3"],
        }
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Job> {
    let sweep = |window| CHAIN_KB.map(|kilobytes| Id::Sweep { kilobytes, window });
    let changed = |step: &Step| Change::ALL.map(|change| Id::Changed(*step, change));
    let ids = WINDOWS.into_iter().flat_map(sweep);
    let job = |id: Id| {
        let mut network = Network::from(Preset::Mobile4g);
        let mut fetch = Fetch::new(HYBRID.setup(), Content::File(0));
        match id {
            Id::Sweep { kilobytes, window } => {
                network.initcwnd = window;
                fetch.setup.chain = Some(Chain {
                    padded_to: kilobytes << 10,
                    ..Chain::server(HYBRID.0)
                });
            }
            Id::Changed(step, change) => {
                fetch.setup = step.setup();
                match change {
                    Change::None => {}
                    Change::LargerWindow => network.initcwnd = WINDOWS[1],
                    Change::Resumption => fetch.reuse = Share::All.reuse(),
                    Change::Compression => fetch.setup.cert_compression = true,
                    Change::Http3 => fetch.setup.http = HttpVersion::Http3,
                }
            }
        }
        planning.brief(planning.waits(id, fetch, network, 3))
    };
    ids.chain(STEPS[1..].iter().flat_map(changed))
        .map(job)
        .collect()
}

pub(super) fn report(results: &Results, page: &mut Page) {
    let sweep = sweep(results);
    if sweep.is_empty() {
        return;
    }
    page.subheading("The step at TCP's first window").paragraph(
        "A server may send only ten packets, about 14 KB, before it hears from the client. A \
         handshake that needs more waits another round trip. Here an ECDSA chain is padded to \
         each size, and the page is empty.",
    );
    page.chart(sweep);
    let title = "What wins it back: time to first byte on 4G, in milliseconds";
    let wait = |id| figure(results.cell(id).get(Metric::FirstResponse).mean());
    page.table(changes(title, &Change::ALL[..4], wait));
    let shrinking = [Change::None, Change::Resumption, Change::Compression];
    let bytes = |id| figure(results.cell(id).handshake_bytes());
    page.table(changes("The handshake's bytes", &shrinking, bytes));
    page.note("Keys and signatures look random, so compression saves little of an ML-DSA chain.");
    page.subheading("HTTP/3 and QUIC's three-times limit").paragraph(
        "QUIC needs no TCP connect, which saves a round trip. But until the client has answered, \
         a server may send only three times what it received: about 7 KB after a hello with \
         ML-KEM. A longer handshake gives that round trip back.",
    );
    page.table(quic(results));
}

fn quic(results: &Results) -> Table {
    let mut table = Table::new([
        "Step",
        "Over TCP (ms)",
        "Round trips",
        "Over HTTP/3 (ms)",
        "Round trips",
    ])
    .titled("Time to first byte on 4G, with an empty page");
    for &step in &STEPS[1..] {
        let figures = [Change::None, Change::Http3].map(|change| {
            let cell = results.cell(Id::Changed(step, change));
            let wait = cell.get(Metric::FirstResponse).mean();
            [wait, wait / Network::from(Preset::Mobile4g).rtt_ms].map(figure)
        });
        table.row([step.name()].into_iter().chain(figures.concat()));
    }
    table
}

fn sweep(results: &Results) -> Chart {
    let line = |window| {
        let points = CHAIN_KB.map(|kilobytes| {
            let cell = results.cell(Id::Sweep { kilobytes, window });
            cell.get(Metric::FirstResponse)
                .estimate()
                .at(kilobytes as f64)
        });
        let colour = Colour::Spare(usize::from(window == WINDOWS[0]));
        Line::new(format!("First window of {window} packets"), points).colour(colour)
    };
    let title = "Time to first byte on 4G, against the size of the chain";
    Chart::lines(
        title,
        "Certificate chain (KB)",
        "Milliseconds",
        WINDOWS.map(line),
    )
}

fn changes(title: &str, changes: &[Change], figure: impl Fn(Id) -> String) -> Table {
    let names = changes.iter().map(|change| change.names()[1]);
    let mut table = Table::new(["Step"].into_iter().chain(names)).titled(title);
    for &step in &STEPS[1..] {
        let figures = changes
            .iter()
            .map(|change| figure(Id::Changed(step, *change)));
        table.row([step.name()].into_iter().chain(figures));
    }
    table
}
