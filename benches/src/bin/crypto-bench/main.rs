//! Prints a Markdown table of our speed beside that of other libraries.

mod measure;
mod openssl;
mod table;

use std::process::ExitCode;
use std::time::Duration;

use benches::{Keys, Library, Work};
use clap::Parser;
use ecc_core::Backend;
use tool_support::{Failure, Outcome, parse_duration, print, warn};

use openssl::OpenSsl;
use table::Row;

/// Times tls-suites beside aws-lc-rs, ring, graviola and OpenSSL, and prints a Markdown table.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose name contains one of these, such as `p256` or `handshake`
    filter: Vec<String>,
    /// Use no kernel of ours above this one: portable, adx, avx512 or avx512-ifma
    #[arg(long, value_parser = parse_backend, default_value_t = Backend::best())]
    backend: Backend,
    /// The time to spend on each row, up to 10 minutes
    #[arg(long, value_parser = parse_row_time, default_value = "1s")]
    row_time: Duration,
}

fn main() -> ExitCode {
    let args = Args::parse();
    tool_support::exit_code(args.backend.limit(|| run(&args)).0)
}

fn run(args: &Args) -> Outcome {
    let works = selected(&args.filter)?;
    if cfg!(debug_assertions) {
        warn("this is a debug build, whose figures mean nothing; add --release");
    }
    let needs_openssl = works.iter().any(|work| work.is_legacy());
    let openssl = needs_openssl.then(OpenSsl::find).flatten();
    let mut keys = Keys::default();
    print(table::header())?;
    for work in works {
        let row = match work.is_legacy() {
            true => beside_openssl(work, &mut keys, openssl.as_ref(), args.row_time),
            false => beside_providers(work, &mut keys, args.row_time),
        };
        print(row)?;
    }
    print(table::method(
        args.backend,
        openssl.as_ref().map(OpenSsl::version),
    ))
}

fn beside_providers(work: Work, keys: &mut Keys, time: Duration) -> Row {
    let runners = Library::ALL.map(|library| work.prepare(library, keys));
    let samples = measure::interleave(runners, time);
    Row {
        work,
        ratio: measure::ratio(&samples),
        providers: samples.map(measure::median),
        openssl: None,
    }
}

fn beside_openssl(work: Work, keys: &mut Keys, peer: Option<&OpenSsl>, time: Duration) -> Row {
    let runner = work.prepare(Library::Ours, keys);
    match peer
        .zip(runner)
        .and_then(|(peer, mut runner)| peer.race(work, &mut runner, time))
    {
        Some((ours, theirs)) => Row {
            work,
            ratio: Some(theirs / ours),
            providers: [Some(ours), None, None, None],
            openssl: Some(theirs),
        },
        None => beside_providers(work, keys, time),
    }
}

fn selected(filter: &[String]) -> Result<Vec<Work>, Failure> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let mut works = Work::all();
    works.retain(|work| {
        let name = plain(&work.to_string());
        filter.is_empty() || filter.iter().any(|part| name.contains(&plain(part)))
    });
    if works.is_empty() {
        let names = Vec::from_iter(Work::all().iter().map(Work::to_string)).join("\n  ");
        let message = format!("no row has such a name; the rows are:\n  {names}");
        return Err(Failure::usage(message));
    }
    Ok(works)
}

fn parse_backend(name: &str) -> Result<Backend, String> {
    let is_named = |it: &Backend| it.to_string() == name.to_lowercase().replace('_', "-");
    Backend::available().find(is_named).ok_or_else(|| {
        let names = Vec::from_iter(Backend::available().map(|it| it.to_string()));
        format!("this CPU runs {}", names.join(", "))
    })
}

fn parse_row_time(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text)?;
    let in_range = time <= Duration::from_secs(600);
    in_range.then_some(time).ok_or("the limit is 10m".into())
}
