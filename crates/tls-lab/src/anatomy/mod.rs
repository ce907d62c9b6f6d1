//! `tls-lab anatomy`: the messages, bytes and public-key operations of real handshakes.

mod classic;
mod counting;
mod section;
mod tls13;

use std::path::PathBuf;

use ecc_core::Curve;
use serde::{Deserialize, Serialize};
use tls_suites::catalogue::KeyType;
use tool_support::{Failure, Outcome};

pub(crate) use section::report;

use crate::page::Page;
use crate::report::{Kind, Results, caveats};
use crate::study::rig::{self, Effort, Job, Keys, Operation, Stage, Store};
use crate::study::{check_json_path, conclude};

/// The cell of the RSA public operation in which costs are given.
const UNIT: &str = "anatomy/unit";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The size of the RSA and DSA keys and of the DH group
    #[arg(long, value_name = "BITS", default_value = "1024", value_parser = ["1024", "2048", "3072"])]
    bits: String,
    /// The curve of the ECDH and ECDSA keys
    #[arg(long, value_name = "NAME", default_value = "secp192r1", value_parser = parse_curve)]
    curve: Curve,
    /// List every message of every handshake
    #[arg(long)]
    messages: bool,
    #[command(flatten)]
    effort: Effort,
    /// Also write report.html, results.json and results.csv here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the results to this file, or to stdout for -
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    bits: usize,
    curve: Curve,
}

/// One handshake, as it went over the wire.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Handshake {
    exchange: String,
    mode: Mode,
    /// The type of the server's key.
    key_type: String,
    /// Until the client may send its request, without TCP's own.
    round_trips: usize,
    messages: Vec<Message>,
    client: Party,
    server: Party,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    OneWay,
    Mutual,
    Resumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Client,
    Server,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Message {
    sender: Side,
    name: String,
    /// Without the record around it.
    bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Party {
    /// On the wire, with record headers, MACs and padding.
    bytes_sent: usize,
    operations: Vec<String>,
    /// The same, for timing them.
    #[serde(skip)]
    work: Vec<Operation>,
}

pub(crate) fn run(args: Args) -> Outcome {
    check_json_path(args.json.as_ref())?;
    let sizes = Sizes {
        bits: args.bits.parse().map_err(Failure::usage)?,
        curve: args.curve,
    };
    let mut results = Results::new(Kind::Anatomy, args.effort.or(5, 0.02));
    let store = match &args.out {
        Some(folder) => Store::open(folder, &mut results, true)?,
        None => Store::temporary()?,
    };
    let stages = plan(sizes, &mut results, &store)?;
    rig::measure(&stages, &mut results, &store)?;
    store.close(&results)?;
    let mut page = page(&results);
    if args.messages {
        page.subheading("Every message")
            .table(section::messages(&results));
    }
    conclude(&results, args.json.as_ref(), &page)
}

pub(crate) fn page(results: &Results) -> Page {
    let (mut page, mut body) = (Page::new("Handshake anatomy"), Page::new(""));
    caveats(results, &mut page);
    for finding in report(results, &mut body) {
        finding.write(&mut page);
    }
    page.append(body);
    page
}

/// Traces the handshakes into `results`, and plans to time each operation that they did.
pub(crate) fn plan(
    sizes: Sizes,
    results: &mut Results,
    store: &Store,
) -> Result<Vec<Stage>, Failure> {
    let mut keys = Keys::new(store.work_folder());
    results.handshakes = classic::trace_all(sizes, &mut keys)?;
    for mode in [Mode::OneWay, Mode::Mutual] {
        results.handshakes.push(tls13::trace(mode, &mut keys)?);
    }
    let mut jobs = vec![Job::operation(
        UNIT,
        Operation::Verify(KeyType::Rsa(sizes.bits)),
    )];
    let parties = results
        .handshakes
        .iter()
        .flat_map(|handshake| [&handshake.client, &handshake.server]);
    for &operation in parties.flat_map(|party| &party.work) {
        let id = operation_id(&operation.to_string());
        if jobs.iter().all(|job| job.id != id) {
            jobs.push(Job::operation(id, operation));
        }
    }
    Ok(vec![jobs])
}

impl Sizes {
    pub(crate) const PAPER: Self = Self {
        bits: 1024,
        curve: Curve::Secp192r1,
    };
}

impl Handshake {
    pub(crate) fn id(&self) -> String {
        format!("anatomy/{}/{}", self.exchange, self.mode.name())
    }

    pub(crate) fn counts(&self) -> [(&'static str, usize); 7] {
        [
            ("round_trips", self.round_trips),
            ("client_messages", self.messages_from(Side::Client)),
            ("server_messages", self.messages_from(Side::Server)),
            ("client_bytes", self.client.bytes_sent),
            ("server_bytes", self.server.bytes_sent),
            ("client_operations", self.client.operations.len()),
            ("server_operations", self.server.operations.len()),
        ]
    }

    fn new(
        exchange: &str,
        mode: Mode,
        key: KeyType,
        messages: Vec<Message>,
        [client, server]: [Party; 2],
    ) -> Self {
        let flights = messages.chunk_by(|a, b| a.sender == b.sender).count();
        Self {
            exchange: exchange.into(),
            mode,
            key_type: key.to_string(),
            round_trips: flights / 2,
            messages,
            client,
            server,
        }
    }

    fn messages_from(&self, side: Side) -> usize {
        self.messages
            .iter()
            .filter(|message| message.sender == side)
            .count()
    }

    fn party(&self, side: Side) -> &Party {
        if side == Side::Client {
            &self.client
        } else {
            &self.server
        }
    }
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::OneWay => "one-way",
            Self::Mutual => "mutual",
            Self::Resumed => "resumed",
        }
    }
}

impl Party {
    fn new(bytes_sent: usize, work: Vec<Operation>) -> Self {
        Self {
            bytes_sent,
            operations: work.iter().map(ToString::to_string).collect(),
            work,
        }
    }
}

fn operation_id(name: &str) -> String {
    format!("anatomy/{name}")
}

fn parse_curve(name: &str) -> Result<Curve, String> {
    match name.parse::<KeyType>().map_err(|error| error.to_string())? {
        KeyType::Ec(curve) => Ok(curve),
        _ => Err("give a curve for ECDH and ECDSA, such as p256".into()),
    }
}
