//! `tls-lab speed`: public-key operations a second.

use std::str::FromStr;

use ecc_core::Backend;
use tls_suites::catalogue::{Group, KeyType};
use tool_support::Outcome;

use crate::render::{self, Chart, Page, Table};
use crate::results::{Cell, CellId, Kind, Results, runnable_backend};
use crate::rig::{self, Delivery, Effort, Exchange, Job, Operation, Task};

const USUAL: [&str; 10] = [
    "rsa2048",
    "rsa3072",
    "rsa4096",
    "p256",
    "p384",
    "ed25519",
    "mldsa44",
    "mldsa65",
    "x25519",
    "X25519MLKEM768",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Key types and groups, or the families rsa, dsa, ec, ffdhe, mldsa, mlkem and all
    #[arg(value_name = "NAME", value_delimiter = ',', default_values = USUAL)]
    names: Vec<Selection>,
    #[command(flatten)]
    effort: Effort,
    /// Use no kernel above this one: portable, adx, avx512 or avx512-ifma
    #[arg(long, value_name = "NAME", value_parser = runnable_backend)]
    backend: Option<Backend>,
    #[command(flatten)]
    delivery: Delivery,
}

/// The operations that one name stands for.
#[derive(Clone)]
struct Selection(Vec<Operation>);

pub(crate) fn run(args: Args) -> Outcome {
    let backend = args.backend.unwrap_or_else(Backend::best);
    let mut jobs: Vec<Job> = Vec::new();
    for &operation in args.names.iter().flat_map(|selection| &selection.0) {
        let id = operation.to_string();
        if jobs.iter().all(|job| job.id != id) {
            jobs.push(Job::new(operation, Task::Operation(operation, backend)));
        }
    }
    let mut results = Results::new(Kind::Speed, args.effort.or(12, 0.02));
    let store = args.delivery.open(None, &mut results, true)?;
    rig::measure(&[jobs], &mut results, &store)?;
    store.close(
        &results,
        &self::page(&results).to_html(),
        &page(&results).to_text(),
    )
}

pub(crate) fn page(results: &Results) -> Page {
    let mut table = Table::new([
        "Operation",
        "A second",
        "Microseconds",
        "Times the first",
        "Back end",
    ]);
    let mut dots = Vec::new();
    for cell in &results.cells {
        let (time, rate) = (
            cell.operation().estimate(),
            cell.operation().per_second().estimate(),
        );
        table.row([
            cell.id.clone(),
            rate.to_string(),
            time.to_string(),
            cell.operation()
                .over(&results.cells[0].operation())
                .to_string(),
            cell.labels.backend.to_string(),
        ]);
        dots.push(rate.bar(&cell.id));
    }
    let mut page = Page::new(format!(
        "Public-key operations on one core of {}",
        results.machine.cpu
    ));
    render::caveats(results, &mut page);
    page.table(table)
        .chart(Chart::rows("Speed", "Operations a second", dots).logarithmic());
    let repeats = results.cells.iter().map(Cell::repeats).max().unwrap_or(0);
    page.note(format!(
        "CPU time, with 95% confidence intervals over {repeats} interleaved rounds."
    ));
    page
}

impl CellId for Operation {}

impl FromStr for Selection {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let family = name.trim().to_ascii_lowercase().replace(['-', '_'], "");
        let in_family = |key: &KeyType| match key {
            // Their keys take minutes to make, so they have to be named.
            KeyType::Rsa(4097..) => false,
            KeyType::Rsa(_) | KeyType::RsaPss(_) => ["all", "rsa"].contains(&family.as_str()),
            KeyType::Dsa(_) => ["all", "dsa"].contains(&family.as_str()),
            KeyType::Ec(_) | KeyType::Ed25519 => ["all", "ec"].contains(&family.as_str()),
            KeyType::MlDsa(_) => ["all", "mldsa"].contains(&family.as_str()),
        };
        let has_group = |group: &Group| {
            family == "all"
                || (family == "ffdhe" && group.is_finite_field())
                || (family == "mlkem" && group.is_post_quantum())
        };
        // The study's largest key is too large for TLS, so the catalogue has no name for it.
        let largest = (family == "rsa15360").then_some(KeyType::Rsa(15360));
        let keys = KeyType::all()
            .filter(in_family)
            .chain(name.parse().ok().or(largest));
        let groups = Group::all().filter(has_group).chain(name.parse().ok());
        let operations: Vec<Operation> = keys
            .flat_map(of_key)
            .chain(groups.flat_map(of_group))
            .collect();
        if operations.is_empty() {
            return Err(unknown(name));
        }
        Ok(Self(operations))
    }
}

fn of_key(key: KeyType) -> Vec<Operation> {
    let mut operations = vec![Operation::Sign(key), Operation::Verify(key)];
    match key {
        KeyType::Rsa(_) => operations.extend([Operation::Decrypt(key), Operation::Encrypt(key)]),
        KeyType::Ec(curve) => operations.extend(of_group(Group::Ec(curve))),
        KeyType::RsaPss(_) | KeyType::Dsa(_) | KeyType::Ed25519 | KeyType::MlDsa(_) => {}
    }
    operations
}

fn of_group(group: Group) -> Vec<Operation> {
    let exchange = Exchange::Group(group);
    match group.is_post_quantum() {
        true => vec![
            Operation::GenerateKey(exchange),
            Operation::Respond(group),
            Operation::Complete(group),
        ],
        false => vec![Operation::GenerateKey(exchange), Operation::Agree(exchange)],
    }
}

fn unknown(name: &str) -> String {
    let as_key = name.parse::<KeyType>().err().map(|error| error.to_string());
    let as_group = name.parse::<Group>().err().map(|error| error.to_string());
    as_key
        .into_iter()
        .chain(as_group)
        .collect::<Vec<_>>()
        .join("\n  ")
}
