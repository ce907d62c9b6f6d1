//! Runs a folder of NIST CAVP files through the cores, and counts the outcomes for each file.
//!
//! A file's kind is told from its fields, so its name does not matter.

mod case;
mod ecc;
mod rsa;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use case::{Case, Miss, Verdict};
use tool_support::{Failure, Outcome, exit_code, print, printable, read_text};

const USAGE: &str = "usage: cargo xtask vectors DIR, where DIR holds NIST's .rsp and .txt files";
const MAX_FILE_BYTES: u64 = 64 << 20;
const FAILURES_SHOWN: usize = 10;

/// A kind of file: the fields that mark it, of which the last ends each case, and its check.
struct Kind(&'static [&'static str], fn(&Case) -> Verdict);

/// The first that matches is used.
const KINDS: [Kind; 9] = [
    Kind(&["QCAVSx", "ZIUT"], ecc::cofactor_diffie_hellman),
    Kind(&["Qx", "k", "S"], ecc::sign),
    Kind(&["Qx", "Msg", "Result"], ecc::verify),
    Kind(&["Qx", "Result"], ecc::validate),
    Kind(&["d", "Qy"], ecc::key_pair),
    Kind(&["G", "Y", "Msg", "Result"], rsa::dsa_verify),
    Kind(&["n", "SaltVal", "Result"], rsa::pss_verify),
    Kind(&["n", "Msg", "Result"], rsa::pkcs1_verify),
    Kind(&["n", "d", "S"], rsa::pkcs1_sign),
];

#[derive(Default)]
struct Tally {
    passed: usize,
    failures: Vec<String>,
    skips: BTreeMap<String, usize>,
}

fn main() -> ExitCode {
    exit_code(match &Vec::from_iter(env::args_os().skip(1))[..] {
        [flag] if flag == "--help" || flag == "-h" => print(USAGE),
        [folder] => run(Path::new(folder)),
        _ => Err(Failure::usage(USAGE)),
    })
}

fn run(folder: &Path) -> Outcome {
    let (mut passed, mut failed) = (0, 0);
    for path in vector_files(folder)? {
        let name = printable(&path.file_name().unwrap_or_default().to_string_lossy());
        let tally = check(&read_text(&path, MAX_FILE_BYTES)?);
        print(tally.report(&name))?;
        passed += tally.passed;
        failed += tally.failures.len();
    }
    match (passed, failed) {
        (0, 0) => Err(Failure::usage(format!("no test case was run\n{USAGE}"))),
        (_, 0) => Ok(()),
        _ => Err(Failure::failed(format!("{failed} of the cases failed"))),
    }
}

fn vector_files(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let entries = fs::read_dir(folder).and_then(|entries| {
        (entries.map(|entry| Ok(entry?.path()))).collect::<Result<Vec<_>, _>>()
    });
    let unreadable = |error| format!("cannot read {}: {error}\n{USAGE}", folder.display());
    let mut paths = entries.map_err(|error| Failure::usage(unreadable(error)))?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        extension == "rsp" || extension == "txt"
    });
    paths.sort();
    Ok(paths)
}

fn check(text: &str) -> Tally {
    let mut tally = Tally::default();
    let kind = (KINDS.iter()).find(|kind| kind.0.iter().all(|name| case::has_field(text, name)));
    let Some(Kind([.., last_field], check_case)) = kind else {
        (tally.skips).insert("not a kind of file that this tool knows".into(), 1);
        return tally;
    };
    case::for_each(text, last_field, |line, case| match check_case(case) {
        Ok(()) => tally.passed += 1,
        Err(Miss::Failed(why)) => tally.failures.push(format!("line {line}: {why}")),
        Err(Miss::Skipped(why)) => *tally.skips.entry(why).or_default() += 1,
    });
    tally
}

impl Tally {
    fn report(&self, name: &str) -> String {
        let (passed, failed) = (self.passed, self.failures.len());
        let skipped: usize = self.skips.values().sum();
        let mut report =
            format!("{name:36} {passed:5} passed {failed:4} failed {skipped:4} skipped");
        for failure in self.failures.iter().take(FAILURES_SHOWN) {
            report += &format!("\n  failed at {}", printable(failure));
        }
        for (reason, count) in &self.skips {
            report += &format!("\n  skipped {count}: {}", printable(reason));
        }
        report
    }
}
