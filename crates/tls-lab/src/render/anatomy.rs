//! What the traced handshakes show.

use super::{Chart, Check, Finding, Page, Table, listed};
use crate::results::{
    Estimate, Handshake, Mode, Results, Samples, Side, TLS13, UNIT, operation_id,
};

const SIDES: [Side; 2] = [Side::Client, Side::Server];
/// How near two loads have to be to count as the same.
const SAME: f64 = 0.1;

pub(crate) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    let key =
        |exchange| find(results, exchange, Mode::OneWay).map_or("–", |found| &found.key_type);
    page.paragraph(format!(
        "Counted from real handshakes in memory, with one certificate a side. The named key \
         exchanges are TLS 1.2 with AES-128-CBC-SHA, on {} and {} (the paper has 1024 and 192 \
         bits). TLS 1.3 is on P-256 and X25519, without tickets. Messages include \
         ChangeCipherSpec, and bytes include the records. Round trips run until the client may \
         send its request. Costs are in units of one RSA public operation, which takes {} µs.",
        key("RSA"),
        key("ECDH-ECDSA"),
        results.cell(UNIT).operation().estimate()
    ));
    page.table(overview(results));
    for side in SIDES {
        page.chart(chart(results, side));
    }
    page.subheading("Public-key operations")
        .table(operations(results))
        .table(prices(results));
    page.folded_table("Every message", messages(results));
    vec![
        table_three(results),
        more_messages(results),
        lighter_server(results),
        gentler_rise(results),
        same_client(results),
    ]
}

pub(crate) fn messages(results: &Results) -> Table {
    let mut table = Table::new(["Handshake", "From", "Message", "Bytes"]);
    for handshake in &results.handshakes {
        for message in &handshake.messages {
            table.row([
                name(handshake),
                format!("{:?}", message.sender),
                message.name.clone(),
                message.bytes.to_string(),
            ]);
        }
    }
    table
}

fn find<'a>(results: &'a Results, exchange: &str, mode: Mode) -> Option<&'a Handshake> {
    results
        .handshakes
        .iter()
        .find(|found| found.exchange == exchange && found.mode == mode)
}

fn name(handshake: &Handshake) -> String {
    format!("{}, {}", handshake.exchange, handshake.mode.name())
}

/// The microseconds of one side's public-key work.
fn load(results: &Results, handshake: &Handshake, side: Side) -> Samples {
    let none = results.cell(UNIT).operation().map(|_| 0.0);
    let times = handshake
        .party(side)
        .operations
        .iter()
        .map(|name| results.cell(operation_id(name)).operation());
    times.fold(none, |sum, time| sum.zip(&time, |a, b| a + b))
}

fn load_of(results: &Results, exchange: &str, mode: Mode, side: Side) -> Samples {
    find(results, exchange, mode)
        .map(|found| load(results, found, side))
        .unwrap_or_default()
}

fn units(results: &Results, time: &Samples) -> Estimate {
    time.over(&results.cell(UNIT).operation())
}

/// The exchanges that the paper has.
fn exchanges(results: &Results) -> impl Iterator<Item = &str> {
    let mutual = results
        .handshakes
        .iter()
        .filter(|found| found.mode == Mode::Mutual);
    mutual
        .map(|found| found.exchange.as_str())
        .filter(|exchange| *exchange != TLS13)
}

fn overview(results: &Results) -> Table {
    let mut table = Table::new([
        "Handshake",
        "Round trips",
        "Client msgs",
        "Server msgs",
        "Client bytes",
        "Server bytes",
        "Client cost",
        "Server cost",
    ]);
    for handshake in &results.handshakes {
        let counts = handshake
            .counts()
            .into_iter()
            .take(5)
            .map(|(_, count)| count.to_string());
        let costs = SIDES.map(|side| units(results, &load(results, handshake, side)).to_string());
        table.row([name(handshake)].into_iter().chain(counts).chain(costs));
    }
    table
}

fn chart(results: &Results, side: Side) -> Chart {
    let full = results
        .handshakes
        .iter()
        .filter(|handshake| handshake.mode != Mode::Resumed);
    let bars = full.map(|handshake| {
        let mode = handshake.mode.name();
        units(results, &load(results, handshake, side))
            .bar(mode)
            .series(mode)
            .group(&handshake.exchange)
    });
    Chart::rows(
        &format!("{side:?}'s public-key work"),
        "RSA public operations",
        bars,
    )
}

fn operations(results: &Results) -> Table {
    let mut table = Table::new(["Handshake", "Side", "Operations"]);
    for handshake in &results.handshakes {
        for side in SIDES {
            table.row([
                name(handshake),
                format!("{side:?}"),
                described(&handshake.party(side).operations),
            ]);
        }
    }
    table
}

fn described(operations: &[String]) -> String {
    let mut sorted: Vec<&String> = operations.iter().collect();
    sorted.sort();
    let runs = sorted.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => run[0].clone(),
        count => format!("{} ×{count}", run[0]),
    });
    if operations.is_empty() {
        "none".into()
    } else {
        runs.collect::<Vec<_>>().join(", ")
    }
}

fn prices(results: &Results) -> Table {
    let mut table = Table::new(["Operation", "Cost", "Microseconds"]);
    for cell in results.cells.iter().filter(|cell| cell.id != UNIT) {
        if let Some(name) = cell.id.strip_prefix(&operation_id("")) {
            let time = cell.operation();
            table.row([
                name.into(),
                units(results, &time).to_string(),
                time.estimate().to_string(),
            ]);
        }
    }
    table
}

fn table_three(results: &Results) -> Finding {
    let cases = [
        ("RSA", Mode::OneWay, 1),
        ("ECDH-ECDSA", Mode::OneWay, 1),
        ("RSA", Mode::Resumed, 0),
    ];
    let done = |exchange, mode| find(results, exchange, mode).map(|found| &found.server.operations);
    let checks = cases.map(|(exchange, mode, count)| {
        done(exchange, mode).map_or(Check::Unmeasured, |done| {
            Check::exactly(done.len() == count)
        })
    });
    let [rsa, ecdh, resumed] = cases.map(|(exchange, mode, _)| {
        done(exchange, mode)
            .map(|done| described(done))
            .unwrap_or_default()
    });
    let evidence =
        format!("Counted for RSA: {rsa}. For ECDH-ECDSA: {ecdh}. On resumption: {resumed}.");
    let claim = "An RSA or ECDH server does one public-key operation, and none on resumption.";
    Finding::judge(claim, checks, evidence)
}

fn more_messages(results: &Results) -> Finding {
    let added = |exchange| {
        let (one_way, mutual) = (
            find(results, exchange, Mode::OneWay)?,
            find(results, exchange, Mode::Mutual)?,
        );
        Some(SIDES.map(|side| {
            mutual
                .messages_from(side)
                .saturating_sub(one_way.messages_from(side))
        }))
    };
    let mut all: Vec<[usize; 2]> = exchanges(results).filter_map(added).collect();
    all.dedup();
    let words = all
        .iter()
        .map(|[client, server]| format!("{client} to the client's and {server} to the server's"));
    let evidence = format!("Client certificates add {}.", listed(words));
    let checks = all
        .iter()
        .map(|[client, server]| Check::exactly(client > server));
    Finding::judge(
        "Mutual authentication adds more messages for the client than for the server.",
        checks,
        evidence,
    )
}

fn lighter_server(results: &Results) -> Finding {
    let load = |exchange| load_of(results, exchange, Mode::OneWay, Side::Server);
    let pairs = [("ECDH-ECDSA", "RSA"), ("ECDHE-ECDSA", "DHE-RSA")];
    let words = pairs.map(|(ecc, rsa)| {
        format!(
            "{ecc} costs {} units and {rsa} {}.",
            units(results, &load(ecc)),
            units(results, &load(rsa))
        )
    });
    let checks = pairs.map(|(ecc, rsa)| Check::below(load(ecc).over(&load(rsa)), 1.0));
    Finding::judge(
        "The elliptic-curve handshakes load the server less.",
        checks,
        words.join(" "),
    )
}

fn rise(results: &Results, exchange: &str, side: Side) -> Samples {
    let [one_way, mutual] =
        [Mode::OneWay, Mode::Mutual].map(|mode| load_of(results, exchange, mode, side));
    mutual.zip(&one_way, |mutual, one_way| mutual / one_way)
}

fn gentler_rise(results: &Results) -> Finding {
    let [rsa, ecc] =
        ["DHE-RSA", "ECDHE-ECDSA"].map(|exchange| rise(results, exchange, Side::Server));
    let evidence = format!(
        "The server's public-key work changes by {} with DHE-RSA (published: almost +100%), and by \
         {} with ECDHE-ECDSA (published: about +50%). A client certificate costs the server two \
         verifications.",
        rsa.estimate().change(),
        ecc.estimate().change()
    );
    let claim = "Mutual authentication raises the server's load less with ECC than with RSA.";
    Finding::judge(claim, [Check::below(ecc.over(&rsa), 1.0)], evidence)
}

fn same_client(results: &Results) -> Finding {
    let rises: Vec<(&str, Estimate)> = exchanges(results)
        .filter(|exchange| *exchange != "ECDH-ECDSA")
        .map(|exchange| (exchange, rise(results, exchange, Side::Client).estimate()))
        .collect();
    let evidence = format!(
        "The client has to sign, which changes its public-key work by {}. Within {:.0}% counts as \
         the same.",
        listed(
            rises
                .iter()
                .map(|(exchange, rise)| format!("{} with {exchange}", rise.change()))
        ),
        100.0 * SAME
    );
    let checks = rises.iter().map(|(_, rise)| Check::near_one(*rise, SAME));
    Finding::judge(
        "Mutual authentication leaves the client's work the same.",
        checks,
        evidence,
    )
}
