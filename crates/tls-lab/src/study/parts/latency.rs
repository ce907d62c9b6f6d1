//! Time to first byte against request rate: figure 5 of the web transactions paper.

use std::fmt;

use net_emulator::Network;
use tool_support::format_size;

use super::levels::{self, HIGHEST, Key, LEVELS, LOWEST, Level, MEDIAN_PAGE, Share};
use super::{Planning, unless_starved};
use crate::render::{
    CLIENT_BOUND_NOTE, Chart, Check, Claim, Line, Page, Table, Verdict, figure, range,
};
use crate::results::{CellId, Estimate, Metric, Results, Samples};
use crate::rig::{Fetch, Job, Load, Stage};

/// Offered rates, in percent of the rate at saturation.
const LOADS: [u32; 6] = [15, 40, 65, 85, 100, 120];
const SIZES: [u64; 4] = [0, 10 << 10, MEDIAN_PAGE, 70 << 10];

#[derive(Clone, Copy)]
enum Case {
    Saturation,
    AtLoad(u32),
    /// The paper's workload for one user, on loopback.
    Idle,
    /// The same on the paper's link.
    IdleOnEthernet,
    /// One user's full handshake, and a page of this size.
    Alone(u64),
}

struct Id(Key, Case);

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "latency/{}/", self.0.key_type())?;
        match self.1 {
            Case::Saturation => f.write_str("saturation"),
            Case::AtLoad(percent) => write!(f, "load-{percent}"),
            Case::Idle => f.write_str("idle"),
            Case::IdleOnEthernet => f.write_str("idle-100mbit"),
            Case::Alone(size) => write!(f, "alone-{}", format_size(size)),
        }
    }
}

pub(super) fn plan(planning: &Planning) -> Vec<Stage> {
    let job = |key: Key, case| {
        let cart = key.fetch(MEDIAN_PAGE, Share::Cart);
        let with = |load, fetch| Job::fetch(Id(key, case), Fetch { load, ..fetch });
        match case {
            Case::Saturation => Job::fetch(Id(key, case), cart),
            Case::Idle => with(Load::OneUser, cart),
            Case::IdleOnEthernet => planning.waits(Id(key, case), cart, ethernet(), 24),
            Case::AtLoad(percent) => {
                let share = f64::from(percent) / 100.0;
                let load = Load::share_of(Id(key, Case::Saturation), share);
                planning.brief(with(load, cart))
            }
            Case::Alone(size) => planning.brief(with(Load::OneUser, key.fetch(size, Share::None))),
        }
    };
    let stage = |cases: &[Case]| -> Stage {
        let of_case = |&case| levels::keys().map(move |key| job(key, case));
        cases.iter().flat_map(of_case).collect()
    };
    vec![
        stage(&[Case::Saturation, Case::Idle]),
        stage(&LOADS.map(Case::AtLoad)),
        stage(&SIZES.map(Case::Alone)),
        stage(&[Case::IdleOnEthernet]),
    ]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("Figure 5: time to first byte against request rate");
    page.paragraph(
        "The paper calls this wait the first response. It runs from when a connection is due, so \
         it includes any queue. Pages are 30 KB, and two of three connections resume a session. \
         Past saturation the wait grows with the length of the run.",
    );
    let charts = LEVELS.map(|level| rate_chart(results, level));
    page.panels("On loopback, up to and past saturation", charts);
    page.table(table(results)).note(CLIENT_BOUND_NOTE);
    page.folded_table("Every rate", rate_table(results));
    let title = "One user's median time to first byte by page size, with full handshakes";
    page.folded_table(title, size_table(results));
    let basis = |level: Level| level.keys().map(|key| Id(key, Case::IdleOnEthernet));
    vec![
        saturates_later(results),
        unless_starved(comparable_when_idle(results), results, basis(LOWEST)),
        unless_starved(quicker_when_idle(results), results, basis(HIGHEST)),
    ]
}

/// The paper gives its link's rate, and pings that the rate alone almost explains.
fn ethernet() -> Network {
    Network {
        rtt_ms: 0.3,
        down_mbit: Some(100.0),
        up_mbit: Some(100.0),
        ..Network::default()
    }
}

/// With two of three resumed, the median would always be a resumed handshake.
fn mean_wait(results: &Results, key: Key, case: Case) -> Samples {
    results.cell(Id(key, case)).get(Metric::FirstResponseMean)
}

/// ECC's wait at low load as a share of RSA's, and where it was measured.
fn idle_ratio(results: &Results, level: Level) -> (Estimate, &'static str) {
    let ratio =
        |case| mean_wait(results, level.ecc, case).over(&mean_wait(results, level.rsa, case));
    match ratio(Case::IdleOnEthernet) {
        ratio if ratio.is_measured() => (ratio, "at 100 Mbit/s"),
        _ => (ratio(Case::Idle), "on loopback"),
    }
}

fn rate_chart(results: &Results, level: Level) -> Chart {
    let has_means = mean_wait(results, level.rsa, Case::AtLoad(LOADS[0])).mean() > 0.0;
    let (metric, axis) = match has_means {
        true => (Metric::FirstResponseMean, "Mean wait, ms"),
        false => (Metric::FirstResponse, "Median wait, ms"),
    };
    let line = |key: Key| {
        let points = LOADS.map(|percent| {
            let cell = results.cell(Id(key, Case::AtLoad(percent)));
            (cell.get(metric).estimate()).at(cell.get(Metric::Offered).mean())
        });
        let is_marked = results.cell(Id(key, Case::Saturation)).is_client_bound();
        Line::new(key.name() + if is_marked { " †" } else { "" }, points).colour(key.colour())
    };
    let lines = level.keys().map(line);
    Chart::lines(&level.name(), "Requests a second", axis, lines).logarithmic()
}

fn table(results: &Results) -> Table {
    let mut table = Table::new([
        "Key",
        "Requests a second at saturation",
        "Published",
        "Mean wait when idle, loopback (ms)",
        "At 100 Mbit/s (ms)",
        "Published (ms)",
    ]);
    for key in levels::keys() {
        let (rate, wait) = match key.bits() {
            1024 => ("110", "–"),
            2048 => ("40", "90"),
            224 => ("140", "35"),
            _ => ("–", "–"),
        };
        let ours = |case| mean_wait(results, key, case).estimate().to_string();
        table.row([
            key.name(),
            results.cell(Id(key, Case::Saturation)).marked_rate(),
            rate.into(),
            ours(Case::Idle),
            ours(Case::IdleOnEthernet),
            wait.into(),
        ]);
    }
    table
}

fn rate_table(results: &Results) -> Table {
    let mut table = Table::new([
        "Key",
        "Offered a second",
        "Served a second",
        "Median (ms)",
        "99th percentile (ms)",
    ]);
    for key in levels::keys() {
        for percent in LOADS {
            let cell = results.cell(Id(key, Case::AtLoad(percent)));
            table.row([
                key.name(),
                figure(cell.get(Metric::Offered).mean()),
                cell.marked_rate(),
                cell.get(Metric::FirstResponse).estimate().to_string(),
                cell.get(Metric::FirstResponseP99).estimate().to_string(),
            ]);
        }
    }
    table
}

fn size_table(results: &Results) -> Table {
    let sizes = SIZES.map(|size| format!("{} KB (ms)", size >> 10));
    let mut table = Table::new(["Key".into()].into_iter().chain(sizes));
    for key in levels::keys() {
        let waits = SIZES.map(|size| {
            let cell = results.cell(Id(key, Case::Alone(size)));
            cell.get(Metric::FirstResponse).estimate().to_string()
        });
        table.row([key.name()].into_iter().chain(waits));
    }
    table
}

fn saturates_later(results: &Results) -> Claim {
    let cost = |key| results.cell(Id(key, Case::Saturation)).server_cpu();
    let gains = LEVELS.map(|level| cost(level.rsa).over(&cost(level.ecc)));
    Claim {
        text: "An ECC server saturates at a higher request rate.",
        published: "+30% to +270%".into(),
        measured: range(gains, Estimate::change),
        test: "With 30 KB pages and 66% resumed, a second of server CPU serves more requests at \
               each level. The rate itself is not used, since the client may saturate first.",
        verdict: Verdict::of(gains.map(|gain| Check::above(gain, 1.0))),
    }
}

fn comparable_when_idle(results: &Results) -> Claim {
    let (ratio, place) = idle_ratio(results, LOWEST);
    Claim {
        text: "At low load, users wait about as long with ECC-160 as with RSA-1024.",
        published: "comparable".into(),
        measured: format!("{} {place}", ratio.change()),
        test: "With 30 KB pages and 66% resumed, the mean times to first byte differ by under 25%.",
        verdict: Verdict::of([Check::near_one(ratio, 0.25)]),
    }
}

fn quicker_when_idle(results: &Results) -> Claim {
    let (ratio, place) = idle_ratio(results, HIGHEST);
    Claim {
        text: "At low load, ECC-224 answers in under 40% of the time of RSA-2048.",
        published: "-61%: 35 ms against 90".into(),
        measured: format!("{} {place}", ratio.change()),
        test: "With 30 KB pages and 66% resumed, the mean time to first byte falls by over 60%. \
               Ours also counts the TCP connect, and the whole of the first TLS record.",
        verdict: Verdict::of([Check::below(ratio, 0.4)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::known::Known;

    /// ECC's figures, as shares of RSA's, at the lowest level and at the others.
    fn set(known: &mut Known, case: Case, metric: Metric, [lowest, others]: [f64; 2]) {
        for (level, share) in LEVELS.into_iter().zip([lowest, others, others]) {
            known.set(Id(level.rsa, case), metric, 90.0);
            known.set(Id(level.ecc, case), metric, 90.0 * share);
        }
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        for (shares, verdict) in [([0.9, 0.39], Verdict::Holds), ([2.0, 2.0], Verdict::Fails)] {
            let mut known = Known::new();
            set(&mut known, Case::Saturation, Metric::ServerCpu, shares);
            set(&mut known, Case::Idle, Metric::FirstResponseMean, shares);
            assert_eq!(known.verdicts(report), [verdict; 3]);
        }
    }

    #[test]
    fn waits_are_judged_under_the_papers_conditions() {
        let mut known = Known::new();
        let metric = Metric::FirstResponseMean;
        set(&mut known, Case::Alone(MEDIAN_PAGE), metric, [1.0, 0.3]);
        assert_eq!(known.verdicts(report)[2], Verdict::Unmeasured);
        set(&mut known, Case::Idle, metric, [1.0, 0.3]);
        set(&mut known, Case::IdleOnEthernet, metric, [1.0, 0.9]);
        assert_eq!(known.verdicts(report)[2], Verdict::Fails);
    }
}
