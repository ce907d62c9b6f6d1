//! Looks for timing that depends on secrets where valgrind cannot: the method of Reparaz, Balasch
//! and Verbauwhede, "Dude, is my code constant time?" (2017).
//!
//! Each case times one operation on inputs of two classes, in random order, and asks Welch's t-test
//! whether the two sets of times differ.

mod cases;
mod welch;

use std::env;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ecc_core::{Backend, OsRandom, Random};
use limbs::tuning::Tuning;

/// The threshold that the paper's tool takes for a definite leak.
const LEAK: f64 = 10.0;
/// Inputs are prepared this many at a time, so that preparing one leaves no mark on its own time.
const ROUND: usize = 64;

fn main() -> ExitCode {
    let seconds = env::args().nth(1).map_or(Ok(10), |seconds| seconds.parse());
    let Ok(seconds @ 1..=3600) = seconds else {
        eprintln!("usage: cargo xtask timing [SECONDS for each case, from 1 to 3600]");
        return ExitCode::from(2);
    };
    let mut tester = Tester {
        duration: Duration::from_secs(seconds),
        surprises: 0,
    };
    println!("| operation: the two classes | back end | samples | largest \\|t\\| | verdict |");
    println!("| --- | --- | ---: | ---: | --- |");
    // Valgrind checks the scalar kernels, and cannot run most of the others.
    Tuning::Vector.force(|| cases::run(&mut tester));
    ExitCode::from(u8::from(tester.surprises > 0))
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    ConstantTime,
    Leak,
}

struct Tester {
    duration: Duration,
    surprises: usize,
}

impl Tester {
    /// A constant-time case, on the back end that `operation` picks when `highest` is its limit.
    fn case_up_to<T, R>(
        &mut self,
        name: &str,
        highest: Backend,
        prepare: impl Fn(bool) -> T,
        operation: impl Fn(&mut T) -> R,
    ) {
        let mut input = prepare(true);
        let (_, backend) = highest.limit(|| operation(&mut input));
        self.case(name, backend, Expect::ConstantTime, prepare, operation);
    }

    /// Times `operation` on what `prepare` makes for each class.
    fn case<T, R>(
        &mut self,
        name: &str,
        backend: Backend,
        expected: Expect,
        prepare: impl Fn(bool) -> T,
        operation: impl Fn(&mut T) -> R,
    ) {
        let mut samples = Vec::new();
        let deadline = Instant::now() + self.duration;
        while Instant::now() < deadline {
            let classes = random_bytes::<ROUND>().map(|byte| byte & 1 == 1);
            let mut inputs = Vec::from(classes.map(&prepare));
            for (class, input) in classes.into_iter().zip(&mut inputs) {
                let start = Instant::now();
                let (output, used) = backend.limit(|| operation(input));
                samples.push((class, start.elapsed().as_nanos() as f64));
                assert_eq!(used, backend, "{name} ran on another back end");
                drop(std::hint::black_box(output));
            }
        }
        let t = welch::largest_t(&samples);
        let (found, verdict) = match t > LEAK {
            true => (Expect::Leak, "leak"),
            false => (Expect::ConstantTime, "no leak seen"),
        };
        self.surprises += usize::from(found != expected);
        println!(
            "| {name} | {backend} | {} | {t:.1} | {verdict} |",
            samples.len()
        );
    }
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    OsRandom.fill(&mut bytes).expect("randomness");
    bytes
}
