//! Handshakes over a network: round trips, and the losses of Paquin, Stebila and Tamvada.

use std::fmt;

use net_emulator::{Network, Preset};
use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::levels::Share;
use super::today::tls13;
use super::{Planning, unless_starved};
use crate::render::{
    Chart, Check, Claim, Colour, Line, Page, Point, Table, Verdict, figure, range,
};
use crate::results::{CellId, Estimate, Metric, Results};
use crate::rig::{Chain, Content, Fetch, Setup, Stage};

const RTT_MS: f64 = 31.2;
/// Percent of the packets in each direction.
const LOSSES: [u8; 4] = [0, 1, 5, 10];
const VISITS: [Visit; 4] = [
    Visit(Version::Tls12, Share::None),
    Visit(Version::Tls12, Share::All),
    Visit(Version::Tls13, Share::None),
    Visit(Version::Tls13, Share::All),
];

/// One of the paper's rows. Its post-quantum algorithms predate the standards, so we run their
/// nearest heirs.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ecdsa,
    Hybrid,
    MlDsa,
    TooBig,
}

#[derive(Clone, Copy)]
struct Visit(Version, Share);

enum Id {
    Lossy(Kind, u8),
    Visit(Visit),
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lossy(kind, loss) => {
                let (chain, group) = kind.handshake();
                write!(f, "network/{}/{group}/loss-{loss}", chain.key)
            }
            Self::Visit(Visit(version, share)) => {
                write!(f, "network/4g/tls{version}/{}", share.percent())
            }
        }
    }
}

impl Kind {
    const ALL: [Self; 4] = [Self::Ecdsa, Self::Hybrid, Self::MlDsa, Self::TooBig];

    fn handshake(self) -> (Chain, Group) {
        match self {
            Self::Ecdsa => (Chain::server(KeyType::P256), Group::P256),
            Self::Hybrid => (Chain::server(KeyType::P256), Group::X25519MlKem768),
            Self::MlDsa => (Chain::server(KeyType::MLDSA44), Group::P256),
            Self::TooBig => (Chain::web(KeyType::MLDSA65), Group::P256),
        }
    }

    /// Ours, and the paper's.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Ecdsa => ["ECDSA P-256"; 2],
            Self::Hybrid => ["X25519MLKEM768", "P-256 + Kyber512"],
            Self::MlDsa => ["ML-DSA-44", "Dilithium2"],
            Self::TooBig => ["ML-DSA-65 chain", "qTESLA-p-I"],
        }
    }

    /// The median and the 95th percentile at each loss, in milliseconds.
    fn published(self) -> [[f64; 2]; 4] {
        match self {
            Self::Ecdsa => [[63.5, 64.], [63.4, 64.], [63.5, 1090.], [63.7, 1362.]],
            Self::Hybrid => [[63.8, 65.], [63.7, 65.], [63.8, 1089.], [64.1, 1369.]],
            Self::MlDsa => [[63.6, 65.], [63.5, 114.], [63.7, 1092.], [64.1, 1427.]],
            Self::TooBig => [[94.6, 97.], [94.6, 157.], [95.0, 1132.], [126., 1626.]],
        }
    }
}

impl Visit {
    fn fetch(self) -> Fetch {
        let chain = Chain::web(KeyType::P256);
        let suite = Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
        let setup = match self.0 {
            Version::Tls13 => tls13(chain, Group::X25519),
            older => Setup::new(Engine::Rustls, older, suite, chain, Some(Group::X25519)),
        };
        Fetch {
            reuse: self.1.reuse(),
            ..Fetch::new(setup, Content::File(1 << 10))
        }
    }

    fn name(self) -> String {
        let kind = if self.1 == Share::All {
            "resumed"
        } else {
            "full handshake"
        };
        format!("TLS {}, {kind}", self.0)
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Stage> {
    let settings = planning.settings;
    let mut lossy = Vec::new();
    for (kind, loss) in Kind::ALL
        .into_iter()
        .flat_map(|kind| LOSSES.map(|loss| (kind, loss)))
    {
        // A 95th percentile needs hundreds of connections in one pool.
        let connections = match (kind, loss) {
            (_, 1..) if settings.miniature => continue,
            (_, 0) => 40,
            _ if !settings.quick => 1000,
            (Kind::Ecdsa, _) => 300,
            _ => continue,
        };
        let network = Network {
            loss_percent: loss.into(),
            ..fast_link()
        };
        let (chain, group) = kind.handshake();
        let fetch = Fetch::new(tls13(chain, group), Content::File(0));
        let job = planning.waits(Id::Lossy(kind, loss), fetch, network, connections);
        lossy.push(job.rounds(1));
    }
    let visits = VISITS.map(|visit| {
        let network = Preset::Mobile4g.into();
        planning
            .waits(Id::Visit(visit), visit.fetch(), network, 12)
            .rounds(1)
    });
    lossy.extend(visits);
    vec![lossy]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Handshake time against packet loss").paragraph(
        "The time is that of the TCP connect and a TLS 1.3 handshake, on the paper's link: a round \
         trip of 31.2 ms at 1 Gbit/s. Loss hardly moves the median. It moves the tail, since TCP \
         waits a second before it sends a lost first packet again.",
    );
    let charts = [0, 1].map(|column| chart(results, column));
    page.panels("With ECDSA P-256", charts)
        .table(table(results));
    page.subheading("Where a user's wait goes").paragraph(
        "On 4G, each round trip of 70 ms outweighs all the cryptography. The page is 1 KB.",
    );
    page.table(visits(results));
    let timelines = [VISITS[0], VISITS[2]].map(|visit| {
        let cell = results.cell(Id::Visit(visit));
        cell.timeline(&visit.name(), Colour::Ecc)
    });
    page.panels("One connection", timelines);
    let without_loss = |kind| Id::Lossy(kind, 0);
    let bases = [
        Vec::from(LOSSES.map(|loss| Id::Lossy(Kind::Ecdsa, loss))),
        vec![Id::Lossy(Kind::Ecdsa, 5)],
        [Kind::Ecdsa, Kind::Hybrid, Kind::MlDsa]
            .map(without_loss)
            .into(),
        [Kind::Ecdsa, Kind::TooBig].map(without_loss).into(),
    ];
    let claims = claims(results).into_iter().zip(bases);
    claims
        .map(|(claim, basis)| unless_starved(claim, results, basis))
        .collect()
}

/// The paper's link, without loss.
pub(super) fn fast_link() -> Network {
    Network {
        rtt_ms: RTT_MS,
        down_mbit: Some(1000.0),
        up_mbit: Some(1000.0),
        ..Network::default()
    }
}

/// The median and the 95th percentile. Each comes from one large pool, and is taken as it is.
fn times(results: &Results, kind: Kind, loss: u8) -> [f64; 2] {
    let cell = results.cell(Id::Lossy(kind, loss));
    [Metric::Established, Metric::EstablishedP95].map(|metric| cell.get(metric).mean())
}

fn chart(results: &Results, column: usize) -> Chart {
    let line = |name, times: [[f64; 2]; 4]| {
        let points = LOSSES.into_iter().zip(times);
        Line::new(
            name,
            points.map(|(loss, time)| Point::new(loss.into(), time[column])),
        )
    };
    let ours = LOSSES.map(|loss| times(results, Kind::Ecdsa, loss));
    let lines = [
        line("Published", Kind::Ecdsa.published()).colour(Colour::Grey),
        line("Here", ours).colour(Colour::Ecc),
    ];
    let title = ["Median", "95th percentile"][column];
    Chart::lines(title, "Packets lost each way (%)", "Milliseconds", lines).logarithmic()
}

fn table(results: &Results) -> Table {
    let losses = LOSSES.map(|loss| format!("{loss}% loss"));
    let mut table = Table::new(["Handshake".into()].into_iter().chain(losses))
        .titled("Median / 95th percentile, in milliseconds");
    for kind in Kind::ALL {
        let [ours, theirs] = kind.names();
        let measured = LOSSES.map(|loss| times(results, kind, loss));
        for (name, times) in [
            (format!("{ours}, here"), measured),
            (format!("{theirs}, published"), kind.published()),
        ] {
            let cells = times.map(|time| match time[0].is_finite() {
                true => time.map(figure).join(" / "),
                false => "–".into(),
            });
            table.row([name].into_iter().chain(cells));
        }
    }
    table
}

fn visits(results: &Results) -> Table {
    let mut table = Table::new([
        "Connection",
        "Time to first byte (ms)",
        "In round trips",
        "Handshake (bytes)",
    ]);
    for visit in VISITS {
        let cell = results.cell(Id::Visit(visit));
        let wait = cell.get(Metric::FirstResponse).estimate();
        table.row([
            visit.name(),
            wait.to_string(),
            figure(wait.mean / Network::from(Preset::Mobile4g).rtt_ms),
            figure(cell.handshake_bytes()),
        ]);
    }
    table
}

fn claims(results: &Results) -> Vec<Claim> {
    let exact = |value| Estimate::around(value, 0.0);
    let milliseconds =
        |values: &[f64]| range(values.iter().copied().map(exact), |e| figure(e.mean)) + " ms";
    let median = |kind, loss| times(results, kind, loss)[0];
    let medians = LOSSES.map(|loss| median(Kind::Ecdsa, loss));
    let near = |index: usize| {
        Check::near_one(
            exact(medians[index] / Kind::Ecdsa.published()[index][0]),
            0.05,
        )
    };
    let tail = times(results, Kind::Ecdsa, 5)[1];
    let added = |kind| median(kind, 0) - medians[0];
    let small = [Kind::Hybrid, Kind::MlDsa].map(added);
    vec![
        Claim {
            text: "The median ECDSA handshake takes two round trips, at up to 10% loss.",
            published: "63.4 to 63.7 ms".into(),
            measured: milliseconds(&medians),
            test: "Each of the four medians is within 5% of the published one.",
            verdict: Verdict::of([0, 1, 2, 3].map(near)),
        },
        Claim {
            text: "At 5% loss, one handshake in twenty takes about a second or more.",
            published: "1,090 ms".into(),
            measured: milliseconds(&[tail]),
            test: "The 95th percentile is between 900 and 1,500 ms.",
            verdict: Verdict::of([Check::between(exact(tail), 900.0, 1500.0)]),
        },
        Claim {
            text: "A post-quantum handshake that fits TCP's first window adds almost nothing.",
            published: "adds 0.1 to 0.3 ms".into(),
            measured: format!("adds {}", milliseconds(&small)),
            test: "Without loss, X25519MLKEM768 and a lone ML-DSA-44 certificate each add under 5% \
                   to the median. The paper ran their forerunners, Kyber512 and Dilithium2.",
            verdict: Verdict::of(small.map(|ms| Check::below(exact(ms / medians[0]), 0.05))),
        },
        Claim {
            text: "One that does not fit costs another round trip.",
            published: "adds 31.1 ms".into(),
            measured: format!("adds {}", milliseconds(&[added(Kind::TooBig)])),
            test: "Without loss, an ML-DSA-65 chain as the web would have it adds one round trip \
                   to the median, give or take a quarter. The paper ran qTESLA-p-I.",
            verdict: Verdict::of([Check::near_one(exact(added(Kind::TooBig) / RTT_MS), 0.25)]),
        },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::known::Known;

    fn known(times: impl Fn(Kind) -> [[f64; 2]; 4]) -> Known {
        let mut known = Known::new();
        for kind in Kind::ALL {
            for (loss, [median, tail]) in LOSSES.into_iter().zip(times(kind)) {
                known.set(Id::Lossy(kind, loss), Metric::Established, median);
                known.set(Id::Lossy(kind, loss), Metric::EstablishedP95, tail);
            }
        }
        known
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        assert_eq!(known(Kind::published).verdicts(report), [Verdict::Holds; 4]);
        let slow = |kind| [[if kind == Kind::Ecdsa { 68.0 } else { 80.0 }, 300.0]; 4];
        assert_eq!(known(slow).verdicts(report), [Verdict::Fails; 4]);
    }

    #[test]
    fn a_late_emulator_decides_nothing() {
        use Verdict::{Holds, Inconclusive};
        let mut known = known(Kind::published);
        known.starve(Id::Lossy(Kind::Ecdsa, 5));
        assert_eq!(
            known.verdicts(report),
            [Inconclusive, Inconclusive, Holds, Holds]
        );
    }
}
