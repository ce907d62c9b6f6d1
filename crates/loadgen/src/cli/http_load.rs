//! http_load's command line and output lines.

use std::ffi::OsString;
use std::time::Duration;

use tls_suites::catalogue::Suite;
use tool_support::Failure;

use super::args::RunArgs;
use crate::{BodyCheck, Cause, Latency, Plan, RunResult};

/// A 33.6 kbit/s modem.
const MODEM_BYTES_A_SECOND: &str = "3360";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Each flag, its own name here, and whether it takes a value. A prefix means the first match.
const FLAGS: [(&str, &str, bool); 14] = [
    ("checksum", "--checksum", false),
    ("throttle", "--throttle", false),
    ("Throttle", "--throttle", true),
    ("verbose", "--verbose", false),
    ("timeout", "--timeout", true),
    ("jitter", "--jitter", false),
    ("parallel", "--parallel", true),
    ("rate", "--rate", true),
    ("fetches", "--fetches", true),
    ("seconds", "--seconds", true),
    ("sip", "--source-file", true),
    ("cipher", "--suite", true),
    ("proxy", "--proxy", true),
    ("legacy", "--legacy", false),
];

/// Rewrites an http_load command line as one of ours. None if it has no flag of http_load's.
pub(super) fn translate(args: &[OsString]) -> Result<Option<Vec<OsString>>, Failure> {
    let flag = |arg: &OsString| {
        let prefix = arg
            .to_str()?
            .strip_prefix('-')
            .filter(|prefix| !prefix.is_empty())?;
        FLAGS
            .into_iter()
            .find(|(name, ..)| name.starts_with(prefix))
    };
    let Some((program, args)) = args
        .split_first()
        .filter(|(_, args)| args.iter().any(|arg| flag(arg).is_some()))
    else {
        return Ok(None);
    };
    let (mut flags, mut file) = (Vec::<OsString>::new(), None);
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let Some((name, ours, takes_value)) = flag(arg) else {
            match takes_a_value(arg) {
                Some(valued) => flags.extend(
                    [arg]
                        .into_iter()
                        .chain(valued.then(|| args.next()).flatten())
                        .cloned(),
                ),
                None if file.is_none() && !arg.as_encoded_bytes().starts_with(b"-") => {
                    file = Some(arg)
                }
                None => return Err(usage(&format!("{arg:?} is not expected"))),
            }
            continue;
        };
        let value = takes_value
            .then(|| {
                args.next()
                    .ok_or_else(|| usage(&format!("-{name} needs a value")))
            })
            .transpose()?;
        match (name, value) {
            ("throttle", _) => flags.extend([ours, MODEM_BYTES_A_SECOND].map(Into::into)),
            ("Throttle", Some(bits)) => flags.extend([ours.into(), bytes_a_second(bits)?.into()]),
            ("cipher", Some(list)) => flags.extend(
                suites(&list.to_string_lossy())?
                    .iter()
                    .flat_map(|suite| [ours, suite.name()])
                    .map(Into::into),
            ),
            _ => flags.extend([ours.into()].into_iter().chain(value.cloned())),
        }
    }
    let file = file.ok_or_else(|| usage("the file of URLs is missing"))?;
    let has = |flags: &[OsString], names: &[&str]| {
        flags.iter().any(|flag| {
            names.iter().any(|name| {
                flag.as_encoded_bytes().split(|&byte| byte == b'=').next() == Some(name.as_bytes())
            })
        })
    };
    if !has(&flags, &["--rate"]) {
        // http_load ignores it without a rate.
        flags.retain(|flag| flag != "--jitter");
    }
    for (default, unless) in [
        ("--insecure", &["--insecure", "--cacert", "--pin"][..]),
        ("--http=1.0", &["--http"]),
        ("--random", &["--random", "--page"]),
    ] {
        if !has(&flags, unless) {
            flags.push(default.into());
        }
    }
    if !file.to_string_lossy().contains("://") {
        flags.push("--urls".into());
    }
    Ok(Some(
        [program.clone()]
            .into_iter()
            .chain(flags)
            .chain([file.clone()])
            .collect(),
    ))
}

/// The habits of http_load that have no flag here.
pub(super) fn adjust(plan: &mut Plan, args: &RunArgs) {
    plan.timeout = args.load.timeout.unwrap_or(DEFAULT_TIMEOUT);
    (plan.finish_in_flight, plan.one_user) = (false, Duration::ZERO);
    plan.http.body_check.get_or_insert(BodyCheck::Length);
}

/// Its count of fetches has the failed ones too, as old scripts expect.
pub(super) fn lines(run: &RunResult) -> String {
    let fetches = run.fetches.ok + run.fetches.failed;
    let (bytes, seconds) = (run.body_bytes as f64, run.seconds);
    let ratio = |top: f64, bottom: f64| general(if bottom > 0.0 { top / bottom } else { 0.0 });
    let times = |name: &str, times: &Latency| {
        format!(
            "msecs/{name}: {} mean, {} max, {} min",
            general(times.mean()),
            general(times.max()),
            general(times.min())
        )
    };
    let mut lines = vec![
        format!(
            "{fetches} fetches, {} max parallel, {} bytes, in {} seconds",
            run.client.max_parallel,
            general(bytes),
            general(seconds)
        ),
        format!("{} mean bytes/connection", ratio(bytes, fetches as f64)),
        format!(
            "{} fetches/sec, {} bytes/sec",
            ratio(fetches as f64, seconds),
            ratio(bytes, seconds)
        ),
        times("connect", &run.connect_ms),
        times("first-response", &run.first_response_ms),
    ];
    let troubles = [
        (run.errors_of(Cause::Timeout), "timeouts"),
        (
            run.errors_of(Cause::BadByteCount) + run.errors_of(Cause::CutResponse),
            "bad byte counts",
        ),
        (run.errors_of(Cause::BadChecksum), "bad checksums"),
    ];
    lines.extend(
        troubles
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}")),
    );
    lines.push("HTTP response codes:".to_owned());
    lines.extend(
        run.status_codes
            .iter()
            .map(|(code, count)| format!("  code {code:03} -- {count}")),
    );
    lines.join("\n")
}

/// As with `-throttle`, a byte on a modem line takes ten bits.
fn bytes_a_second(bits: &OsString) -> Result<String, Failure> {
    let bits = bits.to_str().and_then(|bits| bits.parse::<u64>().ok());
    let bytes = bits.map(|bits| bits / 10).filter(|bytes| *bytes > 0);
    let bytes = bytes.ok_or_else(|| usage("-Throttle takes bits a second, 10 or more"))?;
    Ok(bytes.to_string())
}

fn usage(problem: &str) -> Failure {
    Failure::usage(format!(
        "{problem}; http_load's form is: loadgen [-checksum] [-throttle] [-Throttle BPS] [-proxy HOST:PORT] [-verbose] [-timeout S] [-sip FILE] [-cipher STR] (-parallel N | -rate N [-jitter]) (-fetches N | -seconds N) URL_FILE"
    ))
}

/// For one of loadgen's own flags, whether its value is the next word.
fn takes_a_value(arg: &OsString) -> Option<bool> {
    let text = arg.to_str()?;
    if text.starts_with("--") && text.contains('=') {
        return Some(false);
    }
    let mut command = <super::args::Command as clap::CommandFactory>::command();
    command.build();
    let spellings = |flag: &clap::Arg| {
        [
            flag.get_long().map(|long| format!("--{long}")),
            flag.get_short().map(|short| format!("-{short}")),
        ]
    };
    let flag = command.get_arguments().find(|flag| {
        spellings(flag)
            .iter()
            .flatten()
            .any(|spelling| spelling == text)
    })?;
    Some(flag.get_action().takes_values())
}

/// Reads an OpenSSL cipher list. Keywords that mean "the usual ones" leave the defaults.
fn suites(list: &str) -> Result<Vec<Suite>, Failure> {
    let (mut wanted, mut struck) = (Vec::new(), Vec::new());
    for word in list
        .split([':', ',', ' '])
        .filter(|word| !word.is_empty() && !word.starts_with('@'))
    {
        if let Some(part) = word.strip_prefix(['!', '-']) {
            struck.push(part.to_ascii_uppercase());
            continue;
        }
        let name = match word.to_ascii_lowercase().as_str() {
            "all" | "default" | "high" => continue,
            "paranoid" => "AES256-SHA",
            // http_load's are RC4-MD5 and DES-CBC3-SHA.
            "fastsec" | "highsec" => {
                return Err(Failure::usage(format!(
                    "-cipher {word} is a suite that loadgen lacks; the nearest are RC4-SHA and AES128-SHA, with --legacy"
                )));
            }
            _ => word,
        };
        wanted.push(
            name.parse::<Suite>()
                .map_err(|error| Failure::usage(format!("-cipher: {error}")))?,
        );
    }
    let is_kept = |suite: &Suite| {
        !struck
            .iter()
            .any(|part| suite.openssl_name().contains(part.as_str()))
    };
    let usual: Vec<Suite> = Suite::all()
        .filter(|suite| suite.legacy_reason().is_none())
        .collect();
    if wanted.is_empty() && usual.iter().all(is_kept) {
        return Ok(wanted);
    }
    let mut suites = if wanted.is_empty() { usual } else { wanted };
    suites.retain(is_kept);
    if suites.is_empty() {
        return Err(Failure::usage("-cipher leaves no suite; strike out fewer"));
    }
    Ok(suites)
}

/// C's `%g`: six significant digits, with no trailing zeros.
fn general(value: f64) -> String {
    fn trimmed(digits: &str) -> &str {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
    }

    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)).to_owned(),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> Result<Option<String>, Failure> {
        let args: Vec<OsString> = line.split(' ').map(Into::into).collect();
        Ok(translate(&args)?.map(|args| args.join(" ".as_ref()).into_string().unwrap()))
    }

    #[test]
    fn prefixes_mean_what_they_do_in_http_load() {
        assert_eq!(
            translated("x -p 5 -s 2 -c -t -ti 3 -pr h:1 -si a --reuse 1 urls")
                .unwrap()
                .unwrap(),
            "x --parallel 5 --seconds 2 --checksum --throttle 3360 --timeout 3 --proxy h:1 --source-file a --reuse 1 --insecure --http=1.0 --random --urls urls"
        );
        assert!(
            translated("x -Throttle 56000 urls")
                .unwrap()
                .unwrap()
                .starts_with("x --throttle 5600 ")
        );
        assert_eq!(translated("x --rate 5 --json - -H a:b").unwrap(), None);
        for line in [
            "x -parallel",
            "x -p 1 -f 1",
            "x -p 1 -bogus urls",
            "x -p 1 a b",
            "x -cipher nonsense urls",
        ] {
            assert!(translated(line).is_err(), "{line}");
        }
    }

    #[test]
    fn cipher_lists() {
        assert_eq!(suites("HIGH:!aNULL:!MD5:@STRENGTH").unwrap(), []);
        assert_eq!(
            suites("RC4-SHA:paranoid:!RC4").unwrap(),
            ["AES256-SHA".parse().unwrap()]
        );
        assert!(
            suites("ALL:!CHACHA20")
                .unwrap()
                .iter()
                .all(|suite| !suite.name().contains("CHACHA"))
        );
    }

    #[test]
    fn numbers_print_as_in_c() {
        for (value, text) in [
            (0.0, "0"),
            (5.0, "5"),
            (30720.0, "30720"),
            (100_000.0, "100000"),
            (999_999.5, "1e+06"),
            (3_072_000.0, "3.072e+06"),
            (0.000_123_456_7, "0.000123457"),
            (0.000_01, "1e-05"),
            (10.000_04, "10"),
        ] {
            assert_eq!(general(value), text);
        }
    }
}
