//! Prints a Markdown table of our speed beside that of other libraries.

mod table;

use std::process::ExitCode;
use std::time::Duration;

use benches::{Keys, Library, Runner, Work};
use clap::Parser;
use ecc_core::Backend;
use tls_lab::bench::{Estimate, OpenSsl, Samples, Turn, interleave, runnable_backend};
use tls_suites::catalogue::{Curve, Group, KeyType};
use tool_support::{Failure, Outcome, allowed_cores, parse_duration, pin_to_cores, print, warn};

use table::Row;

const SLICE: Duration = Duration::from_millis(5);
const MIN_ROUNDS: usize = 5;

/// Times tls-suites beside aws-lc-rs, ring, graviola and OpenSSL, and prints a Markdown table.
#[derive(Parser)]
struct Args {
    /// Run only the rows whose name contains one of these, such as `p256` or `handshake`
    filter: Vec<String>,
    /// Use no kernel of ours above this one: portable, adx, avx512 or avx512-ifma
    #[arg(long, value_parser = runnable_backend, default_value_t = Backend::best())]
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
    if needs_openssl && openssl.is_none() {
        warn("cannot run `openssl`, so its column stays empty; put it on the PATH");
    }
    let mut keys = Keys::default();
    print(table::header())?;
    for work in works {
        let row = match (&openssl, openssl_name(work)) {
            (Some(peer), Some(name)) => beside_openssl(work, &mut keys, peer, name, args.row_time)?,
            _ => None,
        };
        let mut turns = || Library::ALL.map(|library| work.prepare(library, &mut keys).map(turn));
        print(row.map_or_else(|| beside_providers(work, turns(), args.row_time), Ok)?)?;
    }
    print(table::method(
        args.backend,
        openssl.as_ref().map(OpenSsl::version),
    ))
}

fn beside_providers(work: Work, turns: [Option<Turn>; 4], time: Duration) -> Result<Row, Failure> {
    let runs = turns.each_ref().map(Option::is_some);
    let costs = interleave(turns.into_iter().flatten().collect(), MIN_ROUNDS, time)?;
    let mut means = costs.iter().map(Samples::mean);
    let ratios = costs.iter().skip(1).map(|peer| peer.over(&costs[0]));
    Ok(Row {
        work,
        providers: runs.map(|runs| runs.then(|| means.next()).flatten()),
        openssl: None,
        ratio: ratios.min_by(|a: &Estimate, b| a.mean.total_cmp(&b.mean)),
    })
}

/// `openssl speed` cannot be asked to take turns. So it shares a core with ours, and the scheduler
/// deals them out.
fn beside_openssl(
    work: Work,
    keys: &mut Keys,
    peer: &OpenSsl,
    (name, place): (String, usize),
    time: Duration,
) -> Result<Option<Row>, Failure> {
    let (Some(mut turn), cores) = (work.prepare(Library::Ours, keys).map(turn), allowed_cores())
    else {
        return Ok(None);
    };
    let mut ours = Vec::new();
    let is_pinned = pin_to_cores(&cores[..cores.len().min(1)]).is_ok();
    let theirs = peer.speed(&name, place, time.as_secs().max(1), || ours.extend(turn()))?;
    let _ = pin_to_cores(&cores);
    let ours = Samples::from_iter(ours).mean();
    Ok(theirs.filter(|_| is_pinned).map(|theirs| Row {
        work,
        providers: [Some(ours), None, None, None],
        openssl: Some(theirs),
        ratio: Some(Samples::from_iter([theirs / ours]).estimate()),
    }))
}

/// Gives the microseconds of one operation, over a slice of them. Counts above eight are whole
/// batches of the key pool.
fn turn(mut runner: Runner) -> Turn<'static> {
    runner(8);
    let count = match (SLICE.div_duration_f64(runner(8) / 8) as u64).clamp(1, 10_000) {
        few @ ..8 => few,
        many => many.next_multiple_of(8),
    };
    Box::new(move || Ok(1e6 * runner(count).as_secs_f64() / count as f64))
}

/// For a row that no provider has, its name in `openssl speed` and its place in that run.
fn openssl_name(work: Work) -> Option<(String, usize)> {
    match work {
        _ if !work.is_legacy() => None,
        Work::Agree(curve) => {
            let nist = (Group::Ec(curve).names()).find_map(|name| name.strip_prefix("nist"));
            let name = nist.or((curve == Curve::Secp160r1).then_some("p160"))?;
            Some((format!("ecdh{name}"), 0))
        }
        Work::Sign(key @ KeyType::Rsa(_)) => Some((key.to_string(), 0)),
        Work::Verify(key @ KeyType::Rsa(_)) => Some((key.to_string(), 1)),
        _ => None,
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

fn parse_row_time(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text)?;
    let in_range = time <= Duration::from_secs(600);
    in_range.then_some(time).ok_or("the limit is 10m".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_against_the_fastest_peer_that_ran() {
        let costing =
            |micros: u64| turn(Box::new(move |count| Duration::from_micros(micros * count)));
        let turns = [
            Some(costing(10)),
            Some(costing(30)),
            None,
            Some(costing(15)),
        ];
        let row = beside_providers(Work::Sign(KeyType::P256), turns, Duration::ZERO).unwrap();
        assert!((row.ratio.unwrap().mean - 1.5).abs() < 1e-9);
        assert_eq!(
            row.providers.map(|time| time.map(f64::round)),
            [Some(10.0), Some(30.0), None, Some(15.0)]
        );
    }
}
