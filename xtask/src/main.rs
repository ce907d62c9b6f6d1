//! Runs the maintenance tasks. Each is a package of its own, so that this launcher builds at once.

mod folders;
mod fuzz;
mod layers;
mod peers;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const USAGE: &str = "usage: cargo xtask TASK

  bench [crypto|server|loadgen] [ARG...]   speed beside other libraries, servers and clients
  codegen [--check]                        write the generated kernels and tables
  ct [NAME]                                secret-key operations under valgrind
  dist                                     an archive of the programs, man pages and completions
  fuzz SECONDS [NAME...]                   each fuzz target for that long; needs cargo-fuzz
  interop [WORD...]                        handshakes with OpenSSL, NSS, Go and aws-lc-rs
  layers                                   check which crate and which folder depends on which
  peers                                    install the peers that Debian lacks, and print their variables
  soak [NAME...]                           long loads and faults, on loopback
  study [ARG...]                           `tls-lab study`, into target/study unless --out is given
  timing [SECONDS]                         statistical tests for constant time, on a quiet machine
  vectors DIR                              run NIST's CAVP files in DIR";

const BENCHMARKS: [&str; 3] = ["crypto", "server", "loadgen"];

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = match args[..] {
        ["bench"] => BENCHMARKS.iter().try_for_each(|name| bench(name, &[])),
        ["bench", name, ref rest @ ..] if BENCHMARKS.contains(&name) => bench(name, rest),
        [task @ ("codegen" | "vectors"), ref rest @ ..] => run(&mut cargo_run(&["-p", task], rest)),
        ["ct", ref rest @ ..] => run(&mut cargo_run(
            &["--release", "-p", "ct", "--features", "valgrind"],
            rest,
        )),
        ["timing", ref rest @ ..] => run(&mut cargo_run(&["--release", "-p", "timing"], rest)),
        ["dist"] => run_beside_programs("dist", &[]),
        ["fuzz", seconds, ref names @ ..] => fuzz::run_targets(seconds, names),
        ["soak", ref rest @ ..] => run_beside_programs("soak", rest),
        ["layers"] => layers::check(),
        ["interop", ref rest @ ..] => interop(rest),
        ["peers"] => print_peers(),
        ["study", ref rest @ ..] => study(rest),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(Stop::cannot_start(USAGE)),
    };
    outcome.map_or_else(
        |Stop(status)| ExitCode::from(status),
        |()| ExitCode::SUCCESS,
    )
}

/// The exit status of a task that failed and has said why.
struct Stop(u8);

impl Stop {
    fn cannot_start(message: impl std::fmt::Display) -> Self {
        eprintln!("{message}");
        Self(2)
    }
}

fn bench(name: &str, args: &[&str]) -> Result<(), Stop> {
    if name != "crypto" {
        build_programs()?;
    }
    let binary = format!("{name}-bench");
    run(&mut cargo_run(
        &["--release", "-p", "benches", "--bin", &binary],
        args,
    ))
}

/// Runs a tool that finds the three programs, built for release, in its own folder.
fn run_beside_programs(tool: &str, args: &[&str]) -> Result<(), Stop> {
    build_programs()?;
    run(&mut cargo_run(&["--release", "-p", tool], args))
}

fn build_programs() -> Result<(), Stop> {
    run(&mut cargo(&["build", "--release", "--locked"]))
}

fn interop(args: &[&str]) -> Result<(), Stop> {
    let example = ["-p", "interop", "--example", "default-features"];
    run(&mut cargo_run(&example, &[]))?;
    let mut command = cargo_run(&["-p", "interop"], args);
    if env::var_os("RUSTLS_PEER").is_none() {
        let build = ["build", "-p", "benches", "--example", "rustls-peer"];
        run(&mut cargo(&build))?;
        let folder = env::var_os("CARGO_TARGET_DIR").map_or_else(target_folder, PathBuf::from);
        command.env("RUSTLS_PEER", folder.join("debug/examples/rustls-peer"));
    }
    run(command.envs(peers::install()?))
}

fn print_peers() -> Result<(), Stop> {
    for (variable, program) in peers::install()? {
        println!("{variable}={}", program.display());
    }
    Ok(())
}

fn study(args: &[&str]) -> Result<(), Stop> {
    let mut command = cargo_run(&["--release", "-p", "tls-lab"], &["study"]);
    if !args.iter().any(|arg| arg.starts_with("--out")) {
        command.arg("--out").arg(target_folder().join("study"));
    }
    run(command.args(args))
}

fn cargo_run(selection: &[&str], args: &[&str]) -> Command {
    cargo(&[&["run"], selection, &["--"], args].concat())
}

fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(args);
    // Build scripts watch these, so inheriting the launcher's own would rebuild ring every time.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> Result<(), Stop> {
    let status = command.status().map_err(|error| {
        Stop::cannot_start(format!(
            "cannot run {}: {error}",
            command.get_program().display()
        ))
    })?;
    match status.code() {
        Some(0) => Ok(()),
        Some(2) => Err(Stop(2)),
        _ => Err(Stop(1)),
    }
}

fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target")
}
