//! Runs the targets of tools/fuzz under cargo-fuzz, one on each core.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use crate::{Stop, cargo, run, target_folder};

const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/fuzz");

/// Runs each target of `names`, or all of them, for `seconds`.
pub(crate) fn run_targets(seconds: &str, names: &[&str]) -> Result<(), Stop> {
    if !seconds.parse::<u32>().is_ok_and(|seconds| seconds > 0) {
        return Err(Stop::cannot_start(
            "usage: cargo xtask fuzz SECONDS [NAME...]",
        ));
    }
    let probe = cargo(&["fuzz", "--version"]).output();
    if !probe.is_ok_and(|output| output.status.success()) {
        return Err(Stop::cannot_start("run `cargo install cargo-fuzz` first"));
    }
    let names = match names {
        [] => all_names()?,
        _ => names.iter().map(|&name| name.to_owned()).collect(),
    };
    run(&mut cargo_fuzz("build"))?;

    let queue = Mutex::new(names.iter());
    let work = || {
        let taken = std::iter::from_fn(|| queue.lock().ok()?.next());
        taken.filter(|name| fuzz(name, seconds).is_err()).count()
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let failed: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        let counts = workers.into_iter().map(|worker| worker.join());
        counts.map(|count| count.unwrap_or(1)).sum()
    });
    if failed == 0 { Ok(()) } else { Err(Stop(1)) }
}

fn all_names() -> Result<Vec<String>, Stop> {
    let files = fs::read_dir(Path::new(PACKAGE).join("targets")).map_err(Stop::cannot_start)?;
    let stems = files.filter_map(|file| Some(file.ok()?.path().file_stem()?.to_str()?.to_owned()));
    let mut names: Vec<String> = stems.collect();
    names.sort();
    Ok(names)
}

fn fuzz(name: &str, seconds: &str) -> Result<(), Stop> {
    let corpus = target_folder().join("fuzz/corpus").join(name);
    let log = corpus.with_extension("log");
    let created = fs::create_dir_all(&corpus).and_then(|()| File::create(&log));
    let mut command = cargo_fuzz("run");
    command.arg(name).arg(&corpus).env("FUZZ_CORPUS", &corpus);
    command.args(["--", "-max_len=8192", "-timeout=20"]);
    command.arg(format!("-max_total_time={seconds}"));
    let outcome = run(command.stderr(created.map_err(Stop::cannot_start)?));
    let text = fs::read(&log).unwrap_or_default();
    match (&outcome, String::from_utf8_lossy(&text).lines().last()) {
        (Ok(()), Some(summary)) => println!("{name}: {summary}"),
        _ => println!("{name}: FAILED; see {}", log.display()),
    }
    outcome
}

/// No sanitizer, so that it runs on stable Rust: one could not see into the assembly, and the rest
/// is checked by the language. Overflow checks and debug assertions are on.
fn cargo_fuzz(action: &str) -> Command {
    let mut command = cargo(&["fuzz", action, "--fuzz-dir", PACKAGE]);
    command.args([
        "--sanitizer=none",
        "--features=libfuzzer",
        "--codegen-units=16",
    ]);
    command
        .arg("--target-dir")
        .arg(target_folder().join("fuzz"));
    command
}
