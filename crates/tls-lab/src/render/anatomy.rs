//! What the traced handshakes show, for `anatomy` and for the study.

use super::{Chart, Check, Claim, Colour, Page, Table, Verdict, key_name, operation_name, range};
use crate::results::{
    Estimate, Handshake, Mode, OperationId, Results, Samples, Side, TLS13, figure, listed,
};

const SIDES: [Side; 2] = [Side::Client, Side::Server];
const MODES: [Mode; 2] = [Mode::OneWay, Mode::Mutual];

pub(crate) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    let key = |exchange| {
        let found = find(results, exchange, Mode::OneWay);
        let key = found.and_then(|found| found.key_type.parse().ok());
        key.map_or("–".into(), key_name)
    };
    page.subheading("Messages, bytes and public-key work")
        .paragraph(format!(
            "Counted from real handshakes in memory, with one certificate a side. The named key \
         exchanges are TLS 1.2, with {} and {}. TLS 1.3 has ECDSA P-256 and X25519 unless its row \
         says otherwise; ML-DSA goes with X25519MLKEM768. In a mutual handshake the client has a \
         certificate too.",
            key("RSA"),
            key("ECDH-ECDSA"),
        ));
    page.table(overview(results)).note(
        "Round trips run from the TCP connect to the first byte of the response, with one more \
         where a handshake outgrows TCP's first window of 14 KB. Messages include \
         ChangeCipherSpec, and bytes include the records.",
    );
    for (mode, number) in MODES.into_iter().zip([4, 5]) {
        let title = format!(
            "Figure {number}: public-key work in a {} handshake",
            mode.name()
        );
        page.panels(title, SIDES.map(|side| chart(results, mode, side)));
    }
    let mut detail = Page::new("");
    detail.table(operations(results)).table(prices(results));
    page.details("Tables 1 to 6: each operation, and its cost", detail)
        .folded_table("Every message", messages(results));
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
            let (sender, bytes) = (format!("{:?}", message.sender), message.bytes.to_string());
            table.row([&name(handshake), &sender, &message.name, &bytes]);
        }
    }
    table
}

fn find<'a>(results: &'a Results, exchange: &str, mode: Mode) -> Option<&'a Handshake> {
    (results.handshakes.iter()).find(|found| found.exchange == exchange && found.mode == mode)
}

fn name(handshake: &Handshake) -> String {
    let exchange = handshake.exchange.replace("mldsa", "ML-DSA-");
    match handshake.mode {
        Mode::OneWay => exchange,
        mode => format!("{exchange}, {}", mode.name()),
    }
}

/// The handshakes that the paper has.
fn classic(results: &Results, mode: Mode) -> impl Iterator<Item = &Handshake> {
    let all = results.handshakes.iter();
    all.filter(move |found| found.mode == mode && !found.exchange.starts_with(TLS13))
}

/// The microseconds of one side's public-key work.
fn work(results: &Results, exchange: &str, mode: Mode, side: Side) -> Samples {
    let Some(handshake) = find(results, exchange, mode) else {
        return Samples::default();
    };
    let none = results.cell(OperationId::Unit).operation().map(|_| 0.0);
    let names = handshake.party(side).operations.iter();
    let times = names.map(|name| results.cell(OperationId::Named(name)).operation());
    times.fold(none, |sum, time| sum.zip(&time, |a, b| a + b))
}

/// A side's work in a mutual handshake, over that in a one-way one.
fn rise(results: &Results, exchange: &str, side: Side) -> Samples {
    let [one_way, mutual] = MODES.map(|mode| work(results, exchange, mode, side));
    mutual.zip(&one_way, |mutual, one_way| mutual / one_way)
}

fn overview(results: &Results) -> Table {
    let mut table = Table::new([
        "Handshake",
        "Round trips",
        "Messages, client / server",
        "Client bytes",
        "Server bytes",
        "Client µs",
        "Server µs",
    ]);
    for shake in &results.handshakes {
        let messages = SIDES.map(|side| shake.messages_from(side).to_string());
        let trips = shake.round_trips_to_first_byte().to_string();
        let bytes = SIDES.map(|side| figure(shake.party(side).bytes_sent as f64));
        let times =
            SIDES.map(|side| figure(work(results, &shake.exchange, shake.mode, side).mean()));
        let start = [name(shake), trips, messages.join(" / ")];
        table.row(start.into_iter().chain(bytes).chain(times));
    }
    table
}

fn chart(results: &Results, mode: Mode, side: Side) -> Chart {
    let bars = classic(results, mode).map(|found| {
        let colour = found.key_type.parse().map_or(Colour::Grey, Colour::of_key);
        let time = work(results, &found.exchange, mode, side).estimate();
        time.bar(&found.exchange).colour(colour)
    });
    Chart::rows(&format!("{side:?}"), "Microseconds", bars)
}

fn operations(results: &Results) -> Table {
    let mut table = Table::new(["Handshake", "Client", "Server"]);
    for handshake in &results.handshakes {
        let [client, server] = SIDES.map(|side| described(&handshake.party(side).operations));
        table.row([name(handshake), client, server]);
    }
    table
}

fn described(operations: &[String]) -> String {
    let mut sorted: Vec<String> = operations.iter().map(|name| operation_name(name)).collect();
    sorted.sort();
    let runs = sorted.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => run[0].clone(),
        count => format!("{} ×{count}", run[0]),
    });
    Some(listed(runs))
        .filter(|text| !text.is_empty())
        .unwrap_or("none".into())
}

fn prices(results: &Results) -> Table {
    let mut table = Table::new(["Operation", "Microseconds", "Times an RSA public operation"]);
    let parties = (results.handshakes.iter()).flat_map(|found| SIDES.map(|side| found.party(side)));
    let mut names: Vec<&String> = parties.flat_map(|party| &party.operations).collect();
    names.sort();
    names.dedup();
    for name in names {
        let time = results.cell(OperationId::Named(name)).operation();
        let times = time.over(&results.cell(OperationId::Unit).operation());
        table.row([
            operation_name(name),
            time.estimate().to_string(),
            times.to_string(),
        ]);
    }
    table
}

fn table_three(results: &Results) -> Claim {
    let cases = [
        ("RSA", Mode::OneWay),
        ("ECDH-ECDSA", Mode::OneWay),
        ("RSA", Mode::Resumed),
    ];
    let counts =
        cases.map(|(exchange, mode)| Some(find(results, exchange, mode)?.server.operations.len()));
    let is_as_published = |(count, theirs): (&Option<usize>, usize)| count.map(|n| n == theirs);
    Claim {
        text: "An RSA or ECDH server does one public-key operation, and none on resumption.",
        published: "1, 1 and 0".into(),
        measured: listed(counts.iter().flatten()),
        test: "The server's operations are counted in a one-way handshake of each kind.",
        verdict: Verdict::of(
            counts
                .iter()
                .zip([1, 1, 0])
                .map(is_as_published)
                .map(Check::exactly),
        ),
    }
}

fn more_messages(results: &Results) -> Claim {
    let added = |mutual: &Handshake| {
        let one_way = find(results, &mutual.exchange, Mode::OneWay)?;
        Some(SIDES.map(|side| {
            mutual
                .messages_from(side)
                .saturating_sub(one_way.messages_from(side))
        }))
    };
    let mut all: Vec<[usize; 2]> = classic(results, Mode::Mutual).filter_map(added).collect();
    all.dedup();
    let words = |[client, server]: &[usize; 2]| format!("client +{client}, server +{server}");
    Claim {
        text: "Client certificates add more messages for the client than for the server.",
        published: "always".into(),
        measured: listed(all.iter().map(words)),
        test: "Messages are counted with and without a client certificate, in each key exchange.",
        verdict: Verdict::of(
            all.iter()
                .map(|[client, server]| Check::exactly(Some(client > server))),
        ),
    }
}

fn lighter_server(results: &Results) -> Claim {
    let work = |exchange| work(results, exchange, Mode::OneWay, Side::Server);
    let pairs = [("ECDH-ECDSA", "RSA"), ("ECDHE-ECDSA", "DHE-RSA")];
    let ratios = pairs.map(|(ecc, rsa)| work(ecc).over(&work(rsa)));
    Claim {
        text: "Elliptic curves put less load on the server.",
        published: "generally lower".into(),
        measured: range(ratios, Estimate::change),
        test: "The server's public-key work is less in ECDH-ECDSA than in RSA, and less in \
               ECDHE-ECDSA than in DHE-RSA. The paper counts an embedded processor's cycles.",
        verdict: Verdict::of(ratios.map(|ratio| Check::below(ratio, 1.0))),
    }
}

fn gentler_rise(results: &Results) -> Claim {
    let rises = ["DHE-RSA", "ECDHE-ECDSA"].map(|exchange| rise(results, exchange, Side::Server));
    let [rsa, ecc] = rises.each_ref().map(|rise| rise.estimate().change());
    Claim {
        text: "Client certificates raise the server's load less with ECC than with RSA.",
        published: "ECC +50%, RSA almost +100%".into(),
        measured: format!("ECC {ecc}, RSA {rsa}"),
        test: "The server's public-key work rises by a smaller share in ECDHE-ECDSA than in \
               DHE-RSA. Our server adds two verifications; the paper's adds private RSA work.",
        verdict: Verdict::of([Check::below(rises[1].over(&rises[0]), 1.0)]),
    }
}

fn same_client(results: &Results) -> Claim {
    let exchanges = classic(results, Mode::Mutual).filter(|found| found.exchange != "ECDH-ECDSA");
    let rises = exchanges.map(|found| rise(results, &found.exchange, Side::Client).estimate());
    let rises: Vec<Estimate> = rises.collect();
    let checks: Vec<Check> = rises
        .iter()
        .map(|rise| Check::near_one(*rise, 0.1))
        .collect();
    Claim {
        text: "In most key exchanges, a client certificate leaves the client's work the same.",
        published: "the same".into(),
        measured: range(rises, Estimate::change),
        test: "The client's public-key work changes by under 10% in more than half of the key \
               exchanges. As in the paper, ECDH-ECDSA is left out. Our client has to sign.",
        verdict: Verdict::of([Check::most(&checks)]),
    }
}

#[cfg(test)]
mod tests {
    use tls_suites::catalogue::KeyType;

    use super::*;
    use crate::results::{Kind, Message, Metric, Party, Settings};

    /// Each operation takes a microsecond. `shape` gives the client's and the server's operations,
    /// and who sends one more message.
    fn verdicts(shape: fn(bool, Mode) -> ([usize; 2], Option<Side>)) -> Vec<Verdict> {
        let mut results = Results::new(Kind::Anatomy, Settings::default());
        for id in [OperationId::Unit, OperationId::Named("step")] {
            let samples = &mut results.cell_mut(&id.to_string()).samples;
            samples.insert(Metric::Operation.name().into(), vec![1.0; 2]);
        }
        for exchange in ["RSA", "DHE-RSA", "ECDH-ECDSA", "ECDHE-ECDSA"] {
            for mode in [Mode::OneWay, Mode::Mutual, Mode::Resumed] {
                let (counts, sender) = shape(exchange.starts_with("EC"), mode);
                let parties = counts.map(|count| Party {
                    bytes_sent: 0,
                    operations: vec!["step".into(); count],
                });
                let message = |sender| Message {
                    sender,
                    name: String::new(),
                    bytes: 0,
                };
                let messages = sender.map(message).into_iter().collect();
                let handshake = Handshake::new(exchange, mode, KeyType::P256, messages, parties);
                results.handshakes.push(handshake);
            }
        }
        let claims = report(&results, &mut Page::new(""));
        claims.iter().map(|claim| claim.verdict).collect()
    }

    #[test]
    fn each_verdict_can_go_either_way() {
        use Verdict::{Fails, Holds, Partly};
        let as_published = verdicts(|is_ecc, mode| match mode {
            Mode::OneWay => ([2, if is_ecc { 1 } else { 2 }], None),
            Mode::Mutual => ([2, if is_ecc { 1 } else { 4 }], Some(Side::Client)),
            Mode::Resumed => ([0, 0], None),
        });
        assert_eq!(as_published, [Partly, Holds, Holds, Holds, Holds]);
        let reversed = verdicts(|is_ecc, mode| match mode {
            Mode::Mutual => ([3, if is_ecc { 9 } else { 2 }], Some(Side::Server)),
            Mode::OneWay | Mode::Resumed => ([2, if is_ecc { 3 } else { 2 }], None),
        });
        assert_eq!(reversed, [Fails; 5]);
        assert_eq!(
            verdicts(|_, mode| ([1, usize::from(mode != Mode::Resumed)], None))[0],
            Holds
        );
    }
}
