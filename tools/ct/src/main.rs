//! Runs every secret-key operation under valgrind with its secrets marked undefined, so that any
//! branch or address that depends on one is reported.

mod elliptic;
mod finite_field;
mod lattice;
#[cfg(target_arch = "x86_64")]
mod registers;

use std::env;
use std::hint::black_box;
use std::process::{Command, ExitCode};

use ecc_core::{Backend, OsRandom, Random, RandomError};
use limbs::tuning::Tuning;
use limbs::valgrind;

fn main() -> ExitCode {
    if !valgrind::is_running() {
        // Outside valgrind, so that it sees AVX-512.
        #[cfg(target_arch = "x86_64")]
        if !registers::are_cleared() {
            return ExitCode::FAILURE;
        }
        return run_self_under_valgrind();
    }
    let filter = env::args().nth(1).unwrap_or_default();
    let mut checker = Checker {
        filter,
        failures: 0,
    };
    checker.canaries();
    elliptic::check(&mut checker);
    finite_field::check(&mut checker);
    lattice::check(&mut checker);
    println!("{} failures", checker.failures);
    ExitCode::from(u8::from(checker.failures > 0))
}

fn run_self_under_valgrind() -> ExitCode {
    let status = env::current_exe().and_then(|program| {
        let mut command = Command::new("valgrind");
        command
            .args(["--quiet", "--error-limit=no"])
            .arg(program)
            .args(env::args().skip(1))
            .status()
    });
    match status {
        Ok(status) => ExitCode::from(u8::from(!status.success())),
        Err(error) => {
            eprintln!("cannot run valgrind (Debian's package is `valgrind`): {error}");
            ExitCode::from(2)
        }
    }
}

struct Checker {
    filter: String,
    failures: usize,
}

impl Checker {
    /// Runs `operation` on each back end and tuning. It returns whether the secrets reached its result, which
    /// shows that valgrind followed them all the way.
    fn check(&mut self, name: &str, operation: impl Fn() -> bool) {
        if !name.contains(&self.filter) {
            return;
        }
        let tuned = Backend::available()
            .skip(1)
            .map(|backend| (backend, Tuning::Vector));
        let scalar = Backend::available().map(|backend| (backend, Tuning::Scalar));
        for (backend, tuning) in scalar.chain(tuned) {
            let run = || tuning.force(|| backend.limit(&operation));
            let ((followed, used), leaks) = counting_leaks(run);
            let verdict = match leaks {
                0 if used != backend => Err(format!("ran on {used}")),
                0 if !followed => Err("the secrets did not reach the result".to_owned()),
                0 => Ok("no leak"),
                _ => Err(format!("{leaks} leaks")),
            };
            self.report(&format!("{name} [{backend}, {tuning:?}]"), verdict);
        }
    }

    fn canaries(&mut self) {
        eprintln!("The next two reports from valgrind are the canaries, and are expected.");
        type Leaky = fn(u8) -> u8;
        let canaries: [(&str, Leaky); 2] = [
            ("branch", |secret| if secret > 7 { black_box(1) } else { 0 }),
            ("address", |secret| {
                black_box(&[0; 256])[usize::from(secret)]
            }),
        ];
        for (name, leaky) in canaries {
            let (_, leaks) = counting_leaks(|| black_box(leaky(secret_bytes::<1>()[0])));
            let verdict = if leaks > 0 {
                Ok("caught")
            } else {
                Err("not caught".to_owned())
            };
            self.report(&format!("canary: a secret {name}"), verdict);
        }
    }

    fn report(&mut self, name: &str, verdict: Result<&str, String>) {
        match verdict {
            Ok(good) => println!("{name}: {good}"),
            Err(bad) => {
                println!("{name}: FAILED, {bad}");
                self.failures += 1;
            }
        }
    }
}

fn counting_leaks<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = valgrind::error_count();
    (work(), valgrind::error_count() - before)
}

/// Randomness that is marked secret, and with it every key, nonce and blinding factor.
struct SecretRandom;

impl Random for SecretRandom {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        OsRandom.fill(out)?;
        valgrind::mark_secret(out);
        Ok(())
    }
}

fn secret_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SecretRandom.fill(&mut bytes).expect("randomness");
    bytes
}
