//! https-server's CPU time a fetch beside nginx, h2o and a minimal hyper server; and its memory.

mod memory;
mod minimal;

use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::Parser;
use tool_support::{Failure, note, print};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WORKLOADS: [&str; 4] = [
    "--tls 1.2 --key-type p256 --reuse 2/3",
    "--tls 1.3 --key-type p256 --reuse 2/3",
    "--tls 1.2 --key-type rsa2048 --reuse 2/3",
    "--tls 1.3 --key-type p256 --requests-per-connection 1000",
];

/// Runs `tls-lab compare` on https-server and its peers. Needs nginx and h2o on the PATH.
#[derive(Parser)]
struct Args {
    /// Paired rounds at each workload, up to 100
    #[arg(long, default_value_t = 31)]
    rounds: u16,

    /// Leave out the memory figures
    #[arg(long)]
    no_memory: bool,
}

fn main() -> ExitCode {
    let outcome = minimal::run_if_requested().unwrap_or_else(|| run(&Args::parse()));
    tool_support::exit_code(outcome.map_err(Failure::failed))
}

fn run(args: &Args) -> Result<()> {
    tool_support::raise_descriptor_limit();
    let (folder, program) = (tempfile::tempdir()?, env::current_exe()?);
    fs::write(folder.path().join("h2o.j2"), include_str!("h2o.j2"))?;
    fs::write(folder.path().join("hyper.j2"), include_str!("hyper.j2"))?;
    let servers = format!("builtin,nginx,./h2o.j2,./hyper.j2={}", program.display());
    for workload in WORKLOADS {
        print(format!("\n`{workload}`\n"))?;
        let flags = format!(
            "{workload} --group p256 --repeats {} --markdown -",
            args.rounds
        );
        let mut compare = Command::new(program.with_file_name("tls-lab"));
        compare.args(["compare", "--server", &servers]);
        compare.args(flags.split(' ')).current_dir(&folder);
        if !compare.status()?.success() {
            return Err(format!("the comparison with {workload} failed").into());
        }
    }
    if !args.no_memory {
        note("measuring memory");
        print(memory::table(folder.path())?)?;
    }
    Ok(())
}
